//! The anti-affinity terms of running and reserved tasks, which keep even plain asks away.

use std::slice;

use foldhash::HashMap;
use slab::Slab;

use super::multiset::{Multiset, changed};
use super::selectors::{Anchor, SelectorIndex};
use crate::model::{Constraints, Identity, Name, NodeSpec, TaskTerm};

pub(super) struct Repeller {
    /// Never reused.
    pub id: u64,
    pub term: TaskTerm,
    anchor: Anchor,
    /// The tasks that have the term, running or not.
    holders: u32,
    /// Where the running ones are.
    domains: Multiset<Name>,
}

impl Repeller {
    pub fn covers(&self, node: &NodeSpec) -> bool {
        node.labels.get(&self.term.topology).is_some_and(|domain| self.domains.count(domain) > 0)
    }
}

#[derive(Default)]
pub(super) struct Repellers {
    all: Slab<Repeller>,
    by_term: HashMap<TaskTerm, usize>,
    index: SelectorIndex,
    made: u64,
}

impl Repellers {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn selecting<'a>(&'a self, task: &Identity) -> impl Iterator<Item = &'a Repeller> {
        let candidates = self.index.candidates(task).map(|key| &self.all[key]);
        candidates.filter(|repeller| repeller.term.tasks.selects(task))
    }

    /// A task with these rules comes or goes. It is held for as long as it is [counted](Self::count).
    pub fn hold(&mut self, rules: &Constraints, by: i32) {
        for term in &rules.anti_affinity {
            let key = self.by_term.get(term).copied().unwrap_or_else(|| self.insert(term));
            self.all[key].holders = changed(self.all[key].holders, by);
            if self.all[key].holders == 0 {
                self.by_term.remove(term);
                self.index.remove(key, &self.all.remove(key).anchor);
            }
        }
    }

    pub fn count(&mut self, rules: &Constraints, node: &NodeSpec, by: i32) {
        for term in &rules.anti_affinity {
            if let Some(domain) = node.labels.get(&term.topology) {
                self.all[self.by_term[term]].domains.change(domain.clone(), by);
            }
        }
    }

    fn insert(&mut self, term: &TaskTerm) -> usize {
        let (key, anchor) =
            (self.all.vacant_key(), self.index.anchor_for(slice::from_ref(&term.tasks)));
        self.index.insert(key, &anchor);
        self.by_term.insert(term.clone(), key);
        self.made += 1;
        let (id, term, domains) = (self.made, term.clone(), Multiset::default());
        self.all.insert(Repeller { id, term, anchor, holders: 0, domains })
    }
}

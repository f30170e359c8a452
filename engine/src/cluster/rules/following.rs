//! Keeps the book in line with the records. Reading one twice changes nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::RuleCounts;
use super::resident::{Resident, TaskId};
use super::selectors::Anchor;
use crate::cluster::Index;
use crate::model::{Identity, Name, NodeSpec, Ticket, Time};
use crate::state::{Arrival, AskRecord, ForeignTask, Node, NodeRecord, Phase};
use crate::sync::Guard;

pub(super) struct Site {
    node: Arc<Node>,
    pub spec: Arc<NodeSpec>,
    foreign: Option<Arc<BTreeMap<Name, ForeignTask>>>,
    residents: HashSet<TaskId>,
}

/// The residents by label, for the keys that selectors test. A new selector on a known key then
/// costs as much as it selects, however many other tasks run.
#[derive(Default)]
pub(super) struct Labelled {
    by_label: HashMap<Name, HashMap<Name, HashSet<TaskId>>>,
    /// Some selector has no anchor.
    covers_all: bool,
}

impl Labelled {
    #[inline]
    pub fn is_unused(&self) -> bool {
        !self.covers_all && self.by_label.is_empty()
    }

    /// Whether the book has to know of this task even if it has no rules.
    pub fn covers(&self, task: &Identity) -> bool {
        self.covers_all || self.by_label.keys().any(|key| task.labels.contains_key(key))
    }

    /// Returns whether the anchor is of a new kind, for which all tasks must be read.
    pub fn watch(&mut self, anchor: &Anchor) -> bool {
        match anchor {
            Anchor::Loose => !std::mem::replace(&mut self.covers_all, true),
            Anchor::Label(key, _) if !self.by_label.contains_key(key) => {
                self.by_label.insert(key.clone(), HashMap::default());
                true
            }
            Anchor::Label(..) | Anchor::Impossible => false,
        }
    }

    pub fn candidates<'a>(
        &'a self,
        anchor: &'a Anchor,
        residents: &'a HashMap<TaskId, Resident>,
    ) -> Box<dyn Iterator<Item = &'a Resident> + 'a> {
        match anchor {
            Anchor::Impossible => Box::new(std::iter::empty()),
            Anchor::Loose => Box::new(residents.values()),
            Anchor::Label(key, values) => {
                let ids = values.iter().filter_map(|value| self.by_label[key].get(value));
                Box::new(ids.flatten().map(|id| &residents[id]))
            }
        }
    }

    fn list(&mut self, id: &TaskId, task: &Resident, is_there: bool) {
        let Some(identity) = &task.identity else { return };
        for (key, by_value) in &mut self.by_label {
            let Some(value) = identity.labels.get(key) else { continue };
            let ids = by_value.entry(value.clone()).or_default();
            if is_there {
                ids.insert(id.clone());
            } else if ids.remove(id) && ids.is_empty() {
                by_value.remove(value);
            }
        }
    }
}

impl RuleCounts {
    /// A book of what the index's nodes hold now.
    pub fn of(index: &Index) -> Self {
        let mut book = Self::default();
        for view in index.views() {
            book.follow_node(view.node, view.node.record.load(&Guard::pin()));
        }
        book.read_all();
        book
    }

    /// Reads a node's spec and its foreign tasks.
    pub fn follow_node(&mut self, node: &Arc<Node>, record: &NodeRecord) {
        if record.stopping {
            return self.remove_site(node.id);
        }
        let spec = node.spec(record);
        match self.sites.get(&node.id) {
            Some(site) if Arc::ptr_eq(&site.spec, spec) => {}
            Some(_) => self.change_spec(node.id, spec),
            None => {
                let (spec, residents) = (Arc::clone(spec), HashSet::default());
                self.counters.count_node(&spec, 1);
                let site = Site { node: Arc::clone(node), spec, foreign: None, residents };
                self.sites.insert(node.id, site);
                self.ease();
            }
        }
        let site = self.sites.get_mut(&node.id).expect("just seen");
        let before = std::mem::replace(&mut site.foreign, record.foreign.clone());
        let Some(tasks) = &record.foreign else { return };
        if before.as_ref().is_none_or(|before| !Arc::ptr_eq(before, tasks)) {
            let names = before.iter().flat_map(|before| before.keys());
            for name in names.filter(|name| !tasks.contains_key(*name)) {
                self.set(TaskId::Foreign(node.id, name.clone()), None);
            }
            self.read_foreign(node.id, tasks);
        }
    }

    /// Reads where an ask runs or has reserved. Its seat says so even while it is claimed.
    #[inline]
    pub fn follow_ask(&mut self, ask: &AskRecord, guard: &Guard) {
        let (identity, rules) = (ask.identity(guard), ask.shape(guard).rules());
        let is_needed = |ticket| rules.is_some() || self.needs(identity, ticket);
        let Some(seat) = ask.seat.load(guard).filter(|seat| is_needed(seat.ticket)) else {
            // A release gives up the seat before it is in the log. Its mark comes after both.
            if !self.residents.is_empty() && ask.word.load().phase != Phase::Claimed {
                self.set(TaskId::Ask(ask.id), None);
            }
            return;
        };
        if !self.sites.contains_key(&seat.node.id) {
            // The node's own mark may still be on the way.
            self.follow_node(&seat.node, seat.node.record.load(guard));
        }
        let task = self.sites.contains_key(&seat.node.id).then(|| Resident {
            node: seat.node.id,
            identity: identity.cloned(),
            rules: rules.cloned(),
            bindings: ask.bindings(guard).cloned(),
            ticket: seat.ticket,
            since: seat.since,
        });
        match seat.arrival {
            Arrival::Recovered => self.set_fact(TaskId::Ask(ask.id), task),
            Arrival::Scheduled | Arrival::Replacing => drop(self.set(TaskId::Ask(ask.id), task)),
        }
    }

    /// The same after a driver's call, which may have attached a volume where no ask could have.
    #[inline]
    pub fn follow_changed_ask(&mut self, ask: &AskRecord, guard: &Guard) {
        let before = self.clock;
        self.follow_ask(ask, guard);
        if self.clock != before
            && ask.shape(guard).rules().is_some_and(|it| !it.attachments.is_empty())
        {
            self.ease();
        }
    }

    /// Reads every task afresh.
    pub(super) fn read_all(&mut self) {
        self.residents.iter().for_each(|(id, task)| self.labelled.list(id, task, true));
        let sites = self.sites.values().map(|site| (Arc::clone(&site.node), site.foreign.clone()));
        for (node, foreign) in Vec::from_iter(sites) {
            let guard = &Guard::pin();
            foreign.iter().for_each(|tasks| self.read_foreign(node.id, tasks));
            let holders = node.holders(guard);
            holders.for_each(|holder| self.follow_ask(&holder.ask, guard));
        }
    }

    /// Returns whether anything changed.
    pub(super) fn set(&mut self, id: TaskId, task: Option<Resident>) -> bool {
        if self.residents.get(&id) == task.as_ref() {
            return false;
        }
        self.clock += 1;
        if let Some(task) = &task {
            // First, so that a term that the task keeps also keeps its id.
            task.rules.iter().for_each(|rules| self.repellers.hold(rules, 1));
        }
        if let Some(old) = self.residents.remove(&id) {
            self.file(&id, &old, false);
            old.rules.iter().for_each(|rules| self.repellers.hold(rules, -1));
            if old.rules.is_some() {
                self.ease();
            } else if !old.runs() {
                // It was never counted, but it kept away those whose anti-affinity selects it.
                self.count(&old, 0, Some(self.clock));
            }
        }
        if let Some(task) = task {
            self.file(&id, &task, true);
            self.residents.insert(id, task);
        }
        true
    }

    /// A task that no rule was checked for may bring a volume where an ask could not.
    fn set_fact(&mut self, id: TaskId, task: Option<Resident>) {
        let has_rules = task.as_ref().is_some_and(|task| task.rules.is_some());
        if self.set(id, task) && has_rules {
            self.ease();
        }
    }

    fn file(&mut self, id: &TaskId, task: &Resident, is_there: bool) {
        let enter = |ids: &mut HashSet<TaskId>| match is_there {
            true => ids.insert(id.clone()),
            false => ids.remove(id),
        };
        enter(&mut self.sites.get_mut(&task.node).expect("a resident has a site").residents);
        self.labelled.list(id, task, is_there);
        if task.runs() {
            self.news.moved = true;
            if self.claims_compete && task.bindings.is_some() {
                self.ease();
            }
            return self.count(task, if is_there { 1 } else { -1 }, Some(self.clock));
        }
        let party = self.expected.entry(task.ticket).or_default();
        enter(party);
        if party.is_empty() {
            self.expected.remove(&task.ticket);
        }
    }

    /// Whether the book has to know of a task without rules.
    #[inline]
    fn needs(&self, identity: Option<&Arc<Identity>>, ticket: Ticket) -> bool {
        identity.is_some_and(|identity| ticket != Ticket::MAX || self.labelled.covers(identity))
    }

    fn read_foreign(&mut self, node: u64, tasks: &BTreeMap<Name, ForeignTask>) {
        for (name, ForeignTask { identity, rules, .. }) in tasks {
            let is_needed = rules.is_some() || self.needs(identity.as_ref(), Ticket::MAX);
            let task = is_needed.then(|| {
                let (identity, rules) = (identity.clone(), rules.clone());
                Resident {
                    node,
                    identity,
                    rules,
                    bindings: None,
                    ticket: Ticket::MAX,
                    since: Time::ZERO,
                }
            });
            self.set_fact(TaskId::Foreign(node, name.clone()), task);
        }
    }

    fn change_spec(&mut self, node: u64, spec: &Arc<NodeSpec>) {
        let tasks = self.sites[&node].residents.iter().map(|id| &self.residents[id]);
        let running: Vec<_> = tasks.filter(|task| task.runs()).cloned().collect();
        running.iter().for_each(|task| self.count(task, -1, None));
        let site = self.sites.get_mut(&node).expect("just seen");
        self.counters.count_node(&site.spec, -1);
        site.spec = Arc::clone(spec);
        self.counters.count_node(spec, 1);
        running.iter().for_each(|task| self.count(task, 1, None));
        self.ease();
    }

    fn remove_site(&mut self, node: u64) {
        let Some(site) = self.sites.get(&node) else { return };
        for id in site.residents.clone() {
            self.set(id, None);
        }
        let site = self.sites.remove(&node).expect("just seen");
        self.counters.count_node(&site.spec, -1);
        if self.sites.capacity() > 4 * self.sites.len() {
            self.sites.shrink_to_fit();
        }
        self.ease();
    }

    fn ease(&mut self) {
        self.claims_compete = false;
        self.clock += 1;
        (self.eased, self.news.relief) = (self.clock, true);
    }
}

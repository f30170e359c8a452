//! The rules that depend on other tasks: tokens, volumes, affinity, anti-affinity and spread.
//!
//! The [`RuleCounts`] follows the records, and keeps counts by node and by domain, so that judging a
//! node takes a few look-ups. It knows only the tasks that have rules, or a label that a selector
//! in use could test. An ask that it does not [concern](RuleCounts::concern) is never judged.
//!
//! These rules span nodes, so no compare-and-swap on one node could check them. They hold because
//! one thread places every ask that they concern, one commit at a time.

mod assumptions;
mod blocked;
mod counters;
mod following;
mod holdings;
mod judge;
mod lazy;
mod leanings;
mod multiset;
mod picking;
mod repellers;
mod resident;
mod selectors;

use std::collections::BTreeMap;
use std::sync::Arc;

use assumptions::Assumption;
pub(crate) use assumptions::Checkpoint;
use blocked::Blocked;
pub(crate) use blocked::Likeness;
use counters::Counters;
use foldhash::{HashMap, HashSet};
use following::{Labelled, Site};
use holdings::Holdings;
pub(crate) use judge::{Judge, Objection, Passes};
pub(crate) use lazy::LazyRuleCounts;
use repellers::Repellers;
use resident::{Resident, TaskId};

use crate::demand::Demand;
use crate::model::{Constraints, Identity, NodeSpec, Shape, Sharing, Ticket, Time};
use crate::state::AskRecord;
use crate::sync::Guard;

/// How many domains are tried for a gang that has affinity to itself.
pub(crate) const DOMAINS_TRIED_MAX: usize = 64;

#[derive(Default)]
pub(crate) struct RuleCounts {
    /// By node id.
    sites: HashMap<u64, Site>,
    residents: HashMap<TaskId, Resident>,
    /// The residents that have only reserved their node.
    expected: BTreeMap<Ticket, HashSet<TaskId>>,
    labelled: Labelled,

    counters: Counters,
    repellers: Repellers,
    holdings: Holdings,

    /// Counts changes to the book.
    clock: u64,
    /// The last change, other than to a counter, that could let an ask start.
    eased: u64,
    news: News,
    blocked: Blocked,
    /// Something with several claims is blocked. They choose in turn and may be in each other's way,
    /// so a task that settles one of them can help it.
    claims_compete: bool,

    assumptions: Vec<Assumption>,
    assumed_gone: HashSet<u64>,
}

/// What has happened to the book since it was last asked.
#[derive(Clone, Copy, Default)]
pub(crate) struct News {
    /// An ask that a rule held back may be able to start.
    pub relief: bool,
    /// A running task came, went or changed, so reserved seats may no longer be allowed.
    pub moved: bool,
}

/// What the book has to do with an ask.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Concern {
    None,
    /// It may go anywhere, but the book must learn where before it next judges.
    Counted,
    /// A rule may refuse it a node, or another ask waits for the like of it.
    Judged,
}

/// What rules see of an ask that is looking for a node.
#[derive(Clone)]
pub(crate) struct Asker {
    shape: Arc<Shape>,
    identity: Option<Arc<Identity>>,
}

impl Asker {
    pub fn new(ask: &AskRecord, shape: &Arc<Shape>) -> Self {
        Self { shape: Arc::clone(shape), identity: ask.identity(&Guard::pin()).cloned() }
    }

    /// Whether every term of its affinity selects a task of this identity.
    pub fn is_drawn_to(&self, task: Option<&Arc<Identity>>) -> bool {
        let mut terms = self.rules().into_iter().flat_map(|rules| &rules.affinity);
        task.is_some_and(|task| terms.all(|term| term.tasks.selects(task)))
    }

    /// Whether the nodes are in the same domain for every term of its affinity.
    pub fn finds_alike(&self, one: &NodeSpec, other: &NodeSpec) -> bool {
        let mut keys =
            self.rules().into_iter().flat_map(|it| &it.affinity).map(|term| &term.topology);
        keys.all(|key| one.labels.get(key) == other.labels.get(key))
    }

    /// Whether a node takes no more than one of its like.
    pub fn excludes_its_like(&self) -> bool {
        self.rules().is_some_and(|rules| {
            rules.tokens.iter().any(|token| token.sharing != Sharing::Shared)
                || rules.anti_affinity.iter().any(|term| resident::selects(term, &self.identity))
        })
    }

    fn rules(&self) -> Option<&Constraints> {
        self.shape.rules().map(|rules| &**rules)
    }
}

impl RuleCounts {
    #[inline]
    pub fn concern(&self, ask: &AskRecord, shape: &Shape) -> Concern {
        if shape.rules().is_some() {
            return Concern::Judged;
        }
        if !ask.has_identity() || (self.labelled.is_unused() && self.repellers.is_empty()) {
            return Concern::None;
        }
        self.concern_with(ask.identity(&Guard::pin()).expect("an identity is never lost"))
    }

    fn concern_with(&self, identity: &Identity) -> Concern {
        if self.repellers.selecting(identity).next().is_some() {
            Concern::Judged
        } else if !self.labelled.covers(identity) {
            Concern::None
        } else if self.counters.awaits(identity) {
            Concern::Judged
        } else {
            Concern::Counted
        }
    }

    #[inline]
    pub fn judges(&self, demand: &Demand) -> bool {
        let is_judged = |ask, shape| self.concern(ask, shape) == Concern::Judged;
        match demand {
            Demand::Ask(ask, shape) => is_judged(ask, shape),
            Demand::Gang(_) => demand.groups().iter().any(|(shape, of)| is_judged(&of[0], shape)),
        }
    }

    /// Starts counting what the demand's rules need counted. This comes before any judging, and
    /// may read the nodes' records, so nothing may be planned and not yet committed.
    pub fn prepare(&mut self, demand: &Demand) {
        for (shape, _) in demand.groups() {
            for question in self.counters.lacking(shape) {
                let anchor = self.counters.anchor_for(&question);
                if self.labelled.watch(&anchor) {
                    self.read_all();
                }
                let tasks = self.labelled.candidates(&anchor, &self.residents);
                let tasks = tasks.filter(|task| task.runs()).filter_map(|task| {
                    Some((&**task.identity.as_ref()?, &*self.sites[&task.node].spec))
                });
                self.clock += 1;
                let nodes = self.sites.values().map(|site| &*site.spec);
                self.counters.insert((question, &anchor), nodes, tasks, self.clock);
            }
            self.counters.note_use(shape);
        }
    }

    pub fn take_news(&mut self) -> News {
        std::mem::take(&mut self.news)
    }

    /// Stops counting what nobody has asked about for a while.
    pub fn tidy(&mut self, now: Time) {
        if self.counters.sweep(now) && self.counters.is_empty() {
            self.labelled = Labelled::default();
            let unneeded = self.residents.iter().filter(|(_, it)| it.runs() && it.rules.is_none());
            for id in Vec::from_iter(unneeded.map(|(id, _)| id.clone())) {
                self.set(id, None);
            }
            self.residents.shrink_to_fit();
        }
    }

    /// Adds a running task to the counts, or with `by` negative takes it out. A real change has
    /// the time `at`, and a assumed one has none.
    fn count(&mut self, task: &Resident, by: i32, at: Option<u64>) {
        let Some(Site { spec, .. }) = self.sites.get(&task.node) else { return };
        if let Some(identity) = &task.identity {
            self.news.relief |= self.counters.count(identity, spec, by, at);
        }
        if let Some(rules) = &task.rules {
            self.repellers.count(rules, spec, by);
            self.holdings.count(task, rules, by);
        }
    }
}

//! For each term of a waiting ask, how many tasks it selects in each domain.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use slab::Slab;

use super::multiset::{Multiset, changed};
use super::selectors::{Anchor, SelectorIndex};
use crate::model::{
    Constraints, Identity, Name, NodeSpec, Shape, ShapeId, Spread, TaskSelector, TaskTerm, Time,
};

/// A shape's counters are dropped between one and two of these after it was last judged.
const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// They are swept sooner once there are this many more than twice what the last sweep left.
const GROWTH_BETWEEN_SWEEPS: usize = 256;

/// What a counter counts. Shapes that ask the same share one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Question {
    /// A task must be selected by all.
    selectors: Vec<TaskSelector>,
    topology: Name,
    spread_over: Option<Box<Eligible>>,
}

/// The nodes that a spread counts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Eligible {
    keys: Vec<Name>,
    selected_by: Option<Constraints>,
    tolerated_by: Option<Constraints>,
}

impl Question {
    /// For the affinity, the anti-affinity, the spreads and the two kinds of preference, in that order.
    fn all_of(rules: &Constraints) -> impl Iterator<Item = Self> {
        let about = |term: &TaskTerm| Self {
            selectors: vec![term.tasks.clone()],
            topology: term.topology.clone(),
            spread_over: None,
        };
        let together = move |term| Self {
            selectors: rules.affinity.iter().map(|term| term.tasks.clone()).collect(),
            ..about(term)
        };
        let spread = move |all, spread: &Spread| Self {
            spread_over: Some(Box::new(Eligible::of(rules, all, spread))),
            ..about(&spread.term)
        };
        (rules.affinity.iter().map(together))
            .chain(rules.anti_affinity.iter().map(about))
            .chain(rules.spread.iter().map(move |it| spread(&rules.spread, it)))
            .chain(rules.preferences.tasks.iter().map(move |(_, term)| about(term)))
            .chain(
                rules
                    .preferences
                    .spread
                    .iter()
                    .map(move |it| spread(&rules.preferences.spread, it)),
            )
    }

    fn selects(&self, task: &Identity) -> bool {
        !(task.terminating && self.spread_over.is_some())
            && self.selectors.iter().all(|selector| selector.selects(task))
    }

    fn domain_of<'a>(&self, node: &'a NodeSpec) -> Option<&'a Name> {
        let is_counted = self.spread_over.as_ref().is_none_or(|nodes| nodes.include(node));
        node.labels.get(&self.topology).filter(|_| is_counted)
    }
}

impl Eligible {
    fn of(rules: &Constraints, all: &[Spread], spread: &Spread) -> Self {
        Self {
            keys: all.iter().map(|spread| spread.term.topology.clone()).collect(),
            selected_by: spread.only_selected.then(|| Constraints {
                node_selector: rules.node_selector.clone(),
                node_affinity: rules.node_affinity.clone(),
                required_node: rules.required_node.clone(),
                ..Constraints::default()
            }),
            tolerated_by: spread.only_tolerated.then(|| Constraints {
                tolerations: rules.tolerations.clone(),
                ..Constraints::default()
            }),
        }
    }

    fn include(&self, node: &NodeSpec) -> bool {
        self.keys.iter().all(|key| node.labels.contains_key(key))
            && self.selected_by.as_ref().is_none_or(|ask| ask.selects(node))
            && self.tolerated_by.as_ref().is_none_or(|ask| ask.tolerates(node))
    }
}

pub(super) struct Counter {
    question: Question,
    anchor: Anchor,
    /// The tasks of each domain that has any.
    domains: Multiset<Name>,
    /// How many domains have each number of tasks, from one up.
    levels: BTreeMap<u32, u32>,
    /// For a spread, the key of its [`Layout`].
    layout: Option<usize>,
    pub changed_at: u64,
    /// An ask has found no node since then.
    is_awaited: bool,
}

impl Counter {
    /// The tasks in the node's domain, or `None` if it lacks the label.
    pub fn near(&self, node: &NodeSpec) -> Option<u32> {
        let domain = node.labels.get(self.topology())?;
        Some(self.domains.count(domain))
    }

    pub fn topology(&self) -> &Name {
        &self.question.topology
    }

    pub fn is_empty(&self) -> bool {
        self.levels.is_empty()
    }

    /// Returns whether the node is in a domain.
    fn change(&mut self, node: &NodeSpec, tasks: i32) -> bool {
        let Some(domain) = self.question.domain_of(node) else { return false };
        let before = self.domains.count(domain);
        self.domains.change(domain.clone(), tasks);
        for (level, by) in
            [(changed(before, tasks), 1), (before, -1)].into_iter().filter(|it| it.0 > 0)
        {
            match changed(self.levels.get(&level).copied().unwrap_or(0), by) {
                0 => self.levels.remove(&level),
                domains => self.levels.insert(level, domains),
            };
        }
        true
    }
}

/// The nodes in each domain, which all spreads over the same nodes share.
struct Layout {
    /// It selects no tasks.
    question: Question,
    domains: Multiset<Name>,
}

impl Layout {
    fn count(&mut self, node: &NodeSpec, by: i32) {
        self.question.domain_of(node).map(|domain| self.domains.change(domain.clone(), by));
    }
}

struct User {
    shape: Weak<Shape>,
    counters: Vec<usize>,
    is_recent: bool,
}

#[derive(Default)]
pub(super) struct Counters {
    all: Slab<Counter>,
    by_question: HashMap<Question, usize>,
    layouts: Slab<Layout>,
    layout_keys: HashMap<Question, usize>,
    index: SelectorIndex,
    users: HashMap<ShapeId, User>,
    /// When the last sweep was, and how many users it left.
    swept: (Time, usize),
}

impl Counters {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The shape's questions that have no counter yet, each once.
    pub fn lacking(&self, shape: &Shape) -> Vec<Question> {
        let mut lacking = Vec::new();
        let rules = shape.rules().filter(|_| !self.users.contains_key(&shape.id));
        for question in rules.into_iter().flat_map(|rules| Question::all_of(rules)) {
            if !self.by_question.contains_key(&question) && !lacking.contains(&question) {
                lacking.push(question);
            }
        }
        lacking
    }

    pub fn anchor_for(&self, question: &Question) -> Anchor {
        self.index.anchor_for(&question.selectors)
    }

    pub fn insert<'a>(
        &mut self,
        (question, anchor): (Question, &Anchor),
        nodes: impl Iterator<Item = &'a NodeSpec>,
        tasks: impl Iterator<Item = (&'a Identity, &'a NodeSpec)>,
        changed_at: u64,
    ) {
        let key = self.all.vacant_key();
        self.by_question.insert(question.clone(), key);
        self.index.insert(key, anchor);
        let (anchor, (domains, levels)) = (anchor.clone(), Default::default());
        let layout = question.spread_over.is_some().then(|| {
            let question = Question { selectors: Vec::new(), ..question.clone() };
            *self.layout_keys.entry(question.clone()).or_insert_with(|| {
                let mut layout = Layout { question, domains: Multiset::default() };
                nodes.for_each(|node| layout.count(node, 1));
                self.layouts.insert(layout)
            })
        });
        let mut counter =
            Counter { question, anchor, domains, levels, layout, changed_at, is_awaited: false };
        for (task, node) in tasks {
            if counter.question.selects(task) {
                counter.change(node, 1);
            }
        }
        self.all.insert(counter);
    }

    /// Keeps the shape's counters, none of which may be [lacking](Self::lacking).
    pub fn note_use(&mut self, shape: &Arc<Shape>) {
        let Some(rules) = shape.rules() else { return };
        let user = self.users.entry(shape.id).or_insert_with(|| User {
            shape: Arc::downgrade(shape),
            counters: Question::all_of(rules).map(|asked| self.by_question[&asked]).collect(),
            is_recent: true,
        });
        user.is_recent = true;
    }

    /// In the order of [`Question::all_of`]. `None` if the shape has rules and was not prepared.
    pub fn of<'a>(&'a self, shape: &Shape) -> Option<impl Iterator<Item = &'a Counter> + use<'a>> {
        let keys = match shape.rules() {
            Some(_) => &self.users.get(&shape.id)?.counters[..],
            None => &[],
        };
        Some(keys.iter().map(|key| &self.all[*key]))
    }

    pub fn await_change(&mut self, shape: &Shape) {
        let keys = self.users.get(&shape.id).into_iter().flat_map(|user| &user.counters);
        keys.for_each(|key| self.all[*key].is_awaited = true);
    }

    /// Whether an ask waits on a counter that would count this task.
    pub fn awaits(&self, task: &Identity) -> bool {
        let mut counters = self.index.candidates(task).map(|key| &self.all[key]);
        counters.any(|counter| counter.is_awaited && counter.question.selects(task))
    }

    /// Returns whether this is a real change that an ask was waiting for.
    pub fn count(&mut self, task: &Identity, node: &NodeSpec, by: i32, at: Option<u64>) -> bool {
        let mut was_awaited = false;
        for key in self.index.candidates(task) {
            let counter = &mut self.all[key];
            if counter.question.selects(task)
                && counter.change(node, by)
                && let Some(at) = at
            {
                counter.changed_at = at;
                was_awaited |= std::mem::take(&mut counter.is_awaited);
            }
        }
        was_awaited
    }

    pub fn count_node(&mut self, node: &NodeSpec, by: i32) {
        self.layouts.iter_mut().for_each(|(_, layout)| layout.count(node, by));
    }

    /// How many domains a spread has.
    pub fn domains(&self, spread: &Counter) -> usize {
        spread.layout.map_or(0, |key| self.layouts[key].domains.len())
    }

    /// The tasks in a spread's emptiest domain. With fewer domains than `least`, that is none.
    pub fn fewest(&self, spread: &Counter, least: u32) -> u32 {
        let all = self.domains(spread);
        let is_covered = all >= least as usize && spread.domains.len() >= all;
        spread.levels.keys().next().copied().filter(|_| is_covered).unwrap_or(0)
    }

    /// Drops the counters that are neither in use nor awaited. Returns whether a sweep was due.
    pub fn sweep(&mut self, now: Time) -> bool {
        let (swept_at, left) = self.swept;
        let has_grown = self.users.len() >= 2 * left + GROWTH_BETWEEN_SWEEPS;
        if self.users.is_empty() || !(has_grown || now >= swept_at + SWEEP_EVERY) {
            return false;
        }
        self.users.retain(|_, user| {
            let waits = user.counters.iter().any(|key| self.all[*key].is_awaited);
            user.shape.strong_count() > 0 && (std::mem::take(&mut user.is_recent) || waits)
        });
        let used: HashSet<_> = self.users.values().flat_map(|user| &user.counters).collect();
        self.all.retain(|key, counter| {
            if !used.contains(&key) {
                self.by_question.remove(&counter.question);
                self.index.remove(key, &counter.anchor);
            }
            used.contains(&key)
        });
        let used = HashSet::from_iter(self.all.iter().filter_map(|(_, counter)| counter.layout));
        self.layouts.retain(|key, _| used.contains(&key));
        self.layout_keys.retain(|_, key| used.contains(key));
        self.swept = (now, self.users.len());
        true
    }
}

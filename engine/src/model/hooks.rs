//! What an embedder can add to the choice of nodes.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Constraints, NodeSpec, Resources};

/// An ask, as a hook sees it. Equal asks are judged as one, so it has no name.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AskView<'a> {
    /// The room that it needs.
    pub request: &'a Resources,
    /// Its [tags](Constraints::tags) are for hooks to read.
    pub constraints: &'a Constraints,
}

/// A node in a [`Snapshot`](crate::Snapshot).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NodeUsage<'a> {
    /// What it is.
    pub spec: &'a NodeSpec,
    /// What allocations, placeholders and foreign tasks take.
    pub used: &'a Resources,
}

/// Keeps asks off nodes, in starts, reservations and preemption alike.
///
/// Its answers are remembered, so they must depend on the arguments alone. It runs on the engine's
/// workers, never inside a commit, and must not call the engine.
pub trait NodeFilter: Send + Sync {
    /// Asks for which this is `false` pay nothing for the filter.
    fn applies_to(&self, _ask: AskView<'_>) -> bool {
        true
    }

    /// Why the node refuses the ask, in words that complete "the node is".
    fn refusal(&self, ask: AskView<'_>, node: &NodeSpec) -> Option<&str>;
}

/// Ranks the nodes that fit an ask. The highest weighted sum wins, and the node policy breaks ties.
///
/// It runs in rounds and proposals, never inside a commit, and must not call the engine.
pub trait NodeScore: Send + Sync {
    /// Asks for which this is `false` pay nothing for the score.
    fn applies_to(&self, _ask: AskView<'_>) -> bool {
        true
    }

    /// Taints weigh 3, and each other built-in preference 2.
    fn weight(&self) -> u32 {
        1
    }

    /// In any unit. `None` counts as the worst.
    fn score(&self, ask: AskView<'_>, node: NodeUsage<'_>) -> Option<i64>;

    /// From 0 for the worst to 1 for the best, given the scores of all the candidates.
    fn scale(&self, score: i64, all: RangeInclusive<i64>) -> f64 {
        let (least, most) = (*all.start() as f64, *all.end() as f64);
        if least < most { (score as f64 - least) / (most - least) } else { 0.0 }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub filters: Vec<Arc<dyn NodeFilter>>,
    pub scores: Vec<Arc<dyn NodeScore>>,
}

impl Hooks {
    /// Those that apply to an ask, if any does.
    pub fn of(&self, ask: AskView<'_>) -> Option<Box<Self>> {
        let filters = Vec::from_iter(self.filters.iter().filter(|it| it.applies_to(ask)).cloned());
        let scores = Vec::from_iter(self.scores.iter().filter(|it| it.applies_to(ask)).cloned());
        (filters.len() + scores.len() > 0).then(|| Box::new(Self { filters, scores }))
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} filters and {} scores", self.filters.len(), self.scores.len())
    }
}

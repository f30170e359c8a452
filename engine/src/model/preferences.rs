//! Where an ask would rather run. The weights and scales are those of kube-scheduler.

use std::ops::RangeInclusive;

use super::{AskView, NodeScore, NodeTerm, NodeUsage, Spread, TaskTerm};

/// Wishes that choose among the nodes that fit, and never keep an ask waiting.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Preferences {
    /// A node gains the weight of each term that holds.
    pub nodes: Vec<(i32, NodeTerm)>,
    /// A node gains the weight for each selected task in its domain. A negative one repels.
    pub tasks: Vec<(i32, TaskTerm)>,
    /// A node whose domains have fewer selected tasks is better.
    pub spread: Vec<Spread>,
}

pub(crate) struct PreferredNodes;

impl NodeScore for PreferredNodes {
    fn weight(&self) -> u32 {
        2
    }

    fn score(&self, ask: AskView<'_>, node: NodeUsage<'_>) -> Option<i64> {
        let held = ask.constraints.preferences.nodes.iter().filter(|(_, it)| it.holds(node.spec));
        Some(held.map(|(weight, _)| i64::from(*weight)).sum())
    }

    fn scale(&self, score: i64, all: RangeInclusive<i64>) -> f64 {
        score as f64 / (*all.end()).max(1) as f64
    }
}

/// Counts the `PreferNoSchedule` taints that the ask does not tolerate.
pub(crate) struct SoftTaints;

impl NodeScore for SoftTaints {
    fn weight(&self) -> u32 {
        3
    }

    fn score(&self, ask: AskView<'_>, node: NodeUsage<'_>) -> Option<i64> {
        Some(node.spec.soft_taints().filter(|it| !ask.constraints.accepts(it)).count() as i64)
    }

    fn scale(&self, score: i64, all: RangeInclusive<i64>) -> f64 {
        1.0 - score as f64 / (*all.end()).max(1) as f64
    }
}

//! What an ask prefers about other tasks, scored as kube-scheduler does.

use std::ops::RangeInclusive;

use super::counters::Counter;
use super::{Asker, RuleCounts};
use crate::cluster::{Leanings, NodeView};
use crate::model::{AskView, NodeScore, NodeUsage};

/// Each term's weight and counter.
struct NearTasks<'a>(Vec<(i32, &'a Counter)>);

/// Each spread's counter, the weight of one task, and what every domain starts with.
struct EvenSpread<'a>(Vec<(&'a Counter, f64, f64)>);

impl RuleCounts {
    /// The ask's demand must have been [prepared](Self::prepare).
    pub fn with_leanings<R>(&self, asker: &Asker, choose: impl FnOnce(Leanings<'_>) -> R) -> R {
        let given = asker.shape.view().constraints;
        let (tasks, spread) = (&given.preferences.tasks, &given.preferences.spread);
        if tasks.is_empty() && spread.is_empty() {
            return choose(Leanings::default());
        }
        let required = given.affinity.len() + given.anti_affinity.len() + given.spread.len();
        let mut counters = self.counters.of(&asker.shape).expect("it was prepared").skip(required);
        let near =
            NearTasks(tasks.iter().map(|(weight, _)| *weight).zip(counters.by_ref()).collect());
        let even = EvenSpread(Vec::from_iter(counters.zip(spread).map(|(counter, spread)| {
            let weight = (self.counters.domains(counter) as f64 + 2.0).ln();
            (counter, weight, f64::from(spread.max_skew) - 1.0)
        })));
        let is_drawn = near.0.iter().any(|(weight, counter)| *weight > 0 && !counter.is_empty());
        let attracts = |view: NodeView<'_>| near.score(asker.shape.view(), view.usage()) > Some(0);
        choose(Leanings { scores: &[&near, &even], attractive: is_drawn.then_some(&attracts) })
    }
}

impl NodeScore for NearTasks<'_> {
    fn weight(&self) -> u32 {
        2
    }

    fn score(&self, _: AskView<'_>, node: NodeUsage<'_>) -> Option<i64> {
        let near = |counter: &Counter| i64::from(counter.near(node.spec).unwrap_or(0));
        Some(self.0.iter().map(|(weight, counter)| i64::from(*weight) * near(counter)).sum())
    }
}

impl NodeScore for EvenSpread<'_> {
    fn weight(&self) -> u32 {
        2
    }

    fn score(&self, _: AskView<'_>, node: NodeUsage<'_>) -> Option<i64> {
        let each = self.0.iter().map(|(counter, weight, base)| {
            Some(f64::from(counter.near(node.spec)?) * weight + base)
        });
        Some(each.sum::<Option<f64>>()?.round() as i64)
    }

    fn scale(&self, score: i64, all: RangeInclusive<i64>) -> f64 {
        match *all.end() {
            0 => 1.0,
            most => (most + all.start() - score) as f64 / most as f64,
        }
    }
}

//! What is shown of a summary.

use longshore_engine::Name;
use longshore_sim::{Cut, Figures, Fractions, Summary};

use crate::Run;
use crate::units::{percent, span};

/// Resources that get a column in a table of queues.
const RESOURCES_SHOWN: usize = 4;

/// Says so, if the figures are not those of the whole workload.
pub fn cut(runs: &[Run]) -> Option<String> {
    runs.iter().find_map(|Run { summary, .. }| {
        Some(match summary.cut_by? {
            Cut::Pack => {
                "--pack ignored all times: nothing ended, and what did not fit was dropped.".into()
            }
            _ => format!(
                "--until cut the run at {}: work that was not done counts up to then.",
                span(summary.seconds.as_secs_f64())
            ),
        })
    })
}

/// The queues that had apps, in the order of their tree.
pub fn used_queues(summary: &Summary) -> Vec<(&Name, &Figures)> {
    let mut used: Vec<_> = summary.queues.iter().filter(|(_, q)| q.apps.submitted > 0).collect();
    used.sort_by(|(one, _), (other, _)| one.split('.').cmp(other.split('.')));
    used
}

/// The first few resources of which queues hold any at the end.
pub fn held_resources(summary: &Summary) -> Vec<&str> {
    let in_use = |name: &&str| summary.queues.values().any(|queue| queue.allocated[*name] > 0.0);
    summary.capacity.iter().map(|(name, _)| name).filter(in_use).take(RESOURCES_SHOWN).collect()
}

/// A wait or a turnaround, or a dash where nothing was submitted.
pub fn time(of: &Figures, seconds: f64) -> String {
    if of.has_times() { span(seconds) } else { "-".into() }
}

/// The mean wait on the real cluster, or a dash.
pub fn recorded_wait(of: &Figures) -> String {
    of.recorded_wait_seconds.map_or("-".into(), |wait| span(wait.mean))
}

/// The part of one resource, in percent.
pub fn share(fractions: &Fractions, resource: &str) -> String {
    percent(fractions.get(resource).copied().unwrap_or_default())
}

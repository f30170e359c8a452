//! From the trace of a run to its figures, by way of the auditor.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use foldhash::HashMap;
use longshore_audit::Auditor;
use longshore_engine::{Event, EventKind, Name, Resources};
use serde::{Deserialize, Serialize};

use crate::drive::Trace;
use crate::workload::{Pace, Size, Workload};

/// The figures of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// Timed asks, less those above a limit and those whose app was removed while they waited.
    pub asks: usize,
    /// How many of them were placed.
    pub placed: usize,
    /// From the first submission to the last allocation.
    pub seconds: f64,
    /// Allocations a second.
    pub rate: f64,
    /// Of the asks that were placed, if any was.
    pub latency: Option<Latency>,
    /// The share of proposals that were refused. A scheduler with one thread of decision has none.
    pub conflict_rate: Option<f64>,
    /// The process's peak resident memory, where that was measured.
    pub peak_bytes: Option<u64>,
    /// How the work lay on the nodes at the end.
    pub quality: Quality,
}

/// Seconds from an ask's submission until the consumer has its `allocated` event.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "percentiles")]
pub struct Latency {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

/// A node's load is the mean of its shares of cores and memory in use, as in the node policies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// Nodes that hold anything.
    pub nodes_used: usize,
    /// The standard deviation of all nodes' loads. Spreading aims for 0.
    pub load_deviation: f64,
    /// The mean load of the nodes that are used. Bin packing aims for 1.
    pub used_node_load: f64,
}

impl Measurement {
    /// Audits a run and sums it up. A run that broke a promise has no figures.
    pub fn of(workload: &Workload, trace: &Trace) -> Result<Self> {
        let auditor = audit(&trace.events)?;
        let submitted: HashMap<_, _> =
            trace.submissions.iter().map(|one| ((&one.app, one.ask.as_ref()), one.at)).collect();
        let submitted = |app, ask| submitted.get(&(app, None)).or(submitted.get(&(app, Some(ask))));

        let (mut latencies, mut withdrawn, mut nodes) = (Vec::new(), 0, BTreeSet::new());
        for (event, taken) in trace.taken() {
            match &event.kind {
                EventKind::Allocated { app, ask, placeholder: false, .. } => {
                    latencies.extend(submitted(app, ask).map(|&at| taken - at));
                }
                EventKind::AskRemoved { app, ask, .. } if submitted(app, ask).is_some() => {
                    withdrawn += 1;
                }
                EventKind::NodeAdded { node, .. } => drop(nodes.insert(node)),
                _ => {}
            }
        }
        let used: Vec<_> = nodes.into_iter().filter_map(|node| used_on(&auditor, node)).collect();
        let quality = Quality::of(&used, workload.node_size);
        let proposals = (trace.committed + trace.refused).max(1);
        Ok(Self {
            conflict_rate: Some(trace.refused as f64 / proposals as f64),
            ..Self::new(workload.admitted_asks() - withdrawn, trace.elapsed(), latencies, quality)
        })
    }

    /// Sums up a run that placed one ask for each latency.
    pub fn new(asks: usize, time: Duration, latencies: Vec<Duration>, quality: Quality) -> Self {
        let (placed, seconds) = (latencies.len(), time.as_secs_f64());
        Self {
            asks,
            placed,
            seconds,
            rate: if placed == 0 { 0.0 } else { placed as f64 / seconds },
            latency: Latency::of(latencies),
            conflict_rate: None,
            peak_bytes: None,
            quality,
        }
    }

    /// What runs are ranked by: the rate or, for asks that come one by one, one over the median
    /// latency.
    pub fn speed(&self, pace: Pace) -> f64 {
        match (pace, self.latency) {
            (Pace::OneByOne, Some(latency)) => latency.p50.recip(),
            _ => self.rate,
        }
    }
}

impl Latency {
    /// Percentiles by nearest rank.
    pub fn of(mut all: Vec<Duration>) -> Option<Self> {
        all.sort_unstable();
        let max = all.last()?.as_secs_f64();
        let at = |percent: usize| all[(all.len() * percent).div_ceil(100) - 1].as_secs_f64();
        Some(Self { p50: at(50), p90: at(90), p99: at(99), max })
    }
}

impl Quality {
    /// From what is used on each node.
    pub fn of(used: &[Size], capacity: Size) -> Self {
        let load = |used: &Size| {
            let cores = used.millicores as f64 / capacity.millicores as f64;
            cores.midpoint(used.bytes as f64 / capacity.bytes as f64)
        };
        let total: f64 = used.iter().map(load).sum();
        let mean = total / used.len() as f64;
        let squares: f64 = used.iter().map(|used| (load(used) - mean).powi(2)).sum();
        let nodes_used = used.iter().filter(|used| **used != Size::default()).count();
        Self {
            nodes_used,
            load_deviation: (squares / used.len() as f64).sqrt(),
            used_node_load: total / nodes_used.max(1) as f64,
        }
    }
}

pub(crate) fn audit(events: &[Event]) -> Result<Auditor> {
    let mut auditor = Auditor::new();
    events.iter().for_each(|event| auditor.apply(event));
    auditor.finish();
    if let Some(first) = auditor.violations().first() {
        bail!("the audit found {} violations; the first: {first}", auditor.violation_count());
    }
    Ok(auditor)
}

/// `None` for a node that has left.
fn used_on(auditor: &Auditor, node: &Name) -> Option<Size> {
    let amount = |resource| auditor.node_allocated(node, resource)?.try_into().ok();
    Some(Size { millicores: amount(Resources::CPU)?, bytes: amount(Resources::MEMORY)?, gpus: 0 })
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;

    use super::*;
    use crate::drive::{Setup, run};
    use crate::workload::{Kind, Scale};

    #[test]
    fn a_run_that_fails_its_audit_has_no_figures() {
        let workload = Kind::Uniform.generate(Scale::MIN);
        let mut trace = run(&workload, Setup::new(NonZeroUsize::MIN)).unwrap();
        assert!(Measurement::of(&workload, &trace).is_ok());
        // The first two nodes are now announced out of order.
        trace.events.swap(1, 2);
        let error = Measurement::of(&workload, &trace).unwrap_err().to_string();
        assert!(error.contains("ordered stream"), "{error}");
    }
}

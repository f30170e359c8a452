//! Figures that only grow, and so outlast an engine.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;
use longshore_engine::Name;

use super::Moment;

/// YuniKorn's buckets, in seconds.
const LATENCY_BOUNDS: &[f64] = &[0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0];
/// From a millisecond to a day.
const WAIT_BOUNDS: &[f64] =
    &[0.001, 0.01, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14400.0, 86400.0];

const SAMPLE_EVERY: Duration = Duration::from_secs(60);
const SAMPLES_KEPT: u32 = 1440;

pub(crate) struct Totals {
    pub all: Tally,
    /// For the queues that exist.
    pub queues: HashMap<Name, Tally>,
    pub apps_submitted: u64,
    pub apps_accepted: u64,
    pub apps_rejected: u64,
    pub asks_rejected: u64,
    /// Asks, without placeholders.
    pub placed: u64,
    pub preempted: u64,
    pub nodes_removed: u64,
    /// Of the engines before the present one.
    pub earlier_conflicts: u64,
    pub earlier_rounds: u64,
    pub ask_waits: Histogram,
    pub app_waits: Histogram,
    pub rounds: Histogram,
    pub placing_rounds: Histogram,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub allocated: u64,
    pub released: u64,
    pub completed: u64,
    pub failed: u64,
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            all: Tally::default(),
            queues: HashMap::default(),
            apps_submitted: 0,
            apps_accepted: 0,
            apps_rejected: 0,
            asks_rejected: 0,
            placed: 0,
            preempted: 0,
            nodes_removed: 0,
            earlier_conflicts: 0,
            earlier_rounds: 0,
            ask_waits: Histogram::new(WAIT_BOUNDS),
            app_waits: Histogram::new(WAIT_BOUNDS),
            rounds: Histogram::new(LATENCY_BOUNDS),
            placing_rounds: Histogram::new(LATENCY_BOUNDS),
        }
    }
}

impl Totals {
    /// Adds one to a figure of a queue, and of the whole.
    pub(super) fn count(&mut self, queue: &Name, figure: impl Fn(&mut Tally) -> &mut u64) {
        *figure(&mut self.all) += 1;
        match self.queues.get_mut(queue) {
            Some(tally) => *figure(tally) += 1,
            None => *figure(self.queues.entry(queue.clone()).or_default()) += 1,
        }
    }
}

pub(crate) struct Histogram {
    pub bounds: &'static [f64],
    /// One for each bound, and one for all that is above them.
    pub counts: Vec<u64>,
    pub sum: f64,
}

impl Histogram {
    fn new(bounds: &'static [f64]) -> Self {
        Self { bounds, counts: vec![0; bounds.len() + 1], sum: 0.0 }
    }

    pub fn observe(&mut self, span: Duration) {
        let seconds = span.as_secs_f64();
        self.counts[self.bounds.partition_point(|bound| *bound < seconds)] += 1;
        self.sum += seconds;
    }
}

/// A sample a minute, for the last day.
#[derive(Default)]
pub(crate) struct History {
    pub samples: VecDeque<Sample>,
    next: Option<Moment>,
}

pub(crate) struct Sample {
    pub time: Moment,
    /// Those in the state `Running`.
    pub apps: u64,
    pub tasks: u64,
}

impl History {
    /// Takes the samples that are due. The figures have held since the last call.
    pub(super) fn advance(&mut self, now: Moment, apps: u64, tasks: u64) {
        let next = self.next.get_or_insert_with(|| now.after(SAMPLE_EVERY));
        if now < *next {
            return;
        }
        let due = now.since(*next).as_secs() / SAMPLE_EVERY.as_secs() + 1;
        let skipped = due.saturating_sub(SAMPLES_KEPT.into());
        *next = next.after(Duration::from_secs(skipped * SAMPLE_EVERY.as_secs()));
        for _ in skipped..due {
            if self.samples.len() == SAMPLES_KEPT as usize {
                self.samples.pop_front();
            }
            self.samples.push_back(Sample { time: *next, apps, tasks });
            *next = next.after(SAMPLE_EVERY);
        }
    }
}

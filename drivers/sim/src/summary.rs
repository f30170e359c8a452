//! The result of a run. The JSON form of these types is what `simulate --json` prints.

use std::collections::BTreeMap;
use std::fmt;

use longshore_audit::Verdict;
use longshore_engine::{Explanation, Name, Resources, Time};
use longshore_formats::{Origin, printable};
use serde::Serialize;

/// How many refused steps are kept; the rest are only counted. A wrong queue can refuse a whole trace.
pub(crate) const REFUSALS_KEPT: usize = 100;

/// Fractions of the cluster's capacity, by resource.
pub type Fractions = BTreeMap<Name, f64>;

/// Numbers by resource. Amounts are in natural units, such as cpus and bytes.
pub type Amounts = BTreeMap<Name, f64>;

/// What a run came to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The virtual time of the last event, or the instant at which the run was stopped.
    pub seconds: Time,
    /// The instant at which the figures are taken. In a comparison it is the end of the longer run.
    pub window_seconds: Time,
    /// The setting that kept the workload from running to its end, if one did.
    pub cut_by: Option<Cut>,
    /// How many nodes there are at the end.
    pub nodes: usize,
    /// What they offer.
    pub capacity: Resources,
    /// The whole cluster. Its `allocated` includes other schedulers' tasks.
    #[serde(flatten)]
    pub total: Figures,
    /// What was in use, averaged over virtual time.
    pub mean_allocated: Fractions,
    /// The most that was in use at the end of any instant.
    pub peak_allocated: Fractions,
    /// Each queue's subtree, by path, including queues that have been removed.
    pub queues: BTreeMap<Name, Figures>,
    /// Each user's apps, without the figures that only a queue has.
    pub users: BTreeMap<Name, Figures>,
    /// For each level of the network, how many domains the gangs took.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Span>,
    /// The apps that still wait, in order of submission.
    pub waiting: Vec<Waiting>,
    /// The apps that were rejected, and not accepted later.
    pub rejected: Vec<Name>,
    /// The steps that the engine refused.
    pub refused: Refusals,
    /// The `expect` steps.
    pub expectations: Expectations,
    /// The auditor's verdict.
    pub audit: Verdict,
    /// Only with [`Settings::keeps_history`](crate::Settings::keeps_history).
    #[serde(skip)]
    pub history: Option<crate::History>,
}

impl Summary {
    /// Whether no expectation failed and no promise was broken.
    pub fn passed(&self) -> bool {
        self.expectations.failed.is_empty() && self.audit.clean
    }
}

/// Why a run is not the whole workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cut {
    /// It was stopped at an instant.
    Until,
    /// It was packed, so no time passed.
    Pack,
}

/// The figures of the cluster, of one queue or of one user. An app that is never served counts in
/// each time until the end of the window, or until a step withdraws it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// What became of apps.
    pub apps: AppCounts,
    /// What became of asks. Placeholders count only as `preempted`.
    pub asks: AskCounts,
    /// From an app's submission to its first real allocation.
    pub wait_seconds: Distribution,
    /// The waits that a history of a real cluster gives for these apps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_wait_seconds: Option<Distribution>,
    /// From an app's submission to the end of its last task.
    pub turnaround_seconds: Distribution,
    /// An app's turnaround over its longest task, which counts as 10 seconds or more. At least 1.
    pub bounded_slowdown: Distribution,
    /// What was held, times for how long, also as `RESOURCE@POOL`. Placeholders count.
    pub resource_seconds: Amounts,
    /// The part of that which tasks had used when they were preempted.
    pub lost_resource_seconds: Amounts,
    /// How long the queue held less than its guarantee of a resource for which its asks waited.
    pub under_guarantee_seconds: f64,
    /// How many times its maximum the queue held at worst, for each resource in which it was above.
    pub over_max: Amounts,
    /// Its past use when the run ends, if the queue's parent has a half-life.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decayed_share: Option<f64>,
    /// What is in use at the end, placeholders included.
    pub allocated: Fractions,
}

impl Figures {
    /// Whether any app asked for something, so that the distributions mean something.
    pub fn has_times(&self) -> bool {
        self.apps.started + self.apps.never_started > 0
    }
}

/// What became of apps. An id that is submitted twice counts twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AppCounts {
    /// All of them, the rejected included.
    pub submitted: u64,
    /// They got a real allocation.
    pub started: u64,
    /// They asked, or were rejected, and got none.
    pub never_started: u64,
    /// Work of theirs waits or runs at the end, or was refused, evicted or lost for good.
    pub unfinished: u64,
    /// They reached `Completed`.
    pub completed: u64,
    /// They reached `Failed`.
    pub failed: u64,
    /// No queue took them.
    pub rejected: u64,
    /// A step removed them, or they are gangs that packing dropped.
    pub removed: u64,
}

/// What became of asks. Each that was submitted is placed, pending, rejected or dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AskCounts {
    /// All of them, resubmissions included.
    pub submitted: u64,
    /// They got room, or were found running.
    pub placed: u64,
    /// They wait at the end.
    pub pending: u64,
    /// The engine refused them.
    pub rejected: u64,
    /// They ended without ever running: removed, timed out, or too large when packing.
    pub dropped: u64,
    /// They were told to stop, to make room.
    pub preempted: u64,
}

/// One figure of many apps, with percentiles by nearest rank. All zero if there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Distribution {
    /// The average.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The largest.
    pub max: f64,
}

/// How many domains of one level the gangs took when they started.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// The level's label.
    pub level: Name,
    /// How often a gang started.
    pub starts: u64,
    /// The average.
    pub mean: f64,
    /// The most.
    pub max: u64,
}

/// An app with something pending.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Waiting {
    /// Its id.
    pub app: Name,
    /// Its queue.
    pub queue: Name,
    /// How many of its asks wait. A gang may wait before it has any.
    pub pending: u64,
    /// Why its gang, or else its first ask in order, waits.
    pub reason: String,
    /// The same as data.
    pub cause: Explanation,
}

/// The steps that the engine refused. They do not fail a run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Refusals {
    /// How many there were.
    pub count: u64,
    /// The first 100.
    pub first: Vec<Note>,
}

/// The `expect` steps of a run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Expectations {
    /// How many were checked.
    pub checked: u64,
    /// How many came after the instant at which the run was stopped.
    pub skipped: u64,
    /// Each value that was not as expected.
    pub failed: Vec<Note>,
}

/// Something about one step. `Display` gives its place and time too, and is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The input that has the step.
    pub file: String,
    /// Its line, or 0 if it has none.
    pub line: u32,
    /// When it happened.
    pub t: Time,
    /// What happened.
    pub message: String,
}

impl Note {
    pub(crate) fn new(origin: &Origin, t: Time, message: String) -> Self {
        Self { file: origin.file.to_string(), line: origin.line, t, message }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, t, message } = self;
        let line = if *line == 0 { String::new() } else { format!(":{line}") };
        let text = format!("{file}{line}: at {}s: {message}", t.as_secs_f64());
        printable(&text).fmt(f)
    }
}

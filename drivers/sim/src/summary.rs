//! The result of a run. The JSON form of these types is what `simulate --json` prints.

use std::collections::BTreeMap;
use std::fmt;

use longshore_audit::{Auditor, Violation};
use longshore_engine::{Explanation, Name, Resources, Time};
use longshore_formats::{Origin, printable};
use serde::Serialize;

/// How many refused steps are kept; the rest are only counted. A wrong queue can refuse a whole trace.
pub(crate) const REFUSALS_KEPT: usize = 100;

/// Fractions of the cluster's capacity, by resource.
pub type Fractions = BTreeMap<Name, f64>;

/// What a run came to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The virtual time of the last event, or the instant at which the run was stopped.
    pub seconds: Time,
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
    /// The apps that still wait, in order of submission.
    pub waiting: Vec<Waiting>,
    /// The steps that the engine refused.
    pub refused: Refusals,
    /// The `expect` steps.
    pub expectations: Expectations,
    /// The auditor's verdict.
    pub audit: Verdict,
}

impl Summary {
    /// Whether no expectation failed and no promise was broken.
    pub fn passed(&self) -> bool {
        self.expectations.failed.is_empty() && self.audit.clean
    }
}

/// The figures of the cluster, or of one queue.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// What became of apps.
    pub apps: AppCounts,
    /// What became of asks. Placeholders count only as `preempted`.
    pub asks: AskCounts,
    /// From an app's submission to its first real allocation, over the apps that started.
    pub wait_seconds: WaitSeconds,
    /// What is in use at the end, placeholders included.
    pub allocated: Fractions,
}

/// What became of apps. An id that is submitted twice counts twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AppCounts {
    /// All of them, the rejected included.
    pub submitted: u64,
    /// They got a real allocation.
    pub started: u64,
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

/// A distribution of waits, with percentiles by nearest rank. All zero if no app started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WaitSeconds {
    /// The average.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The longest.
    pub max: f64,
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

/// What the auditor found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether every promise was kept.
    pub clean: bool,
    /// How many events it checked.
    pub events: u64,
    /// How many violations there were.
    pub violation_count: u64,
    /// The first of them.
    pub violations: Vec<Violation>,
}

impl From<&Auditor> for Verdict {
    fn from(auditor: &Auditor) -> Self {
        Self {
            clean: auditor.is_clean(),
            events: auditor.event_count(),
            violation_count: auditor.violation_count(),
            violations: auditor.violations().to_vec(),
        }
    }
}

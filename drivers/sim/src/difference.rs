//! What a change of queue configuration did to a workload.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use foldhash::HashSet;
use longshore_engine::{Name, QueueLimits, Quota, Resources, Subject};
use serde::{Serialize, Serializer};

use crate::summary::{Figures, Fractions, Summary};

/// One side of a comparison.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outcome<'a> {
    /// The limits that it started with.
    pub limits: &'a [QueueLimits],
    /// What it came to.
    pub summary: &'a Summary,
}

impl<'a> Outcome<'a> {
    /// What a run with these limits came to.
    pub fn new(limits: &'a [QueueLimits], summary: &'a Summary) -> Self {
        Self { limits, summary }
    }
}

/// How two runs of one workload differ. Queues are in the order of their tree.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The limits that differ.
    pub limits: Vec<Change>,
    /// The results that differ: the cluster's, then each queue's.
    pub results: Vec<Change>,
    /// The apps that are left waiting only by the second run.
    pub newly_waiting: Vec<Name>,
    /// The apps that are left waiting only by the first. The second may have rejected them.
    pub no_longer_waiting: Vec<Name>,
}

/// One figure in both runs. A side is `None` if it has no such limit, queue or wait.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Whose figure it is, if not the whole cluster's.
    pub queue: Option<Name>,
    /// The user or group that a limit is for.
    #[serde(flatten)]
    pub subject: Option<Subject>,
    /// Which figure.
    pub figure: Figure,
    /// In the first run.
    pub before: Option<f64>,
    /// In the second.
    pub after: Option<f64>,
}

/// Something that is compared. `Display` and JSON give its path in the summary or the limits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Figure {
    /// A guarantee, in natural units.
    Guaranteed(Name),
    /// A maximum, in natural units.
    Max(Name),
    /// The most apps that may run.
    MaxApplications,
    /// The length of the run.
    Seconds,
    /// A count of apps.
    Apps(&'static str),
    /// A count of asks.
    Asks(&'static str),
    /// A statistic of waits, in seconds.
    Wait(&'static str),
    /// The fraction of a resource in use, averaged over the run.
    MeanAllocated(Name),
    /// The fraction of a resource in use at the end.
    Allocated(Name),
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guaranteed(resource) => write!(f, "guaranteed.{resource}"),
            Self::Max(resource) => write!(f, "max.{resource}"),
            Self::MaxApplications => f.write_str("max_applications"),
            Self::Seconds => f.write_str("seconds"),
            Self::Apps(count) => write!(f, "apps.{count}"),
            Self::Asks(count) => write!(f, "asks.{count}"),
            Self::Wait(statistic) => write!(f, "wait_seconds.{statistic}"),
            Self::MeanAllocated(resource) => write!(f, "mean_allocated.{resource}"),
            Self::Allocated(resource) => write!(f, "allocated.{resource}"),
        }
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Figures by owner. A path is split into its parts so that it sorts like a tree.
type Sheet<'a> = BTreeMap<(Vec<&'a str>, Option<&'a Subject>, Figure), f64>;

impl Difference {
    /// Compares two runs.
    pub fn between(before: Outcome<'_>, after: Outcome<'_>) -> Self {
        let mut results = changes(&results(before.summary), &results(after.summary));
        // An idle queue that only one side has is no result.
        results.retain(|change| {
            matches!(change.figure, Figure::Wait(_))
                || change.before.unwrap_or(0.0) != change.after.unwrap_or(0.0)
        });
        Self {
            limits: changes(&limits(before.limits), &limits(after.limits)),
            results,
            newly_waiting: waiting_only_in(after.summary, before.summary),
            no_longer_waiting: waiting_only_in(before.summary, after.summary),
        }
    }
}

fn changes(before: &Sheet<'_>, after: &Sheet<'_>) -> Vec<Change> {
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let both = keys.into_iter().map(|key @ (path, subject, figure)| Change {
        queue: (!path.is_empty()).then(|| path.join(".").into()),
        subject: subject.cloned(),
        figure: figure.clone(),
        before: before.get(key).copied(),
        after: after.get(key).copied(),
    });
    let differs = |change: &Change| match (change.before, change.after) {
        // Sums in another order differ in their last bits.
        (Some(before), Some(after)) => (before - after).abs() > before.abs() * 1e-12,
        _ => true,
    };
    both.filter(differs).collect()
}

fn limits(queues: &[QueueLimits]) -> Sheet<'_> {
    let mut sheet = Sheet::new();
    let none = Quota::new();
    for queue in queues {
        let own = (None, &queue.guaranteed, &queue.max, queue.max_applications);
        let others = queue.limits.iter();
        let others = others.map(|one| (Some(&one.subject), &none, &one.max, one.max_applications));
        for (subject, guaranteed, max, apps) in others.chain([own]) {
            let figures = (amounts(guaranteed, Figure::Guaranteed)
                .chain(amounts(max, Figure::Max)))
            .chain(apps.map(|apps| (Figure::MaxApplications, apps as f64)));
            let path: Vec<_> = queue.queue.split('.').collect();
            sheet.extend(figures.map(|(figure, value)| ((path.clone(), subject, figure), value)));
        }
    }
    sheet
}

fn amounts(quota: &Quota, figure: fn(Name) -> Figure) -> impl Iterator<Item = (Figure, f64)> {
    let natural = |name, stored| stored as f64 / Resources::scale(name) as f64;
    quota.iter().map(move |(name, stored)| (figure(name.into()), natural(name, stored)))
}

fn results(summary: &Summary) -> Sheet<'_> {
    let cluster = (figures(&summary.total))
        .chain(fractions(&summary.mean_allocated, Figure::MeanAllocated))
        .chain([(Figure::Seconds, summary.seconds.as_secs_f64())]);
    let mut sheet: Sheet<'_> = cluster.map(|(figure, n)| ((vec![], None, figure), n)).collect();
    // The root would only repeat the cluster.
    for (path, queue) in summary.queues.iter().filter(|(path, _)| **path != "root") {
        let path: Vec<_> = path.split('.').collect();
        sheet.extend(figures(queue).map(|(figure, n)| ((path.clone(), None, figure), n)));
    }
    sheet
}

fn figures(of: &Figures) -> impl Iterator<Item = (Figure, f64)> {
    let Figures { apps, asks, wait_seconds: wait, allocated } = of;
    let counts = [
        (Figure::Apps("started"), apps.started),
        (Figure::Apps("completed"), apps.completed),
        (Figure::Apps("failed"), apps.failed),
        (Figure::Apps("rejected"), apps.rejected),
        (Figure::Asks("placed"), asks.placed),
        (Figure::Asks("pending"), asks.pending),
        (Figure::Asks("rejected"), asks.rejected),
        (Figure::Asks("dropped"), asks.dropped),
        (Figure::Asks("preempted"), asks.preempted),
    ];
    let waits = [("mean", wait.mean), ("p50", wait.p50), ("p99", wait.p99), ("max", wait.max)];
    let waits = waits.into_iter().filter(|_| apps.started > 0);
    (counts.into_iter().map(|(figure, count)| (figure, count as f64)))
        .chain(waits.map(|(statistic, seconds)| (Figure::Wait(statistic), seconds)))
        .chain(fractions(allocated, Figure::Allocated))
}

fn fractions(of: &Fractions, figure: fn(Name) -> Figure) -> impl Iterator<Item = (Figure, f64)> {
    of.iter().map(move |(resource, fraction)| (figure(resource.clone()), *fraction))
}

fn waiting_only_in(one: &Summary, other: &Summary) -> Vec<Name> {
    let shared: HashSet<_> = other.waiting.iter().map(|waiting| &waiting.app).collect();
    let apps = one.waiting.iter().map(|waiting| &waiting.app);
    apps.filter(|app| !shared.contains(app)).cloned().collect()
}

//! The numbers that are compared.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use longshore_engine::{Name, Subject};
use serde::{Serialize, Serializer};

use crate::summary::{Amounts, Distribution, Figures};

/// One figure in both runs. A side is `None` if it has no such limit, queue or wait.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Whose figure it is, if a queue's. The queues that a template makes are `PARENT.*`.
    pub queue: Option<Name>,
    /// The user or group that it is of.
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
    /// How many nodes there are at the end.
    Nodes,
    /// What they offer, in natural units.
    Capacity(Name),
    /// A guarantee, in natural units.
    Guaranteed(Name),
    /// A guarantee, as a fraction of the cluster.
    GuaranteedFraction,
    /// A maximum, in natural units.
    Max(Name),
    /// A maximum, as a fraction of the cluster.
    MaxFraction,
    /// The most apps that may run.
    MaxApplications,
    /// The length of the run.
    Seconds,
    /// How many times its maximum a queue held.
    OverMax(Name),
    /// A count of apps.
    Apps(&'static str),
    /// A count of asks.
    Asks(&'static str),
    /// A statistic of turnarounds, in seconds.
    Turnaround(&'static str),
    /// A statistic of waits, in seconds.
    Wait(&'static str),
    /// A statistic of bounded slowdowns.
    Slowdown(&'static str),
    /// The time under a guarantee with demand.
    UnderGuarantee,
    /// Resource-seconds that were held.
    Held(Name),
    /// Resource-seconds that were lost to preemption.
    Lost(Name),
    /// The fraction of a resource in use, averaged over the run.
    MeanAllocated(Name),
    /// The fraction of a resource in use at the end.
    Allocated(Name),
}

/// Figures by owner. A path is split into its parts so that it sorts like a tree.
pub(super) type Sheet = BTreeMap<(Vec<Name>, Option<Subject>, Figure), f64>;

impl Change {
    /// By how much the figure grew. What one side lacks counts as zero.
    pub fn growth(&self) -> f64 {
        self.after.unwrap_or(0.0) - self.before.unwrap_or(0.0)
    }

    /// `None` where that depends on what is wanted. More asks are placed when victims come back.
    pub fn is_loss(&self) -> Option<bool> {
        use Figure::*;
        let has_both = self.before.is_some() && self.after.is_some();
        match self.figure {
            Apps("started" | "completed") => Some(self.growth() < 0.0),
            Asks("placed") => None,
            Apps(_) | Asks(_) | OverMax(_) | UnderGuarantee | Lost(_) => Some(self.growth() > 0.0),
            Turnaround(_) | Wait(_) | Slowdown(_) => has_both.then(|| self.growth() > 0.0),
            _ => None,
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes => f.write_str("nodes"),
            Self::Capacity(resource) => write!(f, "capacity.{resource}"),
            Self::Guaranteed(resource) => write!(f, "guaranteed.{resource}"),
            Self::GuaranteedFraction => f.write_str("guaranteed_fraction"),
            Self::Max(resource) => write!(f, "max.{resource}"),
            Self::MaxFraction => f.write_str("max_fraction"),
            Self::MaxApplications => f.write_str("max_applications"),
            Self::Seconds => f.write_str("seconds"),
            Self::OverMax(resource) => write!(f, "over_max.{resource}"),
            Self::Apps(count) => write!(f, "apps.{count}"),
            Self::Asks(count) => write!(f, "asks.{count}"),
            Self::Turnaround(statistic) => write!(f, "turnaround_seconds.{statistic}"),
            Self::Wait(statistic) => write!(f, "wait_seconds.{statistic}"),
            Self::Slowdown(statistic) => write!(f, "bounded_slowdown.{statistic}"),
            Self::UnderGuarantee => f.write_str("under_guarantee_seconds"),
            Self::Held(resource) => write!(f, "resource_seconds.{resource}"),
            Self::Lost(resource) => write!(f, "lost_resource_seconds.{resource}"),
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

pub(super) fn parts(path: &str) -> Vec<Name> {
    path.split_terminator('.').map(Name::from).collect()
}

pub(super) fn joined(parts: &[Name]) -> Option<Name> {
    (!parts.is_empty()).then(|| Vec::from_iter(parts.iter().map(Name::as_str)).join(".").into())
}

pub(super) fn changes(before: &Sheet, after: &Sheet) -> Vec<Change> {
    let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let both = keys.into_iter().map(|key @ (path, subject, figure)| Change {
        queue: joined(path),
        subject: subject.clone(),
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

pub(super) fn listed(of: &Figures) -> impl Iterator<Item = (Figure, f64)> {
    let Figures { apps, asks, .. } = of;
    let counts = [
        (Figure::Apps("started"), apps.started),
        (Figure::Apps("never_started"), apps.never_started),
        (Figure::Apps("unfinished"), apps.unfinished),
        (Figure::Apps("completed"), apps.completed),
        (Figure::Apps("failed"), apps.failed),
        (Figure::Apps("rejected"), apps.rejected),
        (Figure::Asks("placed"), asks.placed),
        (Figure::Asks("pending"), asks.pending),
        (Figure::Asks("rejected"), asks.rejected),
        (Figure::Asks("dropped"), asks.dropped),
        (Figure::Asks("preempted"), asks.preempted),
    ];
    let spread = |Distribution { mean, p50, p99, max }, figure: fn(&'static str) -> Figure| {
        [("mean", mean), ("p50", p50), ("p99", p99), ("max", max)]
            .map(|(name, value)| (figure(name), value))
    };
    let times = [
        spread(of.turnaround_seconds, Figure::Turnaround),
        spread(of.wait_seconds, Figure::Wait),
        spread(of.bounded_slowdown, Figure::Slowdown),
    ];
    (counts.into_iter().map(|(figure, count)| (figure, count as f64)))
        .chain(times.into_iter().flatten().filter(|_| of.has_times()))
        .chain([(Figure::UnderGuarantee, of.under_guarantee_seconds)])
        .chain(by_resource(&of.over_max, Figure::OverMax))
        .chain(by_resource(&of.resource_seconds, Figure::Held))
        .chain(by_resource(&of.lost_resource_seconds, Figure::Lost))
        .chain(by_resource(&of.allocated, Figure::Allocated))
}

pub(super) fn by_resource(
    of: &Amounts,
    figure: fn(Name) -> Figure,
) -> impl Iterator<Item = (Figure, f64)> {
    of.iter().map(move |(resource, value)| (figure(resource.clone()), *value))
}

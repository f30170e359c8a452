//! How a run went over time, for charts. Its size does not grow with the length of the run.

mod builder;
#[cfg(test)]
mod tests;
mod track;

use std::collections::BTreeMap;

pub(crate) use builder::HistoryBuilder;
use longshore_engine::Name;

/// One value for each slice of the run, of which there are at most 400. A run that took no time
/// has none.
pub type Series = Vec<f64>;

/// What was held and what waited, over time. Amounts are in the stored units of
/// [`Resources`](longshore_engine::Resources), averaged over each slice.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct History {
    /// How long a slice is. The last may be shorter.
    pub slice_seconds: f64,
    /// What the nodes offered, by resource.
    pub capacity: BTreeMap<Name, Series>,
    /// What other schedulers' tasks held, by resource.
    pub foreign: BTreeMap<Name, Series>,
    /// The first 256 queues that had apps, by path, each without its subqueues.
    pub queues: BTreeMap<Name, QueueHistory>,
    /// All later queues together.
    pub other_queues: QueueHistory,
    /// Who was evicted for whom, the most frequent first.
    pub evictions: Vec<Evictions>,
    /// The most asks that waited at once.
    pub peak_pending: u64,
}

/// What went on in a queue.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct QueueHistory {
    /// What it held, placeholders included, by resource.
    pub allocated: BTreeMap<Name, Series>,
    /// How many asks waited.
    pub pending: Series,
    /// The most that did at once.
    pub peak_pending: u64,
    /// How many of its asks were told to stop in each slice.
    pub preempted: Series,
}

/// The evictions from one queue for one beneficiary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evictions {
    /// The victims' queue, or `None` for [`History::other_queues`].
    pub from: Option<Name>,
    /// What they made room for.
    pub to: Beneficiary,
    /// How many victims there were.
    pub count: u64,
    /// How long they had run, in all.
    pub lost_seconds: f64,
}

/// What an eviction made room for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Beneficiary {
    /// An ask in this queue, or with `None` in one of [`History::other_queues`].
    Queue(Option<Name>),
    /// Nothing: the victim's queue was above its maximum.
    Quota,
}

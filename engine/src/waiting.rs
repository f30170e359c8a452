//! What waiting demands were last tried against, so that none is tried twice against the same.

use crate::cluster::{Index, PoolMap, Slot};
use crate::model::Time;
use crate::placing::Sleepers;
use crate::sync::Counter;

#[derive(Default)]
pub(crate) struct Waiting {
    pub sleepers: Sleepers,
    pub pools: PoolMap,
    /// Grows whenever what an empty cluster could hold changes.
    pub layout: u64,
    /// Grows whenever a reservation might do better than it does: room is freed or taken from
    /// outside the round, limits change, or another reservation ends.
    pub prospects: u64,
    /// The nodes that have gained room since the last pass ended.
    pub freed: Vec<Slot>,
    /// Whether any ask has had an estimate.
    pub timed: bool,
    /// Whether backfill may find something new.
    pub backfill_due: bool,
    /// When parked demands must be looked at again because they have waited long enough.
    pub reopen_at: Option<Time>,
    /// Until when nodes are on their way.
    pub nodes_expected_until: Option<Time>,
    /// The layout of the cluster that waiting gangs were last offered.
    pub layout_offered: u64,
    /// How often a demand was tried that the quick search for plain asks could not place.
    pub tried: u64,
    /// How many nodes the searches for waiting demands have looked at.
    pub visited: Counter,
}

impl Waiting {
    pub fn reopen_by(&mut self, due: Time) {
        due.bring_forward(&mut self.reopen_at);
    }

    /// Nodes have come, gone or changed. A slot may have been vacated, so none from before is kept.
    pub fn forget_nodes(&mut self) {
        self.layout += 1;
        self.freed.clear();
        (self.sleepers, self.pools) = Default::default();
    }

    /// Wakes the shapes that fit a node that was freed after the first `known`, and returns those.
    pub fn wake(&mut self, index: &Index, known: usize) -> &[Slot] {
        let opened = self.freed.get(known..).unwrap_or_default();
        if !opened.is_empty() {
            self.sleepers.wake(index, opened);
        }
        opened
    }
}

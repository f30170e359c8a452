//! One worker's part of an overlay: a shard that it searches and plans on while others do theirs.

use std::slice;

use foldhash::HashMap;
use triomphe::Arc as Cow;

use super::cursors::Cursors;
use super::mix::Mix;
use super::pages::private;
use super::preferring::Discernment;
use super::search::Search;
use super::shard::Shard;
use super::{NodeView, Scoring, Slot, scan};
use crate::model::{Shape, ShapeId, Time};
use crate::sync::prefetch;

pub(crate) struct Worker<'a> {
    pub(super) shard: &'a mut Cow<Shard>,
    pub(super) cursors: &'a mut Cursors,
    pub(super) scoring: &'a Scoring,
    pub(super) mix: &'a Mix,
    /// Under bin packing, the other shards as they were when the search began.
    pub(super) others: Vec<Cow<Shard>>,
    pub(super) fits_elsewhere: HashMap<ShapeId, bool>,
    pub(super) discernment: Discernment,
}

impl Worker<'_> {
    /// Plans the ask on this shard's best node. `None` leaves it to a search of all shards.
    #[inline]
    pub fn place(&mut self, shape: &Shape, ends: Time) -> Option<Slot> {
        if shape.required_node().is_some() || self.discernment.bears_on(shape) {
            return None;
        }
        let (shards, cursors) = (slice::from_ref(&*self.shard), slice::from_mut(self.cursors));
        let search = &mut Search { shards, cursors, mix: self.mix };
        let hit = search.best(shape, self.scoring.policy, &|_| true)?;
        if !self.others.is_empty() && hit.is_empty_node() && self.fits_elsewhere(shape) {
            return None;
        }
        private(self.shard).take(hit.slot.row, shape, ends, self.scoring);
        prefetch(&**self.view(hit.slot).node);
        Some(hit.slot)
    }

    #[inline]
    pub fn view(&self, slot: Slot) -> NodeView<'_> {
        self.shard.view(slot.row)
    }

    /// Whether the other shards had more part-filled nodes for this shape than the one each that
    /// their own workers are filling. Bin packing should then open no new node here.
    fn fits_elsewhere(&mut self, shape: &Shape) -> bool {
        let (others, need) = (&self.others, scan::amounts(shape.request.inline()));
        *self.fits_elsewhere.entry(shape.id).or_insert_with(|| {
            let counts = others.iter().map(|it| it.count_opened((shape, &need), others.len() + 1));
            counts.sum::<usize>() > others.len()
        })
    }
}

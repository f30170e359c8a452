//! Shapes that have run out of room. One is searched for again only after a change that could help.

use std::sync::Arc;

use foldhash::HashMap;

use super::seats_at_most;
use crate::cluster::{Index, NODES_TESTED_MAX, Slot};
use crate::model::{Resources, Shape, ShapeId, Want};

/// So many failures speak for larger requests. Each is tested for every waiter.
const FAILURES_KEPT: usize = 16;

#[derive(Default)]
pub(crate) struct Sleepers {
    shapes: HashMap<ShapeId, Sleeper>,
    /// Requests without constraints that have found no room since the last node opened.
    too_large: Vec<Resources>,
}

struct Sleeper {
    shape: Arc<Shape>,
    /// The most plain asks of it that the cluster has room for.
    seats: usize,
    /// How many were sought.
    wanted: usize,
}

impl Sleepers {
    pub fn note(&mut self, shape: &Arc<Shape>, seats: usize, wanted: usize) {
        if seats == 0 && shape.constraints.is_none() && !self.is_too_large(shape) {
            self.too_large.retain(|known| !shape.request.within(known));
            self.too_large
                .extend((self.too_large.len() < FAILURES_KEPT).then(|| shape.request.clone()));
        }
        let wanted = self.shapes.get(&shape.id).map_or(wanted, |known| known.wanted.max(wanted));
        self.shapes.insert(shape.id, Sleeper { shape: Arc::clone(shape), seats, wanted });
    }

    #[inline]
    pub fn rules_out(&self, shape: ShapeId, count: usize) -> bool {
        !self.shapes.is_empty() && self.shapes.get(&shape).is_some_and(|known| count > known.seats)
    }

    /// Whether a request that is no larger has found no room.
    pub fn is_too_large(&self, shape: &Shape) -> bool {
        shape.constraints.is_none()
            && self.too_large.iter().any(|known| known.within(&shape.request))
    }

    /// Counts the seats that these nodes may have gained. Wakes the shapes that may now have
    /// enough, and forgets those that no ask has.
    pub fn wake(&mut self, index: &Index, opened: &[Slot]) {
        self.too_large.clear();
        self.shapes.retain(|_, Sleeper { shape, seats, wanted }| {
            if Arc::strong_count(shape) == 1 || opened.len() > NODES_TESTED_MAX.max(*wanted) {
                return false;
            }
            let mut roomy =
                opened.iter().map(|slot| (*slot, seats_at_most(index.view(*slot), shape)));
            roomy.all(|(slot, more)| {
                *seats += if more > 0 && index.fits(slot, Want::plain(shape)) { more } else { 0 };
                seats < wanted
            })
        });
    }
}

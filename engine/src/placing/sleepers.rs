//! Shapes that have run out of room. One is searched for again only after a change that could help.

use std::sync::Arc;

use foldhash::HashMap;

use crate::cluster::{Index, NODES_TESTED_MAX, Slot};
use crate::model::{Shape, ShapeId, Want};

/// For each shape, the most plain asks of it that the cluster has room for.
#[derive(Default)]
pub(crate) struct Sleepers(HashMap<ShapeId, (Arc<Shape>, usize)>);

impl Sleepers {
    pub fn note(&mut self, shape: &Arc<Shape>, seats: usize) {
        self.0.insert(shape.id, (Arc::clone(shape), seats));
    }

    #[inline]
    pub fn rules_out(&self, shape: ShapeId, count: usize) -> bool {
        !self.0.is_empty() && self.0.get(&shape).is_some_and(|(_, seats)| count > *seats)
    }

    /// Wakes the shapes that fit one of these nodes, and forgets those that no ask has.
    pub fn wake(&mut self, index: &Index, opened: &[Slot]) {
        if opened.len() > NODES_TESTED_MAX {
            return self.0.clear();
        }
        self.0.retain(|_, (shape, _)| {
            Arc::strong_count(shape) > 1
                && opened.iter().all(|&slot| !index.fits(slot, Want::plain(shape)))
        });
    }
}

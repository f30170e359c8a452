//! What a shard's searches have learnt about each shape: in every bucket, the first row that may fit.

use super::scan::LANES;
use crate::model::ShapeId;

/// Shapes that are remembered at once. Ids are consecutive, so recent shapes never collide, and a
/// workload of unique shapes costs no more memory than any other.
const SHAPES: usize = 1024;

pub(super) struct ShapeCursors {
    shape: ShapeId,
    known: u64,
    cursors: [u64; LANES],
}

impl Default for ShapeCursors {
    fn default() -> Self {
        Self { shape: 0, known: 0, cursors: [0; LANES] }
    }
}

impl ShapeCursors {
    #[inline]
    pub fn get(&self, bucket: usize) -> u64 {
        if self.known >> bucket & 1 == 1 { self.cursors[bucket] } else { 0 }
    }

    #[inline]
    pub fn set(&mut self, bucket: usize, cursor: u64) {
        self.known |= 1 << bucket;
        self.cursors[bucket] = cursor;
    }
}

#[derive(Default)]
pub(super) struct Cursors(Vec<Option<Box<ShapeCursors>>>);

impl Cursors {
    #[inline]
    pub fn of(&mut self, shape: ShapeId) -> &mut ShapeCursors {
        let position = shape as usize % SHAPES;
        if position >= self.0.len() {
            self.0.resize_with(position + 1, || None);
        }
        let fresh = || Box::new(ShapeCursors { shape, ..ShapeCursors::default() });
        let entry = self.0[position].get_or_insert_with(fresh);
        if entry.shape != shape {
            (entry.shape, entry.known) = (shape, 0);
        }
        entry
    }
}

//! The nodes of about one load, in columns.
//!
//! A row may lose room in place, but a node that gains any gets a new row at the end. So a row
//! that did not fit a shape never will, and a search can resume where the last one stopped.

use super::pages::Pages;
use super::scan::{Amounts, Columns, LANES, NO_ROW};
use crate::model::set_bits;

#[derive(Clone, Copy, Default)]
pub(super) struct Tag {
    /// The node's row in its shard.
    pub row: u32,
    pub joined: u32,
    pub load: f32,
}

#[derive(Clone)]
struct Block {
    open: Columns,
    tags: [Tag; LANES],
    live: u64,
}

#[derive(Clone, Default)]
pub(super) struct Bucket {
    blocks: Pages<Block>,
    /// Rows ever dropped by compaction. A cursor counts them, so an old one falls before all rows.
    base: u64,
    /// No earlier block has a live row.
    first_block: usize,
    len: usize,
    pub live: usize,
}

impl Bucket {
    /// Adds a row and returns its position.
    #[inline]
    pub fn push(&mut self, open: Amounts, tag: Tag) -> u32 {
        let position = self.len;
        (self.len, self.live) = (self.len + 1, self.live + 1);
        self.shrink(position as u32, open, tag);
        position as u32
    }

    /// Overwrites a row with one that has no more room.
    #[inline]
    pub fn shrink(&mut self, position: u32, open: Amounts, tag: Tag) {
        let (block, lane) = self.row_mut(position);
        block.open.set(lane, open);
        block.tags[lane] = tag;
        block.live |= 1 << lane;
    }

    #[inline]
    pub fn remove(&mut self, position: u32) {
        let (block, lane) = self.row_mut(position);
        block.open.set(lane, NO_ROW);
        block.live &= !(1 << lane);
        self.live -= 1;
        while self.first_block < self.len / LANES && self.block(self.first_block).live == 0 {
            self.first_block += 1;
        }
    }

    pub fn is_mostly_dead(&self) -> bool {
        self.len >= 3 * self.live + LANES
    }

    /// Empties the bucket and returns its live rows, in order, to be pushed again.
    pub fn drain(&mut self) -> Vec<(Amounts, Tag)> {
        let rows = self.blocks.iter_from(self.first_block).flat_map(|block| {
            set_bits(block.live).map(|lane| (block.open.get(lane), block.tags[lane]))
        });
        let rows = rows.collect();
        *self = Self { base: self.base + self.len as u64, ..Self::default() };
        rows
    }

    pub fn tags(&self) -> impl Iterator<Item = Tag> {
        let blocks = self.blocks.iter_from(self.first_block);
        blocks.flat_map(|block| set_bits(block.live).map(|lane| block.tags[lane]))
    }

    /// The row that a cursor points at, live or not.
    #[inline]
    pub fn tag_at(&self, cursor: u64) -> Option<Tag> {
        let position = (cursor - self.base) as usize;
        (position < self.len).then(|| self.block(position / LANES).tags[position % LANES])
    }

    /// A cursor past every row.
    pub fn end(&self) -> u64 {
        self.base + self.len as u64
    }

    /// Offers `visit` each row from `cursor` on that covers `need`, with the cursor that points at
    /// it, until `visit` returns `false`.
    #[inline]
    pub fn scan(&self, need: &Amounts, cursor: u64, mut visit: impl FnMut(u64, Tag) -> bool) {
        let mut start = (cursor.saturating_sub(self.base) as usize).max(self.first_block * LANES);
        while start < self.len {
            let (number, block) = (start / LANES, self.block(start / LANES));
            for lane in set_bits(block.open.covering(need) & (u64::MAX << (start % LANES))) {
                if !visit(self.base + (number * LANES + lane) as u64, block.tags[lane]) {
                    return;
                }
            }
            start = (number + 1) * LANES;
        }
    }

    #[inline]
    fn row_mut(&mut self, position: u32) -> (&mut Block, usize) {
        let blank = || Block { open: Columns::EMPTY, tags: [Tag::default(); LANES], live: 0 };
        (self.blocks.edit(position as usize / LANES, blank), position as usize % LANES)
    }

    #[inline]
    fn block(&self, number: usize) -> &Block {
        self.blocks.get(number).expect("every row has a block")
    }
}

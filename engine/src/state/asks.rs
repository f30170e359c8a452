//! Asks that are submitted together share one allocation, one entry in the log and one mark.
//!
//! A block is freed with the last reference to any of its asks, so no address is ever reused while
//! a thread could still hold it.

use std::ops::Deref;
use std::sync::{Arc, Weak};

use super::{AskRecord, Phase};
use crate::model::set_bits;
use crate::sync::prefetch;

type Block = Arc<[AskRecord]>;

/// One ask.
#[derive(Clone)]
pub(crate) struct Ask {
    block: Block,
    position: u8,
}

impl Deref for Ask {
    type Target = AskRecord;

    #[inline]
    fn deref(&self) -> &AskRecord {
        &self.block[usize::from(self.position)]
    }
}

/// An ask that may have been freed.
pub(super) struct WeakAsk(Weak<[AskRecord]>, u8);

impl WeakAsk {
    pub fn to(asks: &Asks, position: usize) -> Self {
        Self(Arc::downgrade(&asks.block), position as u8)
    }

    pub fn upgrade(&self) -> Option<Ask> {
        Some(Ask { block: self.0.upgrade()?, position: self.1 })
    }
}

/// Some of the asks of one block, which are all of one app and have consecutive ids.
#[derive(Clone)]
pub(crate) struct Asks {
    block: Block,
    /// Their positions, as bits.
    members: u64,
}

impl Asks {
    /// The most asks in a block.
    pub const MAX: usize = u64::BITS as usize;

    pub fn new(records: impl Iterator<Item = AskRecord>) -> Self {
        let block: Block = records.collect();
        Self { members: u64::MAX.unbounded_shr((Self::MAX - block.len()) as u32), block }
    }

    pub fn len(&self) -> usize {
        self.members.count_ones() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.members == 0
    }

    /// The ask at this position in the block, member or not.
    #[inline]
    pub fn at(&self, position: usize) -> Ask {
        Ask { block: Arc::clone(&self.block), position: position as u8 }
    }

    pub fn remove(&mut self, position: usize) {
        self.members &= !(1 << position);
    }

    /// Fetches the first member ahead of its use.
    #[inline]
    pub fn prefetch_first(&self) {
        prefetch(self.block.as_ptr().wrapping_add(self.members.trailing_zeros() as usize));
    }

    /// The first member, with its position.
    #[inline]
    pub fn first(&self) -> Option<(usize, &AskRecord)> {
        self.positions().next()
    }

    /// Where the ask is, if it is of this block.
    pub fn position_of(&self, ask: &Ask) -> Option<usize> {
        Arc::ptr_eq(&self.block, &ask.block).then_some(ask.position.into())
    }

    #[inline]
    pub fn positions(&self) -> impl Iterator<Item = (usize, &AskRecord)> + Clone {
        set_bits(self.members).map(|position| (position, &self.block[position]))
    }

    pub fn records(&self) -> impl Iterator<Item = &AskRecord> + Clone {
        self.positions().map(|(_, record)| record)
    }

    pub fn iter(&self) -> impl Iterator<Item = Ask> + Clone {
        set_bits(self.members).map(|position| self.at(position))
    }

    /// Those that have not ended, if there are any.
    pub(super) fn living(&self) -> Option<Self> {
        let live = self.positions().filter(|(_, ask)| ask.word.load().phase != Phase::Gone);
        let members = live.fold(0, |members, (position, _)| members | 1 << position);
        (members != 0).then(|| Self { block: Arc::clone(&self.block), members })
    }
}

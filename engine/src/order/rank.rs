//! Sort keys. Each is a total order that ends in an id, and the smallest goes first.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{AppKey, QueueKey};
use crate::model::{AppOrder, Quota, Resources, Time};
use crate::state::queues::Queue;

/// A used fraction, as the bits of a double that is not negative, which sort as it does. Division
/// rounds correctly, so equal fractions are equal here too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Share(u64);

impl Share {
    pub const NONE: Self = Self(0);

    /// The largest fraction of any resource. Any use of a zero amount counts as all of it.
    #[inline]
    pub fn dominant(used: &Resources, of: &Quota) -> Self {
        let mut largest = 0;
        of.ratios(used, |used, of| {
            largest = largest.max(if of == 0 { 1.0 } else { used as f64 / of as f64 }.to_bits());
        });
        Self(largest)
    }

    /// The past, and a little of the present: enough that among equal pasts, each placement counts at once.
    pub fn after(self, past: f64) -> Self {
        const PRESENT: f64 = 1.0 / 1024.0;
        Self((past + PRESENT * (f64::from_bits(self.0) - past)).to_bits())
    }
}

/// Where priority comes in a key: first, or after the share.
#[inline]
pub(super) fn priority_fields(priority: i32, comes_first: bool) -> (Reverse<i32>, Reverse<i32>) {
    if comes_first { (Reverse(priority), Reverse(0)) } else { (Reverse(0), Reverse(priority)) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AppRank {
    pub priority: Reverse<i32>,
    pub share: Share,
    pub late_priority: Reverse<i32>,
    pub created: Time,
    pub id: u64,
    pub key: AppKey,
}

impl AppRank {
    /// `divisors` is what the leaf's shares are measured against, and `highest` the priority of the
    /// app's first waiting ask.
    #[inline]
    pub fn new(
        (leaf, divisors): (&Queue, &Quota),
        (highest, used, created): (Option<i32>, &Resources, Time),
        (id, key): (u64, AppKey),
    ) -> Self {
        let (priority, late) = priority_fields(highest.unwrap_or(0), leaf.sorts_by_priority());
        let (share, late_priority) = match leaf.app_order() {
            AppOrder::Fair => (Share::dominant(used, divisors), late),
            AppOrder::Fifo => (Share::NONE, Reverse(0)),
        };
        Self { priority, share, late_priority, created, id, key }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct QueueRank {
    /// Priority, whether it has its guarantee, share and late priority, so that one comparison does.
    standing: u128,
    position: u64,
    pub key: QueueKey,
}

impl QueueRank {
    #[inline]
    pub fn new(
        (priority, late): (Reverse<i32>, Reverse<i32>),
        share: (bool, Share),
        (position, key): (u64, QueueKey),
    ) -> Self {
        let bits = |Reverse(priority): Reverse<i32>| u128::from(i32::MAX.abs_diff(priority));
        Self { standing: bits(priority) << 96 | bits(late), position, key }.with_share(share)
    }

    #[inline]
    pub fn with_share(self, (has_its_guarantee, Share(share)): (bool, Share)) -> Self {
        let share = u128::from(u64::from(has_its_guarantee) << 63 | share);
        Self { standing: self.standing & !(u128::from(u64::MAX) << 32) | share << 32, ..self }
    }
}

/// How many waiting things have each priority, lowest first. There is mostly just one.
#[derive(Default)]
pub(super) struct Priorities(SmallVec<[(i32, u32); 2]>);

impl Priorities {
    #[inline]
    pub fn highest(&self) -> Option<i32> {
        self.0.last().map(|(priority, _)| *priority)
    }

    /// One thing's priority changes. `None` is not waiting.
    #[inline]
    pub fn replace(&mut self, old: Option<i32>, new: Option<i32>) {
        if old == new {
            return;
        }
        if let Some(old) = old {
            let at = self.position(old).expect("a priority was removed twice");
            self.0[at].1 -= 1;
            if self.0[at].1 == 0 {
                self.0.remove(at);
            }
        }
        if let Some(new) = new {
            match self.position(new) {
                Ok(at) => self.0[at].1 += 1,
                Err(at) => self.0.insert(at, (new, 1)),
            }
        }
    }

    #[inline]
    fn position(&self, priority: i32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&priority, |(priority, _)| *priority)
    }
}

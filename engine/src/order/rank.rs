//! Sort keys. Each is a total order that ends in an id, and the smallest goes first.

use std::cmp::{Ordering, Reverse};

use smallvec::SmallVec;

use super::AppKey;
use crate::model::{AppOrder, Quota, Resources, Time};
use crate::state::queues::Queue;

/// A used fraction, compared exactly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Share {
    used: i64,
    /// Positive.
    of: i64,
}

impl Share {
    pub const NONE: Self = Self { used: 0, of: 1 };

    /// The largest fraction of any resource. Any use of a zero amount counts as all of it.
    #[inline]
    pub fn dominant(used: &Resources, of: &Quota) -> Self {
        let mut largest = Self::NONE;
        of.ratios(used, |used, of| {
            largest =
                largest.max(if of == 0 { Self { used: 1, of: 1 } } else { Self { used, of } });
        });
        largest
    }
}

impl Ord for Share {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let cross = |a: &Self, b: &Self| i128::from(a.used) * i128::from(b.of);
        cross(self, other).cmp(&cross(other, self))
    }
}

impl PartialOrd for Share {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Share {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Share {}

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
    pub priority: Reverse<i32>,
    pub has_its_guarantee: bool,
    pub share: Share,
    pub late_priority: Reverse<i32>,
    pub position: u64,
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

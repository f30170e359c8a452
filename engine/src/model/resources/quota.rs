use std::sync::Arc;

use super::{INLINE, Resources, find, inline_position};
use crate::model::{Name, Pool};

const UNDEFINED: i64 = -1;

/// A queue's maximum or guarantee, or a user's limit, in the units of [`Resources`].
///
/// A name that is not listed is undefined: no limit, and no guarantee. A maximum of zero forbids.
#[derive(Clone, PartialEq, Eq)]
pub struct Quota {
    inline: [i64; 4],
    /// Sorted by name and never empty.
    others: Option<Arc<Vec<(Name, i64)>>>,
}

impl Quota {
    /// A quota that defines nothing.
    pub const fn new() -> Self {
        Self { inline: [UNDEFINED; 4], others: None }
    }

    /// This quota with one amount defined. A negative amount counts as zero.
    #[must_use]
    pub fn with(mut self, name: &str, amount: i64) -> Self {
        let amount = amount.max(0);
        if let Some(position) = inline_position(name) {
            self.inline[position] = amount;
            return self;
        }
        if let Some(pool) = name.strip_prefix("vcore@") {
            return self.with(&format!("{}@{pool}", Resources::CPU), amount);
        }
        let others = Arc::make_mut(self.others.get_or_insert_default());
        match others.binary_search_by(|(other, _)| other.as_str().cmp(name)) {
            Ok(at) => others[at].1 = amount,
            Err(at) => others.insert(at, (name.into(), amount)),
        }
        self
    }

    /// One amount, if it is defined.
    pub fn get(&self, name: &str) -> Option<i64> {
        match inline_position(name) {
            Some(position) => self.inline(position),
            None => find(self.others(), name),
        }
    }

    /// The defined amounts, zeros included, in the order of [`Resources::iter`].
    pub fn iter(&self) -> impl Iterator<Item = (&str, i64)> {
        let inline = INLINE.into_iter().zip(self.inline).filter(|&(_, amount)| amount != UNDEFINED);
        inline.chain(self.others().iter().map(|(name, amount)| (name.as_str(), *amount)))
    }

    /// Whether no amount is defined.
    pub fn is_empty(&self) -> bool {
        *self == Self::new()
    }

    /// The smaller amount of each resource that either quota defines.
    #[must_use]
    pub fn tightest(&self, other: &Self) -> Self {
        other.iter().fold(self.clone(), |all, (name, amount)| all.capped(name, amount))
    }

    /// The amounts that are for a pool.
    pub(crate) fn pooled(&self) -> impl Iterator<Item = (&str, i64)> {
        self.others()
            .iter()
            .map(|(name, amount)| (name.as_str(), *amount))
            .filter(|(name, _)| Pool::split(name).is_some())
    }

    /// This quota, with one amount no higher than this.
    pub(crate) fn capped(self, name: &str, amount: i64) -> Self {
        let amount = self.get(name).map_or(amount, |known| known.min(amount));
        self.with(name, amount)
    }

    /// This quota, with `fallback` supplying what it leaves undefined.
    pub(crate) fn or(&self, fallback: &Self) -> Self {
        self.iter().fold(fallback.clone(), |all, (name, amount)| all.with(name, amount))
    }

    /// Whether `request` on top of `used` stays within this limit, in what it requests.
    #[inline]
    pub(crate) fn admits(&self, used: &Resources, request: &Resources) -> bool {
        let admits = |i: usize| {
            let (limit, want) = (self.inline[i], request.inline[i]);
            (limit == UNDEFINED) | (want <= 0) | (want <= limit - used.inline[i])
        };
        (admits(0) & admits(1) & admits(2) & admits(3))
            && request.others().iter().all(|(name, want)| {
                find(self.others(), name).is_none_or(|limit| *want <= limit - used.get(name))
            })
    }

    /// Whether this guarantees something, and `used` has reached it in no resource.
    #[inline]
    pub(crate) fn is_unmet_by(&self, used: &Resources) -> bool {
        let (mut counts, mut is_met) = (false, false);
        let mut look = |guaranteed: i64, used: i64| {
            let is_relevant = guaranteed != UNDEFINED && (guaranteed, used) != (0, 0);
            (counts, is_met) =
                (counts | is_relevant, is_met | (is_relevant & (used >= guaranteed)));
        };
        (0..4).for_each(|i| look(self.inline[i], used.inline[i]));
        self.others().iter().for_each(|(name, amount)| look(*amount, used.get(name)));
        counts && !is_met
    }

    /// Each amount in use with the amount defined for it, where there is one.
    #[inline(always)]
    pub(crate) fn ratios(&self, used: &Resources, mut each: impl FnMut(i64, i64)) {
        for i in (0..4).filter(|&i| used.inline[i] > 0 && self.inline[i] != UNDEFINED) {
            each(used.inline[i], self.inline[i]);
        }
        for (name, amount) in used.others() {
            find(self.others(), name).into_iter().for_each(|defined| each(*amount, defined));
        }
    }

    #[inline]
    pub(crate) fn inline(&self, position: usize) -> Option<i64> {
        Some(self.inline[position]).filter(|&amount| amount != UNDEFINED)
    }

    #[inline]
    fn others(&self) -> &[(Name, i64)] {
        self.others.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl Default for Quota {
    fn default() -> Self {
        Self::new()
    }
}

impl<N: AsRef<str>> FromIterator<(N, i64)> for Quota {
    fn from_iter<I: IntoIterator<Item = (N, i64)>>(amounts: I) -> Self {
        amounts.into_iter().fold(Self::new(), |all, (name, amount)| all.with(name.as_ref(), amount))
    }
}

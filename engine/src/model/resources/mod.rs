//! Exact amounts of named resources.
//!
//! [`Resources`] reads a missing name as zero and [`Quota`] reads it as no limit. They are two
//! types so that one cannot be mistaken for the other.

mod quota;
mod text;

use std::sync::Arc;

pub use quota::Quota;

use super::{Name, unpooled};

/// The resources that sit inline, by position.
pub(crate) const INLINE: [&str; 4] =
    [Resources::CPU, Resources::MEMORY, Resources::GPU, Resources::PODS];
pub(crate) const GPU_POSITION: usize = 2;

/// Amounts by resource name. A name that is not listed has the amount zero.
///
/// Amounts are integers: thousandths for [`CPU`](Self::CPU) and [`GPU`](Self::GPU), base units
/// (bytes, pods, devices) for every other name. `Display` and JSON show natural units.
///
/// ```
/// # use longshore_engine::Resources;
/// let request = Resources::new().with("cpu", 500).with("memory", 2 << 30);
/// assert_eq!(request.get("cpu"), 500);
/// assert_eq!(request.to_string(), "cpu=0.5, memory=2Gi");
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    inline: [i64; 4],
    /// Sorted by name, never empty and without zeros, so that equal values compare equal.
    others: Option<Arc<Vec<(Name, i64)>>>,
}

impl Resources {
    /// Processor time, in thousandths of a core. `vcore` is another name for it.
    pub const CPU: &str = "cpu";
    /// Memory, in bytes.
    pub const MEMORY: &str = "memory";
    /// GPUs, in thousandths of a device. A request is whole devices, or a fraction of one.
    pub const GPU: &str = "nvidia.com/gpu";
    /// Pod slots.
    pub const PODS: &str = "pods";
    /// The largest amount in a request or a node's capacity, and the largest total of a gang.
    /// Up to here, JSON readers that use doubles get the exact value.
    pub const AMOUNT_MAX: i64 = 1 << 53;

    /// No resources.
    pub const fn new() -> Self {
        Self { inline: [0; 4], others: None }
    }

    /// How many stored units make one natural unit of this resource: 1000 or 1.
    pub fn scale(name: &str) -> i64 {
        if [Self::CPU, Self::GPU].contains(&unpooled(name)) { 1000 } else { 1 }
    }

    /// This value with one amount replaced.
    #[must_use]
    #[inline]
    pub fn with(mut self, name: &str, amount: i64) -> Self {
        self.set(name, amount);
        self
    }

    /// Replaces one amount.
    #[inline]
    pub fn set(&mut self, name: &str, amount: i64) {
        match inline_position(name) {
            Some(position) => self.inline[position] = amount,
            None => self.set_other(name, amount),
        }
    }

    fn set_other(&mut self, name: &str, amount: i64) {
        let others = Arc::make_mut(self.others.get_or_insert_default());
        match others.binary_search_by(|(other, _)| other.as_str().cmp(name)) {
            Ok(at) if amount == 0 => drop(others.remove(at)),
            Ok(at) => others[at].1 = amount,
            Err(_) if amount == 0 => {}
            Err(at) => others.insert(at, (name.into(), amount)),
        }
        if others.is_empty() {
            self.others = None;
        }
    }

    /// One amount.
    pub fn get(&self, name: &str) -> i64 {
        match inline_position(name) {
            Some(position) => self.inline[position],
            None => find(self.others(), name).unwrap_or(0),
        }
    }

    /// The amounts that are not zero: cpu, memory, GPUs and pods first, then the rest by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i64)> {
        let inline = INLINE.into_iter().zip(self.inline).filter(|&(_, amount)| amount != 0);
        inline.chain(self.others().iter().map(|(name, amount)| (name.as_str(), *amount)))
    }

    /// Whether every amount is zero.
    pub fn is_zero(&self) -> bool {
        self.inline == [0; 4] && self.others.is_none()
    }

    /// The sum, unless an amount overflows.
    #[inline]
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        self.combine(other, i64::checked_add)
    }

    /// Every amount times `count`, unless one overflows.
    pub fn checked_mul(&self, count: i64) -> Option<Self> {
        self.combine(self, |amount, _| amount.checked_mul(count))
    }

    /// The larger amount of each resource.
    #[must_use]
    pub fn max(&self, other: &Self) -> Self {
        self.merge(other, i64::max)
    }

    pub(crate) fn min(&self, other: &Self) -> Self {
        self.merge(other, i64::min)
    }

    /// The sum. A total that overflows stays at the top, where it reads as full for good.
    #[inline]
    pub(crate) fn plus(&self, other: &Self) -> Self {
        self.merge(other, i64::saturating_add)
    }

    /// [`plus`](Self::plus) in place.
    #[inline(always)]
    pub(crate) fn grow(&mut self, other: &Self) {
        let sums: [i64; 4] = std::array::from_fn(|i| self.inline[i].wrapping_add(other.inline[i]));
        // No ledger is below zero, so a sum that is has overflowed, or is a change and not a ledger.
        match sums.iter().fold(0, |signs, sum| signs | sum) >= 0 && other.others.is_none() {
            true => self.inline = sums,
            false => self.grow_slowly(other),
        }
    }

    #[cold]
    fn grow_slowly(&mut self, other: &Self) {
        *self = self.plus(other);
    }

    /// The difference, which may be negative.
    #[inline]
    pub(crate) fn minus(&self, other: &Self) -> Self {
        self.merge(other, i64::saturating_sub)
    }

    /// By how much this exceeds `other` in each resource, or zero.
    pub fn beyond(&self, other: &Self) -> Self {
        self.merge(other, |mine, theirs| mine.saturating_sub(theirs).max(0))
    }

    /// What is left after giving back `held`. A ledger below zero is a bug in the engine.
    #[inline]
    pub(crate) fn refunded(&self, held: &Self) -> Self {
        let less = |total, part| match total {
            i64::MAX => Some(total),
            _ => (part <= total).then(|| total - part),
        };
        self.combine(held, less)
            .unwrap_or_else(|| panic!("refund of {held} from a ledger of {self}"))
    }

    /// The largest fraction of any resource that `whole` has.
    pub(crate) fn share_of(&self, whole: &Self) -> f64 {
        whole.iter().map(|(name, all)| self.get(name) as f64 / all as f64).fold(0.0, f64::max)
    }

    /// Whether no amount is above the same one in `other`.
    pub fn within(&self, other: &Self) -> bool {
        self.fits(&Self::new(), other)
    }

    /// Whether this request fits in `capacity` beside `used`. Only what it requests is tested, so
    /// a node that is over on GPUs still takes a request without any.
    #[inline(always)]
    pub(crate) fn fits(&self, used: &Self, capacity: &Self) -> bool {
        let fits = |i: usize| {
            (self.inline[i] <= 0) | (self.inline[i] <= capacity.inline[i] - used.inline[i])
        };
        (fits(0) & fits(1) & fits(2) & fits(3))
            && (self.others.is_none() || self.others_fit(used, capacity))
    }

    #[inline(never)]
    fn others_fit(&self, used: &Self, capacity: &Self) -> bool {
        self.others().iter().all(|(name, want)| *want <= capacity.get(name) - used.get(name))
    }

    #[inline]
    pub(crate) fn inline(&self) -> &[i64; 4] {
        &self.inline
    }

    #[inline]
    pub(crate) fn gpu(&self) -> i64 {
        self.inline[GPU_POSITION]
    }

    pub(crate) fn with_gpu(mut self, amount: i64) -> Self {
        self.inline[GPU_POSITION] = amount;
        self
    }

    #[inline]
    pub(crate) fn others(&self) -> &[(Name, i64)] {
        self.others.as_deref().map_or(&[], Vec::as_slice)
    }

    #[inline]
    fn merge(&self, other: &Self, each: impl Fn(i64, i64) -> i64) -> Self {
        self.combine(other, |mine, theirs| Some(each(mine, theirs))).expect("`each` never fails")
    }

    #[inline]
    fn combine(&self, other: &Self, each: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let mut result = Self::new();
        for i in 0..4 {
            result.inline[i] = each(self.inline[i], other.inline[i])?;
        }
        if self.others.is_some() || other.others.is_some() {
            result.others = self.combine_others(other, &each)?.others;
        }
        Some(result)
    }

    #[cold]
    fn combine_others(&self, other: &Self, each: &dyn Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let (mut mine, mut theirs) = (self.others(), other.others());
        let mut others = Vec::with_capacity(mine.len().max(theirs.len()));
        loop {
            let order = match (mine.first(), theirs.first()) {
                (None, None) => break,
                (Some((one, _)), Some((other, _))) => one.cmp(other),
                (one, other) => other.is_some().cmp(&one.is_some()),
            };
            let one = order.is_le().then(|| mine.split_off_first()).flatten();
            let other = order.is_ge().then(|| theirs.split_off_first()).flatten();
            let amount = each(one.map_or(0, |it| it.1), other.map_or(0, |it| it.1))?;
            others.extend(
                one.or(other).filter(|_| amount != 0).map(|(name, _)| (name.clone(), amount)),
            );
        }
        Some(Self { inline: [0; 4], others: (!others.is_empty()).then(|| Arc::new(others)) })
    }
}

impl<N: AsRef<str>> FromIterator<(N, i64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, i64)>>(amounts: I) -> Self {
        amounts.into_iter().fold(Self::new(), |all, (name, amount)| all.with(name.as_ref(), amount))
    }
}

#[inline]
pub(crate) fn inline_position(name: &str) -> Option<usize> {
    match name {
        Resources::CPU | "vcore" => Some(0),
        Resources::MEMORY => Some(1),
        Resources::GPU => Some(GPU_POSITION),
        Resources::PODS => Some(3),
        _ => None,
    }
}

fn find(sorted: &[(Name, i64)], name: &str) -> Option<i64> {
    sorted.binary_search_by(|(other, _)| other.as_str().cmp(name)).ok().map(|at| sorted[at].1)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_resource_that_returns_to_zero_equals_one_never_set() {
        let fpga = Resources::new().with("example.com/fpga", 2);
        assert_eq!(fpga.refunded(&fpga), Resources::new());
        assert_eq!(fpga.with("example.com/fpga", 0), Resources::new());
    }

    #[test]
    fn only_requested_resources_are_tested() {
        let capacity = Resources::new().with("cpu", 4000);
        let over_on_gpus = Resources::new().with(Resources::GPU, 1000);
        assert!(Resources::new().with("cpu", 4000).fits(&over_on_gpus, &capacity));
        assert!(!Resources::new().with("cpu", 4001).fits(&over_on_gpus, &capacity));
        assert!(!Resources::new().with("fpga", 1).fits(&over_on_gpus, &capacity));
    }

    #[test]
    fn overflow_is_reported_for_any_name() {
        for name in ["cpu", "fpga"] {
            let huge = Resources::new().with(name, i64::MAX);
            assert_eq!(huge.checked_add(&Resources::new().with(name, 1)), None);
            assert_eq!(huge.checked_mul(2), None);
        }
    }

    #[test]
    #[should_panic(expected = "refund of cpu=0.001")]
    fn refunding_what_was_not_held_is_loud() {
        let _ = Resources::new().refunded(&Resources::new().with("cpu", 1));
    }
}

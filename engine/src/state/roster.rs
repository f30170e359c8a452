//! Who may hold something.
//!
//! An entry is a hint, which is checked against its ask's word. It is listed before its owner's
//! record is swapped, so whoever then sets that record's stopping flag finds it. Nothing is removed
//! one by one: the dead are dropped when they outnumber the living.

/// Dead entries that are always tolerated, so that short lists are not copied at each release.
const SLACK: u32 = 8;

/// A record's count of the asks on its owner's list.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Listed(u32);

impl Listed {
    #[inline]
    pub fn add(&mut self, asks: usize) {
        self.0 = self.0.saturating_add(asks as u32);
    }

    /// Returns whether the list is mostly dead. If so it counts as tidy, and the caller tidies it.
    #[inline]
    pub fn claim_tidying(&mut self, living: usize) -> bool {
        let is_due = living == 0 || self.0 as usize > 2 * living + SLACK as usize;
        if is_due {
            self.0 = living as u32;
        }
        is_due
    }
}

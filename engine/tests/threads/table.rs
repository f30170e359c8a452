//! Handles that all threads share, so that their calls meet on the same records.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use rand::prelude::*;

/// A fixed number of slots. It takes no lock, which would order the calls that should race.
pub struct Table<T>(Vec<ArcSwapOption<T>>);

impl<T> Table<T> {
    pub fn new(slots: usize) -> Self {
        Self((0..slots).map(|_| ArcSwapOption::empty()).collect())
    }

    pub fn any_slot(&self, rng: &mut StdRng) -> usize {
        rng.random_range(0..self.0.len())
    }

    pub fn get(&self, slot: usize) -> Option<Arc<T>> {
        self.0[slot].load_full()
    }

    pub fn any(&self, rng: &mut StdRng) -> Option<Arc<T>> {
        self.get(self.any_slot(rng))
    }

    /// Returns what was there.
    pub fn put(&self, slot: usize, value: T) -> Option<Arc<T>> {
        self.0[slot].swap(Some(Arc::new(value)))
    }

    pub fn all(&self) -> impl Iterator<Item = Arc<T>> {
        self.0.iter().filter_map(ArcSwapOption::load_full)
    }
}

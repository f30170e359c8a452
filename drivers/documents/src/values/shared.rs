//! Keeps one copy of equal values, which thousands of asks often have.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Shared<T> {
    values: HashSet<Arc<T>>,
    /// The size at which values that nobody else holds are dropped.
    sweep_at: usize,
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self { values: HashSet::new(), sweep_at: 0 }
    }
}

impl<T: Hash + Eq> Shared<T> {
    pub fn intern(&mut self, value: T) -> Arc<T> {
        if let Some(known) = self.values.get(&value) {
            return Arc::clone(known);
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|known| Arc::strong_count(known) > 1);
            self.sweep_at = 2 * self.values.len() + 64;
        }
        let value = Arc::new(value);
        self.values.insert(Arc::clone(&value));
        value
    }
}

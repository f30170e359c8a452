//! The one door to shared mutable state. Under `cfg(loom)` it opens onto the model checker.
//!
//! Two structures carry every protocol in the engine: [`Swap`], an immutable value that is
//! replaced by compare-and-swap, and [`Journal`], a list that takes one entry per compare-and-swap.
//! They and their memory reclamation are the engine's only `unsafe` code.

mod journal;
#[cfg(loom)]
mod modelled;
#[cfg(not(loom))]
mod native;
mod swap;

pub(crate) use std::sync::atomic::Ordering;

pub(crate) use journal::{Journal, Totals};
#[cfg(loom)]
pub(crate) use modelled::{AtomicPtr, AtomicU64, Guard, Mutex, MutexGuard, UnsafeCell};
#[cfg(loom)]
pub use modelled::{free_retired, freeze};
#[cfg(not(loom))]
pub(crate) use native::{AtomicPtr, AtomicU64, Guard, Mutex, MutexGuard, UnsafeCell};
pub(crate) use swap::{Swap, SwapOption};

/// Takes a lock at the API's edge. Nothing on the commit path calls this.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("an earlier call into the engine panicked")
}

/// A number that orders no other memory: an id source, the clock, a statistic, or a note that only
/// the holder of one lock uses. Loom does not see it.
#[derive(Debug, Default)]
pub(crate) struct Counter(std::sync::atomic::AtomicU64);

impl Counter {
    pub const fn new(value: u64) -> Self {
        Self(std::sync::atomic::AtomicU64::new(value))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }

    /// Returns the value before the addition.
    pub fn add(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount, Ordering::Relaxed)
    }

    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Ordering::Relaxed);
    }
}

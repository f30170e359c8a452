//! The one door to shared mutable state. Under `cfg(loom)` it opens onto the model checker.
//!
//! Three structures carry every protocol in the engine: [`Swap`], an immutable value that is
//! replaced by compare-and-swap, [`Journal`], whose one reader takes all its entries, and [`List`],
//! which any thread reads. They and their memory reclamation are the engine's only `unsafe` code.

mod journal;
mod list;
#[cfg(loom)]
mod modelled;
#[cfg(not(loom))]
mod native;
mod swap;

pub(crate) use std::sync::atomic::Ordering;

pub(crate) use journal::{Journal, Totals};
pub(crate) use list::List;
#[cfg(loom)]
pub(crate) use modelled::{AtomicPtr, AtomicU64, Guard, Mutex, MutexGuard, UnsafeCell};
#[cfg(loom)]
pub use modelled::{free_retired, freeze};
#[cfg(not(loom))]
pub(crate) use native::{AtomicPtr, AtomicU64, Guard, Mutex, MutexGuard, UnsafeCell};
pub(crate) use swap::{Swap, SwapOption};

/// How many records ahead of their use a loop [fetches](prefetch).
pub(crate) const LOOK_AHEAD: usize = 8;

/// Asks the processor to fetch a value that is about to be used. A miss of the caches costs as much
/// as a whole placement, and each atomic write waits for the misses before it.
#[inline]
#[allow(unsafe_code)]
pub(crate) fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>() + 56).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let byte = value.cast::<i8>().wrapping_add(offset.min(size_of::<T>() - 1));
        // SAFETY: a prefetch reads nothing and never faults, and every x86-64 has it.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(byte) };
    }
    let _ = value;
}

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

/// A note like a [`Counter`], of one bit.
#[derive(Debug, Default)]
pub(crate) struct Flag(std::sync::atomic::AtomicBool);

impl Flag {
    #[inline]
    pub fn get(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn set(&self, value: bool) {
        self.0.store(value, Ordering::Relaxed);
    }
}

/// A note like a [`Counter`], of a small number that may be missing.
#[derive(Debug)]
pub(crate) struct Numeral(std::sync::atomic::AtomicU32);

impl Numeral {
    #[inline]
    pub fn new(value: Option<u32>) -> Self {
        Self(value.unwrap_or(u32::MAX).into())
    }

    pub fn get(&self) -> Option<u32> {
        Some(self.0.load(Ordering::Relaxed)).filter(|value| *value != u32::MAX)
    }

    pub fn set(&self, value: u32) {
        self.0.store(value, Ordering::Relaxed);
    }
}

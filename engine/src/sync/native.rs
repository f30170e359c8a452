//! The shipped primitives: the standard library's atomics and crossbeam's epochs.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::Ordering;
pub(crate) use std::sync::atomic::{AtomicPtr, AtomicU64};
pub(crate) use std::sync::{Mutex, MutexGuard};

/// Left alone, crossbeam frees 512 objects every 128 pins, and one pin of ours may retire
/// hundreds. A flush frees up to 512 too, so at this interval freeing outruns retiring.
const RETIREMENTS_PER_FLUSH: u32 = 192;

/// Flushes on any thread since the last [`Guard::collect`]. One under a long pin frees nothing.
static FLUSHES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static RETIRED: Cell<u32> = const { Cell::new(0) };
}

/// While a guard lives, nothing that its thread could have loaded is freed.
///
/// A thread that freezes while it holds one stops all freeing, though no operation, until it wakes.
pub(crate) struct Guard(crossbeam_epoch::Guard);

impl Guard {
    #[inline]
    pub fn pin() -> Self {
        Self(crossbeam_epoch::pin())
    }

    /// Frees a box once every guard that exists now is gone.
    ///
    /// # Safety
    /// `pointer` came from `Box::into_raw`, no new load can return it, and it is retired once.
    #[inline]
    pub unsafe fn retire<T: Send + 'static>(&self, pointer: *mut T) {
        // SAFETY: by the caller's promise only pinned threads can still reach the box, and it may
        // be dropped later on another thread because `T: Send + 'static`.
        unsafe { self.0.defer_unchecked(move || drop(Box::from_raw(pointer))) };
        let retired = RETIRED.get() + 1;
        RETIRED.set(retired % RETIREMENTS_PER_FLUSH);
        if retired == RETIREMENTS_PER_FLUSH {
            // Relaxed: it only says how much freeing is worth trying.
            FLUSHES.fetch_add(1, Ordering::Relaxed);
            self.0.flush();
        }
    }

    /// Frees what a burst has retired, which would otherwise wait for the next one. The caller
    /// holds no guard, or the epoch could not move.
    pub fn collect() {
        if FLUSHES.load(Ordering::Relaxed) > 0 {
            // The last bag is due once it has been handed over and the epoch has moved twice.
            (0..FLUSHES.swap(0, Ordering::Relaxed) + 3).for_each(|_| Self::pin().0.flush());
        }
    }
}

/// The standard cell behind loom's interface, so that loom can check each access.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

//! What stands in for the shipped primitives under loom.
//!
//! Loom remembers only the latest access to an atomic, so a thread that loads and then swaps hides
//! another thread's earlier load, and that interleaving is never tried (loom issues 166 and 392).
//! Each operation here also writes to a shadow atomic, which makes every pair of them conflict.
//!
//! Epochs are not modelled: what is retired stays allocated until the execution ends.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

pub(crate) use loom::cell::UnsafeCell;
use loom::sync::atomic;
pub(crate) use loom::sync::{Mutex, MutexGuard};

use super::Ordering;

/// How many atomic operations are still to pass, and what happens before the next.
type Freeze = (usize, Box<dyn FnOnce()>);

// Loom runs all the threads of a model on one thread of the operating system.
thread_local! {
    /// A failed model leaks these: it has no execution left in which to drop loom's objects.
    static RETIRED: RefCell<Vec<ManuallyDrop<Box<dyn Send>>>> = const { RefCell::new(Vec::new()) };
    static LIVE_ATOMICS: Cell<usize> = const { Cell::new(0) };
    static FREEZE: Cell<Option<Freeze>> = const { Cell::new(None) };
}

/// Frees what an execution retired, and returns how many atomics are still allocated. Every record
/// has one, so that counts leaks. A model calls this last, when its threads have ended.
pub fn free_retired() -> usize {
    RETIRED.take().into_iter().for_each(|retired| drop(ManuallyDrop::into_inner(retired)));
    LIVE_ATOMICS.get()
}

/// Runs `operation`, and holds it still after `steps` atomic operations until `meanwhile` returns.
/// Returns whether it had more steps than that.
pub fn freeze(steps: usize, operation: impl FnOnce(), meanwhile: impl FnOnce() + 'static) -> bool {
    FREEZE.set(Some((steps, Box::new(meanwhile))));
    operation();
    FREEZE.take().is_none()
}

struct Shadow(atomic::AtomicBool);

impl Shadow {
    fn new() -> Self {
        LIVE_ATOMICS.set(LIVE_ATOMICS.get() + 1);
        Self(atomic::AtomicBool::new(false))
    }

    /// Runs one atomic operation. Loom may not switch threads at the shadow, so when that conflicts
    /// it switches just before the operation instead, and tries no interleaving twice.
    fn step<R>(&self, operation: impl FnOnce() -> R) -> R {
        match FREEZE.take() {
            Some((0, meanwhile)) => meanwhile(),
            Some((steps, meanwhile)) => FREEZE.set(Some((steps - 1, meanwhile))),
            None => {}
        }
        let result = operation();
        loom::stop_exploring();
        self.0.store(false, Ordering::Relaxed);
        loom::explore();
        result
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        LIVE_ATOMICS.set(LIVE_ATOMICS.get() - 1);
    }
}

pub(crate) struct AtomicU64 {
    atomic: atomic::AtomicU64,
    shadow: Shadow,
}

impl AtomicU64 {
    pub fn new(value: u64) -> Self {
        Self { atomic: atomic::AtomicU64::new(value), shadow: Shadow::new() }
    }

    pub fn load(&self, order: Ordering) -> u64 {
        self.shadow.step(|| self.atomic.load(order))
    }

    pub fn compare_exchange(
        &self,
        old: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.shadow.step(|| self.atomic.compare_exchange(old, new, success, failure))
    }

    pub fn fetch_add(&self, amount: u64, order: Ordering) -> u64 {
        self.shadow.step(|| self.atomic.fetch_add(amount, order))
    }

    pub fn fetch_sub(&self, amount: u64, order: Ordering) -> u64 {
        self.shadow.step(|| self.atomic.fetch_sub(amount, order))
    }
}

pub(crate) struct AtomicPtr<T> {
    atomic: atomic::AtomicPtr<T>,
    shadow: Shadow,
    /// For destructors. They are no step of any protocol, and `Arc`'s ordering is hidden from loom.
    latest: std::sync::atomic::AtomicPtr<T>,
}

impl<T> AtomicPtr<T> {
    pub fn new(value: *mut T) -> Self {
        Self { atomic: atomic::AtomicPtr::new(value), shadow: Shadow::new(), latest: value.into() }
    }

    pub fn load(&self, order: Ordering) -> *mut T {
        self.shadow.step(|| self.atomic.load(order))
    }

    pub fn compare_exchange(
        &self,
        old: *mut T,
        new: *mut T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<*mut T, *mut T> {
        let result = self.shadow.step(|| self.atomic.compare_exchange(old, new, success, failure));
        result.inspect(|_| self.latest.store(new, Ordering::Relaxed))
    }

    pub fn swap(&self, new: *mut T, order: Ordering) -> *mut T {
        let old = self.shadow.step(|| self.atomic.swap(new, order));
        self.latest.store(new, Ordering::Relaxed);
        old
    }

    pub fn get_mut(&mut self) -> &mut *mut T {
        self.latest.get_mut()
    }
}

pub(crate) struct Guard(());

impl Guard {
    pub fn pin() -> Self {
        Self(())
    }

    /// # Safety
    /// As for the shipped guard.
    pub unsafe fn retire<T: Send + 'static>(&self, pointer: *mut T) {
        struct Retired<T>(*mut T);
        // SAFETY: it owns a `T: Send`.
        unsafe impl<T: Send> Send for Retired<T> {}
        impl<T> Drop for Retired<T> {
            fn drop(&mut self) {
                // SAFETY: the pointer came from a box, and every reader's thread has ended.
                drop(unsafe { Box::from_raw(self.0) });
            }
        }
        RETIRED.with_borrow_mut(|all| all.push(ManuallyDrop::new(Box::new(Retired(pointer)))));
    }

    pub fn collect() {}
}

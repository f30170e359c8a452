//! What stands in for [`native`](super) under loom.
//!
//! Loom remembers only the latest access to an atomic, so a thread that loads and then swaps hides
//! another thread's earlier load, and that interleaving is never tried (loom issues 166 and 392).
//! Each operation here first writes to a shadow atomic, which makes every pair of them conflict.
//!
//! Epochs are not modelled: what is retired stays allocated until the execution ends.
#![allow(unsafe_code)]

use std::cell::RefCell;

pub(crate) use loom::cell::UnsafeCell;
use loom::sync::atomic;
pub(crate) use loom::sync::{Mutex, MutexGuard};

use super::Ordering;

pub(crate) struct Shadowed<A> {
    atomic: A,
    shadow: atomic::AtomicUsize,
}

pub(crate) type AtomicU64 = Shadowed<atomic::AtomicU64>;
pub(crate) type AtomicPtr<T> = Shadowed<atomic::AtomicPtr<T>>;

impl<A> Shadowed<A> {
    fn touch(&self) -> &A {
        self.shadow.fetch_add(1, Ordering::Relaxed);
        &self.atomic
    }
}

macro_rules! operations {
    ($atomic:ident, $value:ty) => {
        pub fn new(value: $value) -> Self {
            Self { atomic: atomic::$atomic::new(value), shadow: atomic::AtomicUsize::new(0) }
        }

        pub fn load(&self, order: Ordering) -> $value {
            self.touch().load(order)
        }

        pub fn compare_exchange(
            &self,
            old: $value,
            new: $value,
            success: Ordering,
            failure: Ordering,
        ) -> Result<$value, $value> {
            self.touch().compare_exchange(old, new, success, failure)
        }
    };
}

impl AtomicU64 {
    operations!(AtomicU64, u64);

    pub fn fetch_add(&self, amount: u64, order: Ordering) -> u64 {
        self.touch().fetch_add(amount, order)
    }

    pub fn fetch_sub(&self, amount: u64, order: Ordering) -> u64 {
        self.touch().fetch_sub(amount, order)
    }
}

impl<T> AtomicPtr<T> {
    operations!(AtomicPtr, *mut T);

    pub fn swap(&self, new: *mut T, order: Ordering) -> *mut T {
        self.touch().swap(new, order)
    }

    /// Dropping is not a step of any protocol, and `Arc`'s ordering is invisible to loom.
    pub fn get_mut(&mut self) -> Box<*mut T> {
        Box::new(self.atomic.swap(std::ptr::null_mut(), Ordering::Relaxed))
    }
}

thread_local! {
    // Loom runs all the threads of a model on one thread of the operating system.
    static RETIRED: RefCell<Vec<Box<dyn Send>>> = const { RefCell::new(Vec::new()) };
}

/// Frees what an execution retired. A model calls this last, when its threads have ended.
pub fn free_retired() {
    drop(RETIRED.take());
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
                // A failed model has no execution left in which to drop loom's objects.
                if RETIRED.try_with(|_| ()).is_ok() {
                    // SAFETY: the pointer came from a box, and every reader's thread has ended.
                    drop(unsafe { Box::from_raw(self.0) });
                }
            }
        }
        RETIRED.with_borrow_mut(|retired| retired.push(Box::new(Retired(pointer))));
    }

    pub fn flush(&self) {}
}

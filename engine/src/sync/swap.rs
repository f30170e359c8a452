//! An immutable value behind one atomic pointer.
//!
//! Safety: a value is written only before the operation that publishes it, and once replaced it is
//! retired through a [`Guard`], so a reference that borrows both the cell and a guard stays valid.
//! The same guard rules out ABA: an address that a thread has loaded is not reused while it waits.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use super::{AtomicPtr, Guard, Ordering, UnsafeCell};

/// A value that threads replace whole. Every operation is lock-free.
pub(crate) struct Swap<T>(SwapOption<T>);

impl<T: Send + Sync + 'static> Swap<T> {
    pub fn new(value: T) -> Self {
        Self(SwapOption { current: AtomicPtr::new(boxed(value)), owns: PhantomData })
    }

    #[inline]
    pub fn load<'g>(&'g self, guard: &'g Guard) -> &'g T {
        self.0.load(guard).expect("a Swap is never empty")
    }

    /// See [`prefetch`](super::prefetch). It is no step of any protocol, so loom does not see it.
    #[inline]
    pub fn prefetch(&self) {
        #[cfg(not(loom))]
        super::prefetch(self.0.current.load(Ordering::Relaxed));
    }

    /// Replaces the value with `change(value)`, again and again until no other thread came between.
    /// Returns the values before and after, or the error with which `change` declined.
    #[inline]
    pub fn update<'g, E>(
        &'g self,
        guard: &'g Guard,
        mut change: impl FnMut(&'g T) -> Result<T, E>,
    ) -> Result<(&'g T, &'g T), E> {
        let current = &self.0.current;
        let mut seen = current.load(Ordering::Acquire);
        loop {
            // SAFETY: `seen` is not null, and was loaded under `guard`.
            let before = unsafe { read(seen) };
            let next = boxed(change(before)?);
            // Release publishes `next` to the Acquire loads here and in `load`.
            match current.compare_exchange(seen, next, Ordering::AcqRel, Ordering::Acquire) {
                // SAFETY: this thread unlinked `seen`, and `guard` is older than `next`.
                Ok(_) => unsafe {
                    guard.retire(seen);
                    return Ok((before, read(next)));
                },
                Err(newer) => {
                    // SAFETY: `next` was never published.
                    drop(unsafe { Box::from_raw(next) });
                    seen = newer;
                }
            }
        }
    }

    /// [`update`](Self::update) for a change that never declines.
    #[inline]
    pub fn change<'g>(
        &'g self,
        guard: &'g Guard,
        mut change: impl FnMut(&'g T) -> T,
    ) -> (&'g T, &'g T) {
        let Ok(both) = self.update::<std::convert::Infallible>(guard, |value| Ok(change(value)));
        both
    }
}

/// A value that may be absent, set by one owner at a time and read by anyone. Wait-free.
pub(crate) struct SwapOption<T> {
    current: AtomicPtr<UnsafeCell<T>>,
    /// Like `Arc`, this shares a `T` between threads and may drop it on any of them.
    owns: PhantomData<std::sync::Arc<T>>,
}

impl<T: Send + Sync + 'static> SwapOption<T> {
    pub fn empty() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    #[inline]
    pub fn load<'g>(&'g self, _guard: &'g Guard) -> Option<&'g T> {
        let current = self.current.load(Ordering::Acquire);
        // SAFETY: it is not null, and was loaded under the guard.
        (!current.is_null()).then(|| unsafe { read(current) })
    }

    /// Stores `value` and returns what was there.
    #[inline]
    pub fn replace<'g>(&'g self, value: Option<T>, guard: &'g Guard) -> Option<&'g T> {
        let old = self.current.swap(value.map_or(ptr::null_mut(), boxed), Ordering::AcqRel);
        // SAFETY: this thread unlinked `old`, which stays allocated while `guard` lives.
        (!old.is_null()).then(|| unsafe {
            guard.retire(old);
            read(old)
        })
    }
}

impl<T> Drop for SwapOption<T> {
    fn drop(&mut self) {
        let current = *self.current.get_mut();
        if !current.is_null() {
            // SAFETY: references to the value borrow the cell, so none is left.
            drop(unsafe { Box::from_raw(current) });
        }
    }
}

#[inline]
fn boxed<T>(value: T) -> *mut UnsafeCell<T> {
    Box::into_raw(Box::new(UnsafeCell::new(value)))
}

/// # Safety
/// `pointer` came from `boxed` and is not freed during `'g`.
#[inline]
unsafe fn read<'g, T>(pointer: *mut UnsafeCell<T>) -> &'g T {
    // SAFETY: it is allocated by the caller's promise, and nobody writes to a published value.
    unsafe { (*pointer).with(|value| &*value) }
}

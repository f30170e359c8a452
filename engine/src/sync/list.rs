//! A list that any thread reads, adds to with one compare-and-swap, or replaces by a part of itself.
//!
//! Safety: a link is written only before it is published. A replaced chain is retired whole through
//! a [`Guard`], which also rules out ABA on the head, and the new chain shares no link with it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use super::{AtomicPtr, Guard, Ordering, UnsafeCell};

struct Link<T> {
    older: *mut Link<T>,
    entry: UnsafeCell<T>,
}

/// Owns a link and all that are older.
struct Chain<T>(*mut Link<T>);

// SAFETY: it owns values that are `Send`.
unsafe impl<T: Send> Send for Chain<T> {}

pub(crate) struct List<T> {
    newest: AtomicPtr<Link<T>>,
    /// Like `Arc`, this shares a `T` between threads and may drop it on any of them.
    owns: PhantomData<std::sync::Arc<T>>,
}

impl<T: Send + Sync + 'static> List<T> {
    pub fn new() -> Self {
        Self { newest: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    #[inline]
    pub fn push(&self, entry: T, _guard: &Guard) {
        let link = Link::boxed(entry, self.newest.load(Ordering::Acquire));
        // SAFETY: `link` is this thread's alone until the exchange succeeds.
        unsafe {
            while let Err(newer) = self.exchange((*link).older, link) {
                (*link).older = newer;
            }
        }
    }

    /// Newest first.
    pub fn iter<'g>(&'g self, _guard: &'g Guard) -> impl Iterator<Item = &'g T> + Clone {
        // SAFETY: the head was loaded under the guard.
        unsafe { entries(self.newest.load(Ordering::Acquire)) }
    }

    /// Replaces each entry by what `keep` makes of it.
    pub fn retain(&self, guard: &Guard, keep: impl Fn(&T) -> Option<T>) {
        let mut seen = self.newest.load(Ordering::Acquire);
        while !seen.is_null() {
            // SAFETY: `seen` was loaded under the guard.
            let kept = Vec::from_iter(unsafe { entries(seen) }.filter_map(&keep));
            let copy = kept.into_iter().rfold(ptr::null_mut(), |older, it| Link::boxed(it, older));
            match self.exchange(seen, copy) {
                // SAFETY: this thread unlinked the chain, and the box is new.
                Ok(_) => return unsafe { guard.retire(Box::into_raw(Box::new(Chain(seen)))) },
                Err(newer) => {
                    drop(Chain(copy));
                    seen = newer;
                }
            }
        }
    }

    #[inline]
    fn exchange(&self, old: *mut Link<T>, new: *mut Link<T>) -> Result<(), *mut Link<T>> {
        // Release publishes the new links to the Acquire loads above.
        self.newest.compare_exchange(old, new, Ordering::AcqRel, Ordering::Acquire).map(drop)
    }
}

/// # Safety
/// `newest` is null or a published link, and its chain is not freed during `'g`.
unsafe fn entries<'g, T: 'g>(newest: *mut Link<T>) -> impl Iterator<Item = &'g T> + Clone {
    // SAFETY: every link is allocated by the caller's promise, and none is written any more.
    unsafe {
        let links = std::iter::successors(newest.as_ref(), |link| link.older.as_ref());
        links.map(|link| link.entry.with(|entry| &*entry))
    }
}

impl<T> Link<T> {
    #[inline]
    fn boxed(entry: T, older: *mut Self) -> *mut Self {
        Box::into_raw(Box::new(Self { older, entry: UnsafeCell::new(entry) }))
    }
}

impl<T> Drop for Chain<T> {
    fn drop(&mut self) {
        while !self.0.is_null() {
            // SAFETY: nobody else can reach the chain any more.
            self.0 = unsafe { Box::from_raw(self.0) }.older;
        }
    }
}

impl<T> Drop for List<T> {
    fn drop(&mut self) {
        drop(Chain(*self.newest.get_mut()));
    }
}

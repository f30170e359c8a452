//! A list to which any thread appends with one compare-and-swap, and which a reader takes whole.
//!
//! An entry is complete before it is linked, so a frozen writer never leaves a gap for the reader
//! to wait at. And because an append succeeds only if the head has not moved, a writer can make its
//! entry conditional: whatever it checked after reading the head was checked after every entry
//! that precedes its own.
//!
//! Safety: a link's header is never written once the link is published, and its entry is touched
//! only by the one reader that unlinked it. Links are retired through a [`Guard`], which also rules
//! out ABA on the head.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use crossbeam_utils::CachePadded;

use super::{AtomicPtr, Guard, Ordering, UnsafeCell};

/// Totals over a journal's entries.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    /// The weight of the entries that have not been taken.
    pub unread: usize,
    /// How many entries, ever, were appended as revisions.
    pub revision: u64,
}

struct Link<T> {
    totals: Totals,
    /// Null in the empty link at the bottom.
    older: *mut Link<T>,
    entry: UnsafeCell<Option<T>>,
}

// SAFETY: `older` is only followed by the thread that owns the whole chain.
unsafe impl<T: Send> Send for Link<T> {}

pub(crate) struct Journal<T> {
    head: CachePadded<AtomicPtr<Link<T>>>,
    /// Like a mutex, this moves a `T` between threads and never shares one.
    moves: PhantomData<std::sync::Mutex<T>>,
}

impl<T: Send + 'static> Journal<T> {
    pub fn new() -> Self {
        Self { head: CachePadded::new(AtomicPtr::new(Link::boxed(None))), moves: PhantomData }
    }

    pub fn totals(&self, _guard: &Guard) -> Totals {
        // SAFETY: the head is never null, and was loaded under the guard.
        unsafe { (*self.head.load(Ordering::Acquire)).totals }
    }

    /// Appends `entry`, adding `weight` to the totals, if `holds` says yes for the totals that it
    /// would follow. Returns those totals, or `None` if the entry was dropped.
    pub fn append_if(
        &self,
        entry: T,
        weight: Totals,
        _guard: &Guard,
        mut holds: impl FnMut(Totals) -> bool,
    ) -> Option<Totals> {
        let link = Link::boxed(Some(entry));
        // Acquire: what earlier writers did before they appended is visible to `holds`.
        let mut head = self.head.load(Ordering::Acquire);
        loop {
            // SAFETY: `head` was loaded under the guard, and `link` is not yet published.
            let before = unsafe {
                let before = (*head).totals;
                (*link).older = head;
                (*link).totals = Totals {
                    unread: before.unread + weight.unread,
                    revision: before.revision + weight.revision,
                };
                before
            };
            if !holds(before) {
                // SAFETY: `link` was never published.
                drop(unsafe { Box::from_raw(link) });
                return None;
            }
            // Release publishes the link to the Acquire loads of writers and the reader.
            match self.head.compare_exchange(head, link, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => return Some(before),
                Err(newer) => head = newer,
            }
        }
    }

    /// Takes every entry, oldest first.
    pub fn take(&self, guard: &Guard) -> Vec<T> {
        let mut head = self.head.load(Ordering::Acquire);
        // SAFETY: `head` was loaded under the guard.
        if unsafe { (*head).older }.is_null() {
            return Vec::new();
        }
        let bottom = Link::boxed(None);
        loop {
            // SAFETY: as above, and `bottom` is not yet published.
            unsafe { (*bottom).totals.revision = (*head).totals.revision };
            match self.head.compare_exchange(head, bottom, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => break,
                Err(newer) => head = newer,
            }
        }
        let mut entries = Vec::new();
        while !head.is_null() {
            // SAFETY: this thread unlinked the chain, so it alone takes entries and retires links.
            unsafe {
                let older = (*head).older;
                super::prefetch(older);
                entries.extend((*head).entry.with_mut(|entry| (*entry).take()));
                guard.retire(head);
                head = older;
            }
        }
        entries.reverse();
        entries
    }
}

impl<T> Link<T> {
    fn boxed(entry: Option<T>) -> *mut Self {
        let entry = UnsafeCell::new(entry);
        Box::into_raw(Box::new(Self { totals: Totals::default(), older: ptr::null_mut(), entry }))
    }
}

impl<T> Drop for Journal<T> {
    fn drop(&mut self) {
        let mut link = *self.head.get_mut();
        while !link.is_null() {
            // SAFETY: nobody else can reach the chain any more.
            link = unsafe { Box::from_raw(link) }.older;
        }
    }
}

//! An immutable list of who may hold something.
//!
//! Adding shares the old list, so it fits in a compare-and-swap at any length. Nothing is removed
//! one by one: an entry is a hint that is checked against its ask's word, and the dead are dropped
//! when they outnumber the living.

use std::sync::Arc;

/// Dead entries that are always tolerated, so that short lists are not copied at each release.
const SLACK: usize = 8;

struct Link<T> {
    entry: T,
    rest: Option<Arc<Link<T>>>,
}

pub(crate) struct Roster<T> {
    first: Option<Arc<Link<T>>>,
    len: usize,
}

impl<T: Clone> Roster<T> {
    #[inline]
    pub fn push(&mut self, entry: T) {
        self.first = Some(Arc::new(Link { entry, rest: self.first.take() }));
        self.len += 1;
    }

    /// Newest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.first.as_deref(), |link| link.rest.as_deref())
            .map(|link| &link.entry)
    }

    pub fn oldest_first(&self) -> impl Iterator<Item = &T> {
        self.iter().collect::<Vec<_>>().into_iter().rev()
    }

    /// The same list, or a copy without the dead if it is mostly dead. `living` is exact.
    #[inline]
    pub fn tidied(&self, living: usize, is_live: impl Fn(&T) -> bool) -> Self {
        let mut tidy = Self::default();
        if living > 0 {
            if self.len <= 2 * living + SLACK {
                return self.clone();
            }
            self.oldest_first().filter(|entry| is_live(entry)).for_each(|e| tidy.push(e.clone()));
        }
        tidy
    }
}

impl<T> Default for Roster<T> {
    fn default() -> Self {
        Self { first: None, len: 0 }
    }
}

impl<T> Clone for Roster<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self { first: self.first.clone(), len: self.len }
    }
}

impl<T> Drop for Roster<T> {
    /// A loop, because dropping a long list link by link would overflow the stack.
    #[inline]
    fn drop(&mut self) {
        let mut next = self.first.take();
        while let Some(link) = next.and_then(Arc::into_inner) {
            next = link.rest;
        }
    }
}

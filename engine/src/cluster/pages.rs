//! A list that is cheap to clone, and in which a change copies one page and one table of pages.

use triomphe::Arc as Cow;

const PAGES_PER_TABLE: usize = 32;

type Table<T> = [Option<Cow<T>>; PAGES_PER_TABLE];

#[derive(Clone)]
pub(super) struct Pages<T>(Vec<Cow<Table<T>>>);

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Pages<T> {
    #[inline]
    pub fn get(&self, page: usize) -> Option<&T> {
        self.0.get(page / PAGES_PER_TABLE)?[page % PAGES_PER_TABLE].as_deref()
    }

    /// A private copy of the page. The one after the last is made `blank`.
    #[inline(always)]
    pub fn edit(&mut self, page: usize, blank: impl FnOnce() -> T) -> &mut T {
        let (table, at) = (page / PAGES_PER_TABLE, page % PAGES_PER_TABLE);
        if self.get(page).is_none() {
            self.add(table, at, blank);
        }
        private(private(&mut self.0[table])[at].as_mut().expect("just added"))
    }

    #[cold]
    fn add(&mut self, table: usize, at: usize, blank: impl FnOnce() -> T) {
        self.0.resize_with(self.0.len().max(table + 1), Cow::default);
        private(&mut self.0[table])[at] = Some(Cow::new(blank()));
    }

    pub fn iter_from(&self, first: usize) -> impl Iterator<Item = &T> {
        (first..).map_while(|page| self.get(page))
    }
}

/// `Cow::make_mut`, with the copying out of the way of the common case.
#[inline(always)]
pub(super) fn private<T: Clone>(shared: &mut Cow<T>) -> &mut T {
    #[cold]
    #[inline(never)]
    fn copy<T: Clone>(shared: &mut Cow<T>) {
        Cow::make_mut(shared);
    }
    if !shared.is_unique() {
        copy(shared);
    }
    Cow::get_mut(shared).expect("it is private")
}

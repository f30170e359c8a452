//! What the routes have in common: amounts and pages.

use longshore_engine::{Quota, Resources};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::books::Sum;
use crate::reply::Failure;

const ITEMS_BY_DEFAULT: usize = 100;
pub(super) const ITEMS_MAX: usize = 1000;

/// By resource, in natural units: cores, bytes, devices. What is not listed is zero.
#[derive(Serialize, ToSchema)]
#[schema(value_type = BTreeMap<String, f64>)]
pub(super) struct Amounts(pub Resources);

/// By resource, in natural units. What is not listed has no limit.
#[derive(Serialize, ToSchema)]
#[schema(value_type = BTreeMap<String, f64>)]
pub(super) struct Limits(pub Quota);

impl From<&Sum> for Amounts {
    fn from(sum: &Sum) -> Self {
        Self(sum.resources())
    }
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// How many items to skip.
    offset: Option<usize>,
    /// The most items to return: 100 by default, and at most 1,000, or 10,000 queues.
    limit: Option<usize>,
}

/// Part of a list.
#[derive(Serialize, ToSchema)]
pub(super) struct Page<T> {
    /// The length of the whole list.
    total: usize,
    offset: usize,
    items: Vec<T>,
}

impl Paging {
    /// Only what is on the page is described.
    pub fn page<I, T>(
        self,
        most: usize,
        all: impl IntoIterator<Item = I>,
        describe: impl FnMut(I) -> T,
    ) -> Result<Page<T>, Failure> {
        let (offset, limit) = (self.offset.unwrap_or(0), limit(self.limit, most)?);
        let mut total = 0;
        let mut all = all.into_iter().inspect(|_| total += 1);
        let items = all.by_ref().skip(offset).take(limit).map(describe).collect();
        all.for_each(drop);
        Ok(Page { total, offset, items })
    }

    /// The same in the order of `key`. What lies past the page is not sorted.
    pub fn sorted_page<I, K: Ord, T>(
        self,
        mut all: Vec<I>,
        key: impl Fn(&I) -> K,
        describe: impl FnMut(I) -> T,
    ) -> Result<Page<T>, Failure> {
        let end = self.offset.unwrap_or(0).saturating_add(ITEMS_MAX).min(all.len());
        if end < all.len() {
            all.select_nth_unstable_by_key(end, &key);
        }
        all[..end].sort_unstable_by_key(key);
        self.page(ITEMS_MAX, all, describe)
    }
}

pub(super) fn limit(wanted: Option<usize>, most: usize) -> Result<usize, Failure> {
    within("limit", wanted.unwrap_or(ITEMS_BY_DEFAULT), most)
}

pub(super) fn within(name: &str, value: usize, most: usize) -> Result<usize, Failure> {
    let refuse = || Failure::bad_request(format!("{name} must be from 1 to {most}, not {value}"));
    (1..=most).contains(&value).then_some(value).ok_or_else(refuse)
}

/// Whether `text` has `part` in it, in any letter case. Blanks around `part` come from pasting.
pub(super) fn mentions(text: &str, part: &str) -> bool {
    let part = part.trim();
    let mut windows = text.as_bytes().windows(part.len().max(1));
    part.is_empty() || windows.any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

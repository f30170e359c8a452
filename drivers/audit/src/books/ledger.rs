//! Sums of amounts. They are `i128`, so no stream of `i64` amounts can overflow them.

use std::fmt;

use longshore_engine::{Name, Resources};

const COMMON: [&str; 4] = [Resources::CPU, Resources::MEMORY, Resources::GPU, Resources::PODS];

/// Whether an entry adds to a book or takes from it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Entry {
    Charge,
    Refund,
}

impl Entry {
    pub fn signed(self, amount: impl Into<i128>) -> i128 {
        match self {
            Self::Charge => amount.into(),
            Self::Refund => -amount.into(),
        }
    }

    pub fn count(self, counter: &mut u64) {
        *counter = match self {
            Self::Charge => *counter + 1,
            Self::Refund => counter.saturating_sub(1),
        };
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    common: [i128; COMMON.len()],
    /// Holds no zeros.
    others: Vec<(Name, i128)>,
}

impl Ledger {
    pub fn get(&self, resource: &str) -> i128 {
        match common_position(resource) {
            Some(position) => self.common[position],
            None => self.others.iter().find(|(name, _)| name == resource).map_or(0, |(_, n)| *n),
        }
    }

    pub fn is_zero(&self) -> bool {
        self.common == [0; COMMON.len()] && self.others.is_empty()
    }

    pub fn post(&mut self, entry: Entry, request: &Resources) {
        for (resource, amount) in request.iter() {
            self.add(resource, entry.signed(amount));
        }
    }

    pub fn post_ledger(&mut self, entry: Entry, other: &Self) {
        for (mine, theirs) in self.common.iter_mut().zip(other.common) {
            *mine += entry.signed(theirs);
        }
        for (resource, amount) in &other.others {
            self.add(resource, entry.signed(*amount));
        }
    }

    fn add(&mut self, resource: &str, amount: i128) {
        if let Some(position) = common_position(resource) {
            self.common[position] += amount;
        } else if let Some(at) = self.others.iter().position(|(name, _)| name == resource) {
            self.others[at].1 += amount;
            if self.others[at].1 == 0 {
                self.others.swap_remove(at);
            }
        } else {
            self.others.push((resource.into(), amount));
        }
    }
}

fn common_position(resource: &str) -> Option<usize> {
    COMMON.iter().position(|common| *common == resource)
}

/// The resources whose use grows when `request` takes the place of `freed`. Only these are checked:
/// a book that a fact took over its limit in one resource may still be charged for the others.
pub(crate) fn growing<'a>(
    request: &'a Resources,
    freed: Option<&'a Resources>,
) -> impl Iterator<Item = &'a str> {
    request
        .iter()
        .filter(move |&(resource, amount)| amount > freed.map_or(0, |freed| freed.get(resource)))
        .map(|(resource, _)| resource)
}

/// An amount in natural units, for messages.
pub(crate) fn shown(resource: &str, amount: impl Into<i128>) -> impl fmt::Display {
    let amount = amount.into();
    fmt::from_fn(move |f| match i64::try_from(amount) {
        Ok(amount) => write!(f, "{}", Resources::display_amount(resource, amount)),
        Err(_) => write!(f, "more than {}", Resources::display_amount(resource, i64::MAX)),
    })
}

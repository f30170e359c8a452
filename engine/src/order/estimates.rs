//! The waiting demands that have an estimate, for backfill.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::Duration;

use super::AppKey;
use crate::demand::{AskRank, Demand, Kind};

/// A kind and a priority. If the nodes have no room to lend to one of a class, they have none for
/// one that runs longer.
pub(crate) type Class = (Kind, i32);

/// A demand's place among those with an estimate.
pub(crate) type Shortest = (Duration, AskRank);

type Entry = (AppKey, Demand);

#[derive(Default)]
pub(crate) struct Estimates {
    all: BTreeSet<Shortest>,
    by_class: BTreeMap<Class, BTreeMap<Shortest, Entry>>,
}

impl Estimates {
    #[inline]
    pub(super) fn insert(&mut self, app: AppKey, rank: AskRank, demand: &Demand) {
        if let Some(estimate) = demand.estimate() {
            self.all.insert((estimate, rank));
            let class = self.by_class.entry(Self::class_of(demand)).or_default();
            class.insert((estimate, rank), (app, demand.clone()));
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, rank: AskRank, demand: &Demand) {
        if let Some(estimate) = demand.estimate() {
            self.all.remove(&(estimate, rank));
            let class = Self::class_of(demand);
            let members = self.by_class.get_mut(&class).expect("it was inserted");
            members.remove(&(estimate, rank));
            if members.is_empty() {
                self.by_class.remove(&class);
            }
        }
    }

    pub fn class_of(demand: &Demand) -> Class {
        (demand.kind(), demand.priority())
    }

    /// The place of the first that is not among the `count` shortest.
    pub fn after_shortest(&self, count: usize) -> Option<Shortest> {
        self.all.iter().nth(count).copied()
    }

    /// The shortest of each class.
    pub fn firsts(&self) -> impl Iterator<Item = (&Shortest, &Entry)> {
        self.by_class.values().filter_map(BTreeMap::first_key_value)
    }

    pub fn next_in(&self, class: &Class, after: Shortest) -> Option<(&Shortest, &Entry)> {
        self.by_class.get(class)?.range((Bound::Excluded(after), Bound::Unbounded)).next()
    }
}

//! An app's asks by name. An entry is a hint, which is checked against its ask's word.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::asks::WeakAsk;
use super::{Ask, AskState, Asks, Phase};

/// It keeps hashes and no names, since those are in the asks.
#[derive(Default)]
pub(crate) struct AskNames {
    table: HashTable<(u64, WeakAsk)>,
    hasher: RandomState,
}

impl AskNames {
    /// The ask of this name, unless it has ended.
    pub fn get(&self, name: &str) -> Option<Ask> {
        let hash = self.hasher.hash_one(name);
        let (_, ask) = self.table.find(hash, |entry| is_named(entry, hash, name))?;
        ask.upgrade().filter(|ask| ask.word.load().phase != Phase::Gone)
    }

    pub fn reserve(&mut self, more: usize) {
        self.table.reserve(more, |(hash, _)| *hash);
    }

    /// Names each ask, except those whose name a live ask has. Returns their positions, each with
    /// the state of that other ask.
    pub fn insert(&mut self, asks: &Asks) -> Vec<(usize, AskState)> {
        let mut taken = Vec::new();
        self.reserve(asks.len());
        for (position, ask) in asks.positions() {
            let hash = self.hasher.hash_one(ask.name.as_str());
            let entry = self.table.entry(hash, |it| is_named(it, hash, &ask.name), |it| it.0);
            let other = match &entry {
                Entry::Occupied(other) => other.get().1.upgrade().map(|other| other.word.load()),
                Entry::Vacant(_) => None,
            };
            match other.filter(|other| other.phase != Phase::Gone) {
                Some(other) => taken.push((position, other)),
                None => drop(entry.insert((hash, WeakAsk::to(asks, position)))),
            }
        }
        taken
    }

    /// Drops the names of ended asks once they outnumber the `live` ones.
    pub fn tidy(&mut self, live: usize) {
        if self.table.len() > 2 * live + 8 {
            let is_live = |ask: Ask| ask.word.load().phase != Phase::Gone;
            self.table.retain(|(_, ask)| ask.upgrade().is_some_and(is_live));
            self.table.shrink_to(2 * live, |(hash, _)| *hash);
        }
    }
}

/// The entry of a freed ask passes to the next that has its hash.
fn is_named((known, ask): &(u64, WeakAsk), hash: u64, name: &str) -> bool {
    *known == hash && ask.upgrade().is_none_or(|ask| ask.name == name)
}

use std::borrow::Borrow;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;

/// How often each key is there. A key that is not takes no memory.
pub(super) struct Multiset<K>(HashMap<K, u32>);

impl<K: Hash + Eq> Multiset<K> {
    /// Returns whether the key came or went.
    pub fn change(&mut self, key: K, by: i32) -> bool {
        let mut entry = match self.0.entry(key) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert_entry(0),
        };
        let (before, after) = (*entry.get(), changed(*entry.get(), by));
        match after {
            0 => entry.remove(),
            _ => entry.insert(after),
        };
        before == 0 || after == 0
    }

    /// How many different keys there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn count<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> u32
    where
        K: Borrow<Q>,
    {
        self.0.get(key).copied().unwrap_or(0)
    }
}

impl<K> Default for Multiset<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

pub(super) fn changed(count: u32, by: i32) -> u32 {
    count.checked_add_signed(by).expect("a task left the rule counts twice")
}

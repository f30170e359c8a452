//! The nodes that have each value of a label, for the keys that waiting asks select by.

use rpds::RedBlackTreeSetSync;

use super::Slot;
use crate::model::{Constraints, Name, NameMap, NodeSpec, NodeTerm};

/// Asks can name any number of keys, and each costs memory for every node.
const KEYS_MAX: usize = 64;

type Nodes = RedBlackTreeSetSync<Slot>;

#[derive(Clone, Default)]
pub(super) struct ByLabel(NameMap<NameMap<Nodes>>);

impl ByLabel {
    /// Returns whether the key is new, so that every node must be [filed](Self::file) again.
    pub fn watch(&mut self, key: &Name) -> bool {
        let is_new = !self.0.contains_key(key) && self.0.size() < KEYS_MAX;
        if is_new {
            self.0.insert_mut(key.clone(), NameMap::default());
        }
        is_new
    }

    pub fn file(&mut self, slot: Slot, node: &NodeSpec, is_there: bool) {
        for (key, value) in node.labels.iter().take(if self.0.is_empty() { 0 } else { usize::MAX })
        {
            let Some(by_value) = self.0.get_mut(key) else { continue };
            let mut nodes = by_value.get(value).cloned().unwrap_or_default();
            match is_there {
                true => nodes.insert_mut(slot),
                false => drop(nodes.remove_mut(&slot)),
            }
            match nodes.is_empty() {
                true => drop(by_value.remove_mut(value)),
                false => by_value.insert_mut(value.clone(), nodes),
            }
        }
    }

    /// No more than `most` nodes, among which are all that the constraints select.
    pub fn narrow(&self, constraints: &Constraints, most: usize) -> Option<Vec<Slot>> {
        let size = |sets: &Vec<&Nodes>| sets.iter().map(|nodes| nodes.size()).sum::<usize>();
        let selected = constraints.node_selector.iter();
        let selected =
            selected.filter_map(|(key, value)| self.listed(key, std::slice::from_ref(value)));
        let of_term = |term: &NodeTerm| {
            term.listed().filter_map(|(key, values)| self.listed(key, values)).min_by_key(size)
        };
        let terms = constraints.node_affinity.as_ref();
        let by_affinity = terms.and_then(|any| any.iter().map(of_term).collect::<Option<Vec<_>>>());
        let sets = selected.chain(by_affinity.map(|sets| sets.concat())).min_by_key(size);
        let sets = sets.filter(|sets| size(sets) <= most)?;
        let mut slots = Vec::from_iter(sets.into_iter().flatten().copied());
        slots.sort_unstable();
        slots.dedup();
        Some(slots)
    }

    fn listed(&self, key: &Name, values: &[Name]) -> Option<Vec<&Nodes>> {
        let by_value = self.0.get(key)?;
        Some(values.iter().filter_map(|value| by_value.get(value)).collect())
    }
}

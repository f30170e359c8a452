//! Finds the few selectors that could select a task, among any number.

use foldhash::HashMap;

use crate::model::{Identity, Name, Operator, TaskSelector};

/// What a task must have for some selectors to select it.
#[derive(Clone)]
pub(super) enum Anchor {
    /// They select nothing.
    Impossible,
    /// This label, with one of these values. None is listed twice.
    Label(Name, Vec<Name>),
    /// They list no values, so every task is a candidate.
    Loose,
}

/// The keys of a slab, by anchor.
#[derive(Default)]
pub(super) struct SelectorIndex {
    by_label: HashMap<Name, HashMap<Name, Vec<usize>>>,
    loose: Vec<usize>,
}

impl SelectorIndex {
    /// Of the labels that a task needs for all of `selectors`, the one that the fewest others use.
    pub fn anchor_for(&self, selectors: &[TaskSelector]) -> Anchor {
        if selectors.iter().any(|selector| selector.scopes.as_ref().is_some_and(Vec::is_empty)) {
            return Anchor::Impossible;
        }
        let tests = selectors.iter().flat_map(|selector| &selector.labels);
        let listed = tests.filter_map(|test| match &test.operator {
            Operator::In(values) => Some((&test.key, values)),
            _ => None,
        });
        let crowd = |(key, values): &(&Name, &Vec<Name>)| -> usize {
            values.iter().map(|value| 1 + self.under(key, value).len()).sum()
        };
        listed.min_by_key(crowd).map_or(Anchor::Loose, |(key, values)| {
            let mut values = values.clone();
            values.sort_unstable();
            values.dedup();
            Anchor::Label(key.clone(), values)
        })
    }

    pub fn insert(&mut self, entry: usize, anchor: &Anchor) {
        match anchor {
            Anchor::Impossible => {}
            Anchor::Loose => self.loose.push(entry),
            Anchor::Label(key, values) => values.iter().for_each(|value| {
                let by_value = self.by_label.entry(key.clone()).or_default();
                by_value.entry(value.clone()).or_default().push(entry);
            }),
        }
    }

    pub fn remove(&mut self, entry: usize, anchor: &Anchor) {
        match anchor {
            Anchor::Impossible => {}
            Anchor::Loose => self.loose.retain(|other| *other != entry),
            Anchor::Label(key, values) => {
                let Some(by_value) = self.by_label.get_mut(key) else { return };
                for value in values {
                    let entries = by_value.get_mut(value).expect("it was inserted");
                    entries.retain(|other| *other != entry);
                    if entries.is_empty() {
                        by_value.remove(value);
                    }
                }
                if by_value.is_empty() {
                    self.by_label.remove(key);
                }
            }
        }
    }

    /// Each entry that might select the task, once.
    pub fn candidates(&self, task: &Identity) -> impl Iterator<Item = usize> {
        let anchored = task.labels.iter().flat_map(|(key, value)| self.under(key, value));
        anchored.chain(&self.loose).copied()
    }

    fn under(&self, key: &Name, value: &Name) -> &[usize] {
        self.by_label.get(key).and_then(|by_value| by_value.get(value)).map_or(&[], Vec::as_slice)
    }
}

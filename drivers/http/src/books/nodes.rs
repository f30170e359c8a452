use std::collections::BTreeMap;

use foldhash::HashMap;
use longshore_engine::{Name, Resources};
use slab::Slab;

use super::{Moment, Sum};

/// A node's place in [`Nodes`]. Everything on a node ends before it does, so none is ever stale.
pub(crate) type Slot = usize;

pub(crate) struct Node {
    pub name: Name,
    pub slot: Slot,
    pub capacity: Resources,
    pub schedulable: bool,
    /// By asks and placeholders, which number `tasks`.
    pub allocated: Sum,
    pub tasks: u64,
    /// By other schedulers' tasks, which are listed in `foreign`.
    pub occupied: Sum,
    pub foreign: BTreeMap<Name, (Resources, Moment)>,
}

#[derive(Default)]
pub(crate) struct Nodes {
    all: Slab<Node>,
    by_name: HashMap<Name, Slot>,
    in_order: BTreeMap<Name, Slot>,
    pub capacity: Sum,
    pub allocated: Sum,
    pub occupied: Sum,
    pub tasks: u64,
    pub cordoned: usize,
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.at(*self.by_name.get(name)?)
    }

    pub fn at(&self, slot: Slot) -> Option<&Node> {
        self.all.get(slot)
    }

    /// In order of name.
    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.in_order.values().map(|slot| &self.all[*slot])
    }

    /// The resources of the cluster, the most used first.
    pub fn by_scarcity(&self) -> Vec<String> {
        let tenths = |name: &str, all: i64| {
            10 * (i128::from(self.allocated.get(name)) + i128::from(self.occupied.get(name)))
                / i128::from(all)
        };
        let capacity = self.capacity.resources();
        let mut all = Vec::from_iter(capacity.iter().filter(|(_, all)| *all > 0));
        // In steps, so that columns do not swap places at every small change.
        all.sort_by_key(|(name, all)| (-tenths(name, *all), self.allocated.get(name) == 0));
        all.into_iter().map(|(name, _)| name.to_owned()).collect()
    }

    pub(super) fn set(&mut self, name: &Name, capacity: &Resources, schedulable: bool) {
        let slot = self.by_name.get(name).copied().unwrap_or_else(|| self.add(name));
        let node = &mut self.all[slot];
        self.capacity.take(&node.capacity);
        self.capacity.add(capacity);
        self.cordoned = self.cordoned + usize::from(!schedulable) - usize::from(!node.schedulable);
        (node.capacity, node.schedulable) = (capacity.clone(), schedulable);
    }

    pub(super) fn remove(&mut self, name: &Name) {
        let Some(slot) = self.by_name.remove(name) else { return };
        self.in_order.remove(name);
        let node = self.all.remove(slot);
        self.capacity.take(&node.capacity);
        self.occupied.take(&node.occupied.resources());
        self.cordoned -= usize::from(!node.schedulable);
    }

    /// `None` removes the task.
    pub(super) fn set_foreign(
        &mut self,
        node: &Name,
        name: &Name,
        task: Option<(&Resources, Moment)>,
    ) {
        let Some(node) = self.by_name.get(node).map(|slot| &mut self.all[*slot]) else { return };
        if let Some((request, _)) = node.foreign.remove(name) {
            node.occupied.take(&request);
            self.occupied.take(&request);
        }
        if let Some((request, since)) = task {
            node.occupied.add(request);
            self.occupied.add(request);
            node.foreign.insert(name.clone(), (request.clone(), since));
        }
    }

    pub(super) fn slot(&self, name: &str) -> Option<Slot> {
        self.by_name.get(name).copied()
    }

    /// Counts a task in, with `times` 1, or out, with -1.
    pub(super) fn count(&mut self, slot: Slot, request: &Resources, times: i64) {
        self.allocated.add_times(request, times);
        self.tasks = self.tasks.saturating_add_signed(times);
        if let Some(node) = self.all.get_mut(slot) {
            node.allocated.add_times(request, times);
            node.tasks = node.tasks.saturating_add_signed(times);
        }
    }

    fn add(&mut self, name: &Name) -> Slot {
        let slot = self.all.insert(Node {
            name: name.clone(),
            slot: self.all.vacant_key(),
            capacity: Resources::new(),
            schedulable: true,
            allocated: Sum::default(),
            tasks: 0,
            occupied: Sum::default(),
            foreign: BTreeMap::new(),
        });
        self.by_name.insert(name.clone(), slot);
        self.in_order.insert(name.clone(), slot);
        slot
    }
}

impl Node {
    /// What neither our tasks nor another scheduler's hold.
    pub fn free(&self, resource: &str) -> i64 {
        self.capacity
            .get(resource)
            .saturating_sub(self.allocated.get(resource))
            .saturating_sub(self.occupied.get(resource))
    }

    /// Which tenth of its capacity is allocated, from 0 to 9, with the upper bound included.
    pub fn tenth(&self, resource: &str) -> Option<usize> {
        let capacity = i128::from(self.capacity.get(resource));
        let tenfold = 10 * i128::from(self.allocated.get(resource));
        (capacity > 0).then(|| ((tenfold - 1) / capacity).clamp(0, 9) as usize)
    }
}

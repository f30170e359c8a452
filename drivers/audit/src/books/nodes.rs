//! The live nodes, and what is on each.

use std::fmt;

use foldhash::HashMap;
use longshore_engine::{Name, Pools, Resources};

use super::devices::{DeviceUse, Devices, named_devices};
use super::forget;
use super::ledger::{Entry, Ledger, growing, shown};
use crate::violation::{Findings, broken};

#[derive(Debug, Default)]
pub(crate) struct Nodes {
    live: HashMap<Name, Node>,
    added: u64,
}

/// A node as it was when something was put on it. If it is wrongly removed and its name is used
/// again, the refund does not go to its successor.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeRef {
    pub name: Name,
    incarnation: Option<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Node {
    incarnation: u64,
    capacity: Resources,
    pub pools: Pools,
    pub allocated: Ledger,
    allocations: u64,
    pub reservations: u64,
    pub devices: Devices,
    foreign: HashMap<Name, (Resources, Box<[u16]>)>,
    foreign_total: Ledger,
    /// What is being preempted.
    pub leaving: Ledger,
    pub history: History,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    pub starts: u64,
    /// Facts that may have taken room, and new claims on it.
    pub upsets: u64,
}

impl Nodes {
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.live.get(name)
    }

    pub fn resolve(&mut self, node: &NodeRef) -> Option<&mut Node> {
        self.live.get_mut(&node.name).filter(|live| Some(live.incarnation) == node.incarnation)
    }

    pub fn upset(&mut self, node: &NodeRef) {
        if let Some(node) = self.resolve(node) {
            node.history.upsets += 1;
        }
    }

    /// Reports a node that is not live, and then gives a reference that never resolves.
    pub fn refer(&mut self, name: &Name, event: &str, findings: &mut Findings) -> NodeRef {
        let incarnation = self.named(name, event, findings).map(|node| node.incarnation);
        NodeRef { name: name.clone(), incarnation }
    }

    pub fn add(
        &mut self,
        name: &Name,
        (capacity, pools): (&Resources, &Pools),
        findings: &mut Findings,
    ) {
        if self.live.contains_key(name) {
            return broken!(findings, NoOrphans, "node {name} is added while it is live");
        }
        self.added += 1;
        let node = Node {
            incarnation: self.added,
            capacity: capacity.clone(),
            pools: pools.clone(),
            ..Node::default()
        };
        self.live.insert(name.clone(), node);
    }

    pub fn update(
        &mut self,
        name: &str,
        (capacity, pools): (&Resources, &Pools),
        findings: &mut Findings,
    ) {
        if let Some(node) = self.named(name, "node_updated", findings) {
            (node.capacity, node.pools) = (capacity.clone(), pools.clone());
            node.history.upsets += 1;
        }
    }

    pub fn remove(&mut self, name: &str, findings: &mut Findings) {
        let Some(node) = self.named(name, "node_removed", findings) else { return };
        let (allocations, reservations) = (node.allocations, node.reservations);
        let foreign = node.foreign.len();
        if allocations > 0 || reservations > 0 || foreign > 0 {
            broken!(
                findings,
                NoOrphans,
                "node {name} is removed with {allocations} allocations, \
                 {reservations} reservations and {foreign} foreign tasks"
            );
        }
        forget(&mut self.live, name);
    }

    pub fn add_foreign(
        &mut self,
        name: &str,
        task: &Name,
        request: &Resources,
        devices: &[u16],
        findings: &mut Findings,
    ) {
        let Some(node) = self.named(name, "foreign_added", findings) else { return };
        if node.foreign.contains_key(task) {
            return broken!(findings, NoOrphans, "foreign task {task} is already on node {name}");
        }
        let devices =
            named_devices(request, (devices, true), format_args!("foreign task {task}"), findings);
        node.history.upsets += 1;
        node.foreign_total.post(Entry::Charge, request);
        node.devices.post(Entry::Charge, request, &devices);
        node.foreign.insert(task.clone(), (request.clone(), devices));
    }

    pub fn remove_foreign(
        &mut self,
        name: &str,
        task: &str,
        request: &Resources,
        findings: &mut Findings,
    ) {
        let Some(node) = self.named(name, "foreign_removed", findings) else { return };
        let Some((held, devices)) = node.foreign.remove(task) else {
            return broken!(findings, NoOrphans, "foreign task {task} is not on node {name}");
        };
        if !held.iter().eq(request.iter()) {
            broken!(findings, NoOrphans, "foreign task {task} frees {request}, but held {held}");
        }
        node.foreign_total.post(Entry::Refund, &held);
        node.devices.post(Entry::Refund, &held, &devices);
    }

    fn named(&mut self, name: &str, event: &str, findings: &mut Findings) -> Option<&mut Node> {
        let node = self.live.get_mut(name);
        if node.is_none() {
            broken!(findings, NoOrphans, "{event} names node {name}, which is not live");
        }
        node
    }
}

impl Node {
    pub fn post(&mut self, entry: Entry, request: &Resources, devices: &[u16]) {
        self.allocated.post(entry, request);
        self.devices.post(entry, request, devices);
        entry.count(&mut self.allocations);
    }

    /// Whether this fits once what is being preempted has gone.
    pub fn will_have_room(&self, request: &Resources) -> bool {
        request.iter().all(|(name, amount)| {
            let stays =
                self.allocated.get(name) + self.foreign_total.get(name) - self.leaving.get(name);
            stays + i128::from(amount) <= self.capacity.get(name).into()
        })
    }

    /// Checks the node once `request` is charged and, in a swap on this node, `freed` is refunded.
    pub fn check(
        &self,
        request: &Resources,
        freed: Option<&Resources>,
        (devices, before): (&[u16], &DeviceUse),
        what: impl fmt::Display,
        findings: &mut Findings,
    ) {
        let mut gpus_reported = false;
        for resource in growing(request, freed) {
            let used = self.allocated.get(resource) + self.foreign_total.get(resource);
            let capacity = self.capacity.get(resource);
            if used > capacity.into() {
                gpus_reported |= resource == Resources::GPU;
                let (used, capacity) = (shown(resource, used), shown(resource, capacity));
                broken!(
                    findings,
                    NoOvercommit,
                    "{what} to {resource}={used}, over its capacity of {capacity}"
                );
            }
        }
        if !gpus_reported {
            self.devices.check(before, devices, &self.capacity, what, findings);
        }
    }
}

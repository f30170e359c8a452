use std::sync::Arc;

use dashmap::Entry;

use super::{Engine, NodeHandle};
use crate::model::{
    AskRef, Error, EventKind, ForeignSpec, Name, NodeSpec, NodeUpdate, ReleaseReason, Time,
    validate_devices, validate_request,
};
use crate::state::Node;
use crate::sync::{Guard, lock};

/// The true list of what runs on a node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeReport {
    /// What was placed at or after this time may not be in the list yet, and is left alone.
    pub as_of: Time,
    /// This scheduler's tasks.
    pub asks: Vec<AskRef>,
    /// The names of other schedulers' tasks.
    pub foreign: Vec<Name>,
}

impl NodeReport {
    /// A node that ran these asks, and no foreign task, at that time.
    pub fn new(as_of: Time, asks: Vec<AskRef>) -> Self {
        Self { as_of, asks, foreign: Vec::new() }
    }
}

/// How the engine's view of a node differed from a [`NodeReport`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drift {
    /// Asks that had ended unnoticed. They are now released.
    pub released: Vec<AskRef>,
    /// Foreign tasks that had ended unnoticed. They are now removed.
    pub foreign_removed: Vec<Name>,
    /// Listed asks that the engine does not have there. The driver should report them as bound.
    pub unknown: Vec<AskRef>,
}

impl Engine {
    /// Adds a node. Takes a lock on a shard of the node names.
    pub fn add_node(&self, mut spec: NodeSpec) -> Result<NodeHandle, Error> {
        spec.validate()?;
        let table = self.shared.pools.load();
        spec.pools = table.pools_of(&spec.labels);
        let NodeSpec { name, capacity, schedulable, pools, .. } = spec.clone();
        let journals = &self.shared.journals;
        let node = Arc::new(Node::new(journals.ids(1), journals.engine, spec));
        let handle = self.shared.act(|op| {
            let entry = self.shared.nodes.entry(name.clone());
            if let Entry::Occupied(known) = &entry
                && !known.get().is_gone()
            {
                let stopping = known.get().record.load(op.guard).stopping;
                return Err(if stopping { Error::Busy(name) } else { Error::Duplicate(name) });
            }
            op.announce(EventKind::NodeAdded { node: name, capacity, schedulable, pools });
            entry.insert(Arc::clone(&node));
            op.mark_node(&node);
            Ok(NodeHandle(node))
        })?;
        if !Arc::ptr_eq(&table, &self.shared.pools.load()) {
            // A reload has changed the pools, and may have passed this node by.
            let _ = self.update_node(&handle, NodeUpdate::default());
        }
        Ok(handle)
    }

    /// The live node of this name. Takes a lock on a shard of the node names.
    pub fn node(&self, name: &str) -> Result<NodeHandle, Error> {
        let node = self.shared.nodes.get(name).map(|node| Arc::clone(&node));
        node.filter(|node| !node.is_gone())
            .map(NodeHandle)
            .ok_or_else(|| Error::UnknownNode(name.into()))
    }

    /// Resizes, relabels, taints, cordons or opens a node. Changes to one node take turns.
    pub fn update_node(
        &self,
        NodeHandle(node): &NodeHandle,
        update: NodeUpdate,
    ) -> Result<(), Error> {
        self.check_owner(node.engine)?;
        let _turn = lock(&node.edits);
        self.shared.act(|op| {
            let record = node.record.load(op.guard);
            let mut spec = update.applied_to(node.spec(record));
            spec.validate()?;
            spec.pools = self.shared.pools.load().pools_of(&spec.labels);
            if spec == **node.spec(record)
                && spec.pools.is_same(&node.spec(record).pools)
                && !record.stopping
            {
                return Ok(());
            }
            op.update_node(node, spec).map_err(|_| Error::UnknownNode(node.name.clone()))
        })
    }

    /// Removes a node and releases what it holds. Returns `false` if that was already asked for.
    /// Lock-free.
    pub fn remove_node(&self, NodeHandle(node): &NodeHandle) -> bool {
        self.owns(node.engine) && self.shared.act(|op| op.stop_node(node))
    }

    /// Records another scheduler's task on a node, or a change to it: a [`ForeignSpec`], or just
    /// its size. It belongs to no queue and is never refused. Changes to one node take turns.
    pub fn set_foreign(
        &self,
        node: &NodeHandle,
        name: &str,
        task: impl Into<ForeignSpec>,
    ) -> Result<(), Error> {
        let task = task.into();
        validate_request("request", &task.request)?;
        validate_devices(&task.request, &task.devices)?;
        self.edit_foreign(node, name, Some(&task)).map(drop)
    }

    /// Forgets another scheduler's task. Returns `false` if it was not there. Changes to one node
    /// take turns.
    pub fn remove_foreign(&self, node: &NodeHandle, name: &str) -> bool {
        self.edit_foreign(node, name, None).unwrap_or(false)
    }

    /// Frees what the engine has on a node and the node itself does not, which mends a lost
    /// message. Placeholders that exist only in the engine are left alone.
    pub fn reconcile_node(&self, handle: &NodeHandle, report: &NodeReport) -> Drift {
        if !self.owns(handle.0.engine) {
            return Drift::default();
        }
        let guard = &Guard::pin();
        let record = handle.0.record.load(guard);
        let mut listed: std::collections::BTreeSet<_> = report.asks.iter().cloned().collect();
        let mut drift = Drift::default();
        for ask in Vec::from_iter(handle.0.running(guard)).into_iter().rev() {
            let is_a_task = !ask.is_placeholder() || self.shared.confirm_within.is_some();
            let is_old = ask.seat.load(guard).is_some_and(|seat| seat.since < report.as_of);
            let has_ended = !listed.remove(&ask.reference())
                && is_a_task
                && is_old
                && !ask.word.load().confirmed;
            if has_ended
                && self.shared.act(|op| op.confirm(ask) || op.end(ask, ReleaseReason::Removed))
            {
                drift.released.push(ask.reference());
            }
        }
        for (name, task) in record.foreign() {
            let has_ended = task.since < report.as_of && !report.foreign.contains(name);
            if has_ended && self.remove_foreign(handle, name) {
                drift.foreign_removed.push(name.clone());
            }
        }
        Drift { unknown: listed.into_iter().collect(), ..drift }
    }

    fn edit_foreign(
        &self,
        node: &NodeHandle,
        name: &str,
        task: Option<&ForeignSpec>,
    ) -> Result<bool, Error> {
        let NodeHandle(node) = node;
        self.check_owner(node.engine)?;
        let _turn = lock(&node.edits);
        let edited = self.shared.act(|op| op.set_foreign(node, &name.into(), task));
        edited.map_err(|_| Error::UnknownNode(node.name.clone()))
    }
}

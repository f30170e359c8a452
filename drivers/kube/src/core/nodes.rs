//! Nodes that come, change and go.

use longshore_engine::{Error, Name, NodeSpec, NodeUpdate, Resources};
use longshore_objects::read_node;
use tracing::warn;

use super::Core;
use super::books::Node;
use crate::watched::Object;

impl Core {
    pub(super) fn node_changed(&mut self, object: &Object) {
        let name = &object.key;
        let spec = read_node(&object.json).unwrap_or_else(|error| {
            warn!(node = %name, cause = error.cause, "a node cannot be read, and takes no pods");
            NodeSpec::new(name, Resources::new())
        });
        match self.is_synced {
            true => self.set_node(&object.uid, spec),
            false => drop(self.recovery.nodes.insert(name.clone(), (object.uid.clone(), spec))),
        }
    }

    pub(super) fn set_node(&mut self, uid: &Name, mut spec: NodeSpec) {
        let name = &spec.name.clone();
        let in_scope = self.setup.options.node_selector.matches(&spec.labels);
        if !in_scope {
            // It stays known, since its pods count in affinity and spread.
            (spec.capacity, spec.schedulable) = (Resources::new(), false);
        }
        if self.nodes.get(name).is_some_and(|known| known.uid != *uid) {
            self.node_removed(name);
        }
        let (reported, spec) = (spec.clone(), self.context.complete_node(spec));

        let before = self.nodes.remove(name);
        let handle = match &before {
            Some(known) if known.spec == spec => Ok(known.handle.clone()),
            Some(known) => {
                self.engine.update_node(&known.handle, update(&spec)).map(|()| known.handle.clone())
            }
            None => loop {
                match self.engine.add_node(spec.clone()) {
                    // A reader of the engine is finishing a commit on the node's predecessor.
                    Err(Error::Busy(_)) => std::thread::yield_now(),
                    added => break added,
                }
            },
        };
        let handle = handle.expect("the node was checked when it was read");
        let node = Node { uid: uid.clone(), handle, reported, spec, in_scope };
        if before.as_ref().is_none_or(|before| before.spec != node.spec) {
            self.expect_more_after(before.as_ref(), &node);
        }
        self.nodes.insert(name.clone(), node);
        self.devices.has_new_node |= before.is_none();
        if before.is_none() && self.is_synced {
            self.ledger.pods_on(name).iter().for_each(|key| self.settle(key));
        }
    }

    /// Its pods stay in the books and the ledger, and count again if it comes back.
    pub(super) fn node_removed(&mut self, name: &Name) {
        self.recovery.nodes.remove(name);
        if let Some(node) = self.nodes.remove(name) {
            self.engine.remove_node(&node.handle);
            self.context.forget_node(name);
            self.follow_events();
        }
    }

    pub(super) fn refresh_node(&mut self, name: &Name) {
        let Some(node) = self.nodes.get_mut(name) else { return };
        node.spec = self.context.complete_node(node.reported.clone());
        let updated = self.engine.update_node(&node.handle, update(&node.spec));
        updated.expect("the node is live, and was checked when it was read");
    }

    /// Whether facts have taken the node past its capacity in the engine.
    pub(super) fn is_overcommitted(&self, name: &str) -> bool {
        self.nodes.get(name).is_some_and(|node| !node.handle.used().within(&node.spec.capacity))
    }
}

fn update(spec: &NodeSpec) -> NodeUpdate {
    let mut update = NodeUpdate::default();
    update.capacity = Some(spec.capacity.clone());
    update.labels = Some(spec.labels.clone());
    update.taints = Some(spec.taints.clone());
    update.schedulable = Some(spec.schedulable);
    update.devices = Some(spec.devices.clone());
    update.attachment_limits = Some(spec.attachment_limits.clone());
    update
}

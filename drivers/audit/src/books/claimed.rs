//! Who holds each of the devices that nodes list. No commit may give one to a second task.

use std::collections::HashMap;

use longshore_engine::{EventKind, Name};

use crate::violation::{Findings, broken};

/// An app and an ask, or a node and a foreign task.
type Holder = (bool, Name, Name);

#[derive(Debug, Default)]
pub(crate) struct Claimed {
    by_node: HashMap<Name, Vec<(u16, Holder)>>,
    node_of: HashMap<Holder, Name>,
}

impl Claimed {
    pub fn apply(&mut self, event: &EventKind, findings: &mut Findings) {
        match event {
            EventKind::Allocated { app, ask, node, claimed, replaces, recovered, .. } => {
                replaces.iter().for_each(|placeholder| self.free(true, app, placeholder));
                let mut held = self.by_node.get(node).into_iter().flatten().filter(|_| !recovered);
                if !claimed.is_empty()
                    && let Some((number, (_, _, other))) =
                        held.find(|(number, _)| claimed.contains(number))
                {
                    broken!(
                        findings,
                        NoOvercommit,
                        "{app}/{ask} takes device {number} of node {node}, which {other} holds"
                    );
                }
                self.take((true, app, ask), node, claimed);
            }
            EventKind::ForeignAdded { node, name, claimed, .. } => {
                self.take((false, node, name), node, claimed)
            }
            EventKind::Released { app, ask, .. } => self.free(true, app, ask),
            EventKind::ForeignRemoved { node, name, .. } => self.free(false, node, name),
            EventKind::NodeRemoved { node, .. } => {
                self.by_node
                    .remove(node)
                    .into_iter()
                    .flatten()
                    .for_each(|(_, holder)| drop(self.node_of.remove(&holder)));
            }
            _ => {}
        }
    }

    fn take(&mut self, (is_ask, owner, name): (bool, &Name, &Name), node: &Name, numbers: &[u16]) {
        for number in numbers {
            let holder = (is_ask, owner.clone(), name.clone());
            self.by_node.entry(node.clone()).or_default().push((*number, holder.clone()));
            self.node_of.insert(holder, node.clone());
        }
    }

    fn free(&mut self, is_ask: bool, owner: &Name, name: &Name) {
        if !self.node_of.is_empty()
            && let Some((holder, node)) =
                self.node_of.remove_entry(&(is_ask, owner.clone(), name.clone()))
            && let Some(held) = self.by_node.get_mut(&node)
        {
            held.retain(|(_, other)| *other != holder);
        }
    }
}

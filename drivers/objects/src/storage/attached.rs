//! How many volumes each node has room for.

use std::collections::{BTreeMap, HashMap, HashSet};

use longshore_engine::{AskSpec, Attachment, Name};

use super::Storage;
use super::objects::Limits;
use crate::dependents::Topic;

#[derive(Clone, Debug, Default)]
pub(super) struct Attached {
    pub limits: BTreeMap<Name, Limits>,
    /// The PersistentVolume of each VolumeAttachment.
    pub attachments: PerNode<Option<Name>>,
    /// The volumes of each bound pod, by its UID.
    mounted: PerNode<Vec<Attachment>>,
}

impl Storage {
    /// Records which volumes a pod uses on its node, if it is bound.
    pub fn set_mounted(&mut self, pod: &str, ask: Option<&AskSpec>) -> Vec<Topic> {
        let mounted = ask.and_then(|ask| {
            Some((ask.bound_to.clone()?, ask.constraints.as_ref()?.attachments.clone()))
        });
        self.attached.mounted.set(pod, mounted)
    }

    /// The engine counts the volumes of pods. Those that are attached for no pod come off here.
    pub fn limits(&self, node: &Name, topics: &mut Vec<Topic>) -> Limits {
        topics.push(Topic::Attached(node.clone()));
        let Some(mut limits) = self.attached.limits.get(node).cloned() else {
            return Limits::new();
        };
        let mut counted: HashSet<_> = self.attached.mounted.on(node).flatten().collect();
        for name in self.attached.attachments.on(node).flatten() {
            topics.push(Topic::Volume(name.clone()));
            if let Some(attachment) =
                self.volumes.get(name).and_then(|volume| volume.attachment.as_ref())
                && counted.insert(attachment)
                && let Some(limit) = limits.get_mut(&attachment.driver)
            {
                *limit = limit.saturating_sub(1);
            }
        }
        limits
    }
}

/// Named values, each of which belongs to one node.
#[derive(Clone, Debug, Default)]
pub(super) struct PerNode<T> {
    node_of: HashMap<Name, Name>,
    by_node: HashMap<Name, HashMap<Name, T>>,
}

impl<T> PerNode<T> {
    pub fn set(&mut self, name: &str, value: Option<(Name, T)>) -> Vec<Topic> {
        let mut touched = Vec::new();
        if let Some(node) = self.node_of.remove(name)
            && let Some(values) = self.by_node.get_mut(&node)
        {
            values.remove(name);
            if values.is_empty() {
                self.by_node.remove(&node);
            }
            touched.push(Topic::Attached(node));
        }
        if let Some((node, value)) = value {
            self.node_of.insert(name.into(), node.clone());
            self.by_node.entry(node.clone()).or_default().insert(name.into(), value);
            touched.push(Topic::Attached(node));
        }
        touched
    }

    fn on(&self, node: &str) -> impl Iterator<Item = &T> {
        self.by_node.get(node).into_iter().flat_map(HashMap::values)
    }
}

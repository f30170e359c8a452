//! Remembers what each answer was worked out from, so that a change finds the answers it outdates.

use std::collections::{BTreeSet, HashMap, HashSet};

use longshore_engine::Name;

/// Something that an answer can rest on, whether or not it exists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Topic {
    /// The labels of all namespaces.
    Namespaces,
    /// Whether the quota of this namespace can be read.
    Quota(Name),
    /// By namespace and name, with any volume that is set aside for it.
    Claim(Name, Name),
    Volume(Name),
    Class(Name),
    /// The unclaimed volumes and the published capacity of a class.
    Supply(Name),
    Driver(Name),
    /// A node's volume limits, and what is attached and mounted there.
    Attached(Name),
    /// A PodGroup, by the id of its app.
    Group(Name),
    /// A ResourceClaim, by `namespace/name`.
    DeviceClaim(Name),
    /// Every slice, class and rule of taints.
    Devices,
    /// The devices of a node, or with `None` those that several reach.
    DevicesAt(Option<Name>),
    /// Which sets there are, and what puts a device in one.
    DeviceSets,
    /// Which devices are allocated.
    DevicesTaken,
    /// Every `Topology` and HyperNode.
    Network,
    /// The HyperNodes alone, which give nodes their labels.
    HyperNodes,
}

/// Pods by UID, or nodes by name. One that rests on no topic takes no memory.
#[derive(Clone, Debug, Default)]
pub(super) struct Dependents {
    by_topic: HashMap<Topic, HashSet<Name>>,
    topics: HashMap<Name, Vec<Topic>>,
    stale: BTreeSet<Name>,
}

impl Dependents {
    /// The dependent has a fresh answer, which rests on these topics.
    pub fn note(&mut self, dependent: &Name, topics: Vec<Topic>) {
        self.forget(dependent);
        for topic in &topics {
            self.by_topic.entry(topic.clone()).or_default().insert(dependent.clone());
        }
        if !topics.is_empty() {
            self.topics.insert(dependent.clone(), topics);
        }
    }

    pub fn forget(&mut self, dependent: &str) {
        self.stale.remove(dependent);
        for topic in self.topics.remove(dependent).into_iter().flatten() {
            if let Some(dependents) = self.by_topic.get_mut(&topic) {
                dependents.remove(dependent);
                if dependents.is_empty() {
                    self.by_topic.remove(&topic);
                }
            }
        }
    }

    /// Its dependents hear no more of a topic until they have a fresh answer, so a burst of
    /// changes costs no more than one.
    pub fn touch(&mut self, topic: &Topic) {
        self.stale.extend(self.by_topic.remove(topic).into_iter().flatten());
    }

    pub fn take_stale(&mut self) -> Vec<Name> {
        std::mem::take(&mut self.stale).into_iter().collect()
    }
}

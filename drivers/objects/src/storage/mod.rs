//! Claims, volumes and their classes, and what they mean for the pods that mount them.

mod attached;
mod claims;
mod in_tree;
mod mounts;
mod objects;
mod plan;
mod presume;
mod supply;

use std::collections::BTreeMap;

use longshore_engine::Name;

use self::attached::Attached;
pub(super) use self::claims::Consumer;
pub(super) use self::mounts::Mount;
use self::objects::{Capacity, Claim, ClaimKey, Class, Volume, VolumeAttachment};
pub use self::plan::{ClaimPlan, ClaimStep, VolumePlan};
use self::supply::{Capacities, Volumes};
use super::dependents::Topic;
use super::kind::ObjectKind;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

/// Each change returns the topics that it touches.
#[derive(Clone, Debug, Default)]
pub(super) struct Storage {
    claims: BTreeMap<ClaimKey, Claim>,
    volumes: Volumes,
    classes: BTreeMap<Name, Class>,
    capacities: Capacities,
    attached: Attached,
}

impl Storage {
    /// Adds or replaces an object, or removes it if it is `None`.
    pub fn set(
        &mut self,
        kind: ObjectKind,
        key: (Name, Name),
        object: Option<&Node>,
    ) -> Parsed<Vec<Topic>> {
        let (namespace, name) = key.clone();
        Ok(match kind {
            ObjectKind::PersistentVolumeClaim => {
                let claim = object.map(Claim::read).transpose()?;
                replace(&mut self.claims, key, claim, |_| {
                    Topic::Claim(namespace.clone(), name.clone())
                })
            }
            ObjectKind::PersistentVolume => {
                self.volumes.set(name, object.map(Volume::read).transpose()?)
            }
            ObjectKind::StorageClass => {
                let class = object.map(Class::read).transpose()?;
                replace(&mut self.classes, key.1, class, |_| Topic::Class(name.clone()))
            }
            ObjectKind::CsiStorageCapacity => {
                let capacity = object.map(Capacity::read).transpose()?;
                replace(&mut self.capacities.published, key, capacity, |each| {
                    Topic::Supply(each.class.clone())
                })
            }
            ObjectKind::CsiDriver => {
                let publishes =
                    object.map(|driver| driver.map("spec")?.flag("storageCapacity", false));
                replace(&mut self.capacities.drivers, key.1, publishes.transpose()?, |_| {
                    Topic::Driver(name.clone())
                })
            }
            ObjectKind::CsiNode => {
                let limits = object.map(objects::limits).transpose()?;
                replace(&mut self.attached.limits, key.1, limits, |_| Topic::Attached(name.clone()))
            }
            ObjectKind::VolumeAttachment => {
                let attachment = object.map(VolumeAttachment::read).transpose()?;
                self.attached
                    .attachments
                    .set(&name, attachment.map(|each| (each.node, each.volume)))
            }
            _ => Vec::new(),
        })
    }
}

/// The topics of the old value and of the new, unless they are equal.
fn replace<K: Ord, V: PartialEq>(
    map: &mut BTreeMap<K, V>,
    key: K,
    new: Option<V>,
    topic: impl Fn(&V) -> Topic,
) -> Vec<Topic> {
    let old = map.remove(&key);
    let touched = old.iter().chain(&new).filter(|_| old != new).map(topic).collect();
    map.extend(new.map(|new| (key, new)));
    touched
}

//! Dynamic Resource Allocation.
//!
//! A node's own devices are part of its room in the engine. Those that several nodes reach go through
//! the engine's pools of volumes, which give each to one claim in the whole cluster.

mod claim;
mod inventory;
mod needs;
mod plan;
mod selector;
mod slice;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;
use longshore_engine::{Name, NodeSpec};

pub use self::claim::FINALIZER;
pub(crate) use self::claim::PodClaim;
use self::claim::{Claim, Spec};
use self::inventory::Inventory;
pub use self::plan::{Assignment, DeviceStep, Holding, Placed};
pub use self::slice::DeviceId;
use self::slice::{Slice, TaintRule};
use crate::dependents::Topic;
use crate::kind::ObjectKind;

/// Sets that no claim uses are kept up to this many, as their next use would update every node.
const IDLE_SETS_MAX: usize = 64;

#[derive(Clone, Debug, Default)]
pub(crate) struct Devices {
    inventory: Inventory,
    /// By `namespace/name`.
    claims: HashMap<Name, Arc<Claim>>,
    templates: HashMap<Name, Arc<Spec>>,
    /// The claims that have each device. Only another scheduler's mistake makes that two.
    taken: HashMap<DeviceId, Vec<Name>>,
    sets_in_use: usize,
    /// No controller makes claims of templates, or frees them.
    pub is_simulated: bool,
    /// The UIDs of the pods that a simulation schedules. Only they ever give devices back there.
    pub simulated_pods: HashSet<Name>,
}

/// What counts the devices of a class, as in a ResourceQuota.
fn resource_of(class: &str) -> Name {
    format_args!("{class}.deviceclass.resource.k8s.io/devices").into()
}

impl Devices {
    /// Adds or replaces an object, or removes it if it is `None`. Returns the topics that it touches.
    pub fn set(
        &mut self,
        kind: ObjectKind,
        (namespace, name): (Name, Name),
        object: Option<&Node>,
    ) -> Parsed<Vec<Topic>> {
        let key = Name::from(format_args!("{namespace}/{name}"));
        match kind {
            ObjectKind::ResourceSlice => {
                return Ok(self.inventory.set_slice(name, object.map(Slice::read).transpose()?));
            }
            ObjectKind::ResourceClaim => {
                return Ok(self.set_claim(key, object.map(Claim::read).transpose()?));
            }
            ObjectKind::ResourceClaimTemplate => {
                self.templates.remove(&key);
                self.templates.extend(
                    object
                        .map(|it| Spec::read(it.need("spec")?.map("spec")?))
                        .transpose()?
                        .map(|spec| (key, Arc::new(spec))),
                );
                return Ok(Vec::new());
            }
            ObjectKind::DeviceClass => {
                self.inventory.classes.remove(&name);
                self.inventory.classes.extend(
                    object
                        .map(|it| claim::selectors(it.map("spec")?))
                        .transpose()?
                        .map(|all| (name, all)),
                );
            }
            _ => {
                self.inventory.taint_rules.remove(&name);
                self.inventory
                    .taint_rules
                    .extend(object.map(TaintRule::read).transpose()?.map(|rule| (name, rule)));
            }
        }
        self.inventory.forget_surveys();
        Ok(vec![Topic::Devices, Topic::DeviceSets])
    }

    fn set_claim(&mut self, key: Name, new: Option<Claim>) -> Vec<Topic> {
        let devices = |claim: Option<&Claim>| {
            Vec::from_iter(
                claim
                    .and_then(|it| it.allocation.as_ref())
                    .into_iter()
                    .flat_map(|it| &it.devices)
                    .map(|(_, id)| id.clone()),
            )
        };
        let (freed, given) = (devices(self.claims.remove(&key).as_deref()), devices(new.as_ref()));
        for id in &freed {
            if self.taken.get_mut(id).is_some_and(|all| {
                all.retain(|other| *other != key);
                all.is_empty()
            }) {
                self.taken.remove(id);
            }
        }
        given.iter().for_each(|id| self.taken.entry(id.clone()).or_default().push(key.clone()));
        self.claims.extend(new.map(|claim| (key.clone(), Arc::new(claim))));
        if self.inventory.set_count() > 2 * self.sets_in_use + IDLE_SETS_MAX && !self.is_simulated {
            let requests = self.claims.values().flat_map(|claim| &claim.spec.requests);
            let used: HashSet<_> =
                requests.flat_map(|it| &it.choices).map(|choice| &*choice.set).collect();
            self.inventory.keep_sets(|set| used.contains(set));
            self.sets_in_use = self.inventory.set_count();
        }
        [Topic::DeviceClaim(key)]
            .into_iter()
            .chain((freed != given).then_some(Topic::DevicesTaken))
            .collect()
    }

    pub fn equip(&mut self, node: &mut NodeSpec, topics: &mut Vec<Topic>) {
        self.inventory.equip(node, topics);
    }

    fn is_for_a_simulated_pod(&self, claim: &Claim) -> bool {
        claim.reserved_for.first().is_some_and(|uid| self.simulated_pods.contains(uid))
    }

    /// For a simulation: nobody gets the devices that will never be given back.
    pub fn bar_others(&self, node: &mut NodeSpec) {
        let is_others = |key: &Name| !self.is_for_a_simulated_pod(&self.claims[key]);
        for device in &mut node.devices {
            let holders = self
                .inventory
                .numbered(&node.name, device.number)
                .and_then(|id| self.taken.get(id));
            if holders.is_some_and(|all| all.iter().any(is_others)) {
                device.barred.append(&mut device.sets);
            }
        }
    }

    pub fn forget_node(&mut self, node: &str) {
        self.inventory.forget_node(node);
    }

    /// What the last questions have outdated.
    pub fn take_touched(&mut self) -> Vec<Topic> {
        std::mem::take(&mut self.inventory.touched)
    }
}

//! What is left to write for a placed pod's claims, and what an allocated claim holds.

use longshore_documents::report::quoted;
use longshore_engine::{
    DevicePick, DeviceRequest, Name, NodeSpec, NodeTerm, Operator, Resources, VolumeChoice,
};

use super::claim::{Claim, DEVICES_MAX, PodClaim};
use super::needs::{part_name, request_name};
use super::slice::{DeviceId, Reach};
use super::{Devices, resource_of};
use crate::pod::Pod;

/// The API's limit.
const CONSUMERS_MAX: usize = 256;

/// What the engine has chosen for a pod.
#[derive(Clone, Copy, Debug)]
pub struct Placed<'a> {
    /// Its node.
    pub node: &'a NodeSpec,
    /// What it asked for at that time.
    pub requests: &'a [DeviceRequest],
    /// What it got of the node's own devices.
    pub picks: &'a [DevicePick],
    /// And of those that several nodes reach.
    pub choices: &'a [VolumeChoice],
}

/// The next write to a claim.
#[derive(Clone, Debug, PartialEq)]
pub enum DeviceStep {
    /// Add the [finalizer](super::FINALIZER).
    Protect,
    /// Write these devices, the nodes that reach them all, and the pod.
    Allocate(Vec<Assignment>, Option<NodeTerm>),
    /// Add the pod to `reservedFor`.
    Reserve,
}

/// One device of an allocation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Assignment {
    /// `request`, or `request/subrequest`.
    pub request: Name,
    /// The class that this names.
    pub class: Name,
    /// The device.
    pub id: DeviceId,
    /// It is for `adminAccess`.
    pub is_admin: bool,
}

/// What an allocated claim takes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Holding {
    /// The one node that can use it, if there is only one.
    pub node: Option<Name>,
    /// Its devices' numbers there.
    pub numbers: Vec<u16>,
    /// Their count by class.
    pub amounts: Resources,
    /// The UIDs of the pods that may use it. The first is charged.
    pub reserved_for: Vec<Name>,
    /// A scheduler has allocated it, and so may free it.
    pub is_protected: bool,
}

impl Devices {
    pub fn allocated_claims(&self) -> Vec<Name> {
        self.claims
            .iter()
            .filter(|(_, claim)| claim.allocation.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }

    pub fn holding(&mut self, key: &str) -> Option<Holding> {
        let claim = self.claims.get(key)?;
        let (allocation, mut amounts) = (claim.allocation.as_ref()?, Resources::new());
        for choice in
            allocation.devices.iter().filter_map(|(name, _)| claim.spec.choice_named(name))
        {
            let resource = resource_of(&choice.set.class);
            amounts.set(&resource, amounts.get(&resource) + 1);
        }
        let named = allocation.nodes.iter().flatten().flat_map(|term| &term.name).find_map(
            |test| match test {
                Operator::In(names) => names.first().cloned(),
                _ => None,
            },
        );
        let node = named.or_else(|| {
            allocation.devices.iter().find_map(|(_, id)| match self.inventory.find(id)?.reach {
                Reach::Node(node) => Some(node),
                Reach::Shared(_) => None,
            })
        });
        let is_own = |id: &&DeviceId| {
            self.inventory.find(id).is_none_or(|it| matches!(it.reach, Reach::Node(_)))
        };
        let own = Vec::from_iter(allocation.devices.iter().map(|(_, id)| id).filter(is_own));
        let numbers = node.iter().flat_map(|node| own.iter().map(move |id| (node, id)));
        let numbers = numbers.map(|(node, id)| self.inventory.number_of(node, id)).collect();
        Some(Holding {
            node,
            numbers,
            amounts,
            reserved_for: claim.reserved_for.clone(),
            is_protected: claim.is_protected,
        })
    }

    /// The first claim that is not ready for the pod, or why the pod must be placed again.
    pub fn next_step(
        &mut self,
        pod: &Pod,
        placed: Placed<'_>,
    ) -> Result<Option<(Name, DeviceStep)>, String> {
        let mut first = None;
        for found in self.claims_of(pod, &mut Vec::new()) {
            let (named, key, claim) = found?;
            let refusal = |what| format!("its resource claim {} {what}", quoted(&named.name));
            let step = match &claim.allocation {
                Some(it)
                    if it
                        .nodes
                        .as_ref()
                        .is_some_and(|any| !any.iter().any(|term| term.holds(placed.node))) =>
                {
                    return Err(refusal("has devices that the node cannot reach"));
                }
                Some(_) if claim.reserved_for.contains(&pod.uid) => continue,
                Some(_) if claim.reserved_for.len() >= CONSUMERS_MAX => {
                    return Err(refusal("has as many pods as it may"));
                }
                Some(_) => DeviceStep::Reserve,
                None => {
                    let step = self
                        .allocate((named, &key, &claim), placed)
                        .ok_or_else(|| refusal("can no longer get the devices that were chosen"))?;
                    if claim.is_protected { step } else { DeviceStep::Protect }
                }
            };
            first.get_or_insert((key, step));
        }
        Ok(first)
    }

    fn allocate(
        &mut self,
        (named, key, claim): (&PodClaim, &Name, &Claim),
        placed: Placed<'_>,
    ) -> Option<DeviceStep> {
        let (mut all, mut nodes, mut is_local) = (Vec::new(), NodeTerm::default(), false);
        for request in &claim.spec.requests {
            let mut chosen = Vec::new();
            if let Some(position) =
                placed.requests.iter().position(|it| it.name == request_name(named, request))
            {
                for pick in placed.picks.iter().filter(|pick| usize::from(pick.request) == position)
                {
                    let set = &placed.requests[position].choices.get(usize::from(pick.choice))?.set;
                    placed
                        .node
                        .devices
                        .iter()
                        .find(|it| it.number == pick.number && it.sets.contains(set))?;
                    chosen.push((
                        request.choices.get(usize::from(pick.choice))?,
                        self.inventory.numbered(&placed.node.name, pick.number)?.clone(),
                    ));
                    is_local = true;
                }
            } else {
                let (choice, survey) =
                    (&request.choices[0], self.inventory.survey(&request.choices[0].set).1);
                for part in 0..choice.count? {
                    let name = placed
                        .choices
                        .iter()
                        .find(|it| it.claim == part_name(key, request, part))?
                        .volume
                        .as_ref()?;
                    let device = survey.shared.iter().find(|device| device.id.name() == *name)?;
                    if let Reach::Shared(Some(any)) = &device.reach {
                        let term = any.iter().find(|term| term.holds(placed.node))?;
                        nodes.labels.extend(Vec::from_iter(
                            term.labels.iter().filter(|it| !nodes.labels.contains(it)).cloned(),
                        ));
                        nodes.name.extend(Vec::from_iter(
                            term.name.iter().filter(|it| !nodes.name.contains(it)).cloned(),
                        ));
                    }
                    is_local |= device.binds_to_node;
                    chosen.push((choice, device.id.clone()));
                }
            }
            if chosen.is_empty()
                || (!request.is_admin && chosen.iter().any(|(_, id)| self.taken.contains_key(id)))
            {
                return None;
            }
            all.extend(chosen.into_iter().map(|(choice, id)| Assignment {
                request: choice.name.clone(),
                class: choice.set.class.clone(),
                id,
                is_admin: request.is_admin,
            }));
        }
        if is_local {
            nodes = NodeTerm {
                labels: Vec::new(),
                name: vec![Operator::In(vec![placed.node.name.clone()])],
            };
        }
        (all.len() <= DEVICES_MAX as usize)
            .then(|| DeviceStep::Allocate(all, Some(nodes).filter(|it| *it != NodeTerm::default())))
    }
}

//! The last look at a placed pod's volumes, and what is left to do about them.

use longshore_engine::{Name, NodeSpec, NodeTerm, VolumeChoice};

use super::Storage;
use super::claims::{Claims, Consumer, full_name};
use super::objects::Volume;
use crate::diagnostic::Diagnostic;
use crate::report::quoted;
use crate::tree::read_object;

/// The claims that must be bound before their pod is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VolumePlan {
    /// Where the pod is placed.
    pub node: NodeSpec,
    /// That of the pod and its claims.
    pub namespace: Name,
    /// At least one.
    pub claims: Vec<ClaimPlan>,
}

/// How one claim gets its volume.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClaimPlan {
    /// The claim's name.
    pub name: Name,
    /// Its UID.
    pub uid: Name,
    /// The PersistentVolume that it takes, or `None` if its provisioner is to make one.
    pub volume: Option<Name>,
}

impl VolumePlan {
    /// Whether the node can reach a PersistentVolume, given as JSON.
    pub fn reaches(&self, volume: &str) -> Result<bool, Diagnostic> {
        let (volume, _) =
            read_object("PersistentVolume", volume, |object, _| Volume::read(object))?;
        Ok(volume.reaches(&self.node))
    }
}

impl Volume {
    fn reaches(&self, node: &NodeSpec) -> bool {
        each_holds(self.node_affinity.as_slice(), node)
    }
}

fn each_holds(lists: &[Vec<NodeTerm>], node: &NodeSpec) -> bool {
    lists.iter().all(|any| any.iter().any(|term| term.holds(node)))
}

impl Storage {
    pub fn plan(
        &self,
        pod: Consumer<'_>,
        node: &NodeSpec,
        chosen: &[VolumeChoice],
    ) -> Result<Option<VolumePlan>, String> {
        let Claims { nodes, unbound } = self.claims_of(pod)?;
        if !each_holds(&nodes, node) {
            return Err(format!("its volumes are out of reach of the node {}", quoted(&node.name)));
        }
        let mut claims = Vec::with_capacity(unbound.len());
        for (key, claim, class) in unbound {
            let choice = chosen.iter().find(|choice| choice.claim == full_name(&key));
            let volume = choice
                .and_then(|choice| choice.volume.clone())
                .filter(|_| claim.selected_node.is_none());
            let is_possible = match &volume {
                Some(name) => self
                    .volumes
                    .get(name)
                    .is_some_and(|it| it.suits(&key, &claim) && it.reaches(node)),
                None => self
                    .capacities
                    .provision(&claim, &class)
                    .is_some_and(|lists| each_holds(&lists, node)),
            };
            if !is_possible {
                let [claim, node] = [&key.1, &node.name].map(|name| quoted(name));
                return Err(format!(
                    "the claim {claim} can no longer get its volume on the node {node}"
                ));
            }
            claims.push(ClaimPlan { name: key.1, uid: claim.uid, volume });
        }
        let namespace = pod.namespace.clone();
        Ok((!claims.is_empty()).then(|| VolumePlan { node: node.clone(), namespace, claims }))
    }
}

//! The last look at a placed pod's volumes, and what is left to do about them.

use longshore_engine::{Name, NodeSpec, NodeTerm, VolumeChoice};

use super::Storage;
use super::claims::{Claims, Consumer, full_name};
use super::objects::Volume;

use longshore_documents::report::quoted;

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

/// What is left to do for one claim of a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClaimStep {
    /// Nothing: it is bound to a volume that the node can reach.
    Done,
    /// The volume controller or a provisioner is at work.
    Wait,
    /// Write the claim into this volume's `claimRef`.
    SetAside(Name),
    /// Annotate the claim with the node, for its provisioner.
    SelectNode,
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
    /// An error completes "the claim".
    pub fn claim_step(&self, plan: &VolumePlan, wanted: &ClaimPlan) -> Result<ClaimStep, String> {
        let key = (plan.namespace.clone(), wanted.name.clone());
        let claim = self
            .claims
            .get(&key)
            .filter(|it| it.uid == wanted.uid && !it.deleted)
            .ok_or("was deleted")?;
        match (&claim.volume, &wanted.volume, &claim.selected_node) {
            // A provisioner may have made the volume elsewhere than it was told to.
            (Some(name), ..) if claim.completed => match self.volumes.get(name) {
                Some(volume) if volume.reaches(&plan.node) => Ok(ClaimStep::Done),
                Some(_) => Err(format!(
                    "is bound to the volume {}, which this node cannot reach",
                    quoted(name)
                )),
                None => Ok(ClaimStep::Wait),
            },
            (Some(_), ..) => Ok(ClaimStep::Wait),
            (None, Some(name), _) => {
                match self.volumes.get(name).filter(|it| !it.deleted).map(|it| &it.claim) {
                    Some(None) => Ok(ClaimStep::SetAside(name.clone())),
                    Some(Some((holder, uid)))
                        if *holder == key && uid.as_ref().is_none_or(|uid| *uid == claim.uid) =>
                    {
                        Ok(ClaimStep::Wait)
                    }
                    _ => Err(format!(
                        "cannot have the volume {}, which is no longer free",
                        quoted(name)
                    )),
                }
            }
            (None, None, None) => Ok(ClaimStep::SelectNode),
            (None, None, Some(node)) if *node == plan.node.name => Ok(ClaimStep::Wait),
            (None, None, Some(other)) => {
                Err(format!("is getting a volume for another node, {}", quoted(other)))
            }
        }
    }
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

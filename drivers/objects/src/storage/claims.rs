//! What a pod's volumes take up, and which nodes they leave it.

use longshore_engine::{
    Attachment, Constraints, Name, NodeTerm, Operator, Requirement, Sharing, Token, VolumeClaim,
    VolumePool,
};

use super::mounts::Mount;
use super::objects::{Claim, ClaimKey, Class, Volume};
use super::{Storage, in_tree};
use crate::dependents::Topic;
use longshore_documents::report::quoted;

/// The labels by which old volumes name their zone and region, each with its successor.
const ZONE_LABELS: [[&str; 2]; 2] = [
    ["failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"],
    ["failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"],
];

/// A pod, as far as its volumes go.
#[derive(Clone, Copy)]
pub(crate) struct Consumer<'a> {
    pub uid: &'a Name,
    pub namespace: &'a Name,
    pub name: &'a Name,
    pub mounts: &'a [Mount],
}

impl<'a> Consumer<'a> {
    /// Each claim once, though several volumes may mount it.
    pub(super) fn claims(self) -> Vec<(ClaimKey, &'a Mount)> {
        let key =
            |mount: &'a Mount| Some(((self.namespace.clone(), mount.claim(self.name)?), mount));
        let mut claims: Vec<_> = self.mounts.iter().filter_map(key).collect();
        claims.sort_by(|a, b| a.0.cmp(&b.0));
        claims.dedup_by(|a, b| a.0 == b.0);
        claims
    }
}

/// The state of a pod's claims, if all are fit for use.
pub(super) struct Claims {
    /// What the bound ones ask of a node: some term of every list must hold.
    pub nodes: Vec<Vec<NodeTerm>>,
    /// Those that wait for their first pod, smallest first.
    pub unbound: Vec<(ClaimKey, Claim, Class)>,
}

/// What the engine calls a claim.
pub(super) fn full_name((namespace, name): &ClaimKey) -> Name {
    format_args!("{namespace}/{name}").into()
}

impl Storage {
    /// Adds what a pod takes up wherever it runs. A claim that cannot be found takes up nothing.
    pub fn add_usage(&self, pod: Consumer<'_>, to: &mut Constraints, topics: &mut Vec<Topic>) {
        for mount in pod.mounts {
            match mount {
                Mount::Disk(token) => to.tokens.push(token.clone()),
                Mount::Attached(attachment) => to.attachments.push(attachment.clone()),
                _ => {}
            }
        }
        for (key, mount) in pod.claims() {
            topics.push(Topic::Claim(key.0.clone(), key.1.clone()));
            let Some(claim) = self.claims.get(&key) else { continue };
            if claim.is_for_one_pod() && !matches!(mount, Mount::Ephemeral { .. }) {
                let name = format_args!("claim {}", full_name(&key)).into();
                to.tokens.push(Token { name, sharing: Sharing::AloneInCluster });
            }
            topics.extend(claim.volume.clone().map(Topic::Volume));
            match claim.volume.as_ref().and_then(|volume| self.volumes.get(volume)) {
                Some(volume) => to.attachments.extend(volume.attachment.clone()),
                None => {
                    topics.push(Topic::Class(claim.terms.class()));
                    let class = self.classes.get(&claim.terms.class());
                    let driver =
                        class.and_then(|class| class.provisioner.as_ref()).map(in_tree::driver);
                    to.attachments.extend(
                        driver.map(|driver| Attachment { driver, volume: full_name(&key) }),
                    );
                }
            }
        }
        to.attachments.sort();
        to.attachments.dedup();
    }

    /// Adds what a pod needs in order to start, or says why it can start nowhere.
    /// `topics` already has those of its [usage](Self::add_usage).
    pub fn add_needs(
        &mut self,
        pod: Consumer<'_>,
        to: &mut Constraints,
        topics: &mut Vec<Topic>,
    ) -> Result<(), String> {
        let Claims { nodes, unbound } = self.claims_of(pod)?;
        to.volume_affinity = nodes;
        for (key, claim, class) in unbound {
            topics.push(Topic::Supply(claim.terms.class()));
            topics.extend(class.provisioner.clone().map(Topic::Driver));
            let pool = match claim.selected_node {
                Some(_) => VolumePool::default(),
                None => self.volumes.pool(&key, &claim),
            };
            let mut wanted = VolumeClaim::new(full_name(&key), pool);
            wanted.provision = self.capacities.provision(&claim, &class);
            to.claims.push(wanted);
        }
        Ok(())
    }

    /// What a pod's bound volumes ask of a node, if all its claims are fit for use.
    pub fn reach(&self, pod: Consumer<'_>) -> Vec<Vec<NodeTerm>> {
        self.claims_of(pod).map(|claims| claims.nodes).unwrap_or_default()
    }

    pub(super) fn claims_of(&self, pod: Consumer<'_>) -> Result<Claims, String> {
        let (mut nodes, mut unbound) = (Vec::new(), Vec::new());
        for (key, mount) in pod.claims() {
            let is_ephemeral = matches!(mount, Mount::Ephemeral { .. });
            let refusal = |what: &str| format!("the claim {} {what}", quoted(&key.1));
            let claim =
                usable(self.claims.get(&key), is_ephemeral.then_some(pod.uid)).map_err(refusal)?;
            let class = self.classes.get(&claim.terms.class()).filter(|class| class.waits_for_pod);
            match (&claim.volume, class) {
                (Some(name), _) if claim.completed => {
                    let absent =
                        || refusal(&format!("is bound to {}, which does not exist", quoted(name)));
                    let volume = self.volumes.get(name).ok_or_else(absent)?;
                    nodes.extend(volume.node_affinity.clone());
                    if !is_ephemeral {
                        nodes.extend(zones(volume));
                    }
                }
                (None, Some(class)) => unbound.push((key, claim.clone(), class.clone())),
                _ => return Err(refusal("is not bound yet")),
            }
        }
        unbound.sort_by_key(|(_, claim, _)| claim.terms.bytes);
        Ok(Claims { nodes, unbound })
    }
}

fn usable<'a>(claim: Option<&'a Claim>, owner: Option<&Name>) -> Result<&'a Claim, &'static str> {
    match claim {
        None if owner.is_some() => Err("of an ephemeral volume has not been made yet"),
        None => Err("does not exist"),
        Some(claim) if claim.lost => Err("has lost its volume"),
        Some(claim) if claim.deleted => Err("is being deleted"),
        Some(claim) if owner.is_some_and(|pod| claim.owner.as_ref() != Some(pod)) => {
            Err("was not made for this pod")
        }
        Some(claim) => Ok(claim),
    }
}

/// A node must be in the zones and regions of a volume's labels, unless it has no such label at all.
fn zones(volume: &Volume) -> Vec<Vec<NodeTerm>> {
    let test = |key: &str, operator| Requirement { key: key.into(), operator };
    let term = |labels| NodeTerm { labels, name: Vec::new() };
    let absent = |key: &&str| test(key, Operator::DoesNotExist);
    let mut all = Vec::new();
    for [old, new] in ZONE_LABELS {
        for key in [old, new] {
            let Some(joined) = volume.labels.get(key) else { continue };
            let values: Vec<Name> = joined.split("__").map(Name::from).collect();
            if values.iter().any(|value| value.is_empty()) {
                continue;
            }
            let mut any = vec![term(vec![test(key, Operator::In(values.clone()))])];
            if key == old {
                any.push(term(vec![absent(&old), test(new, Operator::In(values))]));
            }
            any.push(term(ZONE_LABELS.as_flattened().iter().map(absent).collect()));
            all.push(any);
        }
    }
    all
}

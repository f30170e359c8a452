//! One claim's way to its volume, a step at a time.

use std::time::Duration;

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use longshore_engine::Name;
use longshore_formats::{ClaimPlan, VolumePlan};
use serde_json::json;

const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
/// Lets the volume controller take the `claimRef` back if the claim ends up with another volume.
const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";

/// `Display` completes "the claim".
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("was deleted")]
    Deleted,
    #[error("cannot have the volume `{0}`, which is no longer free")]
    VolumeTaken(Name),
    #[error("is getting a volume for another node, `{0}`")]
    OtherNode(String),
    #[error("got no volume on this node: its provisioner gave up")]
    Declined,
    #[error("is bound to the volume `{0}`, which this node cannot reach")]
    OutOfReach(String),
    #[error("cannot be bound, as this instance may no longer write")]
    Fenced,
    #[error("was not bound within {0:?}")]
    Late(Duration),
    #[error("cannot be bound: {}", describe(.0))]
    Request(#[from] kube::Error),
}

fn describe(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error { status.message.clone() } else { error.to_string() }
}

pub(super) struct Binding<'a> {
    pub claim: &'a ClaimPlan,
    plan: &'a VolumePlan,
    api: &'a crate::api::Api,
    claims: Api<PersistentVolumeClaim>,
    volumes: Api<PersistentVolume>,
    /// The wish has been seen in the cluster, so if it is missing now, someone took it out.
    is_written: bool,
}

impl<'a> Binding<'a> {
    pub fn new(api: &'a crate::api::Api, plan: &'a VolumePlan, claim: &'a ClaimPlan) -> Self {
        let client = api.client();
        let claims = Api::namespaced(client.clone(), &plan.namespace);
        Self { claim, plan, api, claims, volumes: Api::all(client.clone()), is_written: false }
    }

    /// Looks at the claim, and writes what is missing. Returns whether it is bound.
    pub async fn advance(&mut self) -> Result<bool, Failure> {
        let is_same = |claim: &PersistentVolumeClaim| {
            claim.metadata.uid.as_deref() == Some(&self.claim.uid)
                && claim.metadata.deletion_timestamp.is_none()
        };
        let claim = self.claims.get_opt(&self.claim.name).await?;
        let claim = claim.filter(is_same).ok_or(Failure::Deleted)?;
        match (claim.spec.as_ref().and_then(|spec| spec.volume_name.as_ref()), &self.claim.volume) {
            (Some(volume), _) if claim.annotations().contains_key(BIND_COMPLETED) => {
                return self.check_reach(volume).await.map(|()| true);
            }
            (Some(_), _) => {}
            (None, Some(volume)) => self.set_aside(volume).await?,
            (None, None) => self.select_node(&claim).await?,
        }
        self.is_written = true;
        Ok(false)
    }

    fn pass_fence(&self) -> Result<(), Failure> {
        self.api.may_write().then_some(()).ok_or(Failure::Fenced)
    }

    /// A provisioner may have made the volume elsewhere than it was told to.
    async fn check_reach(&self, name: &str) -> Result<(), Failure> {
        let volume = json!(self.volumes.get(name).await?).to_string();
        match self.plan.reaches(&volume) {
            Ok(true) => Ok(()),
            _ => Err(Failure::OutOfReach(name.into())),
        }
    }

    async fn set_aside(&self, name: &Name) -> Result<(), Failure> {
        let taken = || Failure::VolumeTaken(name.clone());
        let volume = self.volumes.get_opt(name).await?.ok_or_else(taken)?;
        let (ClaimPlan { name: claim, uid, .. }, namespace) = (self.claim, &self.plan.namespace);
        if let Some(holder) = volume.spec.as_ref().and_then(|spec| spec.claim_ref.as_ref()) {
            let is_ours = holder.name.as_deref() == Some(claim)
                && holder.namespace.as_deref() == Some(namespace)
                && holder.uid.as_ref().is_none_or(|other| other == uid.as_str());
            return if is_ours { Ok(()) } else { Err(taken()) };
        }
        if self.is_written || volume.metadata.deletion_timestamp.is_some() {
            return Err(taken());
        }
        // The version makes this fail if anyone has changed the volume since it was read.
        let patch = json!({
            "metadata": {
                "resourceVersion": volume.resource_version(),
                "annotations": {BOUND_BY_CONTROLLER: "yes"},
            },
            "spec": {"claimRef": {
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "namespace": namespace,
                "name": claim,
                "uid": uid,
            }},
        });
        self.pass_fence()?;
        self.volumes.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    async fn select_node(&self, claim: &PersistentVolumeClaim) -> Result<(), Failure> {
        let node = self.plan.node.name.as_str();
        match claim.annotations().get(SELECTED_NODE) {
            Some(selected) if selected == node => Ok(()),
            Some(other) => Err(Failure::OtherNode(other.clone())),
            None if self.is_written => Err(Failure::Declined),
            None => {
                let patch = Patch::Merge(json!({"metadata": {
                    "resourceVersion": claim.resource_version(),
                    "annotations": {SELECTED_NODE: node},
                }}));
                self.pass_fence()?;
                self.claims.patch(&self.claim.name, &PatchParams::default(), &patch).await?;
                Ok(())
            }
        }
    }
}

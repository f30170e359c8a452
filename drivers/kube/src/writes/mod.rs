//! Each request that changes the cluster. A pod is always named with its UID, so that no write can
//! reach a successor of the same name.

mod eviction;
mod notice;
mod placeholder;

use std::time::Duration;

use longshore_engine::Name;
use longshore_formats::ObjectKind;
use serde_json::{Value, json};
use tokio::time::sleep;

pub(crate) use self::eviction::{Objection, Victim, evict, vet};
pub(crate) use self::notice::Notice;
pub(crate) use self::placeholder::{Blueprint, placeholder_name};
use crate::api::{Api, Condition, Failure, split_key};
use crate::pace::backoff;

/// One object for all its life.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub key: Name,
    pub uid: Name,
}

impl Target {
    fn pod_path(&self, rest: &str) -> String {
        let (namespace, name) = split_key(&self.key);
        format!("/api/v1/namespaces/{namespace}/pods/{name}{rest}")
    }
}

/// What came of a bind.
#[derive(Debug)]
pub(crate) enum Bound {
    Yes,
    /// The pod is gone, or was bound by another request. Its watch will tell.
    Overtaken,
    /// The pod is known to be unbound.
    No(Failure),
}

pub(crate) async fn bind(api: &Api, pod: &Target, node: &str) -> Bound {
    let metadata = json!({"name": split_key(&pod.key).1, "uid": pod.uid});
    let binding = json!({"metadata": metadata, "target": {"kind": "Node", "name": node}});
    // The server gives up before the client does, so no bind lands after it was looked up.
    let failure = match api.post(&pod.pod_path("/binding?timeout=30s"), &binding).await {
        Ok(()) => return Bound::Yes,
        Err(failure @ (Failure::Fenced | Failure::Refused { code: 401 | 403 | 422 | 429, .. })) => {
            return Bound::No(failure);
        }
        Err(failure) => failure,
    };
    // It may have been carried out, so its room is kept until that is known.
    let mut lookups = 0;
    loop {
        match api.get::<Value>(&pod.pod_path("")).await {
            Ok(found) if found["metadata"]["uid"] != *pod.uid => return Bound::Overtaken,
            Ok(found) => {
                return match found["spec"]["nodeName"].as_str() {
                    None => Bound::No(failure),
                    Some(there) if there == node && failure.code() != Some(409) => Bound::Yes,
                    Some(_) => Bound::Overtaken,
                };
            }
            Err(error) if error.code() == Some(404) => return Bound::Overtaken,
            Err(_) => sleep(backoff(lookups, Duration::from_secs(4))).await,
        }
        lookups += 1;
    }
}

/// What a pod that is not bound is told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PodStatus {
    Waiting(Condition),
    Failed(Condition),
}

/// Fails if the pod has changed since `version`, so that a pod which was bound meanwhile is never
/// marked as waiting, or failed.
pub(crate) async fn set_status(
    api: &Api,
    pod: &Target,
    version: &str,
    status: &PodStatus,
    is_first: bool,
) -> Result<(), Failure> {
    let status = match status {
        PodStatus::Failed(Condition { reason, message }) => {
            json!({"phase": "Failed", "reason": reason, "message": message})
        }
        PodStatus::Waiting(Condition { reason, message }) => {
            let mut condition = json!({
                "type": "PodScheduled", "status": "False", "reason": reason, "message": message,
            });
            if is_first {
                condition["lastTransitionTime"] = format!("{:.0}", jiff::Timestamp::now()).into();
            }
            json!({"conditions": [condition]})
        }
    };
    let patch = json!({"metadata": {"uid": pod.uid, "resourceVersion": version}, "status": status});
    api.patch(&pod.pod_path("/status"), &patch).await
}

/// Fails if the group has changed since `version`. Volcano's groups have no status subresource.
pub(crate) async fn set_phase(
    api: &Api,
    group: &Target,
    version: &str,
    phase: &str,
) -> Result<(), Failure> {
    let ((namespace, name), kind) = (split_key(&group.key), ObjectKind::VolcanoPodGroup);
    let path =
        format!("/apis/{}/namespaces/{namespace}/{}/{name}", kind.api_version(), kind.plural());
    let patch = json!({"metadata": {"resourceVersion": version}, "status": {"phase": phase}});
    api.merge(&path, &patch).await
}

pub(crate) async fn create_pod(api: &Api, key: &str, pod: &Value) -> Result<(), Failure> {
    let ((namespace, name), mut pod) = (split_key(key), pod.clone());
    pod["metadata"]["name"] = name.into();
    api.post(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await
}

/// Succeeds if the pod is gone already.
pub(crate) async fn delete_placeholder(api: &Api, pod: &Target) -> Result<(), Failure> {
    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}});
    match api.delete(&pod.pod_path(""), &options).await {
        Err(Failure::Refused { code: 404 | 409, .. }) => Ok(()),
        other => other,
    }
}

//! The request behind each write.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::List;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use longshore_objects::{Condition, ObjectKind};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::api::{Api, Pages};
use crate::failure::Failure;
use crate::pace::backoff;
use crate::watched::split_key;
use crate::writes::{Answer, Objection, PodStatus, Reply, Target, Victim, Write};

const DRY_RUNS_AT_ONCE: usize = 16;

/// `instance` signs Events.
pub(super) async fn send(api: &Api, write: &Write, instance: &str) -> Answer {
    let sent = match write {
        Write::Bind { pod, node, .. } => return bind(api, pod, node).await,
        Write::Vet(victims) => return vet(api, victims).await,
        Write::ListFinished(namespace) => return succeeded(api, namespace).await,
        Write::Prepare { path, patch, .. } => api.merge(path, patch).await,
        Write::Claim { key, patch, .. } => {
            let part = if patch.get("status").is_some() { "/status" } else { "" };
            api.merge(&(ObjectKind::ResourceClaim.path(key) + part), patch).await
        }
        Write::CreatePlaceholder { key, pod, .. } => {
            let ((namespace, name), mut pod) = (split_key(key), Value::clone(pod));
            pod["metadata"]["name"] = name.into();
            api.post(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await
        }
        Write::DeletePlaceholder(pod) => {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}});
            unless(&[404, 409], api.delete(&pod_path(pod, ""), &options).await)
        }
        Write::Evict(eviction) => evict(api, &eviction.pod, "/eviction").await,
        Write::Status { pod, version, status } => {
            let metadata = json!({"uid": pod.uid, "resourceVersion": version});
            api.patch(
                &pod_path(pod, "/status"),
                &json!({"metadata": metadata, "status": status_of(status)}),
            )
            .await
        }
        Write::Event(notice) => {
            let namespace = split_key(&notice.about.key).0;
            api.post(
                &format!("/apis/events.k8s.io/v1/namespaces/{namespace}/events"),
                &notice.body(instance),
            )
            .await
        }
        // Volcano's groups have no status subresource.
        Write::Phase { group, version, phase, .. } => {
            let patch =
                json!({"metadata": {"resourceVersion": version}, "status": {"phase": phase}});
            unless(
                &[404, 409],
                api.merge(&ObjectKind::VolcanoPodGroup.path(&group.key), &patch).await,
            )
        }
        Write::Store { key, data } => {
            let (namespace, name) = split_key(key);
            let all = format!("/api/v1/namespaces/{namespace}/configmaps");
            let map = json!({"metadata": {"name": name}, "data": data});
            match api.put(&format!("{all}/{name}"), &map).await {
                Err(failure) if failure.code() == Some(404) => api.post(&all, &map).await,
                stored => stored,
            }
        }
    };
    sent.map(|()| Reply::Done)
}

/// These codes say that there is nothing left to do.
fn unless(codes: &[u16], sent: Result<(), Failure>) -> Result<(), Failure> {
    sent.or_else(|failure| {
        failure.code().filter(|code| codes.contains(code)).map(drop).ok_or(failure)
    })
}

fn pod_path(pod: &Target, rest: &str) -> String {
    let (namespace, name) = split_key(&pod.key);
    format!("/api/v1/namespaces/{namespace}/pods/{name}{rest}")
}

async fn bind(api: &Api, pod: &Target, node: &str) -> Answer {
    let metadata = json!({"name": split_key(&pod.key).1, "uid": pod.uid});
    let binding = json!({"metadata": metadata, "target": {"kind": "Node", "name": node}});
    let failure = match api.post(&pod_path(pod, "/binding"), &binding).await {
        Ok(()) => return Ok(Reply::Done),
        Err(failure @ (Failure::Fenced | Failure::Refused { code: 401 | 403 | 422 | 429, .. })) => {
            return Err(failure);
        }
        Err(failure) => failure,
    };
    // It may have been carried out, so its room is kept until that is known.
    let mut lookups = 0;
    loop {
        match api.get::<Value>(&pod_path(pod, "")).await {
            Ok(found) if found["metadata"]["uid"] != *pod.uid => return Ok(Reply::Overtaken),
            Ok(found) => {
                return match found["spec"]["nodeName"].as_str() {
                    None => Err(failure),
                    Some(there) if there == node && failure.code() != Some(409) => Ok(Reply::Done),
                    Some(_) => Ok(Reply::Overtaken),
                };
            }
            Err(error) if error.code() == Some(404) => return Ok(Reply::Overtaken),
            Err(_) => sleep(backoff(lookups, Duration::from_secs(4))).await,
        }
        lookups += 1;
    }
}

fn status_of(status: &PodStatus) -> Value {
    let (PodStatus::Failed(Condition { reason, message })
    | PodStatus::Waiting { why: Condition { reason, message }, .. }) = status;
    let mut condition =
        json!({"type": "PodScheduled", "status": "False", "reason": reason, "message": message});
    match status {
        // An autoscaler would go on buying nodes for a pod that kept `Unschedulable`.
        PodStatus::Failed(_) => {
            json!({"phase": "Failed", "reason": reason, "message": message, "conditions": [condition]})
        }
        PodStatus::Waiting { is_first, nominated, .. } => {
            if *is_first {
                condition["lastTransitionTime"] = format!("{:.0}", jiff::Timestamp::now()).into();
            }
            json!({"conditions": [condition], "nominatedNodeName": nominated})
        }
    }
}

async fn evict(api: &Api, pod: &Target, path: &str) -> Result<(), Failure> {
    let (namespace, name) = split_key(&pod.key);
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    });
    unless(&[404], api.post(&pod_path(pod, path), &eviction).await)
}

/// An instance that may not write makes no dry runs, and only counts.
async fn vet(api: &Api, victims: &[Victim]) -> Answer {
    let mut objection = Objection::default();
    if api.may_write() {
        let dry_run = |Victim { pod, .. }| {
            let api = api.clone();
            async move { (evict(&api, &pod, "/eviction?dryRun=All").await, pod.key) }
        };
        let mut answers = stream::iter(victims.to_vec()).map(dry_run).buffered(DRY_RUNS_AT_ONCE);
        while let Some((answer, key)) = answers.next().await {
            answer.unwrap_or_else(|failure| objection.refuse(key, failure));
        }
    }
    let namespaces: BTreeSet<_> = victims.iter().map(|each| each.identity.scope.clone()).collect();
    for namespace in namespaces {
        let path = format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets");
        match api.get::<List<PodDisruptionBudget>>(&path).await {
            Ok(list) => objection.count(list.items, victims),
            Err(failure) => objection.cause = format!("cannot read disruption budgets: {failure}"),
        }
    }
    Ok(if objection.cause.is_empty() { Reply::Done } else { Reply::Objection(objection) })
}

async fn succeeded(api: &Api, namespace: &str) -> Answer {
    let pages = Pages::of(&format!("/api/v1/namespaces/{namespace}/pods"));
    let (mut pages, mut all) = (pages.selecting("status.phase=Succeeded"), Vec::new());
    while let Some(page) = pages.next(api).await? {
        all.extend(page);
    }
    Ok(Reply::Pods(all))
}

//! The first look at a watched Pod. It is cheap, and tells whether the rest must be read again.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use jiff::Timestamp;
use longshore_engine::{Name, Time};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::pod::Phase;

/// What changes in the course of a pod's life.
#[derive(Debug)]
#[non_exhaustive]
pub struct PodHead {
    /// `namespace/name`.
    pub key: Name,
    /// Its UID.
    pub uid: Name,
    /// Its `resourceVersion`.
    pub version: Name,
    /// When it was made.
    pub created: Time,
    /// The end of the second in which it was bound, if its status says.
    pub bound: Option<Time>,
    /// When any of its conditions last changed. For a pod that has finished, that is its end.
    pub changed: Option<Time>,
    /// The scheduler that it asks for.
    pub scheduler: Name,
    /// Where it is bound.
    pub node: Option<Name>,
    /// Where its scheduler is making room for it.
    pub nominated: Option<Name>,
    /// How far it has got.
    pub phase: Phase,
    /// Whether it passes its probes.
    pub is_ready: bool,
    /// The `PodScheduled` condition, if it is false.
    pub condition: Option<Condition>,
    /// Changes with anything that the pod's ask depends on, apart from its node.
    pub fingerprint: u64,
    /// The whole, for a [`PodReader`](crate::PodReader).
    pub json: Box<str>,
}

/// Why a pod is not scheduled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Condition {
    /// One word, for programs.
    pub reason: Name,
    /// The same for people.
    pub message: String,
}

#[derive(Deserialize)]
struct Pod<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    #[serde(borrow)]
    spec: BTreeMap<&'a str, &'a RawValue>,
    #[serde(borrow, default)]
    status: Status<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    name: Name,
    namespace: Name,
    uid: Name,
    resource_version: Name,
    creation_timestamp: Option<Timestamp>,
    #[serde(borrow)]
    deletion_timestamp: Option<&'a RawValue>,
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    phase: Name,
    resize: Name,
    nominated_node_name: Option<Name>,
    #[serde(borrow)]
    resources: Option<&'a RawValue>,
    #[serde(borrow)]
    allocated_resources: Option<&'a RawValue>,
    #[serde(borrow)]
    resource_claim_statuses: Option<&'a RawValue>,
    conditions: Vec<AnyCondition>,
    #[serde(borrow)]
    container_statuses: Vec<ContainerStatus<'a>>,
    #[serde(borrow)]
    init_container_statuses: Vec<ContainerStatus<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AnyCondition {
    last_transition_time: Option<Timestamp>,
    r#type: Name,
    status: Name,
    reason: Name,
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContainerStatus<'a> {
    #[serde(borrow)]
    resources: Option<&'a RawValue>,
    #[serde(borrow)]
    allocated_resources: Option<&'a RawValue>,
}

impl Pod<'_> {
    fn text(&self, field: &str) -> serde_json::Result<Name> {
        self.spec.get(field).map_or(Ok(Name::default()), |raw| serde_json::from_str(raw.get()))
    }

    fn fingerprint(&self) -> u64 {
        let Self { metadata, spec, status } = self;
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        let containers = status.container_statuses.iter().chain(&status.init_container_statuses);
        let spec = spec.iter().filter(|(field, _)| **field != "nodeName");
        [metadata.labels, metadata.annotations, metadata.deletion_timestamp]
            .into_iter()
            .chain([status.resources, status.allocated_resources, status.resource_claim_statuses])
            .chain(spec.map(|(_, value)| Some(*value)))
            .chain(containers.flat_map(|each| [each.resources, each.allocated_resources]))
            .for_each(|part| part.map(RawValue::get).hash(&mut hasher));
        let resize = status.conditions.iter().find(|each| each.r#type == "PodResizePending");
        (&status.resize, resize.map(|resize| &resize.reason)).hash(&mut hasher);
        hasher.finish()
    }
}

impl PodHead {
    /// Reads a Pod as the API server sends it.
    pub fn decode(json: &str) -> serde_json::Result<Self> {
        let pod: Pod<'_> = serde_json::from_str(json)?;
        let (scheduler, node) = (pod.text("schedulerName")?, pod.text("nodeName")?);
        let fingerprint = pod.fingerprint();
        let Pod { metadata, status, .. } = pod;
        let time = |at: Timestamp| Time::from_secs(at.as_second().try_into().unwrap_or(0));
        let holding = |name| {
            status.conditions.iter().find(|each| each.r#type == name && each.status == "True")
        };
        let bound = holding("PodScheduled").and_then(|it| it.last_transition_time).map(time);
        let is_ready = holding("Ready").is_some();
        let changed =
            status.conditions.iter().filter_map(|it| it.last_transition_time).max().map(time);
        let condition = (status.conditions.into_iter())
            .find(|each| each.r#type == "PodScheduled" && each.status == "False")
            .map(|AnyCondition { reason, message, .. }| Condition { reason, message });
        Ok(Self {
            key: format_args!("{}/{}", metadata.namespace, metadata.name).into(),
            uid: metadata.uid,
            version: metadata.resource_version,
            created: metadata.creation_timestamp.map_or(Time::ZERO, time),
            bound: bound.map(|at| at + std::time::Duration::from_secs(1)),
            changed,
            is_ready,
            nominated: status.nominated_node_name.filter(|node| !node.is_empty()),
            scheduler,
            node: Some(node).filter(|node| !node.is_empty()),
            phase: Phase::named(&status.phase),
            condition,
            fingerprint,
            json: json.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(change: impl FnOnce(&mut Value)) -> PodHead {
        let mut pod = json!({
            "metadata": {"name": "web", "namespace": "shop", "uid": "u", "resourceVersion": "7",
                "creationTimestamp": "1970-01-01T00:01:00Z"},
            "spec": {"schedulerName": "longshore", "containers": [{"name": "c"}]},
            "status": {"phase": "Pending"},
        });
        change(&mut pod);
        PodHead::decode(&pod.to_string()).unwrap()
    }

    #[test]
    fn a_bind_and_a_start_keep_the_fingerprint() {
        let (before, after) = (
            pod(|_| {}),
            pod(|pod| {
                pod["spec"]["nodeName"] = json!("n1");
                pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready"}]});
            }),
        );
        assert_eq!((before.key.as_str(), before.created), ("shop/web", Time::from_secs(60)));
        assert_eq!((after.node, after.phase), (Some("n1".into()), Phase::Running));
        assert_eq!(before.fingerprint, after.fingerprint);
    }

    #[test]
    fn whatever_an_ask_depends_on_changes_the_fingerprint() {
        let changes = [
            ("metadata", "labels", json!({"a": "b"})),
            ("metadata", "annotations", json!({"a": "b"})),
            ("metadata", "deletionTimestamp", json!("1970-01-01T00:02:00Z")),
            ("spec", "tolerations", json!([{"operator": "Exists"}])),
            ("status", "resources", json!({"requests": {"cpu": "2"}})),
            ("status", "containerStatuses", json!([{"allocatedResources": {"cpu": "2"}}])),
            ("status", "conditions", json!([{"type": "PodResizePending", "reason": "Infeasible"}])),
        ];
        for (part, field, value) in changes {
            let changed = pod(|pod| pod[part][field] = value);
            assert_ne!(changed.fingerprint, pod(|_| {}).fingerprint, "{field}");
        }
    }
}

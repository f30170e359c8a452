//! What the driver itself reads of a Pod. What the engine needs is read by `longshore-formats`.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use jiff::Timestamp;
use longshore_engine::{Name, Time};
use longshore_formats::Phase;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::object::{Watched, key_of};

#[derive(Debug)]
pub(crate) struct PodObject {
    pub key: Name,
    pub uid: Name,
    pub version: Name,
    pub created: Time,
    /// The end of the second in which it was bound, if its status says.
    pub bound: Option<Time>,
    pub scheduler: Name,
    pub node: Option<Name>,
    pub phase: Phase,
    /// The `PodScheduled` condition, if it is false.
    pub condition: Option<Condition>,
    /// Changes with anything that the pod's ask depends on, apart from its node. Most updates of a
    /// pod leave it as it is, and need no second reading.
    pub fingerprint: u64,
    pub json: Box<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Condition {
    pub reason: Name,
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
            .chain(spec.map(|(_, value)| Some(*value)))
            .chain(containers.flat_map(|each| [each.resources, each.allocated_resources]))
            .for_each(|part| part.map(RawValue::get).hash(&mut hasher));
        let resize = status.conditions.iter().find(|each| each.r#type == "PodResizePending");
        (&status.resize, resize.map(|resize| &resize.reason)).hash(&mut hasher);
        hasher.finish()
    }
}

impl Watched for PodObject {
    const LISTED: Option<&str> = Some("status.phase!=Succeeded,status.phase!=Failed");

    fn decode(json: &str) -> serde_json::Result<Self> {
        let pod: Pod<'_> = serde_json::from_str(json)?;
        let (scheduler, node) = (pod.text("schedulerName")?, pod.text("nodeName")?);
        let fingerprint = pod.fingerprint();
        let Pod { metadata, status, .. } = pod;
        let seconds = metadata.creation_timestamp.and_then(|at| at.as_second().try_into().ok());
        let scheduled = status
            .conditions
            .iter()
            .find(|each| each.r#type == "PodScheduled" && each.status == "True");
        let bound =
            scheduled.and_then(|it| u64::try_from(it.last_transition_time?.as_second()).ok());
        let condition = (status.conditions.into_iter())
            .find(|each| each.r#type == "PodScheduled" && each.status == "False")
            .map(|AnyCondition { reason, message, .. }| Condition { reason, message });
        Ok(Self {
            key: key_of(&metadata.namespace, &metadata.name),
            uid: metadata.uid,
            version: metadata.resource_version,
            created: Time::from_secs(seconds.unwrap_or(0)),
            bound: bound.map(|second| Time::from_secs(second + 1)),
            scheduler,
            node: Some(node).filter(|node| !node.is_empty()),
            phase: match status.phase.as_str() {
                "Pending" | "" => Phase::Pending,
                "Running" => Phase::Running,
                "Succeeded" => Phase::Succeeded,
                "Failed" => Phase::Failed,
                _ => Phase::Unknown,
            },
            condition,
            fingerprint,
            json: json.into(),
        })
    }

    fn key(&self) -> &Name {
        &self.key
    }

    fn version(&self) -> &str {
        &self.version
    }

    fn is_listed(&self) -> bool {
        !self.phase.has_finished()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(change: impl FnOnce(&mut Value)) -> PodObject {
        let mut pod = json!({
            "metadata": {"name": "web", "namespace": "shop", "uid": "u", "resourceVersion": "7",
                "creationTimestamp": "1970-01-01T00:01:00Z"},
            "spec": {"schedulerName": "longshore", "containers": [{"name": "c"}]},
            "status": {"phase": "Pending"},
        });
        change(&mut pod);
        PodObject::decode(&pod.to_string()).unwrap()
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
            ("status", "containerStatuses", json!([{"allocatedResources": {"cpu": "2"}}])),
            ("status", "conditions", json!([{"type": "PodResizePending", "reason": "Infeasible"}])),
        ];
        for (part, field, value) in changes {
            let changed = pod(|pod| pod[part][field] = value);
            assert_ne!(changed.fingerprint, pod(|_| {}).fingerprint, "{field}");
        }
    }

    #[test]
    fn a_pod_that_has_finished_either_way_is_in_no_list() {
        for phase in ["Succeeded", "Failed"] {
            assert!(!pod(|pod| pod["status"]["phase"] = json!(phase)).is_listed());
        }
    }
}

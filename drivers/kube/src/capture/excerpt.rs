//! Cuts objects down to what scheduling reads. Fields are chosen by name, so that commands,
//! environments and whatever else may hold a secret never leave the cluster.

use longshore_engine::Labels;
use longshore_objects::{ObjectKind, keys};
use serde_json::{Map, Value, json};

use crate::options::Options;
use crate::settings::Configuration;

pub(super) const API_VERSION: &str = "longshore.io/v1";

const METADATA: &str =
    "name namespace uid labels creationTimestamp deletionTimestamp ownerReferences";
const ANNOTATION_PREFIXES: &str = "longshore.io/estimate longshore.io/rigid volume.kubernetes.io/ volume.beta.kubernetes.io/ \
    pv.kubernetes.io/ storageclass.kubernetes.io/ scheduling.k8s.io/group-name \
    volcano.sh/task-spec pod-group-name kueue.x-k8s.io/pod-group- kueue.x-k8s.io/podset- \
    kai.scheduler/topology kai.scheduler/segment-";
const POD_SPEC: &str = "schedulerName nodeName schedulingGates priority priorityClassName \
    preemptionPolicy nodeSelector affinity tolerations topologySpreadConstraints hostNetwork \
    overhead resources resourceClaims schedulingGroup";
const CONTAINER: &str = "name resources ports restartPolicy";
const CONTAINER_STATUS: &str = "name resources allocatedResources";
const VOLUME: &str = "name persistentVolumeClaim ephemeral.volumeClaimTemplate.spec \
    awsElasticBlockStore.volumeID gcePersistentDisk.pdName gcePersistentDisk.readOnly \
    azureDisk.diskURI cinder.volumeID portworxVolume.volumeID iscsi.iqn iscsi.readOnly rbd.pool \
    rbd.image rbd.monitors rbd.readOnly";

/// What a capture starts with: the settings that shape apps, and the queues in force.
pub(crate) fn opening(configuration: &Configuration) -> Vec<Value> {
    let header = json!({
        "apiVersion": API_VERSION,
        "kind": "Capture",
        "holdsMalformed": true,
        "uniqueAppIds": configuration.settings.unique_app_ids,
        "podGroups": !configuration.settings.disable_gangs,
    });
    let mut maps = Vec::from_iter(
        configuration.maps_in_force.iter().flat_map(|map| serde_json::from_str(map)),
    );
    if maps.is_empty() {
        // An empty map stands for the queues that a scheduler has without any.
        maps.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "longshore-configs"}}));
    }
    [header].into_iter().chain(maps).collect()
}

/// A node outside the scheduler's scope has no room, as in its engine.
pub(super) fn node(json: &str, options: &Options) -> Value {
    let (mut whole, mut node) = begin(json, "v1", "Node");
    let labels = node["metadata"]["labels"].as_object().into_iter().flatten();
    let labels: Labels = labels
        .filter_map(|(key, value)| Some((key.as_str().into(), value.as_str()?.into())))
        .collect();
    let in_scope = options.node_selector.matches(&labels);
    let room = whole["status"]["allocatable"].take();
    node["status"] = json!({"allocatable": if in_scope && !room.is_null() { room } else { json!({"pods": "0"}) }});
    node["spec"] = json!({
        "unschedulable": !in_scope || whole["spec"]["unschedulable"] == true,
        "taints": pick_from_each(&mut whole["spec"]["taints"], "key value effect"),
    });
    node
}

pub(super) fn pod(json: &str, is_ours: bool, keeps_gang: bool) -> Value {
    let (mut whole, mut pod) = begin(json, "v1", "Pod");
    pod["spec"] = pick(&mut whole["spec"], POD_SPEC);
    pod["status"] = pick(
        &mut whole["status"],
        "phase resize resources allocatedResources resourceClaimStatuses",
    );
    for (section, list, fields) in [
        ("spec", "containers", CONTAINER),
        ("spec", "initContainers", CONTAINER),
        ("spec", "volumes", VOLUME),
        ("status", "containerStatuses", CONTAINER_STATUS),
        ("status", "initContainerStatuses", CONTAINER_STATUS),
    ] {
        if whole[section][list].is_array() {
            pod[section][list] = pick_from_each(&mut whole[section][list], fields);
        }
    }
    let mut conditions = whole["status"]["conditions"].as_array_mut().into_iter().flatten();
    if let Some(resize) = conditions.find(|condition| condition["type"] == "PodResizePending") {
        pod["status"]["conditions"] = json!([pick(resize, "type reason")]);
    }
    if !is_ours {
        pod["metadata"]["annotations"] = json!({"longshore.io/foreign": "true"});
    } else if !keeps_gang && let Some(all) = pod["metadata"]["annotations"].as_object_mut() {
        all.retain(|key, _| key != keys::TASK_GROUP && key != keys::TASK_GROUPS);
    }
    pod
}

/// An object that pods refer to.
pub(super) fn object(kind: ObjectKind, json: &str) -> Value {
    let (mut whole, mut excerpt) = begin(json, kind.api_version(), kind.name());
    kind.fields().split_whitespace().for_each(|path| carry_over(&mut whole, &mut excerpt, path));
    excerpt
}

/// The whole object, and the head of its excerpt.
fn begin(json: &str, api_version: &str, kind: &str) -> (Value, Value) {
    // A watch has read its metadata, so only nesting beyond the parser's limit can fail here.
    let mut whole: Value = serde_json::from_str(json).unwrap_or_default();
    let mut metadata = pick(&mut whole["metadata"], METADATA);
    if let Value::Object(mut all) = whole["metadata"]["annotations"].take() {
        all.retain(|key, _| {
            ANNOTATION_PREFIXES
                .split_whitespace()
                .chain([keys::PREFIX, keys::PLACEHOLDER])
                .any(|own| key.starts_with(own))
        });
        metadata["annotations"] = all.into();
    }
    (whole, json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}))
}

fn pick(object: &mut Value, fields: &str) -> Value {
    let mut picked = Map::new().into();
    fields.split_whitespace().for_each(|path| carry_over(object, &mut picked, path));
    picked
}

/// Moves what lies at a path with dots. The path goes on into each item of a list.
fn carry_over(from: &mut Value, to: &mut Value, path: &str) {
    let (key, deeper) = path.split_once('.').unwrap_or((path, ""));
    match from.get_mut(key) {
        None | Some(Value::Null) => {}
        Some(value) if deeper.is_empty() => to[key] = value.take(),
        Some(Value::Array(items)) => {
            if !to[key].is_array() {
                to[key] = vec![json!({}); items.len()].into();
            }
            items
                .iter_mut()
                .enumerate()
                .for_each(|(at, item)| carry_over(item, &mut to[key][at], deeper));
        }
        Some(value) => carry_over(value, &mut to[key], deeper),
    }
}

fn pick_from_each(list: &mut Value, fields: &str) -> Value {
    list.as_array_mut().into_iter().flatten().map(|item| pick(item, fields)).collect()
}

#[cfg(test)]
mod tests {
    use longshore_objects::{PodContext, PodReader};

    use super::*;

    #[test]
    fn a_pod_loses_its_secrets_and_keeps_its_ask() {
        let term = json!({"topologyKey": "zone", "labelSelector": {"matchLabels": {"a": "b"}}});
        let whole = json!({
            "metadata": {"name": "web", "namespace": "shop", "uid": "u", "labels": {"a": "b"},
                "annotations": {"yunikorn.apache.org/queue": "root.shop",
                    "kubectl.kubernetes.io/last-applied-configuration": "hunter2"}},
            "spec": {"nodeName": "n", "priority": 7, "overhead": {"cpu": "1"},
                "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
                "volumes": [{"name": "v", "secret": {"secretName": "hunter2"}},
                    {"name": "w", "gcePersistentDisk": {"pdName": "disk"}}],
                "containers": [{"name": "c", "args": ["hunter2"], "env": [{"value": "hunter2"}],
                    "ports": [{"hostPort": 80}], "resources": {"requests": {"cpu": "1"}}}]},
            "status": {"containerStatuses": [{"name": "c", "allocatedResources": {"cpu": "3"},
                "state": {"terminated": {"message": "hunter2"}}}]},
        })
        .to_string();
        let excerpt = pod(&whole, true, true).to_string();
        assert!(!excerpt.contains("hunter2"), "{excerpt}");
        let read = |json: &str| PodReader::default().read(json).unwrap().0;
        assert_eq!(read(&excerpt), read(&whole));
        assert_eq!(PodContext::default().ask(&read(&excerpt)).unwrap().request.get("cpu"), 4000);
    }

    #[test]
    fn a_volume_keeps_only_what_scheduling_reads() {
        let secret = json!({"driver": "d", "volumeHandle": "h", "options": {"key": "hunter2"}, "volumeAttributes": {"key": "hunter2"}});
        let spec = json!({"csi": secret, "flexVolume": secret, "yetToBeInvented": secret});
        let volume = object(ObjectKind::PersistentVolume, &json!({"spec": spec}).to_string());
        assert_eq!(volume["spec"], json!({"csi": {"driver": "d", "volumeHandle": "h"}}));
        let source = json!({"persistentVolumeName": "v", "inlineVolumeSpec": spec});
        let attachment =
            json!({"spec": {"source": source}, "status": {"attachmentMetadata": secret}});
        let attachment = object(ObjectKind::VolumeAttachment, &attachment.to_string()).to_string();
        assert!(attachment.contains("persistentVolumeName") && !attachment.contains("hunter2"));
    }

    #[test]
    fn a_storage_class_loses_what_is_meant_for_its_driver() {
        let whole =
            r#"{"metadata": {"name": "s"}, "provisioner": "p", "parameters": {"key": "hunter2"}}"#;
        let excerpt = object(ObjectKind::StorageClass, whole);
        assert_eq!((&excerpt["provisioner"], excerpt.get("parameters")), (&json!("p"), None));
    }
}

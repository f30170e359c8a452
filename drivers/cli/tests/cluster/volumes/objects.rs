//! Storage objects, as tests write them and read them back.

use crate::support::*;

pub const DRIVER: &str = "disks.example.com";
pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

pub fn storage_object(kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = ("storage.k8s.io/v1".into(), kind.into());
    fields["metadata"] = json!({"name": name});
    fields
}

/// A class whose claims wait for their first pod.
pub fn class(name: &str, provisioner: &str) -> Value {
    let fields = json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"});
    storage_object("StorageClass", name, fields)
}

pub fn csi_node(node: &str, driver: &str, limit: u32) -> Value {
    let driver = json!({"name": driver, "nodeID": node, "allocatable": {"count": limit}});
    storage_object("CSINode", node, json!({"spec": {"drivers": [driver]}}))
}

pub fn volume(name: &str, class: &str, driver: &str, size: &str) -> Value {
    let spec = json!({
        "storageClassName": class,
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": driver, "volumeHandle": name},
    });
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec})
}

/// The `nodeAffinity` of a local volume.
pub fn only_on(node: &str) -> Value {
    let test = json!({"key": HOSTNAME, "operator": "In", "values": [node]});
    json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [test]}]}})
}

pub fn claim(namespace: &str, name: &str, class: &str, size: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "storageClassName": class,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": size}},
        },
    })
}

/// Makes a claim bound from the start. The volume controller can take 15 s to bind one by name.
pub fn bind(claim: &mut Value, volume: &str) {
    claim["metadata"]["annotations"] = json!({"pv.kubernetes.io/bind-completed": "yes"});
    claim["spec"]["volumeName"] = volume.into();
}

/// What the controller of ephemeral volumes would make for one of a pod's volumes.
pub fn ephemeral_claim_of(pod: &Pod, volume: &Value) -> Value {
    let (name, uid) = (pod.text("/metadata/name"), pod.text("/metadata/uid"));
    let mut claim =
        claim(pod.text("/metadata/namespace"), &claim_name(pod, volume).unwrap(), "", "");
    claim["spec"] = volume["ephemeral"]["volumeClaimTemplate"]["spec"].clone();
    claim["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid, "controller": true}]);
    claim
}

pub fn mount(pod: Pod, volume: Value) -> Pod {
    let volumes = Vec::from_iter(volumes_of(&pod).cloned().chain([volume]));
    pod.spec(json!({"volumes": volumes}))
}

pub fn mount_claim(pod: Pod, claim: &str) -> Pod {
    mount(pod, json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}}))
}

pub fn volumes_of(pod: &Pod) -> impl Iterator<Item = &Value> {
    pod.0["spec"]["volumes"].as_array().into_iter().flatten()
}

pub fn claim_names(pod: &Pod) -> impl Iterator<Item = String> {
    volumes_of(pod).filter_map(|volume| claim_name(pod, volume))
}

fn claim_name(pod: &Pod, volume: &Value) -> Option<String> {
    match volume["ephemeral"].is_object() {
        true => Some(format!("{}-{}", pod.text("/metadata/name"), volume["name"].as_str()?)),
        false => volume["persistentVolumeClaim"]["claimName"].as_str().map(String::from),
    }
}

pub fn claim_path(namespace: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}")
}

pub fn selected_node_of(cluster: &Cluster, namespace: &str, claim: &str) -> Option<String> {
    let claim = cluster.api.get(&claim_path(namespace, claim));
    claim["metadata"]["annotations"][SELECTED_NODE].as_str().map(String::from)
}

/// The volume controller takes a bound claim for lost if it has not yet seen the volume.
pub fn await_volumes(cluster: &Cluster) {
    cluster.eventually("the volume controller has seen all volumes", || {
        cluster
            .api
            .list("/api/v1/persistentvolumes")
            .iter()
            .all(|it| it["status"]["phase"] != "Pending")
    });
}

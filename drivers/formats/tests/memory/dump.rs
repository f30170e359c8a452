//! What `kubectl get nodes,pods -A --show-managed-fields` prints for a cluster of services.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde_json::{Map, Value, json};

const PODS_PER_NODE: usize = 30;
const PODS_PER_SERVICE: usize = 20;
const TIME: &str = "2026-03-04T05:06:07Z";

/// The values of `-o`.
#[derive(Clone, Copy, Debug)]
pub enum Style {
    Json,
    Yaml,
    /// YAML in flow style, as one document that a parser might want to see whole.
    Kyaml,
}

/// Returns how many objects there are.
pub fn write(file: &File, style: Style, pods: usize) -> io::Result<usize> {
    let (start, separator, end) = match style {
        Style::Json => (r#"{"apiVersion": "v1", "items": ["#, ",\n", r#"], "kind": "List"}"#),
        Style::Yaml => ("apiVersion: v1\nitems:", "", "\nkind: List\n"),
        Style::Kyaml => {
            ("---\n{\n apiVersion: \"v1\",\n items: [", ",\n", "],\n kind: \"List\",\n}")
        }
    };
    let (mut out, nodes) = (BufWriter::new(file), pods.div_ceil(PODS_PER_NODE));
    for (place, object) in (0..nodes).map(node).chain((0..pods).map(pod)).enumerate() {
        out.write_all(if place == 0 { start } else { separator }.as_bytes())?;
        match style {
            Style::Json | Style::Kyaml => serde_json::to_writer_pretty(&mut out, &object)?,
            Style::Yaml => write_block(&mut out, &json!([object]), 0)?,
        }
    }
    out.write_all(end.as_bytes())?;
    out.flush().map(|()| nodes + pods)
}

fn write_block(out: &mut impl Write, value: &Value, indent: usize) -> io::Result<()> {
    match value {
        Value::Object(map) if !map.is_empty() => map.iter().try_for_each(|(key, value)| {
            write!(out, "\n{:indent$}{key}:", "")?;
            write_block(out, value, indent + 2)
        }),
        Value::Array(items) => items.iter().try_for_each(|item| {
            write!(out, "\n{:indent$}-", "")?;
            write_block(out, item, indent + 2)
        }),
        scalar => write!(out, " {scalar}"),
    }
}

fn node(number: usize) -> Value {
    let name = format!("ip-10-0-{number}.eu-west-1.compute.internal");
    let room =
        json!({"cpu": "63770m", "memory": "256512Mi", "ephemeral-storage": "90Gi", "pods": "110"});
    let image = |n| json!({"names": [format!("images.example/service-{n}@sha256:{n:064}")], "sizeBytes": 1 << 28});
    managed(json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "creationTimestamp": TIME, "labels": {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "topology.kubernetes.io/zone": format!("zone-{}", number % 3),
        }},
        "spec": {"podCIDR": "10.244.0.0/24"},
        "status": {
            "allocatable": room,
            "capacity": room,
            "conditions": conditions(&["Ready"]),
            "images": Value::from_iter((0..50).map(image)),
        },
    }))
}

fn pod(number: usize) -> Value {
    let (service, uid) = (number / PODS_PER_SERVICE, format!("{number:036}"));
    let owner = format!("service-{service}-7d9c8b6f54");
    let resources =
        json!({"limits": {"memory": "2Gi"}, "requests": {"cpu": "500m", "memory": "2Gi"}});
    let image = format!("images.example/service-{service}@sha256:{service:064}");
    let variable =
        |n| json!({"name": format!("SETTING_{n}"), "value": format!("value-{number}-{n}")});
    let toleration = |key| json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
    managed(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": format!("{owner}-{number:05}"),
            "namespace": format!("team-{}", service % 100),
            "uid": uid,
            "creationTimestamp": TIME,
            "labels": {"app": format!("service-{service}"), "pod-template-hash": "7d9c8b6f54"},
            "annotations": {"checksum/config": format!("{service:064}")},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "controller": true}],
        },
        "spec": {
            "nodeName": format!("ip-10-0-{}.eu-west-1.compute.internal", number / PODS_PER_NODE),
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "priority": 0,
            "containers": [{
                "name": "server",
                "image": image,
                "env": Value::from_iter((0..10).map(variable)),
                "ports": [{"containerPort": 8080, "protocol": "TCP"}],
                "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 10},
                "resources": resources,
                "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}],
            }],
            "tolerations": [toleration("node.kubernetes.io/not-ready"), toleration("node.kubernetes.io/unreachable")],
            "volumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
        },
        "status": {
            "phase": "Running",
            "conditions": conditions(&["Initialized", "Ready", "ContainersReady", "PodScheduled"]),
            "containerStatuses": [{
                "name": "server",
                "containerID": format!("containerd://{number:064}"),
                "imageID": image,
                "resources": resources,
                "state": {"running": {"startedAt": TIME}},
            }],
        },
    }))
}

fn conditions(kinds: &[&str]) -> Value {
    let condition = |kind| json!({"type": kind, "status": "True", "lastTransitionTime": TIME});
    kinds.iter().map(condition).collect()
}

/// With the record of who wrote which field, which is as large as the rest.
fn managed(mut object: Value) -> Value {
    let record = json!({"manager": "kubelet", "time": TIME, "fieldsV1": fields(&object)});
    object["metadata"]["managedFields"] = json!([record]);
    object
}

fn fields(value: &Value) -> Map<String, Value> {
    let entry = |key, value| (key, Value::Object(fields(value)));
    match value {
        Value::Object(map) => {
            map.iter().map(|(key, value)| entry(format!("f:{key}"), value)).collect()
        }
        Value::Array(items) => {
            (0..).zip(items).map(|(at, item)| entry(format!("i:{at}"), item)).collect()
        }
        _ => Map::new(),
    }
}

//! Objects for the tests, all in the namespace `ns`.

use serde_json::{Value, json};

pub fn node(name: &str, cpu: u32) -> Value {
    json!({"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"cpu": cpu.to_string(), "pods": "110"}}})
}

pub fn pod(name: &str, cpu: u32) -> Value {
    let container = json!({"name": "main", "resources": {"requests": {"cpu": cpu.to_string()}}});
    json!({"kind": "Pod", "metadata": {"name": name, "namespace": "ns"}, "spec": {"schedulerName": "longshore", "containers": [container]}, "status": {}})
}

/// Of the gang `app`, whose members each take 2 cpus.
pub fn member(app: &str, index: u32, of: u32) -> Value {
    let groups = json!([{"name": "w", "minMember": of, "minResource": {"cpu": "2"}}]);
    pod(&format!("{app}-{index}"), 2)
        .annotated("app-id", app)
        .annotated("task-group-name", "w")
        .annotated("task-groups", &groups.to_string())
}

/// Pods go to the queue that they name, of these.
pub fn queues(leaves: Value) -> Value {
    let root = json!({"name": "root", "submitacl": "*", "queues": leaves});
    let file = json!({"partitions": [{"name": "default", "placementrules": [{"name": "provided"}], "queues": [root]}]});
    json!({"kind": "ConfigMap", "metadata": {"name": "longshore-configs", "namespace": "ns"}, "data": {"queues.yaml": file.to_string()}})
}

pub trait Object {
    /// As a merge patch would.
    fn with(self, patch: Value) -> Value;
    /// With one of YuniKorn's annotations.
    fn annotated(self, key: &str, value: &str) -> Value;
    fn owned_by(self, kind: &str) -> Value;
}

impl Object for Value {
    fn with(mut self, patch: Value) -> Value {
        let Value::Object(patch) = patch else { return patch };
        for (key, value) in patch {
            match value {
                Value::Null => drop(self.as_object_mut().map(|all| all.remove(&key))),
                _ => self[&key] = self[&key].take().with(value),
            }
        }
        if self.is_null() { json!({}) } else { self }
    }

    fn annotated(self, key: &str, value: &str) -> Value {
        self.with(
            json!({"metadata": {"annotations": {format!("yunikorn.apache.org/{key}"): value}}}),
        )
    }

    fn owned_by(self, kind: &str) -> Value {
        self.with(json!({"metadata": {"ownerReferences": [{"kind": kind, "name": "owner", "uid": "owner", "controller": true}]}}))
    }
}

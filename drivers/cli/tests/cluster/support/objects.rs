//! Nodes and pods, as tests write them and read them back.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub const PLACEHOLDER: &str = "internal.yunikorn.apache.org/placeholder";
pub const USER_INFO: &str = "yunikorn.apache.org/user.info";
pub const HOSTNAME: &str = "kubernetes.io/hostname";

#[derive(Clone, Debug)]
pub struct Node(pub Value);

impl Node {
    /// A ready node with 64Gi and room for 110 pods.
    pub fn new(name: &str, cpus: u32) -> Self {
        let room = json!({"cpu": cpus.to_string(), "memory": "64Gi", "pods": "110"});
        let ready = json!({"type": "Ready", "status": "True"});
        Self(json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {HOSTNAME: name}},
            "status": {"allocatable": room, "capacity": room, "conditions": [ready]},
        }))
    }

    pub fn label(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    pub fn with(mut self, fields: Value) -> Self {
        merge(&mut self.0, fields);
        self
    }
}

#[derive(Clone, Debug)]
pub struct Pod(pub Value);

/// Writing.
impl Pod {
    /// A pod for `longshore` that runs until told otherwise. `name` is `NAME` or `NAMESPACE/NAME`.
    pub fn new(name: &str, cpu: &str) -> Self {
        let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
        let resources = json!({"requests": {"cpu": cpu}});
        Self(json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {
                "schedulerName": "longshore",
                "restartPolicy": "Never",
                "containers": [{"name": "main", "image": "work", "resources": resources}],
            },
        }))
    }

    pub fn label(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    pub fn annotation(self, key: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    pub fn app(self, id: &str) -> Self {
        self.label("yunikorn.apache.org/app-id", id)
    }

    pub fn queue(self, path: &str) -> Self {
        self.label("yunikorn.apache.org/queue", path)
    }

    pub fn scheduler(self, name: &str) -> Self {
        self.spec(json!({"schedulerName": name}))
    }

    /// Already running there, as far as any scheduler can tell.
    pub fn on(self, node: &str) -> Self {
        self.spec(json!({"nodeName": node}))
    }

    pub fn owned_by(self, pod: &Value) -> Self {
        let (name, uid) = (&pod["metadata"]["name"], &pod["metadata"]["uid"]);
        let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid});
        self.with(json!({"metadata": {"ownerReferences": [owner]}}))
    }

    pub fn container(mut self, fields: Value) -> Self {
        merge(&mut self.0["spec"]["containers"][0], fields);
        self
    }

    pub fn spec(self, fields: Value) -> Self {
        self.with(json!({"spec": fields}))
    }

    pub fn with(mut self, fields: Value) -> Self {
        merge(&mut self.0, fields);
        self
    }

    /// This pod as a controller's template.
    pub fn template(mut self) -> Value {
        self.0["metadata"].as_object_mut().unwrap().retain(|key, _| !key.starts_with("name"));
        json!({"metadata": self.0["metadata"], "spec": self.0["spec"]})
    }
}

/// Reading.
impl Pod {
    /// The name, after `NAMESPACE/` unless that is `default`.
    pub fn name(&self) -> String {
        match self.text("/metadata/namespace") {
            "default" => self.text("/metadata/name").into(),
            namespace => format!("{namespace}/{}", self.text("/metadata/name")),
        }
    }

    /// The string at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn node(&self) -> Option<&str> {
        self.0["spec"]["nodeName"].as_str()
    }

    pub fn app_id(&self) -> &str {
        let labels = &self.0["metadata"]["labels"];
        let id = labels["yunikorn.apache.org/app-id"].as_str().or(labels["applicationId"].as_str());
        id.unwrap_or_default()
    }

    pub fn is_placeholder(&self) -> bool {
        self.0["metadata"]["annotations"][PLACEHOLDER] == "true"
    }

    pub fn is_work_of(&self, app: &str) -> bool {
        self.app_id() == app && !self.is_placeholder()
    }

    pub fn has_succeeded(&self) -> bool {
        self.text("/status/phase") == "Succeeded"
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.text("/status/phase"), "Succeeded" | "Failed")
    }

    pub fn is_terminating(&self) -> bool {
        self.0["metadata"]["deletionTimestamp"].is_string()
    }

    pub fn waits(&self) -> bool {
        self.node().is_none() && !self.has_ended()
    }

    pub fn holds_room(&self) -> bool {
        self.node().is_some() && !self.has_ended()
    }

    pub fn condition(&self, kind: &str) -> Option<&Value> {
        self.0["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == kind)
    }

    pub fn why_it_waits(&self) -> &str {
        self.condition("PodScheduled").and_then(|it| it["message"].as_str()).unwrap_or_default()
    }

    /// Whether an autoscaler would add a node for it.
    pub fn is_unschedulable(&self) -> bool {
        self.condition("PodScheduled")
            .is_some_and(|it| it["status"] == "False" && it["reason"] == "Unschedulable")
    }

    /// Its containers' requests in thousandths. That is never more than the pod's whole request.
    pub fn requests(&self) -> BTreeMap<String, i128> {
        let mut total = BTreeMap::from([("pods".into(), 1000)]);
        for container in self.0["spec"]["containers"].as_array().into_iter().flatten() {
            let requests = container["resources"]["requests"].as_object();
            for (name, amount) in requests.into_iter().flatten() {
                *total.entry(name.clone()).or_default() += thousandths(amount);
            }
        }
        total
    }
}

/// The path of the pod that [`Pod::name`] calls `name`.
pub fn pod_path(name: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
    format!("/api/v1/namespaces/{namespace}/pods/{name}")
}

/// Reads a quantity in the canonical form that the API server returns. An absent one is zero.
pub fn thousandths(quantity: &Value) -> i128 {
    let text = quantity.as_str().unwrap_or("0");
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = |prefixes: &str| 1 + prefixes.find(&suffix[..1]).expect(text) as u32;
    let unit = match suffix {
        "m" => 1,
        "" => 1000,
        _ if suffix.ends_with('i') => 1000 * 1024_i128.pow(power("KMGTPE")),
        _ => 1000 * 1000_i128.pow(power("kMGTPE")),
    };
    digits.parse::<i128>().expect(text) * unit
}

fn merge(target: &mut Value, fields: Value) {
    match fields {
        Value::Object(fields) if target.is_object() => {
            fields.into_iter().for_each(|(key, value)| merge(&mut target[key], value));
        }
        other => *target = other,
    }
}

impl From<Node> for Value {
    fn from(node: Node) -> Self {
        node.0
    }
}

impl From<Pod> for Value {
    fn from(pod: Pod) -> Self {
        pod.0
    }
}

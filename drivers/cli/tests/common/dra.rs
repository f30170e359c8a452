//! The objects of Dynamic Resource Allocation, for the tests of `simulate` and of `serve`.

use serde_json::{Value, json};

pub const DRIVER: &str = "gpu.example.com";

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let mut object = json!({"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    if kind.starts_with("ResourceClaim") {
        object["metadata"]["namespace"] = "default".into();
    }
    object
}

pub fn cel(expression: &str) -> Value {
    json!([{"cel": {"expression": expression}}])
}

/// The class `gpu`, of all the driver's devices.
pub fn class() -> Value {
    let config = json!([{"opaque": {"driver": DRIVER, "parameters": {"from": "class"}}}]);
    object(
        "DeviceClass",
        "gpu",
        json!({"selectors": cel(&format!("device.driver == '{DRIVER}'")), "config": config}),
    )
}

/// A whole pool. One that is not named like a node, `n0` and so on, is reached from all.
pub fn slice(pool: &str, devices: impl IntoIterator<Item = Value>) -> Value {
    let devices = Value::from_iter(devices.into_iter().enumerate().map(|(index, mut device)| {
        device["name"] = format!("d{index}").into();
        device
    }));
    let mut spec = json!({"driver": DRIVER, "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1}, "devices": devices});
    match pool.starts_with('n') {
        true => spec["nodeName"] = pool.into(),
        false => spec["allNodes"] = true.into(),
    }
    object("ResourceSlice", pool, spec)
}

pub fn device(model: &str, memory: &str) -> Value {
    json!({"attributes": {"model": {"string": model}}, "capacity": {"memory": {"value": memory}}})
}

/// The `devices` of a claim for one of this model.
pub fn one(model: &str) -> Value {
    let selectors = cel(&format!("device.attributes['{DRIVER}'].model == '{model}'"));
    json!({"requests": [{"name": "main", "exactly": {"deviceClassName": "gpu", "selectors": selectors}}]})
}

pub fn claim(name: &str, devices: Value) -> Value {
    object("ResourceClaim", name, json!({"devices": devices}))
}

pub fn template(name: &str, devices: Value) -> Value {
    object("ResourceClaimTemplate", name, json!({"spec": {"devices": devices}}))
}

pub fn with_claim(mut pod: Value, claim: &str) -> Value {
    pod["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimName": claim}]);
    pod
}

pub fn with_template(mut pod: Value, template: &str) -> Value {
    pod["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimTemplateName": template}]);
    pod
}

//! The patches that give a ResourceClaim its devices, in the form that kube-scheduler gives them.

use longshore_engine::{NodeTerm, Operator};
use longshore_objects::{Assignment, DeviceId, DeviceStep, FINALIZER};
use serde_json::{Value, json};

use super::Target;
use crate::watched::split_key;

/// `class` gives a DeviceClass by name.
pub(crate) fn claim_patch(
    claim: &Value,
    step: &DeviceStep,
    pod: &Target,
    class: impl Fn(&str) -> Value,
) -> Value {
    let mut patch = json!({"metadata": {"resourceVersion": claim["metadata"]["resourceVersion"]}});
    let appended = |list: &Value, last| Value::from_iter(items(list).cloned().chain([last]));
    if *step == DeviceStep::Protect {
        patch["metadata"]["finalizers"] =
            appended(&claim["metadata"]["finalizers"], FINALIZER.into());
        return patch;
    }
    let consumer = json!({"resource": "pods", "name": split_key(&pod.key).1, "uid": pod.uid});
    patch["status"]["reservedFor"] = appended(&claim["status"]["reservedFor"], consumer);
    if let DeviceStep::Allocate(all, nodes) = step {
        let spec = &claim["spec"]["devices"];
        let results = Value::from_iter(all.iter().map(|each| result(each, spec)));
        let devices = json!({"results": results, "config": configuration(all, spec, class)});
        patch["status"]["allocation"] =
            json!({"devices": devices, "nodeSelector": nodes.as_ref().map(node_selector)});
    }
    patch
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn result(
    Assignment { request, id: DeviceId { driver, pool, device }, is_admin, .. }: &Assignment,
    spec: &Value,
) -> Value {
    let (parent, sub) = request.split_once('/').unwrap_or((request, ""));
    let whole = items(&spec["requests"]).find(|it| it["name"] == parent).unwrap_or(&Value::Null);
    let choice =
        items(&whole["firstAvailable"]).find(|it| it["name"] == sub).unwrap_or(&whole["exactly"]);
    json!({
        "request": request, "driver": driver, "pool": pool, "device": device,
        "adminAccess": is_admin.then_some(true), "tolerations": choice["tolerations"],
    })
}

/// Drivers read it from the allocation: that of each class, and the claim's for the choices that were made.
fn configuration(all: &[Assignment], spec: &Value, class: impl Fn(&str) -> Value) -> Vec<Value> {
    let mut copied = Vec::new();
    for of_request in all.chunk_by(|one, next| one.request == next.request) {
        let (Assignment { request, .. }, class) = (&of_request[0], class(&of_request[0].class));
        copied.extend(items(&class["spec"]["config"]).map(
            |it| json!({"source": "FromClass", "requests": [request], "opaque": it["opaque"]}),
        ));
    }
    let is_made = |name: &Value| {
        all.iter().any(|it| *name == *it.request || name.as_str() == it.request.split('/').next())
    };
    let applies = |it: &&Value| {
        items(&it["requests"]).next().is_none() || items(&it["requests"]).any(is_made)
    };
    copied.extend(items(&spec["config"]).filter(applies).map(
        |it| json!({"source": "FromClaim", "requests": it["requests"], "opaque": it["opaque"]}),
    ));
    copied
}

fn node_selector(term: &NodeTerm) -> Value {
    let test = |key: &str, operator: &Operator| {
        let (operator, values) = match operator {
            Operator::In(values) => ("In", json!(values)),
            Operator::NotIn(values) => ("NotIn", json!(values)),
            Operator::Gt(bound) => ("Gt", json!([bound.to_string()])),
            Operator::Lt(bound) => ("Lt", json!([bound.to_string()])),
            Operator::DoesNotExist => ("DoesNotExist", json!([])),
            _ => ("Exists", json!([])),
        };
        json!({"key": key, "operator": operator, "values": values})
    };
    let labels = Value::from_iter(term.labels.iter().map(|it| test(&it.key, &it.operator)));
    let fields = Value::from_iter(term.name.iter().map(|it| test("metadata.name", it)));
    json!({"nodeSelectorTerms": [{"matchExpressions": labels, "matchFields": fields}]})
}

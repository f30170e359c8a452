//! Dynamic Resource Allocation in the simulator.

use serde_json::{Value, json};

use crate::dra::*;
use crate::support::*;

const QUEUES: &str = "\
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues: [{name: default}, {name: small, resources: {max: {gpu.deviceclass.resource.k8s.io/devices: 1}}}]
";

fn pod(name: &str) -> Value {
    json!({"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [{"resources": {"requests": {"cpu": 1}}}]}})
}

/// On two nodes, each with two devices `big` and one `small`.
fn run(objects: &[Value]) -> Output {
    let nodes = ["n0", "n1"].into_iter().flat_map(|name| {
        let node = json!({"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"cpu": 8, "pods": 9}}});
        [node, slice(name, [device("big", "80Gi"), device("big", "80Gi"), device("small", "16Gi")])]
    });
    let items = Value::from_iter(nodes.chain([class()]).chain(objects.iter().cloned()));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    Folder::with(&[("s.json", &list), ("q.yaml", QUEUES)])
        .run("simulate s.json --queues q.yaml --threads 1 --until 1m")
        .exits(0)
}

fn replicas(count: u32, queue: &str) -> Value {
    let mut template = with_template(pod("web"), "each");
    template["metadata"] = json!({"labels": {"queue": queue}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": count, "template": template}})
}

#[test]
fn each_replica_gets_a_device_of_its_own_within_its_quota() {
    run(&[template("each", one("big")), replicas(5, "default")])
        .prints("4 placed, 1 pending")
        .prints("2 nodes are without devices for gpu/main");
    run(&[template("each", one("big")), replicas(5, "small")])
        .prints("1 placed, 4 pending")
        .prints("uses 1 of its max of 1");
}

#[test]
fn devices_that_all_nodes_reach_are_given_once() {
    let fabric = slice("fabric", [device("link", "0"), device("link", "0"), device("link", "0")]);
    run(&[fabric, template("each", one("link")), replicas(5, "default")])
        .prints("3 placed, 2 pending")
        .prints("without devices for gpu/main");
}

#[test]
fn another_schedulers_allocation_is_a_fact() {
    let mut theirs = claim("theirs", one("big"));
    let result = json!({"request": "main", "driver": DRIVER, "pool": "n0", "device": "d1"});
    theirs["status"] = json!({"allocation": {"devices": {"results": [result]}}, "reservedFor": [{"uid": "other"}]});
    run(&[theirs, template("each", one("big")), replicas(5, "default")])
        .prints("3 placed, 2 pending");
}

#[test]
fn what_cannot_be_had_holds_back_only_its_own_pod_with_the_cause() {
    let selecting = |expression: &str| json!({"requests": [{"name": "main", "exactly": {"deviceClassName": "gpu", "selectors": cel(expression)}}]});
    let odd = |key: &str, value: Value| {
        let mut odd = device("odd", "1");
        odd[key] = value;
        slice("odd", [odd])
    };
    let hundred = format!("{:?}", [0; 100]);
    let plain = || odd("bindsToNode", false.into());
    for (devices, extra, cause) in [
        (selecting(&format!("device.attributes['{DRIVER}'].colour == 'red'")), plain(), "colour"),
        (selecting("device.driver =="), plain(), "a selector fails"),
        (
            selecting(&format!("{}true{}", "(".repeat(5000), ")".repeat(5000))),
            plain(),
            "a selector fails",
        ),
        (
            selecting(&format!("{hundred}.all(a, {hundred}.all(b, {hundred}.all(c, true)))")),
            plain(),
            "budget",
        ),
        (
            one("odd"),
            odd("consumesCounters", json!([{"counterSet": "s"}])),
            "are partitionable, which is not supported",
        ),
        (one("odd"), odd("allowMultipleAllocations", true.into()), "have consumable capacity"),
        (one("odd"), odd("bindingConditions", json!(["ready"])), "have binding conditions"),
        (
            one("odd"),
            odd("taints", json!([{"key": "ecc", "effect": "NoSchedule"}])),
            "have the taint ecc",
        ),
        (
            json!({"requests": [{"name": "main", "exactly": {"deviceClassName": "tpu"}}]}),
            plain(),
            "there is no DeviceClass tpu",
        ),
    ] {
        let pods = [with_claim(pod("held"), "bad"), with_claim(pod("other"), "good")];
        run(&[&pods[..], &[extra, claim("bad", devices), claim("good", one("big"))]].concat())
            .remarks(cause)
            .prints("1 submitted, 1 placed");
    }
}

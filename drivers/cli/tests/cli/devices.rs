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
        queues:
          - {name: default}
          - {name: small, resources: {max: {gpu.deviceclass.resource.k8s.io/devices: 1}}}
          - {name: each, limits: [{users: ['*'], maxresources: {gpu.deviceclass.resource.k8s.io/devices: 4}}]}
";

fn pod(name: &str) -> Value {
    json!({"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [{"resources": {"requests": {"cpu": 1}}}]}})
}

fn run(objects: &[Value]) -> Output {
    cluster_with(objects).run("simulate s.json --queues q.yaml --threads 1 --until 1m").exits(0)
}

/// When and where each ask started, and with how many devices of its own.
fn starts(objects: &[Value]) -> Vec<String> {
    let folder = cluster_with(objects);
    folder.run("simulate s.json --queues q.yaml --threads 1 --events log.jsonl").exits(0);
    let log = folder.read("log.jsonl");
    let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let starts =
        events.filter(|event| event["event"] == "allocated" && event["placeholder"] != true);
    starts
        .map(|event| {
            let [ask, node] = ["ask", "node"].map(|key| event[key].as_str().unwrap());
            let (at, devices) =
                (event["t"].as_f64().unwrap(), event["claimed"].as_array().map_or(0, Vec::len));
            format!("{ask} at {at} on {node} takes {devices}")
        })
        .collect()
}

fn timed(mut pod: Value, from: &str, span: &str) -> Value {
    pod["metadata"]["annotations"] =
        json!({"longshore.io/submit-at": from, "longshore.io/run-for": span});
    pod
}

/// Two nodes, each with two devices `big` and one `small`.
fn cluster_with(objects: &[Value]) -> Folder {
    let nodes = ["n0", "n1"].into_iter().flat_map(|name| {
        let node = json!({"kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}, "status": {"allocatable": {"cpu": 8, "pods": 9}}});
        [node, slice(name, [device("big", "80Gi"), device("big", "80Gi"), device("small", "16Gi")])]
    });
    let items = Value::from_iter(nodes.chain([class()]).chain(objects.iter().cloned()));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    Folder::with(&[("s.json", &list), ("q.yaml", QUEUES)])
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

#[test]
fn pods_that_share_a_claim_take_its_devices_once_and_keep_them_until_the_last_ends() {
    let sharing = |name, from, span| timed(with_claim(pod(name), "shared"), from, span);
    let mut rival = timed(with_template(pod("rival"), "each"), "1s", "5s");
    rival["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": "n0"});
    let pods = [
        sharing("a", "0s", "10s"),
        sharing("b", "0s", "30s"),
        sharing("c", "20s", "20s"),
        rival,
        sharing("d", "50s", "1s"),
    ];
    assert_eq!(
        starts(
            &[&pods[..], &[claim("shared", one("small")), template("each", one("small"))]].concat()
        ),
        [
            "a at 0 on n0 takes 1",
            "b at 0 on n0 takes 0",
            "c at 20 on n0 takes 0",
            "rival at 40 on n0 takes 1",
            "d at 50 on n0 takes 1"
        ]
    );
}

#[test]
fn a_shared_claim_is_charged_once_and_its_pods_fill_only_its_node() {
    let mut web = replicas(10, "small");
    web["spec"]["template"] = with_claim(web["spec"]["template"].take(), "shared");
    run(&[claim("shared", one("big")), web]).prints("8 placed, 2 pending");
}

#[test]
fn a_claim_that_was_found_allocated_outlasts_its_first_pod() {
    let mut shared = claim("shared", one("small"));
    let result = json!({"request": "main", "driver": DRIVER, "pool": "n1", "device": "d2"});
    shared["status"] = json!({"allocation": {"devices": {"results": [result]}}, "reservedFor": [{"uid": "a"}, {"uid": "b"}]});
    let bound = |name: &str, span| {
        let mut pod = timed(with_claim(pod(name), "shared"), "0s", span);
        (pod["metadata"]["uid"], pod["spec"]["nodeName"]) = (name.into(), "n1".into());
        pod
    };
    let mut rival = with_template(pod("rival"), "each");
    rival["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": "n1"});
    let late = timed(with_claim(pod("c"), "shared"), "15s", "1s");
    assert_eq!(
        starts(&[
            shared,
            bound("b", "20s"),
            bound("a", "10s"),
            late,
            template("each", one("small")),
            rival
        ]),
        [
            "b at 0 on n1 takes 0",
            "a at 0 on n1 takes 1",
            "c at 15 on n1 takes 0",
            "rival at 20 on n1 takes 1"
        ]
    );
}

#[test]
fn a_request_for_all_is_charged_what_it_gets_and_waits_while_that_passes_a_limit() {
    let all = json!({"requests": [{"name": "main", "exactly": {"deviceClassName": "gpu", "allocationMode": "All"}}]});
    let taking_all = |name, queue: &str| {
        let mut pod = timed(with_template(pod(name), "all"), "0s", "10s");
        pod["metadata"]["labels"] = json!({"queue": queue});
        pod
    };
    let last_starts = |queue| {
        starts(&[template("all", all.clone()), taking_all("a", queue), taking_all("b", queue)])
            .pop()
            .unwrap()
    };
    assert_eq!(last_starts("default"), "b at 0 on n1 takes 3");
    assert_eq!(last_starts("each"), "b-retry-1 at 10 on n0 takes 3");
    run(&[template("all", all.clone()), taking_all("a", "small")])
        .prints("1 pending")
        .prints("max of 1");
}

#[test]
fn a_gang_that_shares_a_claim_ends_up_beside_its_devices() {
    let member = |name| {
        let mut pod = with_claim(pod(name), "shared");
        pod["metadata"]["labels"] = json!({"scheduling.x-k8s.io/pod-group": "pair"});
        pod
    };
    let group = json!({"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": {"name": "pair"}, "spec": {"minMember": 2}});
    assert_eq!(
        starts(&[group, claim("shared", one("small")), member("a"), member("b")]),
        ["a at 0 on n0 takes 1", "b at 0 on n1 takes 1", "b-retry-1 at 0 on n0 takes 0"]
    );
}

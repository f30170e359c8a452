//! Network topology and preferences, as each convention writes them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::conventions::Convention::{self, Kai, Kubernetes, Kueue, Volcano};
use crate::support::*;

/// A node's name is its rack's letter and a number.
const RACKS: [(&str, usize); 3] = [("a", 2), ("b", 6), ("c", 4)];

fn cluster() -> Vec<Value> {
    let node = |rack: &str, number| {
        let name = format!("{rack}{number}");
        let labels = json!({"block": "only", "rack": rack, "kubernetes.io/hostname": name});
        json!({"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": {"allocatable": {"cpu": 4}}})
    };
    RACKS.iter().flat_map(|(rack, size)| (0..*size).map(|number| node(rack, number))).collect()
}

fn levels(api_version: &str) -> Value {
    let spec = json!({"levels": [{"nodeLabel": "block"}, {"nodeLabel": "rack"}]});
    json!({"apiVersion": api_version, "kind": "Topology", "metadata": {"name": "net"}, "spec": spec})
}

fn hyper_nodes() -> Vec<Value> {
    let hyper_node = |name: &str, tier: u32, members: Vec<Value>| {
        let spec = json!({"tier": tier, "members": members});
        json!({"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": name}, "spec": spec})
    };
    let exact = |kind, name| json!({"type": kind, "selector": {"exactMatch": {"name": name}}});
    vec![
        hyper_node("a", 1, vec![exact("Node", "a0"), exact("Node", "a1")]),
        hyper_node(
            "b",
            1,
            vec![json!({"type": "Node", "selector": {"regexMatch": {"pattern": "^b[0-9]$"}}})],
        ),
        hyper_node(
            "c",
            1,
            vec![
                json!({"type": "Node", "selector": {"labelMatch": {"matchLabels": {"rack": "c"}}}}),
            ],
        ),
        hyper_node("spine", 2, ["a", "b", "c"].map(|name| exact("HyperNode", name)).into()),
    ]
}

/// Pods that each fill a node, with their group's `spec` or else their own annotations.
fn gang(convention: Convention, size: usize, more: Value) -> Vec<Value> {
    let mut pods = Vec::from_iter((0..size).map(|index| convention.pod(("train", size), index, 4)));
    let mut group = convention.group("train", size);
    for (key, value) in more.as_object().unwrap() {
        match &mut group {
            Some(group) => group["spec"][key] = value.clone(),
            None => pods.iter_mut().for_each(|pod| {
                pod["metadata"]["annotations"][format!("kueue.x-k8s.io/podset-{key}")] =
                    value.clone();
            }),
        }
    }
    pods.into_iter().chain(group).collect()
}

/// What is printed, and the node of each ask.
fn run(objects: &[Value]) -> (Output, BTreeMap<String, String>) {
    let list =
        json!({"apiVersion": "v1", "kind": "List", "items": ([&cluster(), objects].concat())});
    let folder = Folder::with(&[("s.json", &list.to_string())]);
    let output = folder.run("simulate s.json --threads 1 --until 1m --events log").exits(0);
    let events = folder.read("log");
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let starts = events.filter(|it| it["event"] == "allocated" && it["placeholder"] != true);
    (
        output,
        starts
            .map(|it| ["ask", "node"].map(|key| it[key].as_str().unwrap().to_owned()).into())
            .collect(),
    )
}

/// The letter of each ask's rack, in order of the asks' names.
fn racks(objects: &[Value]) -> String {
    run(objects).1.values().map(|node| &node[..1]).collect()
}

#[test]
fn each_convention_requires_the_tightest_rack_or_waits() {
    let of_kai =
        json!({"topologyConstraint": {"topology": "net", "requiredTopologyLevel": "rack"}});
    for (convention, wish, network) in [
        (Kueue, json!({"required-topology": "rack"}), vec![]),
        (Kueue, json!({"required-topology": "rack"}), vec![levels("kueue.x-k8s.io/v1beta2")]),
        (Kai, of_kai, vec![levels("kai.scheduler/v1alpha1")]),
        (Kubernetes, json!({"schedulingConstraints": {"topology": [{"key": "rack"}]}}), vec![]),
        (
            Volcano,
            json!({"networkTopology": {"mode": "hard", "highestTierAllowed": 1}}),
            hyper_nodes(),
        ),
    ] {
        let of_size = |size| [gang(convention, size, wish.clone()), network.clone()].concat();
        assert_eq!(racks(&of_size(4)), "cccc", "{convention:?}");
        let (output, placed) = run(&of_size(7));
        assert!(placed.is_empty(), "{convention:?}");
        output.prints("where 6 fit");
    }
}

#[test]
fn each_convention_prefers_the_fewest_racks_and_the_summary_counts_them() {
    let of_kai =
        json!({"topologyConstraint": {"topology": "net", "preferredTopologyLevel": "rack"}});
    for (convention, wish, network) in [
        (Kueue, json!({"preferred-topology": "rack"}), vec![levels("kueue.x-k8s.io/v1beta2")]),
        (Kai, of_kai, vec![levels("kai.scheduler/v1alpha1")]),
        (Volcano, json!({"networkTopology": {"mode": "soft"}}), hyper_nodes()),
    ] {
        let (output, placed) = run(&[gang(convention, 7, wish), network].concat());
        assert_eq!(
            String::from_iter(placed.values().map(|node| &node[..1])),
            "abbbbbb",
            "{convention:?}"
        );
        output.prints(" 1 2.00 2");
    }
}

#[test]
fn slices_follow_the_pods_indexes_and_not_their_order() {
    let mut pods = gang(Kueue, 8, json!({"slice-required-topology": "rack", "slice-size": "4"}));
    for (at, pod) in pods.iter_mut().enumerate() {
        pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"] =
            (at / 2 + at % 2 * 4).to_string().into();
    }
    assert!(["bcbcbcbc", "cbcbcbcb"].contains(&&*racks(&pods)), "{}", racks(&pods));
}

#[test]
fn a_topology_that_cannot_be_had_holds_back_its_gang_with_the_cause() {
    let of_kai =
        json!({"topologyConstraint": {"topology": "other", "requiredTopologyLevel": "rack"}});
    for (pods, cause) in [
        (gang(Kueue, 2, json!({"required-topology": "row"})), "no level `row`"),
        (
            gang(Kueue, 5, json!({"slice-required-topology": "rack", "slice-size": "2"})),
            "does not divide",
        ),
        (gang(Kai, 2, of_kai), "no Topology `other`"),
        (gang(Volcano, 2, json!({"networkTopology": {"mode": "hard"}})), "no HyperNode"),
    ] {
        let bystander =
            json!({"kind": "Pod", "metadata": {"name": "other"}, "spec": {"containers": [{}]}});
        let (output, placed) =
            run(&[pods, vec![levels("kueue.x-k8s.io/v1beta2"), bystander]].concat());
        assert_eq!(placed.len(), 1, "{cause}");
        assert!((output.stdout.clone() + &output.stderr).contains(cause), "{cause}: {output:?}");
    }
}

#[test]
fn a_pods_preferences_choose_its_node() {
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    let pod = |name: &str, mut spec: Value| {
        spec["containers"] = json!([{"resources": {"requests": {"cpu": 1}}}]);
        json!({"kind": "Pod", "metadata": {"name": name, "labels": {"app": name[..1]}}, "spec": spec})
    };
    let in_rack = |weight, rack| json!({"weight": weight, "preference": {"matchExpressions": [{"key": "rack", "operator": "In", "values": [rack]}]}});
    let on_app =
        |app| json!({"topologyKey": "rack", "labelSelector": {"matchLabels": {"app": app}}});
    let near = |app| json!({PREFERRED: [{"weight": 1, "podAffinityTerm": on_app(app)}]});
    let first = pod(
        "x",
        json!({"affinity": {"nodeAffinity": {PREFERRED: [in_rack(10, "a"), in_rack(20, "c")]}}}),
    );
    assert_eq!(racks(&[first, pod("y", json!({"affinity": {"podAffinity": near("x")}}))]), "cc");

    let mut spread = on_app("z");
    (spread["maxSkew"], spread["whenUnsatisfiable"]) = (1.into(), "ScheduleAnyway".into());
    for spec in [
        json!({"affinity": {"podAntiAffinity": near("z")}}),
        json!({"topologySpreadConstraints": [spread]}),
    ] {
        let taken = racks(&["z0", "z1", "z2"].map(|name| pod(name, spec.clone())));
        assert!("abc".chars().all(|rack| taken.contains(rack)), "{taken}");
    }
}

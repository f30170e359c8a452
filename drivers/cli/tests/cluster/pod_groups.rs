//! Gangs that PodGroups declare. This control plane does not serve Kubernetes' own.

use crate::conventions::Convention::{self, Kubernetes, Plugins, Volcano};
use crate::support::*;

/// Without a schema, and like Volcano's without a status subresource.
fn install(cluster: &Cluster, convention: Convention) {
    if let Some(api_version) = convention.api_version() {
        define(cluster, api_version, ("PodGroup", "podgroups"), "Namespaced");
    }
}

fn define(cluster: &Cluster, api_version: &str, (kind, plural): (&str, &str), scope: &str) {
    let (group, version) = api_version.split_once('/').unwrap();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    cluster.create(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}]},
    }));
    cluster.eventually("the kind is served", || {
        cluster.api.call("GET", &format!("/apis/{api_version}/{plural}"), None).is_ok()
    });
}

fn running(cluster: &Cluster, group: &str) -> Vec<Pod> {
    cluster.pods(|pod| pod.holds_room() && pod.name().starts_with(group))
}

#[test]
fn each_convention_starts_whole_or_not_at_all_though_its_kind_came_late() {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 4);
    cluster.configure(queues(json!([])));
    let scheduler = cluster.serve("");
    cluster.run_all([Pod::new("before-any-kind", "0")]);
    let served = Convention::ALL.into_iter().filter(|it| *it != Kubernetes);
    let gangs = Vec::from_iter(served.map(|it| (it, format!("{it:?}").to_lowercase())));

    // YUNIKORN-516: the pods of several jobs come in turns.
    for index in 0..3 {
        cluster.create_all(
            gangs.iter().map(|(convention, name)| Pod(convention.pod((name, 3), index, 4))),
        );
    }
    cluster.await_pod("kai-0", "names its group", |pod| {
        pod.why_it_waits().contains("its group `kai`")
    });
    for (convention, name) in &gangs {
        install(&cluster, *convention);
        convention.group(name, 3).map(|group| cluster.create(group));
    }
    for (_, name) in &gangs {
        let lacks_a_node =
            |pod: &Pod| pod.is_unschedulable() && pod.why_it_waits().contains("its gang needs 3");
        cluster.await_pod(&format!("{name}-2"), "asks for nodes", lacks_a_node);
    }
    assert_eq!(cluster.pods(Pod::holds_room).len(), 1);
    let dump = cluster.write("dump.json", &scheduler.get("/api/v1/dump").to_string());
    let replay = output_of(cluster.command(BINARY).args(["simulate", &dump, "--until", "0"]));
    assert_eq!(replay.matches("its gang needs 3").count(), gangs.len(), "{replay}");

    cluster.create(Node::new("n2", 4));
    for _ in &gangs {
        let whole = cluster.eventually("a gang runs whole", || {
            gangs.iter().map(|(_, name)| running(&cluster, name)).find(|pods| pods.len() == 3)
        });
        whole.iter().for_each(|pod| cluster.complete(&pod.name()));
    }
    assert!(!cluster.history().iter().any(|change| change.pod.is_placeholder()));
    cluster.finish();
}

#[test]
fn a_volcano_group_is_admitted_without_pods_and_follows_them_but_not_in_a_shadow() {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 4);
    cluster.configure(queues(json!([])));
    install(&cluster, Volcano);
    let path = path_of(&cluster.create(Volcano.group("train", 3).unwrap()));
    let phase = || cluster.api.get(&path)["status"]["phase"].take();
    let shadow = cluster.serve("--shadow");
    shadow.await_ready();
    cluster.throughout(1, "a shadow writes nothing", || phase().is_null());
    shadow.terminate();

    cluster.serve("--scheduler-name volcano --scheduler-name longshore");
    cluster.eventually("the group is admitted", || phase() == "Inqueue");
    cluster.create_all(
        (0..3).map(|index| Pod(Volcano.pod(("train", 3), index, 4)).scheduler("volcano")),
    );
    cluster.await_pod("train-0", "lacks a node", Pod::is_unschedulable);
    cluster.api.patch(&path, &json!({"spec": {"minMember": 2}}));
    cluster.eventually("the smaller group runs", || phase() == "Running");
    for _ in 0..3 {
        cluster.complete(
            &cluster.eventually("a pod runs", || running(&cluster, "train").pop()).name(),
        );
    }
    cluster.eventually("the group is done", || phase() == "Completed");
    cluster.finish();
}

#[test]
fn a_deleted_group_holds_its_pods_and_a_new_leader_counts_those_that_succeeded() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 4);
    cluster.configure(queues(json!([])));
    install(&cluster, Plugins);
    let group = Plugins.group("train", 2).unwrap();
    cluster.create(group.clone());
    let leader = cluster.serve("");
    let pod = |index| Pod(Plugins.pod(("train", 2), index, 4));
    cluster.create(pod(0));
    cluster.await_pod("train-0", "waits for the other", |pod| {
        pod.why_it_waits().contains("has 1 of the 2 pods")
    });
    cluster.create(pod(1));
    cluster.await_pod("train-1", "lacks a node", Pod::is_unschedulable);
    cluster.api.delete(&path_of(&group));
    cluster.await_pod("train-1", "waits for its group", |pod| {
        pod.why_it_waits().contains("waits for its group")
    });
    cluster.create(Node::new("n1", 4));
    cluster.run_all([Pod::new("bystander", "4")]);
    cluster.complete("bystander");
    assert!(running(&cluster, "train").is_empty());

    cluster.create(group);
    cluster.eventually("the gang runs", || running(&cluster, "train").len() == 2);
    leader.terminate();
    cluster.complete("train-0");
    cluster.remove("train-1");
    cluster.serve("");
    cluster.run_all([pod(2)]);
    cluster.finish();
}

#[test]
fn a_hard_topology_waits_for_its_hyper_nodes_and_then_keeps_to_one() {
    const API_VERSION: &str = "topology.volcano.sh/v1alpha1";
    let cluster = Cluster::start();
    cluster.create_nodes(5, 4);
    cluster.configure(queues(json!([])));
    install(&cluster, Volcano);
    let scheduler = cluster.serve("");
    let spec =
        json!({"minMember": 3, "networkTopology": {"mode": "hard", "highestTierAllowed": 1}});
    cluster.create(Volcano.group_with("train", spec).unwrap());
    cluster.create_all((0..3).map(|index| Pod(Volcano.pod(("train", 3), index, 4))));
    cluster.await_pod("train-0", "waits for HyperNodes", |pod| {
        pod.why_it_waits().contains("no HyperNode")
    });

    define(&cluster, API_VERSION, ("HyperNode", "hypernodes"), "Cluster");
    let leaf = |name: &str, pattern: &str| {
        let members = json!([{"type": "Node", "selector": {"regexMatch": {"pattern": pattern}}}]);
        let object = json!({"apiVersion": API_VERSION, "kind": "HyperNode", "metadata": {"name": name}, "spec": {"tier": 1, "members": members}});
        cluster
            .api
            .call("POST", &format!("/apis/{API_VERSION}/hypernodes"), Some(&object))
            .unwrap();
    };
    leaf("odd", "n[13]");
    cluster.await_pod("train-0", "names the best domain", |pod| pod.why_it_waits().contains("odd"));
    let dump = cluster.write("dump.json", &scheduler.get("/api/v1/dump").to_string());
    let replay = output_of(cluster.command(BINARY).args(["simulate", &dump, "--until", "0"]));
    assert!(replay.contains("odd"), "{replay}");

    leaf("even", "n[024]");
    cluster.eventually("the gang runs", || running(&cluster, "train").len() == 3);
    let domains = scheduler.get("/api/v1/domains")["items"].take();
    assert_eq!([&domains[0]["path"], &domains[0]["used"]["cpu"]], [&json!(["even"]), &json!(12)]);
    cluster.finish();
}

//! A pod's claims get their volumes before the pod is bound.

pub mod objects;

use std::collections::BTreeSet;

use self::objects::*;
use crate::support::*;

/// Three nodes, the class `local` of volumes that exist, and the class `made` of those that do not.
fn start() -> Cluster {
    let cluster = Cluster::start();
    cluster.create_nodes(3, 8);
    cluster.create(class("local", NO_PROVISIONER));
    cluster.create(class("made", DRIVER));
    cluster
}

fn create_local_volume(cluster: &Cluster, name: &str, node: &str, size: &str) {
    let mut volume = volume(name, "local", DRIVER, size);
    volume["spec"]["nodeAffinity"] = only_on(node);
    cluster.create(volume);
    await_volumes(cluster);
}

/// A pod with a new claim of the same name.
fn create_consumer(cluster: &Cluster, name: &str, class: &str) {
    cluster.create(claim("default", name, class, "1Gi"));
    cluster.create(mount_claim(Pod::new(name, "1"), name));
}

fn volume_of(cluster: &Cluster, claim: &str) -> String {
    let claim = cluster.api.get(&claim_path("default", claim));
    claim["spec"]["volumeName"].as_str().unwrap_or_default().into()
}

#[track_caller]
fn await_selected_node(cluster: &Cluster, claim: &str) -> String {
    cluster
        .eventually(&format!("{claim} has a node"), || selected_node_of(cluster, "default", claim))
}

/// Plays the provisioner.
fn provision(cluster: &Cluster, claim: &str, node: &str) {
    let uid = cluster.api.get(&claim_path("default", claim))["metadata"]["uid"].take();
    let mut volume = volume(&format!("for-{claim}"), "made", DRIVER, "1Gi");
    volume["spec"]["claimRef"] = json!({"namespace": "default", "name": claim, "uid": uid});
    volume["spec"]["nodeAffinity"] = only_on(node);
    cluster.create(volume);
}

#[test]
fn pods_that_arrive_together_each_get_a_local_volume_of_their_own() {
    let cluster = start();
    for name in ["n0-a", "n0-b", "n1-a", "n2-a", "n2-b"] {
        create_local_volume(&cluster, name, &name[..2], "1Gi");
    }
    (0..6).for_each(|i| create_consumer(&cluster, &format!("p{i}"), "local"));
    cluster.serve("");
    cluster.eventually("five pods run", || cluster.pods(Pod::holds_room).len() == 5);
    let last = cluster.pods(Pod::waits).remove(0).name();
    cluster.await_pod(&last, "is explained", |pod| pod.why_it_waits().contains("without a volume"));

    create_local_volume(&cluster, "n1-b", "n1", "1Gi");
    assert_eq!(cluster.await_bound(&last), "n1");
    let mut volumes = BTreeSet::new();
    for pod in cluster.pods(Pod::holds_room) {
        let volume = volume_of(&cluster, &pod.name());
        assert!(volume.starts_with(pod.node().unwrap()), "{} has {volume}", pod.name());
        volumes.insert(volume);
    }
    assert_eq!(volumes.len(), 6);
    assert!(!cluster.api.list("/api/v1/events").iter().any(|it| it["reason"] == "PodBindFailure"));
    cluster.finish();
}

#[test]
fn a_pod_is_bound_only_once_its_provisioner_has_delivered() {
    let cluster = start();
    cluster.serve("");
    create_consumer(&cluster, "first", "made");
    let node = await_selected_node(&cluster, "first");
    cluster.create(mount_claim(Pod::new("sharer", "1"), "first"));
    cluster.run_all([Pod::new("plain", "1")]);
    cluster.throughout(1, "both wait", || cluster.pods(Pod::waits).len() == 2);

    provision(&cluster, "first", &node);
    assert_eq!([cluster.await_bound("first"), cluster.await_bound("sharer")], [&*node; 2]);
    cluster.finish();
}

#[test]
fn a_pod_waits_for_a_claim_that_is_missing_and_then_takes_the_smallest_volume() {
    let cluster = start();
    create_local_volume(&cluster, "large", "n1", "9Gi");
    create_local_volume(&cluster, "small", "n1", "2Gi");
    cluster.serve("");
    let spec = claim("", "", "local", "1Gi")["spec"].take();
    let scratch = json!({"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}});
    let pod = Pod(cluster.create(mount(Pod::new("p", "1"), scratch.clone())));
    cluster.await_event("p", "has not been made yet");
    assert!(!cluster.pod("p").is_unschedulable(), "more nodes would not help");

    cluster.create(ephemeral_claim_of(&pod, &scratch));
    assert_eq!(cluster.await_bound("p"), "n1");
    assert_eq!(volume_of(&cluster, "p-scratch"), "small");
    cluster.finish();
}

#[test]
fn a_node_takes_no_more_volumes_than_its_driver_attaches() {
    let cluster = start();
    cluster.create(csi_node("n0", DRIVER, 2));
    for name in ["a", "b", "c"] {
        create_local_volume(&cluster, name, "n0", "1Gi");
        let mut claim = claim("default", name, "local", "1Gi");
        bind(&mut claim, name);
        cluster.create(claim);
    }
    cluster.serve("");
    cluster.run_all(["a", "b"].map(|name| mount_claim(Pod::new(name, "1"), name)));
    cluster.create(mount_claim(Pod::new("c", "1"), "c"));
    cluster.await_pod("c", "is explained", |pod| pod.why_it_waits().contains("volume limit"));

    let raised = csi_node("n0", DRIVER, 3);
    cluster.api.delete(&path_of(&raised));
    cluster.create(raised);
    assert_eq!(cluster.await_bound("c"), "n0");
    cluster.finish();
}

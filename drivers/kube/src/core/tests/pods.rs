use super::prelude::*;

#[test]
fn room_that_another_scheduler_has_nominated_is_left_alone() {
    let theirs = pod("theirs", 3)
        .with(json!({"spec": {"schedulerName": "other"}, "status": {"nominatedNodeName": "n"}}));
    let mut cluster = Cluster::with([node("n", 4), theirs, pod("ours", 2)]);
    cluster.assert_waits("ours", "short of cpu");
    cluster.patch("Pod", "theirs", json!({"status": {"nominatedNodeName": null}}));
    cluster.run(1);
    assert_eq!(cluster.running(), ["ours"]);
}

#[test]
fn a_pod_that_is_resized_as_a_whole_holds_the_larger_size() {
    let sized = |cpu: &str| json!({"resources": {"requests": {"cpu": cpu}}});
    let mut cluster =
        Cluster::with([node("n", 4), pod("old", 0).with(json!({"spec": sized("3")}))]);
    cluster.patch("Pod", "old", json!({"spec": sized("1"), "status": sized("3")}));
    cluster.add(pod("new", 2));
    cluster.assert_waits("new", "short of cpu");
    cluster.patch("Pod", "old", json!({"status": sized("1")}));
    cluster.run(1);
    assert_eq!(cluster.running(), ["new", "old"]);
}

#[test]
fn only_a_pod_that_tolerates_a_cordon_passes_it() {
    let tolerant = json!({"spec": {"tolerations": [{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]}});
    let cluster = Cluster::with([
        node("n", 4).with(json!({"spec": {"unschedulable": true}})),
        pod("plain", 1),
        pod("tolerant", 1).with(tolerant),
    ]);
    assert_eq!(cluster.running(), ["tolerant"]);
}

#[test]
fn a_standby_writes_nothing_and_binds_in_its_first_step_as_leader() {
    let mut cluster = Cluster::with([node("n", 4), pod("gone", 2)]);
    cluster.leads = false;
    cluster.restart();
    cluster.writes.clear();
    cluster.remove("Pod", "gone");
    cluster.add(pod("bound", 2).with(json!({"spec": {"nodeName": "n"}})));
    ["first", "second"].into_iter().for_each(|name| cluster.add(pod(name, 2)));
    assert!(cluster.writes.is_empty());
    cluster.leads = true;
    cluster.tick();
    assert_eq!(cluster.running(), ["bound", "first"]);
}

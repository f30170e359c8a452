//! Longshore on a part of a cluster that another scheduler runs.

use crate::support::*;

#[test]
fn a_canary_keeps_to_its_part_and_stops_when_a_rival_binds_its_pods() {
    let cluster = Cluster::with("canary");
    cluster.create_namespace("canary");
    cluster.create(Node::new("theirs", 8));
    cluster.create(Node::new("ours", 2).label("longshore.io/canary", "true"));
    let outside =
        [Pod::new("elsewhere", "1"), Pod::new("canary/for-yunikorn", "1").scheduler("yunikorn")];
    cluster.create_all(outside.clone());
    let scheduler = cluster.serve(&cluster.deployed_flags("canary"));

    cluster.create(Pod::new("canary/first", "2"));
    assert_eq!(cluster.await_bound("canary/first"), "ours");
    cluster.create(Pod::new("canary/second", "2"));
    cluster.await_pod("canary/second", "finds no room", Pod::is_unschedulable);
    cluster.api.patch(
        "/api/v1/nodes/theirs",
        &json!({"metadata": {"labels": {"longshore.io/canary": "true"}}}),
    );
    assert_eq!(cluster.await_bound("canary/second"), "theirs");
    for pod in outside.map(|pod| cluster.pod(&pod.name())) {
        assert!(
            pod.waits() && pod.condition("PodScheduled").is_none(),
            "{} was touched",
            pod.name()
        );
    }

    // Only kube-scheduler would use this node.
    cluster.create(Node::new("large", 64));
    cluster.start_kube_scheduler_as("longshore");
    cluster.run_all([Pod::new("canary/contested", "32")]);
    scheduler.logs(&["another scheduler", "canary/contested"]);
    cluster.await_event("longshore", "canary/contested");
    cluster.stop("kube-scheduler");
    assert_eq!(scheduler.http("/healthz", None).0, 503);
    cluster.create(Pod::new("canary/later", "1"));
    cluster.throughout(2, "it binds nothing", || cluster.pod("canary/later").waits());

    cluster.configure(json!({"longshore.rivalQuietPeriod": "1s"}));
    cluster.await_bound("canary/later");
    cluster.eventually("it is healthy again", || scheduler.http("/healthz", None).0 == 200);
    scheduler.terminate();
}

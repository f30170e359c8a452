use super::prelude::*;

fn in_queue(name: &str, cpu: u32, queue: &str) -> Value {
    pod(name, cpu).annotated("queue", queue)
}

#[test]
fn the_next_leader_goes_on_with_the_last_good_configuration_and_reports_the_refusal() {
    let good = queues(json!([{"name": "a", "resources": {"max": {"vcore": 2}}}]));
    let mut cluster = Cluster::with([
        node("n", 8),
        good.clone().with(json!({"data": {"longshore.pausePreemption": "true"}})),
    ]);
    let typo = queues(json!([{"name": "a", "properties": {"preemption.policy": "disable"}}]));
    cluster.add(typo.with(json!({"data": {"longshore.pausePreemption": "ture"}})));
    cluster.restart();
    ["x", "y"].into_iter().for_each(|name| cluster.add(in_queue(name, 2, "a")));
    assert_eq!(cluster.running(), ["x"]);
    let status = cluster.monitor().status();
    assert!(
        status.preemption_paused
            && status
                .refusal
                .is_some_and(|why| why.contains("preemption.policy") && why.contains("ture"))
    );
    assert_eq!(cluster.events("ConfigRejected").len(), 2);
    cluster.add(good);
    assert_eq!(cluster.monitor().status().refusal, None);
}

#[test]
fn queues_that_tell_users_apart_are_refused_until_something_records_them() {
    let limited =
        queues(json!([{"name": "a", "limits": [{"users": ["*"], "maxapplications": 1}]}]));
    let mut cluster = Cluster::with([node("n", 8), limited, in_queue("x", 1, "a")]);
    assert!(
        cluster.running().is_empty()
            && cluster.monitor().status().unhealthy.unwrap().contains("apply deploy/identity")
    );
    cluster.add(json!({"kind": "MutatingAdmissionPolicyBinding", "metadata": {"name": "longshore-identity"}}));
    assert_eq!(cluster.running(), ["x"]);
}

#[test]
fn nothing_new_starts_in_an_app_whose_queue_is_gone_and_its_work_returns_with_the_queue() {
    let limited = || queues(json!([{"name": "team", "resources": {"max": {"vcore": 4}}}]));
    let mut cluster = Cluster::with([node("n", 16), limited(), in_queue("old", 2, "team")]);
    cluster.add(queues(json!([{"name": "other"}])));
    cluster.restart();
    ["second", "third"].into_iter().for_each(|name| cluster.add(in_queue(name, 2, "team")));
    cluster.assert_waits("second", "queue is gone");
    assert_eq!(cluster.events("QueueGone").len(), 1);
    cluster.put(limited());
    cluster.run(15);
    assert_eq!(cluster.running(), ["old", "second"]);
    cluster.assert_waits("third", "uses 4 of its max of 4");
}

#[test]
fn a_rejected_pod_waits_if_its_owner_would_make_another() {
    let mut cluster = Cluster::with([node("n", 8), queues(json!([{"name": "a"}]))]);
    cluster.add(in_queue("web", 1, "b").owned_by("ReplicaSet"));
    cluster.add(in_queue("job", 1, "b").owned_by("Job"));
    cluster.assert_waits("web", "queue root.b does not exist");
    assert_eq!(cluster.get("Pod", "job")["status"]["phase"], "Failed");
    cluster.add(queues(json!([{"name": "b"}])));
    assert_eq!(cluster.running(), ["web"]);
}

#[test]
fn pods_without_an_app_run_in_the_queues_that_they_name() {
    let leaves = json!([{"name": "a"}, {"name": "b", "resources": {"max": {"vcore": 1}}}]);
    let mut cluster =
        Cluster::with([node("n", 8), queues(leaves), in_queue("x", 2, "a"), in_queue("y", 2, "b")]);
    cluster.assert_waits("y", "queue root.b");
    for (name, queue) in [("first", "a"), ("second", "b")] {
        cluster.add(in_queue(name, 1, queue).annotated("app-id", "one"));
    }
    assert!(cluster.events("Scheduling")[0].contains("started its app one in root.a"));
}

#[test]
fn a_malformed_quota_or_gang_holds_back_its_pods_until_it_is_mended() {
    let namespace = |quota| {
        json!({"kind": "Namespace", "metadata": {"name": "ns"}}).annotated("namespace.quota", quota)
    };
    let mut cluster = Cluster::with([node("n", 8), namespace("{cpu: 2"), pod("x", 2), pod("y", 2)]);
    cluster.assert_waits("x", "the quota of its namespace cannot be read");
    cluster.add(namespace(r#"{"cpu": "2"}"#));
    assert_eq!(cluster.running().len(), 1);
    cluster.add(pod("gang", 0).annotated("task-groups", "["));
    cluster.assert_waits("gang", "its gang cannot be read");
}

#[test]
fn queues_that_do_not_fit_the_nodes_are_reported_until_they_do() {
    let leaf = json!({"name": "a", "resources": {"guaranteed": {"vcore": 12}}});
    let mut cluster = Cluster::with([node("n", 8), queues(json!([leaf]))]);
    assert_eq!(
        cluster.monitor().status().warnings,
        ["the queues are guaranteed 12 cpu, and the cluster has 8"]
    );
    cluster.put(node("m", 8));
    cluster.run(15);
    assert_eq!(cluster.monitor().status().warnings, [""; 0]);
}

#[test]
fn a_holder_is_named_by_its_owner() {
    let cluster = Cluster::with([node("n", 2), pod("a", 2).owned_by("Job"), pod("b", 2)]);
    cluster.assert_waits("b", "cpu is held by ns/owner (2)");
}

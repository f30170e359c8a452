//! Evictions, and what holds them back.

use crate::support::*;

/// Lets `allowed` of the pods that `selector` picks go, once the disruption controller agrees.
fn budget(cluster: &Cluster, selector: Value, keep: u32, allowed: u32) -> String {
    let path = path_of(&cluster.create(json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "budget", "namespace": "default"},
        "spec": {"minAvailable": keep, "selector": {"matchLabels": selector}},
    })));
    cluster.eventually("the budget is counted", || {
        let status = cluster.api.get(&path)["status"].take();
        status["currentHealthy"] == keep + allowed && status["disruptionsAllowed"] == allowed
    });
    path
}

#[test]
fn a_disruption_budget_stops_a_whole_plan_or_none_of_it() {
    let cluster = Cluster::full_of_batch_work(2);
    let path = budget(&cluster, json!({"pod": "batch-0"}), 1, 0);
    let proxy = cluster.proxy();
    let scheduler = cluster.serve_through(&proxy.url, "");
    cluster.create(Pod::urgent("urgent", "2"));
    cluster.await_event("urgent", "PreemptionBlocked");
    cluster.throughout(3, "both victims stay", || cluster.evicted().is_empty());

    cluster.api.delete(&path);
    cluster.await_bound("urgent");
    assert_eq!(cluster.evicted(), ["batch-0", "batch-1"]);
    let evictions = proxy.requests(|request| request.path.contains("/eviction"));
    let is_dry = |it: &Request| format!("{} {}", it.path, it.body).contains("dryRun");
    let last_four = Vec::from_iter(evictions.last_chunk::<4>().unwrap().iter().map(is_dry));
    assert_eq!(last_four, [true, true, false, false]);
    for victim in ["batch-0", "batch-1"] {
        scheduler.logs(&["evicting", victim, "urgent"]);
        cluster.await_event(victim, "urgent");
    }
    cluster.finish();
}

/// Each victim alone passes a dry run here.
#[test]
fn a_budget_that_allows_one_of_two_victims_loses_neither() {
    let cluster = Cluster::full_of_batch_work(2);
    budget(&cluster, json!({"yunikorn.apache.org/app-id": "batch"}), 1, 1);
    cluster.serve("");
    cluster.create(Pod::urgent("needs-two", "2"));
    cluster.await_event("needs-two", "PreemptionBlocked");
    cluster.throughout(2, "both victims stay", || cluster.evicted().is_empty());
}

#[test]
fn a_preemptor_is_nominated_and_anothers_nomination_is_honoured() {
    let cluster = Cluster::full_of_batch_work(1);
    cluster.create(Node::new("other", 1));
    cluster.create(Pod::new("theirs", "1").scheduler("default-scheduler"));
    cluster.api.patch(
        &format!("{}/status", pod_path("theirs")),
        &json!({"status": {"nominatedNodeName": "other"}}),
    );
    let proxy = cluster.proxy();
    proxy.refuse(429, |request| {
        request.path.contains("/eviction") && !request.path.contains("dryRun")
    });
    cluster.serve_through(&proxy.url, "");
    cluster.create(Pod::urgent("urgent", "1"));
    cluster
        .await_pod("urgent", "is nominated", |pod| pod.text("/status/nominatedNodeName") == "n0");

    proxy.heal();
    assert_eq!(cluster.await_bound("urgent"), "n0");
}

//! What a new leader must know: past use, and since when a pod has run.

use crate::support::*;

fn remembering() -> Value {
    let properties = json!({"fairshare.halflife": "10m", "preemption.minruntime": "1h", "preemption.delay": "1s"});
    let leaves = [json!({"name": "busy"}), json!({"name": "idle"}), guaranteed("web", 1)];
    queues(json!([{"name": "teams", "properties": properties, "queues": leaves}]))
}

fn stored(cluster: &Cluster) -> String {
    let maps = cluster.api.list(&format!("/api/v1/namespaces/{}/configmaps", cluster.namespace));
    maps.iter().filter_map(|map| map["data"]["history.json"].as_str()).collect()
}

#[test]
fn a_damaged_history_is_replaced_and_a_new_leader_goes_on_from_the_next() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 1);
    cluster.configure(remembering());
    let metadata = json!({"name": "longshore-history", "namespace": cluster.namespace});
    cluster.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"history.json": "{"}}));
    let pod = |name: &str, queue: &str| {
        Pod::new(name, "1").app(name).queue(&format!("root.teams.{queue}"))
    };
    cluster.create(pod("first", "busy"));
    let leader = cluster.serve("");
    cluster.await_bound("first");
    leader.logs(&["the history of use is damaged"]);
    cluster.eventually("the history is stored", || stored(&cluster).contains("root.teams.busy"));
    leader.terminate();

    // The queue that comes first in the file asks first, too.
    cluster.complete("first");
    cluster.create_all([pod("second", "busy"), pod("third", "idle")]);
    let leader = cluster.serve("");
    cluster.await_bound("third");
    assert!(
        leader
            .http("/metrics", None)
            .1
            .contains(r#"longshore_queue_decayed_share{queue="root.teams.busy"} 0.0"#)
    );
    leader.terminate();

    let bound = json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    cluster.api.patch(
        &format!("{}/status", pod_path("third")),
        &json!({"status": {"conditions": [bound]}}),
    );
    cluster.create(pod("urgent", "web"));
    cluster.serve("");
    cluster.await_bound("urgent");
    assert_eq!(cluster.evicted(), ["third"]);
}

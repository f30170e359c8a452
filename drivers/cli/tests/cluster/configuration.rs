//! The two ConfigMaps.

use crate::support::*;

#[test]
fn a_good_configmap_takes_effect_at_once_and_a_bad_one_changes_nothing() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 8);
    cluster.create(json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "yunikorn-defaults", "namespace": cluster.namespace},
        "data": queues(json!([limited("q", 1)])),
    }));
    cluster.create_all((0..3).map(|i| Pod::new(&format!("p{i}"), "1").app("app").queue("root.q")));
    cluster.serve("");
    let is_held_at = |count: usize| {
        cluster.await_running("app", count);
        cluster.eventually("the rest are held by the queue", || {
            cluster.pods(|pod| pod.waits() && pod.why_it_waits().contains("root.q")).len()
                == 3 - count
        });
    };
    is_held_at(1);
    cluster.configure(queues(json!([limited("q", 2)])));
    is_held_at(2);

    cluster.configure(queues(json!([{"name": "q", "resources": {"max": {"vcore": "plenty"}}}])));
    assert_eq!(cluster.await_event("yunikorn-configs", "plenty")["type"], "Warning");
    cluster.run_all([Pod::new("after-the-bad-one", "1")]);
    is_held_at(2);

    // Without the operator's map the defaults hold again: the room that p0 frees is not for p2.
    cluster.kubectl("delete configmap yunikorn-configs --namespace longshore");
    let third = cluster.pods(Pod::waits).remove(0).name();
    cluster
        .await_pod(&third, "hears of the old limit", |pod| pod.why_it_waits().contains("max of 1"));
    cluster.complete_all("app");
    cluster.finish();
}

#[test]
fn a_configmap_on_the_second_page_of_a_list_is_found() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 8);
    for index in 0..2_600 {
        let metadata = json!({"name": format!("other-{index}"), "namespace": cluster.namespace});
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        cluster.api.try_create(&map).unwrap();
    }
    cluster.configure(queues(json!([limited("q", 1)])));
    cluster.create(Pod::new("large", "2").queue("root.q"));
    let proxy = cluster.proxy();
    cluster.serve_through(&proxy.url, "");
    cluster.await_pod("large", "hears of the limit", |pod| pod.why_it_waits().contains("max of 1"));
    assert!(!proxy.requests(|request| request.path.contains("continue=")).is_empty());
}

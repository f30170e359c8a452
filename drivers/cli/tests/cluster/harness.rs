//! The suite's own checks can fail.

use crate::support::*;

fn bind(cluster: &Cluster, pod: &str, node: &str) {
    let binding = json!({"metadata": {"name": pod}, "target": {"name": node}});
    cluster.api.post(&format!("{}/binding", pod_path(pod)), &binding);
    cluster.await_bound(pod);
}

#[test]
#[should_panic(expected = "second takes n0 to 2500m of 2000m cpu")]
fn an_overcommit_after_an_api_server_restart_fails_the_test() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 2);
    cluster.create(Pod::new("first", "1500m"));
    bind(&cluster, "first", "n0");
    cluster.stop_api_server();
    cluster.start_api_server();
    cluster.create(Pod::new("second", "1"));
    bind(&cluster, "second", "n0");
}

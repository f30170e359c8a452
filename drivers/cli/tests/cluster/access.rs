//! Who may read the scheduler's API.

use crate::support::*;

#[test]
fn a_caller_from_elsewhere_needs_a_token_that_the_cluster_authorises() {
    let cluster = Cluster::start();
    let scheduler = cluster.serve("");
    scheduler.await_ready();
    let agent = ureq::Agent::from(
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build(),
    );
    // A request that claims to be passed on is not local, so this needs no second machine.
    let status = |path: &str, token: &str| {
        let request =
            agent.get(format!("{}{path}", scheduler.url())).header("longshore-relayed", "a guess");
        let request = if token.is_empty() {
            request
        } else {
            request.header("authorization", format!("Bearer {token}"))
        };
        request.call().unwrap().status().as_u16()
    };
    let guarded = ["/api/v1/apps", "/ws/v1/partitions", "/api/v1/dump", "/debug/fullstatedump"];
    cluster.create_namespace("team");
    let granted = cluster
        .api
        .post("/api/v1/namespaces/team/serviceaccounts/default/token", &json!({"spec": {}}));
    let token = granted["status"]["token"].as_str().unwrap();

    assert_eq!(["/readyz", "/metrics", "/"].map(|path| status(path, "")), [200; 3]);
    assert_eq!(guarded.map(|path| status(path, "")), [401; 4]);
    assert_eq!(guarded.map(|path| status(path, "made-up")), [401; 4]);
    assert_eq!(guarded.map(|path| status(path, token)), [403; 4]);
    cluster.kubectl("-n longshore create rolebinding team --clusterrole longshore-view --serviceaccount team:default");
    cluster.eventually("the view is open to it", || {
        guarded.map(|path| status(path, token)) == [200, 200, 403, 403]
    });
    assert_eq!(scheduler.http("/api/v1/dump", None).0, 200);
}

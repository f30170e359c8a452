//! `serve --shadow` beside the real kube-scheduler.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn a_shadow_reports_what_it_would_do_otherwise_and_writes_nothing() {
    let cluster = Cluster::with("shadow");
    cluster.create_nodes(1, 4);
    let children = json!([limited("small", 1), {"name": "batch"}, guaranteed("prod", 2)]);
    cluster.configure(queues(children));
    let shadow = cluster.serve(&cluster.deployed_flags("shadow"));
    shadow.await_ready();
    let pod = |name: &str, cpu: &str, queue: &str| {
        Pod::new(name, cpu).scheduler("yunikorn").app(name).queue(queue)
    };
    let await_finding = |kind: &str, pod: &str, is_open: Option<bool>| {
        cluster.eventually(&format!("the shadow finds {kind} for {pod}"), || {
            let findings = shadow.get("/api/v1/shadow")["findings"].as_array()?.clone();
            findings.into_iter().find(|it| {
                it["kind"] == kind
                    && it["pod"] == format!("default/{pod}")
                    && is_open.is_none_or(|open| it["open"] == open)
            })
        })
    };

    cluster.create(pod("slow", "1", "root.small"));
    await_finding("would_start", "slow", Some(true));
    assert!(cluster.pod("slow").waits());
    cluster.start_kube_scheduler_as("yunikorn");
    cluster.await_bound("slow");
    await_finding("would_start", "slow", Some(false));

    // kube-scheduler knows nothing of queues.
    let too_large = json!([{"name": "all", "minMember": 2, "minResource": {"cpu": "1"}}]);
    let misplaced =
        pod("misplaced", "0", "root.small").annotation(TASK_GROUPS, &too_large.to_string());
    cluster.run_all([pod("over", "1", "root.small"), misplaced]);
    let held = await_finding("would_hold", "over", None);
    assert!(held["reason"].as_str().unwrap().contains("root.small"), "{held}");
    await_finding("would_refuse", "misplaced", None);

    cluster.run_all([pod("victim", "2", "root.batch")]);
    cluster.create(pod("urgent", "2", "root.prod"));
    assert_eq!(await_finding("would_evict", "victim", None)["for"], "default/urgent");
    // Its books follow what happened, not what it wanted.
    assert_eq!(shadow.get("/api/v1/overview")["allocated"]["cpu"].as_f64(), Some(4.0));

    cluster.create_all(Pod::gang("gang", 2, "8").map(|pod| pod.scheduler("yunikorn")));
    cluster.eventually("it knows of the gang", || shadow.explain("gang"));
    shadow.terminate();
    for kind in ["would_start", "would_hold", "would_refuse", "would_evict"] {
        assert!(
            shadow.events().iter().any(|it| it["event"] == "shadow" && it["kind"] == kind),
            "{kind}"
        );
    }

    // It tried no write, and RBAC would have refused any.
    let verbs = BTreeSet::from_iter(
        cluster.requests().iter().map(|it| it["verb"].as_str().unwrap().to_owned()),
    );
    assert_eq!(Vec::from_iter(verbs), ["list", "watch"]);
    let rules = |account: &str| {
        let review = json!({"spec": {"namespace": "yunikorn"}});
        let api = cluster.api.as_user(&format!("system:serviceaccount:yunikorn:{account}"), &[]);
        let mut answer = api.post("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", &review);
        serde_json::from_value::<Vec<Value>>(answer["status"]["resourceRules"].take()).unwrap()
    };
    let (everyones, mut granted) = (rules("default"), rules("longshore-shadow"));
    // The API server answers a review, and stores nothing.
    let reviews = [json!(["tokenreviews"]), json!(["subjectaccessreviews"])];
    granted.retain(|rule| !reviews.contains(&rule["resources"]));
    granted.retain(|rule| !everyones.contains(rule));
    let verbs = BTreeSet::from_iter(
        granted
            .iter()
            .flat_map(|rule| rule["verbs"].as_array().unwrap())
            .map(|it| it.as_str().unwrap()),
    );
    assert_eq!(Vec::from_iter(verbs), ["list", "watch"]);
}

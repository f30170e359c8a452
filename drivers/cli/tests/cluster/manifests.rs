//! The manifests as an operator applies them, and the commands of docs/migrating.md.

use crate::support::*;

#[test]
fn the_base_runs_two_replicas_under_the_restricted_pod_security_standard() {
    let cluster = Cluster::bare("");
    cluster.create_nodes(2, 4);
    cluster.kubectl("apply --server-side -k drivers/kube/deploy/base");
    cluster.start_kube_scheduler(&[]);
    cluster.eventually("both replicas are placed", || cluster.pods(Pod::holds_room).len() == 2);
    cluster.eventually("the disruption budget covers them", || {
        let budget = "/apis/policy/v1/namespaces/longshore/poddisruptionbudgets/longshore";
        cluster.api.get(budget)["status"]["expectedPods"] == 2
    });
    assert_eq!(selected(&cluster, "longshore/services/longshore").len(), 2);

    let scheduler = cluster.serve(&cluster.deployed_flags("base"));
    scheduler.await_ready();
    let replica = cluster.pods(Pod::holds_room).remove(0);
    let probe = replica.text("/spec/containers/0/readinessProbe/httpGet/path");
    assert_eq!(scheduler.http(probe, None).0, 200);
    cluster.finish();
}

/// The pods behind a Service.
fn selected(cluster: &Cluster, service: &str) -> Vec<Pod> {
    let selector =
        cluster.api.get(&format!("/api/v1/namespaces/{service}"))["spec"]["selector"].take();
    let pairs = selector.as_object().unwrap();
    cluster.pods(|pod| pairs.iter().all(|(key, value)| pod.0["metadata"]["labels"][key] == *value))
}

/// What YuniKorn's Helm chart leaves in a cluster, as far as the page touches it.
fn install_yunikorn(cluster: &Cluster) {
    cluster.create_namespace("yunikorn");
    cluster.configure(queues(json!([limited("ml", 1)])));
    let labels = |name: &str| json!({"app": "yunikorn", "component": name, "release": "yunikorn"});
    let metadata = |name: &str| json!({"name": name, "namespace": "yunikorn"});
    for name in ["yunikorn-scheduler", "yunikorn-admission-controller"] {
        let pod = Pod::new(name, "0")
            .scheduler("default-scheduler")
            .spec(json!({"restartPolicy": "Always"}));
        let template = pod.with(json!({"metadata": {"labels": labels(name)}})).template();
        let spec = json!({"selector": {"matchLabels": labels(name)}, "template": template});
        cluster.create(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata(name), "spec": spec}));
    }
    let ports = json!([
        {"name": "yunikorn-core", "port": 9080, "targetPort": "http1"},
        {"name": "yunikorn-service", "port": 9889, "targetPort": "http2"},
    ]);
    let spec = json!({"selector": labels("yunikorn-scheduler"), "ports": ports});
    cluster.create(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata("yunikorn-service"), "spec": spec}));
    cluster.start_kube_scheduler_as("yunikorn");
}

#[test]
fn the_migration_page_leads_there_and_back() {
    let mut cluster = Cluster::bare(MUTATING_POLICIES);
    cluster.namespace = "yunikorn";
    install_yunikorn(&cluster);
    cluster.create(Node::new("node-1", 4));
    cluster.create(Node::new("node-2", 4));
    let work = |name: &str| Pod::new(name, "1").scheduler("yunikorn").app(name).queue("root.ml");
    cluster.run_all([work("running")]);
    let await_service = |prefix: &str, count: usize| {
        cluster.eventually(&format!("yunikorn-service leads to {prefix}"), || {
            let pods = selected(&cluster, "yunikorn/services/yunikorn-service");
            pods.len() == count
                && pods.iter().all(|pod| pod.text("/metadata/name").starts_with(prefix))
        });
    };
    let mut page = Page::open(&cluster, "migrating.md");
    assert!(page.run("longshore check").contains("root.ml"));

    page.run("deploy/shadow");
    let shadow = page.deploy("longshore-shadow", "shadow");
    assert!(page.run("curl").contains("would_start"));
    assert!(page.run("api/v1/dump").contains("Audit passed"));
    shadow.terminate();
    page.run("delete");

    page.run("deploy/canary");
    let canary = page.deploy("longshore", "canary");
    page.run("run trial");
    assert_eq!(cluster.await_bound("canary/trial"), "node-1");
    page.run("taint");

    cluster.stop("kube-scheduler");
    canary.terminate();
    page.run("deploy/takeover");
    let scheduler = page.deploy("longshore", "takeover");
    // A rollout cannot finish here, so the canary's pods stay beside the first new one.
    await_service("longshore", 3);
    cluster.create(work("waiting"));
    cluster.await_pod("waiting", "is held", |pod| !pod.why_it_waits().is_empty());
    assert!(page.run("longshore explain").contains("root.ml"));
    for (max, allowed) in [("1", true), ("plenty", false)] {
        let data = queues(json!([{"name": "ml", "resources": {"max": {"vcore": max}}}]));
        let (status, body) = scheduler.http("/ws/v1/validate-conf", data["queues.yaml"].as_str());
        let verdict: Value = serde_json::from_str(&body).unwrap();
        assert_eq!((status, &verdict["allowed"]), (200, &json!(allowed)));
    }
    page.run("pausePreemption");

    page.run("admission-beta");
    let unnamed = Pod::new("unnamed", "1").scheduler("default-scheduler").0;
    cluster.eventually("the policy is in force", || {
        let admitted = cluster.api.call(
            "POST",
            &format!("{}?dryRun=All", collection_of(&unnamed)),
            Some(&unnamed),
        );
        admitted.is_ok_and(|pod| pod["spec"]["schedulerName"] == "yunikorn")
    });
    cluster.run_all([Pod(unnamed)]);

    scheduler.terminate();
    page.run("delete deployment longshore");
    await_service("yunikorn-scheduler", 1);
    page.run("admission-beta");
    assert_eq!(page.blocks.next(), None);
    let kinds = "clusterroles,clusterrolebindings,validatingadmissionpolicies,mutatingadmissionpolicies,all,sa,roles,pdb";
    let left = cluster.kubectl(&format!("get {kinds} --namespace yunikorn -o name"));
    assert!(!left.contains("longshore"), "{left}");
    assert!(cluster.pod("running").holds_room());
}

//! Which pods are taken, what they count for, and what they are told.

use crate::support::*;

#[test]
fn foreign_gated_daemon_and_device_pods_get_their_due() {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 2);
    let foreign = |name: &str| Pod::new(name, "2").scheduler("default-scheduler");
    let claim = json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]});
    cluster.create_all([
        foreign("foreign").on("n0"),
        foreign("not-ours"),
        Pod::new("named-for-yunikorn", "0").scheduler("yunikorn"),
        Pod::new("gated", "0").spec(json!({"schedulingGates": [{"name": "example.com/wait"}]})),
        Pod::new("with-claim", "0").spec(claim),
    ]);
    cluster.serve("");

    cluster.create(Pod::new("first", "2"));
    assert_eq!(cluster.await_bound("first"), "n1");
    cluster.create(Pod::new("second", "2"));
    cluster.await_pod("second", "finds no room", Pod::is_unschedulable);
    cluster.complete("foreign");
    assert_eq!(cluster.await_bound("second"), "n0");

    cluster.await_event("gated", "example.com/wait");
    cluster.await_event("with-claim", "does not exist");
    for name in ["not-ours", "named-for-yunikorn", "gated", "with-claim"] {
        assert!(cluster.pod(name).waits() && !cluster.pod(name).is_unschedulable(), "{name}");
    }
    cluster.api.patch(&pod_path("gated"), &json!({"spec": {"schedulingGates": null}}));
    cluster.await_bound("gated");

    // A daemon's pod goes to a cordoned node too, and makes room for itself on a full one.
    cluster.complete("first");
    cluster.api.patch("/api/v1/nodes/n1", &json!({"spec": {"unschedulable": true}}));
    let agent = Pod::new("agent", "1").app("agent").label("of", "agent");
    let template = agent.spec(json!({"restartPolicy": "Always"})).template();
    cluster.create(json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "agent", "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"of": "agent"}}, "template": template},
    }));
    cluster.await_running("agent", 2);
    assert_eq!(cluster.evicted(), ["second"]);
    cluster.remove("with-claim");
    cluster.remove("named-for-yunikorn");
    cluster.finish();
}

#[test]
fn a_waiting_pod_is_told_why_and_is_unschedulable_only_if_a_node_would_help() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 4);
    cluster.configure(queues(json!([limited("small", 1)])));
    let scheduler = cluster.serve("");
    cluster.run_all([Pod::new("holder", "1").app("holder").queue("root.small")]);
    // 1 + 2 while it starts, and 1 of overhead: one more than is free.
    let container = |name: &str, cpu: &str| json!({"name": name, "image": "work", "resources": {"requests": {"cpu": cpu}}});
    let mut sidecar = container("sidecar", "1");
    sidecar["restartPolicy"] = "Always".into();
    cluster.create(json!({
        "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "heavy"},
        "handler": "heavy", "overhead": {"podFixed": {"cpu": "1"}},
    }));
    let start_up =
        json!({"initContainers": [sidecar, container("init", "2")], "runtimeClassName": "heavy"});
    cluster.create_all([
        Pod::new("over-quota", "1").app("over-quota").queue("root.small"),
        Pod::new("too-large", "100m").app("too-large").spec(start_up),
    ]);

    for (name, word, wants_a_node) in
        [("over-quota", "root.small", false), ("too-large", "node", true)]
    {
        let pod = cluster.eventually(&format!("{name}'s condition is its explanation"), || {
            let (pod, explained) =
                (cluster.pod(name), scheduler.explain(&format!("default/{name}"))?);
            let message = pod.condition("PodScheduled")?["message"].as_str()?;
            (message.contains(word) && explained.lines().any(|line| line.ends_with(message)))
                .then(|| pod.clone())
        });
        assert_eq!(pod.is_unschedulable(), wants_a_node, "{name}");
    }
    assert!(
        !cluster
            .history()
            .iter()
            .any(|it| it.pod.name() == "over-quota" && it.pod.is_unschedulable())
    );

    cluster.complete("holder");
    cluster.create(Node::new("added", 4));
    cluster.await_bound("too-large");
    cluster.await_event("too-large", "Scheduled");
    cluster.remove("too-large");
    cluster.finish();
}

#[test]
fn queues_users_and_quotas_come_from_yunikorns_labels_and_annotations() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 8);
    let rules = json!([{"name": "provided"}, {
        "name": "tag", "value": "namespace", "create": true,
        "parent": {"name": "tag", "value": "namespace.parentqueue"},
    }]);
    let children = json!([
        {"name": "ml", "submitacl": " ml"},
        {"name": "teams", "parent": true, "submitacl": "*"},
        {"name": "probe", "submitacl": "*"},
    ]);
    let root = json!({"name": "root", "queues": children});
    let partition = json!({"name": "default", "placementrules": rules, "queues": [root]});
    let file = json!({"partitions": [partition]}).to_string();
    cluster.configure(json!({"queues.yaml": file, "longshore.usersAreRecorded": "true"}));
    cluster.create_namespace("web");
    let annotations = json!({
        "yunikorn.apache.org/parentqueue": "root.teams",
        "yunikorn.apache.org/namespace.quota": r#"{"cpu": "1"}"#,
    });
    cluster.api.patch("/api/v1/namespaces/web", &json!({"metadata": {"annotations": annotations}}));
    let scheduler = cluster.serve("");

    let by = |name: &str, groups: &[&str]| {
        let pod = Pod::new(name, "1").label("applicationId", name).label("queue", "root.ml");
        pod.annotation(USER_INFO, &json!({"user": name, "groups": groups}).to_string())
    };
    cluster.run_all([by("ann", &["ml"]), Pod::new("web/first", "1")]);
    cluster.create_all([Pod::new("web/second", "1"), by("bob", &["sales"])]);
    let rejected = cluster.await_pod("bob", "is rejected", Pod::has_ended);
    assert_eq!(rejected.text("/status/reason"), "ApplicationRejected");
    cluster.await_pod("web/second", "is held", |pod| pod.why_it_waits().contains("root.teams.web"));

    for (app, queue, user) in
        [("ann", "root.ml", "ann"), ("yunikorn-web-autogen", "root.teams.web", "nobody")]
    {
        let app = scheduler.get(&format!("/ws/v1/partition/default/application/{app}"));
        assert_eq!((&app["queueName"], &app["user"]), (&json!(queue), &json!(user)));
    }
    cluster.complete("web/first");
    cluster.finish();
}

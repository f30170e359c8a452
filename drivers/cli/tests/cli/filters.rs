//! Ports, affinity, spread and volumes in manifests decide where `simulate` puts their pods.

use serde_json::Value;

use crate::support::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const CONTAINERS: &str = "containers: [{resources: {requests: {cpu: 1}}}]";

/// The nodes `a1`, `a2` and `b1`, in the zones `a` and `b`.
fn nodes() -> String {
    let node = |name: &str| {
        let labels = format!("{{host: {name}, topology.kubernetes.io/zone: {}}}", &name[..1]);
        object(
            "Node",
            &format!("name: {name}, labels: {labels}"),
            "status: {allocatable: {cpu: 9, pods: 9}}",
        )
    };
    ["a1", "a2", "b1"].map(node).concat()
}

fn object(kind: &str, metadata: &str, fields: &str) -> String {
    format!("--- {{kind: {kind}, metadata: {{{metadata}}}, {fields}}}\n")
}

fn pod(metadata: &str, spec: &str) -> String {
    object("Pod", metadata, &format!("spec: {{{CONTAINERS}, {spec}}}"))
}

/// A controller of pods that have its name as their label `app`.
fn controller(kind: &str, name: &str, own: &str, spec: &str) -> String {
    let template =
        format!("{{metadata: {{labels: {{app: {name}}}}}, spec: {{{CONTAINERS}, {spec}}}}}");
    object(kind, &format!("name: {name}"), &format!("spec: {{{own}, template: {template}}}"))
}

fn affinity(kind: &str, labels: &str, rest: &str) -> String {
    format!(
        "affinity: {{{kind}: {{{REQUIRED}: [{{labelSelector: {{matchLabels: {{{labels}}}}}, {rest}}}]}}}}"
    )
}

fn volume(name: &str, host: &str, spec: &str) -> String {
    let terms = format!("[{{matchExpressions: [{{key: host, operator: In, values: [{host}]}}]}}]");
    let spec =
        format!("spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: {terms}}}}}, {spec}}}");
    object("PersistentVolume", &format!("name: {name}"), &spec)
}

fn claim(name: &str, spec: &str) -> String {
    object("PersistentVolumeClaim", &format!("name: {name}"), &format!("spec: {{{spec}}}"))
}

fn mounts(claim: &str) -> String {
    format!("volumes: [{{name: v, persistentVolumeClaim: {{claimName: {claim}}}}}]")
}

/// The sorted nodes on which the asks whose names start with `prefix` are placed.
#[track_caller]
fn places(manifests: &[String], prefix: &str) -> Vec<String> {
    let folder = Folder::with(&[("in.yaml", &(nodes() + &manifests.concat()))]);
    let output = folder.run("simulate in.yaml --events log").exits(0);
    assert_eq!(output.stderr, "");
    let log = folder.read("log");
    let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let is_wanted = |event: &Value| {
        event["event"] == "allocated" && event["ask"].as_str().unwrap().starts_with(prefix)
    };
    let mut nodes =
        Vec::from_iter(events.filter(is_wanted).map(|it| it["node"].as_str().unwrap().to_owned()));
    nodes.sort();
    nodes
}

#[test]
fn a_host_port_is_given_out_once_on_each_node_and_address() {
    let with_port = |name, port| {
        let ports = format!("ports: [{{containerPort: 80, {port}}}], resources");
        controller("Deployment", name, "replicas: 4", "").replace("resources", &ports)
    };
    let all = [
        with_port("one", "hostPort: 80, hostIP: 127.0.0.1"),
        with_port("two", "hostPort: 80, hostIP: 127.0.0.2"),
        with_port("udp", "hostPort: 80, protocol: UDP"),
        with_port("any", "hostPort: 80"),
    ];
    for name in ["one", "two", "udp"] {
        assert_eq!(places(&all, name), ["a1", "a2", "b1"]);
    }
    assert!(places(&all, "any").is_empty());
}

#[test]
fn anti_affinity_holds_among_replicas_and_against_later_pods() {
    let apart = affinity("podAntiAffinity", "job-name: job", "topologyKey: host");
    assert_eq!(
        places(&[controller("Job", "job", "parallelism: 5", &apart)], "job"),
        ["a1", "a2", "b1"]
    );

    let repels =
        affinity("podAntiAffinity", "app: web", "topologyKey: topology.kubernetes.io/zone");
    let loner = pod("name: loner", &format!("nodeName: a1, {repels}"));
    assert_eq!(
        places(&[loner, controller("Deployment", "web", "replicas: 2", "")], "web"),
        ["b1"; 2]
    );
}

#[test]
fn affinity_looks_only_in_the_namespaces_that_it_names() {
    let near = |name, scope: &str| {
        pod(name, &affinity("podAffinity", "app: db", &format!("topologyKey: host, {scope}")))
    };
    let all = [
        object("Namespace", "name: data, labels: {team: x}", ""),
        pod("name: db, namespace: data, labels: {app: db}", "nodeName: a2"),
        near("name: near-listed", "namespaces: [data]"),
        near("name: near-selected", "namespaceSelector: {matchLabels: {team: x}}"),
        near("name: near-anywhere", "namespaceSelector: {}"),
        near("name: lost", ""),
    ];
    assert_eq!(places(&all, "near"), ["a2"; 3]);
    assert!(places(&all, "lost").is_empty());
}

#[test]
fn a_spread_counts_only_the_pods_that_share_its_label_keys() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: host, labelSelector: {}, \
                  matchLabelKeys: [app], whenUnsatisfiable: DoNotSchedule}]";
    let old = ["name: old1", "name: old2"]
        .map(|name| pod(&format!("{name}, labels: {{app: old}}"), "nodeName: a1"));
    let all = [old.concat(), controller("Deployment", "web", "replicas: 6", spread)];
    assert_eq!(places(&all, "web"), ["a1", "a1", "a2", "a2", "b1", "b1"]);
}

#[test]
fn a_task_group_keeps_its_placeholders_apart() {
    let gang = |members: u32| {
        let term = r#"{"labelSelector": {"matchLabels": {"role": "w"}}, "topologyKey": "host"}"#;
        let groups = format!(
            r#"[{{"name": "w", "minMember": {members}, "minResource": {{"cpu": 1}}, "labels": {{"role": "w"}}, "affinity": {{"podAntiAffinity": {{"{REQUIRED}": [{term}]}}}}}}]"#
        );
        let hard = "yunikorn.apache.org/schedulingPolicyParameters: gangSchedulingStyle=Hard, \
            yunikorn.apache.org/task-group-name: w";
        [pod(
            &format!(
                "name: p, annotations: {{yunikorn.apache.org/task-groups: '{groups}', {hard}}}"
            ),
            "",
        )]
    };
    assert_eq!(places(&gang(3), "placeholder"), ["a1", "a2", "b1"]);
    // The pod that is there has no such rule, and decides for its own place.
    assert_eq!(places(&gang(4), "placeholder").len(), 4);
    assert!(places(&gang(5), "p").is_empty());
}

#[test]
fn a_bound_volume_draws_its_pods_and_one_for_a_single_pod_admits_one() {
    let with_mode = |mode| {
        [
            controller("Deployment", "web", "replicas: 2", &mounts("c")),
            claim("c", &format!("volumeName: v, accessModes: [{mode}]")),
            volume("v", "a2", ""),
        ]
    };
    assert_eq!(places(&with_mode("ReadWriteOnce"), "web"), ["a2"; 2]);
    assert_eq!(places(&with_mode("ReadWriteOncePod"), "web"), ["a2"]);
}

#[test]
fn each_pod_of_a_stateful_set_takes_a_local_volume_that_is_large_enough() {
    let local = |name, host, size| {
        volume(name, host, &format!("storageClassName: local, capacity: {{storage: {size}}}"))
    };
    let template = "{metadata: {name: data}, spec: {storageClassName: local, resources: {requests: {storage: 2Gi}}}}";
    let all = [
        controller(
            "StatefulSet",
            "db",
            &format!("replicas: 5, volumeClaimTemplates: [{template}]"),
            "",
        ),
        local("small", "a1", "1Gi"),
        local("named", "a1", "2Gi"),
        claim("other", "volumeName: named"),
        local("v1", "a2", "2Gi"),
        local("v2", "b1", "2Gi"),
        local("v3", "b1", "3Gi"),
    ];
    assert_eq!(places(&all, "db"), ["a2", "b1", "b1"]);
}

#[test]
fn new_volumes_keep_to_the_default_class_and_the_limit_of_their_node() {
    let scratch = "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {}}}}]";
    let all = [
        object(
            "StorageClass",
            "name: c, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}",
            "apiVersion: storage.k8s.io/v1, provisioner: disks, \
             allowedTopologies: [{matchLabelExpressions: [{key: host, values: [b1]}]}]",
        ),
        object("CSINode", "name: b1", "spec: {drivers: [{name: disks, allocatable: {count: 2}}]}"),
        controller("Deployment", "web", "replicas: 3", scratch),
    ];
    assert_eq!(places(&all, "web"), ["b1"; 2]);
}

#[test]
fn a_rule_that_cannot_be_read_is_refused_and_a_device_claim_is_skipped() {
    let run = |spec: &str| simulate(&(nodes() + &pod("name: p", spec)), "");
    run(&affinity("podAffinity", "", "topologykey: host"))
        .exits(2)
        .remarks("s.yaml:4: unknown key `topologykey`");
    run("topologySpreadConstraints: [{maxSkew: 0, topologyKey: host}]")
        .exits(2)
        .remarks("`maxSkew` must be at least 1");
    run("resourceClaims: [{name: gpu, resourceClaimName: c}]")
        .remarks("the pod `p` is skipped: its resource claim");
}

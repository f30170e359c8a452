use std::time::Duration;

use longshore_engine::{GangStyle, Operator};
use longshore_formats::{Loaded, Options};
use longshore_objects::{ObjectKind, PodContext, PodReader, read_node};

use crate::support::*;

const CONTAINER: &str = "containers: [{resources: {requests: {cpu: 1}}}]";
const NODE: &str =
    "--- {kind: Node, metadata: {name: n}, status: {allocatable: {cpu: 8, pods: 9}}}\n";

fn pod(metadata: &str, spec: &str) -> String {
    format!("--- {{kind: Pod, metadata: {{{metadata}}}, spec: {{{CONTAINER}, {spec}}}}}\n")
}

fn controller(kind: &str, metadata: &str, spec: &str) -> String {
    let template = format!("{{metadata: {{labels: {{applicationId: a}}}}, spec: {{{CONTAINER}}}}}");
    format!(
        "--- {{kind: {kind}, metadata: {{{metadata}}}, spec: {{template: {template}, {spec}}}}}\n"
    )
}

fn with_spec(spec: &str, status: &str) -> Loaded {
    loaded(&format!("{{kind: Pod, metadata: {{name: p}}, spec: {{{spec}}}, status: {{{status}}}}}"))
}

#[test]
fn a_request_is_counted_as_the_kubelet_counts_it() {
    let cpu = |amount: u32| format!("resources: {{requests: {{cpu: {amount}}}}}");
    let main = format!("containers: [{{name: c, {}}}]", cpu(2));
    let sidecar = format!("{{restartPolicy: Always, {}}}", cpu(1));
    let resized = format!("containerStatuses: [{{name: c, {}}}]", cpu(1));
    for (spec, status, expected) in [
        (format!("containers: [{{{}}}, {{{}}}]", cpu(1), cpu(2)), String::new(), "cpu=3"),
        (format!("{main}, initContainers: [{sidecar}]"), String::new(), "cpu=3"),
        (format!("{main}, initContainers: [{sidecar}, {{{}}}]", cpu(5)), String::new(), "cpu=6"),
        (format!("{main}, initContainers: [{{{}}}, {sidecar}]", cpu(5)), String::new(), "cpu=5"),
        (format!("{main}, {}, overhead: {{cpu: 250m}}", cpu(4)), String::new(), "cpu=4.25"),
        (
            main.clone(),
            "containerStatuses: [{name: c, allocatedResources: {cpu: 7}}]".into(),
            "cpu=7",
        ),
        (main.clone(), resized.clone(), "cpu=2"),
        (main.clone(), format!("{resized}, resize: Infeasible"), "cpu=1"),
        (
            "containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 2, memory: 1Gi}}}]".into(),
            String::new(),
            "memory=1Gi",
        ),
    ] {
        let request = tasks(&with_spec(&spec, &status))[0].ask.request.to_string();
        assert_eq!(request, format!("{expected}, pods=1"), "{spec} {status}");
    }
}

#[test]
fn only_a_final_sleep_is_a_run_time() {
    for (container, seconds) in [
        ("command: [sleep, 30]", Some(30)),
        ("command: [/bin/sleep], args: [2m]", Some(120)),
        ("command: [sh, -c, 'echo hi; sleep 7 & wait']", Some(7)),
        ("command: [sh, -c, 'while true; do sleep 5; done']", None),
        ("command: [sh, -c, 'sleep 5 && serve']", None),
        ("command: [sleep, infinity]", None),
    ] {
        let loaded = with_spec(&format!("containers: [{{{container}}}]"), "");
        assert_eq!(tasks(&loaded)[0].run_for, seconds.map(Duration::from_secs), "{container}");
    }
}

#[test]
fn objects_that_come_after_a_pod_still_apply_to_it() {
    let text = pod(
        r#"name: p, namespace: ml, labels: {queue: root.q}, annotations: {longshore.io/submit-at: 1m,
  longshore.io/run-for: 5, longshore.io/estimate: 6s, longshore.io/rigid: "true",
  yunikorn.apache.org/user.info: '{"user": "sue", "groups": ["g"]}'}"#,
        "priorityClassName: high",
    ) + r#"--- {kind: PriorityClass, value: 7, preemptionPolicy: Never,
  metadata: {name: high, annotations: {yunikorn.apache.org/allow-preemption: "false"}}}
--- {kind: Namespace, metadata: {name: ml, annotations: {yunikorn.apache.org/parentqueue: root.p,
  yunikorn.apache.org/namespace.quota: '{"cpu": "64"}', yunikorn.apache.org/namespace.maxApps: "3"}}}
"# + NODE;
    let loaded = loaded(&text);
    assert_eq!(outline(&loaded), ["0 n", "60 yunikorn-ml-autogen:root.q:sue/p"]);
    let task = tasks(&loaded)[0];
    assert_eq!((task.ask.priority, task.ask.may_preempt, task.ask.protected), (7, false, true));
    assert_eq!([task.run_for, task.ask.estimate].map(|span| span.unwrap().as_secs()), [5, 6]);
    let app = app(task);
    assert!(app.rigid && app.user == "sue" && app.groups == ["g"]);
    assert_eq!(app.queue.as_deref(), Some("root.q"));
    assert!(app.tags["namespace"] == "ml" && app.tags["namespace.parentqueue"] == "root.p");
    let quota = app.queue_quota.as_ref().unwrap();
    assert_eq!((quota.max.get("cpu"), quota.max_applications), (Some(64_000), Some(3)));
}

#[test]
fn the_user_flag_serves_pods_that_name_no_user() {
    for (flag, user, groups) in [
        ("ann:ml,ops", "ann", &["ml", "ops"][..]),
        ("system:serviceaccount:ns:sa", "system:serviceaccount:ns:sa", &[]),
    ] {
        let mut options = Options::default();
        options.user = Some(flag.into());
        let loaded = loaded_with(&[&pod("name: p", "")], options);
        let app = app(tasks(&loaded)[0]);
        assert!(app.user == user && app.groups == groups, "{app:?}");
    }
}

#[test]
fn bound_pods_come_first_and_the_oldest_pod_starts_the_app() {
    let at = |name, day, spec| {
        let created = format!("creationTimestamp: '2026-01-0{day}T00:00:00Z'");
        pod(&format!("name: {name}, labels: {{applicationId: a, queue: {name}}}, {created}"), spec)
    };
    let pods = [
        at("late", 3, ""),
        at("bound", 2, "nodeName: n"),
        at("old", 1, ""),
        at("lost", 1, "nodeName: m"),
    ];
    let loaded = loaded(&(pods.concat() + NODE));
    assert_eq!(outline(&loaded), ["0 n", "0 a/bound", "0 a/old", "0 a/late"]);
    let tasks = tasks(&loaded);
    assert!(tasks.iter().map(|task| task.ask.originator).eq([false, true, false]));
    assert!(app(tasks[0]).recovered && app(tasks[0]).queue.as_deref() == Some("old"));
    assert_warned(
        &loaded,
        "in:4: a pod is skipped because it is bound to a node that no input has",
    );
    assert_warned(&loaded, "the pod's queue is ignored");
}

#[test]
fn pods_that_share_a_name_get_asks_that_do_not() {
    let named = |name, namespace| {
        pod(&format!("name: {name}, namespace: {namespace}, labels: {{applicationId: a}}"), "")
    };
    let text = named("w-1", "x")
        + &named("w-1", "y")
        + &controller("Deployment", "name: w", "replicas: 2");
    assert_eq!(outline(&loaded(&text)), ["0 a/w-1", "0 a/w-1~2", "0 a/w~3*2"]);
}

#[test]
fn a_job_runs_its_completions_so_many_at_a_time() {
    let job = |spec| loaded(&controller("Job", "name: j", spec));
    assert_eq!(outline(&job("")), ["0 a/j*1"]);
    assert_eq!(outline(&job("parallelism: 5, completions: 2")), ["0 a/j-0", "0 a/j-1"]);
    assert_eq!(outline(&job("suspend: true")), [""; 0]);
    let waves = job("parallelism: 2, completions: 10");
    assert_eq!((tasks(&waves)[0].count, tasks(&waves)[0].parallelism), (Some(10), Some(2)));
}

#[test]
fn a_controller_and_its_pods_are_not_both_counted() {
    let deployment = controller("Deployment", "name: w", "replicas: 1");
    let set =
        controller("ReplicaSet", "name: w-5f, ownerReferences: [{kind: Deployment, name: w}]", "");
    let labels = "labels: {applicationId: a, pod-template-hash: 5f}";
    let pod =
        pod(&format!("name: p, {labels}, ownerReferences: [{{kind: ReplicaSet, name: w-5f}}]"), "");
    assert_eq!(outline(&loaded(&format!("{deployment}{set}{pod}"))), ["0 a/p"]);
    assert_eq!(outline(&loaded(&format!("{deployment}{pod}"))), ["0 a/p"]);
    assert_eq!(outline(&loaded(&format!("{set}{deployment}"))), ["0 a/w*1"]);
}

#[test]
fn a_daemon_set_gets_a_pinned_pod_on_each_node_that_suits_it() {
    let tainted = |name, key| {
        let spec =
            format!("name: {name}}}, spec: {{taints: [{{key: {key}, effect: NoSchedule}}]}}");
        NODE.replace("name: n}", &spec)
    };
    let text = controller("DaemonSet", "name: d", "")
        + &tainted("cordoned", "node.kubernetes.io/unschedulable")
        + &tainted("special", "gpu");
    let loaded = loaded_with(&[&text], with_nodes("1:cpu=1"));
    let pinned = tasks(&loaded).into_iter().map(|task| task.ask.constraints.as_ref().unwrap());
    assert!(pinned.map(|c| c.required_node.as_deref().unwrap()).eq(["cordoned", "node-0"]));
}

fn gang_member(name: &str, groups: &str, more: &str, spec: &str) -> String {
    let annotations = format!(
        "yunikorn.apache.org/task-group-name: w, yunikorn.apache.org/task-groups: '{groups}', {more}"
    );
    pod(
        &format!("name: {name}, labels: {{applicationId: a}}, annotations: {{{annotations}}}"),
        spec,
    )
}

#[test]
fn gang_annotations_make_a_gang_and_bound_placeholders_are_adopted() {
    let groups =
        r#"[{"Name": "w", "minmember": 2, "minResource": {"cpu": 1}, "nodeSelector": {"z": "a"}}]"#;
    let parameters = "yunikorn.apache.org/schedulingPolicyParameters: \
                      gangSchedulingStyle=Hard placeholderTimeoutInSeconds=60 placeholderTimeoutSeconds=1";
    let placeholder = "internal.yunikorn.apache.org/placeholder: 'true'";
    let text = gang_member("real", groups, parameters, "")
        + &gang_member("held", groups, placeholder, "nodeName: n")
        + &gang_member("waiting", groups, placeholder, "")
        + NODE;
    let loaded = loaded(&text);
    assert_eq!(outline(&loaded), ["0 n", "0 a/held", "0 a/real"]);
    let tasks = tasks(&loaded);
    assert!(tasks[0].ask.placeholder && tasks[1].ask.task_group.as_deref() == Some("w"));
    let gang = app(tasks[0]).gang.as_ref().unwrap();
    assert_eq!((gang.style, gang.timeout), (GangStyle::Hard, Some(Duration::from_secs(60))));
    assert_eq!(gang.validate().unwrap().to_string(), "cpu=2, pods=2");
    assert_eq!(gang.groups[0].constraints.as_ref().unwrap().node_selector["z"], "a");
    assert_warned(&loaded, "did you mean `placeholderTimeoutInSeconds`?");
}

#[test]
fn malformed_objects_are_refused() {
    let gang = |group: &str| gang_member("p", &format!(r#"[{{"name": "w", {group}}}]"#), "", "");
    for (text, words) in [
        (gang(r#""minMember": -1, "minResource": {}"#), "minMember"),
        (gang(r#""minMember": 1, "minResource": {"pods": 1}"#), "`pods`"),
        (gang(r#""minMember": 1,"#), "invalid JSON"),
        (pod("name: p", "").replace("cpu: 1", "cpu: lots"), "not a quantity"),
        (pod("name: p", "").replace("requests", "request"), "did you mean `requests`?"),
        (pod("name: p", "nodeSelector: [a]"), "must be a map"),
        (pod("", ""), "metadata.name"),
        (pod("name: p", "").replace("Pod", "pod"), "write `Pod`"),
        (controller("Deployment", "name: w", "replicas: -1"), "`replicas`"),
    ] {
        assert_refused(text, 1, words);
    }
    assert_refused(NODE.repeat(2), 2, "already given at in:1");
}

#[test]
fn required_node_affinity_is_kept() {
    let terms = "[{matchExpressions: [{key: cores, operator: Gt, values: ['8']}]}]";
    let required =
        format!("requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {terms}}}");
    let loaded = loaded(&pod("name: p", &format!("affinity: {{nodeAffinity: {{{required}}}}}")));
    let affinity = tasks(&loaded)[0].ask.constraints.as_ref().unwrap().node_affinity.as_ref();
    assert_eq!(affinity.unwrap()[0].labels[0].operator, Operator::Gt(8));
}

#[test]
fn what_is_skipped_or_missing_gets_one_warning_with_a_count() {
    let claim = |name| pod(name, "volumes: [{persistentVolumeClaim: {claimName: c}}]");
    let text = claim("name: a")
        + &claim("name: b")
        + &pod("name: gated", "schedulingGates: [{name: g}]")
        + &"--- {kind: Service}\n".repeat(3)
        + "--- {kind: Job, apiVersion: example.com/v1}\n"
        + "--- {kind: Pod, status: {phase: Succeeded}}\n";
    let loaded = loaded(&text);
    assert_eq!((tasks(&loaded).len(), loaded.warnings.len()), (2, 5));
    assert_warned(&loaded, "in:1: the claim `c` is not in the inputs");
    assert_warned(&loaded, "in:4: the kind `Service` is skipped (and 2 more like it)");
}

#[test]
fn items_without_a_kind_take_that_of_their_list_wherever_it_stands() {
    let items = r#""items": [{"metadata": {"name": "n"}, "status": {"capacity": {"cpu": "1"}}}]"#;
    for list in [
        format!(r#"{{"kind": "NodeList", {items}}}"#),
        format!(r#"{{{items}, "kind": "NodeList"}}"#),
    ] {
        assert_eq!(nodes(&loaded(&list))[0].capacity.to_string(), "cpu=1, pods=110");
    }
}

#[test]
fn a_live_scheduler_gets_the_same_ask_and_app_as_the_simulator() {
    let class = r#"{"kind": "PriorityClass", "metadata": {"name": "c"}, "value": 3, "globalDefault": true}"#;
    let pod = r#"{"kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [{}]}}"#;
    let mut context = PodContext::default();
    context.set(ObjectKind::PriorityClass, class).unwrap();
    let (live, _) = PodReader::default().read(pod).unwrap();
    let mut ask = context.ask(&live).unwrap();
    ask.originator = true;
    let loaded = loaded(&format!("{class}\n{pod}"));
    assert_eq!((&ask, &context.app(&live)), (&tasks(&loaded)[0].ask, app(tasks(&loaded)[0])));
    assert_eq!(ask.priority, 3);

    let broken =
        pod.replace(r#""p""#, r#""p", "annotations": {"yunikorn.apache.org/task-groups": "["}"#);
    let (live, warnings) = PodReader::default().read(&broken).unwrap();
    assert_eq!((context.app(&live).gang, warnings.len()), (None, 1));
    let cordoned = read_node(r#"{"metadata": {"name": "n"}, "spec": {"unschedulable": true}}"#);
    assert!(!cordoned.unwrap().schedulable);
}

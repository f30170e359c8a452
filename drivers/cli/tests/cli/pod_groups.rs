//! Gangs that are declared as other schedulers and operators declare them.

use serde_json::{Value, json};

use crate::conventions::Convention::{self, Kai, Kubernetes, Kueue, Plugins, Volcano};
use crate::support::*;

const QUEUES: &str = "\
partitions:
  - name: default
    placementrules: [{name: provided}, {name: fixed, value: root.other}]
    queues:
      - name: root
        submitacl: '*'
        queues:
          - {name: east, queues: [{name: vision}, {name: speech}]}
          - {name: west, queues: [{name: speech}]}
          - {name: urgent, resources: {guaranteed: {vcore: 16}}}
          - {name: other}
";

/// On so many nodes of 4 cpus.
fn run(objects: &[Value], nodes: u32, flags: &str) -> Output {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let line = format!("simulate s.json --queues q.yaml --threads 1 --nodes {nodes}:cpu=4 {flags}");
    Folder::with(&[("s.json", &list), ("q.yaml", QUEUES)]).run(&line).exits(0)
}

fn placed(objects: &[Value], nodes: u32) -> u64 {
    run(objects, nodes, "--json").json()["asks"]["placed"].as_u64().unwrap()
}

/// Its pods each fill a node.
fn gang(convention: Convention, minimum: usize, pods: usize) -> Vec<Value> {
    let pods = (0..pods).map(|index| convention.pod(("train", minimum), index, 4));
    pods.chain(convention.group("train", minimum)).collect()
}

fn annotated(mut pod: Value, key: &str, value: &str) -> Value {
    pod["metadata"]["annotations"][key] = value.into();
    pod
}

fn lone_pod(name: &str, cpu: u32, queue: &str, at: &str) -> Value {
    let spec = json!({"containers": [{"resources": {"requests": {"cpu": cpu}}}]});
    let metadata = json!({"name": name, "labels": {"queue": queue, "applicationId": queue}});
    annotated(
        json!({"kind": "Pod", "metadata": metadata, "spec": spec}),
        "longshore.io/submit-at",
        at,
    )
}

#[test]
fn three_pods_start_nothing_on_two_nodes_and_everything_on_three() {
    for convention in Convention::ALL {
        let gang = gang(convention, 3, 3);
        assert_eq!([2, 3].map(|nodes| placed(&gang, nodes)), [0, 3], "{convention:?}");
        run(&gang, 2, "").prints("its gang needs 3 of pods (cpu=4, pods=1 each) and 2 fit");
    }
}

/// YUNIKORN-516: one by one, each job would get some of its pods, and none could finish.
#[test]
fn jobs_whose_pods_come_in_turns_run_one_after_another() {
    for convention in Convention::ALL {
        let names = ["a", "b", "c"];
        let pods = (0..9).map(|at| {
            let pod = annotated(
                convention.pod((names[at % 3], 3), at / 3, 4),
                "longshore.io/run-for",
                "1m",
            );
            annotated(pod, "longshore.io/submit-at", &format!("{at}s"))
        });
        let objects =
            Vec::from_iter(pods.chain(names.iter().filter_map(|name| convention.group(name, 3))));
        let early = run(&objects, 4, "--json --until 50s").json();
        assert_eq!([&early["apps"]["started"], &early["asks"]["placed"]], [1, 3], "{convention:?}");
        assert_eq!(run(&objects, 4, "--json").json()["apps"]["completed"], 3, "{convention:?}");
    }
}

#[test]
fn pods_above_the_minimum_go_singly_and_never_before_the_gang() {
    assert_eq!([1, 2, 3, 9].map(|nodes| placed(&gang(Plugins, 2, 4), nodes)), [0, 2, 3, 4]);
}

#[test]
fn a_group_that_is_missing_short_or_malformed_holds_back_only_its_own_pods() {
    let with_spec = |convention: Convention, spec| {
        [&gang(convention, 2, 2)[..2], &[convention.group_with("train", spec).unwrap()]].concat()
    };
    let mut gated = gang(Kueue, 2, 2);
    gated[1]["spec"]["schedulingGates"] = json!([{"name": "kueue.x-k8s.io/admission"}]);
    let circle = json!([{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}]);
    for (mut objects, cause) in [
        (
            gang(Kai, 2, 2)[..2].to_vec(),
            "it waits for its group `train` in podgroups.scheduling.run.ai",
        ),
        (gang(Plugins, 3, 2), "its group `train` has 2 of the 3 pods that it needs"),
        (gated, "has 1 of the 2 pods"),
        (
            with_spec(Volcano, json!({"minMember": "two"})),
            "its group `train` cannot be used: `minMember`",
        ),
        (
            with_spec(Volcano, json!({"minMember": 2, "minTaskMember": {"ps": 1}})),
            "0 of the 1 pods of `ps`",
        ),
        (
            with_spec(Volcano, json!({"networkTopology": {"mode": "hard"}})),
            "no HyperNode is within its highest tier",
        ),
        (with_spec(Kai, json!({"subGroups": circle})), "the parent `a` of a subgroup"),
    ] {
        objects.push(lone_pod("bystander", 1, "other", "0s"));
        assert_eq!(
            run(&objects, 9, "--json").remarks(cause).json()["asks"]["placed"],
            1,
            "{cause}"
        );
    }
}

#[test]
fn a_basic_group_is_no_gang_and_pods_that_succeeded_count() {
    let mut basic = gang(Kubernetes, 3, 3);
    basic[3]["spec"] = json!({"schedulingPolicy": {"basic": {}}});
    assert_eq!(placed(&basic, 2), 2);
    let mut nearly_done = gang(Volcano, 3, 3);
    nearly_done[0]["status"] = json!({"phase": "Succeeded"});
    assert_eq!([1, 2].map(|nodes| placed(&nearly_done, nodes)), [0, 2]);
}

#[test]
fn each_role_gets_its_minimum_whichever_pods_came_first() {
    let nested = json!([
        {"name": "serve", "minSubGroup": 2}, {"name": "worker", "parent": "serve", "minMember": 1},
        {"name": "head", "parent": "serve", "minMember": 1}, {"name": "spare", "parent": "serve", "minMember": 9},
    ]);
    for (convention, label, spec) in [
        (Volcano, "volcano.sh/task-spec", json!({"minMember": 2, "minTaskMember": {"head": 1}})),
        (Kai, "kai.scheduler/subgroup-name", json!({"subGroups": nested})),
    ] {
        let pods = ["worker", "worker", "head"].into_iter().enumerate().map(|(index, role)| {
            let mut pod = convention.pod(("train", 2), index, if role == "head" { 3 } else { 4 });
            pod["metadata"]["labels"][label] = role.into();
            pod
        });
        let objects = Vec::from_iter(pods.chain(convention.group_with("train", spec)));
        assert_eq!(
            run(&objects, 2, "--json").json()["allocated"]["cpu"],
            7.0 / 8.0,
            "{convention:?}"
        );
    }
}

#[test]
fn a_minimum_of_one_keeps_room_for_the_rest_until_its_timeout() {
    let spec = json!({"minMember": 1, "minResources": {"cpu": 8, "count/pods": 3}, "scheduleTimeoutSeconds": 100});
    let driver = vec![Plugins.group_with("spark", spec).unwrap(), Plugins.pod(("spark", 1), 0, 1)];
    assert_eq!([1, 2].map(|nodes| placed(&driver, nodes)), [0, 1]);

    let mut objects = [driver, vec![lone_pod("rival", 2, "other", "5s")]].concat();
    let rival_started = |objects: &[Value], until| {
        run(objects, 2, &format!("--json --until {until}")).json()["apps"]["started"] == 2
    };
    assert_eq!(["99s", "101s"].map(|until| rival_started(&objects, until)), [false, true]);
    objects.extend([(1, 4), (2, 3)].map(|(index, cpu)| {
        annotated(Plugins.pod(("spark", 1), index, cpu), "longshore.io/submit-at", "20s")
    }));
    assert_eq!(run(&objects, 2, "--json --until 21s").json()["allocated"]["cpu"], 1.0);
    assert!(!rival_started(&objects, "1h"));
}

#[test]
fn preemption_takes_the_pods_above_the_minimum_and_then_the_whole_gang() {
    let evicted_for = |pods: usize| {
        let mut objects = gang(Volcano, 3, 4);
        objects.push(json!({"kind": "Job", "metadata": {"name": "urgent", "annotations": {"longshore.io/submit-at": "1m"}},
            "spec": {"parallelism": pods, "template": lone_pod("urgent", 4, "urgent", "1m")}}));
        let summary = run(&objects, 4, "--json --until 1h").json();
        assert_eq!(summary["queues"]["root.urgent"]["asks"]["placed"], pods);
        summary["asks"]["preempted"].as_u64().unwrap()
    };
    assert_eq!([1, 2, 4].map(evicted_for), [1, 4, 4]);
}

#[test]
fn a_queue_name_finds_its_leaf_or_is_refused() {
    let in_queue = |queue: &str| {
        let mut objects = gang(Volcano, 2, 2);
        objects[2]["spec"]["queue"] = queue.into();
        run(&objects, 2, "--json")
    };
    assert_eq!(in_queue("vision").json()["queues"]["root.east.vision"]["asks"]["placed"], 2);
    assert_eq!(in_queue("default").json()["queues"]["root.other"]["asks"]["placed"], 2);
    in_queue("speech").prints("the queue speech may be root.east.speech or root.west.speech");
    in_queue("vison").prints("queue root.vison does not exist");
}

#[test]
fn the_jobs_of_operators_become_their_pods_and_gangs() {
    let template = json!({"spec": {"containers": [{"resources": {"requests": {"cpu": 4}}}]}});
    let of = |replicas: u32| json!({"replicas": replicas, "template": template});
    let task = |name: &str, replicas: u32| json!({"name": name, "replicas": replicas, "template": template});
    let jobs = |name: &str| json!({"name": name, "replicas": 1, "template": {"spec": {"parallelism": 2, "template": template}}});
    let ray = json!([{"groupName": "gpu", "replicas": 2, "minReplicas": 1, "numOfHosts": 2, "template": template}]);
    // The pods that are placed on one to five nodes.
    for (version, kind, spec, expected) in [
        (
            "batch.volcano.sh/v1alpha1",
            "Job",
            json!({"tasks": [task("ps", 1), task("worker", 2)]}),
            [0, 0, 3, 3, 3],
        ),
        (
            "batch.volcano.sh/v1alpha1",
            "Job",
            json!({"minAvailable": 2, "tasks": [task("worker", 4)]}),
            [0, 2, 3, 4, 4],
        ),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            json!({"replicatedJobs": [jobs("a"), jobs("b")]}),
            [0, 0, 0, 4, 4],
        ),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            json!({"replicatedJobs": [jobs("a"), jobs("b")], "startupPolicy": {"startupPolicyOrder": "InOrder"}}),
            [0, 2, 3, 4, 4],
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            json!({"replicas": 2, "leaderWorkerTemplate": {"size": 2, "workerTemplate": template}}),
            [0, 2, 2, 4, 4],
        ),
        (
            "kubeflow.org/v1",
            "PyTorchJob",
            json!({"pytorchReplicaSpecs": {"Master": of(1), "Worker": of(2)}}),
            [0, 0, 3, 3, 3],
        ),
        (
            "kubeflow.org/v1",
            "PyTorchJob",
            json!({"pytorchReplicaSpecs": {"Worker": of(2)}, "runPolicy": {"suspend": true}}),
            [0; 5],
        ),
        (
            "kubeflow.org/v2beta1",
            "MPIJob",
            json!({"mpiReplicaSpecs": {"Launcher": of(1), "Worker": of(2)}, "launcherCreationPolicy": "WaitForWorkersReady"}),
            [0, 2, 3, 3, 3],
        ),
        (
            "ray.io/v1",
            "RayCluster",
            json!({"headGroupSpec": of(1), "workerGroupSpecs": ray}),
            [0, 0, 0, 0, 5],
        ),
        (
            "ray.io/v1",
            "RayCluster",
            json!({"headGroupSpec": of(1), "workerGroupSpecs": ray, "enableInTreeAutoscaling": true}),
            [0, 0, 3, 4, 5],
        ),
    ] {
        let job = [
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": "train"}, "spec": spec}),
        ];
        assert_eq!([1, 2, 3, 4, 5].map(|nodes| placed(&job, nodes)), expected, "{}", job[0]);
    }
}

#[test]
fn a_dump_from_before_groups_were_read_keeps_its_pods() {
    let header = json!({"apiVersion": "longshore.io/v1", "kind": "Capture", "uniqueAppIds": false});
    assert_eq!(placed(&[&[header], &gang(Plugins, 3, 3)[..3]].concat(), 2), 2);
}

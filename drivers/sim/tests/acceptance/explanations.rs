//! The answer to "why does it wait?": the reason, who is ahead, who holds the room, and until when.

use std::time::Duration;

use longshore_engine::{AppHandle, AskSpec, Resources};

use crate::cluster::{Cluster, cores, gpus, member, queues};

#[track_caller]
fn why(cluster: &Cluster, app: &AppHandle) -> String {
    cluster.engine.snapshot().explain_app(app).unwrap().to_string()
}

fn app_with(cluster: &Cluster, id: &str, request: Resources) -> AppHandle {
    let app = cluster.app(id);
    cluster.ask(&app, "task", request);
    app
}

#[test]
fn a_full_queue_names_its_largest_holders_and_the_line() {
    let config = queues("[{name: q, resources: {max: {nvidia.com/gpu: 15}}}, {name: r}]");
    let mut cluster = Cluster::with(config);
    cluster.node("n1", gpus(64));
    cluster.ask(&cluster.app_in("root.r", "elsewhere"), "task", gpus(30));
    let running =
        [1, 5, 2, 4, 3].map(|size| app_with(&cluster, &format!("run-{size}"), gpus(size)));
    cluster.settle();
    let line = ["a", "b", "c", "d"].map(|id| app_with(&cluster, id, gpus(8)));
    cluster.settle();
    assert_eq!(
        why(&cluster, &line[3]),
        "needs 8 nvidia.com/gpu, and queue root.q uses 15 of its max of 15; 3 apps are ahead; \
         nvidia.com/gpu is held by run-5 (5), run-4 (4), run-3 (3) and 2 more"
    );
    assert_eq!(cluster.engine.snapshot().explain_app(&running[0]), None);

    let mut urgent = AskSpec::new("urgent", gpus(8));
    urgent.priority = 10;
    cluster.submit(&line[3], urgent);
    cluster.settle();
    let snapshot = cluster.engine.snapshot();
    assert_eq!(line.map(|app| snapshot.explain_app(&app).unwrap().apps_ahead), [1, 2, 3, 0]);
}

#[test]
fn a_cap_on_apps_names_those_that_run() {
    let mut cluster = Cluster::with(queues("[{name: q, maxapplications: 2}]"));
    cluster.node("n1", cores(8));
    let [_, _, last] = ["a", "b", "c"].map(|id| app_with(&cluster, id, cores(1)));
    cluster.settle();
    assert_eq!(why(&cluster, &last), "queue root.q is at its max of 2 running apps; running: a, b");
}

#[test]
fn estimates_give_a_reservation_its_start() {
    let mut cluster = Cluster::new();
    cluster.node("n1", cores(4));
    let mut task = AskSpec::new("task", cores(3));
    task.estimate = Some(Duration::from_secs(600));
    cluster.submit(&cluster.app("old"), task);
    cluster.settle();
    let large = app_with(&cluster, "large", cores(4));
    cluster.reach(60);
    let reason = "needs cpu=4 on one node: 1 node is short of cpu; it has reserved n1; \
                  cpu is held by old (3); it should start";
    assert_eq!(why(&cluster, &large), format!("{reason} in 9 min"));
    cluster.reach(700);
    assert_eq!(why(&cluster, &large), format!("{reason} when an overdue task ends"));
}

#[test]
fn nobody_is_blamed_for_what_no_node_could_hold() {
    let mut cluster = Cluster::new();
    cluster.node("n1", cores(4));
    app_with(&cluster, "old", cores(1));
    let huge = app_with(&cluster, "huge", cores(5));
    cluster.reach(10);
    assert_eq!(why(&cluster, &huge), "needs cpu=5 on one node: 1 node is too small in cpu");
}

#[test]
fn only_work_on_nodes_that_could_hold_it_is_blamed() {
    let mut cluster = Cluster::new();
    let with_gpu = |count| cores(count).with(Resources::GPU, 1000);
    cluster.node("plain", cores(64));
    cluster.node("gpu", cores(4).with(Resources::GPU, 2000));
    app_with(&cluster, "etl", cores(64));
    app_with(&cluster, "eval", with_gpu(3));
    cluster.settle();
    let train = app_with(&cluster, "train", with_gpu(2));
    cluster.settle();
    let text = "needs cpu=2, nvidia.com/gpu=1 on one node: 1 node is short of cpu, \
                1 node is too small in nvidia.com/gpu; cpu is held by eval (3)";
    assert_eq!(why(&cluster, &train), text);
}

#[test]
fn a_member_has_the_explanation_of_its_gang() {
    let mut cluster = Cluster::new();
    cluster.node("n1", cores(4));
    app_with(&cluster, "old", cores(1));
    cluster.settle();
    let gang = cluster.gang("gang", 2, cores(2));
    let task = cluster.submit(&gang, member("task", cores(2)));
    cluster.settle();
    let text = "its gang needs 2 of w (cpu=2 each) and 1 fit; then 1 node is short of cpu; \
                cpu is held by old (1)";
    assert_eq!(why(&cluster, &gang), text);
    assert_eq!(cluster.engine.snapshot().explain(&task).unwrap().to_string(), text);
}

#[test]
fn a_guarantee_that_does_not_help_says_why() {
    let mut cluster =
        Cluster::with(queues("[{name: q, resources: {guaranteed: {vcore: 2}}}, {name: r}]"));
    cluster.node("n1", cores(4));
    let mut resident = AskSpec::new("task", cores(4));
    resident.priority = 1;
    cluster.submit(&cluster.app_in("root.r", "resident"), resident);
    cluster.settle();
    let [small, large] = [2, 3].map(|size| app_with(&cluster, &format!("app-{size}"), cores(size)));
    cluster.settle();
    let says = |cluster: &Cluster, app, text| {
        let why = why(cluster, app);
        assert!(why.contains(text), "{why}")
    };
    says(&cluster, &large, "it would pass the guarantee of root.q, which uses 0 of 2 cpu");
    says(&cluster, &small, "may preempt after its queue's delay");
    cluster.reach(60);
    says(&cluster, &small, "no work that it may evict would make room");
}

//! Gangs, with placeholder pods and without.

use std::collections::BTreeMap;

use crate::support::*;

with_and_without_placeholder_pods!(
    three_gang_jobs_that_contend_for_room_all_complete,
    a_gang_that_times_out_or_ends_leaves_nothing_behind,
    a_spark_app_keeps_its_driver_under_preemption,
    a_gang_starts_whole_on_nodes_that_arrive_one_by_one,
);

/// Before the first member is bound, each other one has its placeholder bound, or exists itself.
#[track_caller]
fn assert_started_whole(cluster: &Cluster, flags: &str, app: &str, size: usize) {
    let mut history = cluster.history();
    history.retain(|change| change.pod.app_id() == app);
    let is_start = |change: &Change| change.bound && !change.pod.is_placeholder();
    let before = history.iter().take_while(|change| !is_start(change));
    let latest = BTreeMap::from_iter(before.map(|change| (change.pod.name(), change)));
    let pods = latest.values().filter(|change| !change.gone).map(|change| &change.pod);
    let held = pods.clone().filter(|pod| pod.is_placeholder() && pod.holds_room()).count();
    let members = pods.filter(|pod| !pod.is_placeholder()).count();
    if flags == NO_PLACEHOLDER_PODS {
        assert!(history.iter().all(|change| !change.pod.is_placeholder()));
    } else {
        assert!(held + members >= size, "{app} began with {held} places and {members} members");
    }
}

/// The shape of YUNIKORN-516, on a cluster that cannot hold the three gangs at once.
fn three_gang_jobs_that_contend_for_room_all_complete(flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 2);
    cluster.serve(flags).await_ready();
    let jobs = [("a", 2, 2), ("b", 2, 4), ("c", 3, 10)].map(|(app, size, tasks)| {
        (
            app,
            size,
            tasks,
            cluster.create(Pod::member(app, 0, size, "1").sleeps(10).job(app, tasks)),
        )
    });
    for (app, size, tasks, job) in jobs {
        let succeeded = || cluster.api.get(&path_of(&job))["status"]["succeeded"] == tasks;
        cluster.eventually(&format!("the Job {app} is complete"), succeeded);
        assert_started_whole(&cluster, flags, app, size);
    }
    cluster.finish();
}

/// YUNIKORN-576 and YUNIKORN-1900. `finish` finds any room that stays held.
fn a_gang_that_times_out_or_ends_leaves_nothing_behind(flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 3);
    cluster.configure(queues(json!([limited("q", 4)])));
    cluster.serve(flags).await_ready();

    cluster.create_all(Pod::gang("hard", 4, "1").map(|pod| pod.queue("root.q").timeout("Hard", 4)));
    for name in (0..4).map(|index| format!("hard-{index}")) {
        let pod = cluster.await_pod(&name, "has failed", Pod::has_ended);
        assert_eq!((pod.text("/status/reason"), pod.node()), ("ResourceReservationTimeout", None));
        assert!(!pod.is_unschedulable());
    }
    cluster.create(Pod::new("next", "3").app("next").queue("root.q").sleeps(1));
    cluster.await_pod("next", "has run", Pod::has_succeeded);

    cluster.create_all(Pod::gang("soft", 2, "2").map(|pod| pod.timeout("Soft", 1).sleeps(1)));
    for name in ["soft-0", "soft-1"] {
        cluster.await_pod(name, "has run by itself", Pod::has_succeeded);
    }

    cluster.create(Pod::member("one", 0, 1, "3").queue("root.q").sleeps(1));
    cluster.await_pod("one-0", "has run", Pod::has_succeeded);
    assert_started_whole(&cluster, flags, "one", 1);
    cluster.finish();
}

fn a_spark_app_keeps_its_driver_under_preemption(flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 4);
    cluster.create(priority_class("low", -10));
    cluster.configure(queues(json!([{"name": "spark"}, guaranteed("prod", 3)])));
    cluster.serve(flags).await_ready();

    let groups = json!([
        {"name": "driver", "minMember": 1, "minResource": {"cpu": "1"}},
        {"name": "executor", "minMember": 2, "minResource": {"cpu": "1"}},
    ]);
    let spark = |name: &str, group: &str| {
        let pod =
            Pod::new(name, "1").label("spark-app-selector", "pi").label("queue", "root.spark");
        pod.annotation(TASK_GROUP, group)
    };
    // By its priority alone, the driver would be the first to go.
    let driver = spark("driver", "driver").priority("low");
    let driver = cluster.create(driver.annotation(TASK_GROUPS, &groups.to_string()));
    cluster.await_bound("driver");
    let start = |name: &str| {
        cluster.create(spark(name, "executor").owned_by(&driver));
        cluster.await_bound(name);
    };
    ["e1", "e2", "e3"].into_iter().for_each(start);
    cluster.complete("e1");
    cluster.remove("e2");
    ["e4", "e5"].into_iter().for_each(start);

    cluster.run_all(
        (0..3).map(|i| Pod::new(&format!("prod-{i}"), "1").app("prod").queue("root.prod")),
    );
    assert_eq!(cluster.evicted(), ["e3", "e4", "e5"]);
    cluster.complete("prod-0");
    start("e6");
    assert!(cluster.pod("driver").holds_room() && !cluster.pod("driver").is_terminating());
    cluster.finish();
}

fn a_gang_starts_whole_on_nodes_that_arrive_one_by_one(flags: &str) {
    let cluster = Cluster::start();
    cluster.create(Node::new("old", 1));
    cluster.serve(flags).await_ready();
    let small = |name: &str| Pod::new(name, "1").app(name);
    let of_gang = |pod: &Pod| pod.app_id() == "train";

    cluster.create_all(Pod::gang("train", 3, "2").map(|pod| pod.timeout("Hard", 8)));
    cluster.eventually("an autoscaler sees the whole gang, and only once", || {
        let wanting = cluster.pods(|pod| of_gang(pod) && pod.is_unschedulable());
        wanting.len() == 3 && wanting.iter().all(|pod| pod.is_placeholder() == flags.is_empty())
    });
    cluster.run_all([small("small-0")]);

    // The gang's timeout starts with the first node, and would end it before the third.
    for arrived in 1..=2 {
        cluster.create(Node::new(&format!("new-{arrived}"), 2));
        cluster.create(small(&format!("small-{arrived}")));
        cluster.eventually("the new node looks used to an autoscaler", || {
            let bound = cluster.pods(|pod| pod.is_placeholder() && pod.holds_room());
            !flags.is_empty() || bound.len() == arrived
        });
        cluster.complete(&format!("small-{}", arrived - 1));
        assert_eq!(cluster.await_bound(&format!("small-{arrived}")), "old");
        cluster.throughout(4, "every member waits", || {
            cluster.pods(|pod| of_gang(pod) && !pod.is_placeholder()).iter().all(Pod::waits)
        });
    }
    cluster.create(Node::new("new-3", 2));
    cluster.await_running("train", 3);
    assert_started_whole(&cluster, flags, "train", 3);
    cluster.finish();
}

/// Until then another scheduler could take that room, and a restart would forget it.
#[test]
fn an_early_member_waits_until_placeholder_pods_hold_the_rest_of_its_gangs_room() {
    let cluster = Cluster::start();
    cluster.create_nodes(3, 1);
    let proxy = cluster.proxy();
    proxy.refuse(500, Request::creates_a_pod);
    let scheduler = cluster.serve_through(&proxy.url, "");
    scheduler.await_ready();
    let waits = || cluster.pod("train-0").waits();

    cluster.create(Pod::member("train", 0, 3, "1"));
    cluster.throughout(2, "it waits for placeholders to be made", waits);
    // Each is made, and then refused as a repeat.
    let mut made = std::collections::HashSet::new();
    proxy.rule(move |request| match request.binds() {
        Some(pod) if pod.starts_with("tg-") => Fate::Refuse(500),
        _ if request.creates_a_pod()
            && made.insert(request.body["metadata"]["name"].to_string()) =>
        {
            Fate::LoseAnswer
        }
        _ => Fate::Pass,
    });
    cluster.eventually("they are made", || cluster.pods(Pod::is_placeholder).len() == 2);
    cluster.throughout(2, "it waits for them to be bound", waits);
    let reason = scheduler.explain("default/train-0").unwrap();
    assert!(reason.contains("it waits for its gang's placeholder pods"), "{reason}");
    proxy.heal();
    cluster.await_bound("train-0");
    assert_started_whole(&cluster, "", "train", 3);

    cluster.create_all(Pod::gang("train", 3, "1").skip(1));
    cluster.await_running("train", 3);
    cluster.finish();
}

#[test]
fn a_gang_starts_without_placeholder_pods_that_are_forbidden_or_overdue() {
    let cluster = Cluster::start();
    cluster.create_nodes(4, 1);
    let proxy = cluster.proxy();
    let scheduler = cluster.serve_through(&proxy.url, "");
    let start = |app: &str, status| {
        proxy.refuse(status, Request::creates_a_pod);
        cluster.run_all([Pod::member(app, 0, 2, "1")]);
        cluster.run_all([Pod::member(app, 1, 2, "1")]);
    };
    scheduler.await_ready();
    start("forbidden", 403);
    cluster.configure(json!({"longshore.gangBindDeadline": "2s"}));
    start("overdue", 500);
    assert!(cluster.history().iter().all(|change| !change.pod.is_placeholder()));
    cluster.finish();
}

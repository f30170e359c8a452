//! How contending queues and apps divide a cluster.
//!
//! The counts are those that YuniKorn's core (be3bb48) gave, except in the two set-ups that say so.
//! All asks wait before the nodes join, each takes one core and 4Gi, and 120 of them fit.

use longshore_engine::{AskSpec, Engine, QueueConfig, Quota, Resources};

use crate::cluster::{Cluster, cores, queues};

/// An app's queue below the root, its asks, their priority, and how many of them get room.
type App = (&'static str, usize, i32, u64);

const FIT: u64 = 120;

/// The counts are exact, and hold within 1% of the cluster at 100 times the size on 8 threads.
#[track_caller]
fn check(children: &str, apps: &[App]) {
    let wanted: Vec<_> = apps.iter().map(|app| app.3).collect();
    assert_eq!(contend(children, apps, 1, 1), wanted);

    let large = contend(children, apps, 100, 8);
    assert_eq!(large.iter().sum::<u64>(), FIT * 100);
    let is_close = large.iter().zip(&wanted).all(|(got, wanted)| got.abs_diff(wanted * 100) <= FIT);
    assert!(is_close, "{large:?} is not within 1% of 100 times {wanted:?}");
}

fn contend(children: &str, apps: &[App], scale: usize, threads: usize) -> Vec<u64> {
    let mut config = queues(children);
    enlarge(&mut config.root, scale as i64);
    let mut cluster = Cluster::built(Engine::builder(config).threads(threads));
    let size = |count| cores(count).with(Resources::MEMORY, count * (4 << 30));
    let ids: Vec<_> = (0..apps.len()).map(|number| format!("app-{number}")).collect();
    for (id, &(queue, asks, priority, _)) in ids.iter().zip(apps) {
        let mut ask = AskSpec::new("ask", size(1));
        (ask.priority, ask.may_preempt) = (priority, false);
        cluster.asks(&cluster.app_in(&format!("root.{queue}"), id), asks * scale, &ask);
    }
    cluster.settle();
    for number in 0..12 * scale {
        cluster.node(&format!("node-{number}"), size(10));
    }
    cluster.settle();
    ids.iter().map(|id| cluster.auditor.app(id).unwrap().running).collect()
}

fn enlarge(queue: &mut QueueConfig, scale: i64) {
    for quota in [&mut queue.max, &mut queue.guaranteed] {
        let times = |all: Quota, (name, amount): (&str, i64)| all.with(name, amount * scale);
        *quota = quota.iter().fold(Quota::default(), times);
    }
    queue.children.iter_mut().for_each(|child| enlarge(child, scale));
}

#[test]
fn equal_queues_get_equal_shares() {
    check(
        "[{name: a}, {name: b}, {name: c}]",
        &[("a", 200, 0, 40), ("b", 200, 0, 40), ("c", 200, 0, 40)],
    );
}

#[test]
fn shares_follow_guarantees() {
    check(
        "[{name: a, resources: {guaranteed: {vcore: 10, memory: 40Gi}}},
          {name: b, resources: {guaranteed: {vcore: 30, memory: 120Gi}}}]",
        &[("a", 200, 0, 30), ("b", 200, 0, 90)],
    );
}

/// YuniKorn gives 24 and 96, which leaves the first queue under its guarantee.
#[test]
fn guarantee_is_met_before_a_queue_without_one_is_served() {
    check(
        "[{name: a, resources: {guaranteed: {vcore: 30, memory: 120Gi}}}, {name: b}]",
        &[("a", 200, 0, 30), ("b", 200, 0, 90)],
    );
}

#[test]
fn each_level_is_divided_by_itself() {
    check(
        "[{name: eng, queues: [{name: x}, {name: y}, {name: z}]}, {name: ops}]",
        &[("eng.x", 200, 0, 20), ("eng.y", 200, 0, 20), ("eng.z", 200, 0, 20), ("ops", 200, 0, 60)],
    );
}

#[test]
fn each_level_follows_its_own_guarantees() {
    check(
        "[{name: eng, resources: {guaranteed: {vcore: 40, memory: 160Gi}}, queues: [
            {name: x, resources: {guaranteed: {vcore: 10, memory: 40Gi}}},
            {name: y, resources: {guaranteed: {vcore: 30, memory: 120Gi}}}]},
          {name: ops, resources: {guaranteed: {vcore: 20, memory: 80Gi}}}]",
        &[("eng.x", 200, 0, 20), ("eng.y", 200, 0, 60), ("ops", 200, 0, 40)],
    );
}

#[test]
fn what_a_maximum_withholds_goes_to_the_others() {
    check(
        "[{name: a, resources: {guaranteed: {vcore: 10, memory: 40Gi}, max: {vcore: 20, memory: 80Gi}}},
          {name: b, resources: {guaranteed: {vcore: 10, memory: 40Gi}}},
          {name: c, resources: {guaranteed: {vcore: 10, memory: 40Gi}}}]",
        &[("a", 200, 0, 20), ("b", 200, 0, 50), ("c", 200, 0, 50)],
    );
}

#[test]
fn maximum_above_the_clusters_size_counts_in_full() {
    check(
        "[{name: a, resources: {max: {vcore: 30, memory: 120Gi}}},
          {name: b, resources: {max: {vcore: 150, memory: 600Gi}}}]",
        &[("a", 200, 0, 20), ("b", 200, 0, 100)],
    );
}

/// YuniKorn's counts vary from run to run here: 22 to 24, 42 to 48 and 48 to 56.
#[test]
fn shares_follow_maxima_where_nothing_is_guaranteed() {
    check(
        "[{name: a, resources: {max: {vcore: 40, memory: 160Gi}}},
          {name: b, resources: {max: {vcore: 80, memory: 320Gi}}},
          {name: c, resources: {max: {vcore: 120, memory: 480Gi}}}]",
        &[("a", 200, 0, 20), ("b", 200, 0, 40), ("c", 200, 0, 60)],
    );
}

#[test]
fn priority_offset_outranks_a_guarantee() {
    check(
        "[{name: high, properties: {priority.offset: '10'}},
          {name: low, resources: {guaranteed: {vcore: 60, memory: 240Gi}}}]",
        &[("low", 200, 0, 20), ("high", 100, 0, 100)],
    );
}

#[test]
fn fence_hides_the_priority_of_its_asks() {
    check(
        "[{name: a}, {name: b}, {name: fenced, properties: {priority.policy: fence}}]",
        &[("a", 200, 0, 15), ("b", 90, 5, 90), ("fenced", 200, 100, 15)],
    );
}

#[test]
fn fifo_serves_apps_in_turn() {
    check(
        "[{name: a, properties: {application.sort.policy: fifo}}]",
        &[("a", 80, 0, 80), ("a", 80, 0, 40), ("a", 80, 0, 0)],
    );
}

#[test]
fn fair_serves_apps_equally() {
    check(
        "[{name: a, properties: {application.sort.policy: fair}}]",
        &[("a", 80, 0, 40), ("a", 80, 0, 40), ("a", 80, 0, 40)],
    );
}

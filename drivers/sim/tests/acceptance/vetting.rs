//! A driver that may have to refuse an eviction sees each plan before any victim is told to go.

use std::time::Duration;

use longshore_engine::{AskHandle, AskSpec, AskStatus, Engine, EventKind, Evictions};

use crate::cluster::{Cluster, bound_to, cores, on, queues};

const MINUTE: Duration = Duration::from_secs(60);

/// Two nodes, each filled by two tasks of `low`. At 2s `high` is entitled to one of the nodes.
fn contested() -> (Cluster, AskHandle) {
    let config = queues(
        "[{name: low}, \
          {name: high, resources: {guaranteed: {vcore: 2}}, properties: {preemption.delay: 1s}}]",
    );
    let mut cluster = Cluster::built(Engine::builder(config).threads(1).vetted_evictions());
    let low = cluster.app_in("root.low", "low");
    for node in ["n1", "n2"] {
        cluster.node(node, cores(2));
        cluster.asks(&low, 2, &bound_to(node, AskSpec::new(node, cores(1))));
    }
    let asker = cluster.ask(&cluster.app_in("root.high", "high"), "asker", cores(2));
    cluster.reach(2);
    (cluster, asker)
}

#[track_caller]
fn only_plan(cluster: &Cluster) -> Evictions {
    let [plan] = cluster.engine.proposed_evictions().try_into().unwrap();
    plan
}

fn told_to_go(cluster: &mut Cluster) -> usize {
    cluster.settle();
    cluster.count(|event| matches!(event, EventKind::Preempting { .. }))
}

fn node_of(plan: &Evictions) -> AskStatus {
    plan.victims[0].status()
}

#[test]
fn nobody_is_evicted_before_the_plan_is_approved() {
    let (mut cluster, asker) = contested();
    let plan = only_plan(&cluster);
    let node = node_of(&plan);
    assert_eq!((plan.by.as_ref(), plan.victims.len()), (Some(&asker), 2));
    cluster.reach(20);
    assert_eq!(told_to_go(&mut cluster), 0);
    assert!(cluster.engine.proposed_evictions().is_empty(), "one plan at a time for an asker");

    assert!(cluster.engine.approve(&plan));
    assert!(!cluster.engine.approve(&plan));
    assert_eq!(told_to_go(&mut cluster), 2);
    assert!(plan.victims.iter().all(|victim| cluster.engine.confirm_release(victim)));
    cluster.settle();
    assert_eq!(asker.status(), node);
}

#[test]
fn the_next_plan_avoids_a_spared_victim() {
    let (mut cluster, _) = contested();
    let first = only_plan(&cluster);
    cluster.engine.decline(&first, &first.victims[..1], MINUTE);
    cluster.reach(3);
    let second = only_plan(&cluster);
    assert_ne!(node_of(&second), node_of(&first));
    assert!(!cluster.engine.approve(&first));

    cluster.engine.decline(&second, &second.victims[..1], MINUTE * 2);
    cluster.reach(61);
    assert!(cluster.engine.proposed_evictions().is_empty());
    cluster.reach(63);
    assert_eq!(node_of(&only_plan(&cluster)), node_of(&first));
    assert_eq!(told_to_go(&mut cluster), 0);
}

#[test]
fn a_plan_declined_whole_rests_its_asker() {
    let (mut cluster, _) = contested();
    cluster.engine.decline(&only_plan(&cluster), &[], MINUTE);
    cluster.reach(61);
    assert!(cluster.engine.proposed_evictions().is_empty());
    cluster.reach(63);
    assert_eq!(only_plan(&cluster).victims.len(), 2);
}

#[test]
fn an_unanswered_plan_lapses_and_is_made_anew() {
    let (mut cluster, _) = contested();
    let stale = only_plan(&cluster);
    cluster.reach(40);
    assert!(!cluster.engine.approve(&stale));
    assert_eq!(told_to_go(&mut cluster), 0);
    assert!(cluster.engine.approve(&only_plan(&cluster)));
}

#[test]
fn a_plan_that_is_no_longer_needed_evicts_nobody() {
    let (mut cluster, asker) = contested();
    let plan = only_plan(&cluster);
    cluster.engine.remove_ask(&asker);
    assert!(!cluster.engine.approve(&plan));
    assert_eq!(told_to_go(&mut cluster), 0);

    let (mut cluster, asker) = contested();
    let plan = only_plan(&cluster);
    cluster.node("n3", cores(2));
    cluster.settle();
    assert_eq!(asker.status(), on("n3"));
    assert!(!cluster.engine.approve(&plan));
    assert_eq!(told_to_go(&mut cluster), 0);
}

#[test]
fn a_pause_drops_open_plans_and_makes_none() {
    let (mut cluster, _) = contested();
    let plan = only_plan(&cluster);
    cluster.engine.set_preemption_paused(true);
    assert!(!cluster.engine.approve(&plan));
    cluster.reach(600);
    assert!(cluster.engine.proposed_evictions().is_empty());
    assert_eq!(told_to_go(&mut cluster), 0);

    cluster.engine.set_preemption_paused(false);
    cluster.reach(601);
    assert!(cluster.engine.approve(&only_plan(&cluster)));
}

#[test]
fn a_queue_above_its_maximum_sheds_only_with_consent() {
    let limited = |max| {
        let delay = "properties: {quota.preemption.delay: 1s}";
        let mut config =
            queues(&format!("[{{name: q, resources: {{max: {{vcore: {max}}}}}, {delay}}}]"));
        config.quota_preemption = true;
        config
    };
    let mut cluster = Cluster::built(Engine::builder(limited(4)).threads(1).vetted_evictions());
    cluster.node("n1", cores(4));
    cluster.asks(&cluster.app("app"), 4, &AskSpec::new("task", cores(1)));
    cluster.reach(1);
    cluster.engine.reload(limited(2)).unwrap();
    cluster.reach(20);
    let plan = only_plan(&cluster);
    assert_eq!((plan.by.as_ref(), plan.victims.len()), (None, 2));
    assert_eq!(told_to_go(&mut cluster), 0);
    assert!(cluster.engine.approve(&plan));
    assert_eq!(told_to_go(&mut cluster), 2);
}

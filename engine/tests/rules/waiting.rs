//! Rules under reservations and in preemption.

use std::time::Duration;

use longshore_engine::*;

use crate::yard::*;

fn urgent(mut ask: AskSpec) -> AskSpec {
    ask.priority = 10;
    ask
}

fn victims(yard: &Yard) -> Vec<Name> {
    yard.engine.schedule();
    let told = yard.after(1).into_iter().filter_map(|event| match event {
        EventKind::Preempting { ask, .. } => Some(ask),
        _ => None,
    });
    told.collect()
}

fn reserved(yard: &Yard) -> Vec<Name> {
    yard.engine.schedule();
    let nodes = yard.after(3).into_iter().filter_map(|event| match event {
        EventKind::Reserved { node, .. } => Some(node),
        _ => None,
    });
    nodes.collect()
}

#[test]
fn an_ask_reserves_only_a_node_that_its_rules_allow() {
    let yard = Yard::of(&["a1", "b1"]);
    yard.run_on("a1", pod("db", None));
    yard.run_on("b1", sized(3, pod("batch", None)));
    yard.add(sized(CORES, pod("web", away_from("db", "host"))));
    assert_eq!(reserved(&yard), ["b1"]);
}

#[test]
fn asks_that_rules_leave_no_node_keep_no_other_from_reserving() {
    let yard = Yard::of(&["a1"]);
    yard.run_on("a1", pod("batch", None));
    (0..40).for_each(|it| drop(yard.add(pod(&format!("web-{it}"), near(&it.to_string(), "host")))));
    yard.add(sized(CORES, pod("large", None)));
    assert_eq!(reserved(&yard), ["a1"]);
}

#[test]
fn later_work_may_use_a_reserved_node_but_not_its_port() {
    let yard = Yard::of(&["a1"]);
    let mut running = sized(2, pod("batch", None));
    running.estimate = Some(Duration::from_secs(100));
    let running = yard.run_on("a1", running);
    let large = yard.add(sized(3, pod("web", token(Sharing::AloneOnNode))));
    assert_eq!(reserved(&yard), ["a1"]);
    let rival = pod("cache-1", token(Sharing::AloneOnNode));
    assert_eq!(yard.place(rival), "1 node is reserved for others");
    assert_eq!(yard.place(pod("cache-2", None)), "a1");
    yard.engine.finish_ask(&running);
    assert_eq!(yard.fate(&large), "a1");
}

#[test]
fn only_the_task_in_the_way_of_a_rule_is_evicted() {
    let port = || token(Sharing::AloneOnNode);
    for (victim, asker) in
        [(port(), port()), (None, away_from("db", "host")), (away_from("web", "host"), None)]
    {
        let yard = Yard::of(&["a1"]);
        let victim = yard.run_on("a1", pod("db", victim));
        yard.run_on("a1", pod("batch", None));
        let asker = yard.add(urgent(pod("web", asker)));
        assert_eq!(victims(&yard), ["db"]);
        assert_eq!(asker.status(), AskStatus::Pending);
        yard.engine.confirm_release(&victim);
        assert_eq!(yard.fate(&asker), "a1");
    }
}

#[test]
fn an_ask_that_requires_a_node_evicts_for_its_port() {
    let yard = Yard::of(&["a1"]);
    yard.run_on("a1", pod("web", token(Sharing::AloneOnNode)));
    let mut pinned = Constraints::clone(&token(Sharing::AloneOnNode).unwrap());
    pinned.required_node = Some("a1".into());
    yard.add(pod("proxy", Some(pinned.into())));
    assert_eq!(victims(&yard), ["web"]);
}

#[test]
fn the_task_that_an_affinity_needs_is_spared() {
    let yard = Yard::of(&["a1"]);
    yard.run_on("a1", sized(2, pod("batch", None)));
    yard.run_on("a1", sized(2, pod("db", None)));
    yard.add(urgent(sized(2, pod("web", near("db", "host")))));
    assert_eq!(victims(&yard), ["batch"]);
}

#[test]
fn nobody_is_evicted_from_a_node_that_would_still_refuse_the_ask() {
    let yard = Yard::of(&["a1"]);
    yard.run_on("a1", urgent(pod("db", away_from("web", "host"))));
    yard.run_on("a1", sized(3, pod("batch", None)));
    yard.add(urgent(pod("web", None)));
    assert!(victims(&yard).is_empty());
}

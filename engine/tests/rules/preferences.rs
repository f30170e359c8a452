//! Wishes outweigh the node policy, and never keep an ask waiting.

use std::sync::Arc;

use longshore_engine::*;

use crate::yard::*;

fn prefers(zones: &[(i32, &str)]) -> Option<Arc<Constraints>> {
    let terms = zones.iter().map(|(weight, zone)| (*weight, in_zone(zone).remove(0)));
    rules(|it| it.preferences.nodes.extend(terms))
}

fn taint(yard: &Yard, node: &str) {
    let mut update = NodeUpdate::default();
    let taint =
        Taint { key: "spot".into(), value: "".into(), effect: TaintEffect::PreferNoSchedule };
    update.taints = Some(vec![taint]);
    yard.engine.update_node(&yard.engine.node(node).unwrap(), update).unwrap();
}

fn nodes_of(
    yard: &Yard,
    size: i64,
    constraints: &Option<Arc<Constraints>>,
    count: usize,
) -> Vec<String> {
    (0..count)
        .map(|at| yard.place(sized(size, pod(&format!("web-{at}"), constraints.clone()))))
        .collect()
}

#[test]
fn preferred_nodes_fill_in_the_order_of_their_weights() {
    let yard = Yard::of(&["a1", "b1", "c1"]);
    let nodes = nodes_of(&yard, 2, &prefers(&[(10, "b"), (80, "c")]), 5);
    assert_eq!(nodes, ["c1", "c1", "b1", "b1", "a1"]);
}

#[test]
fn a_soft_taint_is_avoided_unless_it_is_tolerated_or_nothing_else_fits() {
    let yard = Yard::of(&["a1", "b1"]);
    taint(&yard, "a1");
    assert_eq!(yard.place(pod("plain", None)), "b1");
    assert_eq!(
        yard.place(pod("tolerant", rules(|it| it.tolerations.push(Toleration::default())))),
        "a1"
    );
    assert_eq!(nodes_of(&yard, 3, &None, 2), ["b1", "a1"]);
}

#[test]
fn a_taint_weighs_more_than_an_affinity() {
    let yard = Yard::of(&["a1", "a2", "b1"]);
    taint(&yard, "a1");
    assert_eq!(nodes_of(&yard, 4, &prefers(&[(100, "a")]), 3), ["a2", "b1", "a1"]);
}

#[test]
fn one_task_among_a_thousand_nodes_draws_an_ask_to_it() {
    let names = Vec::from_iter((0..1000).map(|at| format!("a{at}")));
    let yard = Yard::of(&Vec::from_iter(names.iter().map(String::as_str)));
    yard.run_on("a777", pod("db", None));
    let near = rules(|it| it.preferences.tasks.push((1, term("db", "host"))));
    assert_eq!(nodes_of(&yard, 1, &near, 4)[..3], ["a777"; 3]);
}

#[test]
fn a_wish_to_be_apart_outweighs_load_and_yields_when_there_is_no_other_node() {
    let yard = Yard::of(&["a1", "b1"]);
    yard.run_on("b1", sized(3, pod("db", None)));
    let apart = rules(|it| it.preferences.tasks.push((-50, term("web", "zone"))));
    assert_eq!(nodes_of(&yard, 1, &apart, 4), ["a1", "b1", "a1", "a1"]);
}

#[test]
fn a_soft_spread_evens_zones_of_unequal_size() {
    let yard = Yard::of(&["a1", "a2", "a3", "a4", "b1"]);
    let even = rules(|it| it.preferences.spread.push(Spread::new(term("web", "zone"), 1)));
    let zones = String::from_iter(nodes_of(&yard, 1, &even, 11).iter().map(|node| &node[..1]));
    assert_eq!((zones[..8].matches('b').count(), &zones[8..]), (4, "aaa"));
}

#[test]
fn only_an_ask_that_tolerates_a_cordon_passes_it() {
    let yard = Yard::of(&["a1"]);
    let mut update = NodeUpdate::default();
    update.schedulable = Some(false);
    yard.engine.update_node(&yard.engine.node("a1").unwrap(), update).unwrap();
    assert_eq!(yard.place(pod("plain", None)), "1 node is cordoned");
    assert_eq!(yard.place(pod("tolerant", rules(|it| it.tolerates_cordon = true))), "a1");
}

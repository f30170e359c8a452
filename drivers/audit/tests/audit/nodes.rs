use longshore_audit::Promise::{NoOrphans, NoOvercommit};
use serde_json::json;

use crate::log::*;

const OVER: &str = "a/y takes node n to cpu=4.001, over its capacity of 4";

#[test]
fn a_node_may_be_filled_but_not_overfilled() {
    let start = small_cluster().run(allocated("x", cpu(3)));
    start.run(allocated("y", cpu(1))).passes();
    start.run(allocated("y", cpu(1.001))).breaks(NoOvercommit, OVER);
    start.then([released("x")]).run(allocated("y", cpu(4))).passes();
}

#[test]
fn a_resource_that_the_node_lacks_has_no_room() {
    small_cluster()
        .run(allocated("x", json!({"fpga": 1})))
        .breaks(NoOvercommit, "a/x takes node n to fpga=1, over its capacity of 0");
}

#[test]
fn foreign_tasks_take_room_until_they_leave() {
    let start = small_cluster().then([foreign("foreign_added", cpu(3))]);
    start.run(allocated("y", cpu(1.001))).breaks(NoOvercommit, OVER);
    start.then([foreign("foreign_removed", cpu(3))]).run(allocated("y", cpu(4))).passes();
}

#[test]
fn facts_may_overfill_a_node() {
    small_cluster()
        .run(allocated("x", cpu(5)).recovered())
        .then([foreign("foreign_added", cpu(5)), resized("x", cpu(9)), node_updated(cpu(1))])
        .passes();
}

#[test]
fn later_allocations_must_respect_facts() {
    let y = || allocated("y", cpu(1.001));
    small_cluster().run(allocated("x", cpu(3)).recovered()).run(y()).breaks(NoOvercommit, OVER);
    let grown = small_cluster().run(allocated("x", cpu(1))).then([resized("x", cpu(3))]);
    grown.run(y()).breaks(NoOvercommit, OVER);
    let shrunk =
        log([node(cpu(8)), app()]).run(allocated("x", cpu(3))).then([node_updated(cpu(4))]);
    shrunk.run(y()).breaks(NoOvercommit, OVER);
}

#[test]
fn only_requested_resources_are_checked() {
    let full_of_others = json!({"memory": 1, GPU: 1});
    small_cluster()
        .run(allocated("x", full_of_others).recovered())
        .run(allocated("y", cpu(1)))
        .passes();
}

#[test]
fn a_cordoned_node_may_take_an_allocation() {
    log([node(cpu(1)).with("schedulable", false), app()]).run(allocated("x", cpu(1))).passes();
}

#[test]
fn a_swap_is_checked_only_on_a_node_that_it_moves_to() {
    let start = log([node(cpu(1)), node(cpu(0.25)).on("m"), gang_app("hard", &[("w", 1)])])
        .then([placeholder("p"), node_updated(cpu(0.25))]);
    let swap = member("x", cpu(0.5)).with("replaces", "p");
    assert_eq!(start.run(swap.clone()).passes().node_allocated("n", "cpu"), Some(500));
    let moved = start
        .run(swap.on("m"))
        .breaks(NoOvercommit, "a/x takes node m to cpu=0.5, over its capacity of 0.25");
    assert_eq!(moved.node_allocated("n", "cpu"), Some(0));
}

#[test]
fn a_node_leaves_only_when_nothing_is_on_it() {
    let cases = [
        (small_cluster().run(allocated("x", cpu(1))), [1, 0, 0]),
        (small_cluster().then([ask("x", cpu(1)), about("reserved", "x")]), [0, 1, 0]),
        (small_cluster().then([foreign("foreign_added", cpu(1))]), [0, 0, 1]),
    ];
    for (start, [allocations, reservations, foreign]) in cases {
        let message = format!(
            "node n is removed with {allocations} allocations, {reservations} reservations \
             and {foreign} foreign tasks"
        );
        start.then([node_removed()]).breaks(NoOrphans, &message);
    }
}

#[test]
fn a_node_name_is_unique_until_it_leaves() {
    small_cluster().then([node(cpu(1))]).breaks(NoOrphans, "node n is added while it is live");
    small_cluster().then([node_removed(), node(cpu(8))]).run(allocated("x", cpu(8))).passes();
}

#[test]
fn events_name_a_live_node() {
    let start = small_cluster().then([ask("x", cpu(1)), node_removed()]);
    for line in [
        node_updated(cpu(1)),
        node_removed(),
        foreign("foreign_added", cpu(1)),
        foreign("foreign_removed", cpu(1)),
        allocated("x", cpu(1)),
        about("reserved", "x"),
    ] {
        let message =
            format!("{} names node n, which is not live", line.0["event"].as_str().unwrap());
        start.then([line]).breaks(NoOrphans, &message);
    }
}

#[test]
fn a_foreign_task_comes_and_goes_once_at_one_size() {
    let (added, removed) = (foreign("foreign_added", cpu(1)), foreign("foreign_removed", cpu(1)));
    let start = small_cluster().then([added.clone()]);
    start.then([added]).breaks(NoOrphans, "foreign task f is already on node n");
    start.then([removed.clone(), removed]).breaks(NoOrphans, "foreign task f is not on node n");
    start
        .then([foreign("foreign_removed", cpu(2))])
        .breaks(NoOrphans, "foreign task f frees cpu=2, but held cpu=1");
}

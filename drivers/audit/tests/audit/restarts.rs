//! A gang that has lost all its members is whole again before one starts.

use longshore_audit::Promise::WholeGangs;
use serde_json::json;

use crate::log::*;

fn running(version: u32) -> Log {
    let start =
        [config(json!([])).with("version", version), node(cpu(4)), gang_app("hard", &[("w", 2)])];
    let placed = log(start).then([placeholder("p0"), placeholder("p1")]);
    placed
        .run(member("x", cpu(1)).with("replaces", "p0"))
        .run(member("y", cpu(1)).with("replaces", "p1"))
}

fn lost(name: &str) -> Line {
    released(name).with("reason", "removed")
}

#[test]
fn a_member_does_not_restart_alone() {
    let (fallen, partial) =
        (running(2).then([lost("x"), lost("y")]), "member a/z starts before its gang is whole");
    fallen.run(member("z", cpu(1))).breaks(WholeGangs, partial);
    let half = fallen.then([placeholder("p2").with("batch", 2)]);
    let restart = member("z", cpu(1)).with("replaces", "p2");
    half.run(restart.clone()).breaks(WholeGangs, partial);
    half.then([placeholder("p3").with("batch", 2)]).run(restart).passes();
}

#[test]
fn one_lost_member_is_replaced_alone() {
    running(2).then([lost("x")]).run(member("z", cpu(1))).passes();
}

#[test]
fn a_finished_member_needs_no_place_in_a_restart() {
    let fallen = running(2).then([released("x"), lost("y"), placeholder("p2").with("batch", 2)]);
    fallen.run(member("z", cpu(1)).with("replaces", "p2")).passes();
}

#[test]
fn a_log_of_version_1_is_not_held_to_it() {
    running(1).then([lost("x"), lost("y")]).run(member("z", cpu(1))).passes();
}

#[test]
fn a_member_that_waited_since_an_earlier_fall_may_be_on_its_way_to_a_node() {
    let waiting = running(2).then([lost("x"), lost("y"), ask("z", cpu(1)).with("task_group", "w")]);
    waiting
        .then([member("z", cpu(1))])
        .breaks(WholeGangs, "member a/z starts before its gang is whole");
    let again = waiting.run(member("found", cpu(1)).recovered()).then([lost("found")]);
    again.then([member("z", cpu(1))]).passes();
}

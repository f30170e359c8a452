//! A whole round against one call. No work may be left stuck, whatever the round saw of that call.

use modelled_engine::GangStyle::Hard;

use crate::harness::Act::{self, *};
use crate::harness::Limit::*;
use crate::harness::Setup;
use crate::setups::nodes;

/// Races a round against `act`. Then rounds run until they are idle, and `name` must end so.
#[track_caller]
fn check(setup: Setup, act: Act, name: &'static str, outcomes: &[&str]) {
    setup
        .race(&[&[Round], &[act]])
        .preemptions(1)
        .afterwards(&[Schedule, IsIdle, Last(name)])
        .reaches(outcomes);
}

/// `x` fills the only node, and `y` sleeps until there is room.
fn crowded() -> Setup {
    Setup::under(&[Queue(8)]).then(&[
        AddNode("n1", 2),
        AddApp("a"),
        AddAsk("a", "x", 2),
        AddAsk("a", "y", 2),
        Schedule,
    ])
}

#[test]
fn a_release_wakes_an_ask_that_sleeps_for_room() {
    check(crowded(), Finish("x"), "y", &["Ok | true | Ok idle allocated"]);
}

#[test]
fn a_release_wakes_an_ask_that_sleeps_for_quota() {
    let setup = crowded().limited(&[Queue(3)]).then(&[AddNode("n2", 2)]);
    check(setup, Finish("x"), "y", &["Ok | true | Ok idle allocated"]);
}

#[test]
fn a_raised_limit_wakes_an_ask_that_sleeps_for_quota() {
    let setup = crowded().limited(&[Queue(3)]).then(&[AddNode("n2", 2)]);
    check(setup, Reload(&[Queue(4)]), "y", &["Ok | Ok | Ok idle allocated"]);
}

#[test]
fn an_undone_charge_wakes_the_ask_that_it_kept_out() {
    // No node takes `big`, so its commit charges the queue, and `part`'s node, and is undone.
    for limits in [&[Queue(5)], &[Queue(8)]] {
        let setup = Setup::under(limits)
            .then(&[AddNode("n1", 2), AddNode("n2", 1), AddGang("g", 2, 2, Hard)])
            .then(&[Schedule, AddApp("a"), AddAsk("a", "y", 2)]);
        let outcomes = ["Ok | NoFit | Ok idle allocated", "Ok | OverLimit | Ok idle allocated"];
        let ending = CommitAll(&[("g0", "n1"), ("g1", "n2")]);
        check(setup, ending, "y", &outcomes[..if matches!(limits, [Queue(5)]) { 2 } else { 1 }]);
    }
}

#[test]
fn an_ask_that_a_failed_commit_had_claimed_is_still_placed() {
    let setup = nodes().then(&[AddNode("n3", 1), AddApp("a"), AddAsk("a", "x", 2)]);
    let outcomes = ["Ok | NoFit | Ok idle allocated", "Ok | AskTaken | Ok idle allocated"];
    check(setup, Commit("x", "n3"), "x", &outcomes);
}

#[test]
fn an_ask_that_arrives_during_a_round_is_placed() {
    let setup = nodes().then(&[AddApp("a")]);
    check(setup, AddAsk("a", "x", 1), "x", &["Ok | Ok | Ok idle allocated"]);
}

#[test]
fn the_engine_is_not_idle_once_a_release_is_in_the_log() {
    crowded().race(&[&[Finish("x")], &[Last("x"), IsIdle]]).reaches(&[
        "true | allocated idle",
        "true | allocated busy",
        "true | released busy",
    ]);
}

#[test]
fn the_engine_is_not_idle_while_a_round_has_work_in_hand() {
    crowded()
        .then(&[Finish("x")])
        .race(&[&[Round], &[IsIdle, Last("y")]])
        .preemptions(1)
        .reaches(&["Ok | busy ask_added", "Ok | busy allocated", "Ok | idle allocated"]);
}

#[test]
fn a_reservation_that_a_round_makes_dies_with_its_app() {
    let setup = crowded().then(&[AddApp("b"), Cancel("y"), AddAsk("b", "z", 2), Advance(3)]);
    check(setup, RemoveApp("b"), "b", &["Ok | true | Ok idle app_removed"]);
}

#[test]
fn a_new_ask_defeats_the_completion_timer_or_is_refused() {
    let setup = crowded().then(&[Cancel("y"), Finish("x"), Schedule, Advance(31)]);
    let outcomes = ["Ok | Ok | Ok idle allocated", "Ok | UnknownApp | Ok idle nothing"];
    check(setup, AddAsk("a", "z", 1), "z", &outcomes);
}

#[test]
fn a_member_runs_though_its_placeholders_node_goes() {
    let setup = nodes().then(&[AddGang("g", 1, 2, Hard), Commit("g0", "n1"), Schedule]);
    let outcomes = ["Ok | true | Ok idle allocated", "Ok | true | Ok idle released"];
    check(setup.then(&[AddMember("g", "m", 1)]), RemoveNode("n1"), "m", &outcomes);
}

#[test]
fn a_preemptor_starts_whether_its_victim_is_evicted_or_ends() {
    let setup = crowded().then(&[Cancel("y"), AddApp("b"), AddUrgent("b", "u", 2), Advance(31)]);
    check(setup.clone(), Finish("x"), "u", &["Ok | true | Ok idle allocated"]);
    let outcomes = ["Ok | true | Ok idle allocated", "Ok | unasked | Ok idle reserved"];
    check(setup, Confirm("x"), "u", &outcomes);
}

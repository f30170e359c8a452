//! For each state of an ask and an app, every transition that can come next against every other.

use modelled_engine::AppState::{Accepted, Resuming, Running};
use modelled_engine::GangStyle::Soft;

use crate::gangs::START;
use crate::harness::Act::{self, *};
use crate::harness::Limit::*;
use crate::setups::{drained, gathering, nodes, reserved, resting, running, swapping, waiting};

/// Moves every app to a new account, with less room.
const TIGHTEN: Act = Reload(&[Queue(3), Apps(1)]);
/// Also moves every app to another group, which the log must say before the app ends.
const REGROUP: Act = Reload(&[Group(3)]);

#[test]
fn around_a_waiting_ask() {
    waiting().race_in_pairs(&[
        Commit("x", "n1"),
        Commit("y", "n1"),
        CommitAll(&[("x", "n1"), ("y", "n2")]),
        Reserve("x", "n1"),
        Bind("x", "n1"),
        Resize("x", 1),
        Cancel("x"),
        AddAsk("a", "z", 1),
        Recover("a", "r", 1, "n1"),
        ResizeNode("n1", 1),
        Foreign("n1", 1),
        RemoveNode("n1"),
        Announce("a", Accepted),
        RemoveApp("a"),
        REGROUP,
        Last("x"),
    ]);
}

#[test]
fn around_a_reserved_ask() {
    reserved().race_in_pairs(&[
        Commit("x", "n1"),
        Commit("y", "n1"),
        Reserve("x", "n2"),
        Reserve("y", "n1"),
        Unreserve("x"),
        ScheduleHold("n1"),
        Bind("x", "n1"),
        Resize("x", 1),
        Cancel("x"),
        Cordon("n1"),
        RemoveNode("n1"),
        RemoveApp("a"),
    ]);
}

#[test]
fn around_a_running_ask() {
    running().race_in_pairs(&[
        Finish("x"),
        Preempt(&["x"]),
        Resize("x", 1),
        Resize("x", 3),
        Bind("x", "n1"),
        Commit("y", "n1"),
        Recover("a", "r", 1, "n1"),
        ResizeNode("n1", 4),
        RemoveNode("n1"),
        RemoveApp("a"),
        TIGHTEN,
    ]);
}

#[test]
fn around_a_foreign_task() {
    waiting().then(&[Foreign("n1", 1)]).race_in_pairs(&[
        Foreign("n1", 0),
        Foreign("n1", 2),
        Commit("x", "n1"),
        ResizeNode("n1", 3),
        RemoveNode("n1"),
    ]);
}

#[test]
fn around_a_victim() {
    running().then(&[Preempt(&["x"])]).race_in_pairs(&[
        Confirm("x"),
        Finish("x"),
        Preempt(&["x"]),
        Resize("x", 1),
        RemoveNode("n1"),
        RemoveApp("a"),
        TIGHTEN,
    ]);
}

#[test]
fn around_a_waiting_gang() {
    gathering().race_in_pairs(&[
        START,
        Reserve("g0", "n1"),
        CancelWaiting("g1"),
        TimeOut("g0"),
        AddMember("g", "m", 1),
        ResizeNode("n2", 1),
        RemoveNode("n1"),
        Fail("g"),
        RemoveApp("g"),
        REGROUP,
    ]);
}

#[test]
fn around_a_soft_timeout() {
    nodes().then(&[AddGang("g", 2, 2, Soft)]).race_in_pairs(&[
        START,
        Announce("g", Resuming),
        RemoveApp("g"),
    ]);
}

#[test]
fn around_a_placeholder_and_its_member() {
    swapping().race_in_pairs(&[
        Swap("g0", "m", "n1"),
        Swap("g0", "m", "n2"),
        RequestRelease("g0"),
        Preempt(&["g0"]),
        TimeOut("g0"),
        Cancel("m"),
        Resize("m", 3),
        Bind("m", "n2"),
        Foreign("n2", 2),
        RemoveNode("n1"),
        RemoveNode("n2"),
        RemoveApp("g"),
        TIGHTEN,
    ]);
}

#[test]
fn around_a_placeholder_that_was_asked_to_go() {
    let acts = [
        Confirm("g0"),
        Swap("g0", "m", "n1"),
        Preempt(&["g0"]),
        TimeOut("g0"),
        Cancel("m"),
        RemoveNode("n1"),
        RemoveApp("g"),
    ];
    let asked = swapping().then(&[RequestRelease("g0")]);
    asked.race_in_pairs(&acts);
    asked.then(&[Confirm("g0")]).race_in_pairs(&acts);
}

#[test]
fn around_an_app_with_nothing_left() {
    drained().race_in_pairs(&[
        GoIdle("a"),
        AddAsk("a", "z", 1),
        Recover("a", "r", 1, "n1"),
        RemoveApp("a"),
        AddApp("a"),
        REGROUP,
    ]);
}

#[test]
fn around_a_completion_timer() {
    resting().race_in_pairs(&[
        Complete("g"),
        AddMember("g", "m", 1),
        Recover("g", "r", 1, "n1"),
        Preempt(&["g1"]),
        RemoveNode("n2"),
        RemoveApp("g"),
        AddApp("g"),
        REGROUP,
    ]);
}

#[test]
fn around_a_swap_that_revives_its_app() {
    resting().then(&[AddMember("g", "m", 1), Announce("g", Running)]).race_in_pairs(&[
        Swap("g1", "m", "n2"),
        Recover("g", "r", 1, "n1"),
        Cancel("m"),
        RemoveNode("n2"),
        RemoveApp("g"),
        TIGHTEN,
    ]);
}

//! A thread stops for good at each step of an operation, and the others work on.
//!
//! They use the same node, app and queue, and must get to their end: a wait for the frozen thread
//! is a deadlock, which loom reports. The thread then wakes, and the books must balance.

use modelled_engine::GangStyle::Hard;

use crate::harness::Act::{self, *};
use crate::harness::Limit::*;
use crate::harness::Setup;

/// The gang `g` waits for `g0` and `g1`. Its asks `x` and `y` wait, and `old` and `z` run on `n1`.
fn busy() -> Setup {
    Setup::under(&[Queue(9), User(9), Apps(2)])
        .then(&[AddNode("n1", 9), AddNode("n2", 9), AddGang("g", 2, 1, Hard)])
        .then(&[AddAsk("g", "x", 1), AddAsk("g", "y", 1)])
        .then(&[
            AddAsk("g", "old", 1),
            AddAsk("g", "z", 1),
            CommitAll(&[("old", "n1"), ("z", "n1")]),
        ])
}

const START: Act = CommitAll(&[("g0", "n1"), ("g1", "n2")]);

/// Operations that leave the node and the app standing.
const WORK: [Act; 7] = [
    Commit("x", "n1"),
    START,
    Finish("old"),
    Cancel("x"),
    Reserve("x", "n1"),
    Preempt(&["old"]),
    Reload(&[Queue(8)]),
];

#[test]
fn others_commit_and_release_and_their_events_arrive() {
    let others = [Commit("y", "n1"), Last("y"), Finish("z"), Last("z")];
    for act in WORK {
        busy().freeze(act, &others, &["Ok allocated true released"]);
    }
}

#[test]
fn others_remove_the_node_and_the_app_and_all_their_other_asks_end() {
    let others = [RemoveNode("n1"), Last("z"), RemoveApp("g"), Last("y")];
    for act in WORK {
        busy().freeze(act, &others, &["true released true ask_removed"]);
    }
}

#[test]
fn rounds_go_on_and_never_claim_to_be_idle() {
    for act in [Commit("x", "n1"), START, Finish("old"), RemoveNode("n2")] {
        // Before its first step, the operation has not begun.
        busy().freeze(
            act,
            &[Schedule, Last("y"), IsIdle],
            &["Ok allocated busy", "Ok allocated idle"],
        );
    }
}

#[test]
fn a_round_that_would_reserve_does_not_wait_for_the_ask() {
    let full = Setup::under(&[]).then(&[AddNode("n1", 2), AddApp("a"), Recover("a", "z", 2, "n1")]);
    for (submit, commit) in [
        (AddAsk("a", "x", 2), Commit("x", "n1")),
        (AddGang("g", 2, 1, Hard), CommitAll(&[("g0", "n1"), ("g1", "n1")])),
    ] {
        let overdue = full.clone().then(&[submit, Schedule, Advance(3)]);
        overdue.freeze(commit, &[Schedule, IsIdle], &["Ok idle", "Ok busy"]);
    }
}

#[test]
fn a_swap_holds_up_nobody() {
    let setup = busy()
        .then(&[CommitAll(&[("g0", "n1"), ("g1", "n1")])])
        .then(&[AddMember("g", "m", 1), AddMember("g", "next", 1)]);
    let others =
        [Swap("g1", "next", "n1"), RemoveNode("n1"), Last("next"), RemoveApp("g"), Last("x")];
    setup.freeze(Swap("g0", "m", "n1"), &others, &["Ok true released true ask_removed"]);
}

#[test]
fn others_finish_the_removal_of_a_node() {
    // The remover holds at most one of `old` and `z`.
    let others = [Commit("y", "n2"), Last("y"), RemoveNode("n1"), Last("old"), Last("z")];
    busy().freeze(
        RemoveNode("n1"),
        &others,
        &[
            "Ok allocated true released released",
            "Ok allocated false released released",
            "Ok allocated false allocated released",
            "Ok allocated false released allocated",
        ],
    );
}

#[test]
fn others_finish_the_removal_of_an_app() {
    let setup = busy().then(&[AddApp("b"), AddAsk("b", "w", 1)]);
    let others =
        [Commit("w", "n1"), Finish("w"), Last("w"), RemoveApp("g"), Last("old"), Last("z")];
    setup.freeze(
        RemoveApp("g"),
        &others,
        &[
            "Ok true released true released released",
            "Ok true released false released released",
            "Ok true released false allocated released",
            "Ok true released false released allocated",
        ],
    );
}

#[test]
fn a_round_helps_a_remover_that_has_stalled() {
    for removal in [RemoveNode("n1"), RemoveApp("g")] {
        // Nothing has ended only while the remover has not yet told the round.
        busy().then(&[Schedule]).freeze(
            removal,
            &[Schedule, Last("old"), Last("z")],
            &[
                "Ok allocated allocated",
                "Ok released released",
                "Ok allocated released",
                "Ok released allocated",
            ],
        );
    }
}

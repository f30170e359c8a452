//! A commit against another, and against everything that can pull its ask, node or app away.

use crate::harness::Act::*;
use crate::setups::{nodes, running, waiting};

#[test]
fn a_nodes_last_room_goes_to_exactly_one_ask() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[Commit("y", "n1")]])
        .reaches(&["Ok | NoFit", "NoFit | Ok"]);
}

#[test]
fn commits_that_both_fit_both_succeed() {
    nodes()
        .then(&[AddApp("a"), AddAsk("a", "x", 1), AddAsk("a", "y", 1)])
        .race(&[&[Commit("x", "n1")], &[Commit("y", "n1")]])
        .reaches(&["Ok | Ok"]);
}

#[test]
fn an_ask_is_placed_once() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[Commit("x", "n2")]])
        .reaches(&["Ok | AskTaken", "AskTaken | Ok"]);
}

#[test]
fn a_cancelled_ask_is_withdrawn_or_released() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[Cancel("x")]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | true | released", "AskTaken | true | ask_removed"]);
}

#[test]
fn no_commit_follows_a_shrink_that_it_does_not_fit() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[ResizeNode("n1", 1)]])
        .reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn no_commit_follows_a_cordon() {
    waiting().race(&[&[Commit("x", "n1")], &[Cordon("n1")]]).reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn a_resize_voids_a_proposal_or_follows_its_commit() {
    waiting().then(&[Propose]).race(&[&[CommitProposal], &[Resize("y", 3)]]).reaches(&[
        "Ok | Ok",
        "Ok | Busy",
        "AskTaken | Ok",
    ]);
}

#[test]
fn no_commit_precedes_a_growth_that_it_needs() {
    running()
        .race(&[&[Commit("y", "n1")], &[ResizeNode("n1", 4)]])
        .reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn no_commit_precedes_a_release_that_it_needs() {
    running().race(&[&[Commit("y", "n1")], &[Finish("x")]]).reaches(&["Ok | true", "NoFit | true"]);
}

#[test]
fn no_commit_follows_a_recovered_task_that_took_its_room() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[Recover("b", "z", 1, "n1")]])
        .reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn a_removed_node_keeps_nothing() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[RemoveNode("n1")]])
        .afterwards(&[Last("x"), Last("n1")])
        .reaches(&[
            "Ok | true | released node_removed",
            "NodeStopping | true | ask_added node_removed",
            "AskTaken | true | ask_added node_removed",
        ]);
}

#[test]
fn a_removed_app_keeps_nothing() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[RemoveApp("a")]])
        .afterwards(&[Last("x"), Last("a")])
        .reaches(&[
            "Ok | true | released app_removed",
            "AppStopping | true | ask_removed app_removed",
            "AskTaken | true | ask_removed app_removed",
        ]);
}

#[test]
fn a_commit_survives_the_removal_of_its_node_and_its_app_at_once() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[RemoveNode("n1")], &[RemoveApp("a")]])
        .preemptions(1)
        .reaches(&[
            "Ok | true | true",
            "NodeStopping | true | true",
            "AppStopping | true | true",
            "AskTaken | true | true",
        ]);
}

#[test]
fn a_late_sweep_spares_an_ask_that_has_moved_on() {
    // `z` stays on `n1`, so the node's list still names `x` when `x` has left.
    waiting()
        .then(&[Recover("b", "z", 1, "n1"), Reserve("x", "n1"), Unreserve("x")])
        .race(&[&[Commit("x", "n2")], &[RemoveNode("n1")]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | true | allocated"]);
}

#[test]
fn an_ask_that_is_added_during_a_sweep_is_swept_or_refused() {
    waiting()
        .race(&[&[AddAsk("a", "z", 1)], &[RemoveApp("a")]])
        .afterwards(&[Last("z"), Last("a")])
        .reaches(&[
            "Ok | true | ask_removed app_removed",
            "UnknownApp | true | nothing app_removed",
        ]);
}

#[test]
fn a_name_passes_on_only_after_its_last_event() {
    running().race(&[&[Finish("x")], &[AddAsk("a", "x", 1)]]).reaches(&[
        "true | Duplicate",
        "true | Busy",
        "true | Ok",
    ]);
    running().race(&[&[RemoveApp("a")], &[AddApp("a")]]).reaches(&[
        "true | Duplicate",
        "true | Busy",
        "true | Ok",
    ]);
    running().race(&[&[RemoveNode("n1")], &[AddNode("n1", 2)]]).reaches(&[
        "true | Duplicate",
        "true | Busy",
        "true | Ok",
    ]);
}

#[test]
fn a_reader_sees_whole_events_and_loses_none() {
    waiting().race(&[&[Commit("x", "n1")], &[Last("x"), Last("x")]]).reaches(&[
        "Ok | ask_added ask_added",
        "Ok | ask_added allocated",
        "Ok | allocated allocated",
    ]);
}

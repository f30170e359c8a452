//! Commits on different nodes against the limits that they share, and against changes to those.

use modelled_engine::AppState::Running;

use crate::gangs::START;
use crate::harness::Act::*;
use crate::harness::Limit::*;
use crate::setups::{drained, gathering, resting, running, waiting};

#[test]
fn a_limits_last_room_goes_to_exactly_one_ask() {
    for limits in [&[Queue(3)][..], &[Queue(8), User(3)], &[Group(3)], &[Apps(1)]] {
        waiting()
            .limited(limits)
            .race(&[&[Commit("x", "n1")], &[Commit("y", "n2")]])
            .reaches(&["Ok | OverLimit", "OverLimit | Ok"]);
    }
}

#[test]
fn quota_is_free_only_once_its_release_is_in_the_log() {
    running()
        .limited(&[Queue(3)])
        .race(&[&[Commit("y", "n2")], &[Finish("x")]])
        .reaches(&["Ok | true", "OverLimit | true"]);
}

#[test]
fn a_slot_is_free_only_once_the_log_says_so() {
    let setup = drained().limited(&[Apps(1)]);
    for leave in [GoIdle("a"), RemoveApp("a")] {
        setup.race(&[&[Commit("y", "n2")], &[leave]]).reaches(&["Ok | true", "OverLimit | true"]);
    }
}

#[test]
fn no_commit_follows_a_lowered_limit_that_it_does_not_fit() {
    waiting().race(&[&[Commit("x", "n1")], &[Reload(&[Queue(1)])]]).reaches(&[
        "Ok | Ok",
        "OverLimit | Ok",
        "AppChanged | Ok",
    ]);
}

#[test]
fn a_new_limit_counts_what_ran_without_one() {
    running().limited(&[]).race(&[&[Commit("y", "n2")], &[Reload(&[Queue(3)])]]).reaches(&[
        "Ok | Ok",
        "OverLimit | Ok",
        "AppChanged | Ok",
    ]);
}

#[test]
fn no_commit_precedes_a_raised_limit_that_it_needs() {
    waiting()
        .limited(&[Queue(1)])
        .race(&[&[Commit("x", "n1")], &[Reload(&[Queue(2)])]])
        .reaches(&["Ok | Ok", "OverLimit | Ok"]);
}

#[test]
fn no_commit_follows_a_fact_that_took_its_quota() {
    for fact in [Recover("a", "z", 1, "n1"), Resize("x", 3)] {
        running()
            .limited(&[Queue(4)])
            .race(&[&[Commit("y", "n2")], &[fact]])
            .reaches(&["Ok | Ok", "OverLimit | Ok"]);
    }
}

#[test]
fn an_app_that_changes_group_does_not_end_before_the_log_says_so() {
    running()
        .race(&[&[RemoveApp("a")], &[Reload(&[Group(4)])]])
        .preemptions(1)
        .reaches(&["true | Ok"]);
}

#[test]
fn no_app_starts_after_a_revived_one_has_taken_the_last_slot() {
    drained()
        .limited(&[Apps(1)])
        .then(&[GoIdle("a"), AddAsk("a", "z", 1), Announce("a", Running)])
        .race(&[&[Commit("y", "n2")], &[Commit("z", "n1")]])
        .reaches(&["Ok | Ok", "OverLimit | Ok"]);
}

#[test]
fn a_gang_that_a_swap_revives_takes_a_slot_again() {
    resting()
        .limited(&[Apps(1)])
        .then(&[AddMember("g", "m", 1), Announce("g", Running), AddApp("b"), AddAsk("b", "y", 1)])
        .race(&[&[Commit("y", "n1")], &[Swap("g1", "m", "n2")]])
        .reaches(&["Ok | Ok", "OverLimit | Ok"]);
}

#[test]
fn a_gang_that_gets_a_placeholder_as_it_goes_idle_keeps_its_slot() {
    // The gang has lost `g1` with its node, and a round has made it again.
    gathering()
        .then(&[START, RemoveNode("n2"), AddNode("n3", 2), Propose])
        .race(&[&[CommitProposal], &[GoIdle("g")]])
        .reaches(&["Ok | true", "Ok | false"]);
}

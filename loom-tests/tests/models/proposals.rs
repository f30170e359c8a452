//! Another planner's proposal, against what changes after it was made.

use crate::harness::Act::*;
use crate::harness::Limit::Queue;
use crate::setups::{gathering, waiting};

#[test]
fn a_node_that_has_changed_since_the_proposal_is_checked_again() {
    waiting()
        .then(&[Propose])
        .race(&[&[CommitProposal], &[Cordon("n1")]])
        .reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn quota_stays_reserved_while_its_account_changes() {
    waiting()
        .limited(&[Queue(3)])
        .then(&[AddAsk("b", "w", 1), Commit("w", "n2"), AddAsk("b", "z", 2), Propose])
        .race(&[&[HoldQuota("x")], &[Finish("w")]])
        .afterwards(&[CommitProposal])
        .reaches(&["Ok | true | OverLimit"]);
}

#[test]
fn a_snapshot_shows_all_of_a_gang_or_none() {
    gathering()
        .then(&[Propose])
        .race(&[&[CommitProposal], &[ResizeNode("n1", 3), Shown]])
        .preemptions(1)
        .afterwards(&[Shown])
        .reaches(&["Ok | Ok 0 | 4", "Ok | Ok 4 | 4"]);
}

#[test]
fn a_plan_that_leaves_out_a_placeholder_is_refused() {
    gathering()
        .race(&[&[Commit("g0", "n1")], &[AddMember("g", "m", 2)]])
        .reaches(&["AppChanged | Ok"]);
}

#[test]
fn use_that_is_undone_is_never_taken_as_settled() {
    gathering()
        .then(&[Propose])
        .race(&[&[CommitProposal], &[Cordon("n2"), SettledUse("n1")]])
        .reaches(&["Ok | Ok Some(2)", "Ok | Ok None", "NoFit | Ok Some(0)", "NoFit | Ok None"]);
}

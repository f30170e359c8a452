//! Several asks in one submission, one commit or one swap.

use modelled_engine::AppState::Running;

use crate::harness::Act::*;
use crate::harness::Setup;
use crate::setups::{gathering, nodes, running, waiting};

const BOTH_SWAPS: &[(&str, &str, &str)] = &[("g0", "m0", "n1"), ("g1", "m1", "n2")];

/// The gang `g` has started, and both its members have come. `m1` needs half of its place.
fn members_have_come() -> Setup {
    gathering()
        .then(&[CommitAll(&[("g0", "n1"), ("g1", "n2")]), Announce("g", Running)])
        .then(&[AddMember("g", "m0", 2), AddMember("g", "m1", 1)])
}

#[test]
fn a_batch_of_two_apps_is_undone_for_both() {
    waiting()
        .race(&[&[CommitAll(&[("x", "n1"), ("y", "n2")])], &[RemoveApp("b")]])
        .afterwards(&[Last("x")])
        .reaches(&[
            "Ok | true | allocated",
            "AskTaken | true | ask_added",
            "AppStopping | true | ask_added",
        ]);
}

#[test]
fn a_batch_on_one_node_takes_all_its_room_or_none() {
    nodes()
        .then(&[AddApp("a"), AddAsks("a", &["x", "y", "z"])])
        .race(&[&[CommitAll(&[("x", "n1"), ("y", "n1")])], &[Commit("z", "n1")]])
        .reaches(&["Ok | NoFit", "NoFit | Ok"]);
}

#[test]
fn a_block_that_is_added_during_a_sweep_is_swept_or_refused() {
    nodes()
        .then(&[AddApp("a")])
        .race(&[&[AddAsks("a", &["x", "y"])], &[RemoveApp("a")]])
        .reaches(&["Ok | true", "UnknownApp | true"]);
}

#[test]
fn a_holder_that_is_listed_while_the_list_is_tidied_stays_on_it() {
    running().race(&[&[Finish("x")], &[Commit("y", "n1")]]).reaches(&["true | Ok", "true | NoFit"]);
}

#[test]
fn swaps_that_meet_a_cancel_are_all_made_or_none() {
    members_have_come()
        .race(&[&[SwapAll(BOTH_SWAPS)], &[Cancel("m1")]])
        .afterwards(&[Last("m0")])
        .reaches(&["Ok | true | allocated", "AskTaken | true | ask_added"]);
}

#[test]
fn a_member_that_inherits_a_pin_ends_with_its_node() {
    members_have_come()
        .race(&[&[SwapAll(BOTH_SWAPS)], &[RemoveNode("n1")]])
        .afterwards(&[Last("n1"), Last("m0")])
        .reaches(&[
            "Ok | true | node_removed released",
            "AskTaken | true | node_removed ask_added",
            "NodeStopping | true | node_removed ask_added",
        ]);
}

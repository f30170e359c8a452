//! A gang starts whole or not at all, and a swap is one transition.

use modelled_engine::AppState::Running;
use modelled_engine::GangStyle::Hard;

use crate::harness::Act::{self, *};
use crate::setups::{gathering, resting, swapping};

pub const START: Act = CommitAll(&[("g0", "n1"), ("g1", "n2")]);

#[test]
fn of_two_gangs_that_want_the_same_nodes_exactly_one_starts() {
    gathering()
        .then(&[AddGang("h", 2, 2, Hard)])
        .race(&[&[START], &[CommitAll(&[("h0", "n2"), ("h1", "n1")])]])
        .reaches(&["Ok | NoFit", "NoFit | Ok"]);
}

#[test]
fn a_gang_that_meets_a_node_removal_starts_whole_or_holds_nothing() {
    gathering()
        .race(&[&[START], &[RemoveNode("n2")]])
        .afterwards(&[Last("g0"), Last("g1")])
        .reaches(&[
            "Ok | true | allocated released",
            "NodeStopping | true | nothing nothing",
            "AskTaken | true | nothing nothing",
        ]);
}

#[test]
fn a_gang_that_meets_its_removal_starts_whole_or_holds_nothing() {
    gathering().race(&[&[START], &[RemoveApp("g")]]).afterwards(&[Last("g0"), Last("g1")]).reaches(
        &[
            "Ok | true | released released",
            "AppStopping | true | nothing nothing",
            "AskTaken | true | nothing nothing",
        ],
    );
}

#[test]
fn a_reader_never_sees_part_of_a_gang() {
    gathering().race(&[&[START], &[Last("g0"), Last("g1")]]).reaches(&[
        "Ok | nothing nothing",
        "Ok | nothing allocated",
        "Ok | allocated allocated",
    ]);
}

#[test]
fn nothing_starts_in_an_app_that_is_failing() {
    gathering()
        .then(&[AddAsk("g", "x", 1)])
        .race(&[&[Commit("x", "n1")], &[Fail("g")]])
        .afterwards(&[Last("g")])
        .reaches(&[
            "Ok | true | failed",
            "AppStopping | true | failed",
            "AskTaken | true | failed",
        ]);
}

#[test]
fn a_placeholder_is_swapped_or_times_out() {
    for swap in [Swap("g0", "m", "n1"), Swap("g0", "m", "n2")] {
        swapping().race(&[&[swap], &[TimeOut("g0")]]).afterwards(&[Last("m")]).reaches(&[
            "Ok | true | allocated",
            "Ok | false | allocated",
            "AskTaken | true | ask_added",
        ]);
    }
}

#[test]
fn an_app_never_looks_idle_during_a_swap() {
    swapping().race(&[&[Swap("g0", "m", "n1")], &[GoIdle("g")]]).reaches(&["Ok | false"]);
}

#[test]
fn a_member_defeats_the_completion_timer_or_is_refused() {
    resting()
        .race(&[&[AddMember("g", "m", 1)], &[Complete("g")]])
        .afterwards(&[Last("g")])
        .reaches(&["Ok | false | app_added", "UnknownApp | true | completed"]);
}

#[test]
fn a_stale_completion_timer_does_not_touch_a_swap() {
    resting()
        .then(&[AddMember("g", "m", 1), Announce("g", Running)])
        .race(&[&[Swap("g1", "m", "n2")], &[Complete("g")]])
        .afterwards(&[Last("m")])
        .reaches(&["Ok | false | allocated"]);
}

#[test]
fn a_swap_in_place_leaves_nothing_on_a_removed_node() {
    swapping()
        .race(&[&[Swap("g0", "m", "n1")], &[RemoveNode("n1")]])
        .afterwards(&[Last("m")])
        .reaches(&[
            "Ok | true | released",
            "NodeStopping | true | ask_added",
            "AskTaken | true | ask_added",
        ]);
}

#[test]
fn a_member_that_has_moved_outlives_its_placeholders_node() {
    swapping()
        .race(&[&[Swap("g0", "m", "n2")], &[RemoveNode("n1")]])
        .afterwards(&[Last("m")])
        .reaches(&["Ok | true | allocated", "AskTaken | true | ask_added"]);
}

#[test]
fn a_placeholder_outlives_the_node_that_its_member_missed() {
    swapping()
        .race(&[&[Swap("g0", "m", "n2")], &[RemoveNode("n2")]])
        .afterwards(&[Last("m"), Swap("g0", "m", "n1")])
        .reaches(&[
            "Ok | true | released AskTaken",
            "NodeStopping | true | ask_added Ok",
            "AskTaken | true | ask_added Ok",
        ]);
}

#[test]
fn a_placeholder_has_one_successor() {
    swapping()
        .then(&[AddMember("g", "other", 1)])
        .race(&[&[Swap("g0", "m", "n1")], &[Swap("g0", "other", "n1")]])
        .reaches(&["Ok | AskTaken", "AskTaken | Ok"]);
}

#[test]
fn a_prompt_confirmation_frees_a_placeholder_for_its_member() {
    swapping()
        .race(&[&[RequestRelease("g0")], &[Confirm("g0")]])
        .afterwards(&[Swap("g0", "m", "n1")])
        .reaches(&["Ok | true | Ok", "Ok | unasked | AskTaken"]);
}

#[test]
fn only_the_first_confirmation_counts() {
    swapping()
        .then(&[RequestRelease("g0")])
        .race(&[&[Confirm("g0")], &[Confirm("g0")]])
        .reaches(&["true | false", "false | true"]);
}

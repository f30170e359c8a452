//! A victim is promised once, and its room is freed once.

use crate::harness::Act::*;
use crate::setups::{running, swapping, waiting};

#[test]
fn a_victim_goes_to_one_preemptor() {
    running()
        .race(&[&[Preempt(&["x"])], &[Preempt(&["x"])]])
        .reaches(&["Ok | AskTaken", "AskTaken | Ok"]);
}

#[test]
fn an_ask_is_a_victim_only_once_its_commit_has_let_go() {
    waiting()
        .race(&[&[Commit("x", "n1")], &[Preempt(&["x"])]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | Ok | preempting", "Ok | AskTaken | allocated"]);
}

#[test]
fn a_plan_that_loses_one_victim_evicts_none() {
    running()
        .then(&[Commit("y", "n2")])
        .race(&[&[Preempt(&["x", "y"])], &[Preempt(&["y"])]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | AskTaken | preempting", "AskTaken | Ok | allocated"]);
}

#[test]
fn a_victim_that_ends_by_itself_is_released_once() {
    running()
        .race(&[&[Preempt(&["x"])], &[Finish("x")]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | true | released", "AskTaken | true | released"]);
    running().then(&[Preempt(&["x"])]).race(&[&[Confirm("x")], &[Finish("x")]]).reaches(&[
        "true | false",
        "false | true",
        "unasked | true",
    ]);
}

#[test]
fn a_placeholder_is_a_victim_or_is_swapped() {
    swapping()
        .race(&[&[Preempt(&["g0"])], &[Swap("g0", "m", "n1")]])
        .reaches(&["Ok | AskTaken", "AskTaken | Ok"]);
}

#[test]
fn a_prompt_confirmation_releases_the_victim() {
    running()
        .race(&[&[Preempt(&["x"])], &[Confirm("x")]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | true | released", "Ok | unasked | preempting"]);
}

#[test]
fn a_victim_keeps_its_room_until_it_is_confirmed() {
    running()
        .then(&[Preempt(&["x"])])
        .race(&[&[Confirm("x")], &[Commit("y", "n1")]])
        .reaches(&["true | Ok", "true | NoFit"]);
}

//! Commits against a limit in a pool, and against nodes that join or leave that pool.

use crate::harness::Act::*;
use crate::harness::Limit::*;
use crate::harness::Setup;
use crate::setups::{running, swapping, waiting};

/// Either ask would fit the limit, and both would not.
fn pooled(setup: Setup, nodes: &[&'static str]) -> Setup {
    setup.limited(&[Pool(3)]).then(&Vec::from_iter(nodes.iter().map(|node| InPool(node, true))))
}

#[test]
fn a_pools_last_quota_goes_to_exactly_one_ask() {
    let both: &[&[_]] = &[&[Commit("x", "n1")], &[Commit("y", "n2")]];
    pooled(waiting(), &["n1", "n2"]).race(both).reaches(&["Ok | OverLimit", "OverLimit | Ok"]);
    pooled(waiting(), &["n1"]).race(both).reaches(&["Ok | Ok"]);
}

#[test]
fn a_commit_is_charged_in_the_pools_that_the_log_gives_its_node() {
    for (nodes, joins) in [(&[][..], true), (&["n1"], false)] {
        pooled(waiting(), nodes)
            .race(&[&[Commit("x", "n1")], &[InPool("n1", joins)]])
            .reaches(&["Ok | Ok", "NoFit | Ok"]);
    }
}

#[test]
fn no_commit_follows_a_change_of_pools_that_took_its_quota() {
    pooled(running(), &["n1", "n2"])
        .race(&[&[Commit("y", "n2")], &[Repool("x")]])
        .reaches(&["Ok | Ok", "OverLimit | Ok"]);
}

#[test]
fn quota_in_a_pool_is_free_only_once_the_log_says_so() {
    let setup = pooled(waiting(), &["n1", "n2"]).then(&[Commit("x", "n1"), InPool("n1", false)]);
    setup.race(&[&[Commit("y", "n2")], &[Repool("x")]]).reaches(&["Ok | Ok", "OverLimit | Ok"]);
}

#[test]
fn an_ask_that_changes_pools_as_it_ends_is_refunded_once() {
    pooled(running(), &["n1"]).race_in_pairs(&[
        Repool("x"),
        Finish("x"),
        Resize("x", 1),
        RemoveNode("n1"),
        RemoveApp("a"),
    ]);
}

#[test]
fn a_member_keeps_to_the_pools_of_its_placeholder() {
    let setup = pooled(swapping(), &["n1"]).then(&[Repool("g0")]);
    setup.race(&[&[Swap("g0", "m", "n1")], &[InPool("n1", false)]]).reaches(&["Ok | Ok"]);
    setup
        .race(&[&[Swap("g0", "m", "n2")], &[InPool("n2", true)]])
        .reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn a_victim_that_changes_pools_is_released_when_it_is_confirmed() {
    pooled(running(), &["n1"])
        .then(&[Preempt(&["x"])])
        .race(&[&[Repool("x")], &[Confirm("x")]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | true | released"]);
}

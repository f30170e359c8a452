//! The states from which races start.
//!
//! Each has the nodes `n1` and `n2`, of 2 cpu each, in one queue that counts both cpu and apps.

use modelled_engine::AppState::{Accepted, Running};
use modelled_engine::GangStyle::Hard;

use crate::harness::Act::*;
use crate::harness::Limit::*;
use crate::harness::Setup;

pub fn nodes() -> Setup {
    Setup::under(&[Queue(8), Apps(2)]).then(&[AddNode("n1", 2), AddNode("n2", 2)])
}

/// The ask `x` of the app `a` waits, and so does `y` of `b`. Either would fill a node.
pub fn waiting() -> Setup {
    nodes().then(&[AddApp("a"), AddAsk("a", "x", 2), AddApp("b"), AddAsk("b", "y", 2)])
}

/// `x` runs on `n1`.
pub fn running() -> Setup {
    waiting().then(&[Commit("x", "n1")])
}

/// `x` has reserved `n1`.
pub fn reserved() -> Setup {
    waiting().then(&[Reserve("x", "n1")])
}

/// `a` has run `x` to its end and has nothing left, but has not been announced as idle.
pub fn drained() -> Setup {
    running().then(&[Announce("a", Accepted), Announce("a", Running), Finish("x")])
}

/// The gang `g` waits for two placeholders, each of which would fill a node.
pub fn gathering() -> Setup {
    nodes().then(&[AddGang("g", 2, 2, Hard)])
}

/// The gang `g` has its one placeholder, `g0`, on `n1`.
pub fn started() -> Setup {
    nodes().then(&[AddGang("g", 1, 2, Hard), Commit("g0", "n1"), Announce("g", Running)])
}

/// The member `m` has come for that place, and needs half of it.
pub fn swapping() -> Setup {
    started().then(&[AddMember("g", "m", 1)])
}

/// `g` has used one of its two places, and has gone idle with `g1` still on `n2`.
pub fn resting() -> Setup {
    gathering()
        .then(&[CommitAll(&[("g0", "n1"), ("g1", "n2")]), Announce("g", Running)])
        .then(&[AddMember("g", "first", 2), Swap("g0", "first", "n1"), Finish("first")])
        .then(&[GoIdle("g")])
}

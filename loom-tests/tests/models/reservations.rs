//! A reservation dies with its ask, its app and its node, and holds its room while it lives.

use crate::harness::Act::*;
use crate::setups::{reserved, waiting};

#[test]
fn no_reservation_outlives_its_app() {
    waiting()
        .race(&[&[Reserve("x", "n1")], &[RemoveApp("a")]])
        .afterwards(&[Commit("y", "n1")])
        .reaches(&["Ok | true | Ok", "AskTaken | true | Ok"]);
}

#[test]
fn no_reservation_outlives_its_node_and_the_ask_waits_on() {
    waiting()
        .race(&[&[Reserve("x", "n1")], &[RemoveNode("n1")]])
        .afterwards(&[Last("n1"), Commit("x", "n2")])
        .reaches(&[
            "Ok | true | node_removed Ok",
            "AskTaken | true | node_removed Ok",
            "NodeStopping | true | node_removed Ok",
        ]);
}

#[test]
fn a_reservation_does_not_land_on_a_successor_of_its_node() {
    waiting()
        .then(&[RemoveNode("n1"), AddNode("n1", 2)])
        .race(&[&[Reserve("x", "n1")], &[Cancel("x")]])
        .reaches(&["NodeStopping | true", "AskTaken | true"]);
}

#[test]
fn the_removal_of_a_reserved_node_does_not_shield_the_ask_from_its_apps() {
    reserved()
        .race(&[&[RemoveNode("n1")], &[RemoveApp("a")]])
        .afterwards(&[Last("x")])
        .reaches(&["true | true | ask_removed"]);
}

#[test]
fn reserved_room_is_free_only_once_it_is_given_up() {
    reserved().race(&[&[Commit("y", "n1")], &[Unreserve("x")]]).reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn a_refused_commit_leaves_the_reservation() {
    reserved()
        .race(&[&[Commit("x", "n2")], &[Commit("y", "n2")]])
        .afterwards(&[Last("x")])
        .reaches(&["Ok | NoFit | allocated", "NoFit | Ok | reserved"]);
}

#[test]
fn a_reservation_that_is_given_back_does_not_outlive_its_node() {
    reserved()
        .then(&[Commit("y", "n2")])
        .race(&[&[Commit("x", "n2")], &[RemoveNode("n1")]])
        .afterwards(&[Last("n1"), Last("x")])
        .reaches(&[
            "NoFit | true | node_removed unreserved",
            "AskTaken | true | node_removed unreserved",
        ]);
}

#[test]
fn the_sweep_of_a_reserved_node_spares_an_ask_that_starts_elsewhere() {
    reserved()
        .race(&[&[Commit("x", "n2")], &[RemoveNode("n1")]])
        .afterwards(&[Last("n1"), Last("x")])
        .reaches(&[
            "Ok | true | node_removed allocated",
            "AskTaken | true | node_removed unreserved",
        ]);
}

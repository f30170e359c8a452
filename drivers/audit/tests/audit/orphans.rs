use longshore_audit::Promise::NoOrphans;
use serde_json::json;

use crate::log::*;

fn pending() -> Log {
    small_cluster().then([node(cpu(4)).on("m"), ask("x", cpu(1))])
}

fn placed() -> Log {
    pending().then([allocated("x", cpu(1))])
}

fn reserved() -> Log {
    pending().then([about("reserved", "x")])
}

#[track_caller]
fn each_breaks(start: &Log, lines: impl IntoIterator<Item = Line>, fault: &str) {
    for line in lines {
        let message = format!("{} names {fault}", line.0["event"].as_str().unwrap());
        start.then([line]).breaks(NoOrphans, &message);
    }
}

fn events_for_a_placed_ask() -> [Line; 3] {
    [released("x"), about("preempting", "x"), about("release_requested", "x")]
}

fn events_for_a_pending_ask() -> [Line; 3] {
    [allocated("x", cpu(1)), ask_removed("x"), about("reserved", "x")]
}

#[test]
fn events_name_a_live_app() {
    let recharged = event("app_recharged").of("a");
    let lines = [state("Completed"), app_removed(), recharged, ask("x", cpu(1))]
        .into_iter()
        .chain([resized("x", cpu(1)), about("unreserved", "x")])
        .chain(events_for_a_placed_ask())
        .chain(events_for_a_pending_ask());
    each_breaks(&small_cluster().then([app_removed()]), lines, "app a, which is not live");
}

#[test]
fn events_name_a_live_ask() {
    let lines = events_for_a_placed_ask().into_iter().chain(events_for_a_pending_ask());
    let lines = lines.chain([resized("x", cpu(2))]);
    each_breaks(&placed().then([released("x")]), lines, "a/x, which is not live");
}

#[test]
fn events_name_an_ask_in_the_right_state() {
    each_breaks(&pending(), events_for_a_placed_ask(), "a/x, which is pending");
    each_breaks(&placed(), [ask_removed("x"), about("reserved", "x")], "a/x, which is placed");
    each_breaks(&placed(), [allocated("x", cpu(1)).on("m")], "a/x, which is already placed");
}

#[test]
fn events_name_the_right_node() {
    let elsewhere = events_for_a_placed_ask().map(|line| line.on("m"));
    each_breaks(&placed(), elsewhere, "a/x, which is on node n, not m");
    each_breaks(&reserved(), [about("unreserved", "x").on("m")], "a/x, which is on node n, not m");
}

#[test]
fn names_are_unique_among_the_live_and_reusable_afterwards() {
    pending().then([app()]).breaks(NoOrphans, "app a is added while it is live");
    placed().then([ask("x", cpu(1))]).breaks(NoOrphans, "a/x is added while it is live");
    log([node(cpu(4)), gang_app("hard", &[("w", 1)]), ask("x", cpu(1)), placeholder("x")])
        .breaks(NoOrphans, "a placeholder names a/x, which is a real ask");
    placed()
        .then([released("x"), ask("x", cpu(2)), ask_removed("x"), app_removed(), app()])
        .passes();
}

#[test]
fn an_allocation_has_the_asks_current_size() {
    let start = pending().then([resized("x", cpu(2))]);
    start.then([allocated("x", cpu(2))]).passes();
    start.then([allocated("x", cpu(1))]).breaks(NoOrphans, "a/x gets cpu=1, but asks cpu=2");
}

#[test]
fn an_app_ends_only_when_it_holds_nothing() {
    let gang = log([node(cpu(4)), gang_app("hard", &[("w", 1)])]);
    let cases = [
        (pending().then([app_removed()]), [1, 0, 0, 0]),
        (placed().then([state("Failing"), state("Failed")]), [0, 1, 0, 0]),
        (gang.then([placeholder("x"), state("Completing"), state("Completed")]), [0, 0, 1, 0]),
        (gang.then([about("reserved", "x"), app_removed()]), [0, 0, 0, 1]),
    ];
    for (log, [pending, running, placeholders, reservations]) in cases {
        let message = format!(
            "app a ends with {pending} pending asks, {running} running asks, \
             {placeholders} placeholders and {reservations} reservations, such as x"
        );
        // The node can leave, so the leak was written off.
        assert!(log.then([node_removed()]).breaks(NoOrphans, &message).is_empty());
    }
}

#[test]
fn a_reservation_ends_exactly_once_before_its_ask_moves_on() {
    each_breaks(&reserved(), events_for_a_pending_ask(), "a/x, which still reserves node n");
    let ended = reserved().then([about("unreserved", "x")]);
    each_breaks(&ended, [about("unreserved", "x")], "a/x, which has no reservation");
    for line in events_for_a_pending_ask() {
        ended.then([line]).passes();
    }
}

#[test]
fn a_placeholder_reserves_unannounced() {
    let start = log([node(cpu(4)), gang_app("hard", &[("w", 1)]), about("reserved", "p")]);
    start.then([about("unreserved", "p"), placeholder("p")]).passes();
    each_breaks(&start, [placeholder("p")], "a/p, which still reserves node n");
}

#[test]
fn no_victim_is_promised_twice() {
    for first in ["preempting", "release_requested"] {
        let start = placed().then([about(first, "x")]);
        let again = [about("preempting", "x"), about("release_requested", "x")];
        each_breaks(&start, again, &format!("a/x after an earlier {first}"));
    }
}

#[test]
fn a_preempted_release_needs_a_preempting_event() {
    let evicted = || released("x").with("reason", "preempted");
    let message = "a/x is preempted without a preempting event";
    placed().then([evicted()]).breaks(NoOrphans, message);
    placed().then([about("release_requested", "x"), evicted()]).breaks(NoOrphans, message);
    let victim =
        placed().then([about("preempting", "x").with("by", json!({"app": "z", "ask": "z"}))]);
    victim.then([evicted()]).passes();
    victim.then([released("x")]).passes();
}

#[test]
fn rejections_change_nothing() {
    let rejected = |kind, app| about(kind, "x").of(app).with("reason", "duplicate");
    placed()
        .then([rejected("app_rejected", "a"), rejected("ask_rejected", "a")])
        .then([rejected("ask_rejected", "unknown"), released("x")])
        .passes();
}

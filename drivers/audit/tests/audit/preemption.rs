//! What an eviction may cost.

use longshore_audit::Promise::JustPreemption;
use serde_json::json;

use crate::log::*;

/// App `a` fills the node with four tasks and is guaranteed two. `b/want` reserves it.
fn contested() -> Log {
    let queues =
        json!([{"queue": "root"}, {"queue": "root.q", "guaranteed": cpu(2)}, {"queue": "root.r"}]);
    let start = log([
        config(queues).with("version", 2),
        node(cpu(4)),
        app(),
        app().of("b").with("queue", "root.r"),
    ]);
    let full =
        ["t0", "t1", "t2", "t3"].iter().fold(start, |log, name| log.run(allocated(name, cpu(1))));
    full.then([ask("want", cpu(1)).of("b"), about("reserved", "want").of("b")])
}

fn evicted(name: &str) -> Line {
    about("preempting", name)
        .with("by", json!({"app": "b", "ask": "want"}))
        .with("short", json!(["cpu"]))
}

#[test]
fn a_victims_queue_keeps_its_guarantee_in_what_is_short() {
    let at_guarantee = contested().then([evicted("t0"), evicted("t1")]);
    at_guarantee.passes();
    let below = "evicting a/t2 leaves queue root.q cpu=1, under its guarantee of 2";
    at_guarantee.then([evicted("t2")]).breaks(JustPreemption, below);
    at_guarantee.then([evicted("t2").with("short", json!(["memory"]))]).passes();
}

#[test]
fn a_plan_may_miss_only_what_has_just_ended() {
    let ended = contested().then([released("t0"), released("t1")]);
    ended.then([evicted("t2").with("t", 30)]).passes();
    let below = "evicting a/t2 leaves queue root.q cpu=1, under its guarantee of 2";
    ended.then([evicted("t2").with("t", 61)]).breaks(JustPreemption, below);
}

#[test]
fn freed_room_is_not_given_away_and_freed_again() {
    let gone = released("t0").with("reason", "preempted");
    let freed = contested().then([evicted("t0"), gone]);
    let again = "a/t1 is evicted for b/want, whose room on node n was freed before";
    freed.run(allocated("t4", cpu(1))).then([evicted("t1")]).breaks(JustPreemption, again);
    freed.run(allocated("t4", cpu(1)).recovered()).then([evicted("t1")]).passes();
}

#[test]
fn a_victim_has_had_its_minimum_run_time() {
    let queues = json!([{"queue": "root"}, {"queue": "root.q", "min_run_time": 600}]);
    let running = log([config(queues), node(cpu(4)), app()]).run(allocated("t", cpu(1)));
    running.then([about("preempting", "t").with("t", 600)]).passes();
    let early = "a/t is evicted after 599s, within its minimum run time of 600s";
    running.then([about("preempting", "t").with("t", 599)]).breaks(JustPreemption, early);
}

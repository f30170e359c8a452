//! Limits in pools, and pauses.

use longshore_audit::Promise::NoOvercommit;
use serde_json::json;

use crate::log::*;

fn in_pool(name: &str) -> Line {
    allocated(name, cpu(1)).with("pools", json!(["fast"]))
}

fn at_its_limit() -> Log {
    let queues = json!([{"queue": "root"}, {"queue": "root.q", "max": {"cpu@fast": 1}}]);
    log([config(queues), node(cpu(4)).with("pools", json!(["fast"])), app()]).run(in_pool("t0"))
}

#[test]
fn a_start_counts_in_the_pools_of_its_node() {
    at_its_limit().passes();
    at_its_limit()
        .run(in_pool("t1"))
        .breaks(NoOvercommit, "a/t1 takes queue root.q to cpu@fast=2, over its max of 1");
    let uncounted = r#"a/t1 takes node n and counts in the pools [], not in its ["fast"]"#;
    at_its_limit().run(allocated("t1", cpu(1))).breaks(NoOvercommit, uncounted);
}

#[test]
fn an_ask_that_leaves_a_pool_frees_its_quota_there() {
    at_its_limit().then([about("ask_repooled", "t0")]).run(in_pool("t1")).passes();
}

#[test]
fn a_paused_queue_starts_nothing() {
    let paused = log([
        config(json!([{"queue": "root"}, {"queue": "root.q", "paused": true}])),
        node(cpu(4)),
        app(),
    ]);
    paused.run(allocated("t", cpu(1)).recovered()).passes();
    paused.run(allocated("t", cpu(1))).breaks(NoOvercommit, "a/t starts while its queue is paused");
}

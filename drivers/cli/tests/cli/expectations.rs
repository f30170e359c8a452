use serde_json::json;

use crate::support::*;

fn with_expectation(at: &str, expected: &str) -> String {
    format!("{TWO_IN_TURN}  - {{at: {at}, expect: {{{expected}}}}}\n")
}

#[test]
fn each_wrong_value_fails_with_its_file_and_line() {
    for (expected, message) in [
        ("apps: {a: {state: Completed}}", "app a: state is Running, expected Completed"),
        ("apps: {a: {queue: root.r}}", "app a: queue is root.q, expected root.r"),
        ("apps: {a: {running: 2}}", "app a: running is 1, expected 2"),
        ("apps: {b: {pending: 0}}", "app b: pending is 1, expected 0"),
        ("apps: {a: {placeholders: 1}}", "app a: placeholders is 0, expected 1"),
        ("apps: {c: {running: 0}}", "app c has not been submitted"),
        ("queues: {root: {cpu: 2.5}}", "queue root: cpu is 3, expected 2.5"),
        ("queues: {root.r: {cpu: 1}}", "queue root.r does not exist, expected cpu=1 in it"),
        ("nodes: {n: {cpu: 0}}", "node n: cpu is 3, expected 0"),
        ("nodes: {m: {cpu: 0}}", "node m has not been added"),
        ("asks: {a/x: m}", "ask a/x is running on n, expected running on m"),
        ("asks: {a/x: gone}", "ask a/x is running on n, expected gone"),
        ("asks: {b/y: running}", "ask b/y is pending, expected running"),
        ("preempted: 1", "preempted is 0, expected 1"),
    ] {
        let output = simulate(&with_expectation("1s", expected), "--json").exits(1);
        let summary = output.remarks(&format!("failed: s.yaml:7: at 1s: {message}")).json();
        let failure = json!({"file": "s.yaml", "line": 7, "t": 1, "message": message});
        assert_eq!(summary["expectations"]["failed"], json!([failure]));
        assert_eq!(summary["apps"]["completed"], 2, "the run goes on");
    }
}

#[test]
fn an_ended_app_keeps_its_state_and_a_pruned_queue_holds_nothing() {
    let expected =
        "apps: {a: {state: Completed, queue: root.q, running: 0}}, queues: {root.q: {cpu: 0}}";
    simulate(&with_expectation("1h", expected), "").exits(0).prints("Expectations passed");
}

#[test]
fn a_rejection_does_not_touch_a_live_app_of_that_id() {
    let scenario = "
queues: {partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: q}]}]}]}
steps:
  - {at: 0s, addApp: {id: a, queue: root.q}}
  - {at: 1s, addApp: {id: a, queue: root.q}}
  - {at: 1s, addApp: {id: b, queue: root.unknown}}
  - {at: 1s, expect: {apps: {a: {state: New, queue: root.q}, b: {state: Rejected}}}}
";
    assert_eq!(summary(scenario, "")["apps"]["rejected"], 2);
}

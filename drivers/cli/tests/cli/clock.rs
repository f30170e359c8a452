//! When things happen, and when a run ends.

use crate::support::*;

#[test]
fn run_time_counts_from_allocation_and_freed_room_is_used_in_the_same_instant() {
    let expectations = "\
  - {at: 59s, expect: {asks: {a/x: n, b/y: pending}}}
  - {at: 60s, expect: {asks: {a/x: gone, b/y: n}}}
  - {at: 119s, expect: {asks: {b/y: running}}}
  - {at: 120s, expect: {asks: {b/y: gone}}}
";
    let summary = summary(&format!("{TWO_IN_TURN}  {expectations}"), "");
    assert_eq!(summary["expectations"]["checked"], 4);
}

#[test]
fn the_steps_of_an_instant_apply_before_anything_is_scheduled_or_checked() {
    let scenario = "
steps:
  - {at: 0s, expect: {asks: {a/instant-2: gone, a/high: running, a/low: pending}}}
  - {at: 0s, addNode: {name: n, capacity: {cpu: 1}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: low, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: a, name: high, request: {cpu: 1}, priority: 1}}
  - {at: 0s, addAsk: {app: a, name: instant, count: 3, request: {cpu: 1}, priority: 2, runFor: 0s}}
";
    assert_eq!(summary(scenario, "")["asks"]["placed"], 4);
}

#[test]
fn until_finishes_its_instant_and_skips_later_expectations() {
    let scenario = format!("{TWO_IN_TURN}  - {{at: 61s, expect: {{preempted: 9}}}}");
    let output = simulate(&scenario, "--until 1m --json").exits(0);
    let summary = output.remarks("--until left 1 expectation unchecked").json();
    assert_eq!((&summary["seconds"], &summary["asks"]["placed"]), (&60.into(), &2.into()));
}

#[test]
fn an_ask_does_not_inherit_the_end_of_its_namesake() {
    let scenario = "
steps:
  - {at: 0s, addNode: {name: n, capacity: {cpu: 1}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: x, request: {cpu: 1}, runFor: 1m}}
  - {at: 30s, removeAsk: {app: a, name: x}}
  - {at: 30s, addAsk: {app: a, name: x, request: {cpu: 1}, runFor: 5m}}
  - {at: 5m29s, expect: {asks: {a/x: running}}}
  - {at: 5m30s, expect: {asks: {a/x: gone}}}
";
    assert_eq!(summary(scenario, "")["apps"]["completed"], 1);
}

#[test]
fn a_lost_ask_comes_back_unbound_under_a_new_name() {
    let scenario = "
steps:
  - {at: 0s, addNode: {name: n, count: 3, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: x, request: {cpu: 1}, boundTo: n-0, resubmit: true, runFor: 1m}}
  - {at: 0s, addAsk: {app: a, name: once, request: {cpu: 1}, boundTo: n-0}}
  - {at: 10s, removeNode: n-0}
  - {at: 10s, expect: {asks: {a/x: gone, a/x-retry-1: running}, apps: {a: {running: 1, pending: 0}}}}
  - {at: 20s, removeNode: n-1}
  - {at: 20s, removeNode: n-2}
  - {at: 30s, addNode: {name: n-0, capacity: {cpu: 2}}}
  - {at: 89s, expect: {asks: {a/x-retry-2: n-0}}}
  - {at: 90s, expect: {apps: {a: {running: 0, pending: 0}}}}
";
    assert_eq!(summary(scenario, "")["asks"]["submitted"], 4);
}

#[test]
fn a_job_runs_its_pods_a_few_at_a_time() {
    let job = "
apiVersion: batch/v1
kind: Job
metadata: {name: j}
spec:
  completions: 5
  parallelism: 2
  template:
    spec:
      containers: [{name: c, command: [sleep, '100'], resources: {requests: {cpu: 1}}}]
";
    let placed_by =
        |time| summary(job, &format!("--nodes 1:cpu=8 --until {time}"))["asks"]["placed"].clone();
    assert_eq!(["99s", "100s", "200s", "1h"].map(placed_by), [2, 4, 5, 5]);
    assert_eq!(summary(job, "--nodes 1:cpu=8")["peak_allocated"]["cpu"], 0.25);
}

#[test]
fn a_refused_step_is_logged_and_the_run_goes_on() {
    let scenario = "\
steps:
  - {at: 0s, addAsk: {app: nobody, name: x, count: 3, request: {cpu: 1}}}
  - {at: 1s, removeNode: nowhere}
  - {at: 2s, addApp: {id: a}}
";
    let output = simulate(scenario, "--json").exits(0);
    let output = output.remarks("warning: s.yaml:2: at 0s: ask nobody/x-0 is refused");
    let summary = output.remarks("warning: s.yaml:3: at 1s: removeNode is refused").json();
    assert_eq!(summary["refused"]["count"], 2);
    assert_eq!(summary["asks"]["rejected"], 3);
    assert_eq!(summary["apps"]["completed"], 1);
}

#[test]
fn reservations_do_not_keep_a_run_alive_but_a_long_timeout_does() {
    let scenario = "
steps:
  - {at: 0s, addNode: {name: n, count: 2, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: stays, count: 2, request: {cpu: 3}}}
  - {at: 1s, addAsk: {app: a, name: large, count: 500, request: {cpu: 4}}}
";
    let stuck = summary(scenario, "");
    assert_eq!(stuck["asks"]["pending"], 500);
    assert!(stuck["seconds"].as_f64().unwrap() <= 1.0 + 2.0 * 3600.0);

    let gang =
        "{style: hard, timeout: 30d, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}";
    let patient = format!("{scenario}  - {{at: 1s, addApp: {{id: g, gang: {gang}}}}}");
    assert_eq!(summary(&patient, "")["apps"]["failed"], 1);
}

#[test]
fn more_events_than_the_engine_buffers_lose_nothing() {
    let count = longshore_engine::Builder::BACKLOG_MAX + 1;
    let scenario = format!(
        "steps:
  - {{at: 0s, addApp: {{id: a}}}}
  - {{at: 0s, addAsk: {{app: a, name: x, count: {count}, request: {{cpu: 1}}}}}}
  - {{at: 1s, removeApp: a}}
  - {{at: 1s, addApp: {{id: a}}}}"
    );
    let summary = summary(&scenario, "");
    assert_eq!(summary["asks"]["dropped"], count);
    assert_eq!(summary["refused"]["count"], 0);
}

use std::fs;
use std::time::Duration;

use longshore_engine::{AppState, GangStyle, TaintEffect, Time};
use longshore_formats::{Action, AskExpectation, Options, Source, load};

use crate::support::*;

fn step(action: &str) -> String {
    format!("steps:\n  - {{at: 5s, {action}}}\n")
}

#[test]
fn steps_are_sorted_by_time_and_otherwise_stay_in_order() {
    let loaded = loaded(
        "steps:
  - {at: 1m, removeNode: n-0}
  - {at: 1m, addNode: {name: n-0, capacity: {cpu: 1}}}
  - {at: 0, addNode: {name: n, count: 2, capacity: {cpu: 1}}}
  - {at: 2, addForeign: {node: n-0, name: f, request: {cpu: 1}}}
  - {at: 2, removeForeign: {node: n-0, name: f}}
  - {at: 2, resizeAsk: {app: a, name: x, request: {cpu: 2}}}
  - {at: 1.5s, removeAsk: {app: a, name: x}}",
    );
    let middle = ["1.5 RemoveAsk", "2 AddForeign", "2 RemoveForeign", "2 ResizeAsk"];
    let expected = [&["0 n-0", "0 n-1"][..], &middle, &["60 RemoveNode", "60 n-0"]].concat();
    assert_eq!(outline(&loaded), expected);
}

#[test]
fn nodes_come_before_the_asks_of_an_earlier_file() {
    let ask = step("addAsk: {app: a, name: x, request: {cpu: 1}}");
    let node = step("addNode: {name: n, capacity: {cpu: 1}}");
    assert_eq!(outline(&loaded_with(&[&ask, &node], Options::default())), ["5 n", "5 a/x"]);
}

#[test]
fn taints_have_two_forms() {
    let taints = "['a=b:NoSchedule', {key: c, effect: NoExecute}]";
    let loaded = loaded(&step(&format!("addNode: {{name: n, capacity: {{}}, taints: {taints}}}")));
    let found = nodes(&loaded)[0].taints.iter().map(|t| (&*t.key, &*t.value, t.effect));
    assert!(found.eq([("a", "b", TaintEffect::NoSchedule), ("c", "", TaintEffect::NoExecute)]));
}

#[test]
fn a_gang_is_soft_for_15_minutes_unless_it_says_otherwise() {
    let gang = |options: &str| {
        let groups = "groups: [{name: w, minMember: 2, minResource: {cpu: 3}}]";
        let loaded = loaded(&step(&format!("addApp: {{id: a, gang: {{{options} {groups}}}}}")));
        let Action::AddApp(app) = &loaded.workload.steps[0].action else { panic!() };
        let gang = app.gang.as_ref().unwrap();
        assert_eq!(gang.validate().unwrap().to_string(), "cpu=6");
        (gang.style, gang.timeout, app.rigid)
    };
    assert_eq!(gang(""), (GangStyle::Soft, Some(Duration::from_secs(900)), false));
    assert_eq!(gang("style: hard, timeout: never, rigid: true,"), (GangStyle::Hard, None, true));
}

#[test]
fn an_ask_carries_every_field() {
    let loaded = loaded(&step(
        "addAsk: {app: a, name: x, count: 3, request: {cpu: 500m}, priority: -2, taskGroup: w,
      runFor: 5m, estimate: 6m, nodeSelector: {zone: a}, tolerations: [{operator: Exists}],
      requiredNode: n, boundTo: m, mayPreempt: false, stopsIn: 2s, resubmit: true,
      placeholder: true, protected: true, originator: true, created: 1s}",
    ));
    let task = tasks(&loaded)[0];
    let (ask, constraints) = (&task.ask, task.ask.constraints.as_ref().unwrap());
    assert_eq!(
        (task.count, ask.priority, ask.request.to_string()),
        (Some(3), -2, "cpu=0.5".into())
    );
    let spans = [task.run_for.unwrap(), ask.estimate.unwrap(), task.stops_in];
    assert_eq!(spans.map(|span| span.as_secs()), [300, 360, 2]);
    let names = [&ask.task_group, &constraints.required_node, &ask.bound_to];
    assert_eq!(names.map(|name| name.as_deref().unwrap()), ["w", "n", "m"]);
    assert_eq!(constraints.node_selector["zone"], "a");
    assert_eq!(constraints.tolerations, [Default::default()]);
    assert!(
        task.resubmit && ask.placeholder && ask.protected && ask.originator && !ask.may_preempt
    );
    assert_eq!(ask.created, Some(Time::from_secs(1)));
}

#[test]
fn an_expectation_keeps_its_zeros() {
    let loaded = loaded(&step(
        "expect: {apps: {a: {state: Running, queue: Root.ML, pending: 0}}, preempted: 0,
      queues: {root.ML: {cpu: 0}}, asks: {a/x: gone, a/y: n-1}}",
    ));
    let Action::Expect(expected) = &loaded.workload.steps[0].action else { panic!() };
    let app = &expected.apps[0].1;
    assert_eq!((app.state, app.pending, app.running), (Some(AppState::Running), Some(0), None));
    assert_eq!((app.queue.as_deref(), &*expected.queues[0].0), (Some("root.ml"), "root.ml"));
    assert_eq!((expected.queues[0].1.get("cpu"), expected.preempted), (Some(0), Some(0)));
    assert_eq!(expected.asks[0].1, AskExpectation::Gone);
    assert_eq!(expected.asks[1].1, AskExpectation::On("n-1".into()));
}

#[test]
fn a_malformed_step_is_refused_on_its_line() {
    let ask = |fields: &str| format!("addAsk: {{app: a, name: x, {fields}}}");
    for (action, words) in [
        ("addNod: {}".into(), "did you mean `addNode`?"),
        ("removeApp: a, removeNode: n".into(), "exactly one"),
        ("removeApp: {id: a}".into(), "single value"),
        ("removeApp: a, at: 1s".into(), "duplicate key `at`"),
        ("addNode: {name: n}".into(), "needs `capacity`"),
        ("addNode: {name: n, count: 1e9, capacity: {}}".into(), "from 0 to 1000000"),
        ("updateNode: {name: n, capacity: {nvidia.com/gpu: 0.5}}".into(), "whole devices"),
        ("expect: {apps: {a: {state: Runing}}}".into(), "`Running`?"),
        ("expect: {asks: {x: gone}}".into(), "app/ask"),
        ("reload: {partitions: [{queues: [{name: a.b}]}]}".into(), "legal queue name"),
        (ask("request: {cpu: 1}, runfor: 1s"), "did you mean `runFor`?"),
        (ask("request: {cpu: 1}, count: 0"), "at least 1"),
        (ask("request: {cpu: 1}, created: 6s"), "later than"),
        (ask("request: {cpu: 1}, placeholder: true"), "needs a node"),
        (ask("request: {cpu: 0}"), "ask for something"),
        (ask("request: {nvidia.com/gpu: 1.5}"), "whole devices"),
        (ask("request: {memory: 1Ei}"), "largest amount"),
    ] {
        assert_refused(step(&action), 2, words);
    }
    assert_refused("steps: []\nqueue: x", 2, "did you mean `queues`?");
}

#[test]
fn a_gang_whose_size_would_wrap_is_refused_with_the_field_named() {
    for (group, words) in [
        ("minMember: 2000000000, minResource: {cpu: 5000000}", "minMember"),
        ("minMember: 1000000, minResource: {memory: 1Pi}", "minMember times minResource"),
        ("minMember: 1, minResource: {memory: 5E}", "minResource"),
        ("minMember: 1, minResource: {cpu: -1}", "`cpu`: `-1` is negative"),
        ("minMember: 1, minResource: {cpu: 1, vcore: 1}", "both `cpu` and `vcore`"),
    ] {
        let app = format!("addApp: {{id: a, gang: {{groups: [{{name: w, {group}}}]}}}}");
        assert_refused(step(&app), 2, words);
    }
}

#[test]
fn a_queue_file_lies_relative_to_its_scenario_and_the_flag_replaces_it() {
    let queues = |name| format!("partitions: [{{queues: [{{name: {name}}}]}}]");
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("q.yaml"), queues("beside")).unwrap();
    fs::write(directory.path().join("s.yaml"), step("reload: q.yaml") + "queues: q.yaml").unwrap();
    let run = |options| load(Source::open(directory.path()).unwrap(), options).unwrap();
    let loaded = run(Options::default());
    assert_eq!(outline(&loaded), ["5 Reload"]);
    assert_eq!(loaded.workload.config.unwrap().root.children[0].name, "beside");

    let mut options = Options::default();
    options.queues = Some(source("flag", &queues("flag")));
    let loaded = run(options);
    assert_warned(&loaded, "--queues replaces");
    assert_eq!(loaded.workload.config.unwrap().root.children[0].name, "flag");

    fs::remove_file(directory.path().join("q.yaml")).unwrap();
    let refusal = load(Source::open(directory.path()).unwrap(), Options::default()).unwrap_err();
    assert!(refusal.errors[0].cause.contains("there is no file"), "{refusal}");
}

#[test]
fn a_scenario_in_memory_opens_no_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_refused(
        format!("steps: []\nqueues: {}", file.path().display()),
        2,
        "cannot name a file",
    );
}

#[test]
fn aliases_and_merge_keys_reach_across_steps() {
    let loaded = loaded(
        "steps:
  - {at: 0, addNode: &node {name: a, capacity: {cpu: 2}}}
  - {at: 0, addNode: {name: b, <<: *node}}",
    );
    assert_eq!(outline(&loaded), ["0 a", "0 b"]);
    assert_eq!(nodes(&loaded)[1].capacity.get("cpu"), 2000);
}

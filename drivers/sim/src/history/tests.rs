use std::fmt::Write;

use longshore_formats::{Options, Source};

use super::*;
use crate::{Settings, Summary};

fn history_of(scenario: &str) -> (Summary, History) {
    let settings = Settings { threads: Some(1), keeps_history: true, ..Settings::default() };
    let sources = vec![Source::from_bytes("s.yaml", scenario.into())];
    let workload = settings.load(sources, Options::default()).unwrap().workload;
    let mut summary = crate::run(workload, &settings, &mut ()).unwrap();
    let history = summary.history.take().unwrap();
    (summary, history)
}

fn at(seconds: f64, series: &Series, history: &History) -> f64 {
    series[(seconds / history.slice_seconds) as usize]
}

#[test]
fn an_eviction_moves_room_from_one_queue_to_the_other() {
    let (_, history) = history_of(
        "
queues:
  partitions:
    - name: default
      queues:
        - {name: root, submitacl: '*', queues: [{name: batch}, {name: web, resources: {guaranteed: {cpu: 2}}}]}
steps:
  - {at: 0s, addNode: {name: node, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: etl, queue: root.batch}}
  - {at: 0s, addAsk: {app: etl, name: task, count: 4, request: {cpu: 1}, stopsIn: 10s, resubmit: true}}
  - {at: 1m, addApp: {id: shop, queue: root.web}}
  - {at: 1m, addAsk: {app: shop, name: server, request: {cpu: 2}}}
  - {at: 2m, updateNode: {name: node, capacity: {cpu: 4.5}}}
  - {at: 3m, removeApp: etl}
",
    );
    let (batch, web) = (&history.queues["root.batch"], &history.queues["root.web"]);
    let sample = |series| [30.0, 95.0, 150.0].map(|seconds| at(seconds, series, &history));
    assert_eq!(sample(&batch.allocated["cpu"]), [4000.0, 4000.0, 2000.0]);
    assert_eq!(sample(&web.allocated["cpu"]), [0.0, 0.0, 2000.0]);
    assert_eq!(sample(&history.capacity["cpu"]), [4000.0, 4000.0, 4500.0]);
    assert_eq!(sample(&web.pending), [0.0, 1.0, 0.0]);
    assert_eq!(at(150.0, &batch.pending, &history), 2.0);
    assert_eq!(at(90.0, &batch.preempted, &history), 2.0);
    let (from, to) = (Some("root.batch".into()), Beneficiary::Queue(Some("root.web".into())));
    assert_eq!(history.evictions, [Evictions { from, to, count: 2, lost_seconds: 180.0 }]);
}

#[test]
fn a_member_takes_over_its_placeholders_room() {
    let (_, history) = history_of(
        "
steps:
  - {at: 0s, addNode: {name: node, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: g, gang: {groups: [{name: w, minMember: 2, minResource: {cpu: 2}}]}}}
  - {at: 1m, addAsk: {app: g, name: w, count: 2, taskGroup: w, request: {cpu: 1}, runFor: 1m}}
",
    );
    let queue = &history.queues["root.default"];
    let held = [30.0, 90.0, 130.0].map(|seconds| at(seconds, &queue.allocated["cpu"], &history));
    assert_eq!(held, [4000.0, 2000.0, 0.0]);
    assert!(queue.pending.iter().all(|pending| *pending == 0.0));
}

#[test]
fn queues_beyond_the_bound_are_added_up_and_not_lost() {
    let mut scenario =
        "steps:\n  - {at: 0s, addNode: {name: n, capacity: {cpu: 300}}}\n".to_owned();
    for n in 0..300 {
        writeln!(scenario, "  - {{at: 0s, addApp: {{id: a{n}, queue: root.q{n}}}}}").unwrap();
        let ask = format!("app: a{n}, name: x, request: {{cpu: 1}}, runFor: 100000h");
        writeln!(scenario, "  - {{at: 0s, addAsk: {{{ask}}}}}").unwrap();
    }
    let (summary, history) = history_of(&scenario);
    assert_eq!((summary.total.apps.completed, history.queues.len()), (300, 256));
    let others = &history.other_queues.allocated["cpu"];
    assert_eq!(others[0], 44_000.0);
    assert!((200..=400).contains(&others.len()));
}

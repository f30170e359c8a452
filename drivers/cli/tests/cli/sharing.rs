//! Pools, half-lives, minimum run times and pauses, as `check` and `simulate` speak of them.

use crate::support::*;

const QUEUES: &str = "\
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        properties:
          pool.fast: speed=high
          fairshare.halflife: 1h
        queues:
          - {name: batch, properties: {preemption.minruntime: 10m}}
          - {name: web, resources: {guaranteed: {vcore@fast: 1}}}
          - {name: slow, resources: {max: {vcore@fast: 500m}}}
          - {name: off, properties: {queue.paused: 'true'}}
";

#[test]
fn check_refuses_a_mistake_with_its_line() {
    Folder::with(&[("q.yaml", QUEUES)]).run("check q.yaml").exits(0).prints("cpu@fast=0.5");
    for (right, wrong, message) in [
        ("speed=high", "speed=high=low", "q.yaml:7: `pool.fast`: `speed=high=low` is not one of"),
        ("halflife: 1h", "halflife: 168", "q.yaml:8: `fairshare.halflife` must have a unit"),
        ("10m}", "soon}", "q.yaml:10: `preemption.minruntime`: `soon` is not a duration"),
        ("{vcore@fast: 1}", "{vcore@fats: 1}", "q.yaml:11: there is no pool `fats`"),
        ("paused: 'true'", "paused: later", "q.yaml:13: "),
        ("queue.paused", "pool.other", "q.yaml:13: a pool belongs to the whole partition"),
    ] {
        Folder::with(&[("q.yaml", &QUEUES.replace(right, wrong))])
            .run("check q.yaml")
            .exits(2)
            .remarks(message);
    }
}

#[test]
fn each_wait_is_explained_and_the_report_shows_pools_and_past_use() {
    let mut steps = String::from(
        "steps:
  - {at: 0, addNode: {name: h, capacity: {cpu: 1}, labels: {speed: high}}}
  - {at: 0, addNode: {name: l, capacity: {cpu: 1}}}
",
    );
    for (at, queue, count) in [(0, "batch", 2), (1, "web", 1), (1, "slow", 1), (1, "off", 1)] {
        steps += &format!("  - {{at: {at}, addApp: {{id: {queue}, queue: {queue}}}}}\n");
        steps += &format!(
            "  - {{at: {at}, addAsk: {{app: {queue}, name: t, count: {count}, request: {{cpu: 1}}}}}}\n"
        );
    }
    let folder = Folder::with(&[("q.yaml", QUEUES), ("s.yaml", &steps)]);
    (folder.run("simulate s.yaml --queues q.yaml --until 5m --report r.html").exits(0))
        .prints("has a minimum run time, which ends in 5 min; decayed share: user nobody 0.0%, root.web 0.0%")
        .prints("1 node is short of cpu, 1 node is past its limit in cpu@fast")
        .prints("queue root.off is paused");
    let page = folder.read("r.html");
    // Five minutes of a half-life of an hour.
    assert!(page.contains("cpu@fast</th>") && page.contains(">5.6%<"), "{page}");
}

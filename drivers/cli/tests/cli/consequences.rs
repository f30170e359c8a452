//! A comparison names who loses, and never calls a loss a gain.

use serde_json::{Value, json};

use crate::support::*;

const NODES: &str = "addNode: {name: n, count: 4, capacity: {cpu: 16}}";

fn queues(children: &str) -> String {
    format!(
        "partitions: [{{name: default, queues: [{{name: root, submitacl: '*', queues: [{children}]}}]}}]"
    )
}

fn capped(batch: u32, ml: u32) -> String {
    format!(
        "{{name: batch, resources: {{max: {{vcore: {batch}}}}}}}, {{name: ml, resources: {{max: {{vcore: {ml}}}}}}}"
    )
}

/// An app with one step of asks, at second 0.
fn app(id: &str, of_app: &str, asks: &str) -> String {
    format!("addApp: {{id: {id}, {of_app}}}}}, {{at: 0, addAsk: {{app: {id}, name: t, {asks}}}")
}

fn folder(steps: &[String], [before, after]: [&str; 2]) -> Folder {
    let steps = String::from_iter(steps.iter().map(|step| format!(", {{at: 0, {step}}}")));
    let scenario = format!("steps: [{{at: 0, {NODES}}}{steps}]");
    Folder::with(&[("s.yaml", &scenario), ("a.yaml", &queues(before)), ("b.yaml", &queues(after))])
}

/// Checks that the terminal, the JSON and the page open with the same sentences.
#[track_caller]
fn compared(folder: &Folder, flags: &str, losers: &str, winners: &str) -> Value {
    let printed = folder.run(&format!("simulate s.yaml {flags} --report r.html")).exits(0).stdout;
    let (losers, winners) = (format!("Losers: {losers}."), format!("Winners: {winners}."));
    assert!(printed.starts_with(&format!("{losers}\n{winners}\n")), "{printed}");
    assert!([&losers, &winners].iter().all(|sentence| folder.read("r.html").contains(*sentence)));
    let json = folder.run(&format!("simulate s.yaml {flags} --json")).exits(0).json();
    assert_eq!(json["verdict"], json!({"losers": losers, "winners": winners}));
    json
}

const BOTH: &str = "--queues a.yaml --queues b.yaml";
const HOURS_128: &str = "count: 128, request: {cpu: 1}, runFor: 1h";

#[test]
fn a_queue_that_ends_later_loses_though_it_starts_as_early() {
    let steps =
        [app("etl", "queue: root.batch", HOURS_128), app("fit", "queue: root.ml", HOURS_128)];
    let json = compared(
        &folder(&steps, [&capped(32, 32), &capped(8, 56)]),
        BOTH,
        "root.batch (mean turnaround from 4h00m to 16h00m)",
        "root.ml (mean turnaround from 4h00m to 3h00m)",
    );
    let batch = &json["after"]["queues"]["root.batch"];
    assert_eq!(batch["resource_seconds"], json!({"cpu": 128.0 * 3600.0}));
    assert_eq!(batch["bounded_slowdown"]["mean"], 16.0);
    assert_eq!(json["after"]["queues"]["root"]["turnaround_seconds"]["mean"], 9.5 * 3600.0);
    // The work is the same, so over one window its share is too.
    assert_eq!(json["before"]["window_seconds"], json["after"]["seconds"]);
    let [before, after] =
        ["before", "after"].map(|run| json[run]["mean_allocated"]["cpu"].as_f64().unwrap());
    assert!((before - after).abs() < 1e-9, "{before} and {after}");
}

#[test]
fn a_gang_that_is_rejected_loses_though_it_no_longer_waits() {
    let gang = "queue: root.batch, gang: {timeout: never, groups: [{name: w, minMember: 4, minResource: {cpu: 4}}]}";
    let steps = [
        app("svc", "queue: root.ml", "count: 7, request: {cpu: 8}, priority: 1"),
        app("gang", gang, "count: 4, taskGroup: w, request: {cpu: 4}"),
    ];
    let folder = folder(&steps, [&capped(32, 64), &capped(8, 64)]);
    let json = compared(&folder, BOTH, "root.batch (apps rejected from 0 to 1)", "none");
    assert_eq!(json["difference"]["no_longer_waiting"], json!([]));
}

#[test]
fn apps_that_never_start_wait_to_the_end_of_the_longer_run() {
    let steps = Vec::from_iter(
        (0..6)
            .map(|n| app(&format!("j{n}"), "queue: root.batch", "request: {cpu: 16}, runFor: 1h")),
    );
    let json = compared(
        &folder(&steps, [&capped(32, 32), &capped(8, 56)]),
        BOTH,
        "root.batch (apps never started from 0 to 6, and mean turnaround from 2h00m to 3h00m)",
        "none",
    );
    assert_eq!(json["after"]["wait_seconds"]["mean"].as_f64(), json["before"]["seconds"].as_f64());
}

#[test]
fn users_who_swap_limits_swap_fates() {
    let limited = |ann, bob| {
        format!(
            "{{name: q, limits: [{{users: [ann], maxresources: {{vcore: {ann}}}}}, {{users: [bob], maxresources: {{vcore: {bob}}}}}]}}"
        )
    };
    let steps =
        ["ann", "bob"].map(|user| app(user, &format!("queue: root.q, user: {user}"), HOURS_128));
    compared(
        &folder(&steps, [&limited(32, 8), &limited(8, 32)]),
        BOTH,
        "user ann (mean turnaround from 4h00m to 16h00m)",
        "user bob (mean turnaround from 16h00m to 4h00m)",
    );
}

#[test]
fn a_queue_above_its_new_maximum_loses() {
    let steps = [0, 1, 2, 3].map(|n| {
        app(&format!("j{n}"), "queue: root.batch", &format!("request: {{cpu: 10}}, boundTo: n-{n}"))
    });
    compared(
        &folder(&steps, [&capped(40, 8), &capped(8, 8)]),
        BOTH,
        "root.batch (holds 5 times its maximum of cpu, and starts nothing that needs it)",
        "none",
    );
}

#[test]
fn evictions_are_lost_work_and_the_wait_for_them_is_time_under_a_guarantee() {
    let batch =
        app("etl", "queue: root.batch", "count: 4, request: {cpu: 16}, runFor: 1h, resubmit: true");
    let late =
        app("web", "queue: root.ml", "request: {cpu: 16}, runFor: 2h").replace("at: 0", "at: 30s");
    let folder = folder(
        &[batch, late],
        [&capped(64, 64), "{name: batch}, {name: ml, resources: {guaranteed: {vcore: 16}}}"],
    );
    let json = compared(
        &folder,
        BOTH,
        "root.batch (mean turnaround from 1h00m to 2h00m)",
        "root.ml (mean turnaround from 3h00m to 2h01m)",
    );
    let queues = &json["after"]["queues"];
    assert_eq!(queues["root.batch"]["lost_resource_seconds"], json!({"cpu": 16.0 * 60.0}));
    assert_eq!(queues["root.ml"]["under_guarantee_seconds"], 30.0);
    assert!(!folder.read("r.html").contains(r#"good">+1<"#), "a retry is shown as a gain");
}

#[test]
fn more_nodes_and_another_policy_are_one_command_each() {
    let folder = folder(&[app("etl", "user: ann", HOURS_128)], ["", ""]);
    let json = compared(
        &folder,
        "--more-nodes 4:cpu=16",
        "none",
        "root.default (mean turnaround from 2h00m to 1h00m)",
    );
    assert_eq!(
        json["difference"]["limits"][0],
        json!({"queue": null, "figure": "nodes", "before": 4.0, "after": 8.0})
    );
    compared(
        &folder,
        "--nodes 4:cpu=16 --other-nodes 1:cpu=1",
        "root.default (mean turnaround from 1h00m to 2h00m)",
        "none",
    );
    folder
        .run("simulate s.yaml --node-policy fair --node-policy binpacking")
        .exits(0)
        .prints("nodesortpolicy fair binpacking");
}

#[test]
fn every_setting_that_differs_is_listed_exactly() {
    let parent = |max, order| {
        format!(
            "{{name: p, parent: true, properties: {{application.sort.policy: {order}}}, childtemplate: {{resources: {{max: {{memory: {max}}}}}}}}}"
        )
    };
    let output = folder(&[], [&parent("2048Gi", "fifo"), &parent("2008Gi", "fair")])
        .run(&format!("simulate s.yaml {BOTH}"));
    output
        .exits(0)
        .prints("root.p.* max memory 2Ti 2008Gi -40Gi")
        .prints("root.p application.sort.policy fifo fair");
}

#[test]
fn a_run_that_is_cut_says_so() {
    simulate(TWO_IN_TURN, "--until 10s")
        .exits(0)
        .prints("--until cut the run at 10s")
        .prints("1 never started");
    simulate(TWO_IN_TURN, "--pack").exits(0).prints("--pack ignored all times");
    assert_eq!(summary(TWO_IN_TURN, "--until 1h")["cut_by"], Value::Null);
}

#[test]
fn no_output_replaces_a_file_that_was_read() {
    let scenario = format!("queues: q.yaml\n{TWO_IN_TURN}");
    let folder = Folder::with(&[("s.yaml", &scenario), ("q.yaml", &queues("{name: q}"))]);
    std::fs::create_dir(folder.path().join("jobs")).unwrap();
    folder.write("jobs/one.yaml", TWO_IN_TURN);
    for flag in ["--events", "--report"] {
        for (input, output) in [("s.yaml", "q.yaml"), ("jobs", "jobs/one.yaml"), ("-", "s.yaml")] {
            let before = folder.read(output);
            let mut command = folder.command(&format!("simulate {input} {flag} {output}"));
            command.stdin(std::fs::File::open(folder.path().join("s.yaml")).unwrap());
            Output::from(command.output().unwrap()).exits(2).remarks("would overwrite this input");
            assert_eq!(folder.read(output), before);
        }
    }
}

#[test]
fn a_pod_whose_claim_a_dump_lacks_does_not_fit() {
    let pod = "{kind: Pod, metadata: {name: p, uid: u}, spec: {containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}";
    assert_eq!(summary(pod, "--nodes 1:cpu=1")["asks"]["pending"], 1);
}

//! `--queues` given twice.

use serde_json::json;

use crate::support::*;

const BOTH: &str = "--queues tight.yaml --queues roomy.yaml";

fn queues(queue: &str) -> String {
    format!(
        "partitions: [{{name: default, queues: [{{name: root, submitacl: '*', queues: [{queue}]}}]}}]"
    )
}

/// The node holds both apps at once, but `tight.yaml` lets in only one.
fn folder() -> Folder {
    Folder::with(&[
        ("s.yaml", &TWO_IN_TURN.replace("cpu: 4", "cpu: 8")),
        ("tight.yaml", &queues("{name: q, resources: {max: {vcore: 4}}}")),
        ("roomy.yaml", &queues("{name: q, resources: {max: {vcore: 6}}}")),
    ])
}

#[test]
fn the_tables_show_what_changed_and_nothing_else() {
    let output = folder().run(&format!("simulate s.yaml {BOTH}")).exits(0);
    let output = (output.prints("Before: tight.yaml").prints("After: roomy.yaml"))
        .prints("root.q max cpu 4 6 +2")
        .prints("(all) mean wait 30s 0s -30s")
        .prints("root.q p99 wait 1m00s 0s -1m00s");
    assert!(!output.stdout.contains("apps started"), "{}", output.stdout);
    let same = folder().run("simulate s.yaml --queues tight.yaml --queues tight.yaml");
    same.exits(0).prints("The limits are the same. The results are the same.");
}

#[test]
fn json_has_each_run_as_it_is_alone_and_their_difference() {
    let folder = folder();
    let run = |queues| folder.run(&format!("simulate s.yaml --until 1s --json {queues}")).json();
    let both = run(BOTH);
    assert_eq!(both["before"], run("--queues tight.yaml"));
    assert_eq!(both["after"], run("--queues roomy.yaml"));
    let difference = &both["difference"];
    let limit = json!({"queue": "root.q", "figure": "max.cpu", "before": 4.0, "after": 6.0});
    assert_eq!(difference["limits"], json!([limit]));
    let pending = json!({"queue": null, "figure": "asks.pending", "before": 1.0, "after": 0.0});
    assert!(difference["results"].as_array().unwrap().contains(&pending), "{difference}");
    assert_eq!(difference["no_longer_waiting"], json!(["b"]));
    assert_eq!(difference["newly_waiting"], json!([]));
}

#[test]
fn a_users_limit_and_a_queue_that_is_gone_are_changes() {
    let folder = folder();
    let limited = "{name: other, limits: [{users: [ann], maxapplications: 2}]}";
    folder.write("roomy.yaml", queues(limited));
    (folder.run(&format!("simulate s.yaml {BOTH}")).exits(0))
        .prints("root.other, user ann max running apps - 2")
        .prints("root.q max cpu 4 -")
        .prints("(all) apps rejected 0 2 +2")
        .remarks("warning: with roomy.yaml: s.yaml:3");
}

#[test]
fn standard_input_serves_both_runs() {
    let folder = folder();
    let from_file = folder.run(&format!("simulate s.yaml --json {BOTH}")).exits(0).json();
    let workload = folder.pipe(&folder.read("s.yaml"), &format!("simulate - --json {BOTH}"));
    assert_eq!(workload.exits(0).json(), from_file);
    let line = "simulate s.yaml --json --queues tight.yaml --queues -";
    assert_eq!(folder.pipe(&folder.read("roomy.yaml"), line).exits(0).json(), from_file);
}

#[test]
fn the_event_log_is_the_second_runs() {
    let folder = folder();
    let both = folder.run(&format!("simulate s.yaml {BOTH} --events both")).exits(0);
    both.remarks("the run with roomy.yaml");
    folder.run("simulate s.yaml --queues roomy.yaml --threads 1 --events alone").exits(0);
    assert_eq!(folder.read("both"), folder.read("alone"));
}

#[test]
fn an_expectation_that_fails_in_either_run_fails_the_command() {
    let folder = folder();
    let expectation = "  - {at: 1s, expect: {asks: {b/y: running}}}\n";
    folder.write("s.yaml", folder.read("s.yaml") + expectation);
    let output = folder.run(&format!("simulate s.yaml {BOTH}")).exits(1);
    assert!(!output.remarks("failed: with tight.yaml: s.yaml:7").stderr.contains("roomy"));
}

#[test]
fn a_reload_that_hides_the_difference_gets_a_warning() {
    let folder = folder();
    folder.write("s.yaml", folder.read("s.yaml") + "  - {at: 1s, reload: tight.yaml}\n");
    let output = folder.run(&format!("simulate s.yaml {BOTH}")).exits(0);
    output.remarks("s.yaml:7: this reload replaces the queues of both runs");
}

#[test]
fn a_bad_second_file_or_a_third_stops_it_before_the_first_run() {
    let folder = folder();
    let three = folder.run(&format!("simulate s.yaml {BOTH} --queues tight.yaml"));
    three.exits(2).remarks("--queues is given 3 times");
    folder.write("roomy.yaml", queues("{name: q, resources: {max: {cpu: -1}}}"));
    let output = folder.run(&format!("simulate s.yaml {BOTH}")).exits(2);
    assert_eq!(output.remarks("error: roomy.yaml:1: ").stdout, "");
}

//! Flags, output and exit statuses.

use serde_json::json;

use crate::support::*;

#[test]
fn the_summary_has_the_figures_of_the_cluster_and_of_each_queue() {
    let summary = summary(TWO_IN_TURN, "");
    for figures in [&summary, &summary["queues"]["root"], &summary["queues"]["root.q"]] {
        let apps = json!({"submitted": 2, "started": 2, "never_started": 0, "unfinished": 0, "completed": 2, "failed": 0, "rejected": 0, "removed": 0});
        let asks = json!({"submitted": 2, "placed": 2, "pending": 0, "rejected": 0, "dropped": 0, "preempted": 0});
        assert_eq!((&figures["apps"], &figures["asks"]), (&apps, &asks));
        let waits = json!({"mean": 30.0, "p50": 0.0, "p99": 60.0, "max": 60.0});
        assert_eq!(figures["wait_seconds"], waits);
        assert_eq!(figures["allocated"], json!({"cpu": 0.0}));
    }
    // The last app completes at 150 s, and its queue goes 10 s later.
    assert_eq!(summary["seconds"], 160);
    assert_eq!(summary["peak_allocated"]["cpu"], 0.75);
    assert_eq!(summary["mean_allocated"]["cpu"], 0.75 * 120.0 / 160.0);
    assert_eq!(summary["waiting"], json!([]));
    assert_eq!(summary["audit"]["clean"], true);
}

#[test]
fn pending_work_is_a_result_with_a_reason() {
    let summary = summary(TWO_IN_TURN, "--until 1s");
    assert_eq!(summary["asks"]["pending"], 1);
    assert_eq!(summary["queues"]["root.q"]["allocated"]["cpu"], 0.75);
    assert_eq!(summary["waiting"][0]["app"], "b");
    assert_eq!(
        summary["waiting"][0]["reason"],
        "needs cpu=3 on one node: 1 node is short of cpu; cpu is held by a (3)"
    );

    let tables = simulate(TWO_IN_TURN, "--until 1s").exits(0);
    assert_eq!(tables.stderr, "", "a pipe gets no progress bar");
    tables.prints("root.q 2 1 1 0 0.5s 1s 1s 75%").prints("b (1 pending): needs cpu=3 on one node");
}

#[test]
fn a_gang_without_asks_is_listed_as_waiting() {
    let scenario = "
steps:
  - {at: 0s, addNode: {name: n, capacity: {cpu: 1}}}
  - at: 0s
    addApp: {id: g, gang: {timeout: never, groups: [{name: w, minMember: 2, minResource: {cpu: 1}}]}}
";
    let waiting = &summary(scenario, "")["waiting"][0];
    assert_eq!((&waiting["app"], &waiting["cause"]["wait"]["kind"]), (&json!("g"), &json!("gang")));
}

#[test]
fn a_run_without_nodes_or_without_work_gets_a_warning() {
    let without = |word: &str| {
        let kept = TWO_IN_TURN.lines().filter(|line| !line.contains(word));
        simulate(&Vec::from_iter(kept).join("\n"), "").exits(0)
    };
    without("addNode").remarks("there are no nodes").remarks("--nodes");
    without("addA").remarks("no work was submitted");
}

#[test]
fn bad_input_names_its_file_and_line_and_nothing_runs() {
    let folder = Folder::with(&[("s.yaml", &TWO_IN_TURN.replace("cpu: 4", "cpu: -4"))]);
    folder.write("kept.jsonl", "an earlier log");
    let output = folder.run("simulate s.yaml --events kept.jsonl").exits(2);
    assert_eq!(output.remarks("error: s.yaml:2: ").stdout, "");
    assert_eq!(folder.read("kept.jsonl"), "an earlier log");
}

#[test]
fn bad_usage_says_what_is_wrong() {
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN)]);
    for (arguments, message) in [
        ("missing.yaml", "missing.yaml: cannot be read"),
        ("s.yaml --threads 0", "--threads"),
        ("s.yaml --until soon", "is not a duration"),
        ("s.yaml --until -5s", "is negative"),
        ("s.yaml --node-policy best", "binpacking"),
        ("s.yaml --nodes cpu=4", "the count is missing"),
        ("s.yaml --queues .", "this is a directory"),
        ("- --queues -", "standard input is named twice"),
        ("s.yaml --events -", "standard output is for the summary"),
        ("s.yaml --events no/such/folder", "cannot write the event log"),
        ("s.yaml --events ./s.yaml", "would overwrite this input"),
    ] {
        folder.run(&format!("simulate {arguments}")).exits(2).remarks(message);
    }
    assert_eq!(folder.read("s.yaml"), TWO_IN_TURN);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    simulate(TWO_IN_TURN, "--events /dev/full").exits(2).remarks("cannot write the event log");
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN)]);
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = folder.command("simulate s.yaml").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn closed_pipes_leave_the_exit_status_alone() {
    let failing = format!("{TWO_IN_TURN}  - {{at: 0s, expect: {{preempted: 1}}}}");
    let folder = Folder::with(&[("passes.yaml", TWO_IN_TURN), ("fails.yaml", &failing)]);
    for (file, status) in [("passes.yaml", 0), ("fails.yaml", 1), ("missing.yaml", 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&format!("simulate {file}"));
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(status));
    }
}

#[test]
fn standard_input_is_an_input() {
    let piped = Folder::with(&[]).pipe(TWO_IN_TURN, "simulate - --json --threads 1").exits(0);
    assert_eq!(piped.json(), summary(TWO_IN_TURN, ""));
    Folder::with(&[]).pipe("steps:\n  - {at: never}", "simulate -").exits(2).remarks("<stdin>:2: ");
}

#[test]
fn the_demo_contends_and_one_thread_repeats_it_byte_for_byte() {
    let folder = Folder::with(&[]);
    let [first, second] = ["a", "b"].map(|log| {
        let run = folder.run(&format!("simulate --threads 1 --until 31m --json --events {log}"));
        (run.exits(0).json(), folder.read(log))
    });
    assert!(first == second, "two runs differ");
    let (summary, log) = first;
    assert_eq!(summary["nodes"], 3500);
    assert_eq!(summary["refused"]["count"], 0);
    for contended in ["pending", "preempted"] {
        assert!(summary["asks"][contended].as_u64().unwrap() > 0, "nothing is {contended}");
    }
    assert_eq!(summary["audit"]["events"], log.lines().count());
}

#[test]
fn the_node_policy_flag_outlasts_a_reload() {
    let scenario = "
steps:
  - {at: 0s, reload: {partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: default}]}]}]}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: small, count: 2, request: {cpu: 1}}}
  - {at: 1s, addAsk: {app: a, name: large, request: {cpu: 2}}}
";
    let placed =
        |flag| summary(scenario, &format!("--nodes 2:cpu=2 {flag}"))["asks"]["placed"].clone();
    assert_eq!(placed(""), 2);
    assert_eq!(placed("--node-policy binpacking"), 3);
}

#[test]
fn the_partition_and_the_user_decide_the_queue() {
    let queues = "
partitions:
  - {name: default, queues: [{name: root}]}
  - name: other
    placementrules: [{name: user, create: true}]
    queues: [{name: root, submitacl: '*'}]
";
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN), ("q.yaml", queues)]);
    let run =
        |flags| folder.run(&format!("simulate s.yaml --queues q.yaml --json {flags}")).exits(0);
    assert_eq!(run("").json()["apps"]["rejected"], 2);
    assert_eq!(
        run("--partition other --user ann").json()["queues"]["root.ann"]["asks"]["placed"],
        2
    );
}

#[test]
fn names_cannot_steer_the_terminal() {
    let scenario = r#"
steps:
  - {at: 0s, addNode: {name: n, capacity: {"\e[1m": 1}}}
  - {at: 0s, addApp: {id: "\e[2J"}}
  - {at: 0s, addAsk: {app: "\e[2J", name: x, request: {"\e[1m": 2}}}
  - {at: 0s, addApp: {id: "\e[2J"}}
  - {at: 0s, expect: {apps: {"\e[2J": {running: 1}}}}
"#;
    let output = simulate(scenario, "").exits(1).prints(r"\u{1b}[2J").remarks(r"\u{1b}[2J");
    assert!(!(output.stdout + &output.stderr).contains('\u{1b}'));
}

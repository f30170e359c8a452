//! Dumps and recordings, read back by `longshore simulate`.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Instant;

use crate::support::*;

/// The summary, and the event log.
fn simulate(cluster: &Cluster, arguments: &[&str]) -> (Value, Vec<Value>) {
    let mut command = Command::new(BINARY);
    command.args(["simulate", "--json", "--events"]).arg(cluster.path("replay")).args(arguments);
    let summary = serde_json::from_str(&output_of(&mut command)).unwrap();
    let log = cluster.read("replay");
    (summary, log.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

#[test]
fn a_dump_gives_the_simulator_the_same_reasons_and_no_secrets() {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 4);
    cluster.create(Node::new("elsewhere", 64).label("pool", "other"));
    cluster.configure(queues(json!([limited("small", 1), {"name": "batch"}])));
    let scheduler = cluster.serve("--node-selector pool!=other");
    let pod = |name: &str, cpu: &str, queue: &str| Pod::new(name, cpu).app(name).queue(queue);
    let port = json!({"ports": [{"containerPort": 80, "hostPort": 80}]});
    for node in ["n0", "n1"] {
        let theirs = Pod::new(&format!("proxy-{node}"), "1").scheduler("default-scheduler");
        cluster.create(theirs.container(port.clone()).on(node));
    }
    let secret = json!({"env": [{"name": "PASSWORD", "value": "hunter2"}]});
    cluster.run_all([pod("first", "1", "root.small").container(secret)]);
    // Within one second, and against the order of their names.
    cluster.create_all([pod("z-over", "1", "root.small"), pod("a-over", "1", "root.small")]);
    cluster.create(pod("huge", "32", "root.batch"));
    cluster.create(pod("ported", "1", "root.batch").container(port));
    cluster.create_all(Pod::gang("gang", 3, "3").map(|pod| pod.queue("root.batch")));
    cluster.create(Pod::new("not-ours", "1").scheduler("default-scheduler"));
    // The queues in force are those before this.
    cluster.await_pod("gang-2", "is told why it waits", |pod| !pod.why_it_waits().is_empty());
    cluster.configure(json!({"queues.yaml": "partitions: 7"}));
    scheduler.logs(&["configuration rejected"]);

    let waiting = ["a-over", "gang", "huge", "ported", "z-over"];
    let live = BTreeMap::from(waiting.map(|app| {
        let answer = scheduler.get(&format!("/api/v1/explain?name={app}"));
        (app.to_owned(), answer["reason"].as_str().unwrap().to_owned())
    }));
    assert!(live["ported"].contains("port") && live["z-over"].contains("root.small"), "{live:?}");
    for route in ["/api/v1/dump", "/debug/fullstatedump"] {
        let (status, dump) = scheduler.http(route, None);
        assert!(status == 200 && !dump.contains("hunter2"), "{dump}");
        let (summary, _) = simulate(&cluster, &[&cluster.write("dump", &dump), "--until", "0"]);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let simulated = summary["waiting"].as_array().unwrap().iter();
        let simulated = simulated.map(|each| (text(&each["app"]), text(&each["reason"])));
        assert_eq!(BTreeMap::from_iter(simulated), live, "{route}");
    }
}

#[test]
fn a_recording_replays_real_run_times_against_other_queues() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 4);
    cluster.configure(queues(json!([limited("work", 1)])));
    let pod = |name: &str| Pod::new(name, "1").app(name).queue("root.work");
    cluster.create(pod("old").on("n0"));
    let recording = cluster.path("recording").display().to_string();
    let scheduler = cluster.serve(&format!("--record {recording}"));
    scheduler.await_ready();
    cluster.create_all(["second", "withdrawn"].map(pod));
    cluster.create(Pod::new("theirs", "1").scheduler("default-scheduler").on("n0"));
    cluster.await_pod("withdrawn", "is held", |pod| pod.why_it_waits().contains("root.work"));
    cluster.remove("withdrawn");
    cluster.create(Node::new("late", 2));

    // The recording goes on across a rebuild of the engine.
    cluster.configure(json!({"longshore.auditDrill": "now"}));
    scheduler.logs(&["rebuilding"]);
    cluster.eventually("it has rebuilt", || scheduler.log().matches("synced").count() == 2);
    let before_start = Instant::now();
    cluster.complete("old");
    cluster.await_bound("second");
    cluster.throughout(2, "it runs", || cluster.pod("second").holds_room());
    ["second", "theirs"].iter().for_each(|pod| cluster.complete(pod));
    cluster.eventually("all ends are recorded", || {
        cluster.read("recording").matches("PodEnd").count() == 4
    });
    let longest = before_start.elapsed().as_secs_f64();
    scheduler.kill();

    let time = |events: &[Value], kind: &str, name: &str| {
        let is_it = |it: &&Value| ["ask", "node", "name"].iter().any(|key| it[key] == name);
        let found = events.iter().filter(|it| it["event"] == kind).find(is_it);
        found.unwrap_or_else(|| panic!("no {kind} of {name} in {events:?}"))["t"].as_f64().unwrap()
    };
    let (summary, same) = simulate(&cluster, &[&recording]);
    assert_eq!((&summary["asks"]["placed"], &summary["asks"]["pending"]), (&json!(2), &json!(0)));
    assert_eq!(time(&same, "allocated", "second"), time(&same, "released", "old"));
    let ran_for = time(&same, "released", "second") - time(&same, "allocated", "second");
    assert!((1.0..longest).contains(&ran_for), "{ran_for} s of at most {longest}");
    assert!(time(&same, "ask_removed", "withdrawn") < time(&same, "node_added", "late"));
    assert!(time(&same, "foreign_added", "default/theirs") > 0.0);
    assert!(time(&same, "foreign_removed", "default/theirs") > time(&same, "released", "old"));

    let roomier = queues(json!([limited("work", 3)]));
    let roomier = cluster.write("roomier.yaml", roomier["queues.yaml"].as_str().unwrap());
    let (_, other) = simulate(&cluster, &[&recording, "--queues", &roomier]);
    assert_eq!(time(&other, "allocated", "second"), time(&other, "ask_added", "second"));
    let again = time(&other, "released", "second") - time(&other, "allocated", "second");
    assert!((again - ran_for).abs() < 1e-6);
}

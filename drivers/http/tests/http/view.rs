use std::collections::BTreeMap;
use std::sync::{Arc, Barrier};
use std::time::SystemTime;

use longshore_engine::{AppSpec, AskSpec, AskStatus, Config, GangSpec, NodeSpec, TaskGroup};
use longshore_http::{Driver, Status, View};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Site, agent, column, config, cores, eventually, serve, start_engine};

#[test]
fn a_new_engine_replaces_the_cluster_and_keeps_the_counters() {
    let mut site = Site::new();
    site.node("old", 1);
    site.ask(&site.app("etl", "root.a"), "w", 1);
    let (old_engine, old_feed) = (Arc::clone(&site.engine), site.feed.clone());
    let latest = site.json("/api/v1/events")["latest"].as_u64().unwrap();

    site.replace_engine();
    site.node("new", 1);
    site.settle();
    old_engine.add_node(NodeSpec::new("late", cores(1))).unwrap();
    old_feed.events(old_engine.take_events());

    assert_eq!(column(&site.json("/api/v1/nodes")["items"], "name"), json!(["new"]));
    let overview = site.json("/api/v1/overview");
    assert_eq!([&overview["apps"]["live"], &overview["placed"]], [0, 1]);
    assert_eq!(
        column(&site.json(&format!("/api/v1/events?after={latest}"))["items"], "id"),
        json!([latest + 1, latest + 2])
    );
    assert_eq!(Arc::strong_count(&old_engine), 1);
}

#[test]
fn a_view_without_an_engine_is_empty_and_lets_the_last_one_go_unasked() {
    let site = Site::new();
    site.view.feed(SystemTime::now());
    eventually(|| Arc::strong_count(&site.engine) == 1);
    assert_eq!(site.json("/api/v1/queues")["total"], 0);
    assert_eq!(site.json("/api/v1/heatmap")["cells"], json!([]));
    assert_eq!(site.json("/debug/fullstatedump")["partitions"], json!([]));
    assert_eq!(["/metrics", "/ws/v1/config"].map(|route| site.get(route).status), [200, 503]);
}

#[test]
fn only_the_last_thousand_ended_apps_are_kept() {
    let site = Site::new();
    for number in 0..1010 {
        site.engine.remove_app(&site.app(&format!("a{number}"), "root.a"));
    }
    site.settle();
    assert_eq!(site.json("/api/v1/apps?state=ended")["total"], 1000);
    assert_eq!(site.json("/api/v1/overview")["apps"]["completed"], 1010);
    assert_eq!(
        ["a9", "a10"].map(|id| site.get(&format!("/api/v1/app?id={id}")).status),
        [404, 200]
    );
}

/// Meets the test once on entering `settings`, and once on leaving.
struct Stuck(Barrier);

impl Driver for Stuck {
    fn status(&self) -> Status {
        Status::default()
    }

    fn settings(&self) -> BTreeMap<String, String> {
        self.0.wait();
        self.0.wait();
        BTreeMap::new()
    }
}

#[test]
fn a_request_that_is_stuck_holds_up_neither_the_driver_nor_the_probes() {
    let driver = Arc::new(Stuck(Barrier::new(2)));
    let view = View::new(Arc::clone(&driver) as _);
    let (server, (engine, feed)) = (serve(&view, |_| {}), start_engine(&view, Config::default()));
    let get =
        |route: &str| agent().get(format!("http://{}{route}", server.address())).call().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| get("/debug/fullstatedump"));
        driver.0.wait();
        engine.add_node(NodeSpec::new("n", cores(1))).unwrap();
        let events = engine.take_events();
        // More than the backlog at which a driver waits for the view's own thread.
        feed.events(vec![events[1].clone(); 1 << 18]);
        feed.events(events);
        assert_eq!(get("/healthz").status(), 200);
        driver.0.wait();
    });
    let events: Value = get("/api/v1/events").body_mut().read_json().unwrap();
    assert_eq!(events["latest"], (1 << 18) + 2);
}

const RIVALS: &str = "
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        properties: {preemption.delay: 1s}
        queues: [{name: a, resources: {guaranteed: {vcore: 12}}}, {name: b}]
";

#[test]
fn the_books_agree_with_the_engine_whatever_happens() {
    let mut preempted = 0;
    for seed in 0..4 {
        let (site, random) = (Site::with(config(RIVALS), |_| {}), &mut StdRng::seed_from_u64(seed));
        let (engine, mut apps, mut asks) = (&site.engine, Vec::new(), Vec::new());
        for step in 0..400 {
            let (name, size) = (format!("x{step}"), cores(random.random_range(1..4)));
            let node = format!("n{}", random.random_range(0..4));
            // Calls on what has ended are refused, and those are part of the test.
            match (
                random.random_range(0..20),
                apps.choose(random),
                asks.choose(random),
                engine.node(&node),
            ) {
                (0..4, _, _, Err(_)) => site.node(&node, 6),
                (0, _, _, Ok(node)) => _ = engine.remove_node(&node),
                (1, _, _, Ok(node)) => drop(engine.set_foreign(&node, "other", size)),
                (2, Some(app), ..) => _ = engine.remove_app(app),
                (3, _, Some(ask), _) => drop(engine.resize_ask(ask, size)),
                (4..7, _, Some(ask), _) => _ = engine.finish_ask(ask),
                (9.., Some(_), ..) => {
                    let mut spec = AskSpec::new(name, size);
                    spec.task_group = random.random_bool(0.3).then(|| "w".into());
                    asks.extend(engine.add_ask(
                        apps[apps.len().saturating_sub(3)..].choose(random).unwrap(),
                        spec,
                    ));
                }
                _ => {
                    let mut spec =
                        AppSpec::new(name).in_queue(if step < 150 { "root.b" } else { "root.a" });
                    spec.gang = random
                        .random_bool(0.3)
                        .then(|| GangSpec::new(vec![TaskGroup::new("w", 2, size)]));
                    apps.extend(engine.add_app(spec));
                }
            }
            site.advance_to(step * 5);
            if step % 20 == 19 {
                assert_same_use(&site, seed);
                let pending = asks.iter().filter(|ask| ask.status() == AskStatus::Pending).count();
                assert_eq!(
                    site.json("/api/v1/overview")["asks"]["pending"],
                    pending,
                    "seed {seed}"
                );
            }
        }
        preempted += site.json("/api/v1/overview")["preempted"].as_u64().unwrap();
        apps.iter().for_each(|app| _ = engine.remove_app(app));
        site.settle();
        let root = site.json("/ws/v1/partition/default/queues");
        let left =
            ["allocatedResource", "pendingResource", "preemptingResource"].map(|key| root.get(key));
        assert_eq!(left, [None; 3], "seed {seed}");
    }
    assert!(preempted > 0);
}

fn assert_same_use(site: &Site, seed: u64) {
    let millicores = |amounts: &Value| amounts["cpu"].as_i64().unwrap_or(0) * 1000;
    for node in site.json("/api/v1/nodes")["items"].as_array().unwrap() {
        let used = site.engine.node(node["name"].as_str().unwrap()).unwrap().used();
        assert_eq!(
            millicores(&node["allocated"]) + millicores(&node["foreign"]),
            used.get("cpu"),
            "seed {seed}"
        );
    }
    for queue in site.json("/api/v1/queues")["items"].as_array().unwrap() {
        let used = site.engine.queue_usage(queue["path"].as_str().unwrap()).unwrap();
        assert_eq!(millicores(&queue["allocated"]), used.get("cpu"), "seed {seed}");
    }
}

//! What an operator asks of the dashboard, and the figures that must outlast an engine.

use std::time::Duration;

use longshore_engine::{AppSpec, AskSpec, ForeignSpec, NodeSpec, Time};
use serde_json::json;

use crate::metrics::scrape;
use crate::support::{ORIGIN, Site, column, config, cores, start_engine};

const QUEUES: &str = "partitions: [{queues: [{name: root, submitacl: '*', queues: \
    [{name: batch}, {name: web, resources: {guaranteed: {vcore: 2}}}]}]}]";

/// `etl` has run since 5 s, as a driver reports it at a start, and `shop` waits under its guarantee.
fn report_work(site: &Site) {
    site.node("n", 2);
    let mut etl = AppSpec::new("etl").in_queue("root.batch");
    (etl.recovered, etl.created) = (true, Some(Time::from_secs(3)));
    let mut task = AskSpec::new("task", cores(2));
    (task.bound_to, task.created, task.started) =
        (Some("n".into()), etl.created, Some(Time::from_secs(5)));
    site.engine.add_ask(&site.engine.add_app(etl).unwrap(), task).unwrap();
    site.ask(&site.app("shop", "root.web"), "server", 2);
}

fn contended() -> Site {
    let site = Site::with(config(QUEUES), |_| {});
    site.advance_to(100);
    report_work(&site);
    site
}

#[test]
fn ages_count_from_before_the_engine_was_built() {
    let site = contended();
    let (app, asks) = (site.json("/api/v1/app?id=etl"), site.json("/api/v1/asks?app=etl"));
    for item in [&app, &asks["items"][0]] {
        assert_eq!(
            ["submitted", "started"].map(|key| item[key].as_f64().unwrap() as u64 - ORIGIN),
            [3, 5]
        );
    }
}

#[test]
fn a_queue_is_starved_until_it_has_its_guarantee() {
    let site = contended();
    let starved = || column(&site.json("/api/v1/queues")["items"], "starved");
    assert_eq!(starved(), json!([false, false, true]));
    assert_eq!(scrape(&site)[r#"longshore_queue_starved{queue="root.web"}"#], 1.0);
    site.node("m", 2);
    site.ask(&site.engine.app("shop").unwrap(), "more", 2);
    assert_eq!(starved(), json!([false, false, false]));
}

#[test]
fn a_preemption_is_found_from_either_side_and_counts_once_after_a_rebuild() {
    let mut site = contended();
    site.advance_to(140);
    (site.engine, site.feed) = start_engine(&site.view, config(QUEUES));
    site.advance_to(141);
    report_work(&site);
    site.advance_to(180);
    assert_eq!(site.json("/api/v1/asks?app=etl")["items"][0]["state"], "preempting");

    for (query, total) in
        [("app=etl", 1), ("app=shop", 1), ("search=SERVER+", 1), ("app=sho", 0), ("search=x", 0)]
    {
        assert_eq!(site.json(&format!("/api/v1/preemptions?{query}"))["total"], total, "{query}");
    }
    let overview = site.json("/api/v1/overview");
    assert_eq!([&overview["preempted"], &overview["placed"]], [1, 1]);
    let lines = site.json("/api/v1/activity");
    let of_apps = lines.as_array().unwrap().iter().filter(|line| {
        ["app_added", "ask_added", "allocated", "preempting"]
            .map(Some)
            .contains(&line["event"]["event"].as_str())
    });
    assert_eq!(Vec::from_iter(of_apps.map(|line| &line["times"])), [1; 6]);
}

#[test]
fn a_count_of_events_is_whole_or_says_that_it_is_not() {
    let site = Site::new();
    let submit = |id, count| {
        let app = site.app(id, "root.a");
        (0..count)
            .for_each(|n| drop(site.engine.add_ask(&app, AskSpec::new(format!("w{n}"), cores(1)))));
        site.settle();
        let lines = site.json("/api/v1/activity");
        let line = lines
            .as_array()
            .unwrap()
            .iter()
            .find(|line| line["event"]["event"] == "ask_added")
            .unwrap();
        (line["times"].as_u64().unwrap(), line["is_cut"] == true)
    };
    assert_eq!(submit("small", 1320), (1320, false));
    assert!(matches!(submit("large", 50_001), (..=50_000, true)));
}

#[test]
fn nodes_are_found_by_free_room_and_list_what_runs_on_them() {
    let site = Site::new();
    site.node("a", 4);
    site.ask(&site.app("etl", "root.a"), "w", 3);
    site.engine
        .set_foreign(&site.engine.node("a").unwrap(), "ns/dns", ForeignSpec::from(cores(1)))
        .unwrap();
    site.node("b", 1);
    site.node("c", 2);
    let mut cordoned = NodeSpec::new("d", cores(9).with("hugepages-2Mi", 1 << 30));
    cordoned.schedulable = false;
    site.engine.add_node(cordoned).unwrap();
    site.settle();
    let names = |query| column(&site.json(&format!("/api/v1/{query}"))["items"], "name");
    assert_eq!(names("nodes?free=cpu"), json!(["c", "b"]));
    assert_eq!(names("nodes?from=b&to=c"), json!(["b", "c"]));
    assert_eq!([names("asks?node=a"), names("asks?node=b")], [json!(["w"]), json!([])]);
    assert_eq!(site.json("/api/v1/node?name=a")["foreign_pods"], json!({"ns/dns": {"cpu": 1}}));
}

#[test]
fn what_has_run_out_comes_first() {
    let site = Site::new();
    let slice = cores(1).with("nvidia.com/mig-1g.5gb", 1);
    site.engine
        .add_node(NodeSpec::new(
            "n",
            slice.clone().with("cpu", 4000).with("hugepages-2Mi", 1 << 30),
        ))
        .unwrap();
    site.engine.add_ask(&site.app("etl", "root.a"), AskSpec::new("w", slice)).unwrap();
    site.settle();
    for route in ["overview", "heatmap"] {
        assert_eq!(
            site.json(&format!("/api/v1/{route}"))["resources"],
            json!(["nvidia.com/mig-1g.5gb", "cpu", "hugepages-2Mi"])
        );
    }
}

#[test]
fn whatever_waits_has_a_start_or_the_reason_for_none() {
    for (estimate, outlook) in
        [(Some(600), "in 9 min"), (None, "unknown, as the work in its way has no estimate")]
    {
        let site = Site::new();
        site.node("n", 2);
        let mut task = AskSpec::new("w", cores(1));
        task.estimate = estimate.map(Duration::from_secs);
        site.engine.add_ask(&site.app("etl", "root.a"), task).unwrap();
        site.ask(&site.app("next", "root.a"), "w", 2);
        site.ask(&site.app("huge", "root.a"), "w", 3);
        let start = |id| site.json(&format!("/api/v1/app?id={id}"))["start"].take();
        assert_eq!(start("next"), "unknown until room is reserved for it");
        site.advance_to(60);
        assert_eq!(
            [start("next"), start("huge")],
            [outlook, "unknown, as no task's end would make room for it"]
        );
    }
}

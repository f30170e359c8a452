use std::io::{BufRead, BufReader};

use longshore_engine::AskSpec;
use serde_json::{Value, json};

use crate::sample;
use crate::support::{Site, agent, column, cores, eventually};

/// The lines after the first.
pub fn stream(site: &Site, query: &str) -> impl Iterator<Item = std::io::Result<Value>> + use<> {
    let request = agent().get(site.url(&format!("/ws/v1/events/stream?{query}")));
    let reply = request.header("accept-encoding", "gzip").call().unwrap();
    let lines = BufReader::new(reply.into_body().into_reader()).lines();
    let mut lines = lines.map(|line| Ok(serde_json::from_str::<Value>(&line?)?));
    assert_eq!(lines.next().unwrap().unwrap()["InstanceUUID"].as_str().unwrap().len(), 36);
    lines
}

#[test]
fn batches_of_any_size_give_each_record_once() {
    let site = sample::site();
    let whole = site.json("/ws/v1/events/batch");
    let records = whole["EventRecords"].as_array().unwrap();
    assert_eq!(whole["HighestID"], records.len() - 1);
    let page = |start| {
        site.json(&format!("/ws/v1/events/batch?start={start}&count=3"))["EventRecords"].take()
    };
    let paged =
        (0..records.len()).step_by(3).flat_map(|start| page(start).as_array().unwrap().clone());
    assert_eq!(&paged.collect::<Vec<_>>(), records);
    assert_eq!(page(records.len()), json!(null));
}

#[test]
fn a_stream_gives_the_past_that_was_asked_for_and_then_what_happens() {
    let site = Site::new();
    site.node("early", 1);
    site.node("n", 1);
    let ask = site.ask(&site.app("etl", "root.a"), "w", 1);
    let past = site.json("/ws/v1/events/batch")["EventRecords"].as_array().unwrap().clone();
    let mut lines = stream(&site, "count=2").map(Result::unwrap);
    assert_eq!(lines.by_ref().take(2).collect::<Vec<_>>(), past[past.len() - 2..]);
    site.engine.finish_ask(&ask);
    site.settle();
    let release = lines.next().unwrap();
    assert_eq!(
        [&release["type"], &release["eventChangeType"], &release["eventChangeDetail"]],
        [2, 3, 500]
    );
    assert_eq!(release["resource"], json!({"resources": {"vcore": {"value": 1000}}}));
}

#[test]
fn streams_are_capped_and_a_closed_one_gives_up_its_place() {
    let site = Site::new();
    let mut streams: Vec<_> = (0..32).map(|_| stream(&site, "")).collect();
    let status = || agent().get(site.url("/ws/v1/events/stream")).call().unwrap().status();
    assert_eq!(status(), 503);
    streams.pop();
    eventually(|| status() == 200);
}

#[test]
fn old_events_are_forgotten_and_a_stream_that_misses_some_is_cut_off() {
    let site = Site::new();
    let mut lines = stream(&site, "");
    let specs: Vec<_> =
        (0..51_000).map(|number| AskSpec::new(format!("w{number}"), cores(1))).collect();
    site.engine.add_asks(&site.app("flood", "root.a"), &specs);
    site.feed.events(site.engine.take_events());
    assert!(lines.next().unwrap().is_err());

    let oldest = site.json("/api/v1/events?after=0&limit=1");
    assert_eq!(
        oldest["latest"].as_u64().unwrap() - oldest["items"][0]["id"].as_u64().unwrap(),
        49_999
    );
    let batch = site.json("/ws/v1/events/batch?start=0");
    assert!(batch["LowestID"].as_u64() > Some(1000) && batch["EventRecords"].is_null());
}

#[test]
fn our_own_route_gives_the_newest_events_or_those_after_one() {
    let site = Site::new();
    ["a", "b", "c"].iter().for_each(|name| site.node(name, 1));
    site.settle();
    let nodes = |query| {
        column(&column(&site.json(&format!("/api/v1/events?{query}"))["items"], "event"), "node")
    };
    assert_eq!(nodes("limit=2"), json!(["b", "c"]));
    assert_eq!(nodes("after=1&limit=2"), json!(["a", "b"]));
    assert_eq!(nodes("after=4"), json!([]));
}

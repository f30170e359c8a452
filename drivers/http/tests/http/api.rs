use longshore_engine::{AppSpec, GangSpec, NodeUpdate, TaskGroup};
use serde_json::{Value, json};

use crate::sample;
use crate::support::{ORIGIN, Site, column, cores};

#[test]
fn the_overview_adds_up_the_cluster() {
    let overview = sample::site().json("/api/v1/overview");
    assert_eq!(overview["now"], ORIGIN + 63);
    let cpu =
        ["capacity", "allocated", "foreign", "pending"].map(|key| overview[key]["cpu"].as_f64());
    assert_eq!(cpu, [24.0, 7.0, 0.25, 12.0].map(Some));
    let apps =
        json!({"live": 3, "waiting": 2, "running": 2, "completed": 1, "failed": 0, "rejected": 1});
    assert_eq!(overview["apps"], apps);
    assert_eq!(overview["asks"], json!({"running": 3, "pending": 2, "placeholders": 2}));
}

#[test]
fn queues_come_depth_first_with_the_figures_of_their_subtrees() {
    let site = Site::new();
    site.node("n", 4);
    site.ask(&site.app("one", "root.a.x"), "w", 3);
    site.ask(&site.app("two", "root.a-b"), "w", 2);
    let queues = &site.json("/api/v1/queues")["items"];
    assert_eq!(column(queues, "path"), json!(["root", "root.a", "root.a.x", "root.a-b"]));
    assert_eq!(column(queues, "allocated"), json!([{"cpu": 3}, {"cpu": 3}, {"cpu": 3}, {}]));
    assert_eq!(column(queues, "waiting_apps"), json!([1, 0, 0, 1]));
    assert_eq!((&queues[0]["max"], &queues[1]["origin"]), (&json!({"cpu": 4}), &json!("created")));
    assert_eq!(column(&site.json("/api/v1/apps?queue=root.a")["items"], "id"), json!(["one"]));
}

#[test]
fn apps_are_filtered_and_paged_with_the_waiting_ones_first() {
    let site = sample::site();
    let ids = |query| column(&site.json(&format!("/api/v1/apps?{query}"))["items"], "id");
    assert_eq!(
        ids("state=all"),
        json!(["app-running", "app-pending", "app-gang", "app-completed", "app-rejected"])
    );
    assert_eq!(ids("queue=root.eng"), json!(["app-running", "app-gang"]));
    assert_eq!(ids("state=waiting&search=BOB"), json!(["app-pending"]));
    assert_eq!(ids("state=rejected"), json!(["app-rejected"]));
    assert_eq!(ids("offset=1&limit=1"), json!(["app-pending"]));
    assert_eq!(site.json("/api/v1/apps?offset=9"), json!({"total": 3, "offset": 9, "items": []}));
    let asks = &site.json("/api/v1/asks?app=app-running")["items"];
    assert_eq!(column(asks, "node"), json!([null, "node-2", "node-3"]));
    assert_eq!(asks[0]["reason"], site.json("/api/v1/app?id=app-running")["reason"]);
}

#[test]
fn a_gang_waits_for_all_its_placeholders_before_any_member_has_asked() {
    let site = Site::new();
    site.node("n", 2);
    let mut spec = AppSpec::new("train");
    spec.gang = Some(GangSpec::new(vec![TaskGroup::new("w", 3, cores(1))]));
    site.engine.add_app(spec).unwrap();
    site.settle();
    let app = site.json("/api/v1/app?id=train");
    assert_eq!((&app["waiting"], &app["pending"]), (&json!(true), &json!({"cpu": 3})));
    assert!(app["reason"].as_str().unwrap().starts_with("its gang needs 3 of w"), "{app}");
    site.node("m", 1);
    site.settle();
    let app = site.json("/api/v1/app?id=train");
    assert_eq!(
        [&app["waiting"], &app["pending"], &app["placeholders"]],
        [&json!(false), &json!({}), &json!(3)]
    );
}

#[test]
fn a_heat_map_merges_runs_of_nodes_that_can_then_be_listed() {
    let site = Site::new();
    site.node("n4", 4);
    site.ask(&site.app("etl", "root.a"), "w", 1);
    (0..4).for_each(|number| site.node(&format!("n{number}"), 4));
    let (node, mut cordon) = (site.engine.node("n0").unwrap(), NodeUpdate::default());
    cordon.schedulable = Some(false);
    site.engine.update_node(&node, cordon).unwrap();
    site.engine.set_foreign(&node, "other", cores(4)).unwrap();
    site.settle();
    let map = site.json("/api/v1/heatmap?cells=3");
    assert_eq!((&map["nodes_per_cell"], &map["resources"]), (&json!(2), &json!(["cpu"])));
    assert_eq!(
        map["cells"][0],
        json!({"first": "n0", "last": "n1", "nodes": 2, "cordoned": 1, "used": [0.5]})
    );
    assert_eq!(column(&map["cells"], "used"), json!([[0.5], [0.0], [0.25]]));
    assert_eq!(
        column(&site.json("/api/v1/nodes?offset=2&limit=2")["items"], "name"),
        json!(["n2", "n3"])
    );
    assert_eq!(site.json("/api/v1/nodes?search=4")["items"][0]["tasks"], 1);
}

#[test]
fn a_bad_argument_is_named() {
    let site = Site::new();
    for (route, part) in [
        ("apps?limit=1001", "limit must be from 1 to 1000"),
        ("apps?state=asleep", "state must be"),
        ("nodes?offset=x", "offset"),
        ("heatmap?cells=0", "cells must be from 1 to 4096"),
        ("explain", "name"),
    ] {
        let (status, message) = site.failure(&format!("/api/v1/{route}"));
        assert!(status == 400 && message.contains(part), "{route}: {status} {message}");
    }
}

#[test]
fn shadow_findings_are_the_drivers() {
    let site = Site::new();
    assert_eq!(site.get("/api/v1/shadow").status, 404);
    *site.script.findings.lock().unwrap() = Some(json!({"findings": []}));
    assert_eq!(site.json("/api/v1/shadow"), json!({"findings": []}));
}

#[test]
fn every_route_answers_as_the_openapi_document_says() {
    let site = sample::site();
    *site.script.findings.lock().unwrap() = Some(json!({}));
    let document = site.json("/api/v1/openapi.json");
    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 16);
    for (path, item) in paths {
        let parameters = item["get"]["parameters"].as_array().into_iter().flatten();
        let needed = parameters.filter(|parameter| parameter["required"] == true);
        let subject = if path.ends_with("/node") { "node-1" } else { "app-running" };
        let query: String = needed
            .map(|parameter| format!("{}={subject}&", parameter["name"].as_str().unwrap()))
            .collect();
        let schema = &item["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        assert!(conforms(&site.json(&format!("{path}?{query}")), schema, &document), "{path}");
    }
    let overview = json!({"$ref": "#/components/schemas/Overview"});
    assert!(!conforms(&site.json("/api/v1/apps"), &overview, &document));
}

/// The part of JSON Schema that the document uses. A field that it does not list is a fault.
fn conforms(value: &Value, schema: &Value, document: &Value) -> bool {
    let fits = |value, schema| conforms(value, schema, document);
    if let Some(target) = schema["$ref"].as_str() {
        return fits(value, document.pointer(&target[1..]).expect(target));
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().any(|choice| fits(value, choice));
    }
    let allows = |kind: &str| {
        schema["type"] == kind
            || schema["type"].as_array().is_some_and(|all| all.contains(&kind.into()))
    };
    match value {
        Value::Null => allows("null"),
        Value::Bool(_) => allows("boolean"),
        Value::Number(number) => allows("number") || (allows("integer") && !number.is_f64()),
        Value::String(_) => {
            allows("string") && schema["enum"].as_array().is_none_or(|all| all.contains(value))
        }
        Value::Array(items) => {
            allows("array") && items.iter().all(|item| fits(item, &schema["items"]))
        }
        Value::Object(fields) => {
            let mut required = schema["required"].as_array().into_iter().flatten();
            let is_listed = |(name, field)| match (
                schema.get("properties"),
                schema.get("additionalProperties"),
            ) {
                (Some(listed), _) => {
                    listed.get::<&String>(name).is_some_and(|schema| fits(field, schema))
                }
                (None, any) => any.is_none_or(|schema| fits(field, schema)),
            };
            allows("object")
                && required.all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields.iter().all(is_listed)
        }
    }
}

#[test]
fn the_manual_lists_our_routes_and_yunikorns_that_it_lists_answer() {
    let (site, manual) = (sample::site(), include_str!("../../../../docs/http.md"));
    let quoted: Vec<_> = manual.split('`').skip(1).step_by(2).collect();
    for path in site.json("/api/v1/openapi.json")["paths"].as_object().unwrap().keys() {
        assert!(quoted.contains(&path.as_str()), "{path}");
    }
    let values = [
        ("P/", "/ws/v1/partition/default/"),
        ("{queue}", "root.ops"),
        ("{state}", "active"),
        ("{id}", "app-pending"),
        ("{node}", "node-1"),
        ("{user}", "alice"),
        ("{group}", "dev"),
    ];
    let routes = quoted.iter().filter(|text| text.starts_with("P/") || text.starts_with("/ws/v1/"));
    for route in routes.filter(|route| !route.ends_with("stream") && !route.ends_with("default")) {
        let route =
            values.iter().fold(route.to_string(), |route, (from, to)| route.replace(from, to));
        assert_eq!(site.get(&route).status, 200, "{route}");
    }
}

#[test]
fn domains_are_whole_paths_with_their_use() {
    let site = Site::new();
    assert_eq!(site.json("/api/v1/domains")["total"], 0);
    site.engine.set_topology(&["block".into(), "rack".into()]).unwrap();
    site.node("unlabelled", 1);
    for (name, block) in [("n0", "b0"), ("n1", "b1"), ("n2", "b1")] {
        let mut node = longshore_engine::NodeSpec::new(name, cores(4));
        node.labels = [("block".into(), block.into()), ("rack".into(), "r0".into())].into();
        site.engine.add_node(node).unwrap();
    }
    site.ask(&site.app("a", "root.q"), "x", 3);
    assert_eq!(site.json("/api/v1/overview")["levels"], json!(["block", "rack"]));
    let racks = site.json("/api/v1/domains")["items"].take();
    assert_eq!(column(&racks, "path"), json!([["b0", "r0"], ["b1", "r0"]]));
    assert_eq!(column(&racks, "capacity"), json!([{"cpu": 4}, {"cpu": 8}]));
    assert_eq!(column(&racks, "used"), json!([{"cpu": 3}, {}]));
    assert_eq!(
        column(&site.json("/api/v1/domains?level=block")["items"], "path"),
        json!([["b0"], ["b1"]])
    );
    assert_eq!(
        site.failure("/api/v1/domains?level=row"),
        (400, "the network has no level \"row\"".into())
    );
}

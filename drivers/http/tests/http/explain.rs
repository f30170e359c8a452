use longshore_http::Obstacle;
use serde_json::{Value, json};

use crate::sample;
use crate::support::{Site, column};

fn explain(site: &Site, name: &str) -> Value {
    site.json(&format!("/api/v1/explain?name={name}"))
}

#[test]
fn an_app_its_pod_and_its_ask_all_get_the_engines_text() {
    let site = Site::new();
    site.node("n", 4);
    site.pod(&site.app("hog", "root.a"), "ns/hog-0", 3);
    let waiting = site.pod(&site.app("etl", "root.a"), "default/w", 3);
    let text = site.engine.snapshot().explain(&waiting).unwrap().to_string();
    for (name, kind) in
        [("etl", "app"), ("default/w", "pod"), ("w", "pod"), ("etl/default/w", "ask")]
    {
        let answer = explain(&site, name);
        assert_eq!([&answer["kind"], &answer["reason"], &answer["app"]], [kind, &text, "etl"]);
        assert_eq!(answer["explanation"]["wait"]["kind"], "nodes");
    }
    let running = explain(&site, "ns/hog-0");
    assert_eq!(
        [&running["waiting"], &running["node"], &running["reason"]],
        [&json!(false), &json!("n"), &json!(null)]
    );
}

#[test]
fn a_pod_that_the_engine_never_saw_gets_the_drivers_reason() {
    let site = Site::new();
    site.script.obstacles.lock().unwrap().push(Obstacle::new(
        "ns/w",
        Some("etl".into()),
        "it is gated",
    ));
    assert_eq!(explain(&site, "ns/w")["reason"], "it is gated");
    assert_eq!(explain(&site, "etl")["reason"], "pod ns/w: it is gated");
    site.app("etl", "root.a");
    site.settle();
    assert_eq!(explain(&site, "etl")["waiting"], true);
    assert_eq!(column(&site.json("/api/v1/obstacles")["items"], "pod"), json!(["ns/w"]));
}

#[test]
fn an_app_that_has_ended_says_how() {
    let site = sample::site();
    assert_eq!(explain(&site, "app-completed")["state"], "Completed");
    let rejected = explain(&site, "app-rejected");
    assert!(
        rejected["waiting"] == false
            && rejected["reason"].as_str().unwrap().contains("root.missing"),
        "{rejected}"
    );
}

#[test]
fn a_scheduler_that_is_not_ready_does_not_deny_that_a_pod_exists() {
    let site = Site::new();
    let ask = || site.failure("/api/v1/explain?name=ns/w");
    assert_eq!(ask(), (404, r#"there is no app or pod "ns/w""#.to_owned()));
    site.script.status.lock().unwrap().unready = Some("listing pods".to_owned());
    assert_eq!(ask(), (503, "the scheduler is not ready: listing pods".to_owned()));
}

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use longshore_engine::{AskSpec, NodeSpec, Resources};

use crate::sample;
use crate::support::{Site, cores, verdict};

/// Each series with its value. What Prometheus would refuse fails the test.
pub fn scrape(site: &Site) -> BTreeMap<String, f64> {
    let (mut families, mut family, mut all) = (BTreeSet::new(), "", BTreeMap::new());
    let text = site.get("/metrics").body;
    for line in text.split_terminator('\n') {
        assert!(!line.contains(char::is_control), "{line:?}");
        if let Some(declared) = line.strip_prefix("# TYPE ") {
            family = declared.split_once(' ').unwrap().0;
            assert!(
                family.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c)),
                "{line}"
            );
            assert!(families.insert(family), "{line} twice");
        } else if !line.starts_with("# HELP ") {
            let (series, value) = line.rsplit_once(' ').unwrap();
            let unescaped = series.replace(r"\\", "").replace("\\\"", "");
            assert!(series.starts_with(family) && !unescaped.contains('\\'), "{line}");
            assert_eq!(
                unescaped.matches('"').count(),
                2 * unescaped.matches("=\"").count(),
                "{line}"
            );
            assert!(
                all.insert(series.to_owned(), value.parse().unwrap()).is_none(),
                "{line} twice"
            );
        }
    }
    all
}

#[test]
fn series_have_the_clusters_figures() {
    let site = sample::site();
    site.script.status.lock().unwrap().audit = Some(verdict(2));
    site.feed.round(Duration::from_millis(5), 0);
    let all = scrape(&site);
    for (series, value) in [
        (r#"yunikorn_queue_resource{queue="root.eng",resource="vcore",state="allocated"}"#, 7000.0),
        (r#"yunikorn_queue_resource{queue="root",resource="nvidia.com/gpu",state="max"}"#, 2.0),
        (r#"yunikorn_queue_app{queue="root.ops",state="accepted"}"#, 1.0),
        (r#"yunikorn_queue_app_total{queue="root.ops",state="completed"}"#, 1.0),
        (r#"yunikorn_root_ops_queue_container{state="released"}"#, 1.0),
        (r#"yunikorn_scheduler_application_submission_total{result="new"}"#, 5.0),
        (r#"yunikorn_scheduler_vcore_node_usage_total{range="(30%,40%]"}"#, 2.0),
        (r#"yunikorn_scheduler_scheduling_cycle_milliseconds_bucket{le="0.001"}"#, 0.0),
        (r#"yunikorn_scheduler_scheduling_cycle_milliseconds_bucket{le="0.01"}"#, 1.0),
        ("yunikorn_scheduler_scheduling_latency_milliseconds_count", 0.0),
        (r#"longshore_queue_longest_wait_seconds{queue="root.ops"}"#, 63.0),
        ("longshore_snapshot_age_seconds", 0.0),
        ("longshore_audit_passed", 0.0),
        ("longshore_audit_violations", 2.0),
        ("longshore_binds_total", 7.0),
    ] {
        assert_eq!(all.get(series), Some(&value), "{series}");
    }
}

#[test]
fn a_wait_is_counted_when_it_ends() {
    let site = Site::new();
    site.ask(&site.app("etl", "root.a"), "w", 1);
    site.advance_to(20);
    assert_eq!(scrape(&site)["longshore_ask_wait_seconds_count"], 0.0);
    site.node("n", 1);
    site.settle();
    let all = scrape(&site);
    assert_eq!(
        ["15", "60", "+Inf"]
            .map(|bound| all[&format!("longshore_ask_wait_seconds_bucket{{le=\"{bound}\"}}")]),
        [0.0, 1.0, 1.0]
    );
    assert_eq!(all["longshore_app_wait_seconds_sum"], 20.0);
}

#[test]
fn a_lost_race_is_a_conflict_and_is_remembered_past_its_engine() {
    let mut site = Site::new();
    site.node("n", 1);
    let ask = site.engine.add_ask(&site.app("etl", "root.a"), AskSpec::new("w", cores(1))).unwrap();
    let late = site.engine.snapshot().propose(&ask).unwrap();
    site.settle();
    site.engine.commit(&late).unwrap_err();
    site.replace_engine();
    assert_eq!(scrape(&site)["longshore_commit_conflicts_total"], 1.0);
}

#[test]
fn hostile_names_stay_text_and_stay_apart() {
    let site = Site::new();
    let capacity: Resources =
        [("<script>\"} 1\n\u{1b}", 1), ("a\n", 2), ("a\\n", 3), ("a\t", 4)].into_iter().collect();
    site.engine.add_node(NodeSpec::new("n", capacity)).unwrap();
    site.settle();
    let all = scrape(&site);
    let max = |label| {
        all[&format!(r#"yunikorn_queue_resource{{queue="root",resource="{label}",state="max"}}"#)]
    };
    assert_eq!([r#"<script>\"} 1\\n\\u{1b}"#, r"a\\n", r"a\\\\n"].map(max), [1.0, 2.0, 3.0]);
}

#[test]
fn queues_whose_metric_names_collide_share_one_family() {
    let site = Site::new();
    site.node("n", 2);
    site.ask(&site.app("one", "root.a-b"), "w", 1);
    site.ask(&site.app("two", "root.a.b"), "w", 1);
    assert_eq!(scrape(&site)[r#"yunikorn_root_a_b_queue_container{state="allocated"}"#], 2.0);
}

#[test]
fn users_cannot_make_series_without_end() {
    let site = Site::new();
    site.node("n", 1);
    let submit = |numbers: std::ops::Range<usize>| {
        for number in numbers {
            let app = site.app(&format!("a{number}"), &format!("root.q{number}"));
            let request = Resources::new().with(&format!("made-up-{number}"), 1);
            site.engine.add_ask(&app, AskSpec::new("w", request)).unwrap();
        }
        site.feed.events(site.engine.take_events());
        scrape(&site)
    };
    let (before, after) = (submit(0..1000), submit(1000..1100));
    assert_eq!(before.len(), after.len());
    assert_eq!(after["longshore_queues_without_metrics"], 101.0);
}

use std::time::Duration;

use longshore_engine::{Config, NameMatch, QueueSource};
use longshore_formats::Options;

use crate::support::*;

/// One property a line, from line 2.
fn xml(properties: &[(&str, &str)]) -> String {
    let property = |(name, value): &(&str, &str)| {
        format!(
            "<property><name>yarn.scheduler.capacity.{name}</name><value>{value}</value></property>\n"
        )
    };
    format!(
        "<configuration>\n{}</configuration>",
        properties.iter().map(property).collect::<String>()
    )
}

fn config(properties: &[(&str, &str)]) -> Config {
    loaded(&xml(properties)).workload.config.unwrap()
}

#[test]
fn percentages_and_weights_become_fractions_of_the_whole_cluster() {
    let config = config(&[
        ("root.queues", "a, b"),
        ("root.a.capacity", "50"),
        ("root.a.maximum-capacity", "80"),
        ("root.a.queues", "x,y"),
        ("root.a.x.capacity", "1w"),
        ("root.a.y.capacity", "3w"),
        ("root.a.y.maximum-capacity", "50"),
        ("root.b.capacity", "50"),
        ("root.b.maximum-capacity", "-1"),
    ]);
    let [a, b] = &config.root.children[..] else { panic!() };
    let shares = [a, &a.children[0], &a.children[1], b]
        .map(|q| (q.guaranteed_fraction.unwrap(), q.max_fraction));
    assert_eq!(shares, [(0.5, Some(0.8)), (0.125, Some(0.8)), (0.375, Some(0.4)), (0.5, None)]);
    assert!(config.root.submit_acl.everyone && !config.preemption);
    let nested = config.placement_rules[1].parent.as_ref().unwrap();
    assert_eq!(nested.source, QueueSource::Fixed("root.a".into()));
}

#[test]
fn absolute_capacities_acls_limits_and_mappings_are_carried_over() {
    let config = config(&[
        ("root.queues", "a"),
        ("root.acl_submit_applications", " "),
        ("root.a.capacity", "[memory=2048,vcores=2,yarn.io/gpu=1]"),
        ("root.a.acl_submit_applications", "ann,raj ops"),
        ("root.a.maximum-applications", "7"),
        ("root.a.auto-queue-creation-v2.enabled", "true"),
        ("user.max-parallel-apps", "2"),
        ("queue-mappings", "g:ops:a.%user"),
        ("queue-mappings-override.enable", "true"),
    ]);
    let a = &config.root.children[0];
    assert_eq!(a.guaranteed.to_string(), "cpu=2, memory=2Gi, nvidia.com/gpu=1");
    assert!(!config.root.submit_acl.everyone && a.submit_acl.groups == ["ops"] && a.parent);
    assert_eq!((a.max_applications, config.root.limits[0].max_applications), (Some(7), Some(2)));
    let rule = &config.placement_rules[0];
    assert!(rule.create && rule.source == QueueSource::User);
    assert_eq!(rule.filter.groups, NameMatch::names(vec!["ops".into()]));
}

#[test]
fn what_is_not_carried_over_is_listed() {
    let text =
        xml(&[("root.queues", "a"), ("root.a.capacity", "100"), ("root.a.state", "STOPPED")]);
    assert_warned(&loaded(&text), "in:4: not carried over from YARN: root.a.state");
}

#[test]
fn a_bad_property_is_refused_on_its_line() {
    let two = |a, b| xml(&[("root.queues", "a,b"), ("root.a.capacity", a), ("root.b.capacity", b)]);
    assert_refused(two("60", "60"), 2, "add up to 120%");
    assert_refused(two("50", "NaN"), 4, "cannot be `NaN`");
    assert_refused(
        xml(&[("root.queues", "a"), ("queue-mappings", "u:ann:b")]),
        3,
        "does not exist",
    );
    assert_refused("<configuration>\n<property>\n</configuration>", 3, "invalid XML");
}

const JOBS: &str = r#"{"job.id": "j", "job.start.ms": 1500, "job.queue.name": "q", "job.user": "ann",
 "job.tasks": [
  {"container.host": "/rack/h", "container.start.ms": 2000, "container.end.ms": 5000},
  {"count": 2, "container.duration.ms": 10, "container.memory-mb": 512, "container.priority": 1}]}
{"job.start.ms": 0, "job.tasks": [{"container.duration.ms": 1}]}"#;

#[test]
fn an_sls_job_is_an_app_and_each_container_an_ask() {
    let loaded = loaded(JOBS);
    let expected = ["0 h", "0 job-1/container-0", "1.5 j/container-1*2", "1.5 j/container-0"];
    assert_eq!(outline(&loaded), expected);
    let tasks = tasks(&loaded);
    assert_eq!(tasks[1].ask.request.to_string(), "cpu=1, memory=512Mi");
    assert_eq!(tasks[2].run_for, Some(Duration::from_secs(3)));
    assert!(app(tasks[2]).user == "ann" && app(tasks[2]).queue.as_deref() == Some("q"));
}

#[test]
fn an_sls_node_file_replaces_the_hosts_of_the_jobs() {
    let rack = r#"{"rack": "r", "nodes": [{"node": "a", "vcores": 6}]}"#;
    let loaded = loaded_with(&[JOBS, rack], Options::default());
    let sizes: Vec<String> = nodes(&loaded).iter().map(|node| node.capacity.to_string()).collect();
    assert_eq!(sizes, ["cpu=6, memory=10Gi"]);
}

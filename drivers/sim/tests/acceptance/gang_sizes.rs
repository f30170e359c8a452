//! YUNIKORN-3329: members times their size wraps around, or two names for one resource overwrite
//! each other. Such a gang must be refused, with the field named.

use longshore_engine::{AppSpec, Error, EventKind, GangSpec, Resources, TaskGroup};
use longshore_formats::{Options, Source, load};

use crate::cluster::{Cluster, cores};

const EXABYTE: i64 = 1_000_000_000_000_000_000;

/// Task groups as JSON, and a word that the refusal must have.
const ABSURD: [(&str, &str); 5] = [
    (r#"[{"name": "a", "minMember": 2000000000, "minResource": {"cpu": "5000000"}}]"#, "minMember"),
    (r#"[{"name": "a", "minMember": 1000000, "minResource": {"memory": "1P"}}]"#, "minResource"),
    (
        r#"[{"name": "a", "minMember": 1, "minResource": {"memory": "5E"}}, {"name": "b", "minMember": 1, "minResource": {"memory": "5E"}}]"#,
        "memory",
    ),
    (r#"[{"name": "a", "minMember": 1, "minResource": {"cpu": "-1"}}]"#, "cpu"),
    (r#"[{"name": "a", "minMember": 1, "minResource": {"cpu": "1", "vcore": "2"}}]"#, "vcore"),
];

#[track_caller]
fn assert_refused(text: String, line: u32, field: &str) {
    let source = Source::from_bytes("gang.yaml", text.into());
    let message = load(vec![source], Options::default()).unwrap_err().to_string();
    assert!(message.contains(&format!("gang.yaml:{line}")) && message.contains(field), "{message}");
}

#[test]
fn absurd_gang_in_a_scenario_is_an_input_error() {
    for (groups, field) in ABSURD {
        let text = format!("steps:\n  - {{at: 0s, addApp: {{id: a, gang: {{groups: {groups}}}}}}}");
        assert_refused(text, 2, field);
    }
}

#[test]
fn absurd_gang_on_a_pod_is_an_input_error() {
    for (groups, field) in ABSURD {
        let text = format!(
            "apiVersion: v1
kind: Pod
metadata:
  name: pod
  annotations:
    yunikorn.apache.org/task-groups: '{groups}'
spec:
  containers: [{{name: main}}]"
        );
        assert_refused(text, 6, field);
    }
}

#[test]
fn absurd_gang_is_refused_by_the_engine_and_changes_nothing() {
    let memory = |bytes| Resources::new().with(Resources::MEMORY, bytes);
    let group = TaskGroup::new;
    for (groups, named) in [
        (vec![group("a", 2_000_000_000, cores(5_000_000))], "minMember"),
        (vec![group("a", 1_000_000, memory(EXABYTE / 1000))], "minMember times minResource"),
        (vec![group("a", 1, memory(5 * EXABYTE)), group("b", 1, memory(5 * EXABYTE))], "memory"),
        (vec![group("a", 1, cores(-1))], "cpu"),
    ] {
        let mut cluster = Cluster::new();
        let mut app = AppSpec::new("gang").in_queue("root.new");
        app.gang = Some(GangSpec::new(groups));
        let error = cluster.engine.add_app(app).unwrap_err();
        assert!(matches!(&error, Error::Invalid { field, .. } if field.contains(named)), "{error}");

        cluster.settle();
        let kinds: Vec<_> = cluster.events.iter().map(|event| &event.kind).collect();
        assert!(matches!(kinds[..], [EventKind::Config { .. }, EventKind::AppRejected { .. }]));
    }
}

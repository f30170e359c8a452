use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use longshore_engine::{AppOrder, Config, NameMatch, NodePolicy, PreemptionPolicy, QueueSource};
use longshore_formats::{Dialect, Options, QueueFile, Severity, load, read_queues};

use crate::support::*;

fn read(text: &str, dialect: Dialect) -> QueueFile {
    read_queues(source("q", text), dialect)
}

#[track_caller]
fn config(text: &str) -> Config {
    let mut file = read(text, Dialect::Longshore);
    assert!(!file.has_errors(), "{:#?}", file.diagnostics);
    file.partitions.remove(0).1
}

fn under_root(queues: &str) -> String {
    format!("partitions: [{{queues: [{{name: root, queues: [{queues}]}}]}}]")
}

fn with_rule(rule: &str) -> String {
    let queues = "[{name: leaf}, {name: top, parent: true}, {name: mid, queues: [{name: x}]}]";
    format!("partitions: [{{placementrules: [{rule}], queues: {queues}}}]")
}

#[test]
fn every_key_reaches_the_configuration() {
    let config = config(
        "partitions:
  - nodesortpolicy: {type: binpacking, resourceweights: {vcore: 4}}
    preemption: {enabled: false, quotapreemptionenabled: true}
    limits: [{users: ['*'], maxapplications: 9}]
    placementrules:
      - name: user
        create: true
        filter: {type: deny, users: ['^svc-'], groups: [a, b]}
        parent: {name: fixed, value: ML}
    queues:
      - name: root
        queues:
          - name: ml
            parent: true
            submitacl: ann,raj ops
            adminacl: ' *'
            maxapplications: 5
            resources: {guaranteed: {vcore: 500m}, max: {memory: 1Gi, nvidia.com/gpu: 0}}
            childtemplate: {maxapplications: 2, resources: {max: {vcore: 1}}}
            limits: [{groups: [ops], maxresources: {pods: 3}}]
            properties:
              application.sort.policy: fair
              application.sort.priority: Disabled
              priority.policy: fence
              priority.offset: -5
              preemption.policy: fence
              preemption.delay: 1m30s
              preemption.withinqueue: enabled
              quota.preemption.delay: 5m",
    );
    assert_eq!(config.node_policy, NodePolicy::BinPacking);
    assert_eq!(config.node_weights, [("cpu".into(), 4.0)]);
    assert!(!config.preemption && config.quota_preemption);
    assert_eq!(config.root.limits[0].max_applications, Some(9));
    let rule = &config.placement_rules[0];
    assert!(rule.create && rule.filter.deny && rule.source == QueueSource::User);
    assert_eq!(rule.filter.users, NameMatch::pattern("^svc-").unwrap());
    assert_eq!(rule.filter.groups, NameMatch::names(vec!["a".into(), "b".into()]));
    assert_eq!(rule.parent.as_ref().unwrap().source, QueueSource::Fixed("ml".into()));

    let ml = &config.root.children[0];
    assert_eq!(format!("{}; {}", ml.guaranteed, ml.max), "cpu=0.5; memory=1Gi, nvidia.com/gpu=0");
    assert!(ml.submit_acl.users == ["ann", "raj"] && ml.submit_acl.groups == ["ops"]);
    assert!(ml.admin_acl.everyone && !config.root.submit_acl.everyone);
    assert_eq!((ml.max_applications, ml.limits[0].max.get("pods")), (Some(5), Some(3)));
    let template = ml.child_template.as_ref().unwrap();
    assert_eq!((template.max_applications, template.max.get("cpu")), (Some(2), Some(1000)));
    let set = &ml.properties;
    assert_eq!((set.app_order, set.sort_by_priority), (Some(AppOrder::Fair), Some(false)));
    assert_eq!((set.priority_fence, set.priority_offset), (true, -5));
    assert_eq!(set.preemption_policy, Some(PreemptionPolicy::Fence));
    assert_eq!(set.preemption_delay, Some(Duration::from_secs(90)));
    assert_eq!(set.quota_preemption_delay, Some(Duration::from_secs(300)));
    assert_eq!(set.preempt_by_priority, Some(true));
}

#[test]
fn every_finding_is_reported_with_its_line_in_the_config_map() {
    let file = read(
        "kind: ConfigMap
data:
  queues.yaml: |

    partitions:
      - queues:
          - name: a
            maxapplication: 2
            properties: {priority.ofset: 1}
          - name: b
            resources: {max: {memory: 4GB}}
",
        Dialect::Longshore,
    );
    let found: Vec<_> = file.diagnostics.iter().map(|d| (d.origin.line, d.severity)).collect();
    assert_eq!(found, [(8, Severity::Error), (9, Severity::Warning), (11, Severity::Error)]);
    assert_eq!(file.diagnostics[0].fix.as_deref(), Some("did you mean `maxapplications`?"));
    assert!(file.partitions.is_empty());
}

#[test]
fn every_wrapping_holds_the_same_configuration() {
    let bare = under_root("{name: a}");
    let packed = BASE64_STANDARD.encode(gzip(bare.as_bytes()));
    let map = |name, text: &str| {
        format!("{{kind: ConfigMap, metadata: {{name: {name}}}, data: {{queues.yaml: '{text}'}}}}")
    };
    let (configs, defaults) = (map("yunikorn-configs", &bare), map("yunikorn-defaults", "bad"));
    for wrapped in [
        format!("queues.yaml: |\n  {bare}"),
        format!("image: x\nyunikornDefaults:\n  queues.yaml: |\n    {bare}"),
        format!(
            "kind: ConfigMap\ndata: {{queues.yaml: bad}}\nbinaryData: {{queues.yaml.gz: {packed}}}"
        ),
        format!("service.policyGroup: own\nown.yaml: '{bare}'"),
        format!("{configs}\n---\n{defaults}"),
        format!("items: [{defaults}, {configs}]\nkind: List"),
    ] {
        assert_eq!(config(&wrapped), config(&bare), "{wrapped}");
        assert_eq!(loaded(&wrapped).workload.config, Some(config(&bare)), "{wrapped}");
    }
}

#[test]
fn an_empty_configuration_gives_each_namespace_a_queue() {
    let config = config("");
    assert_eq!(config.placement_rules[0].source, QueueSource::Tag("namespace".into()));
    assert!(config.placement_rules[0].create && config.root.submit_acl.everyone);
}

#[test]
fn a_contradiction_is_refused_with_its_cause() {
    let nested = |above: &str, below: &str| {
        under_root(&format!(
            "{{name: a, {above}, queues: [{{name: b, {below}}}, {{name: c, {below}}}]}}"
        ))
    };
    let limits = |list: &str| under_root(&format!("{{name: a, limits: [{list}]}}"));
    let apps =
        |who: &str, count| format!("limits: [{{users: ['{who}'], maxapplications: {count}}}]");
    for (text, words) in [
        (nested("resources: {max: {vcore: 1}}", "resources: {max: {vcore: 2}}"), "cpu 2 > 1"),
        (nested("resources: {max: {pods: 3}}", "resources: {guaranteed: {pods: 2}}"), "pods 4 > 3"),
        (nested("maxapplications: 2", "parent: false"), "more apps than root.a"),
        (nested(&apps("*", 1), &apps("ann", 2)), "the one for `*` on root.a"),
        (limits("{users: ['*', ann], maxapplications: 1}"), "comes after"),
        (limits("{groups: ['*'], maxapplications: 1}"), "named group"),
        (limits("{users: [ann]}"), "limits nothing"),
        (under_root("{name: a}, {name: A}"), "second child"),
        (under_root("{name: a, submitacl: 'a  b'}"), "more than one space"),
        (under_root("{name: a, resources: {max: {memory: 500m}}}"), "thousandths"),
        (under_root(&("{name: a, queues: [".repeat(64) + &"]}".repeat(64))), "64 levels"),
        (with_rule("{name: fixed, value: absent}"), "does not exist"),
        (with_rule("{name: fixed, value: top}"), "is a parent"),
        (with_rule("{name: user, parent: {name: fixed, value: leaf}}"), "is a leaf"),
        (with_rule("{name: tag}"), "`value`"),
        (with_rule("{name: user, filter: {users: ['*']}}"), "regular expression"),
        ("kind: Pod".into(), "not a queue configuration"),
    ] {
        let found = read(&text, Dialect::Longshore).diagnostics;
        let is_it = |d: &longshore_formats::Diagnostic| {
            d.severity == Severity::Error && d.to_string().contains(words)
        };
        assert!(found.iter().any(is_it), "{text}: {found:#?}");
    }
}

#[test]
fn the_yunikorn_dialect_refuses_what_would_not_survive_going_back() {
    let queue = |fields: &str| under_root(&format!("{{name: a, {fields}}}"));
    // Only what changes its meaning gets a warning in Longshore's own dialect.
    for (text, warns) in [
        (queue("resources: {max: {vcore: 1.5}}"), false),
        (queue("resources: {max: {cpu: 1}}"), true),
        (queue("resources: {max: {vcore: 0}}"), true),
        (queue("properties: {application.sort.policy: Fair}"), true),
        (queue("properties: {preemption.withinqueue: enabled}"), false),
        (queue("submitacl: 'system:serviceaccount:ns:sa'"), true),
        (under_root("{name: A, limits: [{users: [ann], maxapplications: 1}]}"), true),
        (with_rule("{name: user, filter: {type: Deny}}"), true),
        (with_rule("{name: user, parent: {name: fixed, value: mid}}"), false),
        (with_rule("{name: user, parent: {name: fixed, value: root}}"), true),
        (
            with_rule("{name: user, create: true}")
                .replace("parent: true", "parent: true, properties: {preemption.policy: disabled}"),
            true,
        ),
        ("partitions: [{queues: [{name: Root}]}]".into(), false),
        ("partitions: [{nodesortpolicy: {type: defrag}, queues: [{name: root}]}]".into(), false),
    ] {
        let own = read(&text, Dialect::Longshore);
        assert_eq!((own.has_errors(), own.diagnostics.len()), (false, warns.into()), "{text}");
        assert!(read(&text, Dialect::YuniKorn).has_errors(), "{text}");
    }
}

#[test]
fn a_filter_whose_names_are_all_ignored_does_not_pass_everyone() {
    let config = config(&with_rule("{name: user, filter: {users: [1a, 2b]}}"));
    assert_ne!(config.placement_rules[0].filter, Default::default());
}

#[test]
fn one_partition_is_run() {
    let run = |names: &[&str], wanted: Option<&str>| {
        let each = names.iter().map(|name| format!("{{name: {name}, queues: [{{name: {name}}}]}}"));
        let text = format!("partitions: [{}]", each.collect::<Vec<_>>().join(","));
        let mut options = Options::default();
        (options.queues, options.partition) = (Some(source("q", &text)), wanted.map(Into::into));
        let loaded = load(Vec::new(), options).ok()?;
        Some((loaded.workload.config?.root.children[0].name.to_string(), loaded.warnings.len()))
    };
    assert_eq!(run(&["gpu"], None), Some(("gpu".into(), 0)));
    assert_eq!(run(&["gpu", "default"], None), Some(("default".into(), 1)));
    assert_eq!(run(&["gpu", "default"], Some("GPU")), Some(("gpu".into(), 1)));
    assert_eq!(run(&["gpu", "cpu"], None), None);
    assert_eq!(run(&["gpu"], Some("cpu")), None);
}

#[test]
fn two_different_configurations_are_not_chosen_between() {
    assert_refused(under_root("{name: a}") + "\n---\n" + &under_root("{name: b}"), 3, "differs");
}

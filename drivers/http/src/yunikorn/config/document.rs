//! Writes a configuration back in the form of `queues.yaml`.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use longshore_engine::{
    Acl, AppOrder, Config, Limit, NameMatch, PlacementRule, PreemptionPolicy, QueueConfig,
    QueueProperties, QueueSource, QueueTemplate, Quota, Resources,
};
use serde_json::{Value, json};

use crate::units;
use crate::yunikorn::lookup::PARTITION;

/// YuniKorn's JSON has capitals in its keys and keeps empty sections. Its YAML does neither.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Json,
    Yaml,
}

impl Spelling {
    pub fn document(self, config: &Config, extra: &BTreeMap<String, String>) -> Value {
        let mut checksum = DefaultHasher::new();
        Self::Yaml.partition(config).hash(&mut checksum);
        self.section([
            ("Partitions", json!([self.partition(config)])),
            ("Checksum", format!("{:016X}", checksum.finish()).into()),
            ("Extra", some_map(extra.clone())),
        ])
    }

    fn partition(self, config: &Config) -> Value {
        let weights = config.node_weights.iter().map(|(name, weight)| (units::name(name), *weight));
        let policy = [
            ("Type", config.node_policy.to_string().into()),
            ("ResourceWeights", some_map(weights)),
        ];
        let preemption = [
            ("Enabled", (!config.preemption).then_some(false).into()),
            ("QuotaPreemptionEnabled", flag(config.quota_preemption)),
        ];
        self.section([
            ("Name", PARTITION.into()),
            ("Queues", json!([self.queue(&config.root)])),
            ("PlacementRules", config.placement_rules.iter().map(|rule| self.rule(rule)).collect()),
            ("Preemption", self.section(preemption)),
            ("NodeSortPolicy", self.section(policy)),
        ])
    }

    fn queue(self, queue: &QueueConfig) -> Value {
        self.section([
            ("Name", queue.name.as_str().into()),
            ("Parent", flag(queue.parent)),
            ("Resources", self.resources(&queue.guaranteed, &queue.max)),
            ("MaxApplications", queue.max_applications.into()),
            ("Properties", some_map(properties(&queue.properties))),
            ("AdminACL", acl(&queue.admin_acl)),
            ("SubmitACL", acl(&queue.submit_acl)),
            ("ChildTemplate", self.template(&queue.child_template.clone().unwrap_or_default())),
            ("Queues", queue.children.iter().map(|child| self.queue(child)).collect()),
            ("Limits", queue.limits.iter().map(|limit| self.limit(limit)).collect()),
        ])
    }

    fn template(self, template: &QueueTemplate) -> Value {
        self.section([
            ("MaxApplications", template.max_applications.into()),
            ("Properties", some_map(properties(&template.properties))),
            ("Resources", self.resources(&template.guaranteed, &template.max)),
        ])
    }

    fn resources(self, guaranteed: &Quota, max: &Quota) -> Value {
        self.section([("Guaranteed", quantities(guaranteed)), ("Max", quantities(max))])
    }

    fn limit(self, limit: &Limit) -> Value {
        self.section([
            ("Users", json!(limit.users)),
            ("Groups", json!(limit.groups)),
            ("MaxResources", quantities(&limit.max)),
            ("MaxApplications", limit.max_applications.into()),
        ])
    }

    fn rule(self, rule: &PlacementRule) -> Value {
        let names = |names: &NameMatch| {
            names.expression().map_or(json!(names.listed()), |one| json!([one]))
        };
        let kind = match (rule.filter.deny, rule.filter == Default::default()) {
            (true, _) => Some("deny"),
            (false, false) => Some("allow"),
            (false, true) => (self == Self::Json).then_some(""),
        };
        let filter = [
            ("Type", kind.into()),
            ("Users", names(&rule.filter.users)),
            ("Groups", names(&rule.filter.groups)),
        ];
        let (name, value) = source(&rule.source);
        self.section([
            ("Name", name.into()),
            ("Create", flag(rule.create)),
            ("Filter", self.section(filter)),
            ("Parent", rule.parent.as_ref().map(|parent| self.rule(parent)).into()),
            ("Value", value.into()),
        ])
    }

    fn section<const N: usize>(self, fields: [(&str, Value); N]) -> Value {
        let is_shown = |(_, value): &(&str, Value)| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty() || self == Self::Json,
            _ => true,
        };
        let spell =
            |key: &str| if self == Self::Json { key.to_owned() } else { key.to_lowercase() };
        fields.into_iter().filter(is_shown).map(|(key, value)| (spell(key), value)).collect()
    }
}

/// A rule's `name` and `value`. Only YARN's files give the rules for groups.
pub(super) fn source(source: &QueueSource) -> (&'static str, Option<&str>) {
    match source {
        QueueSource::Provided => ("provided", None),
        QueueSource::User => ("user", None),
        QueueSource::PrimaryGroup => ("primarygroup", None),
        QueueSource::SecondaryGroup => ("secondarygroup", None),
        QueueSource::Tag(tag) => ("tag", Some(tag)),
        QueueSource::Fixed(queue) => ("fixed", Some(queue)),
        _ => ("unknown", None),
    }
}

/// Those that are set.
pub(in crate::yunikorn) fn properties(all: &QueueProperties) -> BTreeMap<&'static str, String> {
    let switch = |on: bool| if on { "enabled" } else { "disabled" }.to_owned();
    let order = |order| if order == AppOrder::Fair { "fair" } else { "fifo" }.to_owned();
    let policy = |policy| match policy {
        PreemptionPolicy::Fence => "fence".to_owned(),
        PreemptionPolicy::Disabled => "disabled".to_owned(),
        _ => "default".to_owned(),
    };
    let known = [
        ("application.sort.policy", all.app_order.map(order)),
        ("application.sort.priority", all.sort_by_priority.map(switch)),
        ("priority.policy", all.priority_fence.then(|| "fence".to_owned())),
        ("priority.offset", (all.priority_offset != 0).then(|| all.priority_offset.to_string())),
        ("preemption.policy", all.preemption_policy.map(policy)),
        ("preemption.delay", all.preemption_delay.map(duration)),
        ("preemption.withinqueue", all.preempt_by_priority.map(switch)),
        ("quota.preemption.delay", all.quota_preemption_delay.map(duration)),
    ];
    known.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// In the form that Go reads and writes: `45s`, `1m30s`, `2h0m0s`.
pub(in crate::yunikorn) fn duration(span: Duration) -> String {
    let seconds = Duration::new(span.as_secs() % 60, span.subsec_nanos()).as_secs_f64();
    match (span.as_secs() / 3600, span.as_secs() / 60 % 60) {
        (0, 0) => format!("{seconds}s"),
        (0, minutes) => format!("{minutes}m{seconds}s"),
        (hours, minutes) => format!("{hours}h{minutes}m{seconds}s"),
    }
}

fn quantities(quota: &Quota) -> Value {
    some_map(quota.iter().map(|(name, amount)| {
        (units::name(name), Resources::display_amount(name, amount).to_string())
    }))
}

fn acl(acl: &Acl) -> Value {
    let text = format!("{} {}", acl.users.join(","), acl.groups.join(","));
    Some(if acl.everyone { "*" } else { text.trim_end() }).filter(|text| !text.is_empty()).into()
}

fn flag(is_set: bool) -> Value {
    is_set.then_some(true).into()
}

/// Null if there are no entries.
fn some_map(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Value {
    Some(Value::from_iter(entries)).filter(|map| *map != json!({})).into()
}

//! What a run was set up with: its limits as numbers, and its other settings as text.

use std::collections::{BTreeMap, BTreeSet};

use longshore_engine::{
    Acl, Config, Name, NameMatch, Operator, PlacementRule, QueueConfig, QueueSource, Quota,
    Requirement, Resources, Subject,
};
use longshore_formats::written_properties;
use serde::Serialize;

use super::figure::{Figure, Sheet, joined, parts};
use crate::summary::Summary;

/// A setting other than a limit, in both runs. A side is `None` if it does not set it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SettingChange {
    /// Whose it is, if not the whole partition's.
    pub queue: Option<Name>,
    /// Its name, as in a queue configuration.
    pub setting: String,
    /// In the first run.
    pub before: Option<String>,
    /// In the second.
    pub after: Option<String>,
}

#[derive(Default)]
pub(super) struct Setup {
    pub limits: Sheet,
    settings: BTreeMap<(Vec<Name>, String), String>,
}

impl Setup {
    pub fn of(config: &Config, summary: &Summary) -> Self {
        let mut setup = Self::default();
        setup.limit(
            "",
            None,
            amounts(summary.capacity.iter(), Figure::Capacity)
                .chain([(Figure::Nodes, summary.nodes as f64)]),
        );
        setup.set("", "nodesortpolicy", config.node_policy);
        setup.set("", "preemption", config.preemption);
        setup.set("", "quotapreemption", config.quota_preemption);
        for (resource, weight) in &config.node_weights {
            setup.set("", &format!("resourceweights.{resource}"), weight);
        }
        for pool in &config.pools {
            setup.set("root", &format!("pool.{}", pool.name), selector(&pool.selector));
        }
        for (number, rule) in (1..).zip(&config.placement_rules) {
            setup.set("", &format!("placement rule {number}"), describe(rule));
        }
        setup.add_queue("root", &config.root);
        setup
    }

    pub fn settings_changed_in(&self, after: &Self) -> Vec<SettingChange> {
        let keys = BTreeSet::from_iter(self.settings.keys().chain(after.settings.keys()));
        let both = keys.into_iter().map(|key @ (path, setting)| SettingChange {
            queue: joined(path),
            setting: setting.clone(),
            before: self.settings.get(key).cloned(),
            after: after.settings.get(key).cloned(),
        });
        both.filter(|change| change.before != change.after).collect()
    }

    fn add_queue(&mut self, path: &str, queue: &QueueConfig) {
        self.set(
            path,
            "kind",
            if queue.parent || !queue.children.is_empty() { "parent" } else { "leaf" },
        );
        self.set(path, "submitacl", admitted(&queue.submit_acl));
        self.set(path, "adminacl", admitted(&queue.admin_acl));
        written_properties(&queue.properties)
            .iter()
            .for_each(|(name, value)| self.set(path, name, value));
        self.limit(path, None, quotas(&queue.guaranteed, &queue.max, queue.max_applications));
        self.limit(
            path,
            None,
            queue.guaranteed_fraction.map(|part| (Figure::GuaranteedFraction, part)),
        );
        self.limit(path, None, queue.max_fraction.map(|part| (Figure::MaxFraction, part)));
        for limit in &queue.limits {
            let users = limit.users.iter().cloned().map(Subject::User);
            for subject in users.chain(limit.groups.iter().cloned().map(Subject::Group)) {
                self.limit(
                    path,
                    Some(&subject),
                    quotas(&Quota::new(), &limit.max, limit.max_applications),
                );
            }
        }
        if let Some(template) = &queue.child_template {
            let path = &format!("{path}.*");
            self.limit(
                path,
                None,
                quotas(&template.guaranteed, &template.max, template.max_applications),
            );
            written_properties(&template.properties)
                .iter()
                .for_each(|(name, value)| self.set(path, name, value));
        }
        for child in &queue.children {
            self.add_queue(&format!("{path}.{}", child.name.to_ascii_lowercase()), child);
        }
    }

    fn limit(
        &mut self,
        path: &str,
        subject: Option<&Subject>,
        figures: impl IntoIterator<Item = (Figure, f64)>,
    ) {
        self.limits.extend(
            figures
                .into_iter()
                .map(|(figure, value)| ((parts(path), subject.cloned(), figure), value)),
        );
    }

    fn set(&mut self, path: &str, name: &str, value: impl ToString) {
        self.settings.extend(
            Some(value.to_string())
                .filter(|it| !it.is_empty())
                .map(|it| ((parts(path), name.into()), it)),
        );
    }
}

fn quotas(
    guaranteed: &Quota,
    max: &Quota,
    apps: Option<u64>,
) -> impl Iterator<Item = (Figure, f64)> {
    (amounts(guaranteed.iter(), Figure::Guaranteed).chain(amounts(max.iter(), Figure::Max)))
        .chain(apps.map(|apps| (Figure::MaxApplications, apps as f64)))
}

fn amounts<'a>(
    stored: impl Iterator<Item = (&'a str, i64)>,
    figure: fn(Name) -> Figure,
) -> impl Iterator<Item = (Figure, f64)> {
    stored.map(move |(name, stored)| {
        (figure(name.into()), stored as f64 / Resources::scale(name) as f64)
    })
}

fn list(names: &[Name]) -> String {
    Vec::from_iter(names.iter().map(Name::as_str)).join(",")
}

fn selector(tests: &[Requirement]) -> String {
    let test = |Requirement { key, operator }: &Requirement| match operator {
        Operator::In(values) => format!("{key} in ({})", list(values)),
        Operator::NotIn(values) => format!("{key} notin ({})", list(values)),
        Operator::Exists => key.to_string(),
        Operator::DoesNotExist => format!("!{key}"),
        other => format!("{key} {other:?}"),
    };
    Vec::from_iter(tests.iter().map(test)).join(",")
}

fn admitted(acl: &Acl) -> String {
    if acl.everyone {
        "*".into()
    } else {
        format!("{} {}", list(&acl.users), list(&acl.groups)).trim_end().into()
    }
}

fn describe(rule: &PlacementRule) -> String {
    let source = match &rule.source {
        QueueSource::Tag(tag) => format!("tag {tag}"),
        QueueSource::Fixed(queue) => format!("fixed {queue}"),
        other => format!("{other:?}").to_lowercase(),
    };
    let filter = |kind: &str, names: &NameMatch| {
        let names = names.expression().map_or_else(|| list(names.listed()), String::from);
        (!names.is_empty())
            .then(|| format!("{} {kind} {names}", if rule.filter.deny { "not for" } else { "for" }))
    };
    let parts = [
        Some(source),
        rule.create.then(|| "create".into()),
        filter("users", &rule.filter.users),
        filter("groups", &rule.filter.groups),
        rule.parent.as_ref().map(|parent| format!("under ({})", describe(parent))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

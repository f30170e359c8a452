//! What a Namespace's annotations give to the apps in it.

use longshore_engine::{Labels, Name, QueueTemplate, Quota};

use super::metadata::Metadata;
use crate::report::{Parsed, Report};
use crate::scalar::parse_quantity;
use crate::tree::{self, Node};
use crate::values::{labels, quota};

#[derive(Clone, Debug, Default)]
pub(super) struct Namespace {
    pub labels: Labels,
    pub parent_queue: Option<Name>,
    pub quota: Option<Box<QueueTemplate>>,
}

impl Namespace {
    /// One with only the label that the API server gives to each.
    pub fn named(name: &Name) -> Self {
        let labels = Labels::from([("kubernetes.io/metadata.name".into(), name.clone())]);
        Self { labels, ..Self::default() }
    }

    /// An annotation with an error is reported and left out.
    pub fn read(name: &Name, metadata: Metadata<'_>, report: &mut Report) -> Self {
        let annotation = |key: &str| metadata.annotation(&format!("yunikorn.apache.org/{key}"));
        let mut template = QueueTemplate::default();
        if let Some(max) = annotation("namespace.quota") {
            template.max = report.or_default(json_quota(max));
            if !template.max.is_empty() && template.max.iter().all(|(_, amount)| amount == 0) {
                let cause = "a quota of only zeros forbids those resources; YuniKorn ignores it";
                report.warn(max.problem(cause));
            }
        } else {
            for resource in ["cpu", "memory"] {
                let Some(max) = annotation(&format!("namespace.max.{resource}")) else { continue };
                if let Some(amount) = report.ok(max.parse(|text| parse_quantity(resource, text))) {
                    template.max = template.max.with(resource, amount);
                }
            }
        }
        if let Some(guaranteed) = annotation("namespace.guaranteed") {
            let guaranteed = report.or_default(json_quota(guaranteed));
            if guaranteed.iter().any(|(_, amount)| amount > 0) {
                template.guaranteed = guaranteed;
            }
        }
        let apps = annotation("namespace.maxApps").and_then(|apps| report.ok(apps.big_count()));
        template.max_applications = apps.filter(|&apps| apps > 0);
        let mut labels = report.or_default(labels(metadata.labels));
        labels.append(&mut Self::named(name).labels);
        Self {
            labels,
            parent_queue: annotation("parentqueue").and_then(|queue| report.ok(queue.name())),
            quota: (template != QueueTemplate::default()).then(|| Box::new(template)),
        }
    }
}

fn json_quota(annotation: &Node) -> Parsed<Quota> {
    let read = tree::json_in(annotation).and_then(|map| quota(&map));
    read.map_err(|problem| problem.within(&annotation.key))
}

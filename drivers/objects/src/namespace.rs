//! What a Namespace's annotations give to the apps in it.

use longshore_engine::{Labels, Name, QueueTemplate, Quota};

use super::keys;
use super::metadata::Metadata;
use longshore_documents::report::{Parsed, Problem, Report};
use longshore_documents::scalar::parse_quantity;
use longshore_documents::tree::{self, Node};
use longshore_documents::values::{labels, quota};

#[derive(Clone, Debug, Default)]
pub(super) struct Namespace {
    pub labels: Labels,
    pub parent_queue: Option<Name>,
    pub quota: Option<Box<QueueTemplate>>,
    /// What is wrong with the annotations of its quota.
    pub flaw: Option<Name>,
}

impl Namespace {
    /// One with only the label that the API server gives to each.
    pub fn named(name: &Name) -> Self {
        let labels = Labels::from([("kubernetes.io/metadata.name".into(), name.clone())]);
        Self { labels, ..Self::default() }
    }

    /// An annotation with an error is reported and left out.
    pub fn read(name: &Name, metadata: Metadata<'_>, report: &mut Report) -> Self {
        let mut namespace = Self::named(name);
        namespace.labels = report
            .or_default(labels(metadata.labels))
            .into_iter()
            .chain(namespace.labels)
            .collect();
        let mut problems = Vec::new();
        let parent = metadata.annotation(keys::PARENT_QUEUE).map(Node::name);
        namespace.parent_queue = parent.and_then(|read| kept(read, &mut problems));
        let template = template(metadata, report, &mut problems);
        namespace.quota = (template != QueueTemplate::default()).then(|| Box::new(template));
        namespace.flaw = problems.first().map(|problem| problem.cause.as_str().into());
        problems.into_iter().for_each(|problem| report.error(problem));
        namespace
    }
}

fn kept<T>(read: Parsed<T>, problems: &mut Vec<Problem>) -> Option<T> {
    read.map_err(|problem| problems.push(problem)).ok()
}

fn template(
    metadata: Metadata<'_>,
    report: &mut Report,
    problems: &mut Vec<Problem>,
) -> QueueTemplate {
    let mut template = QueueTemplate::default();
    if let Some(max) = metadata.annotation(keys::QUOTA) {
        template.max = kept(json_quota(max), problems).unwrap_or_default();
        if !template.max.is_empty() && template.max.iter().all(|(_, amount)| amount == 0) {
            let cause = "a quota of only zeros forbids those resources; YuniKorn ignores it";
            report.warn(max.problem(cause));
        }
    } else {
        for (resource, key) in [("cpu", keys::MAX_CPU), ("memory", keys::MAX_MEMORY)] {
            let Some(max) = metadata.annotation(key) else { continue };
            if let Some(amount) = kept(max.parse(|text| parse_quantity(resource, text)), problems) {
                template.max = template.max.with(resource, amount);
            }
        }
    }
    let guaranteed =
        metadata.annotation(keys::GUARANTEED).and_then(|it| kept(json_quota(it), problems));
    template.guaranteed =
        guaranteed.filter(|it| it.iter().any(|(_, amount)| amount > 0)).unwrap_or_default();
    let apps =
        metadata.annotation(keys::MAX_APPS).and_then(|apps| kept(apps.big_count(), problems));
    template.max_applications = apps.filter(|&apps| apps > 0);
    template
}

fn json_quota(annotation: &Node) -> Parsed<Quota> {
    let read = tree::json_in(annotation).and_then(|map| quota(&map));
    read.map_err(|problem| problem.within(&annotation.key))
}

//! Finds the queue configuration among the keys of ConfigMaps and Helm values.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use longshore_engine::Name;

use super::judge::Judge;
use super::partition::{Partitions, partitions, unconfigured};
use crate::serve_settings::{CONFIG_MAPS, ServeSettings};
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::source::Source;
use longshore_documents::tree::{self, Node};
use longshore_documents::workload::Origin;

const QUEUES: &str = "queues.yaml";
const POLICY_GROUP: &str = "service.policyGroup";
/// Where Helm values keep the keys of the defaults map.
const HELM_KEYS: [&str; 2] = ["yunikornDefaults", "longshoreDefaults"];

/// The older key of the chart, which holds the queues alone.
const OLD_HELM_KEY: &str = "configuration";
/// The keys under which a tool for releases keeps Helm values as text.
const VALUES_AS_TEXT: [&str; 3] = ["values", "valuesContent", "values.yaml"];

type Layer = BTreeMap<Name, (Arc<str>, Node)>;

/// The keys of the chart's ConfigMap, and those of the operator's, which override them.
#[derive(Default)]
pub(crate) struct Settings {
    defaults: Layer,
    overrides: Layer,
    first: Option<Origin>,
    /// The first document that has queues anywhere in it.
    with_queues: Option<Origin>,
    /// The ConfigMaps that `serve` reads only when it is told to.
    misnamed: Vec<(u32, Name)>,
}

impl Settings {
    pub const PLACES: &str = "put them under `queues.yaml` in a ConfigMap's `data`, or in the chart's `yunikornDefaults`";

    /// Whether anything in the document looks like a queue configuration.
    pub fn holds_queues(document: &Node) -> bool {
        document.walk().any(|node| {
            has_queues(node) || (node.key == "partitions" && node.walk().any(|it| it.has("queues")))
        })
    }

    /// Whether an object holds Helm values for the scheduler, as those of Flux and Argo CD do.
    pub fn is_release(object: &Node) -> bool {
        let kinds = [
            "HelmRelease",
            "Application",
            "ApplicationSet",
            "HelmChart",
            "HelmChartConfig",
            "ConfigMap",
        ];
        kinds.contains(&object.text_at("kind").unwrap_or_default())
            && !helm_keys(object).is_ok_and(|keys| keys.is_none())
    }

    /// Whether the document is Helm values, or the data of a ConfigMap without the rest.
    pub fn is_fragment(document: &Node) -> bool {
        !helm_keys(document).is_ok_and(|keys| keys.is_none())
            || names_queues(document)
            || (!document.has("kind") && Self::is_scheduler_map(document))
    }

    /// Whether a ConfigMap configures the scheduler, and not something else in the cluster.
    pub fn is_scheduler_map(map: &Node) -> bool {
        CONFIG_MAPS.contains(&name_of(map))
            || ["data", "binaryData"].iter().any(|key| map.get(key).is_some_and(names_queues))
            || map.get("data").is_some_and(names_settings)
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    /// Takes the keys of a ConfigMap or a fragment.
    pub fn add(&mut self, document: &Node, report: &mut Report) -> Parsed<()> {
        self.first.get_or_insert_with(|| report.origin(document.line));
        if Self::holds_queues(document) {
            self.with_queues.get_or_insert_with(|| report.origin(document.line));
        }
        let helm = helm_keys(document)?;
        let name = name_of(document);
        if helm.is_none() && !name.is_empty() && !CONFIG_MAPS.contains(&name) {
            self.misnamed.push((document.line, name.into()));
        }
        let (plain, packed) = match &helm {
            Some(keys) => (&keys[..], &[][..]),
            None if names_queues(document) => (document.entries()?, &[][..]),
            None => (document.map("data")?.entries()?, document.map("binaryData")?.entries()?),
        };
        let mut own = BTreeMap::new();
        for entry in plain.iter().chain(packed) {
            let entry = match entry.key.strip_suffix(".gz") {
                Some(key) => unpack(key, entry).map_err(|p| p.within(quoted(&entry.key)))?,
                None if packed.iter().any(|other| std::ptr::eq(other, entry)) => {
                    report.warn(
                        entry.problem("a key of `binaryData` is read only if it ends in .gz"),
                    );
                    continue;
                }
                None => entry.clone(),
            };
            let other = own
                .insert(entry.key.clone(), entry.clone())
                .filter(|_| helm.is_some() && entry.key == QUEUES);
            if let Some(other) = other.filter(|other: &Node| other.text().ok() != entry.text().ok())
            {
                let cause = format!("different queues are given on line {}", other.line);
                return Err(entry.problem(cause).fix("give only one of them"));
            }
        }
        let is_default = helm.is_some() || name_of(document).ends_with("-defaults");
        let layer = if is_default { &mut self.defaults } else { &mut self.overrides };
        for (key, entry) in own {
            if let Some((file, other)) = layer.get(&key)
                && key == QUEUES
                && other.text().ok() != entry.text().ok()
            {
                let cause = format!("a different `{key}` is given at {file}:{}", other.line);
                return Err(entry.problem(cause).fix("give only one of them"));
            }
            layer.insert(key, (report.file.clone(), entry));
        }
        Ok(())
    }

    /// Lets the keys of a later map replace those of its layer.
    pub fn overlay(&mut self, later: Self) {
        self.first = self.first.take().or(later.first);
        self.with_queues = self.with_queues.take().or(later.with_queues);
        self.defaults.extend(later.defaults);
        self.overrides.extend(later.overrides);
    }

    /// Takes out the keys that neither hold nor choose the queue configuration.
    pub fn take_others(&mut self) -> BTreeMap<Name, String> {
        let wanted = self.queues_key();
        let is_other = |key: &Name, _: &mut _| *key != POLICY_GROUP && *key != *wanted;
        let others =
            self.defaults.extract_if(.., is_other).chain(self.overrides.extract_if(.., is_other));
        others.map(|(key, (_, entry))| (key, entry.text().unwrap_or_default().into())).collect()
    }

    /// Takes out the keys that `serve` reads, and reports what it would refuse or never see.
    pub fn judge_as_serve(&mut self, report: &mut Report) {
        for (line, name) in &self.misnamed {
            let cause = format!("`serve` will not read the ConfigMap {}", quoted(name));
            let fix = "name it longshore-configs, without a suffix, or give its name to `serve --config-map`";
            report.warn(Problem::new(*line, cause).fix(fix));
        }
        let is_read = |key: &Name, _: &mut _| ServeSettings::is_key(key);
        let read =
            self.defaults.extract_if(.., is_read).chain(self.overrides.extract_if(.., is_read));
        for (key, (_, entry)) in BTreeMap::from_iter(read) {
            if let Err(cause) = ServeSettings::default().set(&key, entry.text().unwrap_or_default())
            {
                report.error(entry.problem(cause).within(quoted(&key)));
            }
        }
    }

    fn queues_key(&self) -> String {
        let group = self.overrides.get(POLICY_GROUP).or(self.defaults.get(POLICY_GROUP));
        let group = group.and_then(|(_, group)| group.name().ok());
        group.map_or(QUEUES.into(), |group| format!("{group}.yaml"))
    }

    /// The configuration and where it lies, if any map was added.
    pub fn finish(self, judge: &mut Judge<'_>) -> Option<(Origin, Partitions)> {
        let wanted = self.queues_key();
        let first = self.first?;
        let mut keys = self.defaults;
        keys.extend(self.overrides);
        keys.remove(POLICY_GROUP);
        let found = keys.remove(wanted.as_str());
        let outer = judge.report.file.clone();
        if let Some((file, entry)) = keys.values().next() {
            let names: Vec<&str> = keys.keys().take(20).map(Name::as_str).collect();
            let cause =
                format!("only `{wanted}` is read, so these have no effect: {}", names.join(", "));
            judge.report.in_file(file, |report| report.warn(entry.problem(cause)));
        }
        let origin =
            found.as_ref().map_or(first, |(file, at)| Origin { file: file.clone(), line: at.line });
        judge.report.file = origin.file.clone();
        let partitions = match found {
            Some((_, entry)) => embedded(&entry, judge),
            None => match self.with_queues {
                Some(Origin { file, line }) => {
                    let problem = Problem::new(
                        line,
                        format!(
                            "this holds queues, but not as `{wanted}`, so they would be dropped"
                        ),
                    );
                    judge.report.in_file(&file, |report| report.error(problem.fix(Self::PLACES)));
                    Vec::new()
                }
                None => unconfigured(origin.line, judge),
            },
        };
        judge.report.file = outer;
        Some((origin, partitions))
    }
}

/// Whether it is text with partitions and their queues.
fn has_queues(node: &Node) -> bool {
    node.is_scalar()
        && node.text().is_ok_and(|text| {
            text.contains("partitions") && text.contains("queues") && text.contains(':')
        })
}

/// The keys that Helm values give the defaults map, at whatever depth the values lie.
fn helm_keys(document: &Node) -> Parsed<Option<Vec<Node>>> {
    let mut found = None::<Vec<Node>>;
    let as_queues = |node: &Node| {
        let mut node = node.clone();
        node.key = QUEUES.into();
        node
    };
    for node in document.walk() {
        let parameter = node.text_at("name").unwrap_or_default().replace('\\', "");
        let names_helm_key = |text: &str| HELM_KEYS.iter().any(|key| text.contains(key));
        let keys = match node.key.as_str() {
            key if HELM_KEYS.contains(&key) => node.entries()?.to_vec(),
            OLD_HELM_KEY if has_queues(node) || node.has("partitions") => vec![as_queues(node)],
            key if VALUES_AS_TEXT.contains(&key)
                && node.is_scalar()
                && (has_queues(node) || names_helm_key(node.text()?)) =>
            {
                let inner = tree::embedded(node)?.into_iter().next();
                let Some(keys) = inner.map(|part| helm_keys(&part.node)).transpose()?.flatten()
                else {
                    continue;
                };
                keys
            }
            "parameters" if names_helm_key(&parameter) && parameter.ends_with(QUEUES) => {
                vec![as_queues(node.need("value")?)]
            }
            _ => continue,
        };
        found.get_or_insert_default().extend(keys);
    }
    Ok(found)
}

fn names_queues(map: &Node) -> bool {
    [QUEUES, "queues.yaml.gz", POLICY_GROUP].iter().any(|key| map.has(key))
}

fn names_settings(map: &Node) -> bool {
    map.entries().is_ok_and(|all| all.iter().any(|entry| entry.key.starts_with("longshore.")))
}

fn name_of(map: &Node) -> &str {
    map.map("metadata").and_then(|metadata| metadata.text_at("name")).unwrap_or_default()
}

fn unpack(key: &str, entry: &Node) -> Parsed<Node> {
    let encoded: String = entry.text()?.split_whitespace().collect();
    let bytes =
        BASE64_STANDARD.decode(encoded).map_err(|e| entry.problem(format!("not base64: {e}")))?;
    let unpacked = Source::from_bytes(key, bytes).into_text().and_then(|mut text| {
        let all = text.rest();
        text.finish(Ok(all))
    });
    let text = unpacked.map_err(|problem| entry.problem(problem.cause))?;
    Ok(Node::of_text(key, entry.line, &text))
}

fn embedded(entry: &Node, judge: &mut Judge<'_>) -> Partitions {
    if entry.is_map() {
        let problem = entry.problem(format!("a ConfigMap holds {} as text", quoted(&entry.key)));
        judge.extension(problem.fix("write `|` after the key"));
        return partitions(entry, judge);
    }
    let Some(documents) = judge.report.ok(tree::embedded(entry)) else { return Vec::new() };
    let mut documents = documents.into_iter();
    let Some(first) = documents.next() else { return unconfigured(entry.line, judge) };
    first.repeated_keys.into_iter().for_each(|problem| judge.report.error(problem));
    if let Some(second) = documents.next() {
        judge
            .report
            .warn(second.node.problem("only the first document of a queue configuration is read"));
    }
    partitions(&first.node, judge)
}

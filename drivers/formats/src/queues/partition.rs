//! The top of the file, and each partition's own settings.

use std::collections::HashSet;

use longshore_engine::{Acl, Config, Name, NodePolicy, PlacementRule, QueueSource};

use super::judge::Judge;
use super::{placement, queue};
use longshore_documents::report::{Problem, quoted};
use longshore_documents::scalar::canonical_resource;
use longshore_documents::tree::Node;
use longshore_documents::values::amounts;

pub(crate) type Partitions = Vec<(Name, Config)>;

const KEYS: [&str; 7] = [
    "name",
    "queues",
    "placementrules",
    "limits",
    "nodesortpolicy",
    "preemption",
    "usergroupresolver",
];

/// What an empty configuration means: a queue for each namespace.
pub(crate) fn unconfigured(line: u32, judge: &mut Judge<'_>) -> Partitions {
    let cause = "no partition is configured, so each namespace gets a queue of its own";
    judge.report.warn(Problem::new(line, cause));
    let mut config = Config::with_queues(Vec::new());
    config.root.submit_acl = Acl::everyone();
    config.placement_rules =
        vec![PlacementRule::new(QueueSource::Tag("namespace".into())).creating()];
    vec![("default".into(), config)]
}

pub(crate) fn partitions(document: &Node, judge: &mut Judge<'_>) -> Partitions {
    let errors = judge.report.error_count();
    judge.keys(document, &["partitions", "checksum"]);
    let listed = judge.report.or_default(document.maps("partitions"));
    if listed.is_empty() && judge.report.error_count() == errors {
        return unconfigured(document.line, judge);
    }
    let mut names = HashSet::new();
    let read = |node: &Node| {
        judge.keys(node, &KEYS);
        let name = judge.report.or_default(node.name_at("name"));
        let name = name.filter(|name| !name.eq_ignore_ascii_case("default"));
        let name = name.unwrap_or_else(|| "default".into());
        if !names.insert(name.to_lowercase()) {
            let problem = node.problem(format!("a second partition is named {}", quoted(&name)));
            judge
                .report
                .error(problem.fix("rename it; case does not count, and no name is `default`"));
        }
        (name, partition(node, judge))
    };
    listed.iter().map(read).collect()
}

fn partition(node: &Node, judge: &mut Judge<'_>) -> Config {
    let errors = judge.report.error_count();
    let mut config = Config::with_queues(Vec::new());
    let tree = queue::tree(node, judge);
    let rules = placement::rules(node, &tree, judge);
    if !rules.is_empty() {
        config.placement_rules = rules;
    }
    if config.placement_rules.iter().any(|rule| rule.create) {
        tree.inherited_by_dynamic_queues.into_iter().for_each(|problem| judge.differs(problem));
    }
    (config.root, config.pools) = (tree.root, std::mem::take(&mut judge.pools));
    node_policy(node, &mut config, judge);
    if let Some(switches) =
        judge.section(node, "preemption", &["enabled", "quotapreemptionenabled"])
    {
        config.preemption = judge.report.or_default(switches.flag("enabled", true));
        config.quota_preemption =
            judge.report.or_default(switches.flag("quotapreemptionenabled", false));
    }
    if let Some(resolver) = judge.section(node, "usergroupresolver", &["type"])
        && !judge.report.or_default(resolver.text_at("type")).is_empty()
    {
        let problem =
            resolver.problem("`usergroupresolver` has no effect: groups are not looked up");
        judge
            .report
            .warn(problem.fix("give the groups with each app, as in its user.info annotation"));
    }
    if judge.report.error_count() == errors {
        judge.report.ok(config.validate().map_err(|error| node.problem(error)));
    }
    config
}

fn node_policy(partition: &Node, config: &mut Config, judge: &mut Judge<'_>) {
    let Some(policy) = judge.section(partition, "nodesortpolicy", &["type", "resourceweights"])
    else {
        return;
    };
    if let Some(kind) = policy.get("type").filter(|kind| !matches!(kind.text(), Ok(""))) {
        let policies = [
            ("fair", NodePolicy::Fair),
            ("binpacking", NodePolicy::BinPacking),
            ("defrag", NodePolicy::Defrag),
        ];
        config.node_policy = judge.report.or_default(kind.choice(&policies));
        if config.node_policy == NodePolicy::Defrag {
            let problem = kind.problem("YuniKorn has no node policy `defrag`");
            judge.extension(problem.fix("use `binpacking`, which is the nearest"));
        } else if kind.text().is_ok_and(|text| text.contains(char::is_uppercase)) {
            judge.extension(kind.problem("YuniKorn knows node policies only in lower case"));
        }
    }
    let weights = judge.report.or_default(policy.optional("resourceweights", amounts));
    let Some(weights) = weights.filter(|weights| !weights.is_empty()) else { return };
    config.node_weights.clear();
    for weight in weights {
        if weight.key == "cpu" {
            judge.differs(super::quotas::cpu_is_not_vcore(weight));
        }
        let value = judge.report.or_default(weight.unquoted().and_then(Node::weight));
        config.node_weights.push((canonical_resource(&weight.key).into(), value));
    }
}

//! The values of `--nodes` and `--user`.

use std::collections::HashSet;

use longshore_engine::{Name, NodeSpec, Resources};

use longshore_documents::limits::NODES_MAX;
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::scalar::{
    canonical_resource, parse_count, parse_name, parse_quantity, suggestion,
};
use longshore_documents::timeline::{DEFAULT_PODS, Timeline, User};

pub(super) fn user(flag: Option<&str>, report: &mut Report) -> User {
    let Some(flag) = flag else { return User::default() };
    report.file = "--user".into();
    // A service account's name has colons of its own.
    let own_colons = if flag.starts_with("system:serviceaccount:") { 3 } else { 0 };
    let split =
        flag.match_indices(':').nth(own_colons).map(|(at, _)| (&flag[..at], &flag[at + 1..]));
    let (name, groups) = split.unwrap_or((flag, ""));
    let parse = |text: &str, what| parse_name(text.trim()).map_err(|invalid| invalid.at(0, what));
    let groups = groups.split(',').filter(|group| !group.is_empty());
    let groups = report.or_default(groups.map(|group| parse(group, "a group")).collect());
    User { name: report.or_default(parse(name, "the name")), groups }
}

/// They are called `node-0` and so on, leaving out the names that the inputs use.
pub(super) fn add_nodes(specs: &[String], timeline: &mut Timeline, report: &mut Report) {
    report.file = "--nodes".into();
    let taken: HashSet<Name> = timeline.nodes().map(|(_, node)| node.name.clone()).collect();
    let names = (0_u64..).map(|index| Name::from(format_args!("node-{index}")));
    let mut names = names.filter(|name| !taken.contains(name));
    for spec in specs {
        let added = parse_nodes(spec, report).and_then(|(count, capacity)| {
            names.by_ref().take(count).try_for_each(|name| {
                timeline.add_node(NodeSpec::new(name, capacity.clone()), report.origin(0))
            })
        });
        report.ok(added.map_err(|problem| problem.within(quoted(spec))));
    }
}

fn parse_nodes(spec: &str, report: &mut Report) -> Parsed<(usize, Resources)> {
    let malformed =
        |cause: &str| Problem::new(0, cause).fix("write it as in 100:cpu=32,memory=128Gi");
    let (count, amounts) = spec.split_once(':').ok_or_else(|| malformed("the count is missing"))?;
    let count =
        parse_count(count, NODES_MAX.into()).map_err(|invalid| invalid.at(0, "the count"))?;
    if count == 0 {
        return Err(malformed("the count must be at least 1"));
    }
    let (mut capacity, mut seen) =
        (Resources::new().with(Resources::PODS, DEFAULT_PODS), HashSet::new());
    for pair in amounts.split(',') {
        let (name, amount) =
            pair.split_once('=').ok_or_else(|| malformed("a resource has no amount"))?;
        let name = parse_name(canonical_resource(name.trim()))
            .map_err(|invalid| invalid.at(0, "a resource"))?;
        capacity.set(&name, parse_quantity(&name, amount).map_err(|invalid| invalid.at(0, &name))?);
        if ["cpus", "cores", "vcores", "mem", "ram", "gpu", "gpus", "CPU", "GPU"].contains(&&*name)
        {
            let cause =
                format!("`{name}` is a resource of its own, which pods and traces do not ask for");
            report.warn(
                Problem::new(0, cause).fix(suggestion(&name, &["cpu", "memory", Resources::GPU])),
            );
        }
        if !seen.insert(name.clone()) {
            return Err(Problem::new(0, format!("`{name}` is given twice")));
        }
    }
    Ok((count as usize, capacity))
}

//! The queue configurations that inputs bring with them, and the one that is run.

use std::path::Path;

use longshore_engine::Config;

use super::queue_file::{choose, one_partition};
use crate::queues::{Judge, partitions};
use longshore_documents::report::{Problem, Report};
use longshore_documents::source::Source;
use longshore_documents::tree::Node;
use longshore_documents::workload::Origin;

/// A scenario's `queues` or `reload`: a path, or the configuration itself.
pub(super) fn scenario_config(
    node: &Node,
    directory: Option<&Path>,
    partition: Option<&str>,
    report: &mut Report,
) -> Option<Config> {
    if !node.is_scalar() {
        let all = partitions(node, &mut Judge::new(report, None));
        return choose(all, partition, node.line, report);
    }
    if node.text().is_ok_and(|text| text.contains('\n')) {
        let problem =
            node.problem(format!("`{}` takes a path or a mapping, not lines of text", node.key));
        return report.ok(Err(problem.fix("remove the `|`")));
    }
    let Some(directory) = directory else {
        let problem = node.problem("a scenario that is given in memory cannot name a file");
        return report.ok(Err(problem.fix("write the configuration here, as a mapping")));
    };
    let path = directory.join(&*report.ok(node.name())?);
    if !path.is_file() {
        let problem = node.problem(format!("there is no file {}", path.display()));
        return report.ok(Err(problem.fix("give a path relative to the scenario")));
    }
    report.named_files.push(path.clone());
    one_partition(Source::file(path), partition, report)
}

pub(super) fn only_config(
    overriding: Option<Config>,
    given: Vec<(Origin, Config)>,
    report: &mut Report,
) -> Option<Config> {
    let first = given.first().cloned();
    let chosen = overriding.as_ref().or(first.as_ref().map(|(_, config)| config))?;
    for (origin, _) in given.iter().filter(|(_, config)| config != chosen) {
        report.file = origin.file.clone();
        match first.as_ref().filter(|_| overriding.is_none()) {
            None => {
                report.warn(Problem::new(origin.line, "--queues replaces this queue configuration"))
            }
            Some((first, _)) => {
                let cause = format!("this queue configuration differs from the one at {first}");
                report.error(Problem::new(origin.line, cause).fix("choose one with --queues"));
            }
        }
    }
    Some(chosen.clone())
}

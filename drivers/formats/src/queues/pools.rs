//! The pools that the root's properties name, and their use in quotas.

use longshore_engine::Pool;

use super::judge::Judge;
use longshore_documents::report::quoted;
use longshore_documents::scalar::{parse_selector, suggestion};
use longshore_documents::tree::Node;

pub(super) const PREFIX: &str = "pool.";
/// Each node is tested against each.
const POOLS_MAX: usize = 256;

/// Gives them to the judge, before any quota is read.
pub(super) fn read(root: Option<&Node>, judge: &mut Judge<'_>) {
    let entries = root
        .and_then(|root| root.map("properties").and_then(Node::entries).ok())
        .unwrap_or_default();
    judge.pools.clear();
    for (entry, name) in
        entries.iter().filter_map(|entry| Some((entry, entry.key.strip_prefix(PREFIX)?)))
    {
        if judge.pools.len() == POOLS_MAX {
            return judge
                .report
                .error(entry.problem(format!("there are more than {POOLS_MAX} pools")));
        }
        if !Pool::is_valid_name(name) {
            let problem = entry.problem(format!("{} is not a legal name for a pool", quoted(name)));
            judge.report.error(problem.fix("use 1 to 63 ASCII letters, digits and ._-"));
        }
        let selector = judge.report.or_default(entry.parse(parse_selector));
        judge.extension(entry.problem("YuniKorn has no pools, and would enforce no quota in one"));
        judge.pools.push(Pool::new(name, selector));
    }
}

/// Returns whether the entry of a quota is for a pool.
pub(super) fn check(entry: &Node, judge: &mut Judge<'_>) -> bool {
    let Some((resource, pool)) = Pool::split(&entry.key) else { return false };
    let known = Vec::from_iter(judge.pools.iter().map(|pool| pool.name.as_str()));
    if resource.is_empty() {
        judge.report.error(
            entry
                .problem("a pool needs a resource before it")
                .fix("write it as in nvidia.com/gpu@h100"),
        );
    } else if !known.contains(&pool) {
        let problem = entry.problem(format!("there is no pool {}", quoted(pool)));
        let define = || format!("add it to the root's properties, as in {PREFIX}h100: model=H100");
        let fix = if known.is_empty() { define() } else { suggestion(pool, &known) };
        judge.report.error(problem.fix(fix));
    }
    true
}

//! Placement rules, and whether the queues that they fix can exist.

use longshore_engine::{Filter, Name, PlacementRule, QueueConfig, QueueSource};

use super::access::filter;
use super::judge::Judge;
use super::queue::Tree;
use longshore_documents::report::{Parsed, Problem, quoted};
use longshore_documents::tree::Node;

pub(super) fn rules(partition: &Node, tree: &Tree, judge: &mut Judge<'_>) -> Vec<PlacementRule> {
    let listed = judge.report.or_default(partition.maps("placementrules"));
    let read = |node| {
        let rule = rule(node, judge)?;
        match check_fixed(&rule, node, &tree.root, judge) {
            // YuniKorn checks only rules spelled `fixed`, so files that it runs may fail this.
            Err(problem) if !is_checked_by_yunikorn(node) => judge.report.warn(problem),
            result => drop(judge.report.ok(result)),
        }
        Some(rule)
    };
    listed.iter().filter_map(read).collect()
}

fn rule(node: &Node, judge: &mut Judge<'_>) -> Option<PlacementRule> {
    judge.keys(node, &["name", "value", "create", "parent", "filter"]).then_some(())?;
    let source = judge.report.ok(source(node));
    let create = judge.report.or_default(node.flag("create", false));
    let filter = filter(node, judge);
    let parent = node.get("parent").map(|parent| rule(parent, judge));
    let mut rule = PlacementRule::new(source?);
    (rule.create, rule.filter) = (create, filter);
    if let Some(parent) = parent {
        let parent = parent?;
        if parent.source == QueueSource::Fixed("root".into()) {
            let cause = "the parent `root` is the root here; YuniKorn makes it root.root";
            judge.differs(node.problem(cause).fix("remove that `parent` rule"));
        }
        // A name goes under the root anyway.
        let says_nothing = parent.source == QueueSource::Fixed("root".into())
            && parent.filter == Filter::default();
        rule.parent = (!says_nothing).then(|| Box::new(parent));
    }
    if let (QueueSource::Provided | QueueSource::User, Some(value)) =
        (&rule.source, node.get("value"))
    {
        judge.report.warn(value.problem("`value` has no effect on this rule"));
    }
    if let QueueSource::Fixed(path) = &rule.source
        && path.starts_with("root")
        && !is_full(path)
    {
        let cause = format!(
            "{} lies under its parent here; YuniKorn takes it for a full path",
            quoted(path)
        );
        judge.differs(node.problem(cause).fix(format!("write root.{path}")));
    }
    Some(rule)
}

fn source(rule: &Node) -> Parsed<QueueSource> {
    let names = ["provided", "user", "tag", "fixed"].map(|name| (name, name));
    Ok(match rule.need("name")?.choice(&names).map_err(|p| p.within("unknown placement rule"))? {
        "provided" => QueueSource::Provided,
        "user" => QueueSource::User,
        "tag" => QueueSource::Tag(rule.need("value")?.name()?),
        _ => {
            let value = rule.need("value")?;
            let path: Name = value.name()?.to_ascii_lowercase().into();
            if !path.split('.').all(QueueConfig::is_valid_name) {
                return Err(value.problem(format!("{} is not a legal queue path", quoted(&path))));
            }
            if is_full(&path) && rule.get("parent").is_some() {
                let cause =
                    format!("{} is a full path, so the rule can have no `parent`", quoted(&path));
                return Err(value.problem(cause));
            }
            QueueSource::Fixed(path)
        }
    })
}

fn is_full(path: &str) -> bool {
    path == "root" || path.starts_with("root.")
}

fn is_checked_by_yunikorn(rule: &Node) -> bool {
    std::iter::successors(Some(rule), |rule| rule.get("parent")).all(|rule| {
        rule.text_at("name")
            .is_ok_and(|name| name == "fixed" || !name.eq_ignore_ascii_case("fixed"))
    })
}

/// Follows the `fixed` rules at the top of a chain into the tree.
fn check_fixed(
    rule: &PlacementRule,
    node: &Node,
    root: &QueueConfig,
    judge: &mut Judge<'_>,
) -> Parsed<()> {
    let chain: Vec<_> = std::iter::successors(Some(rule), |rule| rule.parent.as_deref()).collect();
    let fixed = chain.iter().rev().map_while(|rule| match &rule.source {
        QueueSource::Fixed(path) => Some(path.as_str()),
        _ => None,
    });
    let parts: Vec<&str> = fixed.collect();
    let Some(&first) = parts.first() else { return Ok(()) };
    let is_whole = parts.len() == chain.len();

    let path = format!("{}{}", if is_full(first) { "" } else { "root." }, parts.join("."));
    let problem =
        |cause: &str| -> Problem { node.problem(format!("the rule leads to {path}, {cause}")) };
    let mut queue = root;
    for level in path.split('.').skip(1) {
        match queue.children.iter().find(|child| child.name.eq_ignore_ascii_case(level)) {
            Some(child) if child.name != level && is_checked_by_yunikorn(node) => {
                let cause = "which YuniKorn does not find, since its name has capitals";
                if !rule.create {
                    judge.extension(problem(cause));
                }
                queue = child;
            }
            Some(child) => queue = child,
            None if !queue.parent && queue.children.is_empty() => {
                let fix = format!("add `parent: true` to {}", queue.name);
                return Err(problem("which lies below a leaf").fix(fix));
            }
            None if rule.create => return Ok(()),
            None => {
                return Err(problem("which does not exist").fix("add the queue, or `create: true`"));
            }
        }
    }
    match (is_whole, queue.parent, queue.children.is_empty()) {
        (true, true, _) => return Err(problem("which is a parent").fix("name a leaf")),
        (true, false, false) => {
            judge.report.warn(problem("which is a parent, so it never matches"))
        }
        (false, false, true) => {
            return Err(
                problem("which is a leaf and can have no children").fix("add `parent: true` to it")
            );
        }
        (false, false, false) => {
            judge.extension(problem("on which YuniKorn needs `parent: true` written out"));
        }
        _ => {}
    }
    Ok(())
}

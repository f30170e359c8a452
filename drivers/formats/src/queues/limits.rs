//! Limits on users and groups.

use std::collections::HashMap;

use longshore_engine::{Limit, Name, QueueConfig, Quota};

use super::access::Subject;
use super::judge::Judge;
use super::quotas::{excess, is_all_zero, max_applications, quota};
use longshore_documents::report::quoted;
use longshore_documents::tree::Node;

/// What a queue sets for itself and for all that is below it.
pub(super) struct Scope<'a> {
    pub path: String,
    pub max: Quota,
    pub max_applications: Option<u64>,
    allowances: HashMap<(Subject, Name), (Quota, Option<u64>)>,
    above: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub fn new(path: String, queue: &QueueConfig, above: Option<&'a Scope<'a>>) -> Self {
        let (max, max_applications) = (queue.max.clone(), queue.max_applications);
        Self { path, max, max_applications, allowances: HashMap::new(), above }
    }

    /// This queue and its ancestors, upwards.
    pub fn chain(&self) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.above)
    }

    /// How a limit goes beyond what the ancestors give that name, or else give `*`.
    fn breach(&self, subject: Subject, name: &Name, limit: &Limit) -> Option<String> {
        let ancestors = || self.chain().skip(1);
        let mut key = (subject, name.clone());
        if !ancestors().any(|scope| scope.allowances.contains_key(&key)) {
            key.1 = "*".into();
        }
        ancestors().find_map(|scope| {
            let (max, apps) = scope.allowances.get(&key)?;
            let excess =
                excess(&limit.max, max).or_else(|| match (limit.max_applications, *apps) {
                    (None, Some(most)) => Some(format!("unlimited applications > {most}")),
                    (Some(own), Some(most)) if own > most => {
                        Some(format!("{own} applications > {most}"))
                    }
                    _ => None,
                })?;
            Some(format!("the one for {} on {}: {excess}", quoted(&key.1), scope.path))
        })
    }
}

/// The `limits` of a queue or a partition. They are added to the scope.
pub(super) fn limits(owner: &Node, scope: &mut Scope<'_>, judge: &mut Judge<'_>) -> Vec<Limit> {
    let listed = judge.report.or_default(owner.maps("limits"));
    if let Some(first) = listed.first().filter(|_| scope.path.contains(char::is_uppercase)) {
        let cause = format!("limits on {} hold here; YuniKorn never enforces them", scope.path);
        judge.differs(first.problem(cause).fix("write the names on its path in lower case"));
    }
    let read = |node| {
        let mut limit = allowance(node, scope, judge);
        limit.users = subjects(node, Subject::User, &limit, scope, judge);
        limit.groups = subjects(node, Subject::Group, &limit, scope, judge);
        limit
    };
    listed.iter().map(read).collect()
}

fn allowance(node: &Node, scope: &Scope<'_>, judge: &mut Judge<'_>) -> Limit {
    let errors = judge.report.error_count();
    judge.keys(node, &["limit", "users", "groups", "maxresources", "maxapplications"]);
    let mut limit = Limit::default();
    limit.max = node.get("maxresources").map(|max| quota(max, judge)).unwrap_or_default();
    limit.max_applications = max_applications(node, judge);
    if judge.report.error_count() > errors {
        return limit;
    }
    let mut refuse = |cause: &str, fix: &str| judge.report.error(node.problem(cause).fix(fix));
    if ["users", "groups"].iter().all(|key| node.list(key).is_ok_and(<[_]>::is_empty)) {
        refuse("the limit applies to nobody", "add `users` or `groups`");
    }
    if limit.max.is_empty() && limit.max_applications.is_none() {
        refuse("the limit limits nothing", "add `maxresources` or `maxapplications`");
    } else if !limit.max.is_empty() && is_all_zero(&limit.max) {
        refuse("`maxresources` has only zeros", "add a positive amount, or keep them out by ACL");
    }
    let apps = limit.max_applications.zip(scope.max_applications).filter(|(own, most)| own > most);
    let apps = apps.map(|(own, most)| format!("{own} applications > {most}"));
    if let Some(excess) = excess(&limit.max, &scope.max).or(apps) {
        refuse(&format!("the limit is above what {} allows: {excess}", scope.path), "lower it");
    }
    limit
}

fn subjects(
    node: &Node,
    subject: Subject,
    limit: &Limit,
    scope: &mut Scope<'_>,
    judge: &mut Judge<'_>,
) -> Vec<Name> {
    let mut names = Vec::new();
    for item in judge.report.or_default(node.list(subject.list_key())) {
        let Some(name) = judge.report.ok(item.name()) else { continue };
        let who = format!("the {subject} {}", quoted(&name));
        let has = |name: &str| scope.allowances.contains_key(&(subject, name.into()));
        let finding = if name != "*" && !subject.is_legal(&name) {
            Some((format!("{who} has no legal name"), subject.legal_form()))
        } else if has(&name) {
            Some((format!("{who} has a second limit on {}", scope.path), "merge the two"))
        } else if has("*") {
            Some((format!("{who} comes after the {subject} `*`"), "put `*` last"))
        } else if (subject, &*name) == (Subject::Group, "*")
            && !scope.allowances.keys().any(|(other, _)| *other == Subject::Group)
        {
            let fix = "to limit all apps together, set the queue's own maximum";
            Some((format!("{who} needs a named group before it"), fix))
        } else {
            let breach = scope.breach(subject, &name, limit);
            breach.map(|breach| (format!("the limit of {who} is above {breach}"), "lower it"))
        };
        if let Some((cause, fix)) = finding {
            judge.report.error(item.problem(cause).fix(fix));
        }
        scope
            .allowances
            .insert((subject, name.clone()), (limit.max.clone(), limit.max_applications));
        names.push(name);
    }
    names
}

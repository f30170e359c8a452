//! Finds an app's queue by the placement rules.

use super::{Origin, QueueTree, ROOT};
use crate::model::{AppSpec, Config, Name, PlacementRule, QueueConfig, QueueSource};

const DEFAULT_QUEUE: &str = "root.default";
/// Why a rule gave no queue.
enum Miss {
    /// The rule has nothing to say about this app.
    Silent,
    /// It names a queue that the app cannot use. The next rule is tried.
    Unusable(String),
    /// It names a queue that cannot exist. No other rule is tried.
    Fatal(String),
}

/// The path of the app's leaf, which may have to be created, or why the app is rejected.
pub(crate) fn place(tree: &QueueTree, app: &AppSpec) -> Result<Name, String> {
    match by_rules(tree, app, Acls::Apply) {
        // What runs is charged to its queue, even if it could not enter now.
        Err(_) if app.recovered => {
            by_rules(tree, app, Acls::Ignore).or(Ok(Config::RECOVERY_QUEUE.into()))
        }
        placed => placed,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Acls {
    Apply,
    Ignore,
}

fn by_rules(tree: &QueueTree, app: &AppSpec, acls: Acls) -> Result<Name, String> {
    let fallback = PlacementRule::new(QueueSource::Fixed(DEFAULT_QUEUE.into()));
    let fallback = Some(&fallback).filter(|_| tree.get(DEFAULT_QUEUE).is_some());
    let mut causes = Vec::new();
    for rule in tree.config.placement_rules.iter().chain(fallback) {
        match path_of(tree, rule, app).and_then(|path| usable(tree, path, app, acls)) {
            Ok(path) => return Ok(path.into()),
            Err(Miss::Silent) => {}
            Err(Miss::Unusable(cause))
                if !(app.needs_its_queue && rule.source == QueueSource::Provided) =>
            {
                causes.push(cause)
            }
            Err(Miss::Unusable(cause) | Miss::Fatal(cause)) => {
                causes.push(cause);
                break;
            }
        }
    }
    causes.dedup();
    match causes.is_empty() {
        true => Err("no placement rule gives it a queue".to_owned()),
        false => Err(causes.join("; ")),
    }
}

/// The queue that a rule names, which exists or may be created.
fn path_of(tree: &QueueTree, rule: &PlacementRule, app: &AppSpec) -> Result<String, Miss> {
    if !rule.filter.passes(&app.user, &app.groups) {
        return Err(Miss::Silent);
    }
    let single = |name: Option<&Name>| name.filter(|name| !name.is_empty()).cloned();
    let names = match &rule.source {
        QueueSource::Provided => Vec::from_iter(single(app.queue.as_ref())),
        QueueSource::User => vec![app.user.clone()],
        QueueSource::PrimaryGroup => Vec::from_iter(single(app.groups.first())),
        QueueSource::SecondaryGroup => app.groups.iter().skip(1).cloned().collect(),
        QueueSource::Tag(key) => {
            let tag = app.tags.iter().find(|(tag, _)| tag.eq_ignore_ascii_case(key));
            Vec::from_iter(single(tag.map(|(_, value)| value)))
        }
        QueueSource::Fixed(path) => vec![path.clone()],
    };
    let creates = rule.create && rule.source != QueueSource::SecondaryGroup;
    let mut miss = Miss::Silent;
    for name in names {
        let mut path = qualified(tree, rule, &name.to_ascii_lowercase(), app)?;
        if app.finds_leaf
            && rule.source == QueueSource::Provided
            && !name.contains('.')
            && tree.get(&path).is_none_or(|it| !it.is_leaf)
        {
            path = leaf_named(tree, &name.to_ascii_lowercase())?.unwrap_or(path);
        }
        if let Some(level) = path.split('.').find(|level| !QueueConfig::is_valid_name(level)) {
            return Err(Miss::Fatal(format!("{level:?} is not a legal queue name")));
        }
        if creates || tree.get(&path).is_some() {
            return Ok(path);
        }
        miss = Miss::Unusable(format!("queue {path} does not exist"));
    }
    Err(miss)
}

fn leaf_named(tree: &QueueTree, name: &str) -> Result<Option<String>, Miss> {
    let mut leaves = tree.iter().filter(|queue| {
        queue.is_leaf
            && queue.origin == Origin::Configured
            && queue.path.rsplit('.').next() == Some(name)
    });
    match (leaves.next(), leaves.next()) {
        (Some(one), Some(other)) => {
            Err(Miss::Fatal(format!("the queue {name} may be {} or {}", one.path, other.path)))
        }
        (one, _) => Ok(one.map(|leaf| leaf.path.to_string())),
    }
}

fn qualified(
    tree: &QueueTree,
    rule: &PlacementRule,
    name: &str,
    app: &AppSpec,
) -> Result<String, Miss> {
    let is_fixed = matches!(rule.source, QueueSource::Fixed(_));
    let may_be_path =
        is_fixed || matches!(rule.source, QueueSource::Provided | QueueSource::Tag(_));
    if (may_be_path && name.starts_with("root.")) || (is_fixed && name == ROOT) {
        return Ok(name.to_owned());
    }
    let parent = match &rule.parent {
        Some(parent) => path_of(tree, parent, app)?,
        None => ROOT.to_owned(),
    };
    if tree.get(&parent).is_some_and(|queue| queue.is_leaf) {
        return Err(Miss::Fatal(format!("queue {parent} is a leaf, so no queue can go below it")));
    }
    let name = if is_fixed { name.to_owned() } else { name.replace('.', "_dot_") };
    Ok(format!("{parent}.{name}"))
}

fn usable(tree: &QueueTree, path: String, app: &AppSpec, acls: Acls) -> Result<String, Miss> {
    let unusable = |cause: &str| Err(Miss::Unusable(format!("queue {path} {cause}")));
    let nearest = tree.lineage(&path).next().expect("every path starts at the root");
    let exists = nearest.path == path.as_str();
    if path.split('.').nth(1) == Config::RECOVERY_QUEUE.split('.').nth(1) {
        return unusable("is only for recovered apps");
    }
    if exists && !nearest.is_leaf {
        return unusable("is a parent, and apps go in leaves");
    }
    if exists && nearest.origin == Origin::Draining {
        return unusable("is draining");
    }
    let all = || tree.lineage(&path).flat_map(|queue| &queue.acls);
    if acls == Acls::Apply && !all().any(|acl| acl.admits(&app.user, &app.groups)) {
        return unusable(&format!("does not admit user {}", app.user));
    }
    if !exists && (nearest.is_leaf || nearest.origin == Origin::Draining) {
        let what = if nearest.is_leaf { "a leaf" } else { "draining" };
        return Err(Miss::Fatal(format!("{path} cannot be created: {} is {what}", nearest.path)));
    }
    if path.split('.').count() > Config::DEPTH_MAX {
        return Err(Miss::Fatal(format!("a queue has at most {} levels", Config::DEPTH_MAX)));
    }
    Ok(path)
}

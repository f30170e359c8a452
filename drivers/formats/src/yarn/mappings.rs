//! How YARN finds an app's queue, as placement rules.

use longshore_engine::{Config, NameMatch, PlacementRule, QueueConfig, QueueSource};

use super::properties::Properties;
use longshore_documents::report::{Report, quoted};

/// Every queue with its full path, parents first.
type Paths<'a> = Vec<(String, &'a QueueConfig)>;

pub(super) fn placement_rules(
    properties: &mut Properties,
    root: &QueueConfig,
    report: &mut Report,
) -> Vec<PlacementRule> {
    let mut queues = Paths::new();
    list(root, "root".into(), &mut queues);
    let mut mapped = Vec::new();
    if let Some(mappings) = properties.take("queue-mappings") {
        let texts = mappings.text().unwrap_or_default().split(',').map(str::trim);
        for text in texts.filter(|text| !text.is_empty()) {
            let problem = |cause| mappings.problem(format!("the mapping {} {cause}", quoted(text)));
            mapped.extend(report.ok(mapping(text, &queues).map_err(problem)));
        }
    }
    // An app may name a leaf at any depth by its last part alone.
    let parents = queues.iter().filter(|(_, queue)| !queue.children.is_empty());
    let provided = parents.map(|(path, _)| under(path, PlacementRule::new(QueueSource::Provided)));
    let overrides = properties.take("queue-mappings-override.enable");
    match overrides.and_then(|flag| report.ok(flag.boolean())) {
        Some(true) => mapped.into_iter().chain(provided).collect(),
        _ => provided.chain(mapped).collect(),
    }
}

fn list<'a>(queue: &'a QueueConfig, path: String, into: &mut Paths<'a>) {
    into.push((path.clone(), queue));
    queue.children.iter().for_each(|child| list(child, format!("{path}.{}", child.name), into));
}

fn under(parent: &str, mut rule: PlacementRule) -> PlacementRule {
    if parent != "root" {
        rule.parent = Some(Box::new(fixed(parent)));
    }
    rule
}

fn fixed(path: &str) -> PlacementRule {
    PlacementRule::new(QueueSource::Fixed(path.to_ascii_lowercase().into()))
}

/// On failure, the end of a sentence about the mapping.
fn mapping(text: &str, queues: &Paths<'_>) -> Result<PlacementRule, &'static str> {
    let [kind @ ("u" | "g"), who, target] = text.split(':').map(str::trim).collect::<Vec<_>>()[..]
    else {
        return Err("is not u:user:queue or g:group:queue");
    };
    if target.split('.').count() > Config::DEPTH_MAX {
        return Err("has too many levels");
    }
    let mut rule = destination(target, queues)?;
    match (kind, who) {
        ("u", "%user") => {}
        ("u", _) => rule.filter.users = NameMatch::names(vec![who.into()]),
        _ => rule.filter.groups = NameMatch::names(vec![who.into()]),
    }
    Ok(rule)
}

fn destination(target: &str, queues: &Paths<'_>) -> Result<PlacementRule, &'static str> {
    let (parent, last) = target.rsplit_once('.').unwrap_or(("root", target));
    let source = match last {
        "%user" => QueueSource::User,
        "%primary_group" => QueueSource::PrimaryGroup,
        "%secondary_group" => QueueSource::SecondaryGroup,
        _ if !QueueConfig::is_valid_name(last) => return Err("names an illegal queue"),
        _ => match find(target, queues) {
            Ok((path, _)) => return Ok(fixed(path)),
            Err(_)
                if parent.contains('%')
                    || find(parent, queues).is_ok_and(|(_, queue)| queue.parent) =>
            {
                QueueSource::Fixed(last.to_ascii_lowercase().into())
            }
            Err(cause) => return Err(cause),
        },
    };
    let mut rule = PlacementRule::new(source);
    if parent.contains('%') {
        // Which parent it will be is not known here, so any that creates queues is enough.
        rule.create = queues.iter().any(|(_, queue)| queue.parent);
        rule.parent = Some(Box::new(destination(parent, queues)?));
        return Ok(rule);
    }
    let (path, queue) = find(parent, queues)?;
    rule.create = queue.parent;
    Ok(under(path, rule))
}

/// The one queue whose path is this, or ends in it.
fn find<'a>(
    name: &str,
    queues: &'a Paths<'_>,
) -> Result<&'a (String, &'a QueueConfig), &'static str> {
    let ending = format!(".{name}");
    let mut matches = queues.iter().filter(|(path, _)| path == name || path.ends_with(&ending));
    match (matches.next(), matches.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err("names a queue that does not exist"),
        _ => Err("names a queue that exists twice; write its full path"),
    }
}

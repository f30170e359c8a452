//! YuniKorn's gang annotations.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use longshore_engine::{GangSpec, GangStyle, Labels, Name, Resources, TaskGroup};
use serde_json::{Map, Value};

use crate::keys::{PARAMETERS, TASK_GROUPS};
use crate::metadata::Metadata;
use crate::placement::Placement;
use crate::topology::Wish;
use longshore_documents::report::{Parsed, Report, quoted};
use longshore_documents::scalar::{canonical_resource, parse_duration, suggestion};
use longshore_documents::tree::{self, Node};
use longshore_documents::values::{labels, resources};

const TIMEOUT: &str = "placeholderTimeoutInSeconds";
const STYLE: &str = "gangSchedulingStyle";
const GROUP_KEYS: [&str; 9] = [
    "name",
    "minMember",
    "minResource",
    "labels",
    "annotations",
    "nodeSelector",
    "tolerations",
    "affinity",
    "topologySpreadConstraints",
];

/// The annotations that define a gang, as they were written. Its placeholder pods repeat them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GangText {
    /// `yunikorn.apache.org/task-groups`.
    pub task_groups: Name,
    /// `yunikorn.apache.org/schedulingPolicyParameters`.
    pub parameters: Option<Name>,
}

impl GangText {
    /// The fields of one task group, with their keys in the proper letter case. `minResource` is
    /// in the form of a container's requests.
    pub fn group(&self, name: &str) -> Option<Map<String, Value>> {
        let groups: Vec<Map<String, Value>> = serde_json::from_str(&self.task_groups).ok()?;
        let respelled = |group: Map<String, Value>| -> Map<String, Value> {
            let proper =
                |key: &str| GROUP_KEYS.iter().find(|known| known.eq_ignore_ascii_case(key));
            let given = group.into_iter().filter(|(_, value)| !value.is_null());
            given.filter_map(|(key, value)| Some((proper(&key)?.to_string(), value))).collect()
        };
        let is_named =
            |group: &Map<_, _>| group.get("name").is_some_and(|own| as_text(own) == name);
        let mut group = groups.into_iter().map(respelled).find(is_named)?;
        let amounts = group.get_mut("minResource")?.as_object_mut()?;
        let request =
            |(key, amount): (&String, _)| (canonical_resource(key).into(), as_text(amount).into());
        *amounts = amounts.iter().map(request).collect();
        Some(group)
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[derive(Debug)]
pub(crate) struct Gang {
    pub text: GangText,
    /// Lacks the constraints, which depend on the app.
    pub spec: GangSpec,
    /// One for each group.
    pub members: Vec<Member>,
}

/// What the placeholders of a task group are like, apart from their size.
#[derive(Debug)]
pub(crate) struct Member {
    pub labels: Labels,
    pub placement: Placement,
    pub topology: Option<Wish>,
}

/// The rest follows from the text.
impl PartialEq for Gang {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Gang {}

impl Hash for Gang {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Gang {
    pub fn read(metadata: Metadata<'_>, report: &mut Report) -> Parsed<Option<Self>> {
        let Some(annotation) = metadata.annotation(TASK_GROUPS) else { return Ok(None) };
        let read = task_groups(annotation, report).map_err(|problem| problem.within(TASK_GROUPS));
        let Some((mut spec, members)) = read? else { return Ok(None) };
        let mut text = GangText { task_groups: annotation.text()?.into(), parameters: None };
        if let Some(parameters) = metadata.annotation(PARAMETERS) {
            for item in text.parameters.insert(parameters.text()?.into()).split_whitespace() {
                if let Err(fix) = apply_parameter(item, &mut spec) {
                    let cause = format!("the gang parameter {} has no effect", quoted(item));
                    report.warn_once(&cause, parameters.problem(&cause).fix(fix));
                }
            }
        }
        Ok(Some(Self { text, spec, members }))
    }
}

fn task_groups(annotation: &Node, report: &mut Report) -> Parsed<Option<(GangSpec, Vec<Member>)>> {
    let list = tree::json_in(annotation)?;
    let groups = list.items()?.iter().map(|group| task_group(group, report));
    let (groups, members): (Vec<_>, _) = groups.collect::<Parsed<_>>()?;
    if groups.is_empty() {
        return Ok(None);
    }
    let gang = GangSpec::new(groups);
    gang.validate().map_err(|error| annotation.problem(error))?;
    Ok(Some((gang, members)))
}

fn task_group(group: &Node, report: &mut Report) -> Parsed<(TaskGroup, Member)> {
    group.entries()?;
    let group = &group.respelled(&GROUP_KEYS);
    for problem in group.unknown_keys(&GROUP_KEYS) {
        report.warn_once(&problem.cause.clone(), problem.within("a task group"));
    }
    let size = group.need("minResource")?;
    if size.has(Resources::PODS) {
        return Err(size.problem("`minResource` cannot have `pods`: each member is one pod"));
    }
    let members = group.need("minMember")?.unquoted()?.count(u32::MAX)?;
    let size = resources(size)?.with(Resources::PODS, 1);
    let task_group = TaskGroup::new(group.need("name")?.name()?, members, size);
    let member = Member {
        labels: labels(group.map("labels")?)?,
        placement: Placement::read(group, false)?,
        topology: Wish::of_kueue(group.map("annotations")?)?,
    };
    Ok((task_group, member))
}

/// On failure, says what to write instead.
fn apply_parameter(item: &str, gang: &mut GangSpec) -> Result<(), String> {
    match item.split_once('=').ok_or("write key=value, without spaces")? {
        (STYLE, "Hard") => gang.style = GangStyle::Hard,
        (STYLE, "Soft") => gang.style = GangStyle::Soft,
        (STYLE, other) => return Err(suggestion(other, &["Hard", "Soft"])),
        (TIMEOUT, seconds) => {
            let whole = seconds.parse::<u64>().ok().and_then(|_| parse_duration(seconds).ok());
            let timeout = whole.filter(|timeout| *timeout > Duration::ZERO);
            gang.timeout = Some(timeout.ok_or("give a whole number of seconds above zero")?);
        }
        (other, _) => return Err(suggestion(other, &[TIMEOUT, STYLE])),
    }
    Ok(())
}

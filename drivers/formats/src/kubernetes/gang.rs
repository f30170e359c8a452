//! YuniKorn's gang annotations.

use std::time::Duration;

use longshore_engine::{GangSpec, GangStyle, Resources, TaskGroup};

use super::metadata::Metadata;
use crate::report::{Parsed, Report, quoted};
use crate::scalar::{parse_duration, suggestion};
use crate::tree::{self, Node};
use crate::values::{SharedConstraints, constraints, resources};

const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";
const PARAMETERS: &str = "yunikorn.apache.org/schedulingPolicyParameters";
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

pub(super) fn gang(
    metadata: Metadata<'_>,
    shared: &mut SharedConstraints,
    report: &mut Report,
) -> Parsed<Option<GangSpec>> {
    let Some(annotation) = metadata.annotation(TASK_GROUPS) else { return Ok(None) };
    let mut read = || {
        let list = tree::json_in(annotation)?;
        let groups = list.items()?.iter().map(|group| task_group(group, shared, report));
        let gang = GangSpec::new(groups.collect::<Parsed<_>>()?);
        if gang.groups.is_empty() {
            return Ok(None);
        }
        gang.validate().map_err(|error| annotation.problem(error))?;
        Ok(Some(gang))
    };
    let gang: Parsed<_> = read();
    let Some(mut gang) = gang.map_err(|problem| problem.within(TASK_GROUPS))? else {
        return Ok(None);
    };
    if let Some(parameters) = metadata.annotation(PARAMETERS) {
        for item in parameters.text()?.split_whitespace() {
            if let Err(fix) = apply_parameter(item, &mut gang) {
                let cause = format!("the gang parameter {} has no effect", quoted(item));
                report.warn_once(&cause, parameters.problem(&cause).fix(fix));
            }
        }
    }
    Ok(Some(gang))
}

fn task_group(
    group: &Node,
    shared: &mut SharedConstraints,
    report: &mut Report,
) -> Parsed<TaskGroup> {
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
    let mut task_group = TaskGroup::new(group.need("name")?.name()?, members, size);
    task_group.constraints = shared.share(constraints(group)?);
    super::unevaluated::warn(group, report)?;
    Ok(task_group)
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

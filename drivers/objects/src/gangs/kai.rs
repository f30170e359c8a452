//! The KAI scheduler.

use std::collections::HashMap;

use super::model::members;
use super::{Membership, PodGroup, Pods, Role};
use crate::kind::ObjectKind;
use crate::metadata::Metadata;
use crate::topology::Wish;
use longshore_documents::report::{Parsed, quoted};
use longshore_documents::tree::Node;

const GROUP: &str = "pod-group-name";
const ROLE: &str = "kai.scheduler/subgroup-name";

pub(super) fn membership(own: Metadata<'_>) -> Parsed<Option<Membership>> {
    Membership::of(ObjectKind::KaiPodGroup, own.annotation(GROUP), own.label(ROLE))
}

/// Pods join the innermost subgroups, which become roles. Where only `minSubGroup` of several are
/// needed, those are the first.
pub(super) fn group(spec: &Node) -> Parsed<PodGroup> {
    let (mut group, mut below) = (PodGroup::read(spec)?, subgroups_by_parent(spec)?);
    let hierarchy = spec.map("topologyConstraint")?.name_at("topology")?;
    // Each with whether it is needed, and whether it has all the group's pods.
    let mut unvisited = vec![("", spec, true, true)];
    while let Some((name, own, is_needed, is_all)) = unvisited.pop() {
        let children = below.remove(name).unwrap_or_default();
        match Wish::of_kai(own.map("topologyConstraint")?, hierarchy.as_ref())? {
            Some(wish) if is_all && group.topology.is_none() => group.topology = Some(wish),
            Some(wish) if children.is_empty() => {
                group.role_topologies.push((Pods::OfRole(name.into()), wish))
            }
            Some(wish) if wish.is_binding() => {
                let cause =
                    "requires a topology and has subgroups of its own, which is not supported";
                return Err(own.problem(format!("the subgroup {} {cause}", quoted(name))));
            }
            _ => {}
        }
        let is_all = is_all && children.len() == 1;
        if children.is_empty() && is_needed && !name.is_empty() {
            let min_member = own.optional("minMember", members)?.unwrap_or(0);
            group.roles.push(Role { name: name.into(), min_member });
        }
        let needed = own.optional("minSubGroup", members)?.map_or(children.len(), |it| it as usize);
        if needed > children.len() {
            return Err(
                own.problem(format!("`minSubGroup` is {needed}, and there are {}", children.len()))
            );
        }
        let children = children.into_iter().enumerate().rev();
        unvisited.extend(
            children.map(|(at, (name, child))| (name, child, is_needed && at < needed, is_all)),
        );
    }
    match below.into_iter().min_by_key(|(parent, _)| *parent) {
        Some((parent, _)) => Err(spec.problem(format!(
            "the parent {} of a subgroup is missing, or lies within it",
            quoted(parent)
        ))),
        None => Ok(group),
    }
}

fn subgroups_by_parent(spec: &Node) -> Parsed<HashMap<&str, Vec<(&str, &Node)>>> {
    let mut below = HashMap::<_, Vec<_>>::new();
    for subgroup in spec.maps("subGroups")? {
        below
            .entry(subgroup.text_at("parent")?)
            .or_default()
            .push((subgroup.need("name")?.text()?, subgroup));
    }
    Ok(below)
}

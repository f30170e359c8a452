//! Kubernetes' own PodGroup, in `scheduling.k8s.io`.

use super::model::members;
use super::{Membership, PodGroup};
use crate::kind::ObjectKind;
use crate::topology::{Hierarchy, Level, Wish};
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

pub(super) fn membership(spec: &Node) -> Parsed<Option<Membership>> {
    Membership::of(ObjectKind::PodGroup, spec.map("schedulingGroup")?.get("podGroupName"), None)
}

pub(super) fn group(spec: &Node) -> Parsed<PodGroup> {
    let constraints = spec.map("schedulingConstraints")?;
    let required = match constraints.maps("topology")? {
        [] => None,
        [only] => Some(Level::Label(only.need("key")?.name()?)),
        _ => return Err(constraints.problem("`topology` can have only one key")),
    };
    let policy = spec.need("schedulingPolicy")?;
    let min_member =
        if policy.has("basic") { 0 } else { members(policy.need("gang")?.need("minCount")?)? };
    let is_all =
        |mode: &Node| mode.has("all") || matches!(mode.text(), Ok("all" | "All" | "PodGroup"));
    Ok(PodGroup {
        priority_class: spec.name_at("priorityClassName")?,
        is_evicted_whole: spec.get("disruptionMode").is_some_and(is_all),
        topology: Wish { required, ..Wish::new(Hierarchy::Labels) }.some(),
        ..PodGroup::of(min_member)
    })
}

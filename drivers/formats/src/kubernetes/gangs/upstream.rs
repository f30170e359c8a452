//! Kubernetes' own PodGroup, in `scheduling.k8s.io`.

use super::model::{members, unsupported};
use super::{Membership, PodGroup};
use crate::kubernetes::kind::ObjectKind;
use crate::report::Parsed;
use crate::tree::Node;

pub(super) fn membership(spec: &Node) -> Parsed<Option<Membership>> {
    Membership::of(ObjectKind::PodGroup, spec.map("schedulingGroup")?.get("podGroupName"), None)
}

pub(super) fn group(spec: &Node) -> Parsed<PodGroup> {
    let constraints = spec.map("schedulingConstraints")?;
    if !constraints.list("topology")?.is_empty() {
        return Err(unsupported(constraints));
    }
    let policy = spec.need("schedulingPolicy")?;
    let min_member =
        if policy.has("basic") { 0 } else { members(policy.need("gang")?.need("minCount")?)? };
    let is_all =
        |mode: &Node| mode.has("all") || matches!(mode.text(), Ok("all" | "All" | "PodGroup"));
    Ok(PodGroup {
        priority_class: spec.name_at("priorityClassName")?,
        is_evicted_whole: spec.get("disruptionMode").is_some_and(is_all),
        ..PodGroup::of(min_member)
    })
}

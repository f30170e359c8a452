//! Volcano.

use super::model::{members, unsupported};
use super::{Membership, PodGroup, Role};
use crate::kubernetes::kind::ObjectKind;
use crate::kubernetes::metadata::Metadata;
use crate::report::Parsed;
use crate::tree::Node;

const GROUP: &str = "scheduling.k8s.io/group-name";
const ROLE: &str = "volcano.sh/task-spec";

pub(super) fn membership(own: Metadata<'_>) -> Parsed<Option<Membership>> {
    Membership::of(
        ObjectKind::VolcanoPodGroup,
        own.annotation(GROUP),
        own.annotation(ROLE).or(own.label(ROLE)),
    )
}

pub(super) fn group(spec: &Node) -> Parsed<PodGroup> {
    if let Some(topology) = spec.get("networkTopology")
        && topology.text_at("mode")? != "soft"
    {
        return Err(unsupported(topology));
    }
    let role = |entry: &Node| Ok(Role { name: entry.key.clone(), min_member: members(entry)? });
    let roles = spec.map("minTaskMember")?.entries()?.iter().map(role).collect::<Parsed<_>>()?;
    Ok(PodGroup::read(spec)?.with_roles_within_total(roles))
}

impl PodGroup {
    /// Volcano ignores the roles' minimums if they add up to more than the group's.
    pub(in crate::kubernetes) fn with_roles_within_total(self, roles: Vec<Role>) -> Self {
        let with_roles = Self { roles, ..self.clone() };
        if with_roles.minimum() > self.min_member { self } else { with_roles }
    }
}

//! Volcano.

use super::model::members;
use super::{Membership, PodGroup, Pods, Role};
use crate::kind::ObjectKind;
use crate::metadata::Metadata;
use crate::topology::Wish;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;
use longshore_documents::values::label_selector;

const GROUP: &str = "scheduling.k8s.io/group-name";
const PARTITION: &str = "volcano.sh/partition-id";
const ROLE: &str = "volcano.sh/task-spec";

pub(super) fn membership(own: Metadata<'_>) -> Parsed<Option<Membership>> {
    Membership::of(
        ObjectKind::VolcanoPodGroup,
        own.annotation(GROUP),
        own.annotation(ROLE).or(own.label(ROLE)),
    )
}

pub(super) fn group(spec: &Node) -> Parsed<PodGroup> {
    let mut group = PodGroup { topology: Wish::of_volcano(spec, None)?, ..PodGroup::read(spec)? };
    for policy in spec.maps("subGroupPolicy")? {
        let Some(wish) = Wish::of_volcano(policy, policy.optional("subGroupSize", members)?)?
        else {
            continue;
        };
        // Other labels than this one need not follow the ranks.
        if wish.is_binding()
            && policy.optional("matchLabelKeys", Node::names)?.unwrap_or_default() != [PARTITION]
        {
            return Err(policy.problem(format!(
                "a hard topology is supported only for subgroups by `{PARTITION}`"
            )));
        }
        let tests = policy.optional("labelSelector", label_selector)?.unwrap_or_default();
        group.role_topologies.push((Pods::Labelled(tests), wish));
    }
    let role = |entry: &Node| Ok(Role { name: entry.key.clone(), min_member: members(entry)? });
    let roles = spec.map("minTaskMember")?.entries()?.iter().map(role).collect::<Parsed<_>>()?;
    Ok(group.with_roles_within_total(roles))
}

impl PodGroup {
    /// Volcano ignores the roles' minimums if they add up to more than the group's.
    pub(crate) fn with_roles_within_total(self, roles: Vec<Role>) -> Self {
        let with_roles = Self { roles, ..self.clone() };
        if with_roles.minimum() > self.min_member { self } else { with_roles }
    }
}

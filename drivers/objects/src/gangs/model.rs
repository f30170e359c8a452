//! A group of pods that must start together, whichever scheduler it was written for.

use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{GangSpec, Labels, Name, Requirement, Resources};

use crate::kind::ObjectKind;
use crate::topology::Wish;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;
use longshore_documents::values::{amount, amounts};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PodGroup {
    /// Of all roles together. Their own minimums may add up to more.
    pub min_member: u32,
    pub roles: Vec<Role>,
    /// What its members do not take of this is kept for those that come later.
    pub min_resources: Resources,
    /// For how long.
    pub timeout: Duration,
    pub queue: Option<Name>,
    pub priority_class: Option<Name>,
    pub is_evicted_whole: bool,
    pub topology: Option<Wish>,
    pub role_topologies: Vec<(Pods, Wish)>,
}

/// Some of a group's pods.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pods {
    OfRole(Name),
    Labelled(Vec<Requirement>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Role {
    pub name: Name,
    pub min_member: u32,
}

/// The group that a pod belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Membership {
    pub group: Name,
    pub role: Option<Name>,
    pub declared: Declared,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Declared {
    /// By an object of this kind, in the pod's namespace.
    By(ObjectKind),
    /// By the pod itself, or by the job that it is a template of. An error is what is wrong with it.
    Here(Result<Arc<PodGroup>, Name>),
}

/// The app of all the pods of a group. A namespace has no dot, so no two groups share an id.
pub fn group_app_id(namespace: &str, group: &str) -> Name {
    format_args!("{namespace}.{group}").into()
}

impl PodGroup {
    pub fn of(min_member: u32) -> Self {
        Self {
            min_member,
            roles: Vec::new(),
            min_resources: Resources::new(),
            timeout: Duration::from_mins(5),
            queue: None,
            priority_class: None,
            is_evicted_whole: true,
            topology: None,
            role_topologies: Vec::new(),
        }
    }

    /// The fields that several conventions spell alike.
    pub(super) fn read(spec: &Node) -> Parsed<Self> {
        Ok(Self {
            min_resources: min_resources(spec.map("minResources")?)?,
            queue: spec.name_at("queue")?,
            priority_class: spec.name_at("priorityClassName")?,
            ..Self::of(spec.optional("minMember", members)?.unwrap_or(0))
        })
    }

    /// How many pods must be there.
    pub fn minimum(&self) -> u32 {
        self.roles
            .iter()
            .fold(0, |sum: u32, role| sum.saturating_add(role.min_member))
            .max(self.min_member)
    }

    /// Volcano gives every lone pod a group, which need not wait for anything.
    pub fn is_gang(&self) -> bool {
        self.minimum() > 1
            || !self.min_resources.is_zero()
            || self.topology.is_some()
            || !self.role_topologies.is_empty()
    }

    /// What it asks for a pod of this role and these labels.
    pub fn topology_of(&self, role: Option<&Name>, labels: &Labels) -> Option<&Wish> {
        let has_it = |pods: &Pods| match pods {
            Pods::OfRole(own) => Some(own) == role,
            Pods::Labelled(tests) => tests.iter().all(|test| test.holds(labels)),
        };
        self.role_topologies.iter().find(|(pods, _)| has_it(pods)).map(|(_, wish)| wish)
    }
}

impl Membership {
    pub(super) fn of(
        kind: ObjectKind,
        group: Option<&Node>,
        role: Option<&Node>,
    ) -> Parsed<Option<Self>> {
        let Some(group) = group else { return Ok(None) };
        Ok(Some(Self {
            group: group.name()?,
            role: role.map(Node::name).transpose()?,
            declared: Declared::By(kind),
        }))
    }
}

pub(super) fn members(count: &Node) -> Parsed<u32> {
    count.count(GangSpec::MEMBERS_MAX as u32)
}

/// Volcano's controllers write it as a ResourceQuota counts, with each amount under several keys.
fn min_resources(map: &Node) -> Parsed<Resources> {
    let is_room = |entry: &&Node| {
        entry.key != Resources::PODS
            && !["count/", "requests.", "limits."].iter().any(|it| entry.key.starts_with(it))
    };
    amounts(map)?.iter().filter(is_room).map(amount).collect()
}

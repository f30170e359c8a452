//! Constraints that depend on what else runs: on the node, near it, or anywhere.

use std::fmt;

use serde::Serialize;

use super::{Labels, Name, Requirement};

/// What other tasks' rules see of a task. No [`TaskSelector`] selects a task that has none.
///
/// It is no part of a shape, so asks that differ only in this are still searched for as one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Identity {
    /// Where its labels apply, such as a namespace.
    pub scope: Name,
    /// What selectors test.
    pub labels: Labels,
    /// It is shutting down, so no [`Spread`] counts it. Every other rule does.
    pub terminating: bool,
    /// What people know it by, such as its Job. Reasons name it as a holder in its app's place.
    pub owner: Option<Name>,
}

impl Identity {
    /// A task that is not shutting down.
    pub fn new(scope: impl Into<Name>, labels: Labels) -> Self {
        Self { scope: scope.into(), labels, terminating: false, owner: None }
    }
}

/// Selects tasks by their [`Identity`]: asks, placeholders and foreign tasks alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskSelector {
    /// The scopes to look in, or `None` for all. An empty list selects nothing.
    pub scopes: Option<Vec<Name>>,
    /// Tests that must all hold. An empty list selects every task in those scopes.
    pub labels: Vec<Requirement>,
}

impl TaskSelector {
    /// Whether it selects a task of this identity.
    pub fn selects(&self, task: &Identity) -> bool {
        self.scopes.as_ref().is_none_or(|scopes| scopes.contains(&task.scope))
            && self.labels.iter().all(|test| test.holds(&task.labels))
    }
}

/// Tasks, and how near counts as near.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskTerm {
    /// Which tasks.
    pub tasks: TaskSelector,
    /// A node label. The nodes that share a value of it are one *domain*.
    pub topology: Name,
}

/// Keeps the selected tasks even over domains. A node without the label is refused.
///
/// Only nodes that have the labels of all the ask's spreads are counted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Spread {
    /// Which tasks, and over what.
    pub term: TaskTerm,
    /// By how many the ask's domain may exceed the emptiest, once the ask is there.
    pub max_skew: u32,
    /// With fewer domains than this, the emptiest counts as having none.
    pub min_domains: u32,
    /// Counts only the nodes that the ask [selects](super::Constraints::selects).
    pub only_selected: bool,
    /// Counts only the nodes whose taints the ask tolerates.
    pub only_tolerated: bool,
}

impl Spread {
    /// A spread over the nodes that the ask selects, whatever their taints.
    pub fn new(term: TaskTerm, max_skew: u32) -> Self {
        Self { term, max_skew, min_domains: 1, only_selected: true, only_tolerated: false }
    }
}

/// Something that a task takes by name, such as a port or a disk.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    /// Explanations show it, so it should read like `host port TCP/80`.
    pub name: Name,
    /// Who else may have it.
    pub sharing: Sharing,
}

/// Who else may have a [`Token`] of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// On its node, tasks that also have it as `Shared`.
    Shared,
    /// No other task on its node.
    AloneOnNode,
    /// No other task anywhere. This clashes only with tokens of its own kind.
    AloneInCluster,
}

impl Sharing {
    /// The ways of having a token that exclude this one.
    pub(crate) fn rivals(self) -> &'static [Self] {
        match self {
            Self::Shared => &[Self::AloneOnNode],
            Self::AloneOnNode => &[Self::Shared, Self::AloneOnNode],
            Self::AloneInCluster => &[Self::AloneInCluster],
        }
    }
}

/// The rule by which a node refuses an ask. `Display` completes "the node is".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "rule", content = "of", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// A volume of the ask's cannot be reached from there.
    VolumeAffinity,
    /// Another task there has this token.
    TokenOnNode(Name),
    /// Another task somewhere has this token.
    TokenInCluster(Name),
    /// It has as many volumes of this driver as it may.
    AttachmentLimit(Name),
    /// This claim can get no volume there.
    Claim(Name),
    /// This request finds no device there.
    Device(Name),
    /// The ask's affinity over this topology finds no task.
    Affinity(Name),
    /// The ask's anti-affinity over this topology finds a task.
    AntiAffinity(Name),
    /// Another task's anti-affinity over this topology selects the ask.
    Repelled(Name),
    /// The ask's spread over this topology would be too uneven, or the node lacks the label.
    Spread(Name),
    /// An embedder's filter refuses it, for this reason.
    Filter(Name),
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::VolumeAffinity => f.write_str("out of reach of its volumes"),
            Self::TokenOnNode(name) => write!(f, "already using {name}"),
            Self::TokenInCluster(name) => write!(f, "ruled out while another task uses {name}"),
            Self::AttachmentLimit(driver) => write!(f, "at the volume limit of {driver}"),
            Self::Filter(reason) => f.write_str(reason),
            Self::Device(name) => write!(f, "without devices for {name}"),
            Self::Claim(name) => write!(f, "without a volume for claim {name}"),
            Self::Affinity(key) => write!(f, "ruled out by its affinity over {key}"),
            Self::AntiAffinity(key) => write!(f, "ruled out by its anti-affinity over {key}"),
            Self::Repelled(key) => write!(f, "ruled out by another's anti-affinity over {key}"),
            Self::Spread(key) => write!(f, "ruled out by its spread over {key}"),
        }
    }
}

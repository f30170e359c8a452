//! Which nodes an ask may use, apart from room. The rules are those of Kubernetes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{Attachment, Name, NodeSpec, Preferences, Spread, TaskTerm, Token, VolumeClaim};

/// Keys and values, on a node or in a selector.
pub type Labels = BTreeMap<Name, Name>;

/// What an ask demands of a node, apart from room. All parts must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Constraints {
    /// Labels that the node must carry.
    pub node_selector: Labels,
    /// Required node affinity: any one term must hold. `Some` of no terms matches no node.
    pub node_affinity: Option<Vec<NodeTerm>>,
    /// The taints that the ask accepts.
    pub tolerations: Vec<Toleration>,
    /// The only node that the ask may use, even while it is cordoned.
    pub required_node: Option<Name>,
    /// Where its volumes are: some term of every list must hold. No [`Spread`] looks at this.
    pub volume_affinity: Vec<Vec<NodeTerm>>,
    /// The ports, disks and the like that it takes.
    pub tokens: Vec<Token>,
    /// The volumes that it attaches to its node.
    pub attachments: Vec<Attachment>,
    /// The volumes that it has yet to get. They choose in this order.
    pub claims: Vec<VolumeClaim>,
    /// Each term's domain must hold a task that all the terms select. If no domain holds one and
    /// the ask is one itself, it is enough that the node has the terms' labels.
    pub affinity: Vec<TaskTerm>,
    /// No term's domain may hold a task that it selects. This also keeps those tasks away from the
    /// ask once it runs. A node without a term's label passes that term.
    pub anti_affinity: Vec<TaskTerm>,
    /// How evenly it and other tasks must lie.
    pub spread: Vec<Spread>,
    /// What it needs of its node's [devices](super::Device), each device once.
    pub devices: Vec<super::DeviceRequest>,
    /// It may use cordoned nodes.
    pub tolerates_cordon: bool,
    /// Which of the nodes that fit it would rather have.
    pub preferences: Preferences,
    /// What an embedder's [filters](super::NodeFilter) and [scores](super::NodeScore) read.
    pub tags: Labels,
}

/// One alternative of a node affinity. All its requirements must hold; an empty term never does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    /// Tests of the node's labels.
    pub labels: Vec<Requirement>,
    /// Tests of the node's name.
    pub name: Vec<Operator>,
}

/// A test of one label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    /// The label's key.
    pub key: Name,
    /// What its value must be.
    pub operator: Operator,
}

/// A test of a value that may be absent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// Present and listed.
    In(Vec<Name>),
    /// Absent, or not listed.
    NotIn(Vec<Name>),
    /// Present.
    Exists,
    /// Absent.
    DoesNotExist,
    /// An integer greater than this one.
    Gt(i64),
    /// An integer less than this one.
    Lt(i64),
}

/// A mark on a node that keeps away asks that do not tolerate it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    /// The taint's key.
    pub key: Name,
    /// Its value, which may be empty.
    pub value: Name,
    /// What it does.
    pub effect: TaintEffect,
}

/// What a taint does to an ask that does not tolerate it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TaintEffect {
    /// The ask is not placed there.
    NoSchedule,
    /// The ask is placed there only if no better node fits.
    PreferNoSchedule,
    /// The ask is not placed there. Evicting what already runs is left to the driver.
    NoExecute,
}

/// Accepts the taints that match every part that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    /// The key, or `None` for any.
    pub key: Option<Name>,
    /// The value, or `None` for any (the operator `Exists`).
    pub value: Option<Name>,
    /// The effect, or `None` for any.
    pub effect: Option<TaintEffect>,
}

impl Constraints {
    /// Whether an ask with these constraints, or with none, accepts the node.
    pub(crate) fn allow(constraints: Option<&Self>, node: &NodeSpec) -> bool {
        let all = constraints.unwrap_or_else(|| Self::none());
        all.selects(node) && all.tolerates(node) && all.reaches(node)
    }

    /// Whether the node's name and labels are acceptable.
    pub fn selects(&self, node: &NodeSpec) -> bool {
        self.required_node.as_ref().is_none_or(|name| *name == node.name)
            && self.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
            && self.node_affinity.as_ref().is_none_or(|any| any.iter().any(|term| term.holds(node)))
    }

    /// Whether the node reaches the ask's volumes.
    pub(crate) fn reaches(&self, node: &NodeSpec) -> bool {
        NodeTerm::each_holds(&self.volume_affinity, node)
    }

    /// Whether any part depends on other tasks, or bears on them.
    #[inline]
    pub(crate) fn has_rules(&self) -> bool {
        !(self.tokens.is_empty()
            && self.attachments.is_empty()
            && self.claims.is_empty()
            && self.affinity.is_empty()
            && self.anti_affinity.is_empty()
            && self.spread.is_empty()
            && self.preferences.tasks.is_empty()
            && self.preferences.spread.is_empty())
    }

    /// Whether each of the node's taints is tolerated.
    pub fn tolerates(&self, node: &NodeSpec) -> bool {
        node.taints
            .iter()
            .all(|taint| taint.effect == TaintEffect::PreferNoSchedule || self.accepts(taint))
    }

    /// Whether it tolerates this taint.
    pub fn accepts(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.accepts(taint))
    }

    /// Those of an ask that has none.
    pub(crate) fn none() -> &'static Self {
        static NONE: LazyLock<Constraints> = LazyLock::new(Constraints::default);
        &NONE
    }
}

impl NodeTerm {
    /// Whether the node passes.
    pub fn holds(&self, node: &NodeSpec) -> bool {
        !(self.labels.is_empty() && self.name.is_empty())
            && self.labels.iter().all(|test| test.holds(&node.labels))
            && self.name.iter().all(|test| test.holds(Some(&node.name)))
    }

    /// Each label whose values it lists.
    pub(crate) fn listed(&self) -> impl Iterator<Item = (&Name, &Vec<Name>)> {
        self.labels.iter().filter_map(|test| match &test.operator {
            Operator::In(values) => Some((&test.key, values)),
            _ => None,
        })
    }

    /// Whether some term of every list holds.
    pub(crate) fn each_holds(lists: &[Vec<Self>], node: &NodeSpec) -> bool {
        lists.iter().all(|any| any.iter().any(|term| term.holds(node)))
    }
}

impl Requirement {
    /// Whether these labels pass.
    pub fn holds(&self, labels: &Labels) -> bool {
        self.operator.holds(labels.get(&self.key))
    }
}

impl Operator {
    /// Whether a value passes, where `None` is an absent one.
    pub fn holds(&self, value: Option<&Name>) -> bool {
        let number = || value.and_then(|text| text.parse::<i64>().ok());
        match self {
            Self::In(listed) => value.is_some_and(|value| listed.contains(value)),
            Self::NotIn(listed) => value.is_none_or(|value| !listed.contains(value)),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::Gt(bound) => number().is_some_and(|number| number > *bound),
            Self::Lt(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl Toleration {
    fn accepts(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

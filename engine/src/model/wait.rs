//! Why an ask waits, as data. `Display` gives the sentence for people.

use std::fmt;

use serde::Serialize;

use super::{AskRef, Name, Resources, Rule, Subject};

/// The main reason that an ask is not running.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Wait {
    /// Scheduling is on hold.
    Held,
    /// Its queue is paused.
    #[non_exhaustive]
    Paused {
        /// The highest of the paused queues above it.
        queue: Name,
    },
    /// Nothing stands in its way but its turn.
    Turn,
    /// A queue, or a user or group within it, has too little left of a resource.
    #[non_exhaustive]
    Limit {
        /// The queue that sets the limit.
        queue: Name,
        /// Whom it is set for, if not for the whole queue.
        subject: Option<Subject>,
        /// The resource. The amounts are in the stored units of [`Resources`].
        resource: Name,
        /// The limit.
        max: i64,
        /// What is in use.
        used: i64,
        /// What the ask, or its whole gang, needs.
        needs: i64,
    },
    /// A queue, or a user or group within it, runs as many apps as it may.
    #[non_exhaustive]
    Applications {
        /// The queue that sets the limit.
        queue: Name,
        /// Whom it is set for, if not for the whole queue.
        subject: Option<Subject>,
        /// The limit.
        max: u64,
    },
    /// What is left of a limit is being gathered for another ask.
    #[non_exhaustive]
    QuotaReserved {
        /// The queue that sets the limit.
        queue: Name,
        /// For whom.
        holder: AskRef,
    },
    /// No node takes it.
    #[non_exhaustive]
    Nodes {
        /// What it needs on one node.
        request: Resources,
        /// How many nodes failed which test.
        nodes: NodeTally,
        /// The node on which it is gathering room.
        reserved: Option<Name>,
    },
    /// Its gang does not fit whole.
    #[non_exhaustive]
    Gang {
        /// The task group that lacks room.
        group: Name,
        /// How many of its members need room.
        members: usize,
        /// How many of them would find it now.
        fit: usize,
        /// What each needs.
        request: Resources,
        /// Why the next one would not.
        nodes: NodeTally,
    },
    /// No domain has room for the members that must lie together.
    Domain(Box<DomainShortfall>),
    /// It is to take a placeholder's place, which is not free for it yet.
    Placeholder,
}

/// The domain that comes closest to holding a gang or a task group, and what it lacks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DomainShortfall {
    /// The task group that lacks room.
    pub group: Name,
    /// How many members need room.
    pub members: usize,
    /// What each needs.
    pub request: Resources,
    /// The level of which they need one domain.
    pub level: Option<Name>,
    /// The level of which each slice needs one, and the size of a slice.
    pub slices: Option<(Name, usize)>,
    /// The best domain's path, with slashes. `None` if there is none, or none is required.
    pub domain: Option<Name>,
    /// How many would find room there now.
    pub fit: usize,
    /// Why the next one would not, among that domain's nodes.
    pub nodes: NodeTally,
}

impl fmt::Display for DomainShortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { group, members, request, level, slices, domain, fit, nodes } = self;
        write!(f, "its gang needs {members} of {group} ({request} each)")?;
        level.iter().try_for_each(|level| write!(f, " in one {level}"))?;
        slices
            .iter()
            .try_for_each(|(level, size)| write!(f, ", with each {size} in one {level}"))?;
        match (level, domain) {
            (Some(level), None) => return write!(f, ", and no node is in a {level}"),
            (_, Some(domain)) => write!(f, "; the best is {domain}, where {fit} fit")?,
            (None, None) => write!(f, ", and {fit} fit")?,
        }
        match nodes.total {
            _ if fit >= members => f.write_str(", but not beside the rest of the gang"),
            0 => Ok(()),
            _ => write!(f, "; then {nodes}"),
        }
    }
}

/// Nodes, counted by the first test that they fail.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NodeTally {
    /// All nodes.
    pub total: usize,
    /// Not matched by the selector, the affinity or the required node.
    pub unselected: usize,
    /// With a taint that is not tolerated.
    pub tainted: usize,
    /// Cordoned.
    pub cordoned: usize,
    /// Refused by a rule, whatever room they have.
    pub rules: Vec<(Rule, usize)>,
    /// In a pool where it is at a limit, by that limit's resource.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub at_limit: Vec<(Name, usize)>,
    /// With too little even if they were empty, by the first such resource.
    pub small: Vec<(Name, usize)>,
    /// Large enough, with too little free, by the first resource that is short.
    pub short: Vec<(Name, usize)>,
    /// With enough GPU free in total, but not on one device or not as whole devices.
    pub fragmented: usize,
    /// With room that is reserved for another ask.
    pub reserved: usize,
}

impl Wait {
    /// Why nodes refuse it, if that is the reason.
    pub fn nodes(&self) -> Option<&NodeTally> {
        match self {
            Self::Nodes { nodes, .. } | Self::Gang { nodes, .. } => Some(nodes),
            Self::Domain(shortfall) => Some(&shortfall.nodes),
            _ => None,
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = |queue, subject: &Option<Subject>| Subject::describe(subject.as_ref(), queue);
        match self {
            Self::Held => f.write_str("scheduling is paused"),
            Self::Paused { queue } if *queue == super::Config::RECOVERY_QUEUE => {
                f.write_str("its app's queue is gone, so nothing more of it starts")
            }
            Self::Paused { queue } => write!(f, "queue {queue} is paused"),
            Self::Turn => f.write_str("it fits, and waits for its turn"),
            Self::Limit { queue, subject, resource, max, used, needs } => {
                let [max, used, needs] =
                    [max, used, needs].map(|amount| Resources::display_amount(resource, *amount));
                let owner = owner(queue, subject);
                write!(f, "needs {needs} {resource}, and {owner} uses {used} of its max of {max}")
            }
            Self::Applications { queue, subject, max } => {
                write!(f, "{} is at its max of {max} running apps", owner(queue, subject))
            }
            Self::QuotaReserved { queue, holder: AskRef { app, ask } } => {
                write!(f, "what is left in queue {queue} is reserved for {app}/{ask}")
            }
            Self::Nodes { request, nodes, reserved } => {
                write!(f, "needs {request} on one node: {nodes}")?;
                reserved.iter().try_for_each(|node| write!(f, "; it has reserved {node}"))
            }
            Self::Gang { group, members, fit, request, nodes } => write!(
                f,
                "its gang needs {members} of {group} ({request} each) and {fit} fit; then {nodes}"
            ),
            Self::Domain(shortfall) => shortfall.fmt(f),
            Self::Placeholder => f.write_str("it waits to take a placeholder's place"),
        }
    }
}

impl fmt::Display for NodeTally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.total == 0 {
            return f.write_str("there are no nodes");
        }
        let short = self.short.iter().map(|(name, count)| (*count, format!("short of {name}")));
        let small = self.small.iter().map(|(name, count)| (*count, format!("too small in {name}")));
        let rules = self.rules.iter().map(|(rule, count)| (*count, rule.to_string()));
        let rules = rules.chain(
            self.at_limit.iter().map(|(name, count)| (*count, format!("past its limit in {name}"))),
        );
        let others = [
            (self.fragmented, "without a GPU that is free enough"),
            (self.reserved, "reserved for others"),
            (self.unselected, "not selected"),
            (self.tainted, "tainted"),
            (self.cordoned, "cordoned"),
        ];
        let parts: Vec<_> =
            (short.chain(rules).chain(others.map(|(count, what)| (count, what.to_owned()))))
                .chain(small)
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| match count {
                    1 => format!("1 node is {what}"),
                    _ => format!("{count} nodes are {what}"),
                })
                .collect();
        f.write_str(&parts.join(", "))
    }
}

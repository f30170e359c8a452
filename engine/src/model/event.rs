//! What the engine reports. The JSON form of these types is the event log's format.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::optional_seconds;
use super::{GangSpec, Name, Pools, Quota, Resources, Time};

/// One entry in the engine's ordered stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its position, from 1, without gaps.
    pub seq: u64,
    /// When it happened. Never earlier than the event before.
    pub t: Time,
    /// Shared by adjacent events that happened as one, such as a gang's start. It is the `seq` of
    /// the first of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<u64>,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Event {
    /// A later log makes more promises, and an auditor holds each to its own.
    pub const VERSION: u32 = 2;
}

/// What happened. `app`, `ask` and `node` are names; `queue` is a full path in lower case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum EventKind {
    /// All queues and their limits, parents first: at the start, and whenever limits change.
    /// `version` is [that of the log](Event::VERSION).
    #[non_exhaustive]
    Config {
        queues: Vec<QueueLimits>,
        #[serde(default = "first_version")]
        version: u32,
    },
    /// Placement created a queue, or changed the limits of one that it had created.
    #[non_exhaustive]
    QueueUpdated {
        #[serde(flatten)]
        limits: Box<QueueLimits>,
    },
    /// A created or draining queue was empty, and is gone.
    #[non_exhaustive]
    QueueRemoved { queue: Name },
    /// A node joined.
    #[non_exhaustive]
    NodeAdded {
        node: Name,
        capacity: Resources,
        #[serde(default = "yes")]
        schedulable: bool,
        #[serde(default, skip_serializing_if = "Pools::is_empty")]
        pools: Pools,
    },
    /// A node was resized, cordoned, opened or relabelled.
    #[non_exhaustive]
    NodeUpdated {
        node: Name,
        capacity: Resources,
        #[serde(default = "yes")]
        schedulable: bool,
        #[serde(default, skip_serializing_if = "Pools::is_empty")]
        pools: Pools,
    },
    /// A node left, after everything on it.
    #[non_exhaustive]
    NodeRemoved { node: Name },
    /// Another scheduler's task takes room on a node. `devices` are its GPUs, if known.
    #[non_exhaustive]
    ForeignAdded {
        node: Name,
        name: Name,
        request: Resources,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        devices: Vec<u16>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        claimed: Vec<u16>,
    },
    /// That task is gone.
    #[non_exhaustive]
    ForeignRemoved { node: Name, name: Name, request: Resources },
    /// An app was placed in a queue, in the state `New`. `charged_group` is the one group whose
    /// limits it counts against, which may be `*`.
    #[non_exhaustive]
    AppAdded {
        app: Name,
        queue: Name,
        user: Name,
        #[serde(default)]
        groups: Vec<Name>,
        #[serde(default)]
        gang: Option<Arc<GangSpec>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        charged_group: Option<Name>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        created: Option<Time>,
    },
    /// After a reload, an app and all that it holds count against another group, or none.
    #[non_exhaustive]
    AppRecharged {
        app: Name,
        #[serde(default)]
        charged_group: Option<Name>,
    },
    /// An app was refused. A live app of the same id is not affected. `queue` is the one that it was
    /// placed in or asked for, if that exists.
    #[non_exhaustive]
    AppRejected {
        app: Name,
        reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        queue: Option<Name>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        user: Option<Name>,
    },
    /// An app changed state. `Completed` and `Failed` end it, after all its asks.
    #[non_exhaustive]
    AppState { app: Name, state: AppState },
    /// The driver removed an app. This comes after all its asks.
    #[non_exhaustive]
    AppRemoved { app: Name },
    /// An ask is pending. Placeholders are not announced. `owner` is that of its identity, and
    /// `created` the time that it was submitted with, if any.
    #[non_exhaustive]
    AskAdded {
        app: Name,
        ask: Name,
        request: Resources,
        #[serde(default, skip_serializing_if = "is_default")]
        priority: i32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task_group: Option<Name>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        owner: Option<Name>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        created: Option<Time>,
    },
    /// An ask has a new size. If it is running, that is a fact that may pass any limit.
    #[non_exhaustive]
    AskResized { app: Name, ask: Name, request: Resources },
    /// An ask was refused. A live ask of the same name is not affected.
    #[non_exhaustive]
    AskRejected { app: Name, ask: Name, reason: String },
    /// An ask ended while it was pending.
    #[non_exhaustive]
    AskRemoved { app: Name, ask: Name, reason: ReleaseReason },
    /// An ask has room on a node. `replaces` names the placeholder that this same event frees;
    /// `devices` are its GPUs, unless it was recovered without them; `recovered` marks a fact that
    /// no limit was checked against, which has run since `started`; a placeholder names its
    /// `task_group`; `pools` are those in which it counts.
    #[non_exhaustive]
    Allocated {
        app: Name,
        ask: Name,
        node: Name,
        request: Resources,
        #[serde(default, skip_serializing_if = "is_default")]
        placeholder: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task_group: Option<Name>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replaces: Option<Name>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        devices: Vec<u16>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        claimed: Vec<u16>,
        #[serde(default, skip_serializing_if = "is_default")]
        recovered: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        started: Option<Time>,
        #[serde(default, skip_serializing_if = "Pools::is_empty")]
        pools: Pools,
    },
    /// A running ask counts in these pools from now on, since its node has changed. That is a fact that
    /// may pass any limit.
    #[non_exhaustive]
    AskRepooled {
        app: Name,
        ask: Name,
        #[serde(default, skip_serializing_if = "Pools::is_empty")]
        pools: Pools,
    },
    /// The engine wants a placeholder gone, and keeps its room until the driver confirms. Only
    /// with two-step releases. `replaced_by` names the ask that will take its place.
    #[non_exhaustive]
    ReleaseRequested {
        app: Name,
        ask: Name,
        node: Name,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replaced_by: Option<Name>,
    },
    /// The engine evicts an ask, and keeps its room until the driver confirms. `by` is the ask
    /// that it makes room for, or null when its queue is above its maximum. `short` are the resources
    /// in which its queues keep their guarantees, if it goes for the guarantee of another.
    #[non_exhaustive]
    Preempting {
        app: Name,
        ask: Name,
        node: Name,
        #[serde(default)]
        by: Option<AskRef>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        short: Vec<Name>,
    },
    /// An ask's room is free.
    #[non_exhaustive]
    Released { app: Name, ask: Name, node: Name, reason: ReleaseReason },
    /// A waiting ask or placeholder gathers room on a node.
    #[non_exhaustive]
    Reserved { app: Name, ask: Name, node: Name },
    /// It no longer does. This comes before its `Allocated` or `AskRemoved`.
    #[non_exhaustive]
    Unreserved { app: Name, ask: Name, node: Name },
}

/// An ask, by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AskRef {
    /// The app's id.
    pub app: Name,
    /// The ask's name within it.
    pub ask: Name,
}

/// Why an ask ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReleaseReason {
    /// Its task ran to its end.
    Finished,
    /// The driver removed it or its app, or it is a placeholder that cannot serve.
    Removed,
    /// It was evicted.
    Preempted,
    /// Its gang timed out, or it is a placeholder that was never used.
    Timeout,
    /// Its node left.
    NodeRemoved,
}

/// Where an app is in its life, under YuniKorn's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AppState {
    /// It has asked for nothing yet.
    New,
    /// It has asked, and nothing has started.
    Accepted,
    /// Something has started.
    Running,
    /// Nothing runs or waits. A new ask revives it.
    Completing,
    /// It has ended.
    Completed,
    /// Its soft gang timed out, and it is giving back its placeholders.
    Resuming,
    /// Its hard gang timed out, and it is giving back what it holds.
    Failing,
    /// It has ended without starting.
    Failed,
    /// It was refused on submission.
    Rejected,
}

impl fmt::Display for AppState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// The limits that a queue itself sets. Those of its ancestors apply as well.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct QueueLimits {
    /// Its full path.
    pub queue: Name,
    /// The most that its subtree may hold.
    #[serde(default, skip_serializing_if = "Quota::is_empty")]
    pub max: Quota,
    /// Its guarantee.
    #[serde(default, skip_serializing_if = "Quota::is_empty")]
    pub guaranteed: Quota,
    /// The most apps that may run at once in its subtree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_applications: Option<u64>,
    /// Its limits on users and groups, one entry a name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<SubjectLimit>,
    /// For how long after its start the work of its own apps cannot be evicted.
    #[serde(default, with = "optional_seconds", skip_serializing_if = "Option::is_none")]
    pub min_run_time: Option<Duration>,
    /// Its own apps start nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
}

/// One user's or group's allowance within a queue. See [`Limit`](super::Limit) for `*`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SubjectLimit {
    /// Whom it applies to.
    #[serde(flatten)]
    pub subject: Subject,
    /// The most that they may hold.
    #[serde(default, skip_serializing_if = "Quota::is_empty")]
    pub max: Quota,
    /// The most apps that they may run at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_applications: Option<u64>,
}

/// A user or a group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// A user, by name.
    User(Name),
    /// A group, by name.
    Group(Name),
}

impl Subject {
    /// Names the owner of a limit, for people.
    pub(crate) fn describe(subject: Option<&Self>, queue: &Name) -> String {
        match subject {
            None => format!("queue {queue}"),
            Some(Self::User(user)) => format!("user {user} in {queue}"),
            Some(Self::Group(group)) => format!("group {group} in {queue}"),
        }
    }
}

fn first_version() -> u32 {
    1
}

fn yes() -> bool {
    true
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

//! What the core wants of the cluster, as values, and what can come of each. A pod is always named
//! with its UID, so that no write can reach a successor of the same name.

mod allocation;
mod eviction;
mod notice;
mod placeholder;

use std::collections::BTreeMap;
use std::sync::Arc;

use longshore_engine::Name;
use longshore_objects::{Condition, PodHead};
use serde_json::Value;

pub(crate) use self::allocation::claim_patch;
pub(crate) use self::eviction::{Objection, Victim};
pub(crate) use self::notice::Notice;
pub(crate) use self::placeholder::{Blueprint, placeholder_name};
use crate::failure::Failure;

#[derive(Clone, Debug)]
pub(crate) enum Write {
    Bind {
        ticket: Ticket,
        pod: Target,
        node: Name,
    },
    /// Changes an object that a placed pod needs. The patch names the version that it was made for.
    Prepare {
        ticket: Ticket,
        subject: Name,
        path: String,
        patch: Value,
    },
    /// The same for a ResourceClaim, which may also be freed for a pod that is not placed.
    Claim {
        key: Name,
        pod: Name,
        patch: Value,
    },
    /// The pods of one group differ only in their names, so they share a body.
    CreatePlaceholder {
        app: Name,
        key: Name,
        pod: Arc<Value>,
    },
    DeletePlaceholder(Target),
    /// Asks whether all could be evicted, and changes nothing.
    Vet(Vec<Victim>),
    Evict(Eviction),
    /// Fails if the pod has changed since `version`, so that one which was bound meanwhile is never
    /// marked as waiting, or failed.
    Status {
        pod: Target,
        version: Name,
        status: PodStatus,
    },
    Event(Notice),
    /// That of a PodGroup of Volcano. It too fails after a change.
    Phase {
        group: Target,
        version: Name,
        phase: &'static str,
    },
    /// Makes or replaces one of the scheduler's own ConfigMaps.
    Store {
        key: Name,
        data: BTreeMap<String, String>,
    },
    /// Reads the pods of a namespace that have succeeded.
    ListFinished(Name),
}

pub(crate) type Answer = Result<Reply, Failure>;

/// A failed bind means that the pod is known to be unbound.
#[derive(Debug)]
pub(crate) enum Reply {
    Done,
    /// A shadow would have done it.
    Unsent,
    /// The pod is gone, or was bound by another request. Its watch will tell.
    Overtaken,
    Objection(Objection),
    Pods(Vec<PodHead>),
}

/// Writes that share their limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    Binds,
    Placeholders,
    Evictions,
    Vetting,
    Phases,
    Stores,
    Lists,
    Statuses,
    Events,
}

impl Lane {
    /// The more urgent first.
    pub const ALL: [Self; 9] = [
        Self::Binds,
        Self::Placeholders,
        Self::Evictions,
        Self::Vetting,
        Self::Phases,
        Self::Stores,
        Self::Lists,
        Self::Statuses,
        Self::Events,
    ];
}

/// One object for all its life.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub key: Name,
    pub uid: Name,
}

/// One placement of one pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    pub number: u64,
    pub key: Name,
}

#[derive(Clone, Debug)]
pub(crate) struct Eviction {
    pub pod: Target,
    pub node: Name,
    /// Whom it is for.
    pub cause: Name,
}

/// What a pod that is not bound is told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PodStatus {
    Waiting { why: Condition, is_first: bool, nominated: Option<Name> },
    Failed(Condition),
}

//! What is kept of each pod, node and app.

use std::sync::Arc;
use std::time::Instant;

use longshore_engine::{
    AppHandle, AskHandle, AskStatus, Constraints, ForeignSpec, Name, NodeHandle, NodeSpec, Time,
};
use longshore_objects::{Place, Pod};

use crate::writes::Target;
use longshore_objects::Condition;

pub(super) struct Node {
    pub uid: Name,
    pub handle: NodeHandle,
    /// As its own object has it.
    pub reported: NodeSpec,
    /// As the engine has it.
    pub spec: NodeSpec,
    /// It matches the node selector.
    pub in_scope: bool,
}

impl Node {
    /// Whether its labels, taints and cordon let in a pod with these constraints.
    pub fn accepts(&self, constraints: Option<&Arc<Constraints>>) -> bool {
        let none = Constraints::default();
        let constraints = constraints.map_or(&none, |shared| shared);
        (self.spec.schedulable
            || constraints.tolerates_cordon
            || constraints.required_node.is_some())
            && constraints.selects(&self.spec)
            && constraints.tolerates(&self.spec)
    }
}

pub(super) struct App {
    pub handle: AppHandle,
    /// The queue that its first pod named.
    pub named_queue: Option<Name>,
    /// The pod that started it.
    pub originator: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Another scheduler's. It is tracked once it is bound or nominated to a node.
    Foreign,
    Task,
    Placeholder,
}

/// How the engine knows of a pod. It knows a placeholder pod only through its gang.
#[derive(Default)]
pub(super) enum Presence {
    #[default]
    Absent,
    Ask(AskHandle),
    Foreign,
}

pub(super) struct Tracked {
    pub spec: Pod,
    pub fingerprint: u64,
    pub role: Role,
    /// Its place in line.
    pub since: Time,
    /// When it was bound, if that was before it was first seen.
    pub bound: Option<Time>,
    /// Fixed when it first joins one.
    pub app: Option<Name>,
    /// The app of the PodGroup that it names, and its number among the pods of that.
    pub group: Option<(Name, u64)>,
    /// Its place in that group's gang.
    pub place: Option<Place>,
    /// What it takes up on a node, as last worked out.
    pub needs: Option<ForeignSpec>,
    pub priority: i32,
    pub is_ready: bool,
    pub presence: Presence,
    /// It is a placeholder whose deletion has been asked for.
    pub is_dismissed: bool,
    pub unbound: Option<Box<Unbound>>,
}

#[derive(Default)]
pub(super) struct Unbound {
    pub stage: Stage,
    pub version: Name,
    /// As the cluster has it.
    pub condition: Option<Condition>,
    pub nominated: Option<Name>,
    /// When that was last compared with what it should be.
    pub surveyed: Option<Instant>,
    /// The nodes that a bind was ever sent for. A bind to any other is someone else's.
    pub sent_to: Vec<Name>,
    pub failed: Option<Failed>,
    /// A shadow has said that it would start.
    pub is_reported: bool,
}

/// Placements that were given up.
pub(super) struct Failed {
    pub count: u32,
    pub first: Instant,
    /// Nodes that it stays away from for a while.
    pub avoided: Vec<Name>,
}

#[derive(Default)]
pub(super) enum Stage {
    /// It waits in the engine. A placeholder pod waits for a place.
    #[default]
    Waiting,
    /// It is kept from the engine for this reason, until the pod or what it refers to changes.
    Withheld(String),
    /// The engine has refused its app. It is offered again when the queues or its namespace change.
    Rejected(String),
    /// It is kept from the engine after a failed bind, until a timer.
    Resting,
    /// It is to be failed.
    Failing(Condition),
    Placed(Binding),
}

pub(super) struct Binding {
    /// Tells this placement from earlier ones, whose timers and answers may still come.
    pub number: u64,
    pub node: Name,
    pub placed_at: Instant,
    /// It took a placeholder's place.
    pub for_gang: bool,
    pub has_volumes: bool,
    /// Its constraints when it was placed, to which its devices refer.
    pub asked: Option<Arc<Constraints>>,
    pub step: Step,
}

pub(super) enum Step {
    Queued,
    /// Its claims are being bound.
    Claiming,
    /// The bind is in flight or has succeeded, so only its answer or the watch moves it on.
    Sent,
}

impl Tracked {
    pub fn target(&self, key: &Name) -> Target {
        Target { key: key.clone(), uid: self.spec.uid.clone() }
    }

    pub fn task_group(&self) -> Option<&Name> {
        self.place.as_ref().map(|place| &place.task_group).or(self.spec.task_group())
    }

    /// Its ask, unless that has ended.
    pub fn ask(&self) -> Option<&AskHandle> {
        match &self.presence {
            Presence::Ask(ask) if ask.status() != AskStatus::Gone => Some(ask),
            _ => None,
        }
    }

    pub fn stage(&self) -> Option<&Stage> {
        self.unbound.as_ref().map(|unbound| &unbound.stage)
    }

    pub fn binding(&self) -> Option<&Binding> {
        if let Stage::Placed(binding) = self.stage()? { Some(binding) } else { None }
    }

    pub fn binding_mut(&mut self) -> Option<&mut Binding> {
        let stage = &mut self.unbound.as_mut()?.stage;
        if let Stage::Placed(binding) = stage { Some(binding) } else { None }
    }

    /// Whether it may be bound by now, though its watch has not said so.
    pub fn is_sent(&self) -> bool {
        self.binding().is_some_and(|binding| matches!(binding.step, Step::Sent))
    }

    /// Where it is bound, or about to be.
    pub fn destination(&self) -> Option<&Name> {
        self.spec.node.as_ref().or(self.binding().map(|binding| &binding.node))
    }
}

//! Handles: direct ways to one node, app or ask, with no look-up by name.
//!
//! A handle never comes to mean a successor of the same name. Keeping one keeps a few hundred bytes.

use std::fmt;
use std::sync::Arc;

use crate::model::{AppState, Binding, Constraints, Identity, Name, Resources, VolumeChoice};
use crate::state::{App, Ask, Node, Phase};
use crate::sync::Guard;

/// One node, from when it joins until it leaves.
#[derive(Clone)]
pub struct NodeHandle(pub(super) Arc<Node>);

/// One app, from its submission to its end.
#[derive(Clone)]
pub struct AppHandle(pub(super) Arc<App>);

/// One ask, from its submission to its end.
#[derive(Clone)]
pub struct AskHandle(pub(super) Ask);

/// Where an ask is. This is its record at one instant; the events are the ordered account.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AskStatus {
    /// It waits, with or without a reservation.
    Pending,
    /// It has room on this node.
    Running(Name),
    /// Another thread is placing, resizing or ending it.
    Changing,
    /// It has ended.
    Gone,
}

impl NodeHandle {
    /// Its name.
    pub fn name(&self) -> &Name {
        &self.0.name
    }

    /// What is taken on it, by foreign tasks and commits in flight too. Lock-free.
    pub fn used(&self) -> Resources {
        self.0.record.load(&Guard::pin()).room.used.clone()
    }
}

impl AppHandle {
    /// Its id.
    pub fn id(&self) -> &Name {
        &self.0.spec.id
    }

    /// The full path of the queue that it was placed in.
    pub fn queue(&self) -> &Name {
        &self.0.queue
    }

    /// The state that was last announced. A removed app keeps the one that it had. Lock-free.
    pub fn state(&self) -> AppState {
        self.0.record.load(&Guard::pin()).state
    }

    /// What it holds, with placeholders and commits in flight. Lock-free.
    pub fn used(&self) -> Resources {
        self.0.record.load(&Guard::pin()).charged.resources.clone()
    }
}

impl AskHandle {
    /// Its name within its app.
    pub fn name(&self) -> &Name {
        &self.0.name
    }

    /// The task group of a gang's member or placeholder.
    pub fn task_group(&self) -> Option<Name> {
        self.0.group_name()
    }

    /// What it needs of a node. A placeholder has that of its member, if it was made for one.
    pub fn constraints(&self) -> Option<Arc<Constraints>> {
        self.0.shape(&Guard::pin()).constraints.clone()
    }

    /// What task rules see of it.
    pub fn identity(&self) -> Option<Arc<Identity>> {
        self.0.identity(&Guard::pin()).cloned()
    }

    /// Its app.
    pub fn app(&self) -> AppHandle {
        AppHandle(Arc::clone(&self.0.app))
    }

    /// What the engine chose for each of its [claims](crate::Constraints::claims), from its
    /// `Allocated` event on. Nothing was chosen for a recovered ask. Lock-free.
    pub fn volume_choices(&self) -> Vec<VolumeChoice> {
        let guard = &Guard::pin();
        self.0.bindings(guard).into_iter().flat_map(|all| all.iter().map(Binding::choice)).collect()
    }

    /// The [devices](crate::Constraints::devices) that it holds, from its `Allocated` event on. Lock-free.
    pub fn devices(&self) -> Vec<crate::DevicePick> {
        self.0
            .seat
            .load(&Guard::pin())
            .map(|seat| seat.devices.picks().to_vec())
            .unwrap_or_default()
    }

    /// Whether it runs past a limit on one of these resources, of its queues, user or group. That can
    /// follow a [resize](crate::Engine::resize_ask). Lock-free.
    pub fn is_past_a_limit_on(&self, resources: &Resources) -> bool {
        let guard = &Guard::pin();
        let (Some(seat), payer) = (self.0.seat.load(guard), &self.0.app.record.load(guard).payer)
        else {
            return false;
        };
        let charge = seat.pools.charge(resources);
        payer.accounts.iter().any(|account| {
            !account.cap.max.admits(&account.used(guard).resources.beyond(&charge), &charge)
        })
    }

    /// Where it is. Lock-free.
    pub fn status(&self) -> AskStatus {
        let guard = Guard::pin();
        match (self.0.word.load().phase, self.0.seat.load(&guard)) {
            (Phase::Pending | Phase::Reserved, _) => AskStatus::Pending,
            (Phase::Placed | Phase::Leaving, Some(seat)) => {
                AskStatus::Running(seat.node.name.clone())
            }
            (Phase::Gone, _) => AskStatus::Gone,
            _ => AskStatus::Changing,
        }
    }
}

impl fmt::Debug for NodeHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NodeHandle").field(self.name()).finish()
    }
}

impl fmt::Debug for AppHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AppHandle").field(self.id()).finish()
    }
}

impl fmt::Debug for AskHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AskHandle").field(&self.0.app.spec.id).field(self.name()).finish()
    }
}

/// Handles are equal if they are of one record. A name that is used again makes a new record.
macro_rules! compare_by_identity {
    ($($handle:ty),*) => {$(
        impl PartialEq for $handle {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(&*self.0, &*other.0)
            }
        }

        impl Eq for $handle {}

        impl std::hash::Hash for $handle {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.id.hash(state);
            }
        }
    )*};
}

compare_by_identity!(NodeHandle, AppHandle, AskHandle);

//! Plain values: what drivers hand in, what they get back, and the one fit function.
//!
//! Nothing here is shared between threads or changes after it is handed in.

mod access;
mod config;
mod constraints;
mod devices;
mod error;
mod event;
mod explanation;
mod fit;
mod gpus;
mod history;
mod hooks;
mod name;
mod pools;
mod preferences;
mod resources;
mod room;
mod rules;
mod shape;
mod spec;
mod time;
mod topology;
mod volumes;
mod wait;

pub(crate) use fit::{
    Misfit, Want, could_hold, fit, has_room, lacks, open_room, permits, seats, still_fits,
};
pub(crate) use gpus::{DEVICE, Devices, devices_in};
pub(crate) use hooks::Hooks;
pub(crate) use name::NameMap;
pub(crate) use pools::{Allowance, unpooled};
pub(crate) use preferences::{PreferredNodes, SoftTaints};
pub(crate) use public::*;
pub(crate) use resources::{GPU_POSITION, INLINE, inline_position};
pub(crate) use room::{Hold, Load, Room, Ticket};
pub(crate) use shape::{Shape, ShapeId};
pub(crate) use spec::{validate_devices, validate_request};
pub(crate) use topology::Depths;
pub(crate) use volumes::Binding;

/// The set bits, lowest first.
#[inline]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// The part of the model that the crate exports.
pub(crate) mod public {
    pub use super::access::{Acl, Filter, NameMatch, PlacementRule, QueueSource};
    pub use super::config::{
        AppOrder, Config, Limit, NodePolicy, PreemptionPolicy, QueueConfig, QueueProperties,
        QueueTemplate,
    };
    pub use super::constraints::{
        Constraints, Labels, NodeTerm, Operator, Requirement, Taint, TaintEffect, Toleration,
    };
    pub use super::devices::{Device, DeviceChoice, DevicePick, DeviceRequest};
    pub use super::error::{Error, Refusal};
    pub use super::event::{
        AppState, AskRef, Event, EventKind, QueueLimits, ReleaseReason, Subject, SubjectLimit,
    };
    pub use super::explanation::{Explanation, Holder, Holders, Unclaimed};
    pub use super::history::{DecayedShare, PastUse, UsageHistory};
    pub use super::hooks::{AskView, NodeFilter, NodeScore, NodeUsage};
    pub use super::name::Name;
    pub use super::pools::{Pool, Pools};
    pub use super::preferences::Preferences;
    pub use super::resources::{Quota, Resources};
    pub use super::rules::{Identity, Rule, Sharing, Spread, TaskSelector, TaskTerm, Token};
    pub use super::spec::{
        AppSpec, AskSpec, ForeignSpec, GangSpec, GangStyle, NodeSpec, NodeUpdate, TaskGroup,
    };
    pub use super::time::Time;
    pub use super::topology::{Slices, Topology};
    pub use super::volumes::{Attachment, Volume, VolumeChoice, VolumeClaim, VolumePool};
    pub use super::wait::{DomainShortfall, NodeTally, Wait};
}

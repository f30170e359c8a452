//! The ways in which pods declare a gang. Each convention is one module.
//!
//! YuniKorn's annotations describe members that are yet to come, so they give the engine's gang at
//! once. All others give a [`PodGroup`], which becomes one when its pods are there.

mod forming;
mod kai;
mod kueue;
mod model;
mod plugins;
mod upstream;
mod volcano;
mod yunikorn;

pub(super) use forming::{Candidate, task_group_of};
pub use forming::{Formed, Place};
pub use model::group_app_id;
pub(super) use model::{Declared, Membership, PodGroup, Pods, Role};
pub(super) use yunikorn::Gang;
pub use yunikorn::GangText;

use super::kind::ObjectKind;
use super::metadata::Metadata;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

/// The group that a pod names. KAI's comes first, as KAI also makes one for pods that have another.
pub(super) fn membership(own: Metadata<'_>, spec: &Node) -> Parsed<Option<Membership>> {
    let named = [
        kai::membership(own)?,
        volcano::membership(own)?,
        plugins::membership(own)?,
        upstream::membership(spec)?,
        kueue::membership(own)?,
    ];
    Ok(named.into_iter().flatten().next())
}

pub(super) fn read_group(kind: ObjectKind, object: &Node) -> Parsed<PodGroup> {
    let spec = object.map("spec")?;
    match kind {
        ObjectKind::PluginsPodGroup => plugins::group(spec),
        ObjectKind::VolcanoPodGroup => volcano::group(spec),
        ObjectKind::KaiPodGroup => kai::group(spec),
        _ => upstream::group(spec),
    }
}

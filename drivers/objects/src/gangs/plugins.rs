//! The coscheduling plugin of scheduler-plugins.

use std::time::Duration;

use super::{Membership, PodGroup};
use crate::kind::ObjectKind;
use crate::metadata::Metadata;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

const GROUP: &str = "scheduling.x-k8s.io/pod-group";
const DEFAULT_TIMEOUT_SECONDS: u32 = 60;

pub(super) fn membership(own: Metadata<'_>) -> Parsed<Option<Membership>> {
    Membership::of(ObjectKind::PluginsPodGroup, own.label(GROUP), None)
}

pub(super) fn group(spec: &Node) -> Parsed<PodGroup> {
    let seconds = spec.optional("scheduleTimeoutSeconds", |it| it.count(u32::MAX))?;
    let seconds = seconds.filter(|it| *it > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    Ok(PodGroup { timeout: Duration::from_secs(seconds.into()), ..PodGroup::read(spec)? })
}

//! Kueue's groups of plain pods. There is no object: each pod states the size.

use std::sync::Arc;

use super::model::members;
use super::{Declared, Membership, PodGroup};
use crate::metadata::Metadata;
use longshore_documents::report::Parsed;

const GROUP: &str = "kueue.x-k8s.io/pod-group-name";
const SIZE: &str = "kueue.x-k8s.io/pod-group-total-count";

pub(super) fn membership(own: Metadata<'_>) -> Parsed<Option<Membership>> {
    let Some(group) = own.label(GROUP).or(own.annotation(GROUP)) else { return Ok(None) };
    let declared = match own.annotation(SIZE).map(members) {
        Some(Ok(size)) => Ok(Arc::new(PodGroup::of(size))),
        Some(Err(problem)) => Err(problem.cause.into()),
        None => Err(format_args!("the pod lacks the annotation `{SIZE}`").into()),
    };
    Ok(Some(Membership { group: group.name()?, role: None, declared: Declared::Here(declared) }))
}

//! Kubernetes objects: manifests, dumps of a cluster, and what a live scheduler watches.

#![forbid(unsafe_code)]

mod capture;
mod cluster;
mod command;
mod context;
mod controller;
mod dependents;
mod devices;
mod gangs;
mod groups;
pub mod keys;
mod kind;
mod manifests;
mod metadata;
mod namespace;
mod node;
mod operators;
mod placement;
mod pod;
mod pod_head;
mod ports;
mod priority;
mod replicas;
mod request;
mod storage;
mod submit;
mod template;
mod topology;
mod wishes;

pub use context::{Held, PodContext, Stale};
pub use devices::{Assignment, DeviceId, DeviceStep, FINALIZER, Holding, Placed};
pub use gangs::{Formed, GangText, Place, group_app_id};
pub use kind::ObjectKind;
pub use manifests::Manifests;
pub use node::read_node;
pub use pod::{Owner, Phase, Pod, PodReader};
pub use pod_head::{Condition, PodHead};
pub use storage::{ClaimPlan, ClaimStep, VolumePlan};

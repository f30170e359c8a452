//! Kubernetes objects: manifests, dumps of a cluster, and what a live scheduler watches.

mod capture;
mod cluster;
mod command;
mod context;
mod controller;
mod dependents;
mod gangs;
mod groups;
pub mod keys;
mod kind;
mod metadata;
mod namespace;
mod node;
mod objects;
mod operators;
mod placement;
mod pod;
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
pub use gangs::{Formed, GangText, Place, group_app_id};
pub use kind::ObjectKind;
pub use node::read_node;
pub(crate) use objects::Objects;
pub use pod::{Owner, Phase, Pod, PodReader};
pub use storage::{ClaimPlan, VolumePlan};

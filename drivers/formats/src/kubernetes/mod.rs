//! Kubernetes objects: manifests, and dumps of a cluster.

mod cluster;
mod command;
mod context;
mod controller;
mod gang;
mod metadata;
mod namespace;
mod node;
mod objects;
mod pod;
mod request;
mod submit;
mod unevaluated;

pub use context::{PodContext, Submission};
pub use node::read_node;
pub(crate) use objects::Objects;

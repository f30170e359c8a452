//! Reads queue configurations, manifests, scenarios and traces into engine values.
//!
//! [`load`] turns inputs of any kinds into one [`Workload`], and [`read_queues`] checks a queue
//! configuration. Bad input gives a [`Diagnostic`] with its file, line and cause, never a panic.
//!
//! Imports run one way: `load`, then the formats (`scenario`, `kubernetes`, `queues`, `tables`,
//! `swf`, `yarn`), then `timeline` and `values`, then `tree`, then `source` and `scalar`.
#![forbid(unsafe_code)]

mod diagnostic;
mod kubernetes;
mod limits;
mod load;

mod queues;
mod report;
mod scalar;
mod scenario;
mod source;
mod swf;
mod tables;
mod timeline;
mod tree;
mod values;
mod workload;
mod yarn;

pub use diagnostic::{Diagnostic, Diagnostics, Severity, printable};
pub use kubernetes::{
    ClaimPlan, Formed, GangText, Held, ObjectKind, Owner, Phase, Place, Pod, PodContext, PodReader,
    Stale, VolumePlan, group_app_id, read_node,
};
pub use load::{ConfigMaps, Loaded, Options, QueueFile, load, read_config_maps, read_queues};
pub use queues::{Dialect, is_legal_subject, written_properties};
pub use scalar::{InvalidValue, parse_duration, parse_quantity, parse_selector};
pub use source::Source;
pub use workload::{
    Action, AppExpectation, AskExpectation, Expectation, Origin, Step, Task, Workload,
};

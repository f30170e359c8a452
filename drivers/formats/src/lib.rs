//! Reads queue configurations, manifests, scenarios and traces into engine values.
//!
//! [`load`] turns inputs of any kinds into one [`Workload`], and [`read_queues`] checks a queue
//! configuration. Bad input gives a [`Diagnostic`] with its file, line and cause, never a panic.
//!
//! Imports run one way: `load`, then the formats (`scenario`, `queues`, `tables`, `swf`, `yarn`, and the
//! crate `longshore-objects`), then the crate `longshore-documents`.

#![forbid(unsafe_code)]

mod load;

mod queues;
mod scenario;
mod serve_settings;
mod swf;
mod tables;
mod yarn;

pub use load::{ConfigMaps, Loaded, Options, QueueFile, load, read_config_maps, read_queues};
pub use longshore_documents::diagnostic::{Diagnostic, Diagnostics, Severity, printable};
pub use longshore_documents::scalar::{
    InvalidValue, parse_duration, parse_quantity, parse_selector,
};
pub use longshore_documents::source::Source;
pub use longshore_documents::workload::{
    Action, AppExpectation, AskExpectation, Expectation, Origin, SharedClaim, Step, Task, Workload,
};
pub use queues::{Dialect, is_legal_subject, misfits, written_properties};
pub use serve_settings::{CONFIG_MAPS, PlaceholderSettings, ServeSettings};

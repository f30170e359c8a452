//! Runs the engine as a Kubernetes scheduler: watches in, bindings out.
//!
//! [`serve`] elects a leader. Each replica has a *core*, which takes what watches report and the time,
//! and says what to write; the leader's also has an engine. One executor makes those writes. All
//! state lives in the cluster, so every recovery is the same: drop the core and build another.
//! `docs/kubernetes.md` describes the behaviour.
//!
//! Imports run one way: `serve`, `io`, `core`, `monitor`, `capture`, then `settings`, `writes` and
//! `api`, then the rest. The core uses neither `api` nor a runtime.

#![forbid(unsafe_code)]

mod api;
mod capture;
mod core;
mod failure;
mod io;
mod monitor;
mod options;
mod pace;
mod reviewer;

mod selector;
mod serve;
mod settings;
mod watched;
mod writes;

pub use monitor::{Counters, Finding, FindingKind, Findings, Monitor, Observer, Obstacle, Status};
pub use options::Options;
pub use selector::{InvalidSelector, Selector};
pub use serve::{Error, serve};

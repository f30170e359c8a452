//! Runs the engine as a Kubernetes scheduler: watches in, bindings out.
//!
//! [`serve`] elects a leader. The leader builds an engine from the cluster, and one thread owns it
//! and the books. Watches feed that thread, and it hands each write to an asynchronous task. All
//! state lives in the cluster, so every recovery is the same: drop the engine and build another.
//! `docs/kubernetes.md` describes the behaviour.
//!
//! Imports run one way: `serve`, then `scheduler` and `lease`, then `writes`, `volumes` and
//! `monitor`, then `capture`, then `settings`, then `api`, `options`, `selector` and `pace`.
#![forbid(unsafe_code)]

mod api;
mod capture;
mod lease;
mod monitor;
mod options;
mod pace;
mod reviewer;
mod scheduler;
mod selector;
mod serve;
mod settings;
mod volumes;
mod writes;

pub use monitor::{
    Counters, Finding, FindingKind, Findings, Monitor, Observer, Obstacle, Status, Verdict,
};
pub use options::Options;
pub use selector::{InvalidSelector, Selector};
pub use serve::{Error, serve};

//! Checks an event stream against the promises of the engine.
//!
//! The [`Auditor`] rebuilds nodes, queues and apps from the events alone. It reads amounts from the
//! engine's types but adds and compares them itself, so a slip in the engine's arithmetic cannot
//! hide in the audit too. `RULES.md`, in this crate, lists what it checks.
//!
//! ```
//! use longshore_audit::{Promise, replay};
//!
//! let log = r#"
//! {"seq":1,"t":0,"event":"node_added","node":"n","capacity":{"cpu":1}}
//! {"seq":2,"t":0,"event":"app_added","app":"a","queue":"root.q","user":"ann"}
//! {"seq":3,"t":0,"event":"ask_added","app":"a","ask":"x","request":{"cpu":2}}
//! {"seq":4,"t":0,"event":"allocated","app":"a","ask":"x","node":"n","request":{"cpu":2}}
//! "#;
//! let auditor = replay(log.as_bytes())?;
//! assert_eq!(auditor.violations()[0].promise, Promise::NoOvercommit);
//! assert_eq!(auditor.node_allocated("n", "cpu"), Some(2000));
//! # Ok::<(), longshore_audit::LogError>(())
//! ```
#![forbid(unsafe_code)]

mod auditor;
mod books;
mod dialect;
mod marks;
mod replay;
mod stream;
mod verdict;
mod violation;

pub use auditor::{AppView, AskView, Auditor};
pub use marks::Line;
pub use replay::{LogCause, LogError, replay};
pub use verdict::Verdict;
pub use violation::{Promise, Violation};

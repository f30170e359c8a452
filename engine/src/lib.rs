//! A cluster scheduling engine: queues, gangs, reservations and preemption, with lock-free commits.
//!
//! The engine does no I/O, reads no clock and starts nothing by itself. A driver tells it about
//! nodes, apps and asks from any thread, lets it schedule, and carries out what its events say.
//!
//! ```
//! use longshore_engine::{AppSpec, AskSpec, Config, Engine, EventKind, NodeSpec, Resources};
//!
//! let cores = |count: i64| Resources::new().with(Resources::CPU, count * 1000);
//! let engine = Engine::new(Config::default())?;
//! engine.add_node(NodeSpec::new("node-1", cores(4)))?;
//! let app = engine.add_app(AppSpec::new("etl").in_queue("root.batch"))?;
//! let first = engine.add_ask(&app, AskSpec::new("first", cores(3)))?;
//! let second = engine.add_ask(&app, AskSpec::new("second", cores(3)))?;
//!
//! assert_eq!(engine.schedule().placed, 1);
//! let why = engine.snapshot().explain(&second).unwrap();
//! let text = "needs cpu=3 on one node: 1 node is short of cpu; cpu is held by etl (3)";
//! assert_eq!(why.to_string(), text);
//!
//! engine.finish_ask(&first);
//! engine.schedule();
//! let mut started = Vec::new();
//! engine.drain_events(|event| {
//!     if let EventKind::Allocated { ask, node, .. } = event.kind {
//!         started.push(format!("{ask} on {node}"));
//!     }
//! });
//! assert_eq!(started, ["first on node-1", "second on node-1"]);
//! # Ok::<(), longshore_engine::Error>(())
//! ```
//!
//! Start with [`Engine`]. [`Snapshot::propose`] and [`Engine::commit`] open the commit protocol to
//! planners of your own.

// Each module imports only from those listed before it.
mod sync;

#[forbid(unsafe_code)]
mod workers;

#[forbid(unsafe_code)]
mod model;

#[forbid(unsafe_code)]
mod state;

#[forbid(unsafe_code)]
mod commit;

#[forbid(unsafe_code)]
mod demand;

#[forbid(unsafe_code)]
mod cluster;

#[forbid(unsafe_code)]
mod placing;

#[forbid(unsafe_code)]
mod limits;

#[forbid(unsafe_code)]
mod order;

#[forbid(unsafe_code)]
mod waiting;

#[forbid(unsafe_code)]
mod reserving;

#[forbid(unsafe_code)]
mod preempting;

#[forbid(unsafe_code)]
mod gangs;

#[forbid(unsafe_code)]
mod apps;

#[forbid(unsafe_code)]
mod explain;

#[forbid(unsafe_code)]
mod round;

#[forbid(unsafe_code)]
mod api;

#[cfg(loom)]
pub use api::door;
pub use api::{
    AppHandle, AskHandle, AskStatus, Builder, Counters, Drift, Engine, Evictions, NodeHandle,
    NodeReport, Proposal, QueueView, Snapshot,
};
pub use model::public::*;
pub use round::Progress;
#[cfg(loom)]
pub use sync::free_retired;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
mod manual {}

//! REST routes, metrics and a dashboard, over a read-only view of the engine.
//!
//! A driver hands its engine's events to a [`View`], which keeps its own books from them on a
//! thread of its own. A [`Server`] answers from those books, and asks the engine only for reasons,
//! queue settings and counters. `docs/http.md` lists the routes.
//!
//! ```
//! use std::sync::Arc;
//! use std::time::SystemTime;
//!
//! use longshore_engine::{Config, Engine};
//! use longshore_http::{Options, Server, Status, View};
//!
//! let view = View::new(Arc::new(Status::default()));
//! let mut options = Options::default();
//! options.address.set_port(0);
//! let server = Server::start(view.clone(), options)?;
//! println!("http://{}", server.address());
//!
//! let engine = Arc::new(Engine::new(Config::default())?);
//! let feed = view.feed(SystemTime::now());
//! feed.set_engine(Arc::clone(&engine));
//! engine.schedule();
//! feed.events(engine.take_events());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

// Each module imports only from those listed before it.
mod driver;

mod books;

mod cluster;

mod view;

mod reply;

mod units;

mod api;
mod metrics;
mod yunikorn;

mod dashboard;
mod token;

mod access;

mod relay;

mod routes;

mod server;

pub use access::{Admission, Gatekeeper, Readable};
pub use dashboard::THEME;
pub use driver::{Driver, Metric, Mode, Obstacle, Role, Status};
pub use server::{Options, Server};
pub use token::Token;
pub use view::{Feed, View};

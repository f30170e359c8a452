//! The Longshore scheduling engine.

mod model;

pub use model::public::*;

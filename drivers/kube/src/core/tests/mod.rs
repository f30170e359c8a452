//! The core against a cluster in memory, on a clock of its own.

mod cluster;
mod configuration;
mod faults;
mod objects;
mod pods;
mod restarts;
mod volumes;

mod prelude {
    pub use serde_json::{Value, json};

    pub use super::cluster::Cluster;
    pub use super::objects::*;
}

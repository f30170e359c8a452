//! Hadoop YARN: the capacity scheduler's configuration, and the load simulator's traces.

mod capacity;
mod mappings;
mod properties;
mod share;
mod sls;

pub(crate) use capacity::config;
pub(crate) use properties::Properties;
pub(crate) use sls::Sls;

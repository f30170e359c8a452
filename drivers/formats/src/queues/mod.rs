//! YuniKorn's `queues.yaml`, bare or inside a ConfigMap or Helm values.

mod access;
mod judge;
mod limits;
mod misfits;
mod partition;
mod placement;
mod pools;
mod properties;
mod queue;
mod quotas;
mod settings;

pub use access::is_legal_subject;
pub use judge::Dialect;
pub(crate) use judge::Judge;
pub use misfits::misfits;
pub(crate) use partition::{Partitions, partitions, unconfigured};
pub use properties::written_properties;
pub(crate) use settings::Settings;

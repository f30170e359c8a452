//! All that touches the API server: the watches, the Lease, and the one executor of writes.

mod executor;
mod lease;
mod requests;
mod sources;
mod terms;

pub(crate) use self::lease::{Elector, Holder};
pub(crate) use self::terms::{Order, run};

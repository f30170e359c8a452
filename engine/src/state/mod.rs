//! The shared records and their transitions.
//!
//! An ask's state is one word. A node, an app and an account are each an immutable value in a
//! [`Swap`](crate::sync::Swap), so all their fields change together. Each transition is a pure
//! function from the old state to the new; `commit` decides in which order they are made.

mod account;
mod app;
mod ask;
mod journals;
mod node;
pub(crate) mod queues;
mod roster;
mod shapes;
mod word;

pub(crate) use account::{Account, Cap, Charge, Payer};
pub(crate) use app::{App, AppRecord, Stop};
pub(crate) use ask::{Arrival, Ask, Role, Seat};
pub(crate) use journals::{Batch, Journals, Mark, Waker};
pub(crate) use node::{ForeignTask, Holder, Node, NodeRecord};
pub(crate) use shapes::Shapes;
pub(crate) use word::{AskState, Confirmation, Ending, Phase};

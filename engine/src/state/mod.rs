//! The shared records and their transitions.
//!
//! An ask's state is one word. A node, an app and an account are each an immutable value in a
//! [`Swap`](crate::sync::Swap), so all their fields change together. Each transition is a pure
//! function from the old state to the new; `commit` decides in which order they are made.

mod account;
mod app;
mod ask;
mod asks;
mod journals;
mod log;
mod names;
mod node;
mod pools;
pub(crate) mod queues;
mod roster;
mod shapes;
mod word;

pub(crate) use account::{Account, Bill, Cap, Charge, Payer, QuotaHold, leaves_room_for};
pub(crate) use app::{App, AppRecord, Stop};
pub(crate) use ask::{Arrival, AskRecord, Role, Seat};
pub(crate) use asks::{Ask, Asks};
pub(crate) use journals::{Journals, Mark, Marks, Waker};
pub(crate) use log::{Events, LogEntry};
pub(crate) use node::{ForeignTask, Holder, Node, NodeRecord, Unshown};
pub(crate) use pools::PoolTable;
pub(crate) use shapes::Shapes;
pub(crate) use word::{AskState, Confirmation, Ending, Phase};

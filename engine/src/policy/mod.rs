//! What should run next, and where. Nothing here changes a shared record: each decision is made
//! from the index and the round's own books, and `round` carries it out.

mod admission;
mod demand;
mod explain;
pub(crate) mod order;
pub(crate) mod preemption;
pub(crate) mod reservation;
pub(crate) mod rules;
mod seating;
mod sleepers;

pub(crate) use admission::{Ledger, QuotaHold, Standing};
pub(crate) use demand::{Demand, GangDemand, Kind};
pub(crate) use explain::{Census, Explainer, member_by_rules};
pub(crate) use seating::{Access, OwnSeats, placement, seat_all};
pub(crate) use sleepers::Sleepers;

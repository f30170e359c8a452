//! Room and quota that a waiting demand gathers, so that smaller work cannot starve it.

mod book;
mod plan;

pub(crate) use book::{Purpose, RESERVATIONS_MAX, Reservation, Reservations};
pub(crate) use plan::{NoPlan, Plan, Request, leaving_by, plan_reservation, quota_hold, shortfall};

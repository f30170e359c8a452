//! Room and quota that a waiting demand gathers, so that smaller work cannot starve it.

mod book;
mod claims;
mod patience;
mod plan;
mod timeline;

pub(crate) use book::{Planned, Purpose, RESERVATIONS_MAX, Reservation, Reservations};
pub(crate) use claims::{Claim, Contest, Obstacle, Verdict};
pub(crate) use patience::Idling;
pub(crate) use plan::{Plan, idle_share};
pub(crate) use timeline::{leaving_by, quota_hold, shortfall};

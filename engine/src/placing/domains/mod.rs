//! Gangs whose members must or should lie together.
//!
//! Seats are counted by domain for the most common member, which gives a node for each. The others
//! go beside those. Every seat is then tested like any other, so a count that is too high costs a
//! try and no more.

mod counts;
mod parties;
mod seating;
mod zoning;

pub(crate) use seating::best_domain;
pub(crate) use zoning::{Cell, Price, Zoning, zonings};

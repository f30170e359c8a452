//! Who is evicted, so that a demand can start or a queue is within its maximum again.
//!
//! Plans are made on an [`Outlook`], in which evictions under way have already happened and what
//! they were for is already taken. So no victim is promised twice, and no guarantee is counted twice.

mod offers;
mod outlook;
mod plan;
mod rights;
mod rule_check;
mod search;
mod shedding;
mod site;
mod victim;

pub(crate) use offers::SPARE_OFFERS;
pub(crate) use outlook::Outlook;
pub(crate) use rights::Rights;
pub(crate) use search::{Preemption, Search};
pub(crate) use shedding::{excess, shed};
pub(crate) use victim::Victim;

//! Who is evicted, so that a demand can start or a queue is within its maximum again.
//!
//! Plans are made on an [`Outlook`], in which evictions under way have already happened and what
//! they were for is already taken. So no victim is promised twice, and no guarantee is counted twice.

mod books;
mod cover;
mod evictable;
mod offers;
mod outlook;
mod plan;
mod preemptor;
mod rights;
mod rigid;
mod rule_check;
mod search;
mod shedding;
mod site;
mod survey;
mod turns;
mod vetting;
mod victim;

pub(crate) use books::{EFFORT_PER_ROUND, Eviction, Leaver, Preemptions, STOP_WITHIN};
pub(crate) use cover::Cover;
use offers::SPARE_OFFERS;
pub(crate) use outlook::Outlook;
pub(crate) use preemptor::{Decision, Preemptor};
use rights::Rights;
use search::{Preemption, Search};
use shedding::{excess, shed};
pub(crate) use turns::Turns;
pub(crate) use vetting::Proposed;
use victim::Victim;

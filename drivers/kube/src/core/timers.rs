//! The engine's clock, and what the driver has put off.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use longshore_engine::{Name, Time};

use crate::writes::Ticket;

/// Unix time, so that it can be compared with a pod's age. It is read once and then runs steadily.
pub(super) struct Clock {
    started: Instant,
    origin: Time,
}

impl Clock {
    pub fn new(started: Instant, origin: Time) -> Self {
        Self { started, origin }
    }

    pub fn time(&self, instant: Instant) -> Time {
        self.origin + instant.duration_since(self.started)
    }

    pub fn instant(&self, time: Time) -> Option<Instant> {
        self.started.checked_add(time.since(self.origin))
    }
}

/// None is ever cancelled. Each checks, when it fires, whether it still applies.
pub(super) enum Timer {
    Bind(Ticket),
    /// A placed pod has waited long enough for its claims.
    Claims(Ticket),
    Submit(Name),
    /// A PodGroup is looked at again.
    Group(Name),
    /// One that lacks pods has waited long enough to ask whether some have finished.
    StillLacks(Name),
    /// A pod may use the nodes again on which it failed, unless it has failed more often since.
    Forgive(Name, u32),
    Gang(Name),
    /// An app, and a placeholder pod that was made for it.
    Unseen(Name, Name),

    StillWaits(Ticket),
}

pub(super) struct Timers {
    pub now: Instant,
    due: BTreeMap<(Instant, u64), Timer>,
    made: u64,
}

impl Timers {
    pub fn new(now: Instant) -> Self {
        Self { now, due: BTreeMap::new(), made: 0 }
    }
    pub fn after(&mut self, span: Duration, timer: Timer) {
        self.made += 1;
        self.due.extend(self.now.checked_add(span).map(|at| ((at, self.made), timer)));
    }

    pub fn next(&self) -> Option<Instant> {
        self.due.first_key_value().map(|((at, _), _)| *at)
    }

    pub fn pop_due(&mut self) -> Option<Timer> {
        self.due.first_entry().filter(|first| first.key().0 <= self.now).map(|first| first.remove())
    }
}

//! For how long room is kept idle for a start that no estimate can tell.
//!
//! The measure is the longest that a task has run before it finished. Where jobs take hours, a
//! holder waits for hours. Where they take minutes, what has run for an hour is a service.

use std::time::Duration;

use crate::model::Time;

const SPAN_MIN: Duration = Duration::from_secs(10 * 60);
/// The share of the cluster that reservations which lead nowhere may idle, in the long run.
const WASTE_MAX: f64 = 0.1;
/// Reservations that together need no more of the cluster than this are always afforded.
pub(super) const NEGLIGIBLE: f64 = WASTE_MAX / 2.0;

#[derive(Default)]
pub(crate) struct Patience {
    longest_run: Duration,
    /// When the room that was idled in vain is paid for.
    paid_at: Time,
}

/// The share of the cluster that a reservation idles, and the integral of that in seconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Idling {
    share: f64,
    seconds: f64,
    since: Time,
}

impl Idling {
    pub fn seconds(&self, now: Time) -> f64 {
        self.seconds + self.share * now.since(self.since).as_secs_f64()
    }

    /// The same reservation, idling this share from now on.
    pub fn continued(&self, share: f64, now: Time) -> Self {
        Self { share, seconds: self.seconds(now), since: now }
    }
}

impl Patience {
    pub fn learn(&mut self, longest_run: Duration) {
        // What was written off was given far too little time.
        if longest_run >= self.span().saturating_mul(2) {
            self.paid_at = Time::ZERO;
        }
        self.longest_run = longest_run;
    }

    /// How long a reservation may go without coming closer.
    pub fn span(&self) -> Duration {
        self.longest_run.max(SPAN_MIN)
    }

    /// How often a reservation without a start is looked at, though nothing has changed.
    pub fn between_looks(&self) -> Duration {
        self.span() / 8
    }

    /// A task without an estimate that started before this is not expected to end.
    pub fn stays_if_before(&self, now: Time) -> Time {
        Time::ZERO + now.since(Time::ZERO + self.span().saturating_mul(2))
    }

    /// Whether reservations that have idled so many cluster-seconds have had their chance. Emptying
    /// the whole cluster takes no more.
    pub fn is_exhausted(&self, idled: f64, now: Time) -> bool {
        idled + self.debt(now) > self.span().as_secs_f64()
    }

    pub fn may_begin(&self, now: Time) -> bool {
        self.debt(now) <= WASTE_MAX * self.span().as_secs_f64()
    }

    /// Notes cluster-seconds that were idled in vain.
    pub fn write_off(&mut self, idled: f64, now: Time) {
        let span = Duration::try_from_secs_f64(idled / WASTE_MAX).unwrap_or(Duration::MAX);
        self.paid_at = self.paid_at.max(now) + span;
    }

    fn debt(&self, now: Time) -> f64 {
        WASTE_MAX * self.paid_at.since(now).as_secs_f64()
    }
}

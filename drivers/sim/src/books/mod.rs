//! What the events have said so far. Expectations and the summary read this, not the engine.

mod career;
mod spans;
mod standings;
mod sums;
mod tally;
mod usage;

pub(crate) use career::Fate;
use longshore_audit::Auditor;
use longshore_engine::{Event, Time};
pub(crate) use spans::Spans;
pub(crate) use tally::{Tally, live_size};
pub(crate) use usage::Usage;

use crate::history::HistoryBuilder;

#[derive(Default)]
pub(crate) struct Books {
    /// Knows what is live.
    pub auditor: Auditor,
    /// Knows what has been.
    pub tally: Tally,
    pub usage: Usage,
    pub spans: Spans,
    pub history: Option<HistoryBuilder>,
    pub last_event: Time,
}

impl Books {
    /// Notes what holds from `now` until the next sample.
    pub fn sample(&mut self, now: Time) {
        self.usage.sample(now, &self.auditor);
        self.tally.sample(now, &self.auditor);
    }

    pub fn record(&mut self, event: &Event) {
        self.auditor.apply(event);
        self.history.iter_mut().for_each(|history| history.now = event.t);
        self.tally.record(event, self.history.as_mut());
        self.spans.record(event);
        self.usage.record(&event.kind, self.history.as_mut());
        self.last_event = event.t;
    }
}

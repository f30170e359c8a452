//! The raw record of a run. Keeping it costs the timed part as little as can be: events are moved
//! into memory that is already mapped, and nothing looks at them until the clock has stopped.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use longshore_engine::{Event, EventKind, Name};

/// The start of a call that submits timed work.
#[derive(Clone, Debug)]
pub(crate) struct Submission {
    pub app: Name,
    /// `None` stands for all the app's asks.
    pub ask: Option<Name>,
    pub at: Instant,
}

/// What happened in one run, and when.
#[derive(Default)]
pub struct Trace {
    /// Every event, those of the set-up included.
    pub(crate) events: Vec<Event>,
    /// For each time that events were taken, how many there were in all by then.
    pub(crate) takes: Vec<(usize, Instant)>,
    pub(crate) submissions: Vec<Submission>,
    pub(crate) started: Option<Instant>,
    /// Placements since the start, and proposals that lost a race.
    pub(crate) committed: u64,
    pub(crate) refused: u64,
}

impl Trace {
    pub(super) fn with_room_for(events: usize) -> Self {
        let mut events = Vec::with_capacity(events);
        // Touch each page now, or the timed part would pay for the faults.
        black_box(events.spare_capacity_mut()).fill_with(MaybeUninit::zeroed);
        Self { events, ..Self::default() }
    }

    /// Each event with the time at which the consumer had it.
    pub(crate) fn taken(&self) -> impl Iterator<Item = (&Event, Instant)> {
        let starts = std::iter::once(0).chain(self.takes.iter().map(|&(end, _)| end));
        starts.zip(&self.takes).flat_map(|(start, &(end, at))| {
            self.events[start..end].iter().map(move |event| (event, at))
        })
    }

    /// From the first submission to the last `allocated` event.
    pub fn elapsed(&self) -> Duration {
        let is_allocation = |event: &Event| matches!(event.kind, EventKind::Allocated { .. });
        let last = self.taken().filter(|(event, _)| is_allocation(event)).last();
        last.zip(self.started).map_or(Duration::ZERO, |((_, last), first)| last - first)
    }
}

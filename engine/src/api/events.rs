use super::Engine;
use crate::model::{Event, Time};
use crate::state::LogEntry;
use crate::sync::{Guard, LOOK_AHEAD, lock};

/// Numbers events as they leave the log, so that no writer can hold a number and stall.
#[derive(Default)]
pub(super) struct Reader {
    delivered: u64,
    latest: Time,
}

impl Engine {
    /// Hands every unread event to `consume`, in order, and returns how many there were.
    ///
    /// Consumers take turns, and nothing else waits for them. `consume` may call the engine, except
    /// for taking events.
    pub fn drain_events(&self, mut consume: impl FnMut(Event)) -> u64 {
        let mut reader = lock(&self.reader);
        let (before, entries) = (reader.delivered, self.shared.journals.log.take(&Guard::pin()));
        let mut entries = entries.into_iter();
        while let Some(LogEntry { t, events }) = entries.next() {
            entries.as_slice().get(LOOK_AHEAD).inspect(|later| later.events.prefetch());
            // A thread may read the clock, stall, and log after one that read it later.
            let (t, mut seq) = (reader.latest.max(t), reader.delivered);
            let whole = events.whole_from().map(|from| seq + from as u64 + 1);
            (reader.latest, reader.delivered) = (t, seq + events.len() as u64);
            events.for_each(|kind| {
                seq += 1;
                consume(Event { seq, t, batch: whole.filter(|first| *first <= seq), kind });
            });
        }
        Guard::collect();
        self.shared.sweep();
        reader.delivered - before
    }

    /// Every unread event, in order.
    pub fn take_events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        self.drain_events(|event| events.push(event));
        events
    }
}

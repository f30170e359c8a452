use super::Engine;
use crate::model::{Event, Time};
use crate::state::Batch;
use crate::sync::{Guard, lock};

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
        let (before, batches) = (reader.delivered, self.shared.journals.log.take(&Guard::pin()));
        for Batch { t, whole, events } in batches {
            // A thread may read the clock, stall, and log after one that read it later.
            reader.latest = reader.latest.max(t);
            let batch = whole.then_some(reader.delivered + 1);
            for kind in events {
                reader.delivered += 1;
                consume(Event { seq: reader.delivered, t: reader.latest, batch, kind });
            }
        }
        Guard::collect();
        reader.delivered - before
    }

    /// Every unread event, in order.
    pub fn take_events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        self.drain_events(|event| events.push(event));
        events
    }
}

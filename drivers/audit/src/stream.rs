//! The order of events, whatever they say.

use longshore_engine::{Event, Time};

use crate::violation::{Findings, broken};

#[derive(Debug, Default)]
pub(crate) struct Stream {
    pub event_count: u64,
    last: Option<(u64, Time)>,
    open_batch: Option<u64>,
    /// Batch numbers rise, so this one number stands for every batch that has been seen.
    highest_batch: Option<u64>,
}

impl Stream {
    pub fn ends_batch(&self, next: &Event) -> bool {
        self.open_batch.is_some() && self.open_batch != next.batch
    }

    pub fn close_batch(&mut self) {
        self.open_batch = None;
    }

    /// Each event is compared with the one before it, so one gap is one violation.
    pub fn advance(&mut self, event: &Event, findings: &mut Findings) {
        self.event_count += 1;
        let seq = event.seq;
        match self.last.replace((seq, event.t)) {
            None if seq > 1 => broken!(findings, OrderedStream, "the stream starts at seq {seq}"),
            None => {}
            Some((last_seq, last_t)) => {
                if last_seq.checked_add(1) != Some(seq) {
                    broken!(findings, OrderedStream, "seq {seq} follows seq {last_seq}");
                }
                if event.t < last_t {
                    let (from, to) = (last_t.as_secs_f64(), event.t.as_secs_f64());
                    broken!(findings, OrderedStream, "time runs back from {from}s to {to}s");
                }
            }
        }
        if let Some(batch) = event.batch
            && self.open_batch != event.batch
        {
            if event.batch <= self.highest_batch {
                broken!(findings, OrderedStream, "batch {batch} is interrupted or out of order");
            }
            self.open_batch = event.batch;
            self.highest_batch = self.highest_batch.max(event.batch);
        }
    }
}

//! Ways to watch a run.

use std::io::{self, BufWriter, Write};

use longshore_audit::Line;
use longshore_engine::{Engine, Event, Time};

/// Is told what happens during a run.
pub trait Observer {
    /// Takes the next event. An error ends the run.
    fn event(&mut self, event: Event) -> io::Result<()>;

    /// Learns how far the run is. This is called often, so it should be cheap.
    fn status(&mut self, _status: Status) {}

    /// Takes the engine, in the state in which the run ended. All its events have been taken.
    fn ended(&mut self, _engine: Engine) {}
}

/// How far a run is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The virtual time.
    pub now: Time,
    /// Asks that have been placed, or never will be.
    pub decided: u64,
    /// Asks in the workload. Resubmissions come on top.
    pub asks: u64,
}

/// Ignores everything.
impl Observer for () {
    fn event(&mut self, _: Event) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps the events.
impl Observer for Vec<Event> {
    fn event(&mut self, event: Event) -> io::Result<()> {
        self.push(event);
        Ok(())
    }
}

/// Writes events as JSON Lines. The audit fails a log that was not [finished](Self::finish).
#[derive(Debug)]
pub struct EventLog<W: Write> {
    writer: BufWriter<W>,
    /// Held back, as it may be the last.
    latest: Option<Event>,
}

impl<W: Write> EventLog<W> {
    /// A log that buffers its writes.
    pub fn new(writer: W) -> Self {
        Self { writer: BufWriter::with_capacity(1 << 16, writer), latest: None }
    }

    /// Writes the last line, and gives the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        self.write_latest(true)?;
        self.writer.flush()?;
        Ok(self.writer.into_inner()?)
    }

    fn write_latest(&mut self, is_last: bool) -> io::Result<()> {
        let Some(event) = self.latest.take() else { return Ok(()) };
        serde_json::to_writer(&mut self.writer, &Line::new(&event, is_last))?;
        self.writer.write_all(b"\n")
    }
}

impl<W: Write> Observer for EventLog<W> {
    fn event(&mut self, event: Event) -> io::Result<()> {
        self.write_latest(false).map(|()| self.latest = Some(event))
    }
}

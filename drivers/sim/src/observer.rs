//! Ways to watch a run.

use std::io::{self, BufWriter, Write};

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

/// Writes events as JSON Lines.
#[derive(Debug)]
pub struct EventLog<W: Write>(BufWriter<W>);

impl<W: Write> EventLog<W> {
    /// A log that buffers its writes.
    pub fn new(writer: W) -> Self {
        Self(BufWriter::with_capacity(1 << 16, writer))
    }

    /// Writes what is buffered, and gives the writer back. Dropping the log would hide an error.
    pub fn finish(mut self) -> io::Result<W> {
        self.0.flush()?;
        Ok(self.0.into_inner()?)
    }
}

impl<W: Write> Observer for EventLog<W> {
    fn event(&mut self, event: Event) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, &event)?;
        self.0.write_all(b"\n")
    }
}

//! Ways to watch a run.

use std::io::{self, BufWriter, Write};

use longshore_engine::{Event, Time};

/// Is told what happens during a run.
pub trait Observer {
    /// Takes the next event. An error ends the run.
    fn event(&mut self, event: Event) -> io::Result<()>;

    /// Learns how far the run is. This is called often, so it should be cheap.
    fn status(&mut self, _status: Status) {}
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

    /// Writes what is buffered. Dropping the log does too, but hides an error.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write> Observer for EventLog<W> {
    fn event(&mut self, event: Event) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, &event)?;
        self.0.write_all(b"\n")
    }
}

//! Broken promises, and the bounded list that collects them.

use std::fmt;

use longshore_engine::Time;
use serde::Serialize;

/// How many violations are kept; the rest are only counted. One bug can repeat on every event of a
/// long run, and the first reports are the ones that locate it.
const VIOLATIONS_KEPT: usize = 100;

/// A promise that the event stream can show to be broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Promise {
    /// Events are numbered without gaps, time never runs back, and a batch is not interrupted.
    OrderedStream,
    /// No decision takes a node, a device, a queue, a user or a group past its limit.
    NoOvercommit,
    /// Whatever is held has a live app and a live node, and is given back exactly once.
    NoOrphans,
    /// A gang's placeholders start together, and its members take their places.
    WholeGangs,
    /// An app makes only legal moves, and its state is true.
    LegalStates,
    /// No victim is within its minimum run time or takes its queue below its guarantee, and
    /// freed room goes to the ask that it was freed for.
    JustPreemption,
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OrderedStream => "ordered stream",
            Self::NoOvercommit => "no overcommit",
            Self::NoOrphans => "no orphans",
            Self::WholeGangs => "whole gangs",
            Self::LegalStates => "legal states",
            Self::JustPreemption => "just preemption",
        })
    }
}

/// One broken promise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The event that broke it. For a partial gang, the last event of the batch.
    pub seq: u64,
    /// The time of that event.
    pub t: Time,
    /// Which promise.
    pub promise: Promise,
    /// What was wrong, with names and amounts.
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seq, t, promise, message } = self;
        write!(f, "event {seq} at {}s breaks \"{promise}\": {message}", t.as_secs_f64())
    }
}

/// The violations so far, and the event that the next one is blamed on.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    seq: u64,
    t: Time,
    pub kept: Vec<Violation>,
    pub count: u64,
}

impl Findings {
    pub fn move_to(&mut self, seq: u64, t: Time) {
        (self.seq, self.t) = (seq, t);
    }

    #[cold]
    pub fn add(&mut self, promise: Promise, message: fmt::Arguments<'_>) {
        self.count += 1;
        if self.kept.len() < VIOLATIONS_KEPT {
            let message = message.to_string();
            self.kept.push(Violation { seq: self.seq, t: self.t, promise, message });
        }
    }
}

/// Records a violation. Its message is only formatted if it is kept.
macro_rules! broken {
    ($findings:expr, $promise:ident, $($message:tt)+) => {
        $findings.add($crate::Promise::$promise, format_args!($($message)+))
    };
}
pub(crate) use broken;

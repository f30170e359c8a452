//! When running tasks end.

use std::collections::{BTreeMap, VecDeque};

use longshore_engine::{AskHandle, AskStatus, Engine, Time};

pub(super) enum Due {
    /// It has run for its time.
    Finish(AskHandle),
    /// It was preempted, and has now stopped.
    Stop(AskHandle),
}

impl Due {
    /// Does nothing if the ask has ended in another way.
    pub fn carry_out(&self, engine: &Engine) {
        match self {
            Self::Finish(ask) => engine.finish_ask(ask),
            Self::Stop(ask) => engine.confirm_release(ask),
        };
    }

    fn is_moot(&self) -> bool {
        let (Self::Finish(ask) | Self::Stop(ask)) = self;
        ask.status() == AskStatus::Gone
    }
}

/// By instant, then in the order of planning. No list is empty.
#[derive(Default)]
pub(super) struct Agenda(BTreeMap<Time, VecDeque<Due>>);

impl Agenda {
    pub fn plan(&mut self, at: Time, due: Due) {
        self.0.entry(at).or_default().push_back(due);
    }

    /// Skips the asks that have ended early, which must not keep the run alive.
    pub fn next_due(&mut self) -> Option<Time> {
        loop {
            let (&at, list) = self.0.first_key_value()?;
            if !list[0].is_moot() {
                return Some(at);
            }
            self.take_due(at);
        }
    }

    pub fn take_due(&mut self, now: Time) -> Option<Due> {
        let mut first = self.0.first_entry().filter(|first| *first.key() <= now)?;
        let due = first.get_mut().pop_front();
        if first.get().is_empty() {
            first.remove();
        }
        due
    }
}

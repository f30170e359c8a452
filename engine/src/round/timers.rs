//! What a round must do at a certain time, even if nothing else happens.

use std::collections::BTreeSet;

use crate::model::Time;
use crate::order::AppKey;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// An app, by id and key, times out or completes.
    App(u64, AppKey),
    /// The placeholder with this id counts as gone, though nobody has confirmed that.
    Confirm(u64),
    /// Empty queues are removed.
    Prune,
}

#[derive(Default)]
pub(super) struct Timers {
    queue: BTreeSet<(Time, Timer)>,
    is_prune_set: bool,
}

impl Timers {
    /// Moves a timer. `None` is not set.
    pub fn reset(&mut self, timer: Timer, from: Option<Time>, to: Option<Time>) {
        if from != to {
            from.map(|from| self.queue.remove(&(from, timer)));
            self.queue.extend(to.map(|to| (to, timer)));
        }
    }

    /// Sets [`Timer::Prune`], unless it is set.
    pub fn prune_at(&mut self, due: Time) {
        if !std::mem::replace(&mut self.is_prune_set, true) {
            self.queue.insert((due, Timer::Prune));
        }
    }

    pub fn next(&self) -> Option<Time> {
        self.queue.first().map(|(due, _)| *due)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<Timer> {
        self.next().filter(|due| *due <= now)?;
        let (_, timer) = self.queue.pop_first()?;
        self.is_prune_set &= timer != Timer::Prune;
        Some(timer)
    }
}

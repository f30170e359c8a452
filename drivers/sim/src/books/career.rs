//! One app from its submission on: how long it waited, and whether it got its work done.

use std::time::Duration;

use longshore_engine::{AppState, ReleaseReason, Time};

/// Without a floor, a task of a second that waits for a minute would outweigh all others.
const SLOWDOWN_FLOOR: Duration = Duration::from_secs(10);

/// How an app ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Reached(AppState),
    Removed,
}

pub(crate) struct Career {
    /// `None` while it is live.
    pub fate: Option<Fate>,
    pub recorded_wait: Option<Duration>,
    /// Planned or seen.
    pub longest_task: Duration,
    /// Its place among the tally's accounts.
    pub(super) account: usize,
    pub(super) live_size: u64,
    pub(super) has_asked: bool,
    pub(super) started: Option<Time>,
    submitted: Time,
    last_end: Time,
    live_asks: u32,
    /// Asks that were refused, evicted or lost, and not made again.
    owed_asks: u32,
}

impl Career {
    pub(super) fn new(account: usize, submitted: Time) -> Self {
        Self {
            fate: None,
            recorded_wait: None,
            longest_task: Duration::ZERO,
            account,
            live_size: 0,
            has_asked: false,
            started: None,
            submitted,
            last_end: submitted,
            live_asks: 0,
            owed_asks: 0,
        }
    }

    pub(super) fn add_ask(&mut self) {
        self.has_asked = true;
        self.live_asks += 1;
        self.owed_asks = self.owed_asks.saturating_sub(1);
    }

    pub(super) fn refuse_ask(&mut self) {
        self.has_asked = true;
        self.owed_asks += 1;
    }

    pub(super) fn end_ask(&mut self, reason: ReleaseReason, now: Time) {
        self.live_asks -= 1;
        self.owed_asks +=
            u32::from(!matches!(reason, ReleaseReason::Finished | ReleaseReason::Removed));
        self.last_end = now;
    }

    pub(super) fn end(&mut self, fate: Fate, now: Time) {
        self.fate = Some(fate);
        if fate == Fate::Removed && (self.started.is_none() || self.owed_asks > 0) {
            self.last_end = now;
        }
    }

    /// Whether work that is still wanted was not done.
    pub(super) fn is_unfinished(&self) -> bool {
        match self.fate {
            Some(Fate::Removed) => false,
            Some(Fate::Reached(AppState::Rejected | AppState::Failed)) => true,
            _ => {
                self.live_asks + self.owed_asks > 0
                    || self.last_end == self.submitted && self.started.is_none()
            }
        }
    }

    pub(super) fn turnaround(&self, end: Time) -> Duration {
        if self.is_unfinished() { end } else { self.last_end }.since(self.submitted)
    }

    pub(super) fn wait(&self, end: Time) -> Duration {
        self.started.map_or_else(|| self.turnaround(end), |started| started.since(self.submitted))
    }

    pub(super) fn slowdown(&self, end: Time) -> f64 {
        self.turnaround(end).div_duration_f64(self.longest_task.max(SLOWDOWN_FLOOR)).max(1.0)
    }
}

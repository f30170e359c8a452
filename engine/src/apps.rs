//! An app's states. The state follows from what the app holds, and is never counted.

use std::time::Duration;

use foldhash::HashMap;

use crate::gangs::Gang;
use crate::model::{AppState, Time};
use crate::order::AppKey;
use crate::state::{App, AppRecord, Stop};

/// How long an app with nothing to do stays, in case it asks again.
const COMPLETING_FOR: Duration = Duration::from_secs(30);
/// How long an app may go without ever asking. Without a bound such apps would pile up.
const NEW_FOR: Duration = Duration::from_secs(60 * 60);

pub(crate) struct Life {
    pub state: AppState,
    /// While it is completing: until when, and the generation that any new ask or commit moves.
    pub completes: Option<(Time, u64)>,
    pub timer: Option<Time>,
    pub swept_for: Option<Stop>,
}

impl Life {
    /// The state that the app is to enter next, if any.
    pub fn next_state(&self, record: &AppRecord, gang: Option<&Gang>) -> Option<AppState> {
        use AppState::{Accepted, Completing, Resuming, Running};
        let is_busy = record.real > 0 || gang.is_some_and(|gang| gang.keeps_alive(record));
        let is_revived = self.completes.is_some_and(|(_, seen)| seen != record.generation);
        match self.state {
            Accepted if record.admitted && gang.is_none_or(Gang::has_started_work) => Some(Running),
            Resuming if record.placeholders == 0 => Some(Accepted),
            Accepted | Running if !is_busy => Some(Completing),
            Completing if is_revived => Some(Running),
            _ => None,
        }
    }

    /// `generation` is the one at which it went idle.
    pub fn enter(&mut self, state: AppState, generation: Option<u64>, now: Time) {
        let idle_at = generation.filter(|_| state == AppState::Completing);
        (self.state, self.completes) = (state, idle_at.map(|it| (now + COMPLETING_FOR, it)));
    }

    /// When the app must be looked at even if nothing happens to it.
    pub fn due(&self, app: &App, gang: Option<&Gang>) -> Option<Time> {
        let unasked = (self.state == AppState::New).then(|| app.added + NEW_FOR);
        let completes = self.completes.map(|(due, _)| due);
        [unasked, gang.and_then(|gang| gang.deadline), completes].into_iter().flatten().min()
    }
}

#[derive(Default)]
pub(crate) struct Apps {
    lives: HashMap<AppKey, Life>,
    has_shrunk: bool,
}

impl Apps {
    pub fn add(&mut self, key: AppKey) {
        let life = Life { state: AppState::New, completes: None, timer: None, swept_for: None };
        self.lives.insert(key, life);
    }

    pub fn life(&mut self, key: AppKey) -> &mut Life {
        self.lives.get_mut(&key).expect("every app in the order has a life")
    }

    /// Returns whether most apps have now ended, so that tables of them should shrink.
    pub fn remove(&mut self, key: AppKey) -> bool {
        self.lives.remove(&key);
        let is_sparse = self.lives.capacity() > 4 * self.lives.len() + 1024;
        if is_sparse {
            self.lives.shrink_to_fit();
            self.has_shrunk = true;
        }
        is_sparse
    }

    /// Whether that has happened since the last call.
    pub fn take_shrinkage(&mut self) -> bool {
        std::mem::take(&mut self.has_shrunk)
    }
}

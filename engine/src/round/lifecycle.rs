//! An app's states and timers. The state follows from what the app holds, and is never counted.

use std::sync::Arc;
use std::time::Duration;

use super::Planner;
use crate::gangs::Gang;
use crate::model::{AppState, EventKind, Time};
use crate::order::AppKey;
use crate::state::{App, AppRecord, Mark, Stop};
use crate::sync::Guard;

/// How long an app with nothing to do stays, in case it asks again.
const COMPLETING_FOR: Duration = Duration::from_secs(30);
/// How long an app may go without ever asking. Without a bound such apps would pile up.
const NEW_FOR: Duration = Duration::from_secs(60 * 60);
/// How long an empty queue that is not configured stays.
const EMPTY_QUEUE_FOR: Duration = Duration::from_secs(10);

pub(super) struct Life {
    pub state: AppState,
    /// While it is completing: until when, and the generation that any new ask or commit moves.
    completes: Option<(Time, u64)>,
    timer: Option<Time>,
    swept_for: Option<Stop>,
    pub gang: Option<Box<Gang>>,
}

impl Life {
    pub fn new(app: &App) -> Self {
        let gang = app.spec.gang.as_ref().map(|spec| Box::new(Gang::new(spec)));
        Self { state: AppState::New, completes: None, timer: None, swept_for: None, gang }
    }
}

impl Planner {
    /// Looks at an app afresh. Nothing may be planned for it and not yet committed.
    pub(super) fn review(&mut self, key: AppKey) {
        let (app, guard) = (Arc::clone(&self.order.apps[key].app), &Guard::pin());
        if app.is_gone() {
            return self.retire(key);
        }
        let record = app.record.load(guard);
        self.order.set_used(key, &record.charged.resources, self.now);
        self.order.set_terms(key, &record.payer, record.admitted, record.has_slot);
        if let Some(why) = record.stopping {
            self.drop_demands(key);
            self.set_timer(key, None);
            if self.life(key).swept_for.replace(why) != Some(why) {
                // Also on removal, whose own thread may have stalled.
                self.wind_down(&app, why);
            }
            return;
        }
        app.tidy_names(record.live());
        if self.life(key).state == AppState::New && (record.asked || app.spec.gang.is_some()) {
            self.announce(key, AppState::Accepted, None);
        }
        if app.spec.gang.is_some() {
            self.advance_gang(key);
        }
        self.advance_state(key, app.record.load(guard));
        let life = self.life(key);
        let unasked = (life.state == AppState::New).then(|| app.added + NEW_FOR);
        let gang = life.gang.as_ref().and_then(|gang| gang.deadline);
        let due = [unasked, gang, life.completes.map(|(due, _)| due)].into_iter().flatten().min();
        self.set_timer(key, due);
    }

    fn advance_state(&mut self, key: AppKey, record: &AppRecord) {
        loop {
            let life = self.life(key);
            let gang = life.gang.as_deref();
            let busy = record.real > 0 || gang.is_some_and(|gang| gang.keeps_alive(record));
            let next = match life.state {
                AppState::Accepted
                    if record.admitted && gang.is_none_or(Gang::has_started_work) =>
                {
                    AppState::Running
                }
                AppState::Resuming if record.placeholders == 0 => AppState::Accepted,
                AppState::Accepted | AppState::Running if !busy => AppState::Completing,
                AppState::Completing
                    if life.completes.is_some_and(|c| c.1 != record.generation) =>
                {
                    AppState::Running
                }
                _ => return,
            };
            let unless_moved = (next == AppState::Completing).then_some(record.generation);
            if !self.announce(key, next, unless_moved) {
                return;
            }
        }
    }

    /// Fails if the app is stopping or has moved past `generation`; a mark then follows.
    pub(super) fn announce(
        &mut self,
        key: AppKey,
        state: AppState,
        generation: Option<u64>,
    ) -> bool {
        let entry = &self.order.apps[key];
        let announced = self.shared.act(|op| {
            let announced = op.announce_state(&entry.app, state, generation);
            if state == AppState::Completing && entry.payer.caps_applications() {
                op.mark(Mark::App(Arc::clone(&entry.app)));
            }
            announced
        });
        if announced {
            let completes = generation.filter(|_| state == AppState::Completing);
            let completes = completes.map(|generation| (self.now + COMPLETING_FOR, generation));
            let life = self.life(key);
            (life.state, life.completes) = (state, completes);
        }
        announced
    }

    pub(super) fn fire_timers(&mut self) {
        while let Some(&(due, _, key)) = self.app_timers.first()
            && due <= self.now
        {
            self.set_timer(key, None);
            self.expire(key);
            let app = Arc::clone(&self.order.apps[key].app);
            self.shared.act(|op| op.mark(Mark::App(app)));
        }
        for overdue in self.leaving.values().filter(|leaver| leaver.due <= self.now) {
            self.shared.act(|op| op.confirm(&overdue.ask));
        }
        if self.prune_at.take_if(|due| *due <= self.now).is_some() {
            self.prune();
        }
    }

    fn expire(&mut self, key: AppKey) {
        let (app, now) = (Arc::clone(&self.order.apps[key].app), self.now);
        let life = self.life(key);
        if life.gang.as_ref().and_then(|gang| gang.deadline).is_some_and(|due| due <= now) {
            self.time_out_gang(key);
        } else if let Some((_, generation)) = life.completes {
            self.shared.act(|op| op.stop_app(&app, Stop::Completed, Some(generation)));
        } else if life.state == AppState::New {
            self.announce(key, AppState::Completing, Some(0));
        }
    }

    pub(super) fn set_timer(&mut self, key: AppKey, due: Option<Time>) {
        let id = self.order.apps[key].app.id;
        let old = std::mem::replace(&mut self.life(key).timer, due);
        if old != due {
            old.map(|old| self.app_timers.remove(&(old, id, key)));
            self.app_timers.extend(due.map(|due| (due, id, key)));
        }
    }

    pub(super) fn life(&mut self, key: AppKey) -> &mut Life {
        self.lives.get_mut(&key).expect("every app in the order has a life")
    }

    fn drop_demands(&mut self, key: AppKey) {
        let dropped = self.order.clear_app(key);
        dropped.iter().for_each(|demand| self.forget_reservation(demand.id()));
        self.stalled.remove(&key);
        if self.gathering.remove(&self.order.apps[key].app.id).is_some() || !dropped.is_empty() {
            self.reopen();
        }
    }

    fn retire(&mut self, key: AppKey) {
        let app = Arc::clone(&self.order.apps[key].app);
        self.drop_demands(key);
        self.set_timer(key, None);
        self.order.remove_app(key, self.now);
        self.lives.remove(&key);
        app.filed.set(0);
        self.forget_name(&app);
        if self.lives.capacity() > 4 * self.lives.len() + 1024 {
            self.lives.shrink_to_fit();
            self.order.shrink();
            self.shared.apps.shrink_to_fit();
            self.has_shrunk = true;
        }
    }

    pub(super) fn forget_name(&mut self, app: &Arc<App>) {
        if app.is_gone() {
            self.shared.apps.remove_if(&app.spec.id, |_, named| Arc::ptr_eq(named, app));
            if self.tree.get(&app.queue).is_some_and(|queue| queue.is_temporary()) {
                self.prune_soon();
            }
        }
    }

    pub(super) fn prune_soon(&mut self) {
        self.prune_at.get_or_insert(self.now + EMPTY_QUEUE_FOR);
    }

    fn prune(&mut self) {
        let shared = Arc::clone(&self.shared);
        // A submitter or a reload has the directory, and a round does not wait for either.
        let Ok(_directory) = shared.directory.try_lock() else { return self.prune_soon() };
        let mut tree = (**shared.tree.load()).clone();
        let removed = tree.prune();
        if !removed.is_empty() {
            shared.tree.store(Arc::new(tree));
            shared.act(|op| {
                op.announce_all(
                    removed.into_iter().map(|queue| EventKind::QueueRemoved { queue }).collect(),
                );
                op.mark(Mark::Queues);
            });
        }
    }
}

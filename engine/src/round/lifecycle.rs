//! Announces apps' states, fires the timers, and forgets what has ended.

use std::sync::Arc;
use std::time::Duration;

use super::Planner;
use super::timers::Timer;
use crate::model::{AppState, EventKind, Time};
use crate::order::AppKey;
use crate::state::{App, AppRecord, Mark, Stop};
use crate::sync::Guard;

/// How long an empty queue that is not configured stays.
const EMPTY_QUEUE_FOR: Duration = Duration::from_secs(10);

impl Planner {
    /// Looks at an app afresh. Nothing may be planned for it and not yet committed.
    pub(super) fn review(&mut self, key: AppKey) {
        let (app, guard) = (Arc::clone(&self.order.apps[key].app), &Guard::pin());
        if app.is_gone() {
            return self.retire(key);
        }
        let record = app.record.load(guard);
        self.order.set_used(key, &record.charged.resources, self.now);
        self.order.apps[key].generation = record.generation;
        self.order.set_terms(key, &record.payer, record.admitted, record.has_slot);
        self.order.list_timed(key, self.waiting.timed && record.admitted && record.live() > 0);
        if let Some(why) = record.stopping {
            self.drop_demands(key);
            self.set_timer(key, None);
            if self.apps.life(key).swept_for.replace(why) != Some(why) {
                // Also on removal, whose own thread may have stalled.
                self.wind_down(&app, why);
            }
            return;
        }
        app.tidy_names(record.live());
        if self.apps.life(key).state == AppState::New && (record.asked || app.spec.gang.is_some()) {
            self.announce(key, AppState::Accepted, None);
        }
        if app.spec.gang.is_some() {
            self.advance_gang(key);
        }
        self.advance_state(key, app.record.load(guard));
        let due = self.apps.life(key).due(&app, self.gangs.get(key));
        self.set_timer(key, due);
    }

    fn advance_state(&mut self, key: AppKey, record: &AppRecord) {
        while let Some(next) = self.apps.life(key).next_state(record, self.gangs.get(key)) {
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
            self.apps.life(key).enter(state, generation, self.now);
        }
        announced
    }

    pub(super) fn fire_timers(&mut self) {
        while let Some(timer) = self.timers.pop_due(self.now) {
            match timer {
                Timer::App(_, key) => self.expire(key),
                Timer::Confirm(ask) => {
                    _ = self.shared.act(|op| op.confirm(&self.preemptions.leaving[&ask].ask))
                }
                Timer::Prune => self.prune(),
            }
        }
    }

    fn expire(&mut self, key: AppKey) {
        let (app, life) = (Arc::clone(&self.order.apps[key].app), self.apps.life(key));
        life.timer = None;
        if self.gangs.get(key).and_then(|gang| gang.deadline).is_some_and(|due| due <= self.now) {
            self.time_out_gang(key);
        } else if let Some((_, generation)) = life.completes {
            self.shared.act(|op| op.stop_app(&app, Stop::Completed, Some(generation)));
        } else if life.state == AppState::New {
            self.announce(key, AppState::Completing, Some(0));
        }
        self.shared.act(|op| op.mark(Mark::App(app)));
    }

    pub(super) fn set_timer(&mut self, key: AppKey, due: Option<Time>) {
        let old = std::mem::replace(&mut self.apps.life(key).timer, due);
        self.timers.reset(Timer::App(self.order.apps[key].app.id, key), old, due);
    }

    fn drop_demands(&mut self, key: AppKey) {
        let dropped = self.order.clear_app(key);
        // A holder that another thread has claimed is out of the order, and still in the book.
        self.reservations
            .of_app(key)
            .into_iter()
            .for_each(|demand| self.forget_reservation(demand));
        self.gangs.stalled.remove(&key);
        if self.gangs.gathering.remove(&self.order.apps[key].app.id).is_some()
            || !dropped.is_empty()
        {
            self.reopen_for(key);
        }
    }

    fn retire(&mut self, key: AppKey) {
        let app = Arc::clone(&self.order.apps[key].app);
        self.drop_demands(key);
        self.set_timer(key, None);
        self.order.remove_app(key, self.now);
        self.gangs.remove(key);
        app.filed.set(0);
        self.forget_name(&app);
        if self.apps.remove(key) {
            self.order.shrink();
            self.shared.apps.shrink_to_fit();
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
        self.timers.prune_at(self.now + EMPTY_QUEUE_FOR);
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

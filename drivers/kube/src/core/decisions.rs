//! Runs the engine's rounds, and follows its events.
//!
//! An event names things by name, and the driver may have replaced what had that name. So each is
//! checked against the handle that the books hold now.

use std::time::Instant;

use longshore_engine::{AppState, AskStatus, EventKind, Name, ReleaseReason};

use super::Core;
use super::books::{Presence, Stage};

/// A confirmed swap takes a second round. More would keep the binds of the first waiting.
const ROUNDS_PER_STEP: usize = 2;

impl Core {
    pub(super) fn decide(&mut self) {
        self.follow_events();
        for _ in 0..ROUNDS_PER_STEP {
            self.settle_device_claims();
            if !self.may_decide() || self.engine_is_due_at().is_none_or(|at| at > self.now) {
                break;
            }
            let started = Instant::now();
            let placed = self.engine.round().placed;
            self.setup.observer.round(started.elapsed(), placed);
            self.evictor.propose(self.engine.proposed_evictions(), self.now);
            self.follow_events();
        }
    }

    pub(super) fn engine_is_due_at(&self) -> Option<Instant> {
        if !self.engine.is_idle() {
            return Some(self.now);
        }
        // Timers do not fire on hold, so one that is due would stay so.
        self.clock.instant(self.engine.next_timer().filter(|_| !self.is_paused())?)
    }

    pub(super) fn follow_events(&mut self) {
        let events = self.engine.take_events();
        if !events.is_empty() {
            self.audit.check(&events);
            events.iter().for_each(|event| self.follow(&event.kind));
            self.setup.observer.events(events);
        }
    }

    fn follow(&mut self, event: &EventKind) {
        use EventKind as Kind;
        match event {
            Kind::Allocated {
                app, ask, node, placeholder: true, task_group, recovered, ..
            } => {
                if let Some(group) = task_group.as_ref().filter(|_| !recovered) {
                    self.place_allocated(app, ask, group, node);
                }
            }
            Kind::Allocated { app, ask, node, replaces, recovered, .. } => {
                replaces.as_ref().inspect(|place| self.gangs.place_ended(app, place));
                if !recovered {
                    self.task_allocated(ask, node, replaces.is_some());
                }
            }
            Kind::ReleaseRequested { app, ask, .. } => self.vacate(app, ask),
            Kind::Preempting { app, ask, node, by, .. } => {
                by.iter().for_each(|asker| self.nominations.preempts(asker));
                self.preempting(app, ask, node, by.as_ref())
            }
            Kind::Released { app, ask, reason, .. } | Kind::AskRemoved { app, ask, reason, .. } => {
                self.gangs.place_ended(app, ask);
                self.ask_ended(ask, *reason);
            }
            Kind::Reserved { app, ask, node, .. } => {
                self.nominations.reserve(app, ask, node);
                self.gangs.touch(app);
            }
            Kind::Unreserved { app, ask, .. } => {
                self.nominations.unreserve(app, ask);
                self.gangs.touch(app);
            }
            Kind::AppState { app, state, .. } => self.app_moved(app, *state),
            _ => {}
        }
    }

    fn task_allocated(&mut self, key: &Name, node: &Name, for_gang: bool) {
        let Some(pod) = self.pods.get(key) else { return };
        let is_there = |status| match status {
            AskStatus::Running(there) => there == *node,
            other => other == AskStatus::Changing,
        };
        if matches!(pod.stage(), Some(Stage::Waiting))
            && pod.ask().is_some_and(|ask| is_there(ask.status()))
        {
            self.place(key, node, for_gang);
        }
    }

    /// The driver lets go of an ask before it ends it, so one that it still holds was ended by the
    /// engine: its gang timed out, or its node left.
    fn ask_ended(&mut self, key: &Name, reason: ReleaseReason) {
        let Some(pod) = self.pods.get(key) else { return };
        if !matches!(pod.presence, Presence::Ask(_)) || pod.ask().is_some() {
            return;
        }
        let is_waiting = pod.unbound.is_some() && !pod.is_sent();
        self.withdraw(key);
        if is_waiting && reason == ReleaseReason::Timeout {
            let why = "its gang did not find room for all its members in time";
            self.fail_pod(key, "ResourceReservationTimeout", why.into());
        } else {
            self.settle(key);
        }
    }

    fn app_moved(&mut self, id: &Name, state: AppState) {
        // An app that the driver removed may have a successor already.
        let Some(app) = self.apps.get(id) else { return };
        match state {
            AppState::Completed | AppState::Failed if app.handle.state() == state => {
                self.close_app(id);
            }
            AppState::Running | AppState::Resuming | AppState::Failing
                if app.handle.state() != AppState::New =>
            {
                self.gang_moved(id, state);
            }
            _ => {}
        }
    }
}

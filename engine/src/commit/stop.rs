//! How nodes and apps end.

use std::sync::Arc;

use super::Operation;
use crate::model::{AppState, EventKind, ReleaseReason};
use crate::state::{App, AppRecord, Charge, Mark, Node, NodeRecord, Stop};

impl Operation<'_> {
    /// Removes a node and ends what it holds. Returns whether this call was the first to ask.
    pub fn stop_node(&mut self, node: &Arc<Node>) -> bool {
        let stopped = node.record.update(self.guard, |record| match record.stopping {
            true => Err(()),
            false => Ok(NodeRecord { stopping: true, ..record.next() }),
        });
        if let Ok((_, after)) = stopped {
            if after.is_finished() {
                self.finish_node(node, after);
            }
            self.mark_node(node);
            self.post_marks();
        }
        self.sweep_node(node);
        stopped.is_ok()
    }

    /// Ends what a stopping node holds. Any number of threads may do this at once.
    pub fn sweep_node(&mut self, node: &Node) {
        for holder in Vec::from_iter(node.holders(self.guard)).into_iter().rev() {
            self.end_attempt(&holder.ask, ReleaseReason::NodeRemoved, Some(holder.attempt));
        }
    }

    pub(super) fn finish_node(&mut self, node: &Node, last: &NodeRecord) {
        let foreign = last.foreign().map(|(name, task)| EventKind::ForeignRemoved {
            node: node.name.clone(),
            name: name.clone(),
            request: task.request.clone(),
        });
        let removed = EventKind::NodeRemoved { node: node.name.clone() };
        self.announce_all(foreign.chain([removed]).collect());
        node.mark_gone();
    }

    /// Bars new asks and commits. With `generation`, only if there has been neither since then.
    /// Removal overrides an end that is still waiting for the driver. The caller sweeps.
    pub fn stop_app(&mut self, app: &Arc<App>, why: Stop, generation: Option<u64>) -> bool {
        let stopped = app.record.update(self.guard, |record| {
            let overrides = why == Stop::Removed && record.stopping != Some(Stop::Removed);
            let open = record.stopping.is_none() || (overrides && !record.is_finished());
            match open && generation.is_none_or(|expected| expected == record.generation) {
                true => Ok(AppRecord { stopping: Some(why), ..record.clone() }),
                false => Err(()),
            }
        });
        if let Ok((_, after)) = stopped {
            if after.is_finished() {
                self.finish_app(app);
            }
            self.mark(Mark::App(Arc::clone(app)));
            self.post_marks();
        }
        stopped.is_ok()
    }

    /// Ends the asks of a stopping app. Any number of threads may do this at once.
    pub fn sweep_app(&mut self, app: &App) {
        let record = app.record.load(self.guard);
        let reason = match record.stopping {
            None => return,
            Some(Stop::Removed) => ReleaseReason::Removed,
            Some(Stop::Completed | Stop::Failed) => ReleaseReason::Timeout,
        };
        for ask in app.asks(self.guard) {
            self.end(&ask, reason);
        }
    }

    pub(super) fn finish_app(&mut self, app: &App) {
        let id = app.spec.id.clone();
        let ended = match app.record.load(self.guard).stopping.expect("only a stopping app ends") {
            Stop::Removed => None,
            Stop::Completed => Some(AppState::Completed),
            Stop::Failed => Some(AppState::Failed),
        };
        self.announce(match ended {
            Some(state) => EventKind::AppState { app: id, state },
            None => EventKind::AppRemoved { app: id },
        });
        app.occupancy.leave();
        app.mark_gone();
        self.give_up_slot(app, |record| Some(ended.unwrap_or(record.state)));
    }

    /// Announces an app's new state, unless it is stopping or has moved past `generation`.
    /// `Failing` also stops it, and the caller sweeps.
    /// Only the round calls this, so the states of one app cannot overtake each other.
    pub fn announce_state(
        &mut self,
        app: &Arc<App>,
        state: AppState,
        generation: Option<u64>,
    ) -> bool {
        let unchanged =
            |record: &AppRecord| generation.is_none_or(|seen| seen == record.generation);
        let is_due = |record: &AppRecord| record.stopping.is_none() && unchanged(record);
        if state == AppState::Failing {
            return self.fail_app(app, is_due);
        }
        let event = EventKind::AppState { app: app.spec.id.clone(), state };
        let announced = self.announce_if(event, || is_due(app.record.load(self.guard)));
        if announced {
            app.record.change(self.guard, |record| AppRecord { state, ..record.clone() });
            if state == AppState::Completing {
                self.give_up_slot(app, |record| unchanged(record).then_some(record.state));
            }
        }
        announced
    }

    /// A fact like any other: the app stops first, so that no commit follows `Failing` in the log.
    fn fail_app(&mut self, app: &Arc<App>, is_due: impl Fn(&AppRecord) -> bool) -> bool {
        let state = AppState::Failing;
        let stopped = app.record.update(self.guard, |record| {
            let (stopping, pins) = (Some(Stop::Failed), record.pins + 1);
            is_due(record).then(|| AppRecord { stopping, pins, state, ..record.clone() }).ok_or(())
        });
        if stopped.is_ok() {
            self.announce_revision(vec![EventKind::AppState { app: app.spec.id.clone(), state }]);
            self.unpin_app(app);
            self.mark(Mark::App(Arc::clone(app)));
        }
        stopped.is_ok()
    }

    /// Frees the app's slot and sets its state, if `state` gives one.
    fn give_up_slot(&self, app: &App, state: impl Fn(&AppRecord) -> Option<AppState>) {
        let freed = app.record.update(self.guard, |record| {
            let mut next = AppRecord { state: state(record).ok_or(())?, ..record.clone() };
            next.charged.slots -= u64::from(std::mem::take(&mut next.has_slot));
            Ok::<_, ()>(next)
        });
        if let Ok((before, _)) = freed
            && before.has_slot
        {
            before.payer.refund(&Charge::slot(), self.guard);
        }
    }
}

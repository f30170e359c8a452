//! Brings the round's books in line with the records that the marks point at.

use std::sync::Arc;

use super::lifecycle::Life;
use super::{Leaver, Planner};
use crate::demand::Demand;
use crate::model::Time;
use crate::order::AppKey;
use crate::state::{App, Ask, AskState, Mark, Node, Phase};
use crate::sync::{Guard, lock};

/// What one reading of the marks has found.
#[derive(Default)]
struct Findings {
    /// A parked demand may be able to start, or may now be first in its lane.
    relief: bool,
    reshaped: bool,
    /// By id, so that apps are reviewed in the order of submission.
    apps: Vec<(u64, AppKey)>,
}

impl Planner {
    /// Returns whether there were any.
    pub(super) fn absorb(&mut self) -> bool {
        self.count_placed();
        self.ledger.forget();
        let guard = &Guard::pin();
        let marks = self.shared.journals.marks.take(guard);
        if marks.is_empty() {
            return false;
        }
        if marks.iter().flatten().any(|mark| !matches!(mark, Mark::Unfinished)) {
            self.preemptions.note_change();
        }
        let mut found = Findings::default();
        let (cluster, already_freed) = (self.overlay.index.total.clone(), self.freed.len());
        for mark in marks.iter().flatten() {
            match mark {
                Mark::Node(node) => self.look_at_node(node, &mut found, guard),
                Mark::Queues | Mark::Wake => {
                    found.relief = true;
                    self.prospects += 1;
                }
                Mark::Ask(_) | Mark::App(_) | Mark::Unfinished => {}
            }
        }
        if found.reshaped {
            // A slot may have been vacated, so nothing may name one from before.
            self.layout += 1;
            self.freed.clear();
            self.sleepers = Default::default();
            self.reservations.find_seats(&self.overlay.index, guard);
        } else if self.freed.len() > already_freed {
            self.sleepers.wake(&self.overlay.index, &self.freed[already_freed..]);
        }
        let reconfigured = marks.iter().flatten().any(|mark| matches!(mark, Mark::Queues));
        self.follow_queues(reconfigured || cluster != self.overlay.index.total);

        for mark in marks.into_iter().flatten() {
            match mark {
                Mark::Ask(ask) => self.look_at_ask(ask, &mut found, guard),
                Mark::App(app) => {
                    found.relief |= app.record.load(guard).payer.caps_applications();
                    self.touch(&app, &mut found, guard);
                }
                Mark::Node(_) | Mark::Queues | Mark::Wake | Mark::Unfinished => {}
            }
        }
        let news = self.rules.take_news();
        self.prospects += u64::from(news.moved);
        if !found.reshaped && self.freed.len() > already_freed {
            self.rules.wake(&self.overlay.index, &self.freed[already_freed..]);
        }
        if found.relief || news.relief {
            self.reopen();
            found.apps.extend(self.stalled.iter().map(|&key| (self.order.apps[key].app.id, key)));
        }
        found.apps.sort_unstable();
        found.apps.dedup();
        found.apps.into_iter().for_each(|(_, key)| self.review(key));
        true
    }

    fn look_at_node(&mut self, node: &Arc<Node>, found: &mut Findings, guard: &Guard) {
        let record = node.record.load(guard);
        let index = &self.overlay.index;
        let is_as_planned = self.reservations.iter().next().is_none()
            || index
                .slot_of(node)
                .is_some_and(|slot| index.view(slot).room.used == record.room.used);
        let refreshed = self.overlay.refresh(node, record, self.now);
        self.prospects += u64::from(refreshed.reshaped || !is_as_planned);
        self.freed.extend(refreshed.opened);
        if refreshed.reshaped || record.stopping || record.foreign.is_some() {
            self.rules.follow_node(node, record);
        }
        found.reshaped |= refreshed.reshaped;
        found.relief |= refreshed.reshaped || refreshed.opened.is_some();
        if node.is_gone() {
            self.shared.nodes.remove_if(&node.name, |_, named| Arc::ptr_eq(named, node));
        } else if record.stopping && node.helped.add(1) == 0 {
            // The thread that is removing it may have stalled.
            self.shared.act(|op| op.sweep_node(node));
        }
    }

    fn follow_queues(&mut self, mut changed: bool) {
        let cluster = &self.overlay.index.total;
        let outgrown =
            |tree: &crate::state::queues::QueueTree| tree.has_fractions && tree.cluster != *cluster;
        if outgrown(&self.shared.tree.load()) {
            let mut directory = lock(&self.shared.directory);
            let config = Arc::clone(&self.shared.tree.load().config);
            directory.rebuild(&self.shared, config, cluster.clone());
            changed = true;
        }
        let tree = self.shared.tree.load_full();
        changed |= !Arc::ptr_eq(&tree.config, &self.tree.config);
        self.tree = tree;
        if changed {
            self.order.configure(&self.tree, cluster);
            self.overlay.configure(&self.tree.config);
            self.preemptions.look_by(self.now);
            if self.tree.iter().any(|queue| queue.is_temporary()) {
                self.prune_soon();
            }
        }
    }

    /// The key of an app that is to be reviewed, unless it has ended and been forgotten.
    #[inline]
    fn touch(&mut self, app: &Arc<App>, found: &mut Findings, guard: &Guard) -> Option<AppKey> {
        let key = match self.order.key_of(app) {
            Some(key) => key,
            None => self.track(app, guard)?,
        };
        if found.apps.last() != Some(&(app.id, key)) {
            found.apps.push((app.id, key));
        }
        Some(key)
    }

    fn track(&mut self, app: &Arc<App>, guard: &Guard) -> Option<AppKey> {
        let record = app.record.load(guard);
        if record.is_finished() {
            self.forget_name(app);
            return None;
        }
        let queue = self.order.queue_key(&app.queue, &self.tree, &self.overlay.index.total);
        let key = self.order.add_app(Arc::clone(app), queue, Arc::clone(&record.payer));
        app.filed.set(key as u64 + 1);
        self.lives.insert(key, Life::new(app));
        if app.spec.gang.is_some() {
            self.gathering.insert(app.id, key);
        }
        Some(key)
    }

    #[inline]
    fn look_at_ask(&mut self, ask: Arc<Ask>, found: &mut Findings, guard: &Guard) {
        let state = ask.word.load();
        // Anything but a first submission may have refunded an account.
        let is_new = state.phase == Phase::Pending && state.attempt == 0;
        if !is_new {
            found.relief |= !ask.app.record.load(guard).payer.accounts.is_empty();
            self.note_leaving(&ask, state);
        }
        self.timed |= ask.estimate.is_some();
        if !is_new {
            self.rules.follow_ask(&ask, guard);
        }
        let Some(app) = self.touch(&ask.app, found, guard) else { return };
        let shape = ask.shape(guard);
        if let Some(pick) = self.order.find_ask(app, &ask) {
            let demand = self.order.demand(pick);
            let likeness = pick.lane.and_then(|lane| self.order.lanes[lane].name.likeness());
            let unchanged = matches!(demand, Demand::Ask(_, s) if s.id == shape.id)
                && likeness.is_none_or(|parked| *parked == self.rules.likeness(demand));
            // A relabelled holder has no like to be told from, and may now be allowed its seat.
            found.relief |= ask.has_identity() && pick.lane.is_some() && likeness.is_none();
            if state.is_waiting() && unchanged {
                return;
            }
            self.order.remove(pick);
            self.forget_reservation(ask.id);
            found.relief |= pick.lane.is_some();
        }
        let is_the_gangs =
            ask.app.spec.gang.is_some() && self.gang(app).observe(&ask, state, guard);
        if state.is_waiting() && !is_the_gangs {
            let shape = Arc::clone(shape);
            self.order.insert(app, Demand::Ask(ask, shape));
        }
    }

    /// An evicted task may really be running still, so only a placeholder has a deadline. One that
    /// exists only in the engine has nothing to stop, and goes at once.
    fn note_leaving(&mut self, ask: &Arc<Ask>, state: AskState) {
        if state.phase == Phase::Leaving && !state.confirmed {
            let within = self.shared.confirm_within.unwrap_or_default();
            let due = if ask.is_placeholder() { self.now + within } else { Time::NEVER };
            self.leaving.entry(ask.id).or_insert_with(|| Leaver {
                ask: Arc::clone(ask),
                since: self.now,
                due,
            });
        } else if !self.leaving.is_empty() {
            self.leaving.remove(&ask.id);
        }
    }
}

//! Brings the round's books in line with the records that the marks point at.

use std::sync::Arc;

use super::Planner;
use super::timers::Timer;
use crate::demand::Demand;
use crate::model::Time;
use crate::order::AppKey;
use crate::preempting::Leaver;
use crate::reserving::Reservation;
use crate::state::{App, Ask, AskState, Mark, Node, Phase, Seat};
use crate::sync::{Guard, LOOK_AHEAD, lock, prefetch};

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
        let marks = Vec::from_iter(self.shared.journals.marks.take(guard).into_iter().flatten());
        if marks.is_empty() {
            return false;
        }
        if marks.iter().any(|mark| !matches!(mark, Mark::Unfinished)) {
            self.preemptions.note_change();
        }
        let mut found = Findings::default();
        let (cluster, already_freed) = (self.nodes.index.total.clone(), self.waiting.freed.len());
        for (at, mark) in marks.iter().enumerate() {
            self.fetch_nodes(&marks[at..]);
            match mark {
                Mark::Node(node) => self.look_at_node(node, &mut found, guard),
                Mark::GangStarted(node, commit) => {
                    self.shared.act(|op| op.show(node, *commit));
                    self.look_at_node(node, &mut found, guard);
                }
                Mark::Queues | Mark::Wake => {
                    self.order.wake_all();
                    found.relief = true;
                    self.reservations.forget_plans();
                    self.waiting.prospects += 1;
                }
                Mark::Ask(_) | Mark::Asks(_) | Mark::Run(_) | Mark::App(_) | Mark::Unfinished => {}
            }
        }
        if found.reshaped {
            self.order.wake_all();
            self.waiting.forget_nodes();
            self.preemptions.evictable.shrink_to(&self.nodes.index);
            self.reservations.find_seats(&self.nodes.index, guard);
        }
        let has_opened = !self.waiting.wake(&self.nodes.index, already_freed).is_empty();
        let reconfigured = marks.iter().any(|mark| matches!(mark, Mark::Queues));
        self.follow_queues(reconfigured || cluster != self.nodes.index.total);

        let mut marks = marks.into_iter();
        while let Some(mark) = marks.next() {
            fetch_asks(marks.as_slice());
            match mark {
                Mark::Ask(ask) => self.look_at_ask(ask, &mut found, guard),
                Mark::Asks(asks) => {
                    asks.iter().for_each(|ask| self.look_at_ask(ask, &mut found, guard))
                }
                Mark::Run(asks) => {
                    let app =
                        asks.first().and_then(|(_, ask)| self.touch(&ask.app, &mut found, guard));
                    app.into_iter().for_each(|app| self.order.insert_run(app, asks.clone()));
                }
                Mark::App(app) => {
                    let payer = &app.record.load(guard).payer;
                    self.wake(if payer.caps_applications() { &payer.accounts } else { &[] });
                    self.touch(&app, &mut found, guard);
                }
                Mark::Node(_)
                | Mark::GangStarted(..)
                | Mark::Queues
                | Mark::Wake
                | Mark::Unfinished => {}
            }
        }
        let news = self.rules.take_news();
        self.waiting.prospects += u64::from(news.moved);
        if has_opened {
            self.rules.wake(&self.nodes.index, &self.waiting.freed[already_freed..]);
        }
        if found.relief || news.relief {
            self.reopen();
            found
                .apps
                .extend(self.gangs.stalled.iter().map(|&key| (self.order.apps[key].app.id, key)));
        }
        found.apps.sort_unstable();
        found.apps.dedup();
        found.apps.into_iter().for_each(|(_, key)| self.review(key));
        true
    }

    /// Fetches ahead what the marks that follow will read, one step of each in turn.
    #[inline]
    fn fetch_nodes(&self, marks: &[Mark]) {
        if let Some(Mark::Node(node)) = marks.get(2 * LOOK_AHEAD) {
            prefetch(&**node);
        }
        if let Some(Mark::Node(node)) = marks.get(LOOK_AHEAD) {
            node.record.prefetch();
            self.nodes.index.prefetch(node);
        }
    }

    fn look_at_node(&mut self, node: &Arc<Node>, found: &mut Findings, guard: &Guard) {
        let record = node.record.load(guard);
        let index = &self.nodes.index;
        let is_as_planned = self.reservations.is_empty()
            || index
                .slot_of(node)
                .is_some_and(|slot| index.view(slot).room.used == record.room.used);
        let refreshed = self.nodes.refresh(node, record, self.now);
        self.waiting.prospects += u64::from(refreshed.reshaped || !is_as_planned);
        self.waiting.freed.extend(refreshed.opened);
        if refreshed.reshaped || record.stopping || record.foreign.is_some() {
            self.rules.follow_node(node, record);
            self.preemptions.follow_foreign(node, record, self.now);
        }
        if refreshed.reshaped && self.shared.journals.has_pools.get() {
            self.follow_pools_on(node, guard);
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
        let cluster = &self.nodes.index.total;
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
            self.nodes.configure(&self.tree.config);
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
        let queue = self.order.queue_key(&app.queue, &self.tree, &self.nodes.index.total);
        let key = self.order.add_app(Arc::clone(app), queue, Arc::clone(&record.payer));
        app.filed.set(key as u64 + 1);
        self.apps.add(key);
        self.gangs.add(key, app);
        Some(key)
    }

    #[inline]
    fn look_at_ask(&mut self, ask: Ask, found: &mut Findings, guard: &Guard) {
        let state = ask.word.load();
        // Anything but a first submission may have refunded an account.
        let is_new = state.is_new();
        if !is_new {
            self.wake(&ask.app.record.load(guard).payer.accounts);
            self.note_leaving(&ask, state, guard);
            if self.shared.journals.has_pools.get() {
                self.follow_pools(&ask, guard);
            }
        }
        self.waiting.timed |= ask.estimate().is_some();
        if !is_new {
            self.rules.follow_changed_ask(&ask, guard);
        }
        let Some(app) = self.touch(&ask.app, found, guard) else { return };
        self.order.note_priority(app, ask.priority);
        self.order.remove_from_run(app, &ask);
        self.follow_reservation(&ask, state, guard);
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
            found.relief |= pick.lane.is_some();
        }
        let is_the_gangs =
            ask.app.spec.gang.is_some() && self.gangs[app].observe(&ask, state, guard);
        if state.is_waiting() && !is_the_gangs {
            let shape = Arc::clone(shape);
            self.order.insert(app, Demand::Ask(ask, shape));
        }
    }

    /// A reservation outlasts a commit that is refused, but not one that the round has ended.
    #[inline]
    fn follow_reservation(&mut self, ask: &Ask, state: AskState, guard: &Guard) {
        let is_void = |own: &Reservation| match state.phase {
            Phase::Claimed => false,
            Phase::Pending | Phase::Reserved => own.demand.kind()[0].0 != ask.shape(guard).id,
            Phase::Placed | Phase::Leaving | Phase::Gone => true,
        };
        if self.reservations.get(ask.id).is_some_and(is_void) {
            self.forget_reservation(ask.id);
        }
        let is_unknown = |seat: &Seat| self.reservations.with_ticket(seat.ticket).is_none();
        if state.phase == Phase::Reserved && ask.seat.load(guard).is_some_and(is_unknown) {
            self.shared.act(|op| op.unreserve(ask));
        }
    }

    /// An evicted task may really be running still, so only a placeholder has a deadline. One that
    /// exists only in the engine has nothing to stop, and goes at once.
    fn note_leaving(&mut self, ask: &Ask, state: AskState, guard: &Guard) {
        let (leaving, timer) = (&mut self.preemptions.leaving, Timer::Confirm(ask.id));
        let within = self.shared.confirm_within.unwrap_or_default();
        let due =
            |since| ask.is_placeholder().then(|| since + within).filter(|due| *due < Time::NEVER);
        let is_stopping = state.is_running() && !ask.is_placeholder() && ask.is_terminating(guard);
        if (state.phase == Phase::Leaving && !state.confirmed) || is_stopping {
            let new = || Leaver { ask: ask.clone(), since: self.now };
            self.timers.reset(timer, None, due(leaving.entry(ask.id).or_insert_with(new).since));
        } else if let Some(Leaver { since, .. }) = leaving.remove(&ask.id) {
            self.timers.reset(timer, due(since), None);
        }
    }
}

#[inline]
fn fetch_asks(marks: &[Mark]) {
    match marks.get(LOOK_AHEAD) {
        Some(Mark::Ask(ask)) => prefetch(&**ask),
        Some(Mark::Asks(asks) | Mark::Run(asks)) => asks.prefetch_first(),
        _ => {}
    }
}

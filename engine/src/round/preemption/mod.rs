//! Carries out preemption. It runs once a pass has placed all that it can, and stops after a fixed
//! amount of work, so that no search keeps other asks waiting.

mod plans;
mod turns;
mod vetting;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use vetting::Proposed;
use vetting::Vetting;

use super::{Planner, bring_forward};
use crate::demand::Demand;
use crate::model::{AskRef, EventKind, Name, ReleaseReason, Ticket, Time};
use crate::order::{Pick, QueueKey};
use crate::preempting::{Outlook, Victim, excess, shed};
use crate::reserving::Purpose;
use crate::state::Ask;
use crate::state::queues::Origin;
use crate::sync::Guard;

/// Nodes and tasks that a round's searches look at, about. The next round goes on from there.
const EFFORT_PER_ROUND: usize = 1 << 16;
/// A victim that takes longer than this to stop is no longer counted on.
const STOP_WITHIN: Duration = Duration::from_secs(10 * 60);
/// For this long, a leaf does not evict work of a leaf that has evicted its own.
const COOL_DOWN: Duration = Duration::from_secs(60);

/// The victims of one plan, and whom they go for.
struct Eviction {
    victims: Vec<Arc<Ask>>,
    by: Option<Arc<Ask>>,
    /// The asker's demand and reservation.
    holder: Option<(u64, Ticket)>,
    /// The leaves that lose work, each with the asker's.
    cool_downs: Vec<(Name, Name)>,
}

#[derive(Default)]
pub(super) struct Preemptions {
    is_paused: bool,
    vetting: Vetting,
    /// When queues above their maximum may next shed work.
    next_shedding: Time,
    /// When a delay or a rest ends.
    due: Option<Time>,
    /// Grows with every change.
    version: u64,
    /// The version at which the sweep over the lanes began. It searches each once, and may take
    /// several rounds.
    sweep: u64,
    is_sweeping: bool,
    /// The version at which something last had to be left waiting.
    thwarted_at: Option<u64>,
    /// Until when the first leaf leaves the second alone.
    cool_downs: BTreeMap<(Name, Name), Time>,
    /// By demand: until when it makes no plan. Its lane cannot keep this, as a demand changes lanes.
    resting: BTreeMap<u64, Time>,
    /// The queues above their maximum: since when, and the version at which they last shed work.
    overdrawn: BTreeMap<Name, (Time, Option<u64>)>,
    next_node: usize,
}

impl Preemptions {
    pub fn note_change(&mut self) {
        self.version += 1;
    }

    fn is_due(&self, now: Time) -> bool {
        self.due.is_some_and(|due| due <= now)
            || self.thwarted_at.is_some_and(|version| version != self.version)
    }

    fn resume_sweep(&mut self, now: Time) {
        let cooling = self.cool_downs.len();
        self.cool_downs.retain(|_, until| *until > now);
        self.version += u64::from(self.cool_downs.len() < cooling);
        self.resting.retain(|_, until| *until > now);
        (self.due, self.thwarted_at) = (None, None);
        if !self.is_sweeping {
            self.sweep = self.version;
        }
    }

    pub fn look_by(&mut self, due: Time) {
        bring_forward(&mut self.due, due);
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.due.filter(|_| self.may_plan()).into_iter().chain(self.vetting.next_timer()).min()
    }

    /// Whether a demand has waited until `ripe` and is not resting. If not, it is looked at then.
    fn is_ripe(&mut self, demand: &Demand, ripe: Time, now: Time) -> bool {
        let ripe = self.resting.get(&demand.id()).map_or(ripe, |until| ripe.max(*until));
        if ripe > now {
            self.look_by(ripe);
        }
        ripe <= now
    }

    fn may_plan(&self) -> bool {
        !self.is_paused && !self.vetting.is_full()
    }
}

impl Eviction {
    fn of(victims: &[Rc<Victim>]) -> Self {
        let tasks = victims.iter().flat_map(|victim| &victim.tasks);
        let victims = tasks.map(|task| Arc::clone(&task.ask)).collect();
        Self { victims, by: None, holder: None, cool_downs: Vec::new() }
    }
}

impl Planner {
    /// Notes a demand that has been parked, and so may come to preempt.
    pub(super) fn expect_preemptor(&mut self, pick: Pick, demand: &Demand) {
        let leaf = self.order.apps[pick.app].queue;
        if demand.is_pinned() {
            self.preemptions.look_by(self.now);
        } else if demand.may_preempt() && self.may_preempt_in(leaf) {
            let delay = self.order.queues[leaf].queue.preemption_delay();
            self.preemptions.look_by(pick.rank.created + delay);
        }
    }

    pub(super) fn preempt(&mut self) {
        let (now, is_due) = (self.now, self.preemptions.is_due(self.now));
        let sheds = self.tree.config.quota_preemption;
        if !(is_due || sheds) || !self.preemptions.may_plan() {
            return;
        }
        // Queues' use must be as committed, and victims as the marks have them.
        if self.absorb() && self.order.has_work() {
            return;
        }
        let mut outlook = self.outlook();
        let mut acted = false;
        if is_due {
            self.preemptions.resume_sweep(now);
            acted |= self.preempt_for_pinned(&mut outlook);
            acted |= self.preempt_in_order(&mut outlook);
        }
        acted |= self.shed_excess(&mut outlook);
        if acted {
            self.absorb();
            self.reopen();
        }
        self.preemptions.is_sweeping = is_due && outlook.effort >= EFFORT_PER_ROUND;
        if self.preemptions.is_sweeping {
            self.preemptions.look_by(now);
        }
        self.progress.more |= acted || self.preemptions.is_due(now);
    }

    pub fn pause_preemption(&mut self, paused: bool) {
        if std::mem::replace(&mut self.preemptions.is_paused, paused) != paused {
            self.close_stale_plans();
            self.search_again();
        }
    }

    fn may_preempt_in(&self, leaf: QueueKey) -> bool {
        let entry = &self.order.queues[leaf];
        self.tree.config.preemption && (entry.has_guarantee || entry.queue.preempts_by_priority())
    }

    fn outlook(&self) -> Outlook {
        let (mut outlook, vetting) = (Outlook::default(), &self.preemptions.vetting);
        // A placeholder that is being replaced has no fate, and frees nothing.
        let told = self.leaving.values().filter(|it| it.ask.word.load().fate.is_some());
        let told = told.map(|leaver| (&leaver.ask, leaver.since + STOP_WITHIN <= self.now));
        self.note_leavers(told.chain(vetting.victims().map(|ask| (ask, false))), &mut outlook);
        outlook.exempt(vetting.spared());
        for held in self.reservations.with_purpose(Purpose::Preempting) {
            outlook.note_promise(&self.order, held.app, held.demand.total());
        }
        outlook
    }

    /// Each leaver comes with whether it is overdue.
    fn note_leavers<'a>(
        &self,
        leavers: impl Iterator<Item = (&'a Arc<Ask>, bool)>,
        outlook: &mut Outlook,
    ) {
        let (guard, mut nodes) = (&Guard::pin(), BTreeSet::new());
        for (ask, overdue) in leavers {
            outlook.note_leaver(&self.order, ask, overdue, guard);
            nodes.extend(
                ask.seat.load(guard).and_then(|seat| self.overlay.index.slot_of(&seat.node)),
            );
        }
        nodes.into_iter().for_each(|slot| outlook.note_node(&self.overlay.index, slot, guard));
    }

    /// Evicts at once, or puts the plan to a driver that vets them. Returns whether it stands.
    fn set_in_motion(&mut self, eviction: Eviction, outlook: &mut Outlook) -> bool {
        let is_vetted = self.shared.vets_evictions && !eviction.victims.is_empty();
        let guard = &Guard::pin();
        let seats = eviction.victims.iter().filter_map(|ask| ask.seat.load(guard));
        let nodes: BTreeSet<_> =
            seats.filter_map(|seat| self.overlay.index.slot_of(&seat.node)).collect();
        if !is_vetted && !self.evict(&eviction) {
            return false;
        }
        let leaving = eviction.victims.iter().filter(|ask| ask.word.load().is_running());
        leaving.for_each(|ask| outlook.note_leaver(&self.order, ask, false, guard));
        nodes.into_iter().for_each(|slot| outlook.note_node(&self.overlay.index, slot, guard));
        if is_vetted {
            self.preemptions.vetting.propose(self.shared.journals.ids(1), eviction, self.now);
        }
        true
    }

    /// Tells all the victims to go, or none.
    fn evict(&mut self, eviction: &Eviction) -> bool {
        let by = eviction.by.as_ref().map(|ask| ask.reference());
        let event =
            |AskRef { app, ask }, node| EventKind::Preempting { app, ask, node, by: by.clone() };
        let reason = Some(ReleaseReason::Preempted);
        let is_evicted = self.shared.act(|op| op.evict(&eviction.victims, reason, event)).is_ok();
        let cooling = eviction.cool_downs.iter().filter(|_| is_evicted).cloned();
        self.preemptions.cool_downs.extend(cooling.map(|leaves| (leaves, self.now + COOL_DOWN)));
        is_evicted
    }

    /// Evicts from the queues that have been above their maximum for their delay, from the top.
    fn shed_excess(&mut self, outlook: &mut Outlook) -> bool {
        let tree = Arc::clone(&self.tree);
        let mut before = std::mem::take(&mut self.preemptions.overdrawn);
        let mut acted = false;
        for queue in tree.iter().take_while(|_| tree.config.quota_preemption) {
            let delay = queue.properties.quota_preemption_delay;
            let delay =
                delay.filter(|delay| !delay.is_zero() && queue.origin == Origin::Configured);
            let (Some(delay), Some(key)) = (delay, self.order.key_at(&queue.path)) else {
                continue;
            };
            if queue.max.is_empty() || excess(&self.order, outlook, key).is_zero() {
                continue;
            }
            let (since, mut tried_at) = before.remove(&queue.path).unwrap_or((self.now, None));
            let ripe = (since + delay).max(self.preemptions.next_shedding);
            if ripe > self.now {
                self.preemptions.look_by(ripe);
            } else if tried_at.replace(self.preemptions.version) != Some(self.preemptions.version) {
                let victims = shed(&self.order, outlook, key, &Guard::pin());
                acted |= !victims.is_empty() && self.set_in_motion(Eviction::of(&victims), outlook);
            }
            self.preemptions.overdrawn.insert(queue.path.clone(), (since, tried_at));
        }
        acted
    }
}

//! Carries out preemption. It runs once a pass has placed all that it can, and stops after a fixed
//! amount of work, so that no search keeps other asks waiting.

mod plans;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::Planner;
use super::reservations::Purpose;
use crate::model::{AskRef, EventKind, Name, ReleaseReason, Time};
use crate::policy::Demand;
use crate::policy::order::{Pick, QueueKey};
use crate::policy::preemption::{Outlook, Victim, excess, shed};
use crate::state::Phase;
use crate::state::queues::Origin;
use crate::sync::Guard;

/// Nodes and tasks that a round's searches look at, about. The next round goes on from there.
const EFFORT_PER_ROUND: usize = 1 << 16;
/// A victim that takes longer than this to stop is no longer counted on.
const STOP_WITHIN: Duration = Duration::from_secs(10 * 60);

#[derive(Default)]
pub(super) struct Preemptions {
    /// When a delay or a rest ends.
    pub due: Option<Time>,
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
        (self.due, self.thwarted_at) = (None, None);
        if !self.is_sweeping {
            self.sweep = self.version;
        }
    }

    pub fn look_by(&mut self, due: Time) {
        self.due = self.due.into_iter().chain([due]).filter(|due| *due < Time::NEVER).min();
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
        if !is_due && !sheds {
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

    fn may_preempt_in(&self, leaf: QueueKey) -> bool {
        let entry = &self.order.queues[leaf];
        self.tree.config.preemption && (entry.has_guarantee || entry.queue.preempts_by_priority())
    }

    fn outlook(&self) -> Outlook {
        let (mut outlook, guard) = (Outlook::default(), &Guard::pin());
        let mut nodes = BTreeSet::new();
        // A placeholder that is being replaced has no fate, and frees nothing.
        for leaver in self.leaving.values().filter(|it| it.ask.word.load().fate.is_some()) {
            let overdue = leaver.since + STOP_WITHIN <= self.now;
            outlook.note_leaver(&self.order, &leaver.ask, overdue, guard);
            let seat = leaver.ask.seat.load(guard);
            nodes.extend(seat.and_then(|seat| self.draft.index.slot_of(&seat.node)));
        }
        nodes.into_iter().for_each(|slot| outlook.note_node(&self.draft.index, slot, guard));
        for held in self.reservations.with_purpose(Purpose::Preempting) {
            outlook.note_promise(&self.order, held.app, held.demand.total());
        }
        outlook
    }

    /// Tells all the victims to go, or none.
    fn evict(&mut self, victims: &[Rc<Victim>], by: Option<AskRef>, outlook: &mut Outlook) -> bool {
        let tasks = || victims.iter().flat_map(|victim| &victim.tasks);
        let asks: Vec<_> = tasks().map(|task| Arc::clone(&task.ask)).collect();
        let event =
            |AskRef { app, ask }, node| EventKind::Preempting { app, ask, node, by: by.clone() };
        let reason = Some(ReleaseReason::Preempted);
        if self.shared.act(|op| op.evict(&asks, reason, event)).is_err() {
            return false;
        }
        let guard = &Guard::pin();
        let leaving = asks.iter().filter(|ask| ask.word.load().phase == Phase::Leaving);
        leaving.for_each(|ask| outlook.note_leaver(&self.order, ask, false, guard));
        let nodes: BTreeSet<_> =
            tasks().filter_map(|t| self.draft.index.slot_of(&t.node)).collect();
        nodes.into_iter().for_each(|slot| outlook.note_node(&self.draft.index, slot, guard));
        true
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
            if since + delay > self.now {
                self.preemptions.look_by(since + delay);
            } else if tried_at.replace(self.preemptions.version) != Some(self.preemptions.version) {
                let victims = shed(&self.order, outlook, key, &Guard::pin());
                acted |= !victims.is_empty() && self.evict(&victims, None, outlook);
            }
            self.preemptions.overdrawn.insert(queue.path.clone(), (since, tried_at));
        }
        acted
    }
}

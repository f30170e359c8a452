//! What is known of preemption between rounds: who is leaving, who rests, and when to search again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::evictable::Evictable;
use super::vetting::Vetting;
use super::{Outlook, Victim, excess, shed};
use crate::demand::Demand;
use crate::model::{AskRef, Config, Name, Ticket, Time};
use crate::order::{Order, Pick, QueueKey};
use crate::state::queues::{Origin, Queue};
use crate::state::{Ask, Node, NodeRecord};
use crate::sync::Guard;

/// Nodes and tasks that a round's searches look at, about. The next round goes on from there.
pub(crate) const EFFORT_PER_ROUND: usize = 1 << 16;
/// A task that its owner is stopping is counted on for this long. An evicted one is until it has gone.
pub(crate) const STOP_WITHIN: Duration = Duration::from_secs(10 * 60);
/// For this long, a leaf does not evict work of a leaf that has evicted its own.
const COOL_DOWN: Duration = Duration::from_secs(60);

/// An ask that was told to go, or that its owner is stopping.
pub(crate) struct Leaver {
    pub ask: Ask,
    pub since: Time,
}

impl Leaver {
    /// A placeholder that is being replaced has no fate, and frees nothing.
    pub fn frees_its_room(&self, now: Time, guard: &Guard) -> bool {
        self.ask.word.load().fate.is_some()
            || (self.ask.is_terminating(guard) && now < self.since + STOP_WITHIN)
    }
}

/// The victims of one plan, and whom they go for.
pub(crate) struct Eviction {
    pub victims: Vec<Ask>,
    pub by: Option<Ask>,
    /// For each victim, the resources in which guarantees were judged.
    pub short: BTreeMap<AskRef, Vec<Name>>,
    /// The asker's demand and reservation.
    pub holder: Option<(u64, Ticket)>,
    /// The leaves that lose work, each with the asker's.
    pub cool_downs: Vec<(Name, Name)>,
}

#[derive(Default)]
pub(crate) struct Preemptions {
    is_paused: bool,
    /// By ask id.
    pub leaving: BTreeMap<u64, Leaver>,
    /// By node id: other schedulers' tasks that are shutting down there, and since when.
    pub(super) foreign_leaving: BTreeMap<u64, (Arc<Node>, BTreeMap<Name, Time>)>,
    pub vetting: Vetting,
    pub evictable: Evictable,
    /// When queues above their maximum may next shed work.
    next_shedding: Time,
    /// When a delay or a rest ends.
    due: Option<Time>,
    /// Grows with every change.
    version: u64,
    /// The version at which the sweep over the lanes began. It searches each once, and may take
    /// several rounds.
    pub(super) sweep: u64,
    is_sweeping: bool,
    /// The version at which something last had to be left waiting.
    pub(super) thwarted_at: Option<u64>,
    /// Until when the first leaf leaves the second alone.
    pub(super) cool_downs: BTreeMap<(Name, Name), Time>,
    /// By demand: until when it makes no plan. Its lane cannot keep this, as a demand changes lanes.
    resting: BTreeMap<u64, Time>,
    /// The queues above their maximum: since when, and the version at which they last shed work.
    overdrawn: BTreeMap<Name, (Time, Option<u64>)>,
    pub(super) next_node: usize,
    /// By the queue that waits for it: when a minimum run time ends that was in the way.
    pub protected: BTreeMap<Name, Time>,
}

impl Preemptions {
    pub fn note_change(&mut self) {
        self.version += 1;
    }

    pub fn is_due(&self, now: Time) -> bool {
        self.due.iter().chain(self.protected.values()).any(|due| *due <= now)
            || self.thwarted_at.is_some_and(|version| version != self.version)
    }

    pub fn resume_sweep(&mut self, now: Time) {
        let cooling = self.cool_downs.len() + self.protected.len();
        self.protected.retain(|_, until| *until > now);
        self.cool_downs.retain(|_, until| *until > now);
        self.version += u64::from(self.cool_downs.len() + self.protected.len() < cooling);
        self.resting.retain(|_, until| *until > now);
        (self.due, self.thwarted_at) = (None, None);
        if !self.is_sweeping {
            self.sweep = self.version;
        }
    }

    pub fn look_by(&mut self, due: Time) {
        due.bring_forward(&mut self.due);
    }

    pub(super) fn await_protection(&mut self, queue: &Name, until: Time) {
        self.protected
            .entry(queue.clone())
            .and_modify(|known| *known = until.min(*known))
            .or_insert(until);
    }

    /// Notes a demand that has been parked, and so may come to preempt.
    pub fn expect(
        &mut self,
        order: &Order,
        config: &Config,
        (pick, demand): (Pick, &Demand),
        now: Time,
    ) {
        let leaf = order.apps[pick.app].queue;
        if demand.is_pinned() {
            self.look_by(now);
        } else if demand.may_preempt() && may_preempt_in(order, config, leaf) {
            self.look_by(pick.rank.created + order.queues[leaf].queue.preemption_delay());
        }
    }

    /// Reads which of a node's foreign tasks are shutting down.
    pub fn follow_foreign(&mut self, node: &Arc<Node>, record: &NodeRecord, now: Time) {
        let before =
            self.foreign_leaving.remove(&node.id).map(|(_, tasks)| tasks).unwrap_or_default();
        let leaving = record
            .foreign()
            .filter(|(_, it)| it.identity.as_ref().is_some_and(|it| it.terminating));
        let since =
            |(name, _): (&Name, _)| (name.clone(), before.get(name).copied().unwrap_or(now));
        let tasks = BTreeMap::from_iter(leaving.map(since));
        if !tasks.is_empty() && !record.stopping {
            self.foreign_leaving.insert(node.id, (Arc::clone(node), tasks));
        }
    }

    /// Until when room is being freed on a node, if it is.
    pub fn frees_room_on(&self, node: &Node, now: Time, guard: &Guard) -> Option<Time> {
        let ours = node.running(guard).filter_map(|ask| match ask.word.load().fate {
            Some(_) => Some(Time::NEVER),
            None => Some(
                self.leaving.get(&ask.id).filter(|it| it.frees_its_room(now, guard))?.since
                    + STOP_WITHIN,
            ),
        });
        let foreign =
            self.foreign_leaving.get(&node.id).into_iter().flat_map(|(_, tasks)| tasks.values());
        ours.chain(foreign.map(|since| *since + STOP_WITHIN)).filter(|until| now < *until).min()
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Returns whether that is a change.
    pub fn set_paused(&mut self, paused: bool) -> bool {
        std::mem::replace(&mut self.is_paused, paused) != paused
    }

    /// Notes whether the round's searches ran out of effort, so that the next goes on with them.
    pub fn pause_sweep(&mut self, is_unfinished: bool, now: Time) {
        self.is_sweeping = is_unfinished;
        if is_unfinished {
            self.look_by(now);
        }
    }

    pub fn cool_down(&mut self, eviction: &Eviction, now: Time) {
        let leaves = eviction.cool_downs.iter().cloned();
        self.cool_downs.extend(leaves.map(|leaves| (leaves, now + COOL_DOWN)));
    }

    /// The demand, or with none each queue above its maximum, makes no plan until then.
    pub fn rest(&mut self, demand: Option<&Demand>, until: Time, now: Time) {
        match demand {
            Some(demand) if until > now => {
                self.resting.insert(demand.id(), until);
                self.look_by(until);
            }
            Some(_) => {}
            None => self.next_shedding = self.next_shedding.max(until),
        }
    }

    /// Forgets since when a queue was above its maximum, unless `is_configured` knows it.
    pub fn keep_overdrawn(&mut self, is_configured: impl Fn(&Name) -> bool) {
        self.overdrawn.retain(|path, _| is_configured(path));
    }

    /// What a queue must give up, if it has been above its maximum for its delay.
    pub fn shed(
        &mut self,
        order: &Order,
        outlook: &mut Outlook,
        queue: &Queue,
        now: Time,
    ) -> Option<Eviction> {
        let before = self.overdrawn.remove(&queue.path);
        let delay = queue.properties.quota_preemption_delay?;
        let key = order.key_at(&queue.path)?;
        if delay.is_zero()
            || queue.origin != Origin::Configured
            || excess(order, outlook, key).is_zero()
        {
            return None;
        }
        let (since, tried_at) = before.unwrap_or((now, None));
        let ripe = (since + delay).max(self.next_shedding);
        if ripe > now {
            self.look_by(ripe);
        }
        let is_due = ripe <= now && tried_at != Some(self.version);
        self.overdrawn
            .insert(queue.path.clone(), (since, is_due.then_some(self.version).or(tried_at)));
        let victims = is_due.then(|| shed(order, outlook, key, &Guard::pin()))?;
        outlook
            .take_protection()
            .into_iter()
            .for_each(|until| self.await_protection(&queue.path, until));
        (!victims.is_empty()).then(|| Eviction::of(&victims))
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.due
            .iter()
            .chain(self.protected.values())
            .copied()
            .filter(|_| self.may_plan())
            .chain(self.vetting.next_timer())
            .min()
    }

    /// Whether a demand has waited until `ripe` and is not resting. If not, it is looked at then.
    pub(super) fn is_ripe(&mut self, demand: &Demand, ripe: Time, now: Time) -> bool {
        let ripe = self.resting.get(&demand.id()).map_or(ripe, |until| ripe.max(*until));
        if ripe > now {
            self.look_by(ripe);
        }
        ripe <= now
    }

    pub fn may_plan(&self) -> bool {
        !self.is_paused && !self.vetting.is_full()
    }
}

impl Eviction {
    pub fn of(victims: &[Arc<Victim>]) -> Self {
        let tasks = victims.iter().flat_map(|victim| &victim.tasks);
        let victims = tasks.map(|task| task.ask.clone()).collect();
        Self { victims, by: None, short: BTreeMap::new(), holder: None, cool_downs: Vec::new() }
    }
}

pub(super) fn may_preempt_in(order: &Order, config: &Config, leaf: QueueKey) -> bool {
    let entry = &order.queues[leaf];
    config.preemption && (entry.has_guarantee || entry.queue.preempts_by_priority())
}

//! Lanes that wait for the same thing stand at one gate, which opens only when that has changed.
//!
//! Lanes differ by who pays, and room on nodes does not. So when room comes free, one demand is
//! tried for each shape, however many users wait, and those at a limit are not tried at all.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::lanes::Head;
use super::{AppRank, Contender, Lane, LaneKey, LaneName, Order, QueueKey};
use crate::model::Time;

pub(crate) type GateKey = usize;

/// What opens a gate.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Awaits {
    /// [`Order::reopen`].
    Nodes,
    /// [`Order::wake`] for this account. Only under a `shared` one can other leaves hold quota
    /// that a guarantee reclaims.
    Limit { account: u64, shared: bool },
    /// Either of them.
    Both(u64),
}

impl Awaits {
    pub fn account(self) -> Option<u64> {
        match self {
            Self::Nodes => None,
            Self::Limit { account, .. } | Self::Both(account) => Some(account),
        }
    }

    fn follows_nodes(self) -> bool {
        !matches!(self, Self::Limit { .. })
    }
}

pub(crate) struct Gate {
    pub name: LaneName,
    pub awaits: Awaits,
    /// When a search for victims may next be made, and how long after the last that is.
    pub next_search: Time,
    pub rest: Duration,
    /// The version of the round's books in which one last failed.
    pub searched_at: Option<u64>,
    /// The first demand of each lane.
    pub(super) heads: BTreeSet<Head>,
    pub queue: QueueKey,
    pub is_open: bool,
}

/// The closed gates of each account.
#[derive(Default)]
pub(super) struct AtLimits {
    /// Each with the time at which they open in any case.
    by_account: HashMap<u64, (HashSet<GateKey>, Time)>,
    alarms: BTreeSet<(Time, u64)>,
}

impl AtLimits {
    fn take(&mut self, account: u64) -> HashSet<GateKey> {
        let Some((gates, alarm)) = self.by_account.remove(&account) else {
            return HashSet::default();
        };
        self.alarms.remove(&(alarm, account));
        if self.by_account.capacity() > 4 * self.by_account.len() + 64 {
            self.by_account.shrink_to_fit();
        }
        gates
    }

    fn remove(&mut self, account: u64, gate: GateKey) {
        if self
            .by_account
            .get_mut(&account)
            .is_some_and(|(all, _)| all.remove(&gate) && all.is_empty())
        {
            self.take(account);
        }
    }
}

impl Order {
    /// Something has changed on the nodes that could let parked demands start.
    pub fn reopen(&mut self) {
        for key in std::mem::take(&mut self.settled) {
            self.queues[key].reopens = true;
            self.reactivate(key);
        }
    }

    /// Something has changed on this account.
    #[inline]
    pub fn wake(&mut self, account: u64) {
        if !self.at_limits.by_account.is_empty() {
            self.at_limits.take(account).into_iter().for_each(|gate| self.open(gate));
        }
    }

    pub fn wake_all(&mut self) {
        let accounts = Vec::from_iter(self.at_limits.by_account.keys().copied());
        accounts.into_iter().for_each(|account| self.wake(account));
    }

    /// Has the account's closed gates open at that time, if nothing opens them before.
    pub fn wake_by(&mut self, account: u64, due: Time) {
        let AtLimits { by_account, alarms } = &mut self.at_limits;
        if let Some((_, alarm)) = by_account.get_mut(&account).filter(|(_, alarm)| due < *alarm) {
            alarms.remove(&(std::mem::replace(alarm, due), account));
            alarms.insert((due, account));
        }
    }

    pub fn next_alarm(&self) -> Option<Time> {
        self.at_limits.alarms.first().map(|(due, _)| *due)
    }

    pub fn ring_alarms(&mut self, now: Time) {
        while let Some(&(_, account)) = self.at_limits.alarms.first().filter(|it| it.0 <= now) {
            self.wake(account);
        }
    }

    pub fn awaits(&self, lane: LaneKey) -> Awaits {
        self.gates[self.lanes[lane].gate].awaits
    }

    /// The lane's first demand cannot start for want of this, and so neither can any other there.
    pub fn stop(&mut self, lane: LaneKey, awaits: Awaits) {
        self.move_lane(lane, awaits);
        self.set_open(self.lanes[lane].gate, false);
    }

    pub fn move_lane(&mut self, key: LaneKey, awaits: Awaits) {
        let (lane, old) = (&self.lanes[key], self.lanes[key].gate);
        if self.gates[old].awaits != awaits {
            let head = lane.head(key);
            let new = self.gate_for(lane.queue, lane.name.clone(), awaits);
            self.lanes[key].gate = new;
            self.replace_head(new, None, head);
            self.replace_head(old, head, None);
            self.drop_if_empty(old);
            self.reactivate(self.gates[new].queue);
        }
    }

    pub fn open(&mut self, gate: GateKey) {
        self.set_open(gate, true);
    }

    /// In no particular order.
    pub fn gates_of(&self, leaf: QueueKey) -> impl Iterator<Item = (GateKey, Awaits)> {
        self.queues[leaf].gates.iter().map(|((_, awaits), key)| (*key, *awaits))
    }

    pub fn gate_named(&self, leaf: QueueKey, name: &(LaneName, Awaits)) -> Option<GateKey> {
        self.queues[leaf].gates.get(name).copied()
    }

    pub fn first_lane(&self, gate: GateKey) -> &Lane {
        &self.lanes[self.gates[gate].heads.first().expect("a gate has a lane").2]
    }

    /// Each app's first demand at a gate, lane by lane, if its priority is `above` this.
    pub fn contenders(
        &self,
        gate: GateKey,
        above: Option<i32>,
    ) -> impl Iterator<Item = Contender<'_>> {
        let Gate { heads, queue, .. } = &self.gates[gate];
        let is_sorted = self.queues[*queue].queue.sorts_by_priority();
        let may_be_above = move |app: &AppRank| !is_sorted || Some(app.priority.0) > above;
        let lanes = heads.iter().take_while(move |(app, ..)| may_be_above(app));
        let all = lanes.flat_map(move |(.., lane)| {
            self.contenders_in(*lane).take_while(move |it| may_be_above(&it.turn.0))
        });
        all.filter(move |it| Some(it.pick.rank.priority.0) > above)
    }

    /// A new gate is closed.
    pub(super) fn gate_for(&mut self, queue: QueueKey, name: LaneName, awaits: Awaits) -> GateKey {
        let name = (name, awaits);
        self.gate_named(queue, &name).unwrap_or_else(|| {
            let key = self.gates.insert(Gate {
                name: name.0.clone(),
                awaits,
                next_search: Time::ZERO,
                rest: Duration::ZERO,
                searched_at: None,
                heads: BTreeSet::new(),
                queue,
                is_open: false,
            });
            self.queues[queue].gates.insert(name, key);
            self.list_closed(key);
            key
        })
    }

    pub(super) fn drop_if_empty(&mut self, key: GateKey) {
        if self.gates[key].heads.is_empty() {
            self.unlist_closed(key);
            let Gate { name, awaits, queue, .. } = self.gates.remove(key);
            let leaf = &mut self.queues[queue];
            leaf.gates.remove(&(name, awaits));
            if leaf.gates.capacity() > 4 * leaf.gates.len() + 16 {
                leaf.gates.shrink_to_fit();
            }
        }
    }

    /// Lines up the gates that wait for nodes, if `worth_opening` says so of their first lane.
    pub(super) fn line_up_gates(&mut self, leaf: QueueKey, worth_opening: impl Fn(&Lane) -> bool) {
        let closed = self.queues[leaf].closed.iter().copied();
        let worthy = closed.filter(|gate| worth_opening(self.first_lane(*gate)));
        let heads =
            worthy.filter_map(|gate| Some(Reverse((*self.gates[gate].heads.first()?, gate))));
        (self.queues[leaf].to_open, self.queues[leaf].reopens) = (heads.collect(), false);
        self.settled.extend((!self.queues[leaf].closed.is_empty()).then_some(leaf));
        self.reactivate(leaf);
    }

    /// Opens the first gate in that line, unless what came before it has made that pointless.
    pub(super) fn open_next_gate(&mut self, leaf: QueueKey, worth_opening: impl Fn(&Lane) -> bool) {
        let Some(Reverse((_, gate))) = self.queues[leaf].to_open.pop() else { return };
        if self.queues[leaf].closed.contains(&gate) && worth_opening(self.first_lane(gate)) {
            self.open(gate);
        }
        self.reactivate(leaf);
    }

    /// Keeps the leaf's set of open gates' heads in step with a change to one lane's.
    pub(super) fn replace_head(&mut self, key: GateKey, old: Option<Head>, new: Option<Head>) {
        let gate = &mut self.gates[key];
        let before = gate.heads.first().copied();
        old.map(|old| gate.heads.remove(&old));
        gate.heads.extend(new);
        if gate.is_open && before.as_ref() != gate.heads.first() {
            let heads = &mut self.queues[gate.queue].heads;
            before.map(|before| heads.remove(&before));
            heads.extend(gate.heads.first());
        }
    }

    fn set_open(&mut self, key: GateKey, is_open: bool) {
        let gate = &mut self.gates[key];
        if std::mem::replace(&mut gate.is_open, is_open) != is_open {
            let (queue, head) = (gate.queue, *gate.heads.first().expect("a gate has a lane"));
            if is_open {
                self.queues[queue].heads.insert(head);
                self.unlist_closed(key);
            } else {
                self.queues[queue].heads.remove(&head);
                self.list_closed(key);
            }
            self.reactivate(queue);
        }
    }

    fn list_closed(&mut self, key: GateKey) {
        let Gate { awaits, queue, .. } = self.gates[key];
        if let Some(account) = awaits.account() {
            let nobody = || (HashSet::default(), Time::NEVER);
            self.at_limits.by_account.entry(account).or_insert_with(nobody).0.insert(key);
        }
        if awaits.follows_nodes() {
            self.queues[queue].closed.insert(key);
            self.settled.insert(queue);
        }
    }

    fn unlist_closed(&mut self, key: GateKey) {
        let Gate { awaits, queue, .. } = self.gates[key];
        awaits.account().into_iter().for_each(|account| self.at_limits.remove(account, key));
        if self.queues[queue].closed.remove(&key) && self.queues[queue].closed.is_empty() {
            self.settled.remove(&queue);
        }
    }
}

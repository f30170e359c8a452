//! What can be evicted, and in which order.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::model::{Devices, Load, Pools, Resources, Time};
use crate::order::{AppKey, Order, QueueKey};
use crate::state::{Arrival, Ask, Node, Phase, Role};
use crate::sync::Guard;

/// One running ask, or all those of a rigid app.
pub(crate) struct Victim {
    pub rank: VictimRank,
    pub app: AppKey,
    pub leaf: QueueKey,
    pub tasks: SmallVec<[Task; 1]>,
    /// As it is charged, in pools too.
    pub total: Resources,
    /// When the last of its tasks has had its minimum run time.
    pub protected_until: Time,
}

pub(crate) struct Task {
    pub ask: Ask,
    pub node: Arc<Node>,
    request: Resources,
    pools: Pools,
    devices: Devices,
    rank: VictimRank,
}

/// The smallest is evicted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct VictimRank {
    pub worth: Worth,
    pub priority: i32,
    /// The last to start loses the least work.
    started: Reverse<Time>,
    created: Reverse<Time>,
    id: Reverse<u64>,
}

/// What more than its own work is lost with a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Worth {
    is_originator: bool,
    is_protected: bool,
    /// Its queue has a guarantee, which it is above.
    is_guaranteed: bool,
    /// It has one of the places that its gang needs, and is not a surplus member.
    is_in_gang: bool,
}

impl Worth {
    /// The least that a victim can be worth.
    pub(super) fn least(is_guaranteed: bool) -> Self {
        Self { is_guaranteed, ..Self::default() }
    }
}

impl Task {
    /// `None` unless the ask runs, may run elsewhere, and is not going already.
    fn of(ask: &Ask, guard: &Guard) -> Option<Self> {
        let seat = ask
            .seat
            .load(guard)
            .filter(|_| ask.word.load().phase == Phase::Placed && !ask.is_terminating(guard))?;
        let shape = Some(ask.shape(guard)).filter(|shape| shape.required_node().is_none())?;
        let is_in_gang = match ask.role {
            Role::Ordinary => false,
            Role::Member(_) => seat.arrival != Arrival::Scheduled,
            Role::Placeholder(_) => true,
        };
        let rank = VictimRank {
            worth: Worth {
                is_originator: ask.originator,
                is_protected: ask.protected,
                is_guaranteed: false,
                is_in_gang,
            },
            priority: ask.priority,
            started: Reverse(seat.since),
            created: Reverse(ask.created),
            id: Reverse(ask.id),
        };
        let (ask, node, request) = (ask.clone(), Arc::clone(&seat.node), shape.request.clone());
        Some(Self {
            ask,
            node,
            request,
            pools: seat.pools.clone(),
            devices: seat.devices.clone(),
            rank,
        })
    }

    pub(super) fn load(&self) -> Load<'_> {
        Load { request: &self.request, devices: &self.devices, ends: Time::NEVER }
    }
}

impl Victim {
    pub(super) fn single(order: &Order, app: AppKey, ask: &Ask, guard: &Guard) -> Option<Self> {
        Self::new(order, app, [Task::of(ask, guard)?].into())
    }

    /// All that a rigid app runs, unless some of it cannot be evicted now.
    pub(super) fn whole(order: &Order, app: AppKey, guard: &Guard) -> Option<Self> {
        let asks = order.apps[app].app.asks(guard);
        let staying = asks.filter(|ask| {
            matches!(ask.word.load().phase, Phase::Placed | Phase::Claimed)
                && !ask.is_terminating(guard)
        });
        Self::new(order, app, staying.map(|ask| Task::of(&ask, guard)).collect::<Option<_>>()?)
    }

    /// Of a whole gang, each task above the minimum of its group, by its id. The newest are those.
    pub(super) fn surplus(&self, order: &Order, guard: &Guard) -> HashMap<u64, Arc<Self>> {
        let groups = order.apps[self.app].app.spec.gang.iter().flat_map(|gang| &gang.groups);
        let mut needed =
            Vec::from_iter(groups.map(|it| if it.shapeless { 0 } else { it.min_member }));
        let mut tasks = Vec::from_iter(&self.tasks);
        tasks.sort_unstable_by_key(|task| Reverse(task.rank));
        let mut surplus = HashMap::default();
        for Task { ask, .. } in tasks {
            if let Some(needed) = ask.group().map(|at| &mut needed[at]).filter(|it| **it > 0) {
                *needed -= 1;
            } else if let Some(mut alone) = Self::single(order, self.app, ask, guard) {
                alone.rank.worth.is_in_gang = false;
                surplus.insert(ask.id, Arc::new(alone));
            }
        }
        surplus
    }

    fn new(order: &Order, app: AppKey, tasks: SmallVec<[Task; 1]>) -> Option<Self> {
        let priority = tasks.iter().map(|task| task.rank.priority).max()?;
        let mut rank = VictimRank { priority, ..tasks.iter().map(|task| task.rank).max()? };
        rank.worth.is_guaranteed = order.queues[order.apps[app].queue].has_guarantee;
        let total = tasks
            .iter()
            .fold(Resources::new(), |sum, task| sum.plus(&task.pools.charge(&task.request)));
        let leaf = order.apps[app].queue;
        let protected_until = tasks.iter().map(|task| task.rank.started.0).max()?
            + order.queues[leaf].queue.min_run_time();
        Some(Self { rank, app, leaf, tasks, total, protected_until })
    }

    /// Tells victims apart.
    pub(super) fn id(&self) -> u64 {
        self.tasks[0].ask.id
    }

    pub(super) fn is_running(&self) -> bool {
        self.tasks.iter().all(|task| task.ask.word.load().phase == Phase::Placed)
    }

    pub(super) fn holds_any(&self, mut wanted: impl FnMut(&str) -> bool) -> bool {
        self.total.iter().any(|(name, _)| wanted(name))
    }

    pub(super) fn loads_on<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = Load<'a>> {
        self.tasks.iter().filter(|task| task.node.id == node.id).map(Task::load)
    }
}

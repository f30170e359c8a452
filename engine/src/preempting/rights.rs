//! Whose work a demand may evict.

use std::collections::BTreeMap;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::cover::{Cover, Short};
use super::evictable::Bounds;
use super::{Outlook, Victim};
use crate::model::{INLINE, Name, PreemptionPolicy, Quota, Resources, unpooled};
use crate::order::{AppKey, Order, QueueEntry, QueueKey, ROOT};

/// The leaves that are open to one demand.
pub(crate) struct Rights {
    leaves: BTreeMap<QueueKey, Exposure>,
    /// Whose victims are a last resort, and the app that never evicts itself.
    home: Option<(QueueKey, AppKey)>,
}

/// Rights of one outline rule out the same nodes.
pub(super) type Outline = Vec<(QueueKey, i64, Option<[bool; 4]>, usize)>;

pub(super) struct Exposure {
    bounds: Bounds,
    /// The queues from this leaf up that must keep their guarantees.
    guarded: SmallVec<[QueueKey; 2]>,
    /// `None` if the demand's right to this leaf does not rest on a guarantee.
    cover: Option<Cover>,
}

/// What a plan takes from each guarded queue.
#[derive(Clone, Default)]
pub(super) struct Losses {
    taken: HashMap<QueueKey, Resources>,
    /// The resources in which some victim's queues had to keep their guarantees.
    judged_in: Short,
    /// The same for each victim that goes for a guarantee, by its id.
    pub by_victim: HashMap<u64, Short>,
}

impl Rights {
    /// For an ask that only one node can take: anything of no higher priority.
    pub fn of_pinned(order: &Order, priority: i32) -> Self {
        let open = || Exposure::up_to(priority.into());
        Self { leaves: order.queues.iter().map(|(leaf, _)| (leaf, open())).collect(), home: None }
    }

    /// For bringing `queue` down to its maximum: anything in it, up to the guarantees below it.
    pub(super) fn within(order: &Order, outlook: &Outlook, queue: QueueKey) -> Self {
        let below = suppliers(order).filter(|leaf| order.is_under(*leaf, queue));
        let leaves = below.filter_map(|leaf| {
            Some((leaf, Exposure::new(order, outlook, order.branch(leaf, queue), i64::MAX, None)?))
        });
        Self { leaves: leaves.collect(), home: None }
    }

    /// For a demand of `app`. `scope` is the lowest queue on which it is short of a limit, and
    /// `is_spared` says which leaves it must leave alone for now. `None` is no right at all.
    pub fn of_demand(
        (order, outlook): (&Order, &Outlook),
        (app, priority, total): (AppKey, i32, &Resources),
        scope: Option<QueueKey>,
        is_spared: impl Fn(QueueKey) -> bool,
    ) -> Option<Self> {
        let home = order.apps[app].queue;
        let is_fence = |up: &QueueKey| {
            Some(*up) == scope
                || order.queues[*up].queue.preemption_policy() == PreemptionPolicy::Fence
        };
        let top = order.lineage(home).find(is_fence).unwrap_or(ROOT);
        let guarantees = guarantees_for(order, outlook, home, total);
        let is_entitled = guarantees.first().is_some_and(|(_, cover)| cover.is_of_use());
        let by_priority = order.queues[home].queue.preempts_by_priority();
        if !is_entitled && !by_priority {
            return None;
        }
        let exposure = |leaf: QueueKey| {
            if leaf == home {
                let has_lower = order.queues[home].lowest_priority < priority;
                return (by_priority && has_lower)
                    .then(|| Exposure::up_to(i64::from(priority) - 1));
            }
            // A guarantee that both sides are under gives neither a claim on the other.
            let is_ours_alone = |queue| !order.is_under(leaf, queue);
            let ours = guarantees.iter().filter(|(queue, _)| is_ours_alone(*queue));
            let cover =
                ours.map(|(_, cover)| cover.clone()).reduce(Cover::and).filter(Cover::is_of_use)?;
            if is_ours_alone(top) || is_spared(leaf) {
                return None;
            }
            let priority_max = highest_victim(order, (home, priority), leaf)?;
            Exposure::new(order, outlook, order.branch(leaf, home), priority_max, Some(cover))
        };
        let others = if is_entitled && top != home { outlook.suppliers(order) } else { &[] };
        let own = Some(home).filter(|home| supplies(&order.queues[*home]));
        let leaves = others.iter().copied().filter(|leaf| *leaf != home).chain(own);
        let leaves = leaves.filter_map(|leaf| Some((leaf, exposure(leaf)?)));
        Some(Self { leaves: leaves.collect(), home: Some((home, app)) })
    }

    /// Whether any demand of this leaf might have a right. Far cheaper than asking for each.
    pub fn may_arise_in(order: &Order, outlook: &Outlook, leaf: QueueKey) -> bool {
        let has_room = |queue: QueueKey| {
            let guaranteed = &order.queues[queue].queue.guaranteed;
            !guaranteed.is_empty() && {
                let used = outlook.queue_use(order, queue);
                guaranteed.iter().any(|(name, amount)| used.get(name) < amount)
            }
        };
        order.queues[leaf].queue.preempts_by_priority() || order.lineage(leaf).any(has_room)
    }

    /// Whether work of this app and priority is open to the demand, guarantees aside.
    pub fn reach(&self, order: &Order, app: AppKey, priority: i32) -> bool {
        let exposure = self.leaves.get(&order.apps[app].queue);
        exposure.is_some_and(|exposure| i64::from(priority) <= exposure.bounds.priority_max)
            && self.home.is_none_or(|(_, own)| own != app)
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = QueueKey> {
        self.leaves.keys().copied()
    }

    pub(super) fn outline(&self) -> Outline {
        self.leaves
            .iter()
            .map(|(leaf, it)| (*leaf, it.bounds.priority_max, it.bounds.claimed, it.guarded.len()))
            .collect()
    }

    /// Whether they hold whatever resource lacks.
    pub(super) fn claim_everything(&self) -> bool {
        self.leaves.values().all(|exposure| exposure.bounds.claimed.is_none())
    }

    pub(super) fn bounds_in(&self, leaf: QueueKey) -> Option<&Bounds> {
        self.leaves.get(&leaf).map(|exposure| &exposure.bounds)
    }

    pub(super) fn is_home(&self, leaf: QueueKey) -> bool {
        self.home.is_some_and(|(home, _)| home == leaf)
    }

    /// Whether a leaf without any guarantee is among them.
    pub(super) fn reach_unguaranteed(&self, order: &Order) -> bool {
        self.leaves().any(|leaf| !order.queues[leaf].has_guarantee)
    }

    /// Whether the victim may go on top of `losses`, for want of the resources `lacking`. If so,
    /// gives those in which its queues keep their guarantees.
    pub(super) fn allow(
        &self,
        (order, outlook): (&Order, &Outlook),
        (losses, lacking): (&Losses, &[&str]),
        victim: &Victim,
    ) -> Option<Short> {
        if !self.reach(order, victim.app, victim.rank.priority) || outlook.is_exempt(victim) {
            return None;
        }
        let Exposure { guarded, cover, .. } = &self.leaves[&victim.leaf];
        let (short, is_indirect) = match cover {
            Some(cover) => cover.claim(lacking)?,
            None => (lacking.iter().map(|name| Name::from(*name)).collect(), false),
        };
        let keeps_guarantee = |queue: &QueueKey| {
            let lost = losses
                .taken
                .get(queue)
                .map_or_else(|| victim.total.clone(), |it| it.plus(&victim.total));
            let left = outlook.queue_keeps(order, *queue).minus(&lost);
            let guaranteed = &order.queues[*queue].queue.guaranteed;
            let is_kept = |name: &Name| {
                lost.get(name) == 0
                    || guaranteed.get(name).is_none_or(|amount| left.get(name) >= amount)
            };
            short.iter().chain(&losses.judged_in).all(is_kept)
                && (!is_indirect || keeps_one(guaranteed, &left, &victim.total))
        };
        (guarded.iter().all(keeps_guarantee) && !outlook.is_protected(victim)).then_some(short)
    }

    /// `short` is what [`allow`](Self::allow) gave.
    pub(super) fn count(&self, losses: &mut Losses, victim: &Victim, short: &Short) {
        let Exposure { guarded, cover, .. } = &self.leaves[&victim.leaf];
        guarded
            .iter()
            .for_each(|queue| losses.taken.entry(*queue).or_default().grow(&victim.total));
        if cover.is_some() {
            let new =
                Short::from_iter(short.iter().filter(|it| !losses.judged_in.contains(it)).cloned());
            losses.judged_in.extend(new);
            losses.by_victim.insert(victim.id(), short.clone());
        }
    }
}

impl Exposure {
    fn up_to(priority_max: i64) -> Self {
        let bounds = Bounds { priority_max, surplus: [i64::MAX; 4], claimed: None };
        Self { bounds, guarded: SmallVec::new(), cover: None }
    }
    /// `None` if a queue of the branch has nothing that could be claimed above its guarantee.
    fn new(
        order: &Order,
        outlook: &Outlook,
        branch: impl Iterator<Item = QueueKey>,
        priority_max: i64,
        cover: Option<Cover>,
    ) -> Option<Self> {
        let guaranteed = |queue: &QueueKey| &order.queues[*queue].queue.guaranteed;
        let guarded = branch.filter(|queue| guaranteed(queue).iter().any(|(_, amount)| amount > 0));
        let guarded: SmallVec<_> = guarded.collect();
        let mut surplus = [i64::MAX; 4];
        let has_surplus = |queue: &QueueKey| {
            let used = outlook.queue_keeps(order, *queue);
            for (i, least) in surplus.iter_mut().enumerate() {
                let above =
                    guaranteed(queue).inline(i).map(|amount| (used.inline()[i] - amount).max(0));
                *least = above.map_or(*least, |above| above.min(*least));
            }
            let is_above = |name: &str| used.get(name) > guaranteed(queue).get(name).unwrap_or(0);
            guaranteed(queue).iter().any(|(name, _)| is_above(name))
                || cover.as_ref().is_none_or(|cover| cover.covered().any(is_above))
        };
        let is_open = guarded.iter().all(has_surplus);
        let partial = cover.as_ref().filter(|cover| cover.exceeded(&[]).is_some());
        let claimed =
            partial.map(|cover| INLINE.map(|name| cover.covered().any(|it| unpooled(it) == name)));
        is_open.then_some(Self {
            bounds: Bounds { priority_max, surplus, claimed },
            guarded,
            cover,
        })
    }
}

/// The queues that have apps and supply victims.
fn suppliers(order: &Order) -> impl Iterator<Item = QueueKey> {
    order.queues.iter().filter_map(|(key, entry)| supplies(entry).then_some(key))
}

fn supplies(entry: &QueueEntry) -> bool {
    entry.queue.preemption_policy() != PreemptionPolicy::Disabled && !entry.apps.is_empty()
}

/// The suppliers that hold more than their own guarantee in some resource. Plans add to no queue's
/// surplus, so the list stays good for a round.
pub(super) fn with_surplus(order: &Order, outlook: &Outlook) -> Vec<QueueKey> {
    let has_surplus = |leaf: &QueueKey| {
        let (used, guaranteed) =
            (outlook.queue_keeps(order, *leaf), &order.queues[*leaf].queue.guaranteed);
        guaranteed.is_empty()
            || used.iter().any(|(name, amount)| amount > guaranteed.get(name).unwrap_or(0))
    };
    suppliers(order).filter(has_surplus).collect()
}

/// The guarantees that speak for a demand, nearest first, each with what it covers of `total`:
/// the leaf's own, or else its ancestors'.
fn guarantees_for(
    order: &Order,
    outlook: &Outlook,
    leaf: QueueKey,
    total: &Resources,
) -> SmallVec<[(QueueKey, Cover); 2]> {
    let mut found = SmallVec::new();
    for queue in order.lineage(leaf) {
        let guaranteed = &order.queues[queue].queue.guaranteed;
        if total.iter().any(|(name, _)| guaranteed.get(name).is_some()) {
            found.push((queue, Cover::of(guaranteed, &outlook.queue_use(order, queue), total)));
            if queue == leaf {
                break;
            }
        }
    }
    found
}

/// Whether a queue keeps all of its guarantee in one of the resources `taken`, so that it cannot
/// claim them back in the same way.
fn keeps_one(guaranteed: &Quota, left: &Resources, taken: &Resources) -> bool {
    let mut met =
        taken.iter().filter_map(|(name, _)| Some(left.get(name) >= guaranteed.get(name)?));
    met.next().is_none_or(|first| first || met.any(|met| met))
}

/// The highest priority in `leaf` that an ask outweighs, after the offsets and fences between them.
fn highest_victim(order: &Order, (home, priority): (QueueKey, i32), leaf: QueueKey) -> Option<i64> {
    let queue = |key: QueueKey| &order.queues[key].queue;
    let shown = order.branch(home, leaf).fold(priority, |p, key| queue(key).shown_priority(p));
    let (mut bound, mut is_fenced) = (i64::from(shown), false);
    for key in SmallVec::<[_; 8]>::from_iter(order.branch(leaf, home)).into_iter().rev() {
        let properties = &queue(key).properties;
        match (properties.priority_fence, i64::from(properties.priority_offset)) {
            (true, offset) if offset > bound => return None,
            (true, _) => is_fenced = true,
            (false, offset) => bound -= offset,
        }
    }
    Some(if is_fenced { i64::MAX } else { bound })
}

//! The order of queues.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

use super::history::Past;
use super::lanes::Head;
use super::rank::{AppRank, Priorities, QueueRank, Share, priority_fields};
use super::{AppKey, Awaits, GateKey, LaneKey, LaneName, Order, Pick, QueueKey};
use crate::model::{AppOrder, Name, Quota, Resources, Time};
use crate::state::queues::{Queue, QueueTree};

pub(crate) struct QueueEntry {
    pub queue: Arc<Queue>,
    pub parent: Option<QueueKey>,
    pub(super) depth: usize,
    /// Whose it is, if it is a [line](super::lines). `queue` is then its leaf's.
    pub(super) user: Option<Name>,
    /// Breaks ties among its siblings.
    position: u64,
    pub(super) past: Option<Box<Past>>,
    /// By its subtree, as committed, plus what is planned.
    pub used: Resources,
    /// When something in its subtree was last released.
    pub freed: Time,
    /// Whether it or an ancestor has a guarantee, without which its asks never preempt for one.
    pub has_guarantee: bool,
    /// No ask that it has had since it was last empty has a lower one.
    pub lowest_priority: i32,
    pub apps: BTreeSet<AppKey>,
    /// For each resource, the nearest maximum from here up, or else the cluster's size.
    ceiling: Quota,
    /// What its share is measured against: its guarantee, or else its ceiling.
    pub(super) divisors: Quota,
    /// Of its apps, and of its children as they show them.
    pub(super) priorities: Priorities,
    shown: Option<i32>,
    rank: QueueRank,
    /// The children with something to try, the best first.
    pub(super) active: VecDeque<QueueRank>,
    is_active: bool,
    pub(super) fresh: BTreeSet<AppRank>,
    /// By name and payer.
    pub(super) lanes: HashMap<(LaneName, u64), LaneKey>,
    pub(super) gates: HashMap<(LaneName, Awaits), GateKey>,
    /// The first demand at each open gate.
    pub(super) heads: BTreeSet<Head>,
    /// The closed gates that wait for nodes.
    pub(super) closed: BTreeSet<GateKey>,
    /// Those are to be looked at again.
    pub(super) reopens: bool,
    /// Those that are to open when their turn comes.
    pub(super) to_open: BinaryHeap<Reverse<(Head, GateKey)>>,
}

impl QueueEntry {
    pub(super) fn new(
        queue: &Arc<Queue>,
        (parent, depth): (Option<QueueKey>, usize),
        place @ (position, _): (u64, QueueKey),
    ) -> Self {
        let rank = QueueRank::new(priority_fields(i32::MIN, true), (true, Share::NONE), place);
        Self {
            queue: Arc::clone(queue),
            parent,
            used: Resources::new(),
            freed: Time::ZERO,
            lowest_priority: i32::MAX,
            has_guarantee: false,
            apps: BTreeSet::new(),
            ceiling: Quota::new(),
            divisors: Quota::new(),
            priorities: Priorities::default(),
            shown: None,
            rank,
            active: VecDeque::new(),
            is_active: false,
            fresh: BTreeSet::new(),
            lanes: HashMap::default(),
            gates: HashMap::default(),
            closed: BTreeSet::new(),
            depth,
            heads: BTreeSet::new(),
            reopens: false,
            to_open: BinaryHeap::new(),
            user: None,
            position,
            past: None,
        }
    }
    #[inline]
    pub(super) fn has_own_work(&self) -> bool {
        !self.fresh.is_empty() || !self.heads.is_empty() || self.reopens || !self.to_open.is_empty()
    }

    #[inline]
    fn has_work(&self) -> bool {
        self.has_own_work() || !self.active.is_empty()
    }

    /// Whether it has its guarantee, and its share.
    #[inline(always)]
    fn share(&self) -> (bool, Share) {
        let is_unmet = self.has_guarantee
            && self.user.is_none()
            && self.queue.guaranteed.is_unmet_by(&self.used);
        let share = Share::dominant(&self.used, &self.divisors);
        (
            !is_unmet,
            self.past.as_ref().filter(|_| !is_unmet).map_or(share, |past| share.after(past.share)),
        )
    }

    #[inline]
    pub(super) fn refile_by_share(&mut self, parent: &mut Self) {
        self.refile(self.rank.with_share(self.share()), parent);
    }

    /// The queue that has just been served is first among its siblings, and mostly goes last.
    #[inline]
    fn refile(&mut self, rank: QueueRank, Self { active: siblings, .. }: &mut Self) {
        let (old, was_active) = (std::mem::replace(&mut self.rank, rank), self.is_active);
        self.is_active = self.has_work();
        if was_active && siblings.pop_front_if(|first| first.key == rank.key).is_none() {
            siblings.remove(siblings.binary_search(&old).expect("an active queue"));
        }
        match siblings.back() {
            _ if !self.is_active => {}
            Some(last) if rank < *last => {
                siblings.insert(siblings.partition_point(|it| *it < rank), rank)
            }
            _ => siblings.push_back(rank),
        }
    }
}

impl Order {
    /// Follows a new queue tree or cluster size.
    pub fn configure(&mut self, tree: &QueueTree, cluster: &Resources) {
        let has_lines = |queue: &Queue| queue.half_life().is_some();
        let changed = tree.iter().filter_map(|new| {
            self.key_at(&new.path)
                .filter(|key| has_lines(&self.queues[*key].queue) != has_lines(new))
        });
        let changed = Vec::from_iter(changed);
        self.guarantees_pools = false;
        let keys: Vec<_> = tree.iter().map(|queue| self.adopt(queue, cluster)).collect();
        self.configure_lines(&changed);
        let mut gone: Vec<_> = (self.queues.iter())
            .filter(|(_, entry)| entry.user.is_none() && tree.get(&entry.queue.path).is_none())
            .map(|(key, entry)| (entry.queue.path.clone(), key))
            .collect();
        gone.sort_unstable();
        for (path, key) in gone.into_iter().rev() {
            // One whose last app has not been read as ended yet goes next time.
            if self.queues[key].apps.is_empty() && !self.is_parent(key) {
                self.remove_entry(key);
                self.paths.remove(&path);
            }
        }
        for key in keys.into_iter().rev() {
            let entry = &self.queues[key];
            if entry.priorities.highest().is_some() || entry.queue.app_order() == AppOrder::Fair {
                Vec::from_iter(entry.apps.iter().copied())
                    .into_iter()
                    .for_each(|a| self.rerank_app(a));
            }
            self.rerank_path(key);
        }
        Vec::from_iter(self.lines.values().map(|(line, _)| *line))
            .into_iter()
            .for_each(|line| self.rerank_path(line));
    }

    pub(super) fn remove_entry(&mut self, key: QueueKey) {
        self.queues[key].reopens = false;
        self.queues[key].to_open.clear();
        self.rerank_path(key);
        self.put_to_rest(key);
        self.queues.remove(key);
    }

    /// What an app's queues have left of their guarantees in pools. The nearest speaks for each name.
    #[inline]
    pub fn guaranteed_in_pools(&self, app: AppKey) -> Option<Quota> {
        self.guarantees_pools.then(|| {
            let left = |key: QueueKey| {
                let QueueEntry { queue, used, .. } = &self.queues[key];
                Quota::from_iter(
                    queue.guaranteed.pooled().map(|(name, amount)| (name, amount - used.get(name))),
                )
            };
            self.lineage(self.apps[app].queue)
                .fold(Quota::new(), |nearer, key| nearer.or(&left(key)))
        })
    }

    /// The key of a queue, which is added with its ancestors if placement has just created it.
    pub fn queue_key(&mut self, path: &str, tree: &QueueTree, cluster: &Resources) -> QueueKey {
        if !self.paths.contains_key(path) {
            for queue in Vec::from_iter(tree.lineage(path)).into_iter().rev() {
                if !self.paths.contains_key(&queue.path) {
                    self.adopt(queue, cluster);
                }
            }
        }
        self.paths[path]
    }

    /// Whether a pass would find anything to try.
    pub fn has_work(&self) -> bool {
        self.queues[super::ROOT].has_work()
    }

    pub fn key_at(&self, path: &str) -> Option<QueueKey> {
        self.paths.get(path).copied()
    }

    pub fn queue_at(&self, path: &str) -> Option<&QueueEntry> {
        self.key_at(path).map(|key| &self.queues[key])
    }

    /// From a queue up to the root.
    pub fn lineage(&self, queue: QueueKey) -> impl Iterator<Item = QueueKey> + Clone {
        std::iter::successors(Some(queue), |&key| self.queues[key].parent)
    }

    /// The queues above `from`, itself included, that are not above `other`.
    pub fn branch(
        &self,
        from: QueueKey,
        other: QueueKey,
    ) -> impl Iterator<Item = QueueKey> + Clone {
        let shared = self.fork(from, other).0;
        self.lineage(from).take_while(move |key| *key != shared)
    }

    /// Whether `queue` is `top` or lies below it.
    pub fn is_under(&self, queue: QueueKey, top: QueueKey) -> bool {
        let steps = self.queues[queue].depth.checked_sub(self.queues[top].depth);
        steps.is_some_and(|steps| self.lineage(queue).nth(steps) == Some(top))
    }

    /// The lowest queue that is above both, and its child on the way to each.
    fn fork(&self, mut one: QueueKey, mut other: QueueKey) -> (QueueKey, [Option<QueueKey>; 2]) {
        let mut children = [None; 2];
        while one != other {
            let (deeper, child) = match self.queues[one].depth >= self.queues[other].depth {
                true => (&mut one, &mut children[0]),
                false => (&mut other, &mut children[1]),
            };
            *child = Some(*deeper);
            *deeper = self.queues[*deeper].parent.expect("only the root has no parent");
        }
        (one, children)
    }

    /// The highest priority that waits in a queue.
    pub fn highest_priority(&self, queue: QueueKey) -> Option<i32> {
        self.queues[queue].priorities.highest()
    }

    /// Whether the order would come to `this` before `other`, if every gate were open.
    pub fn ranks_above(&self, this: Pick, other: Pick) -> bool {
        self.compare(this, other).is_lt()
    }

    pub fn compare(&self, this: Pick, other: Pick) -> Ordering {
        let (a, b) = (&self.apps[this.app], &self.apps[other.app]);
        let tops = self.fork(a.line, b.line).1;
        let [ours, theirs] = tops.map(|top| top.map(|key| self.queues[key].rank));
        (ours, a.rank, this.rank).cmp(&(theirs, b.rank, other.rank))
    }

    /// The leaves that have lanes, as the order would come to them.
    pub(super) fn ranked_leaves(&self) -> Vec<QueueKey> {
        let mut leaves = self.leaves_with_lanes();
        leaves.sort_by_cached_key(|leaf| {
            let mut ranks = Vec::from_iter(self.lineage(*leaf).map(|key| self.queues[key].rank));
            ranks.reverse();
            ranks
        });
        leaves
    }

    /// Whether `this` has the higher priority, as the queue that both are under sees them.
    pub fn outranks_in_priority(&self, this: Pick, other: Pick) -> bool {
        let seen = |pick: Pick, other: Pick| {
            let branch = self.branch(self.apps[pick.app].queue, self.apps[other.app].queue);
            branch.fold(pick.rank.priority.0, |p, key| self.queues[key].queue.shown_priority(p))
        };
        seen(this, other) > seen(other, this)
    }

    #[inline]
    pub(super) fn for_path(&mut self, leaf: QueueKey, mut change: impl FnMut(&mut QueueEntry)) {
        let mut next = Some(leaf);
        while let Some(key) = next {
            change(&mut self.queues[key]);
            next = self.queues[key].parent;
        }
    }

    /// Ranks a queue and its ancestors anew, each among its siblings.
    #[inline]
    pub(super) fn rerank_path(&mut self, mut key: QueueKey) {
        while let Some(above) = self.queues[key].parent {
            let (entry, parent) = self.queues.get2_mut(key, above).expect("a queue has its parent");
            let shown = entry.priorities.highest().map(|top| {
                if entry.user.is_some() { top } else { entry.queue.shown_priority(top) }
            });
            parent.priorities.replace(std::mem::replace(&mut entry.shown, shown), shown);
            let priority =
                priority_fields(shown.unwrap_or(i32::MIN), parent.queue.sorts_by_priority());

            entry.refile(QueueRank::new(priority, entry.share(), (entry.position, key)), parent);
            key = above;
        }
    }

    /// [`add_used`](Self::add_used) and [`rerank_path`](Self::rerank_path) in one walk, where no
    /// priority has changed.
    #[inline]
    pub(super) fn charge_path(&mut self, mut key: QueueKey, request: &Resources) {
        while let Some(above) = self.queues[key].parent {
            let (entry, parent) = self.queues.get2_mut(key, above).expect("a queue has its parent");
            entry.used.grow(request);
            entry.refile_by_share(parent);
            key = above;
        }
        self.queues[key].used.grow(request);
    }

    /// Notes that a queue may have gained or run out of things to try. Its rank is unchanged.
    pub(super) fn reactivate(&mut self, key: QueueKey) {
        if self.queues[key].has_work() != self.queues[key].is_active {
            self.rerank_path(key);
        }
    }

    fn is_parent(&self, key: QueueKey) -> bool {
        !self.queues[key].queue.is_leaf && self.queues.iter().any(|(_, e)| e.parent == Some(key))
    }

    /// Adds or updates a queue whose parent is up to date.
    fn adopt(&mut self, queue: &Arc<Queue>, cluster: &Resources) -> QueueKey {
        let parent = queue.parent_path().map(|path| self.paths[path]);
        let above = parent.map(|parent| &self.queues[parent]);
        let ceiling =
            above.map_or_else(|| cluster.iter().collect(), |up| queue.max.or(&up.ceiling));
        let has_guarantee =
            above.is_some_and(|up| up.has_guarantee) || !queue.guaranteed.is_empty();
        let depth = above.map_or(0, |up| up.depth + 1);
        let place = (queue.position, self.queues.vacant_key());

        let key = *self
            .paths
            .entry(queue.path.clone())
            .or_insert_with(|| self.queues.insert(QueueEntry::new(queue, (parent, depth), place)));
        let entry = &mut self.queues[key];
        (entry.queue, entry.has_guarantee) = (Arc::clone(queue), has_guarantee);
        (entry.divisors, entry.ceiling) = (queue.guaranteed.or(&ceiling), ceiling);
        entry.position = queue.position;
        self.guarantees_pools |= queue.guaranteed.pooled().next().is_some();
        self.remember(key);
        key
    }
}

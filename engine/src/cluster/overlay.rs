//! A private overlay on a published index.
//!
//! It shares every page with that index until it changes one. A round's overlay becomes the next
//! index to be published; that of a proposal or an explanation is dropped.

use std::slice;
use std::sync::Arc;

use triomphe::Arc as Cow;

use super::cursors::Cursors;
use super::domain_room::{DomainRoom, Measure};
use super::mix::Census;
use super::pages::private;
use super::search::Search;
use super::shard::{Machine, Shard, Usage};
use super::tiers::TierBook;
use super::{DomainTree, Index, Leanings, NodeView, Scoring, Slot, Worker};
use crate::model::{Config, NodePolicy, NodeSpec, Resources, Room, Shape, Ticket, Time, Want};
use crate::state::{Node, NodeRecord};
use crate::sync::{Counter, prefetch};
use crate::workers::Workers;

/// After rules have refused one ask this many nodes, the shards are searched at once for the next.
const REFUSALS_WORTH_SHARING: u64 = 2048;

pub(crate) struct Overlay {
    pub index: Index,
    pub(super) cursors: Vec<Cursors>,
    pub(super) tiers: TierBook,
    pub(super) domain_room: DomainRoom,
    /// Where the next sample of nodes begins.
    pub(super) samples: u64,
    joined: u32,
    /// Only a round's has one. The others keep to the mix that was published.
    census: Option<Census>,
    workers: Workers,
    /// Changes to nodes since it was last published, or an upper bound.
    pub changes: usize,
    /// How many nodes rules refused in the last search.
    refusals: u64,
}

/// What [`Overlay::refresh`] found.
#[derive(Default)]
pub(crate) struct Refreshed {
    /// Something may fit on this node that did not before.
    pub opened: Option<Slot>,
    /// What the cluster could hold, if it were empty, has changed.
    pub reshaped: bool,
}

impl Overlay {
    /// For rounds, on a cluster without nodes.
    pub fn new(workers: &Workers, config: &Config) -> Self {
        let index = Index {
            shards: (0..workers.count() as u32).map(|at| Cow::new(Shard::new(at))).collect(),
            names: Default::default(),
            by_label: Default::default(),
            scoring: Cow::new(Scoring::new(config)),
            mix: Cow::default(),
            total: Resources::new(),
            levels: Arc::default(),
            trees: Default::default(),
            soft_tainted: 0,
        };
        Self { census: Some(Census::default()), workers: workers.clone(), ..Self::on(&index) }
    }

    pub fn on(index: &Index) -> Self {
        let cursors = index.shards.iter().map(|_| Cursors::default()).collect();
        let workers = Workers::One;
        Self {
            index: index.clone(),
            cursors,
            tiers: TierBook::default(),
            domain_room: DomainRoom::default(),
            samples: 0,
            joined: 0,
            census: None,
            workers,
            changes: 0,
            refusals: 0,
        }
    }

    pub fn policy(&self) -> NodePolicy {
        self.index.scoring.policy
    }

    pub fn configure(&mut self, config: &Config) {
        let scoring = Scoring::new(config);
        if scoring != *self.index.scoring {
            self.index.scoring = Cow::new(scoring);
            let mut nodes: Vec<_> = self.index.names.values().copied().collect();
            nodes.sort_by_key(|&slot| self.index.view(slot).joined);
            nodes.into_iter().for_each(|slot| self.change(slot, |_| {}));
        }
    }

    /// Brings a node up to date with its record, dropping what was only planned on it.
    pub fn refresh(&mut self, node: &Arc<Node>, record: &NodeRecord, now: Time) -> Refreshed {
        let Some(slot) = self.index.slot_of(node) else {
            let opened = (!record.stopping).then(|| self.insert(node, record, now));
            return Refreshed { opened, reshaped: opened.is_some() };
        };
        if record.stopping {
            self.remove(slot);
            return Refreshed { opened: None, reshaped: true };
        }
        let (view, shown) = (self.index.view(slot), record.shown());
        let reshaped = !Arc::ptr_eq(view.spec, node.spec(record));
        if !reshaped
            && *view.room == record.room
            && view.shown == shown.as_ref().unwrap_or(&record.room.used)
        {
            return Refreshed::default();
        }
        let freed =
            if reshaped || !view.room.used.within(&record.room.used) { now } else { view.freed };
        if reshaped {
            let total = self.index.total.refunded(&view.spec.capacity).plus(node.capacity(record));
            let machine = Machine::new(node, record, view.joined);
            let old = Arc::clone(view.spec);
            self.refile(slot, Some(&old), Some(node.spec(record)));
            self.index.total = total;
            self.shard(slot).set_machine(slot.row, Some(machine));
        }
        self.change(slot, |usage| usage.read(record, freed));
        Refreshed { opened: Some(slot), reshaped }
    }

    /// Lists the nodes by the labels that the shape selects by, from now on.
    pub fn watch_labels(&mut self, shape: &Shape) {
        let Some(constraints) = &shape.constraints else { return };
        let listed = constraints.node_affinity.iter().flatten().flat_map(|term| term.listed());
        let keys = constraints.node_selector.keys().chain(listed.map(|(key, _)| key));
        if keys.filter(|key| self.index.by_label.watch(key)).count() > 0 {
            let mut by_label = std::mem::take(&mut self.index.by_label);
            let slots = self.index.names.values();
            slots.for_each(|slot| by_label.file(*slot, self.index.view(*slot).spec, true));
            self.index.by_label = by_label;
        }
    }

    /// Ends a hold whose ask was just planned on that node, unless others may gain room by that.
    /// The node's record then brings no news, and wakes nobody.
    pub fn fulfil_hold(&mut self, slot: Slot, ticket: Ticket, request: &Resources) {
        let holds = self.index.view(slot).room.holds();
        let is_held = holds.iter().any(|hold| hold.ticket == ticket && request.within(&hold.need));
        if is_held && request.gpu() == 0 && holds.iter().all(|hold| hold.start.is_none()) {
            self.change(slot, |usage| usage.room.unhold(ticket, request));
        }
    }

    /// The best node for a plain ask, looking everywhere.
    #[inline]
    pub fn choose(&mut self, shape: &Shape) -> Option<Slot> {
        self.search(shape, self.policy(), &|_| true)
    }

    /// Plans the ask on that node.
    #[inline]
    pub fn place(&mut self, shape: &Shape, ends: Time) -> Option<NodeView<'_>> {
        let slot = self.choose(shape)?;
        prefetch(&**self.index.view(slot).node);
        self.take(slot, shape, ends);
        Some(self.index.view(slot))
    }

    /// The best node under `policy`, among the nodes that `admits` accepts.
    pub fn choose_among(
        &mut self,
        shape: &Shape,
        policy: NodePolicy,
        admits: &(impl Fn(NodeView<'_>) -> bool + Sync),
    ) -> Option<Slot> {
        let counting = |refusals: &Counter, view: NodeView<'_>| {
            let is_admitted = admits(view);
            refusals.set(refusals.get() + u64::from(!is_admitted));
            is_admitted
        };
        // `defrag` scores a few nodes of each load, so its searches are never long.
        let is_shared = self.refusals >= REFUSALS_WORTH_SHARING
            && policy != NodePolicy::Defrag
            && shape.required_node().is_none()
            && self.cursors.len() > 1
            && !self.index.discernment().bears_on(shape);
        if !is_shared {
            let refusals = Counter::default();
            let slot = self.search(shape, policy, &|view| counting(&refusals, view));
            self.refusals = refusals.get();
            return slot;
        }
        let (shards, mix) = (self.index.shards.iter().zip(&mut self.cursors), &*self.index.mix);
        let hits = self.workers.map(true, shards.collect(), |(shard, cursors)| {
            let (shards, cursors) = (slice::from_ref(shard), slice::from_mut(cursors));
            let (search, refusals) = (&mut Search { shards, cursors, mix }, Counter::default());
            (search.best(shape, policy, &|view| counting(&refusals, view)), refusals.get())
        });
        self.refusals = hits.iter().map(|(_, refusals)| refusals).sum();
        let hits = hits.into_iter().filter_map(|(hit, _)| hit);
        hits.reduce(|best, hit| best.or(hit, policy)).map(|hit| hit.slot)
    }

    /// By domain, how many of the shape fit in open room.
    pub fn seats_by_domain(&mut self, tree: &Arc<DomainTree>, shape: &Arc<Shape>) -> &[u64] {
        self.domain_room.read(&self.index, tree, Measure::Seats(Arc::clone(shape)))
    }

    /// Shows `defrag` an ask that is about to be searched for.
    #[inline]
    pub fn learn(&mut self, shape: &Shape) {
        if shape.request.gpu() > 0
            && let Some(mix) = self.census.as_mut().and_then(|census| census.count(shape))
        {
            self.index.mix = Cow::new(mix);
        }
    }

    /// Plans a request on a node that it fits.
    #[inline]
    pub fn take(&mut self, slot: Slot, shape: &Shape, ends: Time) {
        self.changes += 1;
        self.domain_room.note_change(slot);
        let Index { shards, scoring, .. } = &mut self.index;
        private(&mut shards[slot.shard as usize]).take(slot.row, shape, ends, scoring);
    }

    pub(super) fn restore(&mut self, slot: Slot, room: Room) {
        self.change(slot, |usage| usage.room = room);
    }

    /// One worker for each shard.
    pub fn workers(&mut self) -> Vec<Worker<'_>> {
        self.domain_room.forget();
        let discernment = self.index.discernment();
        let Index { shards, scoring, mix, .. } = &mut self.index;
        // Keeping the shards as they are makes workers copy what they change, so only for packing.
        let packs = scoring.policy == NodePolicy::BinPacking;
        let before = Vec::from_iter(shards.iter().filter(|_| packs).cloned());
        let worker = |(shard, cursors): (_, _)| {
            let shard: &mut Cow<Shard> = shard;
            let others = before.iter().filter(|it| !Cow::ptr_eq(it, shard)).cloned().collect();
            Worker {
                shard,
                cursors,
                scoring,
                mix,
                others,
                discernment,
                fits_elsewhere: Default::default(),
            }
        };
        shards.iter_mut().zip(&mut self.cursors).map(worker).collect()
    }

    #[inline]
    fn search(
        &mut self,
        shape: &Shape,
        policy: NodePolicy,
        admits: &impl Fn(NodeView<'_>) -> bool,
    ) -> Option<Slot> {
        if let Some(name) = shape.required_node() {
            let slot = self.index.slot_named(name)?;
            let fits = self.index.fits(slot, Want::plain(shape)) && admits(self.index.view(slot));
            return fits.then_some(slot);
        }
        if policy == NodePolicy::Defrag {
            self.learn(shape);
        }
        if self.index.discernment().bears_on(shape) {
            return self.choose_preferred((shape, policy), admits, Leanings::default());
        }
        let (Index { shards, mix, .. }, cursors) = (&self.index, &mut self.cursors);
        Search { shards, cursors, mix }.best(shape, policy, admits).map(|hit| hit.slot)
    }

    fn insert(&mut self, node: &Arc<Node>, record: &NodeRecord, now: Time) -> Slot {
        // A predecessor under this name has gone, and its mark is still on the way.
        if let Some(slot) = self.index.slot_named(&node.name) {
            self.remove(slot);
        }
        self.joined = self.joined.wrapping_add(1);
        let Index { shards, names, total, .. } = &mut self.index;
        // The golden ratio deals evenly, with no period for a pattern of node types to match.
        let shard = (u64::from(self.joined.wrapping_mul(0x9E37_79B9)) * shards.len() as u64) >> 32;
        *total = total.plus(node.capacity(record));
        let machine = Machine::new(node, record, self.joined);
        let slot = private(&mut shards[shard as usize]).insert(machine);
        names.insert_mut(node.name.clone(), slot);
        self.refile(slot, None, Some(node.spec(record)));
        node.filed.set(slot.to_bits());
        self.change(slot, |usage| usage.read(record, now));
        slot
    }

    fn remove(&mut self, slot: Slot) {
        self.changes += 1;
        let spec = self.index.view(slot).spec.clone();
        self.index.total = self.index.total.refunded(&spec.capacity);
        self.index.names.remove_mut(&spec.name);
        self.refile(slot, Some(&spec), None);
        self.shard(slot).remove(slot.row);
    }

    /// Brings all that is known by nodes' specs up to date.
    fn refile(&mut self, slot: Slot, old: Option<&NodeSpec>, new: Option<&NodeSpec>) {
        let Index { by_label, soft_tainted, trees, .. } = &mut self.index;
        old.inspect(|old| by_label.file(slot, old, false));
        new.inspect(|new| by_label.file(slot, new, true));
        let count =
            |spec: Option<&NodeSpec>| spec.iter().filter_map(|it| it.soft_taints().next()).count();
        *soft_tainted = *soft_tainted + count(new) - count(old);
        self.tiers.forget();
        if old.map(|it| &it.labels) != new.map(|it| &it.labels) {
            trees.forget();
            self.domain_room.forget();
        }
    }

    fn shard(&mut self, slot: Slot) -> &mut Shard {
        private(&mut self.index.shards[slot.shard as usize])
    }

    fn change(&mut self, slot: Slot, change: impl FnOnce(&mut Usage)) {
        self.changes += 1;
        self.domain_room.note_change(slot);
        let Index { shards, scoring, .. } = &mut self.index;
        private(&mut shards[slot.shard as usize]).change(slot.row, scoring, change);
    }
}

//! The next index, while it is being searched and written.

use std::sync::Arc;

use foldhash::HashMap;

use super::cursors::Cursors;
use super::mix::Census;
use super::shard::{EMPTY_NODES, Hit, Shard};
use super::{Choice, Index, NodeView, Scoring, Slot, defrag, scan};
use crate::model::{Config, Load, NodePolicy, Resources, Room, Shape, ShapeId, Time, Want};
use crate::state::{Node, NodeRecord};

pub(crate) struct Overlay {
    pub index: Index,
    cursors: Vec<Cursors>,
    joined: u32,
    /// A scratch overlay has none, and keeps to the mix that was published.
    census: Option<Census>,
}

/// What [`Overlay::refresh`] found.
#[derive(Default)]
pub(crate) struct Refreshed {
    /// Something may fit on this node that did not before.
    pub opened: Option<Slot>,
    /// What the cluster could hold, if it were empty, has changed.
    pub reshaped: bool,
}

/// Loads that were planned on an overlay and can be taken back.
#[derive(Default)]
pub(crate) struct Trial(Vec<(Slot, Room)>);

impl Overlay {
    pub fn new(shards: usize, config: &Config) -> Self {
        let index = Index {
            shards: (0..shards as u32).map(|number| Arc::new(Shard::new(number))).collect(),
            names: Default::default(),
            scoring: Arc::new(Scoring::new(config)),
            mix: Arc::default(),
            total: Resources::new(),
        };
        Self { census: Some(Census::default()), ..Self::of(index) }
    }

    /// A scratch overlay for planning on a published index.
    pub fn of(index: Index) -> Self {
        let cursors = index.shards.iter().map(|_| Cursors::default()).collect();
        Self { index, cursors, joined: 0, census: None }
    }

    pub fn shards(&self) -> usize {
        self.cursors.len()
    }

    pub fn policy(&self) -> NodePolicy {
        self.index.scoring.policy
    }

    pub fn configure(&mut self, config: &Config) {
        let scoring = Scoring::new(config);
        if scoring != *self.index.scoring {
            self.index.scoring = Arc::new(scoring);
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
        let view = self.index.view(slot);
        let reshaped = !Arc::ptr_eq(&view.spec, &record.spec);
        if !reshaped && view.room == record.room {
            return Refreshed::default();
        }
        let freed = reshaped || !view.room.used.within(&record.room.used);
        self.index.total =
            self.index.total.refunded(&view.spec.capacity).plus(&record.spec.capacity);
        self.change(slot, |view| {
            (view.spec, view.room) = (Arc::clone(&record.spec), record.room.clone());
            view.freed = if freed { now } else { view.freed };
        });
        Refreshed { opened: Some(slot), reshaped }
    }

    /// The best node for a plain ask under `policy`, looking everywhere.
    #[inline]
    pub fn choose(&mut self, shape: &Shape, policy: NodePolicy) -> Option<Choice> {
        self.choose_among(shape, policy, &|_| true)
    }

    /// The same among the nodes that `admits` accepts. It is asked only about nodes that fit.
    #[inline]
    pub fn choose_among(
        &mut self,
        shape: &Shape,
        policy: NodePolicy,
        admits: &impl Fn(&NodeView) -> bool,
    ) -> Option<Choice> {
        if let Some(name) = shape.required_node() {
            let choice = self.index.fit(self.index.slot_named(name)?, Want::plain(shape));
            return choice.filter(|choice| admits(self.index.view(choice.slot)));
        }
        let need = scan::amounts(shape.request.inline());
        let promising = self.index.shards.iter().fold(0, |all, shard| all | shard.promising(&need));
        match policy {
            NodePolicy::Defrag => self.least_stranding(promising, (shape, &need), admits),
            _ => self.by_load(promising, (shape, &need), policy, admits),
        }
    }

    fn least_stranding(
        &mut self,
        buckets: u64,
        (shape, need): (&Shape, &scan::Amounts),
        admits: &impl Fn(&NodeView) -> bool,
    ) -> Option<Choice> {
        if shape.request.gpu() > 0
            && let Some(mix) = self.census.as_mut().and_then(|census| census.count(shape))
        {
            self.index.mix = Arc::new(mix);
        }
        let harmless = buckets & defrag::WITHOUT_OPEN_GPU;
        self.by_load(harmless, (shape, need), NodePolicy::BinPacking, admits).or_else(|| {
            defrag::least_loss(
                &self.index,
                &mut self.cursors,
                buckets & !harmless,
                (shape, need),
                admits,
            )
        })
    }

    #[inline]
    fn by_load(
        &mut self,
        buckets: u64,
        (shape, need): (&Shape, &scan::Amounts),
        policy: NodePolicy,
        admits: &impl Fn(&NodeView) -> bool,
    ) -> Option<Choice> {
        let shards = &self.index.shards;
        in_policy_order(buckets, policy).find_map(|bucket| {
            let hits = shards.iter().zip(&mut self.cursors).filter_map(|(shard, cursors)| {
                shard.best_in(bucket, (shape, need), policy, cursors.of(shape.id), admits)
            });
            let best = |best: Hit, hit: Hit| if hit.beats(&best, policy) { hit } else { best };
            hits.reduce(best).map(|hit| hit.choice)
        })
    }

    /// Plans a load on a node.
    #[inline]
    pub fn add(&mut self, slot: Slot, load: Load<'_>) {
        let Index { shards, scoring, .. } = &mut self.index;
        Arc::make_mut(&mut shards[slot.shard as usize]).add(slot.row, load, scoring);
    }

    pub fn try_add(&mut self, slot: Slot, load: Load<'_>, trial: &mut Trial) {
        trial.0.push((slot, self.index.view(slot).room.clone()));
        self.add(slot, load);
    }

    pub fn take_back(&mut self, trial: Trial) {
        let mut restored = foldhash::HashSet::default();
        for (slot, room) in trial.0.into_iter().filter(|(slot, _)| restored.insert(*slot)) {
            self.change(slot, |view| view.room = room);
        }
    }

    /// One worker for each shard.
    pub fn workers(&mut self) -> Vec<Worker<'_>> {
        let Index { shards, scoring, .. } = &mut self.index;
        // Keeping the shards as they are makes workers copy what they change, so only for packing.
        let packs = scoring.policy == NodePolicy::BinPacking;
        let before: Arc<[_]> = shards.iter().filter(|_| packs).cloned().collect();
        let worker = |(number, (shard, cursors))| Worker {
            number,
            shard: Arc::make_mut(shard),
            cursors,
            scoring,
            before: Arc::clone(&before),
            fits_elsewhere: HashMap::default(),
        };
        shards.iter_mut().zip(&mut self.cursors).enumerate().map(worker).collect()
    }

    fn insert(&mut self, node: &Arc<Node>, record: &NodeRecord, now: Time) -> Slot {
        // A predecessor under this name has gone, and its mark is still on the way.
        if let Some(slot) = self.index.slot_named(&node.name) {
            self.remove(slot);
        }
        self.joined = self.joined.wrapping_add(1);
        let (spec, room) = (Arc::clone(&record.spec), record.room.clone());
        let (node, joined) = (Arc::clone(node), self.joined);
        let name = node.name.clone();
        // The golden ratio deals evenly, with no period for a pattern of node types to match.
        let shard = (u64::from(joined.wrapping_mul(0x9E37_79B9)) * self.shards() as u64) >> 32;
        let Index { shards, names, scoring, total, .. } = &mut self.index;
        *total = total.plus(&spec.capacity);
        let view = NodeView { node, spec, room, freed: now, joined, place: None };
        let slot = Arc::make_mut(&mut shards[shard as usize]).insert(view, scoring);
        names.insert_mut(name, slot);
        self.index.view(slot).node.filed.set(slot.to_bits());
        slot
    }

    fn remove(&mut self, slot: Slot) {
        let spec = Arc::clone(&self.index.view(slot).spec);
        self.index.total = self.index.total.refunded(&spec.capacity);
        self.index.names.remove_mut(&spec.name);
        Arc::make_mut(&mut self.index.shards[slot.shard as usize]).remove(slot.row);
    }

    fn change(&mut self, slot: Slot, change: impl FnOnce(&mut NodeView)) {
        let Index { shards, scoring, .. } = &mut self.index;
        Arc::make_mut(&mut shards[slot.shard as usize]).change(slot.row, scoring, change);
    }
}

/// Searches one shard while other workers search theirs.
pub(crate) struct Worker<'a> {
    number: usize,
    shard: &'a mut Shard,
    cursors: &'a mut Cursors,
    scoring: &'a Scoring,
    /// Under bin packing, all shards as they were when the search began.
    before: Arc<[Arc<Shard>]>,
    fits_elsewhere: HashMap<ShapeId, bool>,
}

impl Worker<'_> {
    /// Plans the ask on this shard's best node. `None` leaves it to a search of all shards, as
    /// `defrag` always does: it learns from the asks in their order.
    #[inline]
    pub fn place(&mut self, shape: &Shape, ends: Time) -> Option<(Choice, &Arc<Node>)> {
        let (need, policy) = (scan::amounts(shape.request.inline()), self.scoring.policy);
        if policy == NodePolicy::Defrag {
            return None;
        }
        let cursors = self.cursors.of(shape.id);
        let (bucket, Hit { choice, .. }) = in_policy_order(self.shard.promising(&need), policy)
            .find_map(|b| {
                Some((b, self.shard.best_in(b, (shape, &need), policy, cursors, &|_| true)?))
            })?;
        if policy == NodePolicy::BinPacking && bucket == EMPTY_NODES && self.fits_elsewhere(shape) {
            return None;
        }
        let load = Load { request: &shape.request, device: choice.device, ends };
        self.shard.add(choice.slot.row, load, self.scoring);
        Some((choice, &self.shard.view(choice.slot.row).node))
    }

    /// Whether the other shards had more part-filled nodes for this shape than the one each that
    /// their own workers are filling. Bin packing should then open no new node here.
    fn fits_elsewhere(&mut self, shape: &Shape) -> bool {
        let (shards, need) = (&self.before, scan::amounts(shape.request.inline()));
        *self.fits_elsewhere.entry(shape.id).or_insert_with(|| {
            let others = shards.iter().enumerate().filter(|(number, _)| *number != self.number);
            let counts = others.map(|(_, shard)| shard.count_opened((shape, &need), shards.len()));
            counts.sum::<usize>() >= shards.len()
        })
    }
}

#[inline]
pub(super) fn in_policy_order(buckets: u64, policy: NodePolicy) -> impl Iterator<Item = usize> {
    let fullest_first = policy != NodePolicy::Fair;
    let lanes = super::bucket::lanes(if fullest_first { buckets.reverse_bits() } else { buckets });
    lanes.map(move |lane| if fullest_first { scan::LANES - 1 - lane } else { lane })
}

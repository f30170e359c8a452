//! The node index: an immutable, columnar view of the cluster.
//!
//! Nodes are dealt into one shard per worker. A shard keeps its nodes in 64 buckets by load, so
//! spreading and packing are just orders in which to visit them, and a bucket keeps free room in
//! columns that vector instructions scan. The columns only rule nodes out; the fit function decides.
//!
//! Every level is shared and copied on write, so an [`Overlay`] costs what it changes.

mod bucket;
mod by_label;
mod cursors;
mod defrag;
mod domain_room;
mod domains;
mod mix;
mod overlay;
mod pages;
mod pool_map;
mod preferring;
pub(crate) mod rules;
mod scan;
#[cfg(all(test, not(loom)))]
mod scan_tests;
mod search;
mod shard;
mod tiers;
mod what_if;
mod worker;

use std::sync::Arc;

use by_label::ByLabel;
use domains::DomainTrees;
pub(crate) use domains::{DomainId, DomainRef, DomainTree};
use mix::Mix;
pub(crate) use overlay::Overlay;
pub(crate) use preferring::Leanings;

pub(crate) use pool_map::{Destination, PoolMap};
use shard::Shard;
use smallvec::SmallVec;
// Without weak references, asking whether a page is shared is a plain load.
use triomphe::Arc as Cow;
pub(crate) use what_if::{Stage, WhatIf};
pub(crate) use worker::Worker;

use crate::commit::{Generations, Placement};
use crate::model::{
    Config, Name, NameMap, NodePolicy, NodeSpec, NodeUsage, Resources, Room, Shape, Time, Want,
    fit, inline_position,
};
use crate::state::{Ask, Node};

/// Past this many opened nodes, searching again is cheaper than testing each shape on each.
pub(crate) const NODES_TESTED_MAX: usize = 64;

/// Where a node is in the index. Reused once the node has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot {
    shard: u32,
    row: u32,
}

impl Slot {
    fn number(self, shards: usize) -> usize {
        self.row as usize * shards + self.shard as usize
    }

    fn to_bits(self) -> u64 {
        u64::from(self.shard) << 32 | u64::from(self.row)
    }

    fn from_bits(bits: u64) -> Self {
        Self { shard: (bits >> 32) as u32, row: bits as u32 }
    }
}

/// A node as it was last read, plus what has been planned on it since.
#[derive(Clone, Copy)]
pub(crate) struct NodeView<'a> {
    pub node: &'a Arc<Node>,
    pub spec: &'a Arc<NodeSpec>,
    pub room: &'a Room,
    /// What is used, without a gang that another planner is still committing.
    pub shown: &'a Resources,
    /// That of the record which was read.
    pub generation: u64,
    /// When a task last ended here, or the node joined.
    pub freed: Time,
    /// Its position in the order of joining, which breaks ties.
    pub joined: u32,
}

impl<'a> NodeView<'a> {
    pub fn usage(&self) -> NodeUsage<'a> {
        NodeUsage { spec: self.spec, used: self.shown }
    }
    /// The ask on this node, as planned while its app was at `app_generation`.
    #[inline]
    pub fn placement(&self, (ask, shape): (Ask, &Shape), app_generation: u64) -> Placement {
        let seen = Generations { node: self.generation, app: app_generation };
        Placement { ask, shape: shape.id, node: Arc::clone(self.node), seen }
    }
}

#[derive(Clone)]
pub(crate) struct Index {
    shards: SmallVec<[Cow<Shard>; 2]>,
    names: NameMap<Slot>,
    by_label: ByLabel,
    scoring: Cow<Scoring>,
    /// What `defrag` has learnt.
    mix: Cow<Mix>,
    /// The capacity of all nodes, cordoned ones included.
    pub total: Resources,
    /// Of the cluster's network, widest first.
    pub levels: Arc<[Name]>,
    trees: DomainTrees,
    /// How many nodes have a `PreferNoSchedule` taint.
    soft_tainted: usize,
}

impl Index {
    pub fn len(&self) -> usize {
        self.names.size()
    }

    pub fn shards(&self) -> usize {
        self.shards.len()
    }

    #[inline]
    pub fn view(&self, slot: Slot) -> NodeView<'_> {
        self.shards[slot.shard as usize].view(slot.row)
    }

    pub fn slot_named(&self, name: &Name) -> Option<Slot> {
        self.names.get(name).copied()
    }

    /// The slot of this very node, and not of a successor under its name.
    pub fn slot_of(&self, node: &Arc<Node>) -> Option<Slot> {
        let is_there = |slot: &Slot| {
            let view = self.shards.get(slot.shard as usize).and_then(|shard| shard.get(slot.row));
            view.is_some_and(|view| Arc::ptr_eq(view.node, node))
        };
        let hinted = Some(Slot::from_bits(node.filed.get())).filter(is_there);
        hinted.or_else(|| self.slot_named(&node.name).filter(is_there))
    }

    /// Fetches a node's row ahead of its use.
    #[inline]
    pub fn prefetch(&self, node: &Node) {
        let Slot { shard, row } = Slot::from_bits(node.filed.get());
        self.shards.get(shard as usize).inspect(|shard| shard.prefetch(row));
    }

    pub fn views(&self) -> impl Iterator<Item = NodeView<'_>> {
        self.shards.iter().flat_map(|shard| shard.views())
    }

    /// The nodes that might take the shape, least loaded first.
    pub fn candidates<'a>(&'a self, shape: &Shape) -> impl Iterator<Item = Slot> + use<'a> {
        let mut few = self.narrowed(shape);
        let load = |slot: &Slot| {
            let view = self.view(*slot);
            (self.scoring.load(&view.room.used, &view.spec.capacity).to_bits(), view.joined)
        };
        few.iter_mut().for_each(|few| few.sort_by_cached_key(load));
        let by_load = few.is_none().then(|| self.by_load());
        few.into_iter().flatten().chain(by_load.into_iter().flatten())
    }

    /// The only nodes that might take the shape, if they are known to be few. Among many, a search
    /// of all nodes finds enough of them sooner.
    pub fn narrowed(&self, shape: &Shape) -> Option<Vec<Slot>> {
        match shape.required_node() {
            Some(name) => Some(Vec::from_iter(self.slot_named(name))),
            None => self.by_label.narrow(shape.constraints.as_ref()?, (64 * self.len()).isqrt()),
        }
    }

    /// Offers `visit` each node that has open room for the shape, until it returns `false`.
    pub fn each_fit(&self, shape: &Shape, mut visit: impl FnMut(Slot) -> bool) {
        self.shards.iter().all(|shard| shard.each_fit(shape, &mut visit));
    }

    /// `false` if all nodes together have less free, reserved room included.
    pub fn may_have_room(&self, total: &Resources) -> bool {
        let free = |i: usize| self.shards.iter().map(|shard| shard.free[i]).sum::<i128>();
        (0..4).all(|i| i128::from(total.inline()[i]) <= free(i))
    }

    /// A number for each slot, below about twice the most nodes that there have been.
    pub fn number(&self, slot: Slot) -> usize {
        slot.number(self.shards.len())
    }

    /// Above every slot's number.
    fn numbers(&self) -> usize {
        self.shards.iter().map(|shard| shard.rows as usize).max().unwrap_or(0) * self.shards.len()
    }

    fn slot_numbered(&self, number: usize) -> Option<Slot> {
        let (shard, row) = (number % self.shards.len(), (number / self.shards.len()) as u32);
        self.shards[shard].get(row).map(|_| Slot { shard: shard as u32, row })
    }

    /// Every node, least loaded first.
    pub fn by_load(&self) -> impl Iterator<Item = Slot> {
        (0..scan::LANES).flat_map(move |bucket| {
            self.shards.iter().flat_map(move |shard| shard.slots_in(bucket))
        })
    }

    #[inline]
    pub fn fits(&self, slot: Slot, want: Want<'_>) -> bool {
        let view = self.view(slot);
        fit(view.spec, view.room, want).is_ok()
    }
}

/// How a node's load is worked out, and which end of the scale is tried first.
#[derive(Clone, PartialEq)]
struct Scoring {
    policy: NodePolicy,
    inline: [f64; 4],
    others: Vec<(Name, f64)>,
}

impl Scoring {
    fn new(config: &Config) -> Self {
        // Dividing by the largest keeps sums finite, however large the weights are.
        let largest = config.node_weights.iter().map(|(_, weight)| *weight).fold(0.0, f64::max);
        let mut scoring = Self { policy: config.node_policy, inline: [0.0; 4], others: Vec::new() };
        for (name, weight) in config.node_weights.iter().filter(|(_, weight)| *weight > 0.0) {
            match inline_position(name) {
                Some(position) => scoring.inline[position] = weight / largest,
                None => scoring.others.push((name.clone(), weight / largest)),
            }
        }
        scoring
    }

    #[inline]
    fn bucket(&self, room: &Room, load: f32, open: &scan::Amounts) -> usize {
        const TOP: usize = scan::LANES - 1;
        match self.policy {
            NodePolicy::Defrag => defrag::bucket(room, load, open),
            _ => level(load, TOP),
        }
    }

    /// The weighted mean of the used fractions of the resources that the node has.
    #[inline]
    fn load(&self, used: &Resources, capacity: &Resources) -> f32 {
        let (mut sum, mut weights) = (0.0, 0.0);
        let mut count = |weight: f64, used: i64, capacity: i64| {
            if weight > 0.0 && capacity > 0 {
                sum += weight * used as f64 / capacity as f64;
                weights += weight;
            }
        };
        (0..4).for_each(|i| count(self.inline[i], used.inline()[i], capacity.inline()[i]));
        self.others.iter().for_each(|(name, w)| count(*w, used.get(name), capacity.get(name)));
        if weights > 0.0 { (sum / weights) as f32 } else { 0.0 }
    }
}

/// A load on a scale from 0 to `top`, rounded up. `ceil` is a call on the baseline x86-64.
#[inline]
fn level(load: f32, top: usize) -> usize {
    let scaled = load.min(1.0) * top as f32;
    (scaled as u8 + u8::from(f32::from(scaled as u8) < scaled)).into()
}

//! Nodes in tiers, by how well their labels and taints suit an ask.
//!
//! Each tier has cursors of its own, so its best node is found as fast as a plain ask's.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::cursors::ShapeCursors;
use super::search::in_policy_order;
use super::{Index, NodeView, Slot, scan};
use crate::model::{
    NodePolicy, NodeScore, NodeTerm, PreferredNodes, Shape, ShapeId, SoftTaints, Toleration,
};

/// Past these many it starts afresh. A set of preferences takes 4 bytes for every node.
const SHAPES_MAX: usize = 4096;
const PREFERENCES_MAX: usize = 256;

type Preferences = (Vec<(i32, NodeTerm)>, Vec<Toleration>);

/// It holds until a node comes, goes or gets a new spec.
#[derive(Default)]
pub(super) struct TierBook {
    by_preferences: HashMap<Preferences, Arc<Tiers>>,
    by_shape: HashMap<ShapeId, TierSearch>,
}

pub(super) struct Tiers {
    /// By the index's number for each slot.
    by_number: Vec<u32>,
    pub count: usize,
    /// Whether an earlier tier beats a later one however their scores are scaled.
    pub are_ranked: bool,
}

pub(super) struct TierSearch {
    pub tiers: Arc<Tiers>,
    /// By tier and shard, as far as searches have come.
    cursors: Vec<ShapeCursors>,
}

impl TierBook {
    pub fn forget(&mut self) {
        if !self.by_preferences.is_empty() {
            *self = Self::default();
        }
    }

    pub fn of(&mut self, index: &Index, shape: &Shape) -> &mut TierSearch {
        if self.by_shape.len() >= SHAPES_MAX || self.by_preferences.len() >= PREFERENCES_MAX {
            self.forget();
        }
        self.by_shape.entry(shape.id).or_insert_with(|| {
            let given = shape.view().constraints;
            let tolerations = given.tolerations.iter().filter(|_| index.soft_tainted > 0);
            let key = (given.preferences.nodes.clone(), tolerations.cloned().collect());
            let tiers =
                self.by_preferences.entry(key).or_insert_with(|| Tiers::new(index, shape).into());
            TierSearch { tiers: Arc::clone(tiers), cursors: Vec::new() }
        })
    }
}

impl Tiers {
    fn new(index: &Index, shape: &Shape) -> Self {
        let grades = Vec::from_iter((0..index.numbers()).map(|number| {
            let (ask, node) = (shape.view(), index.view(index.slot_numbered(number)?).usage());
            Some((SoftTaints.score(ask, node), Reverse(PreferredNodes.score(ask, node))))
        }));
        let mut distinct = Vec::from_iter(grades.iter().flatten().copied());
        distinct.sort_unstable();
        distinct.dedup();
        let tier = |grade: &Option<_>| distinct.partition_point(|it| Some(*it) < *grade) as u32;
        Self {
            by_number: grades.iter().map(tier).collect(),
            count: distinct.len(),
            are_ranked: distinct.is_sorted_by_key(|(_, affinity)| *affinity),
        }
    }

    #[inline]
    pub fn has(&self, index: &Index, tier: usize, slot: Slot) -> bool {
        self.by_number[index.number(slot)] as usize == tier
    }
}

impl TierSearch {
    /// By load alone.
    pub fn best(
        &mut self,
        (index, tier): (&Index, usize),
        (shape, policy): (&Shape, NodePolicy),
        admits: &dyn Fn(NodeView<'_>) -> bool,
    ) -> Option<Slot> {
        let (first, need) = (tier * index.shards(), &scan::amounts(shape.request.inline()));
        self.cursors
            .resize_with(self.cursors.len().max(first + index.shards()), ShapeCursors::default);
        let is_in_tier = |slot| self.tiers.has(index, tier, slot);
        let promising = index.shards.iter().fold(0, |all, shard| all | shard.promising(need));
        let best = in_policy_order(promising, policy).find_map(|bucket| {
            let hits = index.shards.iter().zip(&mut self.cursors[first..]).filter_map(
                |(shard, cursors)| {
                    shard.best_in(bucket, (shape, need), policy, cursors, (&is_in_tier, &admits))
                },
            );
            hits.reduce(|best, hit| best.or(hit, policy))
        });
        best.map(|hit| hit.slot)
    }
}

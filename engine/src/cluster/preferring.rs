//! The best node for an ask to which not all nodes are alike.
//!
//! Labels and taints are weighed over all nodes. Scores that depend on what runs are weighed over
//! the best node of each tier and a sample of the others.

use super::search::Search;
use super::{Index, NodeView, Overlay, Slot, domain_room};
use crate::model::{Constraints, NodePolicy, NodeScore, PreferredNodes, Shape, SoftTaints, Want};

/// As many as kube-scheduler looks at in clusters of up to 200 nodes.
const SAMPLE: usize = 100;
/// A prime above any number of nodes, so that its multiples visit each node once, far apart.
const STRIDE: u64 = 2_654_435_761;

pub(crate) type Admits<'a> = &'a dyn Fn(NodeView<'_>) -> bool;

/// What an ask prefers about other tasks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leanings<'a> {
    pub scores: &'a [&'a dyn NodeScore],
    /// The nodes near tasks that it is drawn to, which a sample could miss.
    pub attractive: Option<Admits<'a>>,
}

/// In what a cluster tells nodes apart, beyond the node policy.
#[derive(Clone, Copy)]
pub(super) struct Discernment {
    has_soft_taints: bool,
    /// The position of the inline resource by which domains are packed.
    packed: Option<usize>,
}

impl Discernment {
    /// Whether more than the node policy has a say in where the shape goes.
    #[inline]
    pub fn bears_on(self, shape: &Shape) -> bool {
        let has_own = |it: &Constraints| !it.preferences.nodes.is_empty() || shape.has_scores();
        self.has_soft_taints
            || self.packs(shape)
            || shape.constraints.as_deref().is_some_and(has_own)
    }

    #[inline]
    fn packs(self, shape: &Shape) -> bool {
        self.packed.is_some_and(|at| shape.request.inline()[at] > 0)
    }
}

impl Index {
    #[inline]
    pub(super) fn discernment(&self) -> Discernment {
        let packed = (!self.levels.is_empty()).then(|| domain_room::packed_resource(self));
        Discernment { has_soft_taints: self.soft_tainted > 0, packed }
    }

    /// The first with the highest score.
    fn highest(
        &self,
        shape: &Shape,
        candidates: &[Slot],
        scores: &[&dyn NodeScore],
    ) -> Option<Slot> {
        let mut totals = vec![0.0; candidates.len()];
        for score in scores {
            let of = |slot: &Slot| score.score(shape.view(), self.view(*slot).usage());
            let all = Vec::from_iter(candidates.iter().map(of));
            let known = || all.iter().flatten().copied();
            let Some((least, most)) = known().min().zip(known().max()) else { continue };
            for (total, raw) in totals.iter_mut().zip(&all) {
                let scaled = raw.map_or(0.0, |raw| score.scale(raw, least..=most));
                *total += f64::from(score.weight()) * scaled;
            }
        }
        let best = totals.iter().zip(candidates).rev().max_by(|a, b| a.0.total_cmp(b.0));
        best.map(|(_, slot)| *slot)
    }

    /// Nodes from all over the cluster that take the shape, in the policy's order.
    fn sample(
        &self,
        (shape, policy): (&Shape, NodePolicy),
        turn: u64,
        admits: Admits<'_>,
    ) -> Vec<Slot> {
        let numbers = self.numbers() as u64;
        let scattered = (0..numbers).map(|step| (turn + step) % numbers * STRIDE % numbers);
        let slots = scattered.filter_map(|number| self.slot_numbered(number as usize));
        let takes = |slot: &Slot| self.fits(*slot, Want::plain(shape)) && admits(self.view(*slot));
        let mut sample = Vec::from_iter(slots.filter(takes).take(SAMPLE));
        sample.sort_by_cached_key(|slot| {
            let NodeView { spec, room, joined, .. } = self.view(*slot);
            let load = self.scoring.load(&room.used, &spec.capacity).to_bits();
            (if policy == NodePolicy::Fair { load } else { !load }, joined)
        });
        sample
    }
}

impl Overlay {
    /// The best node by all of the ask's preferences, and among equals by the policy.
    pub fn choose_preferred(
        &mut self,
        ask @ (shape, policy): (&Shape, NodePolicy),
        admits: Admits<'_>,
        Leanings { scores: of_tasks, attractive }: Leanings<'_>,
    ) -> Option<Slot> {
        let is_sampled = shape.has_scores() || !of_tasks.is_empty();
        let tiers = &self.tiers.of(&self.index, shape).tiers;
        let (count, is_first_best) = (tiers.count, tiers.are_ranked && !is_sampled);
        let mut found = (0..count).filter_map(|tier| self.best_in_tier(ask, tier, admits));
        if is_first_best {
            return found.next();
        }
        let mut candidates = Vec::from_iter(found);
        if is_sampled && !candidates.is_empty() {
            self.samples += SAMPLE as u64;
            candidates.extend(self.index.sample(ask, self.samples, admits));
            let Self { index: Index { shards, mix, .. }, cursors, .. } = self;
            let near = attractive.and_then(|is_near| {
                Search { shards, cursors, mix }.best(shape, policy, &|it| is_near(it) && admits(it))
            });
            candidates.extend(near.map(|hit| hit.slot));
        }
        let added = shape.hooks.iter().flat_map(|hooks| &hooks.scores).map(|score| &**score);
        let built_in: [&dyn NodeScore; 2] = [&SoftTaints, &PreferredNodes];
        let scores =
            built_in.into_iter().chain(of_tasks.iter().copied()).chain(added.map(|it| it as _));
        self.index.highest(shape, &candidates, &Vec::from_iter(scores))
    }

    fn best_in_tier(
        &mut self,
        ask @ (shape, policy): (&Shape, NodePolicy),
        tier: usize,
        admits: Admits<'_>,
    ) -> Option<Slot> {
        let Self { index, cursors, tiers, domain_room, .. } = self;
        let search = tiers.of(index, shape);
        let by_load = search.best((index, tier), ask, admits)?;
        let admits = |view: NodeView<'_>| {
            index.slot_of(view.node).is_some_and(|slot| search.tiers.has(index, tier, slot))
                && admits(view)
        };
        let better = match policy {
            _ if index.discernment().packs(shape) => {
                domain_room.least_breaking(index, shape, &admits)
            }
            NodePolicy::Defrag => {
                let search = &mut Search { shards: &index.shards, cursors, mix: &index.mix };
                search.best(shape, policy, &admits).map(|hit| hit.slot)
            }
            _ => None,
        };
        better.or(Some(by_load))
    }
}

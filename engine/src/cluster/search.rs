//! The best node for one ask among some shards, by the node policy.

use triomphe::Arc as Cow;

use super::cursors::Cursors;
use super::mix::Mix;
use super::scan::{self, Amounts, LANES};
use super::shard::{Hit, Shard};
use super::{NodeView, defrag};
use crate::model::{NodePolicy, Shape, set_bits};

pub(super) struct Search<'a> {
    pub shards: &'a [Cow<Shard>],
    /// One for each shard.
    pub cursors: &'a mut [Cursors],
    pub mix: &'a Mix,
}

impl Search<'_> {
    /// `admits` is asked only about nodes that fit.
    #[inline]
    pub fn best(
        &mut self,
        shape: &Shape,
        policy: NodePolicy,
        admits: &impl Fn(NodeView<'_>) -> bool,
    ) -> Option<Hit> {
        let ask = (shape, &scan::amounts(shape.request.inline()));
        let promising = self.shards.iter().fold(0, |all, shard| all | shard.promising(ask.1));
        if policy != NodePolicy::Defrag {
            return self.by_load(promising, ask, policy, admits);
        }
        let harmless = promising & defrag::WITHOUT_OPEN_GPU;
        self.by_load(harmless, ask, NodePolicy::BinPacking, admits)
            .or_else(|| defrag::least_loss(self, promising & !harmless, ask, admits))
    }

    #[inline]
    fn by_load(
        &mut self,
        buckets: u64,
        ask @ (shape, _): (&Shape, &Amounts),
        policy: NodePolicy,
        admits: &impl Fn(NodeView<'_>) -> bool,
    ) -> Option<Hit> {
        in_policy_order(buckets, policy).find_map(|bucket| {
            let hits = self.shards.iter().zip(&mut *self.cursors).filter_map(|(shard, cursors)| {
                shard.best_in(bucket, ask, policy, cursors.of(shape.id), (&|_| true, admits))
            });
            hits.reduce(|best, hit| best.or(hit, policy))
        })
    }
}

#[inline]
pub(super) fn in_policy_order(buckets: u64, policy: NodePolicy) -> impl Iterator<Item = usize> {
    let fullest_first = policy != NodePolicy::Fair;
    let lanes = set_bits(if fullest_first { buckets.reverse_bits() } else { buckets });
    lanes.map(move |lane| if fullest_first { LANES - 1 - lane } else { lane })
}

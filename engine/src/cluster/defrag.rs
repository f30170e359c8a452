//! The search of the node policy `defrag`: of a few nodes at each load, the one that loses least.
//!
//! Under this policy each level of load has two buckets: an even one for the nodes with no GPU to
//! offer, where nothing can be stranded, and an odd one for the rest.

use super::scan::{Amounts, LANES};
use super::search::{Search, in_policy_order};
use super::shard::Hit;
use super::{NodeView, level};
use crate::model::{GPU_POSITION, NodePolicy, Room, Shape};

/// The even buckets, as bits.
pub(super) const WITHOUT_OPEN_GPU: u64 = 0x5555_5555_5555_5555;

const EMPTY_GPU_NODES: usize = 1;

/// Nodes that are scored in one bucket. On the openb trace, scoring all gains under half a point.
const CANDIDATES: usize = 2;

/// More of the empty nodes are scored, since they are many and differ in model and size.
const EMPTY_CANDIDATES: usize = 8;

#[inline]
pub(super) fn bucket(room: &Room, load: f32, open: &Amounts) -> usize {
    const TOP: usize = LANES / 2 - 1;
    // GPUs need not count in the load, but a node that runs GPU work is not empty.
    let lowest = usize::from(room.used.gpu() > 0);
    let level = level(load, TOP).max(lowest);
    2 * level + usize::from(open[GPU_POSITION] > 0.0)
}

/// Finds a node in `buckets` if any fits. Of two that lose the same, the more loaded wins.
pub(super) fn least_loss(
    search: &mut Search<'_>,
    buckets: u64,
    (shape, need): (&Shape, &Amounts),
    admits: &impl Fn(NodeView<'_>) -> bool,
) -> Option<Hit> {
    let mut best = None::<(u32, Hit)>;
    for bucket in in_policy_order(buckets, NodePolicy::Defrag) {
        let mut wanted = if bucket == EMPTY_GPU_NODES { EMPTY_CANDIDATES } else { CANDIDATES };
        for (shard, cursors) in search.shards.iter().zip(&mut *search.cursors) {
            shard.fits_in(bucket, (shape, need), cursors.of(shape.id), |hit| {
                let view = shard.view(hit.slot.row);
                if !admits(view) {
                    return true;
                }
                let loss = search.mix.loss(view, shape);
                let wins = |(least, other): (u32, Hit)| {
                    loss < least || (loss == least && hit.beats(&other, NodePolicy::Defrag))
                };
                if best.is_none_or(wins) {
                    best = Some((loss, hit));
                }
                wanted -= 1;
                wanted > 0
            });
            if wanted == 0 {
                break;
            }
        }
        if matches!(best, Some((0, _))) {
            break;
        }
    }
    best.map(|(_, hit)| hit)
}

//! Free room by domain. It is counted once, and then follows the nodes that change.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::{DomainId, DomainTree, Index, NodeView, Slot};
use crate::model::{GPU_POSITION, Shape, Want, seats};

/// Each takes 8 bytes for every node.
const TALLIES_MAX: usize = 32;
const CPU_POSITION: usize = 0;

#[derive(Default)]
pub(super) struct DomainRoom {
    /// The one that was read last is last.
    tallies: Vec<Tally>,
    changed: Vec<Slot>,
}

pub(super) enum Measure {
    /// How many of this shape fit in open room.
    Seats(Arc<Shape>),
    /// Of the inline resource at this position.
    Free(usize),
    /// 1 for each node that uses some of it.
    Busy(usize),
}

struct Tally {
    tree: Arc<DomainTree>,
    measure: Measure,
    by_domain: Vec<u64>,
    /// How much of `changed` it has followed.
    followed: usize,
}

impl Measure {
    fn of(&self, NodeView { spec, room, .. }: NodeView<'_>) -> u64 {
        match *self {
            Self::Seats(ref shape) => seats(spec, room, Want::plain(shape)),
            // Bounded, so that no sum overflows.
            Self::Free(at) => {
                (spec.capacity.inline()[at] - room.used.inline()[at]).clamp(0, 1 << 40) as u64
            }
            Self::Busy(at) => (room.used.inline()[at] > 0).into(),
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Seats(one), Self::Seats(other)) => one.id == other.id,
            (Self::Free(one), Self::Free(other)) | (Self::Busy(one), Self::Busy(other)) => {
                one == other
            }
            _ => false,
        }
    }
}

impl DomainRoom {
    #[inline]
    pub fn note_change(&mut self, slot: Slot) {
        if let Some(latest) = self.tallies.last() {
            self.changed.push(slot);
            // By now counting afresh costs less than the changes have.
            if self.changed.len() > 8 * latest.by_domain.len() {
                self.forget();
            }
        }
    }

    pub fn forget(&mut self) {
        self.tallies.clear();
        self.changed.clear();
    }

    /// By domain.
    pub fn read(&mut self, index: &Index, tree: &Arc<DomainTree>, measure: Measure) -> &[u64] {
        let is_it = |it: &Tally| Arc::ptr_eq(&it.tree, tree) && it.measure.is(&measure);
        let known = self.tallies.iter().position(is_it).map(|at| self.tallies.remove(at));
        let mut tally = known.unwrap_or_else(|| {
            let by_domain = vec![0; tree.len()];
            let mut new =
                Tally { tree: Arc::clone(tree), measure, by_domain, followed: self.changed.len() };
            new.follow(index, tree.slots(DomainTree::CLUSTER));
            new
        });
        let followed = std::mem::replace(&mut tally.followed, self.changed.len());
        tally.follow(index, &self.changed[followed..]);
        if self.tallies.len() == TALLIES_MAX {
            self.tallies.remove(0);
        }
        self.tallies.push(tally);
        &self.tallies[self.tallies.len() - 1].by_domain
    }

    /// The fullest node that takes an ask, in the fullest domain, and in a whole one only at last.
    pub fn least_breaking(
        &mut self,
        index: &Index,
        shape: &Shape,
        admits: &dyn Fn(NodeView<'_>) -> bool,
    ) -> Option<Slot> {
        let (tree, at) = (index.domains(&index.levels), packed_resource(index));
        self.read(index, &tree, Measure::Free(at));
        self.read(index, &tree, Measure::Busy(at));
        let [free, busy] = self.tallies.last_chunk()?.each_ref().map(|it| &it.by_domain);
        // A last level of host names would say nothing about the network.
        let count = |depth| tree.below(DomainTree::CLUSTER, depth).len();
        let depth = (1..tree.node_depth()).rev().find(|it| count(*it) < index.len()).unwrap_or(1);
        let is_whole = |it: DomainId| busy[it] == 0 && tree.is_labelled(it);
        let roomy = |it: &DomainId| free[*it] >= shape.request.inline()[at] as u64;
        let rank = |it| Reverse((is_whole(it), is_whole(tree.parent(it)), free[it], it));
        let domains = tree.below(DomainTree::CLUSTER, depth).filter(roomy);
        let mut domains = BinaryHeap::from_iter(domains.map(rank));
        std::iter::from_fn(|| domains.pop()).find_map(|Reverse((.., domain))| {
            let mut nodes = Vec::from_iter(tree.below(domain, tree.node_depth()).filter(roomy));
            nodes.sort_by_key(|node| free[*node]);
            let takes =
                |slot: &Slot| index.fits(*slot, Want::plain(shape)) && admits(index.view(*slot));
            nodes.into_iter().map(|node| tree.slot(node)).find(takes)
        })
    }
}

/// The position of the inline resource whose use breaks a domain.
#[inline]
pub(super) fn packed_resource(index: &Index) -> usize {
    if index.total.gpu() > 0 { GPU_POSITION } else { CPU_POSITION }
}

impl Tally {
    fn follow(&mut self, index: &Index, nodes: &[Slot]) {
        for slot in nodes {
            let node = self.tree.node(*slot);
            let (old, new) = (self.by_domain[node], self.measure.of(index.view(*slot)));
            for domain in self.tree.lineage(node).take_while(|_| old != new) {
                self.by_domain[domain] = self.by_domain[domain] - old + new;
            }
        }
    }
}

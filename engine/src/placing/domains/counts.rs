//! Chooses domains by how many seats each has.

use std::cmp::Reverse;

use crate::cluster::{DomainId, DomainTree};
use crate::model::Depths;

pub(super) struct SeatCounts<'t> {
    tree: &'t DomainTree,
    by_domain: Vec<u64>,
    depths: Depths,
}

impl<'t> SeatCounts<'t> {
    pub fn new(tree: &'t DomainTree, by_domain: &[u64]) -> Self {
        Self { tree, by_domain: by_domain.to_vec(), depths: Depths::default() }
    }

    pub fn of(&self, domain: DomainId) -> usize {
        self.by_domain[domain] as usize
    }

    /// Only before [`under`](Self::under).
    pub fn correct(&mut self, node: DomainId, seats: u64) {
        let old = self.by_domain[node];
        for domain in self.tree.lineage(node).take_while(|_| old != seats) {
            self.by_domain[domain] = self.by_domain[domain] - old + seats;
        }
    }

    /// Counts only whole slices, and only on nodes that have the labels.
    pub fn under(mut self, mut depths: Depths) -> Self {
        if depths.slices > 0 {
            depths.preferred = depths.preferred.min(depths.slices);
        }
        let (tree, deepest) = (self.tree, depths.binding().max(depths.preferred));
        let size = depths.slice_size as u64;
        for domain in tree.below(DomainTree::CLUSTER, deepest) {
            let seats = &mut self.by_domain[domain];
            *seats = if tree.is_labelled(domain) { *seats / size * size } else { 0 };
        }
        for domain in (0..tree.below(DomainTree::CLUSTER, deepest).start).rev() {
            self.by_domain[domain] = self.by_domain[tree.children(domain)].iter().sum();
        }
        Self { depths, ..self }
    }

    /// The domains in which `count` members may lie, the best first: those where they take the
    /// fewest preferred domains, then the narrowest, then the tightest.
    pub fn candidates(&self, scope: DomainId, count: usize) -> impl Iterator<Item = DomainId> {
        let widest = self.depths.required.max(self.tree.depth(scope));
        let narrowest = self.depths.preferred.max(widest);
        [narrowest..narrowest + 1, widest..narrowest].into_iter().flat_map(move |depths| {
            let all =
                depths.flat_map(|depth| self.tree.below(scope, depth).map(move |it| (depth, it)));
            let ranked = all.filter(|(_, it)| self.of(*it) >= count).map(|(depth, it)| {
                let spanned =
                    if depth < narrowest { self.shares(it, narrowest, count).len() } else { 1 };
                Reverse((spanned, Reverse(depth), self.of(it), self.of(self.tree.parent(it)), it))
            });
            let mut ranked = std::collections::BinaryHeap::from_iter(ranked);
            std::iter::from_fn(move || ranked.pop().map(|Reverse((.., domain))| domain))
        })
    }

    /// A node for each of `count` members, in a domain that holds them. Neighbours lie together.
    pub fn spread(&self, domain: DomainId, count: usize, nodes: &mut Vec<DomainId>) {
        match self.tree.depth(domain) {
            depth if depth == self.tree.node_depth() => nodes.resize(nodes.len() + count, domain),
            depth => {
                let shares = self.shares(domain, self.depths.preferred.max(depth + 1), count);
                shares.into_iter().for_each(|(part, count)| self.spread(part, count, nodes));
            }
        }
    }

    /// The fewest domains of a depth that hold them: the roomiest, and for the rest the tightest.
    fn shares(&self, domain: DomainId, depth: usize, mut count: usize) -> Vec<(DomainId, usize)> {
        let mut parts =
            Vec::from_iter(self.tree.below(domain, depth).filter(|it| self.of(*it) > 0));
        parts.sort_by_key(|it| Reverse(self.of(*it)));
        let mut shares = Vec::<(DomainId, usize)>::new();
        while let Some(roomiest) = parts.get(shares.len()).filter(|it| self.of(**it) < count) {
            shares.push((*roomiest, self.of(*roomiest)));
            count -= self.of(*roomiest);
        }
        let near = shares.last().map(|(it, _)| self.tree.parent(*it));
        let enough = parts[shares.len()..].iter().take_while(|it| self.of(**it) >= count);
        let last = enough.min_by_key(|it| (Some(self.tree.parent(**it)) != near, self.of(**it)));
        shares.extend(last.map(|it| (*it, count)));
        shares.sort_unstable();
        shares
    }
}

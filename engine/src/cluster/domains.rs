//! The nodes as a tree of domains.
//!
//! Domains are numbered depth by depth, so those of one depth below any domain are a range. The
//! whole cluster is the first, and the nodes themselves are the deepest.

use std::ops::Range;
use std::sync::Arc;

use arc_swap::ArcSwap;

use super::{Index, Slot};
use crate::model::Name;

pub(crate) type DomainId = usize;

/// Gangs can name any number of hierarchies, and each costs memory for every node.
const TREES_MAX: usize = 8;

pub(crate) struct DomainTree {
    levels: Vec<Name>,
    domains: Vec<Domain>,
    /// The first domain of each depth, and one past the last.
    starts: Vec<DomainId>,
    /// In the order of their domains.
    nodes: Vec<Slot>,
    /// By the index's number for each slot.
    by_number: Vec<u32>,
    shards: usize,
}

struct Domain {
    /// Its label's value. `None` gathers the nodes that lack this label or a wider one.
    name: Option<Name>,
    parent: u32,
    children: Range<u32>,
}

/// One domain of one tree.
#[derive(Clone)]
pub(crate) struct DomainRef(pub Arc<DomainTree>, pub DomainId);

/// The trees that have been built since a node last came, went or was relabelled.
#[derive(Clone, Default)]
pub(super) struct DomainTrees(Arc<ArcSwap<Vec<Arc<DomainTree>>>>);

impl DomainTrees {
    pub fn forget(&mut self) {
        if Arc::strong_count(&self.0) > 1 || !self.0.load().is_empty() {
            *self = Self::default();
        }
    }
}

impl Index {
    pub fn domains(&self, levels: &[Name]) -> Arc<DomainTree> {
        let known = self.trees.0.load();
        known.iter().find(|tree| tree.levels == levels).cloned().unwrap_or_else(|| {
            let tree = Arc::new(DomainTree::new(self, levels));
            let kept = [&tree].into_iter().chain(known.iter()).take(TREES_MAX);
            self.trees.0.store(Arc::new(kept.cloned().collect()));
            tree
        })
    }
}

impl DomainTree {
    pub const CLUSTER: DomainId = 0;

    fn new(index: &Index, levels: &[Name]) -> Self {
        let mut rows = Vec::from_iter(index.names.values().map(|slot| {
            let view = index.view(*slot);
            let path = Vec::from_iter(levels.iter().map_while(|it| view.spec.labels.get(it)));
            (path, view.joined, *slot)
        }));
        rows.sort_unstable();
        let mut domains = vec![Domain { name: Some(Name::default()), parent: 0, children: 0..0 }];
        let (mut starts, mut above) = (vec![0], vec![&rows[..]]);
        for level in 0..=levels.len() {
            let (first_parent, mut below) = (starts[level], Vec::new());
            starts.push(domains.len());
            for (parent, rows) in (first_parent..).zip(above) {
                let first = domains.len() as u32;
                let is_node = level == levels.len();
                for part in rows.chunk_by(|a, b| !is_node && a.0.get(level) == b.0.get(level)) {
                    let name = part[0].0.get(level).map(|name| (*name).clone());
                    domains.push(Domain { name, parent: parent as u32, children: 0..0 });
                    below.push(part);
                }
                domains[parent].children = first..domains.len() as u32;
            }
            above = below;
        }
        let (nodes, mut by_number) = (Vec::from_iter(rows.iter().map(|row| row.2)), Vec::new());
        for (id, slot) in (starts[levels.len() + 1]..).zip(&nodes) {
            by_number.resize(by_number.len().max(index.number(*slot) + 1), 0);
            by_number[index.number(*slot)] = id as u32;
        }
        starts.push(domains.len());
        Self { levels: levels.to_vec(), domains, starts, nodes, by_number, shards: index.shards() }
    }

    pub fn len(&self) -> usize {
        self.domains.len()
    }

    pub fn node_depth(&self) -> usize {
        self.levels.len() + 1
    }

    pub fn depth(&self, domain: DomainId) -> usize {
        self.starts.partition_point(|start| *start <= domain) - 1
    }

    /// The label of a depth. The whole cluster has none.
    pub fn level(&self, depth: usize) -> Option<&Name> {
        self.levels.get(depth.checked_sub(1)?)
    }

    pub fn is_labelled(&self, domain: DomainId) -> bool {
        self.domains[domain].name.is_some()
    }

    pub fn parent(&self, domain: DomainId) -> DomainId {
        self.domains[domain].parent as usize
    }

    pub fn children(&self, domain: DomainId) -> Range<DomainId> {
        let Range { start, end } = self.domains[domain].children;
        start as usize..end as usize
    }

    /// The domain and those above it, from the narrowest.
    pub fn lineage(&self, domain: DomainId) -> impl Iterator<Item = DomainId> {
        std::iter::successors(Some(domain), |it| (*it != Self::CLUSTER).then(|| self.parent(*it)))
    }

    /// The domain of this depth that has the given one, or that itself if it is no deeper.
    pub fn above(&self, domain: DomainId, depth: usize) -> DomainId {
        self.lineage(domain).find(|it| *it < self.starts[depth + 1]).unwrap_or(Self::CLUSTER)
    }

    /// The domains of this depth within the given one, or that itself if it is no wider.
    pub fn below(&self, domain: DomainId, depth: usize) -> Range<DomainId> {
        (self.depth(domain)..depth).fold(domain..domain + 1, |all, _| match all.is_empty() {
            true => all,
            false => self.children(all.start).start..self.children(all.end - 1).end,
        })
    }

    pub fn contains(&self, outer: DomainId, inner: DomainId) -> bool {
        self.lineage(inner).any(|it| it == outer)
    }

    pub fn node(&self, slot: Slot) -> DomainId {
        self.by_number[slot.number(self.shards)] as usize
    }

    pub fn slot(&self, node: DomainId) -> Slot {
        self.nodes[node - self.starts[self.node_depth()]]
    }

    pub fn slots(&self, domain: DomainId) -> &[Slot] {
        let (Range { start, end }, first) =
            (self.below(domain, self.node_depth()), self.starts[self.node_depth()]);
        &self.nodes[start - first..end - first]
    }

    /// Its labels' values, with slashes.
    pub fn path(&self, domain: DomainId) -> Name {
        let names = self.lineage(domain).filter_map(|it| self.domains[it].name.as_deref());
        let names = Vec::from_iter(names);
        Vec::from_iter(names.into_iter().rev().skip(1)).join("/").into()
    }
}

impl DomainRef {
    pub fn slots(&self) -> &[Slot] {
        self.0.slots(self.1)
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.0.contains(self.1, self.0.node(slot))
    }
}

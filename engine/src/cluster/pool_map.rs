//! In which pools a demand could run, and what it would be charged there.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::Index;
use crate::demand::Demand;
use crate::model::{Pools, Resources, Shape, ShapeId, could_hold};

/// Past this many shapes it starts afresh, as most of them will have gone.
const SHAPES_MAX: usize = 4096;

/// It holds for one layout of the cluster.
#[derive(Default)]
pub(crate) struct PoolMap(Mutex<HashMap<ShapeId, Arc<[Pools]>>>);

/// One way to spread a demand over pools, in which equal asks stay together.
#[derive(Clone)]
pub(crate) struct Destination {
    /// Empty if any node will do.
    by_shape: Vec<(ShapeId, Pools)>,
    /// What the whole demand is charged.
    pub charge: Resources,
}

impl Destination {
    /// For a demand on which no pool's limit or guarantee bears.
    pub fn anywhere(demand: &Demand) -> Self {
        Self { by_shape: Vec::new(), charge: demand.total().clone() }
    }

    pub fn is_anywhere(&self) -> bool {
        self.by_shape.is_empty()
    }

    pub fn admits(&self, shape: &Shape, pools: &Pools) -> bool {
        self.by_shape
            .iter()
            .all(|(id, own)| *id != shape.id || own.charges_like(pools, &shape.request))
    }
}

impl PoolMap {
    /// What a demand is charged wherever it runs.
    pub fn least_charge(&self, index: &Index, demand: &Demand) -> Resources {
        let least = demand.groups().into_iter().map(|(shape, asks)| {
            let all = times(shape, asks.len());
            self.choices(index, shape)
                .iter()
                .map(|pools| pools.charge(&all))
                .reduce(|a, b| a.min(&b))
                .unwrap_or(all)
        });
        least.fold(Resources::new(), |sum, part| sum.plus(&part))
    }

    /// One for each set of pools that some of its asks could use. The others go to their first.
    pub fn destinations(&self, index: &Index, demand: &Demand) -> Vec<Destination> {
        let groups = Vec::from_iter(
            demand
                .groups()
                .into_iter()
                .map(|(shape, asks)| (shape, asks.len(), self.choices(index, shape))),
        );
        let mut found = Vec::<Destination>::new();
        for target in groups.iter().flat_map(|(.., choices)| choices.iter()) {
            let mut next = Destination::anywhere(demand);
            for (shape, count, choices) in &groups {
                let pools = choices
                    .iter()
                    .find(|it| it.charges_like(target, &shape.request))
                    .or(choices.first());
                pools.inspect(|pools| pools.add_to(&mut next.charge, &times(shape, *count)));
                next.by_shape.extend(pools.map(|pools| (shape.id, pools.clone())));
            }
            found.extend(found.iter().all(|known| known.charge != next.charge).then_some(next));
        }
        found
    }

    /// The pools of the nodes that could hold the shape, one for each charge that they come to.
    fn choices(&self, index: &Index, shape: &Shape) -> Arc<[Pools]> {
        let mut known = self.0.lock().expect("another explanation panicked");
        if known.len() >= SHAPES_MAX {
            known.clear();
        }
        let find = || {
            let mut found = Vec::<Pools>::new();
            for node in index.views().map(|view| view.spec) {
                if !found.iter().any(|it| it.charges_like(&node.pools, &shape.request))
                    && could_hold(node, shape)
                {
                    found.push(node.pools.clone());
                }
            }
            found.sort_by(|one, other| one.names().cmp(other.names()));
            found.into()
        };
        Arc::clone(known.entry(shape.id).or_insert_with(find))
    }
}

fn times(shape: &Shape, count: usize) -> Resources {
    shape.request.iter().map(|(name, amount)| (name, amount.saturating_mul(count as i64))).collect()
}

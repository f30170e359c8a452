//! Which pools a node is in, and which resources are counted in each.

use std::collections::BTreeSet;

use dashmap::DashMap;

use crate::model::{Config, Labels, Name, Pool, Pools, Resources};

#[derive(Default)]
pub(crate) struct PoolTable {
    pools: Vec<Pool>,
    /// GPUs, and whatever else a quota has named. A name stays as long as its pool, so no limit is
    /// ever without its count during a reload.
    metered: BTreeSet<Name>,
    /// Nodes of the same pools share one value, so that comparing two is mostly comparing addresses.
    known: DashMap<Vec<Name>, Pools>,
}

impl PoolTable {
    /// The table for a new configuration, if that differs.
    pub fn following(&self, config: &Config) -> Option<Self> {
        let has_pool = |name: &&Name| {
            config.pools.iter().any(|pool| Pool::split(name).is_some_and(|(_, it)| pool.name == it))
        };
        let mut metered = config.pooled_names();
        metered.extend(
            config
                .pools
                .iter()
                .map(|pool| Name::from(format_args!("{}@{}", Resources::GPU, pool.name))),
        );
        metered.extend(self.metered.iter().filter(has_pool).cloned());
        ((&config.pools, &metered) != (&self.pools, &self.metered)).then(|| Self {
            pools: config.pools.clone(),
            metered,
            known: DashMap::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.pools.is_empty()
    }

    pub fn meters(&self, name: &str) -> bool {
        self.metered.contains(name)
    }

    pub fn pools_of(&self, labels: &Labels) -> Pools {
        let names = Vec::from_iter(
            self.pools.iter().filter(|pool| pool.has(labels)).map(|pool| pool.name.clone()),
        );
        if names.is_empty() {
            return Pools::default();
        }
        let meter = |name: &Name| {
            let (resource, _) =
                Pool::split(name).filter(|(_, pool)| names.iter().any(|own| own == pool))?;
            Some((resource.into(), name.clone()))
        };
        let new = || Pools::new(names.clone(), self.metered.iter().filter_map(meter).collect());
        self.known.entry(names.clone()).or_insert_with(new).clone()
    }
}

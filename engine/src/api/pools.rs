use std::sync::Arc;

use super::{Engine, NodeHandle};
use crate::model::{Config, NodeUpdate};
use crate::round::Planner;
use crate::sync::lock;

impl Engine {
    /// Moves the nodes, and what runs on them, to the pools of a configuration before its limits
    /// apply. No round runs until the result is dropped.
    pub(super) fn follow_pools(&self, config: &Config) -> Option<impl Sized + use<'_>> {
        self.shared.pools.load().following(config)?;
        let mut planner = lock(&self.planner);
        let table = self.shared.pools.load().following(config)?;
        self.shared.journals.has_pools.set(true);
        self.shared.pools.store(Arc::new(table));
        let mut nodes = Vec::from_iter(self.shared.nodes.iter().map(|node| Arc::clone(&node)));
        nodes.sort_unstable_by_key(|node| node.id);
        // Only a node that is leaving refuses.
        nodes
            .into_iter()
            .for_each(|node| _ = self.update_node(&NodeHandle(node), NodeUpdate::default()));
        // Another planner's commit may still hold asks that it has charged in the old pools.
        while self.shared.journals.proposals_undone().is_none() {
            std::thread::yield_now();
        }
        self.with_planner(&mut planner, Planner::catch_up);
        Some(planner)
    }
}

use longshore_engine::Pool;

use crate::cluster::{Cluster, Queue};

const QUEUES_MAX: usize = 1000;
const RESOURCES_MAX: usize = 16;

/// The queues and resources that get series of their own.
pub(super) struct Scope {
    /// Configured ones before those that placement has created.
    pub queues: Vec<Queue>,
    pub queues_left_out: usize,
    /// Those that nodes have or a configured queue limits. An ask can name anything, so asks add none.
    pub resources: Vec<String>,
}

impl Scope {
    pub fn of(cluster: &Cluster<'_>) -> Self {
        let mut queues = cluster.queues().all;
        queues.sort_by_key(|queue| queue.settings.is_created());
        let queues_left_out = queues.len().saturating_sub(QUEUES_MAX);
        queues.truncate(QUEUES_MAX);
        // The root comes first, and its maximum is the cluster.
        let configured = queues.iter().filter(|queue| !queue.settings.is_created());
        let limited = configured
            .flat_map(|queue| queue.limits.max.iter().chain(queue.limits.guaranteed.iter()));
        let mut resources = Vec::new();
        for (name, _) in limited.filter(|(name, _)| Pool::split(name).is_none()) {
            if resources.len() < RESOURCES_MAX && !resources.iter().any(|known| known == name) {
                resources.push(name.to_owned());
            }
        }
        Self { queues, queues_left_out, resources }
    }
}

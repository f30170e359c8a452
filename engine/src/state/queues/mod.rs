//! The live queue tree: the configuration with inheritance applied, plus the queues that placement
//! has created and those that are draining. It is an immutable value, replaced whole.

mod limits;
mod placement;
mod tree;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use placement::place;
pub(crate) use tree::QueueTree;

use crate::model::{
    Acl, AppOrder, Limit, Name, PreemptionPolicy, QueueProperties, QueueTemplate, Quota,
};
use crate::sync::{AtomicU64, Ordering};

pub(crate) const ROOT: &str = "root";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Configured,
    /// By a placement rule. Removed when it is empty.
    Created,
    /// No longer configured. It takes no new app, and is removed when it is empty.
    Draining,
}

#[derive(Clone)]
pub(crate) struct Queue {
    /// In lower case.
    pub path: Name,
    /// Breaks ties among siblings: file order, then order of creation.
    pub position: u64,
    pub origin: Origin,
    pub is_leaf: bool,
    pub max: Quota,
    /// Whether `max` follows the size of the cluster.
    pub is_fraction: bool,
    pub guaranteed: Quota,
    pub max_applications: Option<u64>,
    /// With what it inherits filled in.
    pub properties: QueueProperties,
    pub template: Option<Arc<QueueTemplate>>,
    /// What apps' namespaces have set on a created leaf. It outlasts reloads.
    pub overrides: Option<Arc<QueueTemplate>>,
    pub acls: [Acl; 2],
    pub limits: Vec<Limit>,
    pub occupancy: Arc<Occupancy>,
}

impl Queue {
    pub fn parent_path(&self) -> Option<&str> {
        parent_of(&self.path)
    }

    /// Whether it goes when it is empty.
    pub fn is_temporary(&self) -> bool {
        self.origin != Origin::Configured
    }

    pub fn app_order(&self) -> AppOrder {
        self.properties.app_order.unwrap_or_default()
    }

    pub fn sorts_by_priority(&self) -> bool {
        self.properties.sort_by_priority.unwrap_or(true)
    }

    pub fn preemption_policy(&self) -> PreemptionPolicy {
        self.properties.preemption_policy.unwrap_or_default()
    }

    pub fn preemption_delay(&self) -> Duration {
        self.properties.preemption_delay.unwrap_or(Duration::from_secs(30))
    }

    pub fn min_run_time(&self) -> Duration {
        self.properties.min_run_time.unwrap_or_default()
    }

    pub fn half_life(&self) -> Option<Duration> {
        self.properties.half_life.filter(|span| !span.is_zero())
    }

    pub fn is_paused(&self) -> bool {
        self.properties.paused.unwrap_or(false)
    }

    pub fn preempts_by_priority(&self) -> bool {
        self.properties.preempt_by_priority.unwrap_or(false)
    }

    /// The priority that it shows its parent when the highest below it is `priority`.
    pub fn shown_priority(&self, priority: i32) -> i32 {
        let QueueProperties { priority_fence, priority_offset, .. } = self.properties;
        if priority_fence { priority_offset } else { priority.saturating_add(priority_offset) }
    }
}

fn parent_of(path: &str) -> Option<&str> {
    path.rsplit_once('.').map(|(parent, _)| parent)
}

/// How many apps are in a queue. An app enters under the directory's lock and leaves without it.
pub(crate) struct Occupancy(AtomicU64);

impl Occupancy {
    fn new() -> Arc<Self> {
        Arc::new(Self(AtomicU64::new(0)))
    }

    pub fn enter(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn leave(&self) {
        // Release: `queue_removed` must follow the app's last event.
        self.0.fetch_sub(1, Ordering::Release);
    }

    fn is_empty(&self) -> bool {
        self.0.load(Ordering::Acquire) == 0
    }
}

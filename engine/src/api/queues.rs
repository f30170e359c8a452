//! The queues as they are now, for those who display them.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use crate::model::{
    AppOrder, Config, Name, PreemptionPolicy, QueueLimits, QueueProperties, QueueTemplate,
};
use crate::state::queues::{Origin, Queue};

/// One queue's settings at one instant, with what it inherits filled in.
#[derive(Clone)]
pub struct QueueView(Arc<Queue>);

impl Engine {
    /// The configuration in force. Lock-free.
    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.shared.tree.load().config)
    }

    /// Every queue, created and draining ones too. Parents come first. Lock-free.
    pub fn queues(&self) -> Vec<QueueView> {
        self.shared.tree.load_full().iter().cloned().map(QueueView).collect()
    }
}

impl QueueView {
    /// Its full path, in lower case.
    pub fn path(&self) -> &Name {
        &self.0.path
    }

    /// Its parent's path. The root has none.
    pub fn parent(&self) -> Option<&str> {
        self.0.parent_path()
    }

    /// Whether it takes apps.
    pub fn is_leaf(&self) -> bool {
        self.0.is_leaf
    }

    /// Whether a placement rule made it.
    pub fn is_created(&self) -> bool {
        self.0.origin == Origin::Created
    }

    /// Whether it is no longer configured, and goes when it is empty.
    pub fn is_draining(&self) -> bool {
        self.0.origin == Origin::Draining
    }

    /// The limits that it sets itself.
    pub fn limits(&self) -> QueueLimits {
        self.0.announced()
    }

    /// Its own properties and those that it inherits.
    pub fn properties(&self) -> &QueueProperties {
        &self.0.properties
    }

    /// The settings of the leaves that placement creates below it.
    pub fn template(&self) -> Option<&QueueTemplate> {
        self.0.template.as_deref()
    }

    /// The order of its apps.
    pub fn app_order(&self) -> AppOrder {
        self.0.app_order()
    }

    /// Whether priority comes before that order.
    pub fn sorts_by_priority(&self) -> bool {
        self.0.sorts_by_priority()
    }

    /// Its part in preemption.
    pub fn preemption_policy(&self) -> PreemptionPolicy {
        self.0.preemption_policy()
    }

    /// How long its asks wait before they preempt.
    pub fn preemption_delay(&self) -> Duration {
        self.0.preemption_delay()
    }

    /// The priority that it shows its parent when the highest below it is `priority`.
    pub fn shown_priority(&self, priority: i32) -> i32 {
        self.0.shown_priority(priority)
    }
}

impl std::fmt::Debug for QueueView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("QueueView").field(self.path()).finish()
    }
}

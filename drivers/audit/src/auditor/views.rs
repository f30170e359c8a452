//! Read access to the books.

use longshore_engine::{AppState, Name};

use super::Auditor;

/// A live app, as the events describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AppView {
    /// The state last announced.
    pub state: AppState,
    /// The full path of its queue.
    pub queue: Name,
    /// Real asks that are placed.
    pub running: u64,
    /// Real asks that wait.
    pub pending: u64,
    /// Placeholders that are placed.
    pub placeholders: u64,
}

/// Where a live ask or a placed placeholder is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AskView {
    /// It waits, with or without a reservation.
    Pending,
    /// It holds room on this node, as a victim does until it is released.
    Placed(Name),
}

impl Auditor {
    /// An app, unless it has ended or was never added.
    pub fn app(&self, app: &str) -> Option<AppView> {
        self.apps.get(app).map(|app| AppView {
            state: app.state,
            queue: self.cluster.queues.path(app.queue).clone(),
            running: app.running,
            pending: app.pending,
            placeholders: app.placeholders,
        })
    }

    /// An ask, unless it has ended or was never added.
    pub fn ask(&self, app: &str, ask: &str) -> Option<AskView> {
        Some(match &self.apps.get(app)?.asks.get(ask)?.allocation {
            Some(allocation) => AskView::Placed(allocation.node.name.clone()),
            None => AskView::Pending,
        })
    }

    /// What a queue's subtree holds, placeholders included, in the stored units of
    /// [`Resources`](longshore_engine::Resources). `None` if no queue has exactly this path.
    pub fn queue_allocated(&self, path: &str, resource: &str) -> Option<i128> {
        self.cluster.queues.allocated(path, resource)
    }

    /// What a node holds, with placeholders but without foreign tasks, in the same units.
    /// `None` if the node is not live.
    pub fn node_allocated(&self, node: &str, resource: &str) -> Option<i128> {
        self.cluster.nodes.get(node).map(|node| node.allocated.get(resource))
    }

    /// Whether no app is live, and so no ask, reservation or allocation. Nodes, their foreign tasks
    /// and queues may remain.
    pub fn is_empty(&self) -> bool {
        self.apps.is_empty()
    }
}

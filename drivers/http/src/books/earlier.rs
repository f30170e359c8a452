//! What the last engine held. The next one announces all that again, and it must not count twice.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use longshore_engine::{AppState, EventKind, Name};

use super::{App, Moment, Nodes};

/// By then the next engine has announced all that it found, and has resumed any eviction.
const KEPT_FOR: Duration = Duration::from_mins(2);

#[derive(Default)]
pub(super) struct Earlier {
    apps: HashMap<Name, Box<App>>,
    nodes: Nodes,
    /// Asks that have ended since, and whose names are free again.
    settled: HashSet<(Name, Name)>,
    ended: Moment,
    /// The time of the next engine's first event, once its clock was set.
    since: Option<Moment>,
}

impl Earlier {
    pub fn new(apps: HashMap<Name, Box<App>>, nodes: Nodes, ended: Moment) -> Self {
        Self { apps, nodes, ended, ..Self::default() }
    }

    pub fn app(&self, id: &str) -> Option<&App> {
        self.apps.get(id).map(Box::as_ref)
    }

    /// Whether the last engine has said the same.
    pub fn repeats(&mut self, event: &EventKind, now: Moment) -> bool {
        if self.apps.is_empty() && self.nodes.len() == 0 {
            return false;
        }
        if now >= self.ended && now.since(*self.since.get_or_insert(now)) > KEPT_FOR {
            *self = Self::default();
        }
        let known = |app: &Name, ask: &Name| {
            let is_settled = self.settled.contains(&(app.clone(), ask.clone()));
            self.apps.get(app)?.asks.get(ask).filter(|_| !is_settled)
        };
        match event {
            EventKind::NodeAdded { node, .. } => self.nodes.get(node).is_some(),
            EventKind::ForeignAdded { node, name, .. } => {
                self.nodes.get(node).is_some_and(|node| node.foreign.contains_key(name))
            }
            EventKind::AppAdded { app, .. } => self.apps.contains_key(app),
            EventKind::AppState { app, state: AppState::Completed | AppState::Failed, .. }
            | EventKind::AppRemoved { app, .. } => {
                self.apps.remove(app);
                false
            }
            EventKind::AppState { app, state, .. } => {
                self.app(app).is_some_and(|app| app.states.iter().any(|(_, own)| own == state))
            }
            EventKind::AskAdded { app, ask, .. } => known(app, ask).is_some(),
            EventKind::Allocated { app, ask, .. } => {
                known(app, ask).is_some_and(|it| it.seat.is_some())
            }
            EventKind::Preempting { app, ask, .. } => {
                known(app, ask).is_some_and(|it| it.is_preempted)
            }
            EventKind::Released { app, ask, .. } | EventKind::AskRemoved { app, ask, .. } => {
                self.settled.insert((app.clone(), ask.clone()));
                false
            }
            _ => false,
        }
    }
}

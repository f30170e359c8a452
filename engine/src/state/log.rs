//! Entries of the event log. The commonest name their records, and become events when taken.

use super::{Ask, Asks};
use crate::model::{EventKind, Name, ReleaseReason, Time};
use crate::sync::prefetch;

/// Events that enter the log with one compare-and-swap.
pub(crate) struct LogEntry {
    pub t: Time,
    pub events: Events,
}

pub(crate) enum Events {
    /// Those from `whole_from` on happened as one, and are not merely logged together.
    Listed { events: Vec<EventKind>, whole_from: Option<usize> },
    /// Asks were submitted.
    Added(Asks),
    /// An ask ended, on this node or while it waited.
    Ended(Ask, Option<Name>, ReleaseReason),
}

impl Events {
    pub fn separate(events: Vec<EventKind>) -> Self {
        Self::Listed { events, whole_from: None }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Listed { events, .. } => events.len(),
            Self::Added(asks) => asks.records().filter(|ask| !ask.is_placeholder()).count(),
            Self::Ended(..) => 1,
        }
    }

    pub fn whole_from(&self) -> Option<usize> {
        match self {
            Self::Listed { whole_from, .. } => *whole_from,
            Self::Added(_) | Self::Ended(..) => None,
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        match self {
            Self::Listed { events, .. } => prefetch(events.as_ptr()),
            Self::Added(asks) => asks.prefetch_first(),
            Self::Ended(ask, ..) => prefetch(&**ask),
        }
    }

    #[inline]
    pub fn for_each(self, mut consume: impl FnMut(EventKind)) {
        match self {
            Self::Listed { events, .. } => events.into_iter().for_each(consume),
            Self::Added(asks) => {
                for ask in asks.records().filter(|ask| !ask.is_placeholder()) {
                    consume(EventKind::AskAdded {
                        app: ask.app.spec.id.clone(),
                        ask: ask.name.clone(),
                        request: ask.submitted_shape.request.clone(),
                        priority: ask.priority,
                        task_group: ask.group_name(),
                        owner: ask.owner().cloned(),
                        created: ask.is_backdated.then_some(ask.created),
                    });
                }
            }
            Self::Ended(ask, node, reason) => {
                let (app, ask) = (ask.app.spec.id.clone(), ask.name.clone());
                consume(match node {
                    Some(node) => EventKind::Released { app, ask, node, reason },
                    None => EventKind::AskRemoved { app, ask, reason },
                });
            }
        }
    }
}

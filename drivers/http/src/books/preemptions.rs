//! Who was evicted, and for whom.

use std::collections::VecDeque;

use longshore_engine::Name;
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Moment};

/// About 3 MB.
const PREEMPTIONS_KEPT: usize = 10_000;

/// The latest, oldest first.
#[derive(Default)]
pub(crate) struct Preemptions(VecDeque<Preemption>);

#[derive(Serialize, ToSchema)]
pub(crate) struct Preemption {
    #[schema(value_type = f64)]
    pub time: Moment,
    #[schema(value_type = String)]
    pub node: Name,
    pub victim: Party,
    /// Null if the victim's queue was above its maximum.
    pub asker: Option<Party>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Party {
    #[schema(value_type = String)]
    pub app: Name,
    #[schema(value_type = String)]
    pub ask: Name,
    #[schema(value_type = Option<String>)]
    pub owner: Option<Name>,
    #[schema(value_type = String)]
    pub queue: Name,
}

impl Preemptions {
    pub fn newest_first(&self) -> impl Iterator<Item = &Preemption> {
        self.0.iter().rev()
    }

    pub(super) fn push(&mut self, preemption: Preemption) {
        if self.0.len() == PREEMPTIONS_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(preemption);
    }
}

impl Party {
    pub(super) fn new(app: &App, ask: &Name) -> Self {
        let owner = app.asks.get(ask).and_then(|ask| ask.owner.clone());
        Self { app: app.id.clone(), ask: ask.clone(), owner, queue: app.queue.clone() }
    }
}

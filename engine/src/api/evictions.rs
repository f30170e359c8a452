//! A driver's say over preemption.

use std::time::Duration;

use super::{AskHandle, Engine};
use crate::preempting::Proposed;
use crate::sync::lock;

/// A plan to preempt, which waits for [`Engine::approve`] or [`Engine::decline`].
///
/// Its asker holds the room meanwhile. After 30 s without an answer it lapses, and a new search is
/// made. At most 256 are open at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evictions {
    /// The ask, or a gang's first placeholder, that needs the room. `None` means that the victims'
    /// queue is above its maximum.
    pub by: Option<AskHandle>,
    /// All of these would have to go.
    pub victims: Vec<AskHandle>,
    id: u64,
    engine: u64,
}

impl Engine {
    /// The plans that were made since the last call, under
    /// [`vetted_evictions`](super::Builder::vetted_evictions). Waits for a running round.
    pub fn proposed_evictions(&self) -> Vec<Evictions> {
        let public = |Proposed { id, by, victims }| Evictions {
            by: by.map(AskHandle),
            victims: victims.into_iter().map(AskHandle).collect(),
            id,
            engine: self.shared.journals.engine,
        };
        lock(&self.planner).take_proposed().into_iter().map(public).collect()
    }

    /// Emits `Preempting` for each victim that still runs. Returns `false`, and evicts nobody, if the
    /// plan has lapsed or is no longer needed. Waits for a running round.
    pub fn approve(&self, plan: &Evictions) -> bool {
        self.owns(plan.engine) && self.between_rounds(|planner| planner.approve(plan.id))
    }

    /// Drops a plan. For `span`, no plan evicts one of `spared`, which may be any running asks. With
    /// none spared, the asker makes no plan for that long. Waits for a running round.
    pub fn decline(&self, plan: &Evictions, spared: &[AskHandle], span: Duration) {
        let spared = spared.iter().filter(|ask| self.owns(ask.0.app.engine));
        let spared = Vec::from_iter(spared.map(|ask| ask.0.id));
        if self.owns(plan.engine) {
            self.between_rounds(|planner| planner.decline(plan.id, &spared, span));
        }
    }

    /// Stops or resumes preemption of every kind. Stopping drops the plans that wait for an answer;
    /// victims that were told to go still do. Waits for a running round.
    pub fn set_preemption_paused(&self, paused: bool) {
        self.between_rounds(|planner| planner.pause_preemption(paused));
    }
}

//! The protocol by which records change. Nothing here takes a lock or waits for another thread.
//!
//! Three rules keep the event log truthful, so that replaying it never shows an overcommit:
//!
//! 1. **Charge, then announce; announce, then refund.** The counters therefore never show less
//!    than the log does, and a check against them is also a check against the log.
//! 2. **Facts tighten, announce a revision, then loosen.** A fact is a change that no limit can
//!    refuse: a recovered task, a resize, a reload, or the slot of an app that has run before.
//! 3. **A commit that finds a new revision in the log checks its charges again** before it links
//!    its events, and links them only if the log has not moved since that check.
//!
//! Stopping a node or an app is one compare-and-swap that bars new holders. Those it froze are then
//! ended one by one, by any thread, and whoever takes the last one out announces the removal.

mod admit;
mod facts;
mod place;
mod release;
mod replace;
mod reserve;
mod stop;

use smallvec::{SmallVec, smallvec};

pub(crate) use place::{Placement, Together};

use crate::model::{EventKind, Refusal, Time};
use crate::state::{Batch, Journals, Mark};
use crate::sync::{Guard, Totals};

/// One operation in flight. When it is dropped, its marks go to the round.
pub(crate) struct Operation<'a> {
    pub journals: &'a Journals,
    pub guard: &'a Guard,
    pub now: Time,
    marks: Vec<Mark>,
}

impl<'a> Operation<'a> {
    pub fn begin(journals: &'a Journals, guard: &'a Guard) -> Self {
        journals.begin();
        Self { journals, guard, now: journals.now(), marks: Vec::new() }
    }

    pub fn mark(&mut self, mark: Mark) {
        self.marks.push(mark);
    }

    /// Posts the marks so far, so that a round can act on them even if this thread stalls.
    fn post_marks(&mut self) {
        if !self.marks.is_empty() {
            self.journals.post(std::mem::take(&mut self.marks), self.guard);
        }
    }

    pub fn announce(&self, event: EventKind) {
        self.link(self.batch(smallvec![event]), 0, |_| true);
    }

    pub fn announce_all(&self, events: SmallVec<[EventKind; 1]>) {
        self.link(self.batch(events), 0, |_| true);
    }

    /// Announces an event if `holds` is still true at the point where it enters the log.
    pub fn announce_if(&self, event: EventKind, holds: impl Fn() -> bool) -> bool {
        self.link(self.batch(smallvec![event]), 0, |_| holds())
    }

    /// Announces facts, which makes the commits in flight check again (rule 2).
    pub fn announce_revision(&self, events: SmallVec<[EventKind; 1]>) {
        self.link(Batch { whole: events.len() > 1, ..self.batch(events) }, 1, |_| true);
    }

    fn batch(&self, events: SmallVec<[EventKind; 1]>) -> Batch {
        Batch { t: self.now, whole: false, events }
    }

    fn link(&self, batch: Batch, revision: u64, holds: impl FnMut(Totals) -> bool) -> bool {
        let weight = Totals { unread: batch.events.len(), revision };
        weight.unread == 0
            || self.journals.log.append_if(batch, weight, self.guard, holds).is_some()
    }

    /// Links a commit's events. `revision` is the log's from before its first charge (rule 3). A
    /// commit that `revises` has charged something that no limit could refuse (rule 2).
    fn link_commit(
        &self,
        batch: Batch,
        mut revision: u64,
        revises: bool,
        recheck: impl Fn() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut verdict = Ok(());
        self.link(batch, revises.into(), |log| {
            if std::mem::replace(&mut revision, log.revision) != log.revision {
                verdict = recheck();
            }
            verdict.is_ok()
        });
        verdict
    }
}

impl Drop for Operation<'_> {
    fn drop(&mut self) {
        // Under loom, touching an atomic while a failed model unwinds would hide the failure.
        if !std::thread::panicking() {
            self.post_marks();
            self.journals.end();
        }
    }
}

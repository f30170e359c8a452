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
mod bills;
mod claim;
mod facts;
mod place;
mod proposal;
mod release;
mod replace;
mod reserve;
mod stop;

use std::sync::Arc;

pub(crate) use place::{Generations, Placement, Together};
pub(crate) use replace::Replacement;

use crate::model::{EventKind, Refusal, Time};
use crate::state::{Ask, Events, Journals, LogEntry, Mark, Marks, Node};
use crate::sync::{Guard, Totals};

/// One operation in flight. When it is dropped, its marks go to the round.
pub(crate) struct Operation<'a> {
    pub journals: &'a Journals,
    pub guard: &'a Guard,
    pub now: Time,
    marks: Marks,
}

impl<'a> Operation<'a> {
    pub fn begin(journals: &'a Journals, guard: &'a Guard) -> Self {
        journals.begin();
        Self { journals, guard, now: journals.now(), marks: Marks::new() }
    }

    pub fn mark(&mut self, mark: Mark) {
        self.marks.push(mark);
    }

    pub fn mark_ask(&mut self, ask: &Ask) {
        self.mark(Mark::Ask(ask.clone()));
    }

    pub fn mark_node(&mut self, node: &Arc<Node>) {
        self.mark(Mark::Node(Arc::clone(node)));
    }

    /// Posts the marks so far, so that a round can act on them even if this thread stalls.
    fn post_marks(&mut self) {
        if !self.marks.is_empty() {
            self.journals.post(std::mem::take(&mut self.marks), self.guard);
        }
    }

    pub fn announce(&self, event: EventKind) {
        self.announce_all(vec![event]);
    }

    pub fn announce_all(&self, events: Vec<EventKind>) {
        self.announce_events(Events::separate(events));
    }

    fn announce_events(&self, events: Events) {
        self.link(events, 0, |_| true);
    }

    /// Announces an event if `holds` is still true at the point where it enters the log.
    pub fn announce_if(&self, event: EventKind, holds: impl Fn() -> bool) -> bool {
        self.link(Events::separate(vec![event]), 0, |_| holds())
    }

    /// Announces facts, which makes the commits in flight check again (rule 2).
    pub fn announce_revision(&self, events: Vec<EventKind>) {
        let whole_from = (events.len() > 1).then_some(0);
        self.link(Events::Listed { events, whole_from }, 1, |_| true);
    }

    fn link(&self, events: Events, revision: u64, holds: impl FnMut(Totals) -> bool) -> bool {
        let (weight, log) = (Totals { unread: events.len(), revision }, &self.journals.log);
        let entry = LogEntry { t: self.now, events };
        weight.unread == 0 || log.append_if(entry, weight, self.guard, holds).is_some()
    }

    /// Links a commit's events. `revision` is the log's from before its first charge (rule 3). A
    /// commit that `revises` has charged something that no limit could refuse (rule 2).
    fn link_commit(
        &self,
        events: Events,
        mut revision: u64,
        revises: bool,
        recheck: impl Fn() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut verdict = Ok(());
        self.link(events, revises.into(), |log| {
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

//! Closes the books, and asks the engine why the rest waits.

use longshore_engine::{Name, Snapshot, Time};
use longshore_formats::Action;

use super::Simulation;
use crate::books::Books;
use crate::summary::{Expectations, Summary, Waiting};

impl Simulation<'_> {
    pub(super) fn summarize(mut self, end: Time) -> Summary {
        // `--until` may fall between two instants, and expected starts count from it.
        self.engine.advance_to(end);
        self.books.auditor.finish();
        self.books.usage.sample(end, &self.books.auditor);

        let Books { auditor, tally, usage, .. } = &self.books;
        let snapshot = self.engine.snapshot();
        let waiting = tally.live_apps().into_iter().filter_map(|id| self.waiting(id, &snapshot));
        let waiting = waiting.collect();
        let (mut total, mut queues) = tally.figures();
        total.allocated = usage.latest();
        for (path, figures) in &mut queues {
            figures.allocated = usage.of_queue(path, auditor);
        }
        let skipped = self.steps.filter(|step| matches!(step.action, Action::Expect(_))).count();
        self.observer.ended(self.engine);
        Summary {
            seconds: end,
            nodes: usage.node_count(),
            capacity: usage.capacity(),
            total,
            mean_allocated: usage.mean(),
            peak_allocated: usage.peak(),
            queues,
            waiting,
            refused: self.refused,
            expectations: Expectations { skipped: skipped as u64, ..self.expectations },
            audit: auditor.into(),
        }
    }

    fn waiting(&self, id: &Name, snapshot: &Snapshot) -> Option<Waiting> {
        let (app, view) = (self.engine.app(id).ok()?, self.books.auditor.app(id)?);
        let cause = snapshot.explain_app(&app)?;
        let (queue, pending, reason) = (view.queue, view.pending, cause.to_string());
        Some(Waiting { app: id.clone(), queue, pending, reason, cause })
    }
}

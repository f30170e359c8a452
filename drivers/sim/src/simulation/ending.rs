//! Closes the books, and asks the engine why the rest waits.

use longshore_engine::{AppState, DecayedShare, Name, Snapshot, Time};
use longshore_formats::Action;

use super::Simulation;
use crate::books::{Books, Fate};
use crate::summary::{Cut, Expectations, Refusals, Summary, Waiting};

/// A run that is over, and whose figures are yet to be taken.
pub(crate) struct Ended {
    pub at: Time,
    cut_by: Option<Cut>,
    books: Books,
    waiting: Vec<Waiting>,
    shares: Vec<DecayedShare>,
    refused: Refusals,
    expectations: Expectations,
}

impl Ended {
    /// Nothing is taken to change from the end of the run to that of the window.
    pub fn summarize(mut self, window: Time) -> Summary {
        self.books.sample(window);
        let Books { auditor, tally, usage, spans, history, .. } = self.books;
        let rejected =
            tally.apps_with(Some(Fate::Reached(AppState::Rejected))).into_iter().cloned().collect();
        let [mut queues, users] = tally.figures(window);
        for (path, figures) in &mut queues {
            figures.allocated = usage.of_queue(path, &auditor);
        }
        for past in self.shares.iter().filter(|past| past.user.is_none()) {
            queues
                .get_mut(&past.queue)
                .into_iter()
                .for_each(|it| it.decayed_share = Some(past.share));
        }
        let mut total = queues.get("root").cloned().unwrap_or_default();
        total.allocated = usage.latest();
        Summary {
            seconds: self.at,
            window_seconds: window,
            cut_by: self.cut_by,
            nodes: usage.node_count(),
            capacity: usage.capacity(),
            total,
            mean_allocated: usage.mean(),
            peak_allocated: usage.peak(),
            queues,
            users,
            spans: spans.finish(),
            waiting: self.waiting,
            rejected,
            refused: self.refused,
            expectations: self.expectations,
            audit: (&auditor).into(),
            history: history.map(|history| history.finish(window)),
        }
    }
}

impl Simulation<'_> {
    pub(super) fn end(mut self, at: Time, cut_by: Option<Cut>) -> Ended {
        // `--until` may fall between two instants, and expected starts count from it.
        self.engine.advance_to(at);
        self.books.auditor.finish();
        let snapshot = self.engine.snapshot();
        let live = self.books.tally.apps_with(None).into_iter();
        let waiting = live.filter_map(|id| self.waiting(id, &snapshot)).collect();
        let skipped = self.steps.filter(|step| matches!(step.action, Action::Expect(_))).count();
        self.observer.ended(self.engine);
        let expectations = Expectations { skipped: skipped as u64, ..self.expectations };
        Ended {
            at,
            cut_by,
            books: self.books,
            waiting,
            shares: snapshot.decayed_shares().to_vec(),
            refused: self.refused,
            expectations,
        }
    }

    fn waiting(&self, id: &Name, snapshot: &Snapshot) -> Option<Waiting> {
        let (app, view) = (self.engine.app(id).ok()?, self.books.auditor.app(id)?);
        let cause = snapshot.explain_app(&app)?;
        let (queue, pending, reason) = (view.queue, view.pending, cause.to_string());
        Some(Waiting { app: id.clone(), queue, pending, reason, cause })
    }
}

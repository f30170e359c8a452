//! Compares an `expect` step with the books.

use longshore_audit::AskView;
use longshore_engine::{AskRef, Quota, Resources};
use longshore_formats::{AppExpectation, AskExpectation, Expectation};

use crate::books::{Books, Fate};

/// One sentence for each value that is not as expected.
pub(crate) fn mismatches(expected: &Expectation, books: &Books) -> Vec<String> {
    let mut check = Check { books, found: Vec::new() };
    for (id, app) in &expected.apps {
        check.app(id, app);
    }
    for (path, amounts) in &expected.queues {
        let held = |resource: &str| books.auditor.queue_allocated(path, resource);
        check.amounts(&format!("queue {path}"), amounts, held);
    }
    for (node, amounts) in &expected.nodes {
        if books.usage.has_seen(node) {
            let held = |resource: &str| books.auditor.node_allocated(node, resource);
            check.amounts(&format!("node {node}"), amounts, held);
        } else {
            check.found.push(format!("node {node} has not been added"));
        }
    }
    for (ask, place) in &expected.asks {
        check.ask(ask, place);
    }
    check.equal("preempted", expected.preempted, books.tally.preempted);
    check.found
}

struct Check<'a> {
    books: &'a Books,
    found: Vec<String>,
}

impl Check<'_> {
    fn app(&mut self, id: &str, expected: &AppExpectation) {
        let Books { auditor, tally, .. } = self.books;
        let Some(record) = tally.app(id) else {
            return self.found.push(format!("app {id} has not been submitted"));
        };
        let live = auditor.app(id);
        let state = match (&live, record.fate) {
            (Some(live), _) => live.state.to_string(),
            (None, Some(Fate::Reached(state))) => state.to_string(),
            (None, _) => "removed".into(),
        };
        let what = |field| format!("app {id}: {field}");
        self.equal(&what("state"), expected.state.map(|state| state.to_string()), state);
        let queue = tally.queue_of(record).map_or("none", |path| path.as_str());
        self.equal(&what("queue"), expected.queue.as_deref(), queue);
        let (running, pending, placeholders) =
            live.map(|app| (app.running, app.pending, app.placeholders)).unwrap_or_default();
        self.equal(&what("running"), expected.running, running);
        self.equal(&what("pending"), expected.pending, pending);
        self.equal(&what("placeholders"), expected.placeholders, placeholders);
    }

    /// What does not exist at this instant, such as a pruned queue, holds nothing.
    fn amounts(&mut self, owner: &str, expected: &Quota, held: impl Fn(&str) -> Option<i128>) {
        for (resource, wanted) in expected.iter() {
            let held = held(resource).map(|held| i64::try_from(held).unwrap_or(i64::MAX));
            if held.unwrap_or(0) == wanted {
                continue;
            }
            let shown = |amount| Resources::display_amount(resource, amount);
            let wanted = shown(wanted);
            self.found.push(match held.map(shown) {
                Some(held) => format!("{owner}: {resource} is {held}, expected {wanted}"),
                None => format!("{owner} does not exist, expected {resource}={wanted} in it"),
            });
        }
    }

    fn ask(&mut self, AskRef { app, ask }: &AskRef, expected: &AskExpectation) {
        let place = match self.books.auditor.ask(app, ask) {
            Some(AskView::Placed(node)) => AskExpectation::On(node),
            Some(_) => AskExpectation::Pending,
            None => AskExpectation::Gone,
        };
        let anywhere =
            matches!((expected, &place), (AskExpectation::Running, AskExpectation::On(_)));
        if !anywhere {
            self.equal(&format!("ask {app}/{ask}"), Some(describe(expected)), describe(&place));
        }
    }

    fn equal<T: PartialEq + std::fmt::Display>(
        &mut self,
        what: &str,
        wanted: Option<T>,
        actual: T,
    ) {
        if let Some(wanted) = wanted.filter(|wanted| *wanted != actual) {
            self.found.push(format!("{what} is {actual}, expected {wanted}"));
        }
    }
}

fn describe(place: &AskExpectation) -> String {
    match place {
        AskExpectation::Running => "running".into(),
        AskExpectation::Pending => "pending".into(),
        AskExpectation::Gone => "gone".into(),
        AskExpectation::On(node) => format!("running on {node}"),
        other => format!("{other:?}"),
    }
}

//! The latest events, with like ones merged so that one large app hides no other.

use std::mem::{Discriminant, discriminant};

use axum::extract::State;
use axum::response::Response;
use foldhash::HashMap;
use longshore_engine::{AppState, Event, EventKind, ReleaseReason};
use serde::Serialize;
use utoipa::ToSchema;

use crate::books::{Books, Moment};
use crate::reply::{Responder, json};

const LINES: usize = 18;

#[derive(Serialize, ToSchema)]
struct Line<'a> {
    /// The newest of them, as in the event log.
    #[schema(value_type = Object)]
    event: &'a Event,
    times: u64,
    #[schema(value_type = f64)]
    first: Moment,
    #[schema(value_type = f64)]
    last: Moment,
    /// There may have been more, among the events that are no longer kept.
    is_cut: bool,
}

/// What events must have in common to share a line.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    kind: Discriminant<EventKind>,
    subject: &'a str,
    detail: Detail<'a>,
}

#[derive(PartialEq, Eq, Hash)]
enum Detail<'a> {
    None,
    Text(&'a str),
    State(AppState),
    Reason(Discriminant<ReleaseReason>),
    Placeholder(bool),
}

/// The newest events in 18 lines. Those of one kind and one app share a line.
#[utoipa::path(get, path = "/api/v1/activity", responses((status = OK, body = Vec<Line>)))]
pub(super) async fn activity(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| json(&lines(cluster.books))).await
}

fn lines(books: &Books) -> Vec<Line<'_>> {
    let (mut lines, mut places) = (Vec::<Line<'_>>::new(), HashMap::<_, usize>::default());
    for entry in books.recent.after(0).rev() {
        let likeness = Likeness::of(&entry.event.kind);
        if let Some(line) = places.get(&likeness).map(|place| &mut lines[*place]) {
            (line.times, line.first) = (line.times + 1, entry.time);
        } else if lines.len() < LINES {
            let began = books.app(likeness.subject).map(|app| app.submitted);
            let is_cut =
                books.recent.cut_at().is_some_and(|cut| began.is_none_or(|began| began <= cut));
            places.insert(likeness, lines.len());
            lines.push(Line {
                event: &entry.event,
                times: 1,
                first: entry.time,
                last: entry.time,
                is_cut,
            });
        }
    }
    lines
}

impl<'a> Likeness<'a> {
    fn of(event: &'a EventKind) -> Self {
        use EventKind::*;
        let (subject, detail): (&str, _) = match event {
            AppState { app, state, .. } => (app, Detail::State(*state)),
            AppRejected { app, reason, .. } | AskRejected { app, reason, .. } => {
                (app, Detail::Text(reason))
            }
            AskRemoved { app, reason, .. } | Released { app, reason, .. } => {
                (app, Detail::Reason(discriminant(reason)))
            }
            Allocated { app, placeholder, .. } => (app, Detail::Placeholder(*placeholder)),
            Preempting { app, by, .. } => {
                (app, by.as_ref().map_or(Detail::None, |by| Detail::Text(&by.app)))
            }
            AppAdded { app, .. }
            | AppRecharged { app, .. }
            | AppRemoved { app, .. }
            | AskAdded { app, .. }
            | AskResized { app, .. }
            | AskRepooled { app, .. }
            | ReleaseRequested { app, .. }
            | Reserved { app, .. }
            | Unreserved { app, .. } => (app, Detail::None),
            QueueUpdated { limits, .. } => ("", Detail::Text(&limits.queue)),
            QueueRemoved { queue, .. } => ("", Detail::Text(queue)),
            _ => ("", Detail::None),
        };
        Self { kind: discriminant(event), subject, detail }
    }
}

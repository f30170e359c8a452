use axum::extract::State;
use axum::response::Response;
use longshore_engine::Event;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::values::{ITEMS_MAX, limit};
use crate::books::Moment;
use crate::reply::{Args, Failure, Responder, json};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Window {
    /// Start after the event with this id. Without it, the newest events are returned.
    after: Option<u64>,
    /// The most events to return: 100 by default, and at most 1,000.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct Events<'a> {
    /// The id of the newest event.
    latest: u64,
    /// Oldest first.
    items: Vec<EventItem<'a>>,
}

#[derive(Serialize, ToSchema)]
struct EventItem<'a> {
    /// Counts from 1, without gaps, for as long as the process runs.
    id: u64,
    #[schema(value_type = f64)]
    time: Moment,
    /// As in the event log, but `config` lists no queues.
    #[schema(value_type = Object)]
    event: &'a Event,
}

/// Some of the last 50,000 events.
#[utoipa::path(get, path = "/api/v1/events", params(Window), responses(
    (status = OK, body = Events), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn events(
    State(responder): State<Responder>,
    Args(window): Args<Window>,
) -> Response {
    responder
        .answer(move |cluster| {
            let (recent, limit) = (&cluster.books.recent, limit(window.limit, ITEMS_MAX)?);
            let after = window.after.unwrap_or(recent.latest.saturating_sub(limit as u64));
            let entries = recent.after(after).take(limit);
            let items = entries.map(|entry| EventItem {
                id: entry.id,
                time: entry.time,
                event: &entry.event,
            });
            json(&Events { latest: recent.latest, items: items.collect() })
        })
        .await
}

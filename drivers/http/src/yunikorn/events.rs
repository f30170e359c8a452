use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;

use super::json::{Json, Object};
use crate::books::{Books, Entry, Record};
use crate::reply::{Args, Failure, JSON, Responder, Verbatim};
use crate::units;

const BATCH_MAX: usize = 10_000;
/// The most records that a stream holds for its client.
const CHUNK_MAX: usize = 1000;
/// How long a stream waits once it has sent everything.
const STREAM_PAUSE: Duration = Duration::from_millis(200);

/// Tells a client that ids have started again. A version 4 UUID.
static INSTANCE: LazyLock<String> = LazyLock::new(|| {
    let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
    let (version, variant) = (high & 0xfff | 0x4000, low >> 50 | 0x8000);
    let node = low & 0xffff_ffff_ffff;
    format!(
        "{:08x}-{:04x}-{version:04x}-{variant:04x}-{node:012x}",
        high >> 32,
        high >> 16 & 0xffff
    )
});

#[derive(Deserialize)]
pub(super) struct Range {
    start: Option<u64>,
    count: Option<usize>,
}

pub(super) async fn batch(
    State(responder): State<Responder>,
    Args(range): Args<Range>,
) -> Response {
    responder
        .answer(move |cluster| {
            let count = range.count.unwrap_or(BATCH_MAX).min(BATCH_MAX);
            if count == 0 {
                return Err(Failure::bad_request("0 is not a valid value for \"count\""));
            }
            let recent = &cluster.books.recent;
            let start = range.start.unwrap_or(recent.lowest_record());
            let found = records(cluster.books, start, count).filter(|found| !found.is_empty());
            Object::new()
                .always("InstanceUUID", &*INSTANCE)
                .always("LowestID", recent.lowest_record())
                .always("HighestID", recent.next_record.saturating_sub(1))
                .always("EventRecords", Json::or_null(found.map(Json::from_iter)))
                .end()
                .reply()
        })
        .await
}

/// The client pulls: nothing is queued for it, and if it falls behind what is kept it is cut off.
pub(super) async fn stream(
    State(responder): State<Responder>,
    Args(range): Args<Range>,
) -> Result<Response, Failure> {
    let _seat = responder.open_stream()?;
    let past = range.count.unwrap_or(0) as u64;
    let first = move |books: &Books| {
        books.recent.next_record.saturating_sub(past).max(books.recent.lowest_record())
    };
    let next = responder.in_turn(move |view| view.read(|cluster| first(cluster.books))).await?;
    let head = Object::new().always("InstanceUUID", &*INSTANCE).end().line();
    let rest =
        stream::try_unfold(Follower { responder, next, is_level: false, _seat }, Follower::read);
    let body = Body::from_stream(stream::iter([Ok(head)]).chain(rest));
    Ok(([(header::CONTENT_TYPE, JSON)], Extension(Verbatim), body).into_response())
}

struct Follower {
    responder: Responder,
    next: u64,
    /// It has had all that there was.
    is_level: bool,
    _seat: OwnedSemaphorePermit,
}

impl Follower {
    async fn read(mut self) -> io::Result<Option<(Vec<u8>, Self)>> {
        loop {
            if self.is_level {
                tokio::time::sleep(STREAM_PAUSE).await;
            }
            let next = self.next;
            let found = self
                .responder
                .in_turn(move |view| view.read(|cluster| records(cluster.books, next, CHUNK_MAX)));
            let found = found
                .await
                .ok()
                .flatten()
                .ok_or_else(|| io::Error::other("the client fell behind"))?;
            self.next += found.len() as u64;
            self.is_level = found.len() < CHUNK_MAX;
            if !found.is_empty() {
                let lines: Vec<_> = found.into_iter().map(Json::line).collect();
                return Ok(Some((lines.concat(), self)));
            }
        }
    }
}

/// `None` if the first is no longer kept.
fn records(Books { recent, .. }: &Books, start: u64, count: usize) -> Option<Vec<Json>> {
    if start < recent.lowest_record() {
        return None;
    }
    let mut found = Vec::new();
    for entry in recent.starting_at_record(start) {
        let mut id = entry.first_record;
        entry.records(|record| {
            if id >= start && found.len() < count {
                found.push(describe(entry, record));
            }
            id += 1;
        });
        if found.len() == count {
            break;
        }
    }
    Some(found)
}

fn describe(entry: &Entry, record: Record<'_>) -> Json {
    let amounts =
        record.resource.iter().flat_map(|resources| resources.iter()).map(|(name, amount)| {
            (units::name(name), Object::new().always("value", units::whole(name, amount)).end())
        });
    Object::new()
        .always("type", record.object as u8)
        .always("objectID", record.id)
        .with("message", record.message)
        .always("timestampNano", entry.time.nanos())
        .with("eventChangeType", record.change as u8)
        .with("eventChangeDetail", record.detail as u16)
        .with("referenceID", record.reference)
        .always("resource", Object::new().with("resources", Json::map(amounts)).end())
        .end()
}

//! From a request to a reply: arguments, turns, memory and errors.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use utoipa::ToSchema;

use crate::cluster::Cluster;
use crate::view::View;

pub(crate) const JSON: &str = "application/json; charset=UTF-8";

/// What large replies may take together while clients read them.
const UNSENT_BYTES_MAX: usize = 256 << 20;
/// A reply below this size is sent whatever others take. The cap on connections bounds those.
const SMALL_BYTES: usize = 256 << 10;
const STREAMS_MAX: usize = 32;

/// What every handler is given.
#[derive(Clone)]
pub(crate) struct Responder {
    pub view: View,
    pub client_timeout: Duration,
    /// Requests take turns, so that together they use one core at most.
    turn: Arc<Semaphore>,
    /// A dump mostly waits for the cluster, so dumps take turns of their own.
    dump_turn: Arc<Semaphore>,
    unsent: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

pub(crate) type Reply = Result<Content, Failure>;

pub(crate) struct Content {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// Marks a reply that must not be compressed, as that would hold back part of a stream.
#[derive(Clone)]
pub(crate) struct Verbatim;

/// An error, in YuniKorn's form.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Failure {
    status_code: u16,
    message: String,
    /// The same text again.
    description: String,
}

impl Responder {
    pub fn new(view: View, client_timeout: Duration) -> Self {
        let [turn, dump_turn, unsent, streams] =
            [1, 1, UNSENT_BYTES_MAX, STREAMS_MAX].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { view, client_timeout, turn, dump_turn, unsent, streams }
    }

    /// Builds a whole reply from the view, which is let go before the first byte is sent.
    pub async fn answer(
        &self,
        build: impl FnOnce(&Cluster<'_>) -> Reply + Send + 'static,
    ) -> Response {
        self.work(move |view| view.read(build)).await
    }

    /// The same, for a reply that does not need the books.
    pub async fn work(&self, build: impl FnOnce(&View) -> Reply + Send + 'static) -> Response {
        let reply = self.in_turn(build).await.flatten();
        reply.and_then(|content| self.send(content)).into_response()
    }

    pub async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&View) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        self.after(&self.turn, work).await
    }

    /// `None` if the driver has no dump to give.
    pub async fn dump(&self) -> Result<Option<Box<RawValue>>, Failure> {
        let dump = self.after(&self.dump_turn, |view| view.driver().dump()).await?;
        dump.transpose().map_err(Failure::unavailable)
    }

    async fn after<T: Send + 'static>(
        &self,
        turn: &Arc<Semaphore>,
        work: impl FnOnce(&View) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let (turn, view) = (Arc::clone(turn).acquire_owned().await, self.view.clone());
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&view)
        });
        done.await.map_err(|error| {
            tracing::error!(%error, "a request failed");
            Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "the request failed: see the log")
        })
    }

    pub fn open_stream(&self) -> Result<OwnedSemaphorePermit, Failure> {
        let permit = Arc::clone(&self.streams).try_acquire_owned();
        permit.map_err(|_| Failure::unavailable("Too many streaming connections"))
    }

    fn send(&self, Content { media_type, bytes }: Content) -> Result<Response, Failure> {
        let size = if bytes.len() < SMALL_BYTES { 0 } else { bytes.len().min(UNSENT_BYTES_MAX) };
        let permit = Arc::clone(&self.unsent).try_acquire_many_owned(size as u32);
        let _permit =
            permit.map_err(|_| Failure::unavailable("too many large replies are unread"))?;
        let body = Bytes::from_owner(Unsent { bytes, _permit });
        Ok(([(header::CONTENT_TYPE, media_type)], body).into_response())
    }
}

struct Unsent {
    bytes: Vec<u8>,
    _permit: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub(crate) fn json(value: &impl Serialize) -> Reply {
    Ok(Content { media_type: JSON, bytes: to_json(value) })
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(value).expect("replies have only strings as keys");
    bytes.push(b'\n');
    bytes
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { status_code: status.as_u16(), description: message.clone(), message }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status_code).expect("it came from a status");
        (status, [(header::CONTENT_TYPE, JSON)], to_json(&self)).into_response()
    }
}

/// The query string. Unlike [`Query`], it fails with a [`Failure`].
pub(crate) struct Args<T>(pub T);

/// The variable parts of the path, likewise.
pub(crate) struct Segments<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Args<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(args)| Self(args)).map_err(|bad| Failure::bad_request(bad.body_text()))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Segments<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(parts)| Self(parts)).map_err(|bad| Failure::bad_request(bad.body_text()))
    }
}

//! Who may read what.

use std::fmt::Debug;
use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;

use crate::reply::Failure;
use crate::token::{self, Token};

/// Marks a request that a standby has passed on, and holds the leader's key.
pub(crate) const RELAYED: HeaderName = HeaderName::from_static("longshore-relayed");
/// So a flood of made-up tokens costs the gatekeeper's source little.
const REVIEWS_AT_ONCE: usize = 2;

/// Judges the callers that are not on this machine.
pub trait Gatekeeper: Debug + Send + Sync + 'static {
    /// Whether the holder of a bearer token may read this, or why that cannot be told now. It may
    /// be slow.
    fn review(&self, token: &str, what: Readable) -> Result<Admission, String>;

    /// A secret that only the replicas know. The leader admits what a standby passes on with it.
    fn relay_key(&self) -> Option<String>;
}

/// What a request reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readable {
    /// Queues, apps, nodes and reasons.
    View,
    /// All the cluster's objects.
    Dump,
}

/// A [`Gatekeeper`]'s answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It may.
    Allowed,
    /// The token is nobody's.
    Unknown,
    /// Its holder may not.
    Forbidden,
}

/// Where a connection comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    Local,
    Remote,
}

impl Caller {
    pub fn at(address: IpAddr) -> Self {
        if address.to_canonical().is_loopback() { Self::Local } else { Self::Remote }
    }
}

#[derive(Clone)]
pub(crate) struct Gate {
    pub keeper: Option<Arc<dyn Gatekeeper>>,
    turns: Arc<Semaphore>,
}

impl Gate {
    pub fn new(keeper: Option<Arc<dyn Gatekeeper>>) -> Self {
        Self { keeper, turns: Arc::new(Semaphore::new(REVIEWS_AT_ONCE)) }
    }
}

pub(crate) async fn by_token(
    State(token): State<Option<Token>>,
    request: Request,
    next: Next,
) -> Response {
    match token
        .is_none_or(|token| bearer(request.headers()).is_some_and(|offered| token.is(offered)))
    {
        true => next.run(request).await,
        false => unauthorized(),
    }
}

pub(crate) async fn by_gatekeeper(
    State(gate): State<Gate>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> Response {
    let Some(keeper) = gate.keeper else { return next.run(request).await };
    let is_trusted = match request.headers().get(RELAYED) {
        Some(offered) => {
            keeper.relay_key().is_some_and(|key| key.as_bytes().ct_eq(offered.as_bytes()).into())
        }
        None => caller == Caller::Local,
    };
    if is_trusted {
        return next.run(request).await;
    }
    let Some(token) = bearer(request.headers()).map(|it| String::from_utf8_lossy(it).into_owned())
    else {
        return unauthorized();
    };
    let what = match request.uri().path() {
        "/api/v1/dump" | "/debug/fullstatedump" => Readable::Dump,
        _ => Readable::View,
    };
    let turn = gate.turns.acquire_owned().await;
    let review = tokio::task::spawn_blocking(move || (keeper.review(&token, what), turn).0).await;
    match review.unwrap_or_else(|error| Err(error.to_string())) {
        Ok(Admission::Allowed) => next.run(request).await,
        Ok(Admission::Unknown) => unauthorized(),
        Ok(Admission::Forbidden) => {
            Failure::new(StatusCode::FORBIDDEN, "the token's holder may not read this")
                .into_response()
        }
        Err(cause) => {
            Failure::unavailable(format!("the token cannot be checked: {cause}")).into_response()
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get(header::AUTHORIZATION).map(HeaderValue::as_bytes).and_then(token::in_header)
}

fn unauthorized() -> Response {
    let failure = Failure::new(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong");
    ([(header::WWW_AUTHENTICATE, "Bearer")], failure).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_local() {
        let caller = |address: &str| Caller::at(address.parse().unwrap());
        assert_eq!(["127.0.0.1", "::1", "::ffff:127.0.0.1"].map(caller), [Caller::Local; 3]);
        assert_eq!(
            ["192.0.2.7", "2001:db8::7", "::ffff:192.0.2.7"].map(caller),
            [Caller::Remote; 3]
        );
    }
}

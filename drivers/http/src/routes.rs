//! Every route, and what applies to all of them.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use longshore_formats::printable;
use tower_http::compression::predicate::SizeAbove;
use tower_http::compression::{CompressionLayer, CompressionLevel, Predicate};
use tower_http::timeout::TimeoutLayer;

use crate::access::{self, Gate};
use crate::reply::{Responder, Verbatim};
use crate::token::Token;
use crate::{api, dashboard, metrics, relay, yunikorn};

/// A request that has not had its turn by then is turned away.
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
/// A smaller reply fits one packet as it is.
const COMPRESSED_FROM_BYTES: u16 = 1400;

pub(crate) fn all(responder: Responder, token: Option<Token>, gate: &Gate) -> Router {
    let guarded = Router::new()
        .merge(api::routes())
        .merge(yunikorn::cluster_routes())
        .route_layer(middleware::from_fn_with_state(
            (responder.clone(), gate.clone()),
            relay::to_leader,
        ))
        .route_layer(middleware::from_fn_with_state(gate.clone(), access::by_gatekeeper))
        .merge(yunikorn::replica_routes())
        .route("/metrics", get(metrics::scrape))
        .route("/ws/v1/metrics", get(metrics::scrape))
        .route_layer(middleware::from_fn_with_state(token, access::by_token));
    // Open to all: a probe carries no token.
    let open = Router::new().route("/healthz", get(health)).route("/readyz", get(readiness));
    let is_whole =
        |_, _, _: &_, extensions: &axum::http::Extensions| extensions.get::<Verbatim>().is_none();
    let compression = CompressionLayer::new()
        .quality(CompressionLevel::Fastest)
        .compress_when(SizeAbove::new(COMPRESSED_FROM_BYTES.into()).and(is_whole));
    guarded
        .merge(open)
        .merge(dashboard::routes())
        .fallback((StatusCode::NOT_FOUND, "404 page not found\n"))
        .method_not_allowed_fallback((StatusCode::METHOD_NOT_ALLOWED, "Method Not Allowed\n"))
        .layer(TimeoutLayer::with_status_code(StatusCode::SERVICE_UNAVAILABLE, ANSWER_WITHIN))
        .layer(middleware::map_response(keep_as_data))
        .layer(compression)
        .with_state(responder)
}

/// Replies hold users' text, so no browser may take one for a page, and no cache may keep it.
async fn keep_as_data(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

async fn health(State(responder): State<Responder>) -> Response {
    probe(responder.view.driver().status().unhealthy)
}

async fn readiness(State(responder): State<Responder>) -> Response {
    probe(responder.view.driver().status().unready)
}

fn probe(fault: Option<String>) -> Response {
    match fault {
        None => "ok\n".into_response(),
        Some(fault) => {
            (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", printable(&fault))).into_response()
        }
    }
}

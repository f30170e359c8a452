//! Longshore's own routes. Every reply is bounded, and the OpenAPI document comes from the same
//! declarations as the router.

mod activity;
mod apps;
mod asks;
mod domains;
mod driver;
mod events;
mod explain;
mod nodes;
mod overview;
mod preemptions;
mod values;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::reply::{Responder, json};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Longshore",
        description = "A read-only view of the scheduler. Times are Unix seconds, and in a \
                       simulation virtual seconds."
    ),
    security((), ("token" = []))
)]
struct Document;

pub(crate) fn routes() -> Router<Responder> {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(overview::overview))
        .routes(routes!(overview::queues))
        .routes(routes!(apps::apps))
        .routes(routes!(apps::app))
        .routes(routes!(asks::asks))
        .routes(routes!(explain::explain))
        .routes(routes!(nodes::nodes))
        .routes(routes!(nodes::node))
        .routes(routes!(nodes::heatmap))
        .routes(routes!(domains::domains))
        .routes(routes!(events::events))
        .routes(routes!(activity::activity))
        .routes(routes!(preemptions::preemptions))
        .routes(routes!(driver::obstacles))
        .routes(routes!(driver::shadow))
        .routes(routes!(driver::dump))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let serve = async move |State(responder): State<Responder>| {
        responder.work(move |_| json(&document)).await
    };
    router.route("/api/v1/openapi.json", get(serve))
}

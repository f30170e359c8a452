//! YuniKorn's `/ws/v1` routes, for its web UI, its admission controller and users' scripts.

// Each module imports only from those listed before it.
mod json;
mod lookup;

mod config;
mod events;
mod usage;

mod apps;
mod queues;

mod nodes;

mod cluster;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::{get, post};

use crate::reply::Responder;

/// What the leader answers.
pub(crate) fn cluster_routes() -> Router<Responder> {
    let partition = Router::new()
        .route("/queues", get(queues::tree))
        .route("/queue/{queue}", get(queues::one))
        .route("/queue/{queue}/applications", get(apps::list))
        .route("/queue/{queue}/applications/{state}", get(apps::list))
        .route("/queue/{queue}/application/{name}", get(apps::one))
        .route("/applications/{state}", get(apps::list))
        .route("/application/{name}", get(apps::one))
        .route("/nodes", get(nodes::list))
        .route("/node/{name}", get(nodes::one))
        .route("/placementrules", get(config::placement_rules))
        .route("/usage/users", get(usage::users))
        .route("/usage/user/{name}", get(usage::user))
        .route("/usage/groups", get(usage::groups))
        .route("/usage/group/{name}", get(usage::group));
    let moved = (StatusCode::MOVED_PERMANENTLY, [(header::LOCATION, "/debug/fullstatedump")]);
    Router::new()
        .nest("/ws/v1/partition/{partition}", partition)
        .route("/ws/v1/clusters", get(cluster::clusters))
        .route("/ws/v1/partitions", get(cluster::partitions))
        .route("/ws/v1/history/apps", get(cluster::app_history))
        .route("/ws/v1/history/containers", get(cluster::container_history))
        .route("/ws/v1/scheduler/node-utilizations", get(nodes::utilizations))
        .route("/ws/v1/config", get(config::show))
        .route("/ws/v1/events/batch", get(events::batch))
        .route("/ws/v1/events/stream", get(events::stream))
        .route("/ws/v1/fullstatedump", get(moved))
        .route("/debug/fullstatedump", get(cluster::dump))
}

/// What each replica answers for itself.
pub(crate) fn replica_routes() -> Router<Responder> {
    Router::new()
        .route("/ws/v1/scheduler/healthcheck", get(cluster::health))
        .route("/ws/v1/validate-conf", post(config::validate))
}

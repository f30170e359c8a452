//! Routes that pass on what the driver says.

use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::values::{ITEMS_MAX, Page, Paging, mentions};
use crate::driver::Obstacle;
use crate::reply::{Args, Failure, Responder, json};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Search {
    /// Part of the name of the pod, its owner or its app.
    search: Option<String>,
}

/// Pods that wait for a reason outside the engine, such as a scheduling gate, in order of name.
#[utoipa::path(get, path = "/api/v1/obstacles", params(Search, Paging), responses(
    (status = OK, body = Page<Obstacle>), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn obstacles(
    State(responder): State<Responder>,
    Args(Search { search }): Args<Search>,
    Args(paging): Args<Paging>,
) -> Response {
    responder
        .work(move |view| {
            let mut all = view.driver().obstacles();
            let part = search.unwrap_or_default();
            all.retain(|it| {
                mentions(&it.pod, &part)
                    || it.app.iter().chain(&it.owner).any(|name| mentions(name, &part))
            });
            all.sort_unstable_by(|a, b| a.pod.cmp(&b.pod));
            json(&paging.page(ITEMS_MAX, all, |obstacle| obstacle)?)
        })
        .await
}

/// What shadow mode has found.
#[utoipa::path(get, path = "/api/v1/shadow", responses(
    (status = OK, body = Object), (status = NOT_FOUND, body = Failure)
))]
pub(super) async fn shadow(State(responder): State<Responder>) -> Response {
    let missing = || Failure::not_found("the scheduler is not in shadow mode");
    responder.work(move |view| json(&view.driver().shadow().ok_or_else(missing)?)).await
}

/// The cluster as a Kubernetes list that `longshore simulate` reads.
#[utoipa::path(get, path = "/api/v1/dump", responses(
    (status = OK, body = Object), (status = NOT_FOUND, body = Failure),
    (status = SERVICE_UNAVAILABLE, body = Failure)
))]
pub(super) async fn dump(State(responder): State<Responder>) -> Response {
    let missing = || Failure::not_found("there is no state to dump");
    let dump = responder.dump().await;
    responder.work(move |_| json(&dump?.ok_or_else(missing)?)).await
}

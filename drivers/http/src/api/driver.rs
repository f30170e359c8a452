//! Routes that pass on what the driver says.

use axum::extract::State;
use axum::response::Response;

use super::values::{ITEMS_MAX, Page, Paging};
use crate::driver::Obstacle;
use crate::reply::{Args, Desk, Failure, json};

/// Pods that wait for a reason outside the engine, such as a scheduling gate, in order of name.
#[utoipa::path(get, path = "/api/v1/obstacles", params(Paging), responses(
    (status = OK, body = Page<Obstacle>), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn obstacles(State(desk): State<Desk>, Args(paging): Args<Paging>) -> Response {
    desk.work(move |view| {
        let mut all = view.driver().obstacles();
        all.sort_unstable_by(|a, b| a.pod.cmp(&b.pod));
        json(&paging.page(ITEMS_MAX, all, |obstacle| obstacle)?)
    })
    .await
}

/// What shadow mode has found.
#[utoipa::path(get, path = "/api/v1/shadow", responses(
    (status = OK, body = Object), (status = NOT_FOUND, body = Failure)
))]
pub(super) async fn shadow(State(desk): State<Desk>) -> Response {
    let missing = || Failure::not_found("the scheduler is not in shadow mode");
    desk.work(move |view| json(&view.driver().shadow().ok_or_else(missing)?)).await
}

/// The cluster as a Kubernetes list that `longshore simulate` reads.
#[utoipa::path(get, path = "/api/v1/dump", responses(
    (status = OK, body = Object), (status = NOT_FOUND, body = Failure),
    (status = SERVICE_UNAVAILABLE, body = Failure)
))]
pub(super) async fn dump(State(desk): State<Desk>) -> Response {
    let missing = || Failure::not_found("there is no state to dump");
    let dump = desk.dump().await;
    desk.work(move |_| json(&dump?.ok_or_else(missing)?)).await
}

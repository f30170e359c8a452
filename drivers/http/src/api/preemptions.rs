use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::values::{ITEMS_MAX, Page, Paging, mentions};
use crate::books::{Party, Preemption};
use crate::reply::{Args, Failure, Responder, json};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Only those in which the app with this id is the victim or the asker.
    app: Option<String>,
    /// Part of the name of the node, or of either side's app, ask, owner or queue.
    search: Option<String>,
}

/// The last 10,000 evictions, newest first.
#[utoipa::path(get, path = "/api/v1/preemptions", params(Filter, Paging), responses(
    (status = OK, body = Page<Preemption>),
    (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn preemptions(
    State(responder): State<Responder>,
    Args(Filter { app, search }): Args<Filter>,
    Args(paging): Args<Paging>,
) -> Response {
    responder
        .answer(move |cluster| {
            let part = search.unwrap_or_default();
            let is_named = |Party { app, ask, owner, queue }: &Party| {
                [app, ask, queue].into_iter().chain(owner).any(|name| mentions(name, &part))
            };
            let found = cluster.books.preemptions.newest_first().filter(|it| {
                let sides = || [&it.victim].into_iter().chain(&it.asker);
                app.as_ref().is_none_or(|id| sides().any(|side| *side.app == **id))
                    && (mentions(&it.node, &part) || sides().any(is_named))
            });
            json(&paging.page(ITEMS_MAX, found, |preemption| preemption)?)
        })
        .await
}

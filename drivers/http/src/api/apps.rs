use std::cmp::Reverse;

use axum::extract::State;
use axum::response::Response;
use longshore_engine::AppState;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::values::{Amounts, ITEMS_MAX, Page, Paging, mentions};
use crate::books::{App, LIVE_STATES, Moment, PAST_STATES, state_named};
use crate::cluster::{Cluster, Reason, is_within};
use crate::reply::{Args, Failure, Responder, json};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Only apps in this queue or below it.
    queue: Option<String>,
    /// `live` (the default), `waiting`, `ended`, `all`, or the name of a state.
    state: Option<String>,
    /// Part of the app's id or user, or of the owner of one of its asks, in any letter case.
    search: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Which {
    /// The app's id.
    id: String,
}

#[derive(Serialize, ToSchema)]
struct AppItem<'a> {
    id: &'a str,
    /// Empty, like `user`, if it was rejected.
    queue: &'a str,
    user: &'a str,
    #[schema(value_type = String)]
    state: AppState,
    gang: bool,
    #[schema(value_type = f64)]
    submitted: Moment,
    /// When its first real ask got room.
    #[schema(value_type = Option<f64>)]
    started: Option<Moment>,
    #[schema(value_type = Option<f64>)]
    finished: Option<Moment>,
    allocated: Amounts,
    pending: Amounts,
    running_asks: u64,
    pending_asks: u64,
    placeholders: u64,
    waiting: bool,
    /// Why it waits, or why it was rejected.
    reason: Option<String>,
    /// When it will start, or why that cannot be told.
    start: Option<String>,
}

/// Apps: those that wait, then other live ones, each oldest first; then ended ones, newest first.
#[utoipa::path(get, path = "/api/v1/apps", params(Filter, Paging), responses(
    (status = OK, body = Page<AppItem>), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn apps(
    State(responder): State<Responder>,
    Args(filter): Args<Filter>,
    Args(paging): Args<Paging>,
) -> Response {
    responder
        .answer(move |cluster| {
            let passes = filter.test()?;
            let all = cluster.books.live_apps().chain(cluster.books.past_apps());
            let mut apps: Vec<_> = all.filter(|app| passes(app)).collect();
            apps.sort_by_cached_key(|app| {
                (app.finished.map(Reverse), !app.is_waiting(), app.number)
            });
            json(&paging.page(ITEMS_MAX, apps, |app| AppItem::of(app, cluster))?)
        })
        .await
}

/// One app, live or lately ended.
#[utoipa::path(get, path = "/api/v1/app", params(Which), responses(
    (status = OK, body = AppItem), (status = NOT_FOUND, body = Failure)
))]
pub(super) async fn app(
    State(responder): State<Responder>,
    Args(Which { id }): Args<Which>,
) -> Response {
    responder.answer(move |cluster| json(&AppItem::of(find(cluster, &id)?, cluster))).await
}

pub(super) fn find<'a>(cluster: &Cluster<'a>, id: &str) -> Result<&'a App, Failure> {
    cluster.books.app(id).ok_or_else(|| Failure::not_found(format!("there is no app {id:?}")))
}

impl Filter {
    fn test(self) -> Result<impl Fn(&App) -> bool, Failure> {
        let in_state: Box<dyn Fn(&App) -> bool> = match self.state.as_deref().unwrap_or_default() {
            "" | "live" => Box::new(|item| item.finished.is_none()),
            "waiting" => Box::new(App::is_waiting),
            "ended" => Box::new(|item| item.finished.is_some()),
            "all" => Box::new(|_| true),
            name => {
                let state = state_named(name, &LIVE_STATES).or(state_named(name, &PAST_STATES));
                let state = state.ok_or_else(|| {
                    let choices = "live, waiting, ended, all or the name of a state";
                    Failure::bad_request(format!("state must be {choices}, not {name:?}"))
                })?;
                Box::new(move |item| item.state == state)
            }
        };
        let top = self.queue.unwrap_or_default().to_ascii_lowercase();
        let part = self.search.unwrap_or_default();
        Ok(move |item: &App| {
            in_state(item)
                && (top.is_empty() || is_within(&item.queue, &top))
                && (mentions(&item.id, &part)
                    || mentions(&item.user, &part)
                    || item
                        .asks
                        .values()
                        .any(|ask| ask.owner.as_ref().is_some_and(|it| mentions(it, &part))))
        })
    }
}

impl<'a> AppItem<'a> {
    fn of(item: &'a App, cluster: &Cluster<'_>) -> Self {
        let reason = cluster.explain_app(item);
        Self {
            id: &item.id,
            queue: &item.queue,
            user: &item.user,
            state: item.state,
            gang: item.gang.is_some(),
            submitted: item.submitted,
            started: item.started,
            finished: item.finished,
            allocated: (&item.allocated).into(),
            pending: (&item.pending()).into(),
            running_asks: item.counts.running,
            pending_asks: item.counts.pending,
            placeholders: item.counts.placeholders,
            waiting: item.is_waiting(),
            start: reason.as_ref().map(Reason::outlook),
            reason: reason.as_ref().map(Reason::text).or(item.rejection.clone()),
        }
    }
}

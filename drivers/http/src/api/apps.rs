use std::cmp::Reverse;

use axum::extract::State;
use axum::response::Response;
use longshore_engine::{AppState, Name};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::values::{Amounts, ITEMS_MAX, Page, Paging, mentions};
use crate::books::{App, Ask, LIVE_STATES, Moment, PAST_STATES, state_named};
use crate::reply::{Args, Desk, Failure, json};
use crate::scene::{Scene, is_within};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Only apps in this queue or below it.
    queue: Option<String>,
    /// `live` (the default), `waiting`, `ended`, `all`, or the name of a state.
    state: Option<String>,
    /// Part of the app's id or user, in any letter case.
    search: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Which {
    /// The app's id.
    id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Whose {
    /// The app's id.
    app: String,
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
}

#[derive(Serialize, ToSchema)]
struct AskItem<'a> {
    name: &'a str,
    /// As `namespace/name`.
    pod: Option<String>,
    /// `pending`, `running` or `preempting`.
    state: &'static str,
    placeholder: bool,
    request: Amounts,
    priority: i32,
    node: Option<&'a str>,
    #[schema(value_type = f64)]
    submitted: Moment,
    #[schema(value_type = Option<f64>)]
    started: Option<Moment>,
    /// Why it waits.
    reason: Option<String>,
}

/// Apps: those that wait, then other live ones, each oldest first; then ended ones, newest first.
#[utoipa::path(get, path = "/api/v1/apps", params(Filter, Paging), responses(
    (status = OK, body = Page<AppItem>), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn apps(
    State(desk): State<Desk>,
    Args(filter): Args<Filter>,
    Args(paging): Args<Paging>,
) -> Response {
    desk.answer(move |scene| {
        let passes = filter.test()?;
        let all = scene.books.live_apps().chain(scene.books.past_apps());
        let mut apps: Vec<_> = all.filter(|app| passes(app)).collect();
        apps.sort_by_cached_key(|app| (app.finished.map(Reverse), !app.is_waiting(), app.number));
        json(&paging.page(ITEMS_MAX, apps, |app| AppItem::of(app, scene))?)
    })
    .await
}

/// One app, live or lately ended.
#[utoipa::path(get, path = "/api/v1/app", params(Which), responses(
    (status = OK, body = AppItem), (status = NOT_FOUND, body = Failure)
))]
pub(super) async fn app(State(desk): State<Desk>, Args(Which { id }): Args<Which>) -> Response {
    desk.answer(move |scene| json(&AppItem::of(find(scene, &id)?, scene))).await
}

/// One app's asks and placeholders: those that wait first, each oldest first.
#[utoipa::path(get, path = "/api/v1/asks", params(Whose, Paging), responses(
    (status = OK, body = Page<AskItem>), (status = BAD_REQUEST, body = Failure),
    (status = NOT_FOUND, body = Failure)
))]
pub(super) async fn asks(
    State(desk): State<Desk>,
    Args(whose): Args<Whose>,
    Args(paging): Args<Paging>,
) -> Response {
    desk.answer(move |scene| {
        let owner = find(scene, &whose.app)?;
        json(&paging.page(ITEMS_MAX, owner.asks_in_order(), |ask| AskItem::of(owner, ask, scene))?)
    })
    .await
}

fn find<'a>(scene: &Scene<'a>, id: &str) -> Result<&'a App, Failure> {
    scene.books.app(id).ok_or_else(|| Failure::not_found(format!("there is no app {id:?}")))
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
                && (mentions(&item.id, &part) || mentions(&item.user, &part))
        })
    }
}

impl<'a> AppItem<'a> {
    fn of(item: &'a App, scene: &Scene<'_>) -> Self {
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
            reason: scene.explain_app(item).map(|reason| reason.text()).or(item.rejection.clone()),
        }
    }
}

impl<'a> AskItem<'a> {
    fn of(owner: &App, (name, ask): (&'a Name, &Ask), scene: &Scene<'a>) -> Self {
        let pod = scene.pod_name(owner, name);
        Self {
            name,
            state: ask.state(),
            placeholder: ask.is_placeholder,
            request: Amounts(ask.request.clone()),
            priority: ask.priority,
            node: scene.books.node_of(ask).map(Name::as_str),
            submitted: ask.submitted,
            started: ask.seat.map(|(_, since)| since),
            reason: scene.explain_ask(owner, name, pod.as_deref()).map(|reason| reason.text()),
            pod,
        }
    }
}

use axum::extract::State;
use axum::response::Response;
use longshore_engine::Name;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::apps;
use super::values::{Amounts, Page, Paging, mentions};
use crate::books::{App, Ask, Moment};
use crate::cluster::{Cluster, Reason};
use crate::reply::{Args, Failure, Responder, json};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Only those of the app with this id.
    app: Option<String>,
    /// Only those on the node of this name.
    node: Option<String>,
    /// Part of the ask's name or of its owner's, in any letter case.
    search: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct AskItem<'a> {
    name: &'a str,
    app: &'a str,
    /// As `namespace/name`.
    pod: Option<String>,
    /// Its Job or other owner, as `namespace/name`.
    owner: Option<&'a str>,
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
    /// When it will start, or why that cannot be told.
    start: Option<String>,
}

type Found<'a> = (&'a App, &'a Name, &'a Ask);

/// Asks and placeholders: those that wait first, each oldest first.
#[utoipa::path(get, path = "/api/v1/asks", params(Filter, Paging), responses(
    (status = OK, body = Page<AskItem>),
    (status = BAD_REQUEST, body = Failure),
    (status = NOT_FOUND, body = Failure)
))]
pub(super) async fn asks(
    State(responder): State<Responder>,
    Args(filter): Args<Filter>,
    Args(paging): Args<Paging>,
) -> Response {
    responder
        .answer(move |cluster| {
            let found = filter.apply(cluster)?;
            json(&paging.sorted_page(
                found,
                |(app, name, ask)| (ask.seat.is_some(), ask.submitted, app.number, *name),
                |found| AskItem::of(found, cluster),
            )?)
        })
        .await
}

impl Filter {
    fn apply<'a>(self, cluster: &Cluster<'a>) -> Result<Vec<Found<'a>>, Failure> {
        let apps = match &self.app {
            Some(id) => vec![apps::find(cluster, id)?],
            None => cluster.books.live_apps().collect(),
        };
        let slot_of = |name: String| {
            let unknown = || Failure::not_found(format!("there is no node {name:?}"));
            cluster.books.nodes.get(&name).map(|node| node.slot).ok_or_else(unknown)
        };
        let (slot, part) = (self.node.map(slot_of).transpose()?, self.search.unwrap_or_default());
        let all = apps
            .into_iter()
            .flat_map(|app| app.asks.iter().map(move |(name, ask)| (app, name, ask)));
        let passes = |(_, name, ask): &Found<'_>| {
            slot.is_none_or(|slot| ask.seat.is_some_and(|(own, _)| own == slot))
                && (mentions(name, &part)
                    || ask.owner.as_ref().is_some_and(|it| mentions(it, &part)))
        };
        Ok(all.filter(passes).collect())
    }
}

impl<'a> AskItem<'a> {
    fn of((app, name, ask): Found<'a>, cluster: &Cluster<'a>) -> Self {
        let pod = cluster.pod_name(app, name);
        let reason = cluster.explain_ask(app, name, pod.as_deref());
        Self {
            name,
            app: &app.id,
            pod,
            owner: ask.owner.as_deref(),
            state: ask.state(),
            placeholder: ask.is_placeholder,
            request: Amounts(ask.request.clone()),
            priority: ask.priority,
            node: cluster.books.node_of(ask).map(Name::as_str),
            submitted: ask.submitted,
            started: ask.seat.map(|(_, since)| since),
            reason: reason.as_ref().map(Reason::text),
            start: reason.as_ref().map(Reason::outlook),
        }
    }
}

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use longshore_engine::{Name, Snapshot};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::values::{Amounts, ITEMS_MAX, Page, Paging};
use crate::books::Sum;
use crate::reply::{Args, Failure, Responder, json};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Level {
    /// A node label, from `levels` of the overview. By default the narrowest.
    level: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Domain<'a> {
    /// Its value at each level, from the widest.
    path: Vec<&'a str>,
    nodes: usize,
    capacity: Amounts,
    /// By asks, placeholders and other schedulers' pods.
    used: Amounts,
}

#[derive(Default)]
struct Totals {
    nodes: usize,
    capacity: Sum,
    used: Sum,
}

/// The domains of one level of the network, in order of path.
#[utoipa::path(get, path = "/api/v1/domains", params(Level, Paging), responses(
    (status = OK, body = Page<Domain>),
    (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn domains(
    State(responder): State<Responder>,
    Args(Level { level }): Args<Level>,
    Args(paging): Args<Paging>,
) -> Response {
    responder
        .answer(move |cluster| {
            let mut levels = cluster.engine().map(|engine| engine.topology()).unwrap_or_default();
            if let Some(level) = level {
                let unknown =
                    || Failure::bad_request(format!("the network has no level {level:?}"));
                levels
                    .truncate(levels.iter().position(|it| **it == *level).ok_or_else(unknown)? + 1);
            }
            let snapshot = (!levels.is_empty()).then(|| cluster.snapshot()).flatten();
            let all = snapshot.map(|snapshot| by_path(snapshot, &levels)).unwrap_or_default();
            json(&paging.page(ITEMS_MAX, all, |(path, totals)| Domain {
                path,
                nodes: totals.nodes,
                capacity: (&totals.capacity).into(),
                used: (&totals.used).into(),
            })?)
        })
        .await
}

/// A node that lacks a level's label is in no domain.
fn by_path<'a>(snapshot: &'a Snapshot, levels: &[Name]) -> BTreeMap<Vec<&'a str>, Totals> {
    let mut all = BTreeMap::<_, Totals>::new();
    for node in snapshot.nodes() {
        let path = levels.iter().map(|level| node.spec.labels.get(level).map(Name::as_str));
        if let Some(path) = path.collect() {
            let totals = all.entry(path).or_default();
            totals.nodes += 1;
            totals.capacity.add(&node.spec.capacity);
            totals.used.add(node.used);
        }
    }
    all
}

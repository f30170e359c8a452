use axum::extract::State;
use axum::response::Response;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::values::{Amounts, ITEMS_MAX, Page, Paging, mentions, within};
use crate::books::{Node, Nodes};
use crate::reply::{Args, Desk, Failure, json};

const CELLS_BY_DEFAULT: usize = 1000;
const CELLS_MAX: usize = 4096;
const RESOURCES_MAX: usize = 8;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Search {
    /// Part of the node's name, in any letter case.
    search: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Grain {
    /// The most cells to return: 1,000 by default, and at most 4,096.
    cells: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct NodeItem<'a> {
    name: &'a str,
    schedulable: bool,
    capacity: Amounts,
    /// By asks and placeholders, which number `tasks`.
    allocated: Amounts,
    /// By other schedulers' pods.
    foreign: Amounts,
    tasks: u64,
    /// Something gathers room there.
    reserved: bool,
}

#[derive(Serialize, ToSchema)]
struct Heatmap<'a> {
    nodes: usize,
    /// The last cell may have fewer.
    nodes_per_cell: usize,
    /// At most eight, the common ones first.
    resources: Vec<String>,
    cells: Vec<Cell<'a>>,
}

/// A run of nodes, in order of name.
#[derive(Serialize, ToSchema)]
struct Cell<'a> {
    first: &'a str,
    last: &'a str,
    nodes: usize,
    cordoned: usize,
    /// For each of `resources`, the fraction in use, with other schedulers' pods. Null where
    /// there is no capacity.
    used: Vec<Option<f64>>,
}

/// Nodes, in order of name.
#[utoipa::path(get, path = "/api/v1/nodes", params(Search, Paging), responses(
    (status = OK, body = Page<NodeItem>), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn nodes(
    State(desk): State<Desk>,
    Args(Search { search }): Args<Search>,
    Args(paging): Args<Paging>,
) -> Response {
    desk.answer(move |scene| {
        let (books, part) = (scene.books, search.unwrap_or_default());
        let reserved: HashSet<_> = books.reservations.values().collect();
        let found = books.nodes.iter().filter(|node| mentions(&node.name, &part));
        json(&paging.page(ITEMS_MAX, found, |node| NodeItem {
            name: &node.name,
            schedulable: node.schedulable,
            capacity: Amounts(node.capacity.clone()),
            allocated: (&node.allocated).into(),
            foreign: (&node.occupied).into(),
            tasks: node.tasks,
            reserved: reserved.contains(&node.name),
        })?)
    })
    .await
}

/// The use of all nodes, in a reply whose size does not depend on their number.
#[utoipa::path(get, path = "/api/v1/heatmap", params(Grain), responses(
    (status = OK, body = Heatmap), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn heatmap(
    State(desk): State<Desk>,
    Args(Grain { cells }): Args<Grain>,
) -> Response {
    desk.answer(move |scene| {
        let cells = within("cells", cells.unwrap_or(CELLS_BY_DEFAULT), CELLS_MAX)?;
        json(&Heatmap::of(&scene.books.nodes, cells))
    })
    .await
}

impl<'a> Heatmap<'a> {
    fn of(all: &'a Nodes, cells: usize) -> Self {
        let capacity = all.capacity.resources();
        let resources: Vec<_> =
            capacity.iter().take(RESOURCES_MAX).map(|(name, _)| name.to_owned()).collect();
        let nodes_per_cell = all.len().div_ceil(cells).max(1);
        let in_order: Vec<_> = all.iter().collect();
        let cells = in_order.chunks(nodes_per_cell).map(|run| Cell::of(run, &resources)).collect();
        Self { nodes: all.len(), nodes_per_cell, resources, cells }
    }
}

impl<'a> Cell<'a> {
    fn of(run: &[&'a Node], resources: &[String]) -> Self {
        let fraction = |name: &String| {
            let (mut used, mut capacity) = (0.0, 0.0);
            for node in run {
                used += node.allocated.get(name) as f64 + node.occupied.get(name) as f64;
                capacity += node.capacity.get(name) as f64;
            }
            (capacity > 0.0).then(|| (used / capacity * 1000.0).round() / 1000.0)
        };
        Self {
            first: &run[0].name,
            last: &run[run.len() - 1].name,
            nodes: run.len(),
            cordoned: run.iter().filter(|node| !node.schedulable).count(),
            used: resources.iter().map(fraction).collect(),
        }
    }
}

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use foldhash::HashSet;
use longshore_engine::Name;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::values::{Amounts, ITEMS_MAX, Page, Paging, mentions, within};
use crate::books::{Node, Nodes};
use crate::reply::{Args, Failure, Responder, json};

const CELLS_BY_DEFAULT: usize = 1000;
const CELLS_MAX: usize = 4096;
const RESOURCES_MAX: usize = 8;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Search {
    /// Part of the node's name, in any letter case.
    search: Option<String>,
    /// Only names from this one on.
    from: Option<String>,
    /// Only names up to this one.
    to: Option<String>,
    /// Only uncordoned nodes that have some of this resource free, those with the most first.
    free: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Which {
    /// The node's name.
    name: String,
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
struct NodeDetails<'a> {
    node: NodeItem<'a>,
    /// The first 1,000 pods of other schedulers, with their requests.
    foreign_pods: BTreeMap<&'a str, Amounts>,
}

#[derive(Serialize, ToSchema)]
struct Heatmap<'a> {
    nodes: usize,
    /// The last cell may have fewer.
    nodes_per_cell: usize,
    /// At most eight, the most used first.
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

/// Nodes, in order of name or of free room.
#[utoipa::path(get, path = "/api/v1/nodes", params(Search, Paging), responses(
    (status = OK, body = Page<NodeItem>), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn nodes(
    State(responder): State<Responder>,
    Args(Search { search, from, to, free }): Args<Search>,
    Args(paging): Args<Paging>,
) -> Response {
    responder
        .answer(move |cluster| {
            let (books, part) = (cluster.books, search.unwrap_or_default());
            let reserved: HashSet<_> = books.reservations.values().collect();
            let found = books.nodes.iter().filter(|node| {
                mentions(&node.name, &part)
                    && from.as_ref().is_none_or(|from| *node.name >= **from)
                    && to.as_ref().is_none_or(|to| *node.name <= **to)
            });
            let describe = |node| NodeItem::of(node, &reserved);
            let Some(resource) = free else {
                return json(&paging.page(ITEMS_MAX, found, describe)?);
            };
            let found = found.filter(|node| node.schedulable && node.free(&resource) > 0).collect();
            json(&paging.sorted_page(
                found,
                |node: &&Node| (-node.free(&resource), node.name.clone()),
                describe,
            )?)
        })
        .await
}

/// One node. `/api/v1/asks` lists what runs on it.
#[utoipa::path(get, path = "/api/v1/node", params(Which), responses(
    (status = OK, body = NodeDetails),
    (status = NOT_FOUND, body = Failure)
))]
pub(super) async fn node(
    State(responder): State<Responder>,
    Args(Which { name }): Args<Which>,
) -> Response {
    responder
        .answer(move |cluster| {
            let unknown = || Failure::not_found(format!("there is no node {name:?}"));
            let found = cluster.books.nodes.get(&name).ok_or_else(unknown)?;
            let pods = found.foreign.iter().take(ITEMS_MAX);
            json(&NodeDetails {
                node: NodeItem::of(found, &cluster.books.reservations.values().collect()),
                foreign_pods: pods
                    .map(|(pod, (request, _))| (pod.as_str(), Amounts(request.clone())))
                    .collect(),
            })
        })
        .await
}

/// The use of all nodes, in a reply whose size does not depend on their number.
#[utoipa::path(get, path = "/api/v1/heatmap", params(Grain), responses(
    (status = OK, body = Heatmap), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn heatmap(
    State(responder): State<Responder>,
    Args(Grain { cells }): Args<Grain>,
) -> Response {
    responder
        .answer(move |cluster| {
            let cells = within("cells", cells.unwrap_or(CELLS_BY_DEFAULT), CELLS_MAX)?;
            json(&Heatmap::of(&cluster.books.nodes, cells))
        })
        .await
}

impl<'a> NodeItem<'a> {
    fn of(it: &'a Node, reserved: &HashSet<&Name>) -> Self {
        Self {
            name: &it.name,
            schedulable: it.schedulable,
            capacity: Amounts(it.capacity.clone()),
            allocated: (&it.allocated).into(),
            foreign: (&it.occupied).into(),
            tasks: it.tasks,
            reserved: reserved.contains(&it.name),
        }
    }
}

impl<'a> Heatmap<'a> {
    fn of(all: &'a Nodes, cells: usize) -> Self {
        let mut resources = all.by_scarcity();
        resources.truncate(RESOURCES_MAX);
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

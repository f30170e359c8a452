use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::values::{Amounts, Limits, Page, Paging};
use crate::books::Moment;
use crate::cluster::{Cluster, Load, Queue};
use crate::driver::Status;
use crate::reply::{Args, Failure, Responder, json};

/// A tree is of little use in pieces.
const QUEUES_MAX: usize = 10_000;

#[derive(Serialize, ToSchema)]
struct Overview {
    version: &'static str,
    /// The time on the scheduler's clock.
    #[schema(value_type = f64)]
    now: Moment,
    status: Status,
    nodes: usize,
    cordoned_nodes: usize,
    /// Of the network, widest first.
    levels: Vec<String>,
    /// Those of `capacity`, the most used first.
    resources: Vec<String>,
    capacity: Amounts,
    /// By asks and placeholders.
    allocated: Amounts,
    /// By other schedulers' pods.
    foreign: Amounts,
    pending: Amounts,
    apps: AppCounts,
    asks: AskCounts,
    /// Asks that have been placed since the start, without placeholders.
    placed: u64,
    /// Evictions since the start.
    preempted: u64,
}

/// The last three count from the start.
#[derive(Serialize, ToSchema)]
struct AppCounts {
    live: u64,
    waiting: u64,
    running: u64,
    completed: u64,
    failed: u64,
    rejected: u64,
}

#[derive(Serialize, ToSchema)]
struct AskCounts {
    running: u64,
    pending: u64,
    placeholders: u64,
}

/// Figures cover the queue's whole subtree.
#[derive(Serialize, ToSchema)]
struct QueueItem<'a> {
    path: &'a str,
    parent: Option<&'a str>,
    leaf: bool,
    origin: Origin,
    /// The root's is the cluster.
    max: Limits,
    guaranteed: Limits,
    /// Also as `RESOURCE@POOL`, for each pool that it runs in.
    allocated: Amounts,
    /// Its past use, if its parent has a half-life. 1 is its guarantee, or else its maximum or the cluster.
    decayed_share: Option<f64>,
    paused: bool,
    /// It waits, and is under its guarantee in all that it waits for.
    starved: bool,
    pending: Amounts,
    max_applications: Option<u64>,
    apps: u64,
    running_apps: u64,
    waiting_apps: u64,
    pending_asks: u64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Origin {
    Configured,
    Created,
    Draining,
}

/// The cluster's totals, and how the scheduler is doing.
#[utoipa::path(get, path = "/api/v1/overview", responses((status = OK, body = Overview)))]
pub(super) async fn overview(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| json(&Overview::of(cluster))).await
}

/// The queue tree, depth first.
#[utoipa::path(get, path = "/api/v1/queues", params(Paging), responses(
    (status = OK, body = Page<QueueItem>), (status = BAD_REQUEST, body = Failure)
))]
pub(super) async fn queues(
    State(responder): State<Responder>,
    Args(paging): Args<Paging>,
) -> Response {
    responder
        .answer(move |cluster| {
            json(&paging.page(QUEUES_MAX, &cluster.queues().all, QueueItem::of)?)
        })
        .await
}

impl Overview {
    fn of(Cluster { books, driver, .. }: &Cluster<'_>) -> Self {
        let (nodes, totals, mut load) = (&books.nodes, &books.totals, Load::default());
        books.live_apps().for_each(|app| load.add_app(app));
        Self {
            version: env!("CARGO_PKG_VERSION"),
            now: books.now,
            status: driver.status(),
            nodes: nodes.len(),
            cordoned_nodes: nodes.cordoned,
            levels: books
                .engine
                .iter()
                .flat_map(|engine| engine.topology())
                .map(|level| level.to_string())
                .collect(),
            resources: nodes.by_scarcity(),
            capacity: (&nodes.capacity).into(),
            allocated: (&nodes.allocated).into(),
            foreign: (&nodes.occupied).into(),
            pending: (&load.pending).into(),
            apps: AppCounts {
                live: load.apps,
                waiting: load.waiting_apps,
                running: load.running_apps,
                completed: totals.all.completed,
                failed: totals.all.failed,
                rejected: totals.apps_rejected,
            },
            asks: AskCounts {
                running: load.asks.running,
                pending: load.asks.pending,
                placeholders: load.asks.placeholders,
            },
            placed: totals.placed,
            preempted: totals.preempted,
        }
    }
}

impl<'a> QueueItem<'a> {
    fn of(queue @ Queue { settings, limits, load, decayed_share, .. }: &'a Queue) -> Self {
        let mut allocated = load.allocated.clone();
        allocated.add_sum(&load.pooled);
        Self {
            path: settings.path(),
            parent: settings.parent(),
            leaf: settings.is_leaf(),
            origin: match (settings.is_created(), settings.is_draining()) {
                (true, _) => Origin::Created,
                (_, true) => Origin::Draining,
                _ => Origin::Configured,
            },
            max: Limits(limits.max.clone()),
            guaranteed: Limits(limits.guaranteed.clone()),
            allocated: (&allocated).into(),
            decayed_share: *decayed_share,
            paused: limits.paused,
            starved: queue.is_starved(),
            pending: (&load.pending).into(),
            max_applications: limits.max_applications,
            apps: load.apps,
            running_apps: load.running_apps,
            waiting_apps: load.waiting_apps,
            pending_asks: load.asks.pending,
        }
    }
}

use std::cell::Cell;

use axum::extract::State;
use axum::response::Response;
use longshore_engine::{AppState, AskRef, Name};
use serde::Deserialize;

use super::json::{Json, Object, resources, sum};
use super::lookup::{PARTITION, Target};
use crate::books::{App, Ask, LIVE_STATES, Moment, Sum, state_named};
use crate::cluster::Cluster;
use crate::reply::{Args, Failure, Responder, Segments};

/// These replies have no pages, so only this many requests in one say why they wait.
const REASONS_MAX: usize = 1000;
/// The `startTime` of an app that has not started: Go's zero time, in milliseconds.
const NOT_STARTED: i64 = -62_135_596_800_000;

#[derive(Deserialize)]
pub(super) struct Filter {
    status: Option<String>,
}

pub(super) async fn list(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
    Args(filter): Args<Filter>,
) -> Response {
    responder
        .answer(move |cluster| {
            let (queue, books) = (queue_of(&target, cluster)?, cluster.books);
            let only = |states| {
                Failure::bad_request(format!(
                    "Only following application states are allowed: {states}"
                ))
            };
            let mut apps: Vec<&App> =
                match (target.state.map(|state| state.to_lowercase()).as_deref(), &queue) {
                    (None | Some("active"), _) => {
                        let status = filter.state()?;
                        let live = books
                            .live_apps()
                            .filter(|app| status.is_none_or(|state| app.state == state));
                        live.filter(|app| queue.as_ref().is_none_or(|queue| app.queue == *queue))
                            .collect()
                    }
                    (_, Some(_)) => return Err(only("active")),
                    (Some("completed"), _) => books.ended.iter().map(Box::as_ref).collect(),
                    (Some("rejected"), _) => books.rejected.iter().map(Box::as_ref).collect(),
                    _ => return Err(only("active, rejected, completed")),
                };
            apps.sort_unstable_by_key(|app| app.number);
            Writer::new(cluster).apps(apps).reply()
        })
        .await
}

pub(super) async fn one(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
) -> Response {
    responder
        .answer(move |cluster| {
            let queue = queue_of(&target, cluster)?;
            let app = cluster.books.apps.get(target.name.as_str());
            let app = app.filter(|app| queue.is_none_or(|queue| app.queue == queue));
            Writer::new(cluster)
                .app(app.ok_or_else(|| Failure::not_found("Application not found"))?)
                .reply()
        })
        .await
}

fn queue_of(target: &Target, cluster: &Cluster<'_>) -> Result<Option<Name>, Failure> {
    target.check_partition()?;
    let queues = target.has_queue().then(|| cluster.queues());
    queues
        .map(|queues| Ok(queues.all[target.find_queue(&queues)?].settings.path().clone()))
        .transpose()
}

impl Filter {
    fn state(&self) -> Result<Option<AppState>, Failure> {
        let refuse = || {
            let names = LIVE_STATES.map(|state| state.to_string().to_lowercase()).join(",");
            Failure::bad_request(format!("Only following active statuses are allowed: {names}"))
        };
        let name = self.status.as_deref().filter(|name| !name.is_empty());
        name.map(|name| state_named(name, &LIVE_STATES).ok_or_else(refuse)).transpose()
    }
}

/// Describes the apps and asks of one reply.
pub(super) struct Writer<'a> {
    cluster: &'a Cluster<'a>,
    reasons_left: Cell<usize>,
}

impl<'a> Writer<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        Self { cluster, reasons_left: Cell::new(REASONS_MAX) }
    }

    pub fn apps<'b>(&self, apps: impl IntoIterator<Item = &'b App>) -> Json {
        apps.into_iter().map(|app| self.app(app)).collect()
    }

    fn app(&self, app: &App) -> Json {
        let asks = app.asks_in_order();
        let (pending, placed) = asks.split_at(asks.partition_point(|(_, ask)| ask.seat.is_none()));
        let list = |asks: &[(&Name, &Ask)]| -> Json {
            asks.iter().map(|(name, ask)| self.ask(app, name, ask)).collect()
        };
        let change = |(time, state): &(Moment, AppState)| {
            Object::new().always("time", time.nanos()).always("applicationState", state).end()
        };
        let first = AskRef { app: app.id.clone(), ask: Name::default() };
        let reserved =
            self.cluster.books.reservations.range(first..).take_while(|(ask, _)| ask.app == app.id);
        let reservations: Vec<_> =
            reserved.map(|(ask, node)| format!("{node}|{}", ask.ask)).collect();
        let mut used = Sum::default();
        placed
            .iter()
            .filter(|(_, ask)| !ask.is_placeholder)
            .for_each(|(_, ask)| used.add(&ask.request));
        Object::new()
            .always("applicationID", &app.id)
            .with("usedResource", sum(&used))
            .with("maxUsedResource", sum(&app.peak))
            .with("pendingResource", sum(&app.pending()))
            .always("partition", PARTITION)
            .always("queueName", &app.queue)
            .always("submissionTime", app.submitted.nanos())
            .with("finishedTime", app.finished.map(Moment::nanos))
            .with("requests", list(pending))
            .with("allocations", list(placed))
            .always("applicationState", app.state)
            .with("user", &app.user)
            .with("groups", &app.groups)
            .with("rejectedMessage", &app.rejection)
            .with("stateLog", app.states.iter().map(change).collect::<Json>())
            .with("placeholderData", placeholders(app))
            .with("hasReserved", !reservations.is_empty())
            .with("reservations", reservations)
            .with("maxRequestPriority", app.priority().unwrap_or(i32::MIN))
            .always(
                "startTime",
                app.started.map_or(NOT_STARTED, |at| (at.nanos() / 1_000_000) as i64),
            )
            .always("resourceHistory", Object::new().end())
            .end()
    }

    /// A request, or an allocation if it has a node.
    pub fn ask(&self, app: &App, name: &Name, ask: &Ask) -> Json {
        let pod = self.cluster.pod_name(app, name);
        let common = Object::new()
            .always("allocationKey", name)
            .with("allocationTags", pod_tags(pod.as_deref()))
            .always("requestTime", ask.submitted.nanos())
            .always("resource", resources(&ask.request))
            .always("priority", ask.priority.to_string())
            .always("applicationId", &app.id)
            .with("placeholder", ask.is_placeholder)
            .with("taskGroupName", &ask.task_group);
        let Some((_, since)) = ask.seat else {
            return common.with("allocationLog", self.reason(app, name, pod.as_deref())).end();
        };
        common
            .always("nodeId", self.cluster.books.node_of(ask))
            .always("allocationTime", since.nanos())
            .with("allocationDelay", since.since(ask.submitted).as_nanos())
            .with("placeholderUsed", ask.took_placeholder)
            .with("preempted", ask.is_preempted)
            .end()
    }

    fn reason(&self, app: &App, ask: &Name, pod: Option<&str>) -> Json {
        let left = self.reasons_left.replace(self.reasons_left.get().saturating_sub(1));
        let reason = (left > 0).then(|| self.cluster.explain_ask(app, ask, pod)).flatten();
        let entry = reason.map(|reason| {
            let entry = Object::new().always("message", reason.text());
            entry.always("lastOccurrence", self.cluster.books.now.nanos()).always("count", 1).end()
        });
        entry.into_iter().collect()
    }
}

/// The tags by which the web UI names a pod.
pub(super) fn pod_tags(pod: Option<&str>) -> Json {
    Json::map(pod.and_then(|pod| pod.split_once('/')).into_iter().flat_map(|(namespace, name)| {
        [("kubernetes.io/meta/namespace", namespace), ("kubernetes.io/meta/podName", name)]
    }))
}

fn placeholders(app: &App) -> Json {
    let groups =
        app.gang.iter().flat_map(|gang| gang.spec.groups.iter().map(move |group| (gang, group)));
    let entries = groups.map(|(gang, group)| {
        Object::new()
            .always("taskGroupName", &group.name)
            .always("count", group.min_member)
            .always("minResource", resources(&group.min_resource))
            .with("replaced", gang.replaced.get(&group.name))
            .with("timedout", gang.timed_out.get(&group.name))
            .end()
    });
    entries.collect()
}

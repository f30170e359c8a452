use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use longshore_engine::Engine;

use super::json::{Json, Object, percentages, sum};
use super::lookup::{CLUSTER, PARTITION};
use super::{apps, config, nodes, queues};
use crate::books::{Books, Sample};
use crate::cluster::Cluster;
use crate::driver::{Status, first_violations};
use crate::reply::Responder;
use crate::units;

pub(super) async fn clusters(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| cluster_list(cluster.books).reply()).await
}

pub(super) async fn partitions(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| partition_list(cluster).reply()).await
}

pub(super) async fn app_history(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| history(cluster.books, APPS).reply()).await
}

pub(super) async fn container_history(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| history(cluster.books, CONTAINERS).reply()).await
}

pub(super) async fn health(State(responder): State<Responder>) -> Response {
    responder.work(|view| checks(view.driver().status()).reply()).await
}

pub(super) async fn dump(State(responder): State<Responder>) -> Response {
    // The books are worth having most of all when the cluster cannot be reached.
    let objects = responder.dump().await.ok().flatten();
    responder
        .answer(|cluster| {
            let books = cluster.books;
            let only = |name: &str, key: &str, value: Json| {
                Json::from_iter([Object::new().always(name, PARTITION).always(key, value).end()])
            };
            Object::new()
                .always("timestamp", books.now.nanos())
                .always("partitions", partition_list(cluster))
                .always(
                    "applications",
                    apps::Writer::new(cluster).apps(books.live_apps().chain(books.past_apps())),
                )
                .always("appHistory", history(books, APPS))
                .always("nodes", only("partitionName", "nodesInfo", nodes::all(cluster)))
                .always("clusterInfo", cluster_list(books))
                .always("containerHistory", history(books, CONTAINERS))
                .always("queues", queues::all(cluster))
                .with("rmDiagnostics", objects)
                .with("config", config::as_json(cluster))
                .always("placementRules", only("partition", "rules", config::rule_list(cluster)))
                .end()
                .reply()
        })
        .await
}

fn cluster_list(books: &Books) -> Json {
    let build = Json::map([("buildVersion", env!("CARGO_PKG_VERSION")), ("rmId", CLUSTER)]);
    let info = Object::new()
        .always("startTime", books.started.unwrap_or_default().nanos())
        .always("rmBuildInformation", Json::from_iter([build]))
        .always("partition", PARTITION)
        .always("clusterName", "kubernetes");
    Json::from_iter([info.end()])
}

/// Empty until there is an engine.
fn partition_list(cluster: &Cluster<'_>) -> Json {
    cluster.engine().map(|engine| partition(cluster.books, engine)).into_iter().collect()
}

fn partition(books: &Books, engine: &Engine) -> Json {
    let (config, nodes) = (engine.config(), &books.nodes);
    let capacity = Object::new()
        .with("capacity", sum(&nodes.capacity))
        .with("usedCapacity", sum(&nodes.allocated))
        .with("utilization", percentages(&nodes.allocated, nodes.capacity.resources().iter()));
    let weights = config.node_weights.iter().map(|(name, weight)| (units::name(name), weight));
    let policy = Object::new().always("type", config.node_policy.to_string());
    let mut by_state = foldhash::HashMap::default();
    for app in books.live_apps().chain(books.past_apps()) {
        *by_state.entry(app.state).or_insert(0) += 1;
    }
    let mut counts: BTreeMap<_, u64> =
        by_state.iter().map(|(state, count)| (state.to_string(), *count)).collect();
    counts.insert("total".to_owned(), by_state.values().sum());
    Object::new()
        .always("clusterId", CLUSTER)
        .always("name", PARTITION)
        .always("capacity", capacity.end())
        .always("nodeSortingPolicy", policy.with("resourceWeights", Json::map(weights)).end())
        .always("preemptionEnabled", config.preemption)
        .always("quotaPreemptionEnabled", config.quota_preemption)
        .with("totalNodes", nodes.len())
        .always("applications", counts)
        .with("totalContainers", nodes.tasks)
        .always("state", "Active")
        .always("lastStateTransitionTime", books.started.unwrap_or_default().nanos())
        .end()
}

type Series = (&'static str, fn(&Sample) -> u64);
const APPS: Series = ("totalApplications", |sample| sample.apps);
const CONTAINERS: Series = ("totalContainers", |sample| sample.tasks);

fn history(books: &Books, (key, figure): Series) -> Json {
    let samples = books.history.samples.iter().map(|sample| {
        Object::new()
            .always("timestamp", sample.time.nanos())
            .always(key, figure(sample).to_string())
            .end()
    });
    samples.collect()
}

fn checks(Status { unhealthy, audit, .. }: Status) -> Json {
    let is_fine = unhealthy.is_none();
    let message = unhealthy.unwrap_or_else(|| "Nothing is amiss".to_owned());
    let mut checks =
        vec![("Scheduler", is_fine, "Check that the scheduler can do its work", message)];
    checks.extend(audit.map(|audit| {
        let count =
            format!("broken promises: {} in {} events", audit.violation_count, audit.events);
        let message = [vec![count], first_violations(&audit)].concat().join("; ");
        (
            "Audit",
            audit.violation_count == 0,
            "Check every event against the engine's promises",
            message,
        )
    }));
    let list = checks.iter().map(|(name, succeeded, description, message)| {
        let check = Object::new().always("Name", name).always("Succeeded", succeeded);
        check.always("Description", description).always("DiagnosisMessage", message).end()
    });
    let is_healthy = checks.iter().all(|(_, succeeded, ..)| *succeeded);
    Object::new().always("Healthy", is_healthy).always("HealthChecks", list.collect::<Json>()).end()
}

//! The routes about the queue configuration.

mod document;

use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use document::{Spelling, source};
pub(super) use document::{duration, properties};
use longshore_engine::{PlacementRule, QueueSource};
use longshore_formats::{Dialect, Severity, Source, read_queues};
use serde_json::Value;

use super::json::{Json, Object};
use super::lookup::Target;
use crate::cluster::Cluster;
use crate::reply::{Content, Failure, Responder, Segments, json};

/// What a ConfigMap can hold.
const BODY_BYTES_MAX: usize = 1 << 20;

pub(super) async fn show(State(responder): State<Responder>, headers: HeaderMap) -> Response {
    let wants_json = headers.get(header::ACCEPT).is_some_and(|accept| accept == "application/json");
    responder
        .answer(move |cluster| {
            let missing = || Failure::unavailable("there is no configuration yet");
            if wants_json {
                return json(&as_json(cluster).ok_or_else(missing)?);
            }
            let document = in_force(cluster, Spelling::Yaml).ok_or_else(missing)?;
            let text = serde_saphyr::to_string(&document).expect("any JSON value is YAML too");
            Ok(Content {
                media_type: "application/x-yaml; charset=UTF-8",
                bytes: text.into_bytes(),
            })
        })
        .await
}

pub(super) fn as_json(cluster: &Cluster<'_>) -> Option<Value> {
    in_force(cluster, Spelling::Json)
}

fn in_force(cluster: &Cluster<'_>, spelling: Spelling) -> Option<Value> {
    Some(spelling.document(&cluster.engine()?.config(), &cluster.driver.settings()))
}

/// Applies nothing.
pub(super) async fn validate(
    State(responder): State<Responder>,
    body: Body,
) -> Result<Response, Failure> {
    let late = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly");
    let large = |_| {
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "the body must be whole, and at most 1 MiB")
    };
    let body = tokio::time::timeout(responder.client_timeout, to_bytes(body, BODY_BYTES_MAX)).await;
    let body = body.map_err(late)?.map_err(large)?;
    let judge = move |_: &_| {
        let errors = errors_in(&body);
        Object::new()
            .always("allowed", errors.is_empty())
            .with("reason", errors.join("\n"))
            .end()
            .reply()
    };
    Ok(responder.work(judge).await)
}

fn errors_in(body: &[u8]) -> Vec<String> {
    // The reader would unpack gzip, to many times the limit on a body.
    if str::from_utf8(body).is_err() {
        return vec!["the configuration is not UTF-8 text".to_owned()];
    }
    let file = read_queues(Source::from_bytes("queues.yaml", body.into()), Dialect::Longshore);
    let errors = file.diagnostics.iter().filter(|found| found.severity == Severity::Error);
    errors.map(ToString::to_string).collect()
}

pub(super) async fn placement_rules(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
) -> Response {
    responder
        .answer(move |cluster| {
            target.check_partition()?;
            rule_list(cluster).reply()
        })
        .await
}

pub(super) fn rule_list(cluster: &Cluster<'_>) -> Json {
    let config = cluster.engine().map(|engine| engine.config());
    let recovery = Object::new().always("name", "recovery");
    let recovery = recovery.always("parameters", Json::map([("queue", "root.@recovery@")]));
    config
        .iter()
        .flat_map(|config| &config.placement_rules)
        .map(rule)
        .chain([recovery.end()])
        .collect()
}

fn rule(placement: &PlacementRule) -> Json {
    let parameters = Object::new().always("create", placement.create.to_string());
    let parameters = match &placement.source {
        QueueSource::Tag(tag) => parameters.always("tagName", tag),
        QueueSource::Fixed(queue) => parameters
            .always("qualified", queue.starts_with("root.").to_string())
            .always("queue", queue),
        _ => parameters,
    };
    let filter =
        Some(&placement.filter).filter(|filter| **filter != Default::default()).map(|filter| {
            Object::new()
                .always("type", if filter.deny { "deny" } else { "allow" })
                .with("userList", filter.users.listed())
                .with("groupList", filter.groups.listed())
                .with("userExp", filter.users.expression())
                .with("groupExp", filter.groups.expression())
                .end()
        });
    Object::new()
        .always("name", source(&placement.source).0)
        .always("parameters", parameters.end())
        .with("filter", Json::or_null(filter))
        .with("parentRule", Json::or_null(placement.parent.as_deref().map(rule)))
        .end()
}

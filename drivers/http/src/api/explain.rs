use axum::extract::State;
use axum::response::Response;
use longshore_engine::{AskRef, Explanation, Name};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::books::App;
use crate::cluster::{Cluster, Reason};
use crate::reply::{Args, Failure, Responder, json};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Question {
    /// An app's id, a pod or its owner as `namespace/name`, or an ask as `app/ask`. The namespace
    /// `default` may be left out.
    name: String,
}

#[derive(Serialize, ToSchema)]
struct Answer {
    kind: Kind,
    /// The full name of what was found.
    name: String,
    app: Option<String>,
    ask: Option<String>,
    /// An app's state, or `pending`, `running` or `preempting`.
    state: String,
    node: Option<String>,
    waiting: bool,
    /// Why it waits, or why it was rejected.
    reason: Option<String>,
    /// When it will start, or why that cannot be told.
    start: Option<String>,
    /// The reason as data, if it is the engine's. `wait.kind` says which reason it is.
    #[schema(value_type = Option<Object>)]
    explanation: Option<Box<Explanation>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    App,
    Pod,
    Ask,
    Owner,
}

/// Why an app, a pod or an ask waits.
#[utoipa::path(get, path = "/api/v1/explain", params(Question), responses(
    (status = OK, body = Answer), (status = NOT_FOUND, body = Failure),
    (status = SERVICE_UNAVAILABLE, body = Failure, description = "The scheduler is not ready")
))]
pub(super) async fn explain(
    State(responder): State<Responder>,
    Args(question): Args<Question>,
) -> Response {
    responder.answer(move |cluster| json(&answer(cluster, &question.name)?)).await
}

/// What is live goes before what has ended.
fn answer(cluster: &Cluster<'_>, name: &str) -> Result<Answer, Failure> {
    let name = match cluster.books.apps.contains_key(name) {
        true => name,
        false => name.trim(),
    };
    let pod = if name.contains('/') { name.to_owned() } else { format!("default/{name}") };
    (cluster.books.apps.get(name).map(|app| of_app(cluster, app)))
        .or_else(|| of_pod(cluster, pod.clone()))
        .or_else(|| of_ask_path(cluster, name))
        .or_else(|| of_owner(cluster, &pod))
        .or_else(|| of_kept_out_app(cluster, name))
        .or_else(|| cluster.books.app(name).map(|app| of_app(cluster, app)))
        .ok_or_else(|| match cluster.driver.status().unready {
            Some(cause) => Failure::unavailable(format!("the scheduler is not ready: {cause}")),
            None => Failure::not_found(format!("there is no app or pod {name:?}")),
        })
}

fn of_app(cluster: &Cluster<'_>, app: &App) -> Answer {
    let has_obstacle = || obstacle_of_app(cluster, &app.id).filter(|_| app.finished.is_none());
    let reason = cluster.explain_app(app).or_else(has_obstacle);
    let mut answer = Answer::new(Kind::App, &app.id, reason);
    (answer.app, answer.state) = (Some(app.id.to_string()), app.state.to_string());
    answer.waiting |= app.is_waiting();
    answer.reason = answer.reason.or(app.rejection.clone());
    answer
}

/// An app none of whose pods has reached the engine.
fn of_kept_out_app(cluster: &Cluster<'_>, id: &str) -> Option<Answer> {
    let answer = Answer::new(Kind::App, id, Some(obstacle_of_app(cluster, id)?));
    Some(Answer { app: Some(id.to_owned()), ..answer })
}

fn obstacle_of_app(cluster: &Cluster<'_>, id: &str) -> Option<Reason> {
    let own = cluster.driver.obstacles().into_iter().filter(|pod| pod.app.as_deref() == Some(id));
    let first = own.min_by(|a, b| a.pod.cmp(&b.pod))?;
    Some(Reason::Driver(format!("pod {}: {}", first.pod, first.reason)))
}

fn of_pod(cluster: &Cluster<'_>, pod: String) -> Option<Answer> {
    let known = |AskRef { app, ask }| of_ask(cluster, &app, &ask, (Kind::Pod, &pod), Some(&pod));
    cluster.driver.find_pod(&pod).and_then(known).or_else(|| {
        Some(Answer::new(Kind::Pod, &pod, Some(Reason::Driver(cluster.driver.obstacle(&pod)?))))
    })
}

/// A Job or the like is answered for by the oldest of its pods that waits.
fn of_owner(cluster: &Cluster<'_>, owner: &str) -> Option<Answer> {
    let all = cluster.books.live_apps().flat_map(|app| app.asks.iter().map(move |ask| (app, ask)));
    let own = all.filter(|(_, (_, ask))| ask.owner.as_deref() == Some(owner));
    let first = own.min_by_key(|(_, (name, ask))| (ask.seat.is_some(), ask.submitted, *name));
    let known = first.and_then(|(app, (name, _))| {
        of_ask(cluster, &app.id, name, (Kind::Owner, owner), cluster.pod_name(app, name).as_deref())
    });
    let held_back = || {
        let pod = cluster
            .driver
            .obstacles()
            .into_iter()
            .find(|pod| pod.owner.as_deref() == Some(owner))?;
        Some(Answer::new(Kind::Owner, owner, Some(Reason::Driver(pod.reason))))
    };
    match known {
        Some(answer) if answer.waiting => Some(answer),
        running => held_back().or(running.map(|answer| Answer { node: None, ask: None, ..answer })),
    }
}

/// Both halves may hold slashes of their own.
fn of_ask_path(cluster: &Cluster<'_>, path: &str) -> Option<Answer> {
    path.match_indices('/').find_map(|(at, _)| {
        let (app, ask) = (cluster.books.apps.get(&path[..at])?, path[at + 1..].into());
        of_ask(cluster, &app.id, &ask, (Kind::Ask, path), cluster.pod_name(app, &ask).as_deref())
    })
}

fn of_ask(
    cluster: &Cluster<'_>,
    app: &str,
    name: &Name,
    (kind, found): (Kind, &str),
    pod: Option<&str>,
) -> Option<Answer> {
    let app = cluster.books.apps.get(app)?;
    let ask = app.asks.get(name)?;
    let answer = Answer::new(kind, found, cluster.explain_ask(app, name, pod));
    Some(Answer {
        app: Some(app.id.to_string()),
        ask: Some(name.to_string()),
        state: ask.state().to_owned(),
        node: cluster.books.node_of(ask).map(Name::to_string),
        waiting: answer.waiting || ask.seat.is_none(),
        ..answer
    })
}

impl Answer {
    fn new(kind: Kind, name: &str, reason: Option<Reason>) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            app: None,
            ask: None,
            state: "pending".to_owned(),
            node: None,
            waiting: reason.is_some(),
            reason: reason.as_ref().map(Reason::text),
            start: reason.as_ref().map(Reason::outlook),
            explanation: match reason {
                Some(Reason::Engine(explanation)) => Some(explanation),
                _ => None,
            },
        }
    }
}

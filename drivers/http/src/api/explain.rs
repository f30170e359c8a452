use axum::extract::State;
use axum::response::Response;
use longshore_engine::{AskRef, Explanation, Name};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::books::App;
use crate::reply::{Args, Desk, Failure, json};
use crate::scene::{Reason, Scene};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Question {
    /// An app's id, a pod as `namespace/name`, or an ask as `app/ask`. A pod in the namespace
    /// `default` needs only its name.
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
    /// The same as data, if the reason is the engine's. `wait.kind` says which reason it is.
    #[schema(value_type = Option<Object>)]
    explanation: Option<Box<Explanation>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    App,
    Pod,
    Ask,
}

/// Why an app, a pod or an ask waits.
#[utoipa::path(get, path = "/api/v1/explain", params(Question), responses(
    (status = OK, body = Answer), (status = NOT_FOUND, body = Failure),
    (status = SERVICE_UNAVAILABLE, body = Failure, description = "The scheduler is not ready")
))]
pub(super) async fn explain(State(desk): State<Desk>, Args(question): Args<Question>) -> Response {
    desk.answer(move |scene| json(&answer(scene, &question.name)?)).await
}

/// What is live goes before what has ended.
fn answer(scene: &Scene<'_>, name: &str) -> Result<Answer, Failure> {
    let pod = if name.contains('/') { name.to_owned() } else { format!("default/{name}") };
    (scene.books.apps.get(name).map(|app| of_app(scene, app)))
        .or_else(|| of_pod(scene, pod))
        .or_else(|| of_ask_path(scene, name))
        .or_else(|| of_kept_out_app(scene, name))
        .or_else(|| scene.books.app(name).map(|app| of_app(scene, app)))
        .ok_or_else(|| match scene.driver.status().unready {
            Some(cause) => Failure::unavailable(format!("the scheduler is not ready: {cause}")),
            None => Failure::not_found(format!("there is no app or pod {name:?}")),
        })
}

fn of_app(scene: &Scene<'_>, app: &App) -> Answer {
    let has_obstacle = || obstacle_of_app(scene, &app.id).filter(|_| app.finished.is_none());
    let reason = scene.explain_app(app).or_else(has_obstacle);
    let mut answer = Answer::new(Kind::App, &app.id, reason);
    (answer.app, answer.state) = (Some(app.id.to_string()), app.state.to_string());
    answer.waiting |= app.is_waiting();
    answer.reason = answer.reason.or(app.rejection.clone());
    answer
}

/// An app none of whose pods has reached the engine.
fn of_kept_out_app(scene: &Scene<'_>, id: &str) -> Option<Answer> {
    let answer = Answer::new(Kind::App, id, Some(obstacle_of_app(scene, id)?));
    Some(Answer { app: Some(id.to_owned()), ..answer })
}

fn obstacle_of_app(scene: &Scene<'_>, id: &str) -> Option<Reason> {
    let own = scene.driver.obstacles().into_iter().filter(|pod| pod.app.as_deref() == Some(id));
    let first = own.min_by(|a, b| a.pod.cmp(&b.pod))?;
    Some(Reason::Driver(format!("pod {}: {}", first.pod, first.reason)))
}

fn of_pod(scene: &Scene<'_>, pod: String) -> Option<Answer> {
    let known = |AskRef { app, ask }| of_ask(scene, &app, &ask, (Kind::Pod, &pod), Some(&pod));
    scene.driver.find_pod(&pod).and_then(known).or_else(|| {
        Some(Answer::new(Kind::Pod, &pod, Some(Reason::Driver(scene.driver.obstacle(&pod)?))))
    })
}

/// Both halves may hold slashes of their own.
fn of_ask_path(scene: &Scene<'_>, path: &str) -> Option<Answer> {
    path.match_indices('/').find_map(|(at, _)| {
        let (app, ask) = (scene.books.apps.get(&path[..at])?, path[at + 1..].into());
        of_ask(scene, &app.id, &ask, (Kind::Ask, path), scene.pod_name(app, &ask).as_deref())
    })
}

fn of_ask(
    scene: &Scene<'_>,
    app: &str,
    name: &Name,
    (kind, found): (Kind, &str),
    pod: Option<&str>,
) -> Option<Answer> {
    let app = scene.books.apps.get(app)?;
    let ask = app.asks.get(name)?;
    let answer = Answer::new(kind, found, scene.explain_ask(app, name, pod));
    Some(Answer {
        app: Some(app.id.to_string()),
        ask: Some(name.to_string()),
        state: ask.state().to_owned(),
        node: scene.books.node_of(ask).map(Name::to_string),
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
            explanation: match reason {
                Some(Reason::Engine(explanation)) => Some(explanation),
                _ => None,
            },
        }
    }
}

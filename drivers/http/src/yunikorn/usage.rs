//! What each user and group holds, queue by queue.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use longshore_engine::{Name, Subject, SubjectLimit};
use longshore_formats::is_legal_subject;

use super::json::{Json, Object, quota, sum};
use super::lookup::Target;
use crate::books::{App, Sum};
use crate::cluster::{Cluster, Queues};
use crate::reply::{Failure, Reply, Responder, Segments};

pub(super) async fn users(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| list(cluster, user_of)).await
}

pub(super) async fn groups(State(responder): State<Responder>) -> Response {
    responder.answer(|cluster| list(cluster, group_of)).await
}

pub(super) async fn user(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
) -> Response {
    let errors = ("Invalid user name", "User not found");
    responder
        .answer(move |cluster| one(cluster, user_of, &Subject::User(target.name.into()), errors))
        .await
}

pub(super) async fn group(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
) -> Response {
    let errors = ("Invalid group name", "Group not found");
    responder
        .answer(move |cluster| one(cluster, group_of, &Subject::Group(target.name.into()), errors))
        .await
}

/// Whom an app counts against.
type Owner = fn(&App) -> Option<Subject>;

fn user_of(app: &App) -> Option<Subject> {
    Some(Subject::User(app.user.clone()))
}

fn group_of(app: &App) -> Option<Subject> {
    app.charged_group.clone().map(Subject::Group)
}

fn list(cluster: &Cluster<'_>, owner: Owner) -> Reply {
    let (queues, mut by_owner) = (cluster.queues(), BTreeMap::<_, Vec<_>>::new());
    for app in cluster.books.live_apps() {
        if let Some(subject) = owner(app) {
            by_owner.entry(subject).or_default().push(app);
        }
    }
    by_owner
        .into_iter()
        .map(|(subject, apps)| describe(&subject, apps, &queues))
        .collect::<Json>()
        .reply()
}

fn one(
    cluster: &Cluster<'_>,
    owner: Owner,
    subject: &Subject,
    (invalid, unknown): (&str, &str),
) -> Reply {
    let apps: Vec<_> =
        cluster.books.live_apps().filter(|app| owner(app).as_ref() == Some(subject)).collect();
    match (apps.is_empty(), is_legal_subject(subject)) {
        (false, _) => describe(subject, apps, &cluster.queues()).reply(),
        (true, true) => Err(Failure::not_found(unknown)),
        (true, false) => Err(Failure::bad_request(invalid)),
    }
}

fn describe(subject: &Subject, mut apps: Vec<&App>, queues: &Queues) -> Json {
    apps.sort_unstable_by_key(|app| app.number);
    let running = apps.iter().filter(|app| app.holds_room());
    let head = match subject {
        Subject::User(name) => {
            let groups =
                running.filter_map(|app| Some((app.id.as_str(), app.charged_group.as_ref()?)));
            Object::new().always("userName", name).with("groups", Json::map(groups))
        }
        Subject::Group(name) => {
            let ids: Vec<_> = running.map(|app| &app.id).collect();
            Object::new().always("groupName", name).with("applications", ids)
        }
    };
    let mut shares = BTreeMap::<usize, Share<'_>>::new();
    for app in apps {
        for place in queues.place(&app.queue).into_iter().flat_map(|leaf| queues.lineage(leaf)) {
            let share = shares.entry(place).or_default();
            share.held.add_sum(&app.allocated);
            share.running.extend(app.holds_room().then_some(&app.id));
        }
    }
    let root = queues.place("root").and_then(|root| usage(subject, root, &shares, queues));
    head.with("queues", Json::or_null(root)).end()
}

/// One subject's part of one queue's subtree.
#[derive(Default)]
struct Share<'a> {
    held: Sum,
    running: Vec<&'a Name>,
}

fn usage(
    subject: &Subject,
    place: usize,
    shares: &BTreeMap<usize, Share<'_>>,
    queues: &Queues,
) -> Option<Json> {
    let (share, queue) = (shares.get(&place)?, &queues.all[place]);
    let limit = limit_on(subject, &queue.limits.limits);
    let children = queue.children.iter().filter_map(|child| usage(subject, *child, shares, queues));
    let usage = Object::new()
        .always("queuePath", queue.settings.path())
        .with("resourceUsage", sum(&share.held))
        .with("runningApplications", &share.running)
        .with("maxResources", Json::or_null(limit.map(|limit| quota(&limit.max))))
        .with("maxApplications", limit.and_then(|limit| limit.max_applications))
        .with("children", children.collect::<Json>());
    Some(usage.end())
}

fn limit_on<'a>(subject: &Subject, limits: &'a [SubjectLimit]) -> Option<&'a SubjectLimit> {
    let find = |subject: &Subject| limits.iter().find(|limit| limit.subject == *subject);
    let is_user = matches!(subject, Subject::User(_));
    find(subject).or_else(|| find(&Subject::User("*".into())).filter(|_| is_user))
}

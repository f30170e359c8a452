//! The `expect` step.

use longshore_engine::{AppState, AskRef, Name};

use longshore_documents::report::{Parsed, quoted};
use longshore_documents::tree::Node;
use longshore_documents::values::quota;
use longshore_documents::workload::{AppExpectation, AskExpectation, Expectation};

const STATES: [(&str, AppState); 9] = [
    ("New", AppState::New),
    ("Accepted", AppState::Accepted),
    ("Running", AppState::Running),
    ("Completing", AppState::Completing),
    ("Completed", AppState::Completed),
    ("Resuming", AppState::Resuming),
    ("Failing", AppState::Failing),
    ("Failed", AppState::Failed),
    ("Rejected", AppState::Rejected),
];

pub(super) fn expectation(body: &Node) -> Parsed<Expectation> {
    body.only(&["apps", "queues", "nodes", "asks", "preempted"])?;
    Ok(Expectation {
        apps: each(body, "apps", |entry| Ok((entry.key.clone(), app(entry)?)))?,
        queues: each(body, "queues", |entry| Ok((queue_path(&entry.key, entry)?, quota(entry)?)))?,
        nodes: each(body, "nodes", |entry| Ok((entry.key.clone(), quota(entry)?)))?,
        asks: each(body, "asks", ask)?,
        preempted: body.optional("preempted", Node::big_count)?,
    })
}

fn each<T>(body: &Node, key: &str, read: impl Fn(&Node) -> Parsed<T>) -> Parsed<Vec<T>> {
    body.map(key)?.entries()?.iter().map(read).collect()
}

fn app(entry: &Node) -> Parsed<AppExpectation> {
    entry.only(&["state", "queue", "running", "pending", "placeholders"])?;
    Ok(AppExpectation {
        state: entry.optional("state", |state| state.choice(&STATES))?,
        queue: entry.optional("queue", |queue| queue_path(queue.text()?, queue))?,
        running: entry.optional("running", Node::big_count)?,
        pending: entry.optional("pending", Node::big_count)?,
        placeholders: entry.optional("placeholders", Node::big_count)?,
    })
}

fn ask(entry: &Node) -> Parsed<(AskRef, AskExpectation)> {
    let Some((app, ask)) = entry.key.split_once('/') else {
        let problem = entry.problem(format!("{} names no app", quoted(&entry.key)));
        return Err(problem.fix("write app/ask"));
    };
    let wanted = entry.name()?;
    let expectation = match wanted.as_str() {
        "running" => AskExpectation::Running,
        "pending" => AskExpectation::Pending,
        "gone" => AskExpectation::Gone,
        _ => AskExpectation::On(wanted),
    };
    Ok((AskRef { app: app.into(), ask: ask.into() }, expectation))
}

fn queue_path(path: &str, place: &Node) -> Parsed<Name> {
    let lower = path.to_ascii_lowercase();
    if lower.split('.').next() != Some("root") {
        let problem = place.problem(format!("{} is not a queue's full path", quoted(path)));
        return Err(problem.fix("start it with `root.`"));
    }
    Ok(lower.into())
}

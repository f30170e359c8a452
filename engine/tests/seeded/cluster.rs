//! An engine with an auditor on its events, and a mirror of what those events say.

use std::collections::BTreeMap;

use longshore_audit::Auditor;
use longshore_engine::*;

/// More rounds than this at one instant is a livelock.
const ROUNDS_MAX: usize = 500;

#[derive(Clone)]
pub struct Task {
    pub node: Name,
    pub request: Resources,
    /// Its task group, if it is a placeholder.
    pub placeholder: Option<Name>,
    pub is_leaving: bool,
}

pub struct Cluster {
    pub engine: Engine,
    pub auditor: Auditor,
    pub running: BTreeMap<AskRef, Task>,
    pub traces: bool,
}

pub fn named(app: &Name, ask: &Name) -> AskRef {
    AskRef { app: app.clone(), ask: ask.clone() }
}

impl Cluster {
    pub fn new(builder: Builder) -> Self {
        let (engine, traces) =
            (builder.build().unwrap(), std::env::var_os("LONGSHORE_TRACE").is_some());
        Self { engine, auditor: Auditor::new(), running: BTreeMap::new(), traces }
    }

    pub fn handle(&self, ask: &AskRef) -> Option<AskHandle> {
        self.engine.ask(&ask.app, &ask.ask).ok()
    }

    /// Schedules until the engine is idle, and returns the events since the last call.
    pub fn settle(&mut self) -> Vec<EventKind> {
        let settled = (0..ROUNDS_MAX).any(|_| !self.engine.round().more);
        let events = self.read();
        assert!(settled, "the engine never goes idle");
        assert!(self.engine.is_idle());
        events
    }

    pub fn read(&mut self) -> Vec<EventKind> {
        let events = self.engine.take_events();
        for event in &events {
            if self.traces {
                println!("{}", serde_json::to_string(event).unwrap());
            }
            self.auditor.apply(event);
            self.mirror(&event.kind);
        }
        assert!(self.auditor.is_clean(), "{}", self.auditor.violations()[0]);
        events.into_iter().map(|event| event.kind).collect()
    }

    fn mirror(&mut self, event: &EventKind) {
        match event.clone() {
            EventKind::Allocated { app, ask, node, request, task_group, replaces, .. } => {
                if let Some(placeholder) = replaces {
                    self.running.remove(&named(&app, &placeholder));
                }

                let task = Task { node, request, placeholder: task_group, is_leaving: false };
                self.running.insert(AskRef { app, ask }, task);
            }
            EventKind::AskResized { app, ask, request, .. } => {
                self.running.entry(AskRef { app, ask }).and_modify(|task| task.request = request);
            }
            EventKind::Preempting { app, ask, .. }
            | EventKind::ReleaseRequested { app, ask, .. } => {
                self.running.entry(AskRef { app, ask }).and_modify(|task| task.is_leaving = true);
            }
            EventKind::Released { app, ask, .. } => drop(self.running.remove(&AskRef { app, ask })),
            _ => {}
        }
    }
}

pub fn sum<'a>(all: impl IntoIterator<Item = &'a Resources>) -> Resources {
    all.into_iter().fold(Resources::new(), |sum, next| sum.checked_add(next).unwrap())
}

/// How many asks of one size fit beside `used`. Shares of GPUs are taken to be well packed.
pub fn seats(capacity: &Resources, used: &Resources, request: &Resources) -> i64 {
    let each = request.iter().map(|(name, amount)| {
        let free = (capacity.get(name) - used.get(name)).max(0);
        let is_fraction = name == Resources::GPU && amount < 1000;
        if is_fraction { free / 1000 * (1000 / amount) } else { free / amount }
    });
    each.min().unwrap()
}

/// A configured queue and those above it, from the leaf up, each with its path.
pub fn lineage<'a>(config: &'a Config, path: &str) -> Vec<(String, &'a QueueConfig)> {
    let mut found = vec![("root".to_owned(), &config.root)];
    for name in path.split('.').skip(1) {
        let (above, parent) = &found[0];
        let Some(child) = parent.children.iter().find(|child| child.name == name) else { break };
        found.insert(0, (format!("{above}.{name}"), child));
    }
    found
}

pub fn is_within(limit: &Quota, used: &Resources, request: &Resources) -> bool {
    request
        .iter()
        .all(|(name, more)| limit.get(name).is_none_or(|max| used.get(name) + more <= max))
}

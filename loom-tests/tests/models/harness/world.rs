//! One execution's engine, with its handles by name and the events read so far.

use std::sync::{Mutex, MutexGuard};

use modelled_engine::door::AccountHandle;
use modelled_engine::{
    AppHandle, AppState, AskHandle, Config, Engine, Event, EventKind, NodeHandle, Operator, Pool,
    Proposal, QueueConfig, Quota, Requirement, Resources,
};

use super::Limit;

pub const POOL: &str = "p";
pub const IN_POOL: &str = "cpu@p";
pub const QUEUE: &str = "root.q";
/// The default user of an app, and so its only group.
const USER: &str = "nobody";

pub struct World {
    pub engine: Engine,
    notes: Mutex<Notes>,
}

/// Loom does not see this lock, so it orders nothing. It is never held across an atomic operation.
#[derive(Default)]
pub struct Notes {
    pub nodes: Vec<NodeHandle>,
    pub apps: Vec<AppHandle>,
    pub asks: Vec<(String, AskHandle)>,
    /// Asks that some thread has tried to end.
    pub ending: Vec<AskHandle>,
    /// The setup's accounts, which a reload may leave behind.
    pub accounts: Vec<AccountHandle>,
    pub events: Vec<Event>,
    timer: Option<u64>,
    proposal: Option<Proposal>,
}

impl World {
    pub fn new(limits: &[Limit]) -> Self {
        let engine = Engine::builder(config(limits)).threads(1).build().expect("a valid config");
        Self { engine, notes: Mutex::default() }
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().expect("no thread has failed")
    }

    pub fn into_parts(self) -> (Engine, Notes) {
        (self.engine, self.notes.into_inner().expect("no thread has failed"))
    }

    pub fn keep_node(&self, node: NodeHandle) {
        self.notes().nodes.push(node);
    }

    pub fn keep_app(&self, app: AppHandle) {
        self.notes().apps.push(app);
    }

    pub fn keep_ask(&self, name: String, ask: AskHandle) {
        self.notes().asks.push((name, ask));
    }

    pub fn keep_accounts(&self) {
        let apps = self.notes().apps.clone();
        let accounts = apps.iter().flat_map(|app| app.books().accounts).collect();
        self.notes().accounts = accounts;
    }

    pub fn node(&self, name: &str) -> NodeHandle {
        self.notes().nodes.iter().find(|node| *node.name() == name).expect("a known node").clone()
    }

    pub fn app(&self, id: &str) -> AppHandle {
        self.notes().apps.iter().find(|app| *app.id() == id).expect("a known app").clone()
    }

    pub fn ask(&self, name: &str) -> AskHandle {
        self.notes().asks.iter().find(|(known, _)| known == name).expect("a known ask").1.clone()
    }

    /// The ask, which must have ended by the time that all threads have.
    pub fn expect_end_of(&self, name: &str) -> AskHandle {
        let ask = self.ask(name);
        self.notes().ending.push(ask.clone());
        ask
    }

    pub fn propose(&self) {
        let ask = self.notes().asks.last().expect("an ask").1.clone();
        let snapshot = self.engine.snapshot();
        let proposal = snapshot.propose(&ask).or_else(|| snapshot.propose_gang(&ask.app()));
        self.notes().proposal = proposal;
    }

    pub fn proposal(&self) -> Proposal {
        self.notes().proposal.clone().expect("the snapshot had room")
    }

    pub fn set_timer(&self, generation: u64) {
        self.notes().timer = Some(generation);
    }

    pub fn timer(&self) -> u64 {
        self.notes().timer.expect("the app has gone idle")
    }

    /// Reads the events, and gives the GPUs that were allocated to this ask.
    pub fn gpus_of(&self, name: &str) -> Vec<u16> {
        self.last_event(name);
        let given = |event: &Event| match &event.kind {
            EventKind::Allocated { ask, devices, .. } if *ask == name => Some(devices.clone()),
            _ => None,
        };
        self.notes().events.iter().find_map(given).unwrap_or_default()
    }

    /// Reads the events, and gives the kind of the last one about this ask, app or node.
    pub fn last_event(&self, name: &str) -> &'static str {
        self.engine.drain_events(|event| self.notes().events.push(event));
        let notes = self.notes();
        let ask = notes.asks.iter().find(|(known, _)| known == name).map(|(_, ask)| ask);
        let name = ask.map_or(name, |ask| ask.name());
        let mut subjects = notes.events.iter().rev().filter_map(|event| subject(&event.kind));
        subjects.find(|(about, _)| *about == name).map_or("nothing", |(_, kind)| kind)
    }
}

fn subject(event: &EventKind) -> Option<(&str, &'static str)> {
    Some(match event {
        EventKind::NodeAdded { node, .. } => (node, "node_added"),
        EventKind::NodeRemoved { node, .. } => (node, "node_removed"),
        EventKind::AppAdded { app, .. } => (app, "app_added"),
        EventKind::AppState { app, state: AppState::Completed, .. } => (app, "completed"),
        EventKind::AppState { app, state: AppState::Failed, .. } => (app, "failed"),
        EventKind::AppRemoved { app, .. } => (app, "app_removed"),
        EventKind::AskAdded { ask, .. } => (ask, "ask_added"),
        EventKind::AskRemoved { ask, .. } => (ask, "ask_removed"),
        EventKind::Allocated { ask, .. } => (ask, "allocated"),
        EventKind::ReleaseRequested { ask, .. } => (ask, "release_requested"),
        EventKind::Preempting { ask, .. } => (ask, "preempting"),
        EventKind::Released { ask, .. } => (ask, "released"),
        EventKind::Reserved { ask, .. } => (ask, "reserved"),
        EventKind::Unreserved { ask, .. } => (ask, "unreserved"),
        _ => return None,
    })
}

pub fn config(limits: &[Limit]) -> Config {
    let quota = |max| Quota::new().with(Resources::CPU, max);
    let (mut queue, mut pools) = (QueueConfig::new("q"), Vec::new());
    queue.properties.preempt_by_priority = Some(true);
    for limit in limits {
        let mut personal = modelled_engine::Limit::default();
        match *limit {
            Limit::Queue(max) => queue.max = quota(max),
            Limit::Pool(max) => {
                queue.max = Quota::new().with(IN_POOL, max);
                pools.push(Pool::new(
                    POOL,
                    vec![Requirement { key: POOL.into(), operator: Operator::Exists }],
                ));
            }
            Limit::Apps(max) => queue.max_applications = Some(max),
            Limit::User(max) => (personal.users, personal.max) = (vec![USER.into()], quota(max)),
            Limit::Group(max) => (personal.groups, personal.max) = (vec![USER.into()], quota(max)),
        }
        queue.limits.extend((!personal.max.is_empty()).then_some(personal));
    }
    let mut config = Config::with_queues(vec![queue]);
    config.pools = pools;
    config
}

//! What must hold at the end of every execution.
//!
//! 1. The auditor finds no broken promise in the events.
//! 2. Every counter equals what the events say, and all that was being ended has ended.
//! 3. Once the nodes and apps are removed, the same holds again, with every counter at zero.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use longshore_audit::{AskView, Auditor, replay};
use modelled_engine::door::{AccountHandle, AppBooks, NodeBooks};
use modelled_engine::{AppState, AskStatus, Engine, Event, EventKind, NodeHandle, Resources};

use super::world::{IN_POOL, Notes, QUEUE, World};

/// The distinct event logs that a model has produced, by their text.
#[derive(Default)]
pub struct Logs(HashMap<String, Log>);

impl Logs {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.keys().all(|text| other.0.contains_key(text))
    }

    /// Thousands of executions share a few logs, and a log determines the books. So the audit and
    /// the removals are done once a log, and only the comparison every time.
    pub fn check(&mut self, world: World) {
        let (engine, mut notes) = world.into_parts();
        engine.drain_events(|event| notes.events.push(event));
        match self.0.entry(json_lines(&notes.events)) {
            Entry::Occupied(known) => compare(&notes, known.get()),
            Entry::Vacant(new) => {
                compare(&notes, new.insert(Log::audit(&notes.events)));
                remove_everything(&engine, notes);
            }
        }
    }
}

fn remove_everything(engine: &Engine, mut notes: Notes) {
    notes.nodes.iter().for_each(|node| _ = engine.remove_node(node));
    notes.apps.iter().for_each(|app| _ = engine.remove_app(app));
    engine.drain_events(|event| notes.events.push(event));
    let log = Log::audit(&notes.events);
    assert!(notes.nodes.iter().all(|node| log.node_allocated(node).is_none()), "a node is left");
    assert!(log.auditor.is_empty(), "an app is left");
    compare(&notes, &log);
}

fn compare(notes: &Notes, log: &Log) {
    let _shown = ShownOnFailure(&notes.events);
    compare_nodes(notes, log);
    compare_asks(notes, log);
    let apps = Vec::from_iter(notes.apps.iter().map(|app| app.books()));
    compare_apps(notes, &apps, log);
    let current = apps.iter().flat_map(|app| &app.accounts);
    let accounts = BTreeMap::from_iter(current.chain(&notes.accounts).map(|a| (a.id(), a)));
    accounts.into_values().for_each(|account| compare_account(account, &apps));
}

fn compare_nodes(notes: &Notes, log: &Log) {
    for (position, node) in notes.nodes.iter().enumerate() {
        let books = node.books();
        let has_successor = notes.nodes[position + 1..].iter().any(|n| n.name() == node.name());
        let Some(allocated) = log.node_allocated(node).filter(|_| !has_successor) else {
            let empty = NodeBooks { stopping: true, foreign: books.foreign, ..Default::default() };
            assert_eq!(books, empty, "{node:?} is removed");
            continue;
        };
        let name = node.name().as_str();
        let running = log.allocations.values().filter(|on| *on == name).count();
        let reserving = log.reservations.values().filter(|on| *on == name).count();
        let foreign = log.foreign.get(name).copied().unwrap_or(0);
        assert!(!books.stopping, "the removal of {node:?} is stuck");
        assert_eq!((books.allocated, books.foreign), (allocated, foreign), "the room of {node:?}");
        assert_eq!([books.pins, books.listed], [running + reserving; 2], "the holders of {node:?}");
        assert_eq!(node.gpus(), log.gpus_of(name), "the GPUs of {node:?}");
        assert_eq!(books.reserved > 0, reserving > 0, "the reservations of {node:?}");
    }
}

fn compare_asks(notes: &Notes, log: &Log) {
    for (_, ask) in &notes.asks {
        let logged = log.auditor.ask(ask.app().id(), ask.name());
        match (ask.status(), logged) {
            (AskStatus::Running(on), Some(AskView::Placed(logged))) if *on == *logged => {}
            (AskStatus::Pending, Some(AskView::Pending)) => {}
            // The log does not list placeholders that wait.
            (AskStatus::Pending, None) if ask.name().starts_with("placeholder") => {}
            // Its name may have passed on. The apps' counts show whether the log still has it.
            (AskStatus::Gone, _) => {}
            (status, logged) => panic!("{ask:?} is {status:?}, and the log says {logged:?}"),
        }
    }
    for ask in &notes.ending {
        assert_eq!(ask.status(), AskStatus::Gone, "{ask:?} was ended");
    }
}

fn compare_apps(notes: &Notes, apps: &[AppBooks], log: &Log) {
    for (position, (app, books)) in notes.apps.iter().zip(apps).enumerate() {
        let has_successor = notes.apps[position + 1..].iter().any(|a| a.id() == app.id());
        if !has_successor {
            assert_eq!(app.state(), log.states[app.id().as_str()], "the state of {app:?}");
        }
        let Some(logged) = log.auditor.app(app.id()).filter(|_| !has_successor) else {
            let held =
                (books.stopping, books.real + books.placeholders, books.listed, books.charged);
            assert_eq!(held, (true, 0, 0, (0, 0)), "{app:?} has ended");
            continue;
        };
        assert!(!books.stopping, "the end of {app:?} is stuck");
        assert_eq!(books.listed, books.real + books.placeholders, "the list of {app:?}");
        assert_eq!(books.real as u64, logged.pending + logged.running, "the asks of {app:?}");
        // An app that is revived just as it goes idle keeps its slot, though the log frees it.
        let least = log.with_slot.contains(app.id().as_str()).into();
        assert!((least..=1).contains(&books.charged.1), "{app:?} has {} slots", books.charged.1);
    }
    let charged: i64 = apps.iter().map(|app| app.charged.0).sum();
    assert_eq!(log.auditor.queue_allocated(QUEUE, Resources::CPU), Some(charged.into()));
    let pooled: i64 = apps.iter().map(|app| app.pooled).sum();
    assert_eq!(log.auditor.queue_allocated(QUEUE, IN_POOL), Some(pooled.into()), "in the pool");
}

fn compare_account(account: &AccountHandle, apps: &[AppBooks]) {
    let payers = apps.iter().filter(|app| app.accounts.iter().any(|a| a.id() == account.id()));
    assert_eq!(
        account.pooled(),
        payers.clone().map(|app| app.pooled).sum::<i64>(),
        "an account in the pool"
    );
    let owed = payers.fold((0, 0), |sum, app| (sum.0 + app.charged.0, sum.1 + app.charged.1));
    assert_eq!(account.used(), owed, "an account differs from its apps");
}

/// The audited events, and the little that the auditor does not show of them.
#[derive(Default)]
struct Log {
    auditor: Auditor,
    foreign: BTreeMap<String, i64>,
    cordoned: BTreeSet<String>,
    /// Nodes, by app and ask.
    allocations: BTreeMap<(String, String), String>,
    reservations: BTreeMap<(String, String), String>,
    /// By node and task: its thousandths of a GPU, and its devices.
    gpus: BTreeMap<(String, String), (i64, Vec<u16>)>,
    with_slot: BTreeSet<String>,
    states: BTreeMap<String, AppState>,
}

impl Log {
    fn audit(events: &[Event]) -> Self {
        let _shown = ShownOnFailure(events);
        // The auditor is built on the shipped engine, whose types are not the modelled ones.
        let auditor = replay(json_lines(events).as_bytes()).expect("both builds share a format");
        if let Some(violation) = auditor.violations().first() {
            panic!("{violation}");
        }
        let mut log = Self { auditor, ..Self::default() };
        for event in events {
            log.note(&event.kind);
            log.note_gpus(&event.kind);
        }
        log
    }

    fn note(&mut self, event: &EventKind) {
        match event {
            EventKind::ForeignAdded { node, request, .. } => {
                self.foreign.insert(node.to_string(), request.get(Resources::CPU));
            }
            EventKind::ForeignRemoved { node, .. } => _ = self.foreign.remove(node.as_str()),
            EventKind::Reserved { app, ask, node, .. } => {
                self.reservations.insert((app.to_string(), ask.to_string()), node.to_string());
            }
            EventKind::Unreserved { app, ask, .. } => {
                self.reservations.remove(&(app.to_string(), ask.to_string()));
            }
            EventKind::NodeUpdated { node, schedulable: false, .. } => {
                self.cordoned.insert(node.to_string());
            }
            EventKind::Allocated { app, ask, node, replaces, recovered, .. } => {
                let had = replaces.as_ref().map(|old| (app.to_string(), old.to_string()));
                let had = had.and_then(|placeholder| self.allocations.remove(&placeholder));
                let is_exempt = *recovered || had.is_some_and(|on| *node == *on);
                assert!(is_exempt || !self.cordoned.contains(node.as_str()), "{node} is cordoned");
                let is_failing = self.states[app.as_str()] == AppState::Failing;
                assert!(*recovered || !is_failing, "{ask} starts while {app} is failing");
                self.allocations.insert((app.to_string(), ask.to_string()), node.to_string());
                self.with_slot.insert(app.to_string());
            }
            EventKind::Released { app, ask, .. } => {
                self.allocations.remove(&(app.to_string(), ask.to_string()));
            }
            EventKind::AppAdded { app, .. } => self.enter(app, AppState::New),
            EventKind::AppState { app, state, .. } => self.enter(app, *state),
            _ => {}
        }
    }

    fn note_gpus(&mut self, event: &EventKind) {
        match event {
            EventKind::Allocated { node, ask: name, request, devices, .. }
            | EventKind::ForeignAdded { node, name, request, devices, .. } => {
                let held = (request.get(Resources::GPU), devices.clone());
                self.gpus.insert((node.to_string(), name.to_string()), held);
            }
            EventKind::Released { node, ask: name, .. }
            | EventKind::ForeignRemoved { node, name, .. } => {
                self.gpus.remove(&(node.to_string(), name.to_string()));
            }
            _ => {}
        }
    }

    /// As [`NodeHandle::gpus`] gives them.
    fn gpus_of(&self, node: &str) -> (usize, Vec<(u16, i64)>) {
        let (mut unnamed, mut idle) = (0, BTreeMap::new());
        for (_, (amount, devices)) in self.gpus.iter().filter(|((on, _), _)| on == node) {
            unnamed += (*amount as usize).div_ceil(1000) - devices.len();
            devices.iter().for_each(|it| *idle.entry(*it).or_insert(1000) -= amount.min(&1000));
        }
        (unnamed + idle.len(), idle.into_iter().filter(|(_, idle)| *idle > 0).collect())
    }

    fn enter(&mut self, app: &str, state: AppState) {
        self.states.insert(app.into(), state);
        if matches!(state, AppState::New | AppState::Completing) {
            self.with_slot.remove(app);
        }
    }

    fn node_allocated(&self, node: &NodeHandle) -> Option<i64> {
        self.auditor.node_allocated(node.name(), Resources::CPU).map(|cpu| cpu as i64)
    }
}

fn json_lines(events: &[Event]) -> String {
    events.iter().map(|event| serde_json::to_string(event).expect("an event") + "\n").collect()
}

struct ShownOnFailure<'a>(&'a [Event]);

impl Drop for ShownOnFailure<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", json_lines(self.0));
        }
    }
}

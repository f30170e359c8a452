//! A cluster in steady state. The calling thread runs rounds and takes events, while client threads
//! end their oldest asks, submit as many new ones, and replace nodes and apps.
//!
//! The loop is closed: each round lets each client do one more batch. So the rate is the most that
//! the engine sustains, and no ask waits behind an ever longer line.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use longshore_engine::{AppHandle, AskHandle, AskSpec, AskStatus, NodeHandle};

use super::trace::{Submission, Trace};
use super::{Harness, join};
use crate::workload::{App, Workload, churn_ask};

const CLIENTS: usize = 2;
/// A batch is one in this many of a client's asks, so that it hardly dents the cluster's load.
const BATCHES_PER_TURNOVER: usize = 100;
/// The share of nodes, and of apps, that is replaced each second.
const REPLACED_PER_SECOND: f64 = 0.01;
/// The scheduling thread is woken by work. This only bounds how late it sees that clients are done.
const IDLE_WAIT: Duration = Duration::from_millis(1);

pub(super) fn run(harness: Harness, workload: &Workload, asks: usize) -> Trace {
    let clients: Vec<_> = (0..CLIENTS).map(|id| Client::move_in(&harness, workload, id)).collect();
    harness.settle();
    harness.start_clock();
    let submissions: Vec<_> = thread::scope(|scope| {
        let start = |(id, client): (usize, _)| {
            let (permit, permits) = sync_channel(1);
            let share = (asks + id) / CLIENTS;
            (permit, scope.spawn(move || Client::run(client, share, &permits)))
        };
        let (permits, clients): (Vec<_>, Vec<_>) =
            clients.into_iter().enumerate().map(start).unzip();
        while !clients.iter().all(|client| client.is_finished()) {
            for permit in &permits {
                // It fails for a client that has one in hand, or is done.
                let _ = permit.try_send(());
            }
            if !harness.round().more {
                thread::park_timeout(IDLE_WAIT);
            }
        }
        harness.settle();
        clients.into_iter().map(join).collect()
    });
    harness.finish(submissions.into_iter().flatten())
}

/// One thread's part of the cluster's nodes, apps and asks.
struct Client<'a> {
    harness: &'a Harness,
    workload: &'a Workload,
    /// Each with its number in the workload.
    nodes: Vec<(usize, NodeHandle)>,
    apps: Vec<(&'a App, AppHandle)>,
    /// Oldest first, each with its app's place in `apps`.
    asks: VecDeque<(usize, AskHandle)>,
    asks_made: usize,
    nodes_replaced: usize,
    apps_replaced: usize,
    submissions: Vec<Submission>,
}

impl<'a> Client<'a> {
    /// Submits this client's share of the resident apps.
    fn move_in(harness: &'a Harness, workload: &'a Workload, id: usize) -> Self {
        let node = |number| {
            let found = harness.call(|engine| engine.node(&workload.node_spec(number).name));
            (number, found.expect("the harness has added every node"))
        };
        let apps = workload.resident.iter().skip(id).step_by(CLIENTS);
        let mut client = Self {
            harness,
            workload,
            nodes: (id..workload.nodes).step_by(CLIENTS).map(node).collect(),
            apps: apps.map(|app| (app, harness.add_app(&app.spec()))).collect(),
            asks: VecDeque::new(),
            asks_made: 0,
            nodes_replaced: 0,
            apps_replaced: 0,
            submissions: Vec::new(),
        };
        for (number, app) in workload.resident.iter().enumerate() {
            let numbers = client.asks_made..client.asks_made + app.asks.len();
            client.asks_made = numbers.end;
            if number % CLIENTS == id {
                let (place, specs) = (number / CLIENTS, Vec::from_iter(numbers.map(ask_spec)));
                let asks = harness.add_asks(&client.apps[place].1, &specs);
                client.asks.extend(asks.into_iter().map(|ask| (place, ask)));
            }
        }
        client
    }

    fn run(mut self, asks: usize, permits: &Receiver<()>) -> Vec<Submission> {
        let (started, goal) = (Instant::now(), self.asks_made + asks);
        let batch = self.asks.len().div_ceil(BATCHES_PER_TURNOVER);
        while self.asks_made < goal && permits.recv().is_ok() {
            self.replace_what_is_due(started.elapsed());
            for _ in 0..batch.min(goal - self.asks_made) {
                if let Some(app) = self.end_oldest() {
                    self.submit(app);
                }
            }
        }
        // Tasks go on ending until the last asks have room. Leaving those out would flatter the tail.
        while self.has_both_waiting_and_running() && permits.recv().is_ok() {
            for _ in 0..batch {
                self.end_oldest();
            }
        }
        self.submissions
    }

    /// Returns the place of the ask's app. An ask that still waits goes to the back instead.
    fn end_oldest(&mut self) -> Option<usize> {
        let (app, ask) = self.asks.pop_front()?;
        if is_waiting(&ask) {
            self.asks.push_back((app, ask));
            return None;
        }
        self.harness.call(|engine| engine.finish_ask(&ask));
        Some(app)
    }

    fn submit(&mut self, place: usize) {
        let (spec, (_, app)) = (ask_spec(self.asks_made), &self.apps[place]);
        self.asks_made += 1;
        self.harness.stamp(&mut self.submissions, app.id(), Some(&spec.name));
        self.asks.push_back((place, self.harness.add_ask(app, &spec)));
    }

    /// The asks that a removal ends are made up for when their turn comes.
    fn replace_what_is_due(&mut self, elapsed: Duration) {
        let due = |count| (elapsed.as_secs_f64() * REPLACED_PER_SECOND * count as f64) as usize + 1;
        while self.nodes_replaced < due(self.nodes.len()) {
            let place = self.nodes_replaced % self.nodes.len();
            self.nodes_replaced += 1;
            let (number, node) = &mut self.nodes[place];
            let mut spec = self.workload.node_spec(*number);
            spec.name = format_args!("{}-{}", spec.name, self.nodes_replaced).into();
            self.harness.call(|engine| engine.remove_node(node));
            *node = self.harness.call(|engine| engine.add_node(spec)).expect("the name is new");
        }
        while self.apps_replaced < due(self.apps.len()) {
            let place = self.apps_replaced % self.apps.len();
            self.apps_replaced += 1;
            let (template, app) = &mut self.apps[place];
            let mut spec = template.spec();
            spec.id = format_args!("{}-{}", spec.id, self.apps_replaced).into();
            self.harness.call(|engine| engine.remove_app(app));
            *app = self.harness.add_app(&spec);
        }
    }

    fn has_both_waiting_and_running(&self) -> bool {
        let mut newest_first = self.asks.iter().rev().map(|(_, ask)| is_waiting(ask));
        newest_first.clone().any(|waits| waits) && newest_first.any(|waits| !waits)
    }
}

fn ask_spec(number: usize) -> AskSpec {
    let (size, rule) = churn_ask(number);
    let mut spec = size.ask_spec(number);
    spec.constraints = rule.constraints();
    spec
}

fn is_waiting(ask: &AskHandle) -> bool {
    matches!(ask.status(), AskStatus::Pending | AskStatus::Changing)
}

//! An engine and the model side by side, and the checks that they agree.

use longshore_audit::Auditor;
use longshore_engine::*;

use crate::model::{Ask, Model, Plan, Role, Seat, State};
use crate::script::{QUEUES, Request};
use crate::specs::{self, resources};

/// The handles have the positions of the model's records.
pub struct Pair {
    pub engine: Engine,
    pub model: Model,
    pub nodes: Vec<NodeHandle>,
    pub apps: Vec<AppHandle>,
    /// `None` for a placeholder that had ended by the time it was heard of.
    pub asks: Vec<Option<AskHandle>>,
    pub proposals: Vec<(Proposal, Vec<Plan>)>,
    auditor: Auditor,
}

impl Pair {
    /// The engine is held, so it places only what it is told to.
    pub fn new() -> Self {
        let model = Model::default();
        let engine = Engine::builder(specs::config(&model)).threads(1).held().build().unwrap();
        let (nodes, apps, asks, proposals, auditor) = Default::default();
        Self { engine, model, nodes, apps, asks, proposals, auditor }
    }

    /// Audits the new events, and compares every record with the model's.
    pub fn check(&mut self) {
        self.audited_events();
        let model = &self.model;
        for (node, handle) in self.nodes.iter().enumerate().filter(|n| model.nodes[n.0].is_live) {
            assert_eq!(handle.used(), resources(model.used_on(node)), "on {handle:?}");
        }
        for (app, handle) in self.apps.iter().enumerate() {
            assert_eq!(handle.used(), resources(model.held(|ask, _| ask.app == app)), "{handle:?}");
        }
        for (ask, handle) in model.asks.iter().zip(&self.asks) {
            let expected = match ask.state {
                State::Pending => AskStatus::Pending,
                State::Running(seat) => AskStatus::Running(model.nodes[seat.node].name.clone()),
                State::Gone => AskStatus::Gone,
            };
            let status = handle.as_ref().map_or(AskStatus::Gone, AskHandle::status);
            assert_eq!(status, expected, "{handle:?}");
        }
    }

    /// A fresh snapshot, checked against the model. Taking one lets the engine catch up.
    pub fn snapshot(&mut self) -> Snapshot {
        let snapshot = self.engine.snapshot();
        self.follow_round();
        snapshot
    }

    /// Compares the books that rounds keep. The engine must be idle.
    pub fn check_round_books(&mut self) {
        let (snapshot, model) = (self.snapshot(), &self.model);
        assert_eq!(snapshot.nodes().count(), model.nodes.iter().filter(|n| n.is_live).count());
        for NodeUsage { spec, used, .. } in snapshot.nodes() {
            let node = model.node_named(&spec.name).unwrap();
            assert_eq!(*spec, specs::node(&spec.name, model.nodes[node].machine));
            assert_eq!(*used, resources(model.used_on(node)), "on {}", spec.name);
        }
        for (queue, path) in QUEUES.into_iter().enumerate() {
            let held = model.held(|ask, _| model.apps[ask.app].is_under(queue));
            assert_eq!(self.engine.queue_usage(path), Some(resources(held)), "in {path}");
        }
    }

    pub fn is_audited_empty(&self) -> bool {
        self.auditor.is_empty()
    }

    /// The model has no policy. It is told what a round chose, and checks that this was allowed.
    pub fn follow_round(&mut self) {
        for event in self.audited_events() {
            match event.kind {
                EventKind::Allocated { app, ask, node, request, devices, replaces, .. } => {
                    let (ask, node) = (self.ask_named(&app, &ask), self.model.node_named(&node));
                    if self.model.asks[ask].role == Role::Placeholder {
                        // It may have been made in the likeness of a member.
                        let amounts = [Resources::CPU, Resources::MEMORY, Resources::GPU]
                            .map(|name| request.get(name));
                        let needs_east =
                            self.asks[ask].as_ref().is_some_and(|it| it.constraints().is_some());
                        self.model.asks[ask].request = Request { amounts, needs_east };
                    }
                    let seat = Seat {
                        node: node.unwrap(),
                        devices: devices.iter().map(|device| 1 << device).sum(),
                    };
                    match replaces {
                        Some(placeholder) => self.end_placeholder(&app, &placeholder),
                        None => {
                            let plan = self.model.plan(ask, seat.node);
                            assert_eq!(self.model.seat_on(plan.request, seat.node), Some(seat));
                            assert_eq!(self.model.verdict(&[plan]), Ok(()), "a round's choice");
                        }
                    }
                    self.model.start(ask, seat);
                }
                EventKind::Released { app, ask, .. } => self.end_placeholder(&app, &ask),
                EventKind::AppState { app, state: AppState::Completing, .. } => {
                    let app = self.model.app_named(&app).unwrap();
                    self.model.apps[app].counts_as_running = false;
                }
                _ => {}
            }
        }
        // A waiting placeholder that is no longer needed goes without an event.
        for (ask, handle) in self.model.asks.iter_mut().zip(&self.asks) {
            let is_gone = handle.as_ref().is_none_or(|ask| ask.status() == AskStatus::Gone);
            if ask.role == Role::Placeholder && ask.state == State::Pending && is_gone {
                ask.state = State::Gone;
            }
        }
    }

    /// The engine makes placeholders silently, so the model learns of each at its first mention.
    pub fn ask_named(&mut self, id: &Name, name: &Name) -> usize {
        let app = self.model.app_named(id).unwrap();
        self.model.ask_named(app, name).unwrap_or_else(|| {
            let (_, request) = self.model.apps[app].gang[specs::task_group_of(name)];
            let (role, state) = (Role::Placeholder, State::Pending);
            self.model.asks.push(Ask { app, name: name.clone(), request, role, state, resizes: 0 });
            self.asks.push(self.engine.ask(id, name).ok());
            self.asks.len() - 1
        })
    }

    fn end_placeholder(&mut self, app: &Name, name: &Name) {
        let ask = self.ask_named(app, name);
        let ask = &mut self.model.asks[ask];
        assert!(ask.role == Role::Placeholder && ask.seat().is_some(), "a round ended {name}");
        ask.state = State::Gone;
    }

    fn audited_events(&mut self) -> Vec<Event> {
        let events = self.engine.take_events();
        events.iter().for_each(|event| self.auditor.apply(event));
        self.auditor.finish();
        assert!(self.auditor.is_clean(), "{}", self.auditor.violations()[0]);
        events
    }
}

//! The engine as an embedder calls it: recovery, proposals, blocks of asks and mistakes.

mod devices;
mod history;
mod mistakes;
mod proposals;
mod submissions;

use longshore_audit::Auditor;
use longshore_engine::*;

/// An engine with the app `a`, whose events are all audited.
struct Bench {
    engine: Engine,
    app: AppHandle,
    auditor: Auditor,
}

impl Bench {
    fn new(nodes: &[(&str, Resources)]) -> Self {
        Self::of(Engine::builder(Config::default()), nodes)
    }

    fn of(builder: Builder, nodes: &[(&str, Resources)]) -> Self {
        let engine = builder.threads(1).build().unwrap();
        for (name, capacity) in nodes {
            engine.add_node(NodeSpec::new(*name, capacity.clone())).unwrap();
        }
        let app = engine.add_app(AppSpec::new("a").in_queue("root.q")).unwrap();
        Self { engine, app, auditor: Auditor::new() }
    }

    fn ask(&self, name: &str, request: Resources) -> AskHandle {
        self.engine.add_ask(&self.app, AskSpec::new(name, request)).unwrap()
    }

    fn at(&mut self, seconds: u64) -> Vec<EventKind> {
        self.engine.advance_to(Time::from_secs(seconds));
        self.engine.schedule();
        self.events()
    }

    fn events(&mut self) -> Vec<EventKind> {
        let events = self.engine.take_events();
        events.iter().for_each(|event| self.auditor.apply(event));
        assert!(self.auditor.is_clean(), "{}", self.auditor.violations()[0]);
        events.into_iter().map(|event| event.kind).collect()
    }

    /// Schedules, and gives each ask that starts with its GPUs.
    fn starts(&mut self) -> Vec<(String, Vec<u16>)> {
        let start = |event| match event {
            EventKind::Allocated { ask, devices, recovered: false, .. } => {
                Some((ask.to_string(), devices))
            }
            _ => None,
        };
        self.at(0).into_iter().filter_map(start).collect()
    }
}

fn cores(count: i64) -> Resources {
    Resources::new().with(Resources::CPU, count * 1000)
}

fn gang(id: &str, members: u32, size: Resources) -> AppSpec {
    let mut app = AppSpec::new(id).in_queue("root.q");
    app.gang = Some(GangSpec::new(vec![TaskGroup::new("workers", members, size)]));
    app
}

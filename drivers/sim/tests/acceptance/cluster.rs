//! An engine that a test drives call by call, with an auditor on its events.

use std::collections::BTreeSet;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use longshore_audit::Auditor;
use longshore_engine::{
    AppHandle, AppSpec, AskHandle, AskSpec, AskStatus, Builder, Config, Constraints, Engine, Event,
    EventKind, GangSpec, GangStyle, Name, NodeHandle, NodeSpec, Resources, TaskGroup, Time,
};
use longshore_formats::{Dialect, Source, read_queues};

/// The queue that [`Cluster::app`] and [`Cluster::gang`] submit to.
pub const QUEUE: &str = "root.q";

pub struct Cluster {
    pub engine: Engine,
    pub auditor: Auditor,
    pub events: Vec<Event>,
}

impl Cluster {
    /// A cluster that creates any queue.
    pub fn new() -> Self {
        Self::with(Config::default())
    }

    pub fn with(config: Config) -> Self {
        Self::built(Engine::builder(config).threads(1))
    }

    pub fn built(builder: Builder) -> Self {
        Self { engine: builder.build().unwrap(), auditor: Auditor::new(), events: Vec::new() }
    }

    /// A node that [`only_on`] can select.
    pub fn node(&self, name: &str, capacity: Resources) -> NodeHandle {
        let mut node = NodeSpec::new(name, capacity);
        node.labels.insert("host".into(), name.into());
        self.engine.add_node(node).unwrap()
    }

    pub fn app(&self, id: &str) -> AppHandle {
        self.app_in(QUEUE, id)
    }

    pub fn app_in(&self, queue: &str, id: &str) -> AppHandle {
        self.engine.add_app(AppSpec::new(id).in_queue(queue)).unwrap()
    }

    pub fn gang(&self, id: &str, members: u32, size: Resources) -> AppHandle {
        self.engine.add_app(hard_gang(id, members, size, Duration::from_secs(60))).unwrap()
    }

    pub fn ask(&self, app: &AppHandle, name: &str, request: Resources) -> AskHandle {
        self.submit(app, AskSpec::new(name, request))
    }

    pub fn asks(&self, app: &AppHandle, count: usize, like: &AskSpec) -> Vec<AskHandle> {
        let numbered = |number| {
            let mut ask = like.clone();
            ask.name = format!("{}-{number}", like.name).into();
            ask
        };
        let asks: Vec<_> = (0..count).map(numbered).collect();
        self.engine.add_asks(app, &asks).into_iter().map(Result::unwrap).collect()
    }

    pub fn submit(&self, app: &AppHandle, ask: AskSpec) -> AskHandle {
        self.engine.add_ask(app, ask).unwrap()
    }

    /// Goes to this second, stopping for each timer before it. What is due then has not fired yet.
    pub fn approach(&mut self, seconds: u64) {
        let then = Time::from_secs(seconds);
        self.settle();
        while let Some(due) = self.engine.next_timer().filter(|due| *due < then) {
            assert!(due > self.engine.now(), "a timer for {due:?} did not fire");
            self.engine.advance_to(due);
            self.settle();
        }
        self.engine.advance_to(then);
    }

    /// Goes to this second and does all that is due.
    pub fn reach(&mut self, seconds: u64) {
        self.approach(seconds);
        self.settle();
    }

    /// Schedules until the engine is idle.
    #[track_caller]
    pub fn settle(&mut self) {
        while self.engine.schedule().backlogged {
            self.audit();
        }
        self.audit();
        assert!(self.engine.is_idle());
    }

    /// Reads the new events, and fails on a broken promise.
    #[track_caller]
    pub fn audit(&mut self) {
        self.engine.drain_events(|event| {
            self.auditor.apply(&event);
            self.events.push(event);
        });
        assert!(self.auditor.is_clean(), "{:#?}", self.auditor.violations());
    }

    /// The cores that a queue holds, on which the engine and the auditor must agree.
    #[track_caller]
    pub fn cores_in(&self, queue: &str) -> i64 {
        let counted = self.engine.queue_usage(queue).map_or(0, |used| used.get(Resources::CPU));
        let audited = self.auditor.queue_allocated(queue, Resources::CPU).unwrap_or(0);
        assert_eq!(i128::from(counted), audited, "the engine's and the auditor's books on {queue}");
        counted / 1000
    }

    /// The names of the real asks that have been allocated, in order.
    pub fn started(&self) -> Vec<&str> {
        let started = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Allocated { ask, placeholder: false, .. } => Some(ask.as_str()),
            _ => None,
        });
        started.collect()
    }

    /// The placeholders of an app that hold room.
    pub fn placeholders(&self, of: &AppHandle) -> Vec<AskHandle> {
        let placed = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Allocated { app, ask, placeholder: true, .. } if app == of.id() => {
                self.engine.ask(app, ask).ok()
            }
            _ => None,
        });
        placed.collect()
    }

    /// The open reservations, as `ask on node`.
    pub fn reservations(&self) -> Vec<String> {
        let mut open = BTreeSet::new();
        for event in &self.events {
            match &event.kind {
                EventKind::Reserved { ask, node, .. } => open.insert((ask, node)),
                EventKind::Unreserved { ask, node, .. } => open.remove(&(ask, node)),
                _ => continue,
            };
        }
        open.iter().map(|(ask, node)| format!("{ask} on {node}")).collect()
    }

    pub fn count(&self, matches: impl Fn(&EventKind) -> bool) -> usize {
        self.events.iter().filter(|event| matches(&event.kind)).count()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if thread::panicking() {
            show_last(&self.events);
        } else {
            self.audit();
            self.auditor.finish();
            assert!(self.auditor.is_clean(), "{:#?}", self.auditor.violations());
        }
    }
}

/// Prints the end of a log, to explain a failure.
pub fn show_last(events: &[Event]) {
    for event in &events[events.len().saturating_sub(80)..] {
        eprintln!("{}", serde_json::to_string(event).unwrap());
    }
}

/// How two calls meet. Loom explores every interleaving; these show the outcome end to end.
#[derive(Clone, Copy, Debug)]
pub enum Meeting {
    InOrder,
    Reversed,
    Racing,
}

impl Meeting {
    /// Both orders, and then a number of real races.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::InOrder, Self::Reversed].into_iter().chain([Self::Racing; 50])
    }

    pub fn of<A: Send, B>(self, one: impl FnOnce() -> A + Send, two: impl FnOnce() -> B) -> (A, B) {
        match self {
            Self::InOrder => (one(), two()),
            Self::Reversed => {
                let second = two();
                (one(), second)
            }
            Self::Racing => {
                let start = Barrier::new(2);
                thread::scope(|scope| {
                    let first = scope.spawn(|| {
                        start.wait();
                        one()
                    });
                    start.wait();
                    let second = two();
                    (first.join().unwrap(), second)
                })
            }
        }
    }
}

/// Every order of these items.
pub fn permutations<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let Some((last, rest)) = items.split_last() else { return vec![Vec::new()] };
    let inserted = |order: Vec<T>| {
        (0..=order.len())
            .map(move |at| [&order[..at], std::slice::from_ref(last), &order[at..]].concat())
    };
    permutations(rest).into_iter().flat_map(inserted).collect()
}

/// The text of a configuration with these queues, a YAML flow list, under a root that admits all.
pub fn queues_yaml(children: &str) -> String {
    format!("{{partitions: [{{queues: [{{name: root, submitacl: '*', queues: {children}}}]}}]}}")
}

pub fn queues(children: &str) -> Config {
    let source = Source::from_bytes("queues.yaml", queues_yaml(children).into());
    let mut file = read_queues(source, Dialect::Longshore);
    assert!(file.diagnostics.is_empty(), "{:#?}", file.diagnostics);
    file.partitions.remove(0).1
}

pub fn cores(count: i64) -> Resources {
    Resources::new().with(Resources::CPU, count * 1000)
}

pub fn gpus(count: i64) -> Resources {
    Resources::new().with(Resources::GPU, count * 1000)
}

/// A gang with the one task group that [`member`] names.
pub fn hard_gang(id: &str, members: u32, size: Resources, timeout: Duration) -> AppSpec {
    let mut gang = GangSpec::new(vec![TaskGroup::new("w", members, size)]);
    (gang.style, gang.timeout) = (GangStyle::Hard, Some(timeout));
    let mut app = AppSpec::new(id).in_queue(QUEUE);
    app.gang = Some(gang);
    app
}

pub fn member(name: &str, request: Resources) -> AskSpec {
    let mut ask = AskSpec::new(name, request);
    ask.task_group = Some("w".into());
    ask
}

/// An ask that selects one node by its label, without the privileges of a required node.
pub fn only_on(node: &str, mut ask: AskSpec) -> AskSpec {
    let mut constraints = Constraints::default();
    constraints.node_selector.insert("host".into(), node.into());
    ask.constraints = Some(constraints.into());
    ask
}

pub fn bound_to(node: &str, mut ask: AskSpec) -> AskSpec {
    ask.bound_to = Some(node.into());
    ask
}

pub fn on(node: &str) -> AskStatus {
    AskStatus::Running(Name::from(node))
}

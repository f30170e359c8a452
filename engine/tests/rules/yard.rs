//! A small cluster, and short ways to describe its work.

use std::sync::Arc;
use std::time::Duration;

use longshore_engine::*;

pub const CORES: i64 = 4;

pub struct Yard {
    pub engine: Engine,
}

pub fn cores(count: i64) -> Resources {
    Resources::new().with(Resources::CPU, count * 1000)
}

pub fn team(name: &str) -> Arc<Identity> {
    Arc::new(Identity::new("prod", Labels::from([("team".into(), name.into())])))
}

fn is(key: &str, value: &str) -> Vec<Requirement> {
    vec![Requirement { key: key.into(), operator: Operator::In(vec![value.into()]) }]
}

pub fn term(team: &str, topology: &str) -> TaskTerm {
    let tasks = TaskSelector { scopes: Some(vec!["prod".into()]), labels: is("team", team) };
    TaskTerm { tasks, topology: topology.into() }
}

pub fn in_zone(zone: &str) -> Vec<NodeTerm> {
    vec![NodeTerm { labels: is("zone", zone), name: Vec::new() }]
}

pub fn rules(set: impl FnOnce(&mut Constraints)) -> Option<Arc<Constraints>> {
    let mut constraints = Constraints::default();
    set(&mut constraints);
    Some(Arc::new(constraints))
}

pub fn token(sharing: Sharing) -> Option<Arc<Constraints>> {
    rules(|it| it.tokens.push(Token { name: "port 80".into(), sharing }))
}

pub fn near(team: &str, topology: &str) -> Option<Arc<Constraints>> {
    rules(|it| it.affinity.push(term(team, topology)))
}

pub fn away_from(team: &str, topology: &str) -> Option<Arc<Constraints>> {
    rules(|it| it.anti_affinity.push(term(team, topology)))
}

pub fn spread(team: &str) -> Option<Arc<Constraints>> {
    rules(|it| it.spread.push(Spread::new(term(team, "zone"), 1)))
}

/// An ask for one core, of the team that its name starts with: `web` for `web-1`.
pub fn pod(name: &str, constraints: Option<Arc<Constraints>>) -> AskSpec {
    let mut ask = AskSpec::new(name, cores(1));
    (ask.identity, ask.constraints) = (name.split('-').next().map(team), constraints);
    ask
}

pub fn sized(count: i64, mut ask: AskSpec) -> AskSpec {
    ask.request = cores(count);
    ask
}

/// A node's zone is the first letter of its name.
pub fn node(name: &str) -> NodeSpec {
    let mut node = NodeSpec::new(name, cores(CORES));
    node.labels = Labels::from([("host".into(), name.into()), ("zone".into(), name[..1].into())]);
    node
}

impl Yard {
    /// One queue, in which a higher priority preempts after a second.
    pub fn of(nodes: &[&str]) -> Self {
        Self::with(|builder| builder, nodes)
    }

    pub fn with(set: impl FnOnce(Builder) -> Builder, nodes: &[&str]) -> Self {
        let mut queue = QueueConfig::new("q");
        queue.properties.preempt_by_priority = Some(true);
        queue.properties.preemption_delay = Some(Duration::from_secs(1));
        let engine =
            set(Engine::builder(Config::with_queues(vec![queue]))).threads(1).build().unwrap();
        nodes.iter().for_each(|name| drop(engine.add_node(node(name)).unwrap()));
        Self { engine }
    }

    /// Submits the ask as an app of its own.
    pub fn add(&self, ask: AskSpec) -> AskHandle {
        let app = self.engine.add_app(AppSpec::new(&ask.name).in_queue("root.q")).unwrap();
        self.engine.add_ask(&app, ask).unwrap()
    }

    pub fn run_on(&self, node: &str, mut ask: AskSpec) -> AskHandle {
        ask.bound_to = Some(node.into());
        self.add(ask)
    }

    /// Schedules, and returns the ask's node or else why it has none.
    pub fn fate(&self, ask: &AskHandle) -> String {
        self.engine.schedule();
        match ask.status() {
            AskStatus::Running(node) => node.to_string(),
            _ => match self.engine.snapshot().explain(ask).unwrap().wait {
                Wait::Nodes { nodes, .. } => nodes.to_string(),
                other => other.to_string(),
            },
        }
    }

    pub fn place(&self, ask: AskSpec) -> String {
        self.fate(&self.add(ask))
    }

    /// Moves the clock, schedules, and returns the events since the last call.
    pub fn after(&self, seconds: u64) -> Vec<EventKind> {
        self.engine.advance_to(self.engine.now() + Duration::from_secs(seconds));
        self.engine.schedule();
        self.engine.take_events().into_iter().map(|event| event.kind).collect()
    }
}

//! What every input becomes: steps on a virtual clock.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{
    AppSpec, AppState, AskRef, AskSpec, Config, Constraints, Identity, Name, NodeSpec, NodeUpdate,
    Quota, Resources, Time,
};

/// Everything that a simulation replays.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Workload {
    /// The queue configuration at the start, if an input gave one.
    pub config: Option<Config>,
    /// The levels of the network, widest first: those of an object, or else of the first gang with any.
    pub topology: Vec<Name>,
    /// Sorted by time. Steps of one instant apply in this order.
    pub steps: Vec<Step>,
}

/// One thing that happens, or is checked, at an instant.
#[derive(Clone, Debug)]
pub struct Step {
    /// When.
    pub at: Time,
    /// Where it was written.
    pub origin: Origin,
    /// What.
    pub action: Action,
}

/// A place in an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The file as the user named it, or the flag that a value came from.
    pub file: Arc<str>,
    /// From 1, or 0 for the input as a whole.
    pub line: u32,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// What a step does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Action {
    /// A node joins.
    AddNode(Box<NodeSpec>),
    /// The named node changes.
    UpdateNode(Name, Box<NodeUpdate>),
    /// The named node leaves.
    RemoveNode(Name),
    /// Another scheduler's task takes room on a node.
    AddForeign {
        /// Where it runs.
        node: Name,
        /// Its name, unique on that node.
        name: Name,
        /// What it holds.
        request: Resources,
        /// The ports and volumes that it uses, and the tasks that it keeps away.
        constraints: Option<Arc<Constraints>>,
        /// What other tasks' rules see of it.
        identity: Option<Arc<Identity>>,
    },
    /// Another scheduler's task ends.
    RemoveForeign {
        /// Where it ran.
        node: Name,
        /// Its name.
        name: Name,
    },
    /// An app is submitted.
    AddApp(Arc<AppSpec>),
    /// The app with this id is removed.
    RemoveApp(Name),
    /// Asks are submitted.
    AddAsk(Box<Task>),
    /// An ask ends, whatever its state.
    RemoveAsk(AskRef),
    /// An ask gets a new size.
    ResizeAsk(AskRef, Resources),
    /// The queue configuration is replaced.
    Reload(Box<Config>),
    /// The state is checked, once the engine is idle at that instant.
    Expect(Box<Expectation>),
}

/// One ask or several equal ones, and how they behave once placed.
#[derive(Clone, Debug)]
pub struct Task {
    /// The app's id.
    pub app: Name,
    /// Submitted first, unless an app with that id is live. Pods and trace rows bring their apps.
    pub app_spec: Option<Arc<AppSpec>>,
    /// The ask.
    pub ask: AskSpec,
    /// `Some(n)` makes the asks `name-0` to `name-(n-1)`, and `None` makes one called `name`.
    pub count: Option<u32>,
    /// Of `count`, how many exist at once. Each that finishes brings the next, as in a Job.
    pub parallelism: Option<u32>,
    /// How long each runs. `None` is for ever.
    pub run_for: Option<Duration>,
    /// How long each takes to stop once it is preempted.
    pub stops_in: Duration,
    /// Whether each is asked for again, under a new name, when it is evicted or loses its node.
    pub resubmit: bool,
    /// How long its app waited on the cluster whose history this is.
    pub recorded_wait: Option<Duration>,
    /// Its claims to devices that other asks may name too.
    pub shared_claims: Vec<SharedClaim>,
}

/// A claim whose devices the first of its asks to start takes for all of them.
#[derive(Clone, Debug)]
pub struct SharedClaim {
    /// The same in all its asks.
    pub name: Name,
    /// Those of the ask's device requests that belong to it.
    pub requests: Vec<Name>,
    /// Its part of the ask's request.
    pub amounts: Resources,
    /// The numbers of its devices, if the ask is bound and is the one that has taken them.
    pub found: Option<Vec<u16>>,
}

impl Task {
    /// One ask of an app that was submitted before. It runs for ever.
    pub fn new(app: Name, ask: AskSpec) -> Self {
        Self {
            app,
            app_spec: None,
            ask,
            count: None,
            parallelism: None,
            run_for: None,
            stops_in: Duration::ZERO,
            resubmit: false,
            recorded_wait: None,
            shared_claims: Vec::new(),
        }
    }
}

/// What must be true at an instant. What it does not mention is not checked.
#[derive(Clone, Debug, Default)]
pub struct Expectation {
    /// By app id.
    pub apps: Vec<(Name, AppExpectation)>,
    /// Amounts allocated, placeholders included, by full queue path in lower case.
    pub queues: Vec<(Name, Quota)>,
    /// Amounts allocated, placeholders included, by node.
    pub nodes: Vec<(Name, Quota)>,
    /// By ask.
    pub asks: Vec<(AskRef, AskExpectation)>,
    /// How many asks have been preempted so far.
    pub preempted: Option<u64>,
}

/// What must be true of an app.
#[derive(Clone, Debug, Default)]
pub struct AppExpectation {
    /// Its state.
    pub state: Option<AppState>,
    /// The full path of its queue, in lower case.
    pub queue: Option<Name>,
    /// How many of its asks are running.
    pub running: Option<u64>,
    /// How many are pending.
    pub pending: Option<u64>,
    /// How many placeholders it has on nodes.
    pub placeholders: Option<u64>,
}

/// What must be true of an ask.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AskExpectation {
    /// It runs on some node.
    Running,
    /// It waits.
    Pending,
    /// It neither runs nor waits.
    Gone,
    /// It runs on this node.
    On(Name),
}

impl Workload {
    pub fn new(config: Option<Config>, topology: Option<Vec<Name>>, steps: Vec<Step>) -> Self {
        let of_a_gang = |step: &Step| {
            let app = match &step.action {
                Action::AddApp(app) => app,
                Action::AddAsk(task) => task.app_spec.as_ref()?,
                _ => return None,
            };
            Some(app.gang.as_ref()?.topologies().next()?.levels.clone())
        };
        let topology = topology.or_else(|| steps.iter().find_map(of_a_gang)).unwrap_or_default();
        Self { config, topology, steps }
    }
}

//! What a scheduler is asked to do, as data that every contestant reads from the same file.

mod generate;
mod specs;

pub(crate) use generate::churn_ask;
pub use generate::{Kind, Scale};
use serde::{Deserialize, Serialize};

/// A cluster and the demand on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workload {
    /// How many nodes there are.
    pub nodes: usize,
    /// The capacity of each.
    pub node_size: Size,
    /// Whether the node policy is `binpacking` rather than `fair`. On GPUs it is always `defrag`.
    pub binpacking: bool,
    /// Whether the nodes are dealt into four pools, in each of which every queue with a maximum may
    /// hold half of its cpus, and queues and users are ordered by their past use.
    #[serde(default)]
    pub pooled: bool,
    /// The queues below the root.
    pub queues: Vec<Queue>,
    /// Placed before the clock starts.
    pub resident: Vec<App>,
    /// Submitted after those, also before the clock starts. It fits nowhere.
    pub backlog: Vec<App>,
    /// The demand that is timed. Churn makes its own as it goes.
    pub apps: Vec<App>,
    /// How that demand arrives.
    pub pace: Pace,
}

/// How the timed demand arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    /// All at once.
    Burst,
    /// Every app is a gang of its asks. Once all placeholders are placed, the asks follow at once.
    Gangs,
    /// Each ask when the one before it has been placed.
    OneByOne,
    /// All at once, on a cluster that the resident asks fill. Each victim stops at once.
    Reclaim,
    /// Resident asks end and this many new ones arrive, while nodes and apps come and go.
    Churn(usize),
}

/// An amount of processor time, memory and GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Thousandths of a core.
    pub millicores: i64,
    /// Bytes of memory.
    pub bytes: i64,
    /// Thousandths of a GPU.
    #[serde(default)]
    pub gpus: i64,
}

/// A queue and those below it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queue {
    /// One level of its path.
    pub name: String,
    /// Its guarantee.
    pub guaranteed: Option<Size>,
    /// Its maximum.
    pub max: Option<Size>,
    /// The limit of each user in it.
    #[serde(default)]
    pub user_max: Option<Size>,
    /// Empty for a leaf.
    pub children: Vec<Queue>,
}

/// An app and its asks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct App {
    /// Unique in the workload.
    pub id: String,
    /// The full path of a leaf.
    pub queue: String,
    /// The size of each ask.
    pub asks: Vec<Size>,
    /// Who submits it, if not `nobody`.
    pub user: Option<String>,
    /// That of its asks.
    pub priority: i32,
    /// The zone that its asks select.
    pub zone: Option<usize>,
}

/// Which nodes an ask accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Untainted,
    /// A selector for the zone with this number.
    Zone(usize),
    /// A toleration for the tainted nodes.
    Tolerant,
}

impl Rule {
    const ZONES: usize = 3;
    /// One node in this many is tainted.
    const TAINTED_EVERY: usize = 20;
}

impl Workload {
    /// How many asks are timed. Placeholders do not count.
    pub fn timed_asks(&self) -> usize {
        match self.pace {
            Pace::Churn(asks) => asks,
            _ => count_asks(&self.apps),
        }
    }

    /// How many of the timed asks their users' limits admit.
    pub fn admitted_asks(&self) -> usize {
        let refused = |app: &App| {
            let leaf = self
                .queues
                .iter()
                .find(|leaf| app.queue.strip_prefix("root.") == Some(&leaf.name))?;
            Some(app.asks.len().saturating_sub(
                (leaf.user_max?.millicores / app.asks.first()?.millicores) as usize,
            ))
        };
        self.timed_asks() - self.apps.iter().filter_map(refused).sum::<usize>()
    }

    /// How many asks there are, timed or not.
    pub fn all_asks(&self) -> usize {
        count_asks(&self.resident) + count_asks(&self.backlog) + self.timed_asks()
    }
}

fn count_asks(apps: &[App]) -> usize {
    apps.iter().map(|app| app.asks.len()).sum()
}

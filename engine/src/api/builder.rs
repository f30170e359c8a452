use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Engine;
use crate::model::{Config, Error, Event, EventKind, Hooks, NodeFilter, NodeScore};
use crate::round::{Directory, Planner, Shared};
use crate::state::queues::QueueTree;
use crate::state::{Journals, PoolTable, Shapes, Waker};
use crate::sync::{Counter, Mutex};
use crate::workers::Workers;

/// Settings for a new [`Engine`].
#[must_use]
pub struct Builder {
    config: Config,
    threads: Option<usize>,
    pool: Option<Arc<ThreadPool>>,
    backlog_max: usize,
    confirm_within: Option<Duration>,
    held: bool,
    vets_evictions: bool,
    waker: Option<Waker>,
    hooks: Hooks,
}

impl Builder {
    /// The default for [`backlog_max`](Self::backlog_max): at most 60 MB of events.
    pub const BACKLOG_MAX: usize = 1 << 18;

    pub(super) fn new(config: Config) -> Self {
        let (threads, pool, confirm_within, waker) = Default::default();
        let backlog_max = Self::BACKLOG_MAX;
        Self {
            config,
            threads,
            pool,
            backlog_max,
            confirm_within,
            held: false,
            vets_evictions: false,
            waker,
            hooks: Hooks::default(),
        }
    }

    /// Searches on a pool of its own with this many threads. With one there is no pool: rounds run
    /// on the caller's thread, and equal input gives equal events.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), pool: None, ..self }
    }

    /// Searches on the caller's pool. Call the engine's rounds from outside that pool: a worker that
    /// waits in one round may steal a job that waits for the next.
    pub fn pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { threads: None, pool: Some(pool), ..self }
    }

    /// With this many events unread, submissions and commits are refused as backlogged. Releases,
    /// removals and facts always succeed, and one call's events are never split.
    pub fn backlog_max(self, events: usize) -> Self {
        Self { backlog_max: events.max(1), ..self }
    }

    /// For drivers whose placeholders are real pods. Before the engine frees or replaces one, it
    /// emits `ReleaseRequested` and waits for [`Engine::confirm_release`], at most this long.
    pub fn two_step_releases(self, confirm_within: Duration) -> Self {
        Self { confirm_within: Some(confirm_within), ..self }
    }

    /// For drivers that may have to refuse an eviction. A plan to preempt waits in
    /// [`Engine::proposed_evictions`] until the driver has answered for all its victims.
    pub fn vetted_evictions(self) -> Self {
        Self { vets_evictions: true, ..self }
    }

    /// Starts with scheduling on hold, until [`Engine::set_held`] ends that.
    pub fn held(self) -> Self {
        Self { held: true, ..self }
    }

    /// Calls `wake` when a round has something new to do. It runs inside releases and removals, on
    /// their threads, so it must not block or call the engine: unpark a thread, say.
    pub fn on_work(self, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { waker: Some(Box::new(wake)), ..self }
    }

    /// Adds a test that a node must pass.
    pub fn filter(mut self, filter: impl NodeFilter + 'static) -> Self {
        self.hooks.filters.push(Arc::new(filter));
        self
    }

    /// Adds a preference among the nodes that fit.
    pub fn score(mut self, score: impl NodeScore + 'static) -> Self {
        self.hooks.scores.push(Arc::new(score));
        self
    }

    /// Checks the configuration and starts the threads.
    pub fn build(self) -> Result<Engine, Error> {
        self.config.validate()?;
        let threads = match (self.threads, self.pool) {
            (_, Some(pool)) => Workers::Pool(pool),
            (None, None) => Workers::Ambient,
            (Some(0), None) => return Err(Error::invalid("threads", "must be at least 1")),
            (Some(1), None) => Workers::One,
            (Some(count), None) => {
                let pool = ThreadPoolBuilder::new().num_threads(count);
                let pool = pool.thread_name(|number| format!("longshore-{number}")).build();
                let failed =
                    |cause| Error::invalid("threads", format!("could not be started: {cause}"));
                Workers::Pool(Arc::new(pool.map_err(failed)?))
            }
        };
        let tree = QueueTree::new(Arc::new(self.config));
        let queues = tree.iter().map(|queue| queue.announced()).collect();
        let shared = Arc::new(Shared {
            journals: Journals::new(self.backlog_max, self.waker),
            shapes: Shapes::new(self.hooks),
            pools: ArcSwap::from_pointee(
                PoolTable::default().following(&tree.config).unwrap_or_default(),
            ),
            tree: ArcSwap::from_pointee(tree),
            directory: Mutex::new(Directory::default()),
            apps: Default::default(),
            nodes: Default::default(),
            confirm_within: self.confirm_within,
            vets_evictions: self.vets_evictions,
            has_shrunk: Counter::default(),
            held: Counter::new(self.held.into()),
        });
        shared.journals.has_pools.set(!shared.pools.load().is_empty());
        shared.act(|op| op.announce(EventKind::Config { queues, version: Event::VERSION }));
        let mut planner = Planner::new(Arc::clone(&shared), threads);
        Ok(Engine {
            published: ArcSwap::from_pointee(planner.publish()),

            is_watched: Counter::default(),
            planner: Mutex::new(planner),
            reader: Mutex::new(Default::default()),
            rounds: Counter::default(),
            placed: Counter::default(),
            conflicts: Counter::default(),
            waiters_tried: Counter::default(),
            nodes_visited: Counter::default(),
            shared,
        })
    }
}

//! The [`Engine`] and what it hands out.

mod apps;
mod asks;
mod builder;
#[cfg(loom)]
#[path = "../../../loom-tests/src/door.rs"]
pub mod door;
mod events;
mod evictions;
mod handles;
mod history;
mod nodes;
mod pools;
mod queues;
mod scale_up;
mod snapshot;
mod submit;

use std::sync::Arc;

use arc_swap::ArcSwap;
pub use builder::Builder;
pub use evictions::Evictions;
pub use handles::{AppHandle, AskHandle, AskStatus, NodeHandle};
pub use nodes::{Drift, NodeReport};
pub use queues::QueueView;
pub use snapshot::{Proposal, Snapshot};

use crate::model::{Config, Error, Name, Refusal, Resources, Time, Topology};
use crate::round::{Planner, Progress, Published, Shared};
use crate::state::Mark;
use crate::sync::{Counter, Guard, Mutex, lock};

/// A scheduler for one cluster. Share it by reference or in an `Arc`; every method takes `&self`.
///
/// It has no thread, clock or I/O of its own. A driver reports nodes, apps and asks, sets the time,
/// calls [`schedule`](Self::schedule), and acts on the [events](Self::drain_events).
///
/// A handle from another engine changes nothing: a call fails with [`Error::OtherEngine`], or
/// answers as it does for something that has ended.
///
/// Each method says how it behaves when another thread stalls. *Lock-free* means that it takes no
/// lock and waits for no thread, apart from what the memory allocator does.
pub struct Engine {
    shared: Arc<Shared>,
    planner: Mutex<Planner>,
    published: ArcSwap<Published>,

    /// Not zero if a snapshot was asked for since the last was published.
    is_watched: Counter,
    reader: Mutex<events::Reader>,
    rounds: Counter,
    placed: Counter,
    conflicts: Counter,
    waiters_tried: Counter,
    nodes_visited: Counter,
}

/// Totals since the engine was built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Rounds that have ended.
    pub rounds: u64,
    /// Asks and placeholders that those rounds placed.
    pub placed: u64,
    /// Proposals that lost a race and were refused, in rounds or in [`Engine::commit`].
    pub conflicts: u64,
    /// Tries of asks and gangs that found no open room at once.
    pub waiters_tried: u64,
    /// Nodes and tasks that searches for reservations and for victims have looked at.
    pub nodes_visited: u64,
}

impl Engine {
    /// An engine with default settings, which searches on rayon's global pool.
    pub fn new(config: Config) -> Result<Self, Error> {
        Self::builder(config).build()
    }

    /// Settings for a new engine.
    pub fn builder(config: Config) -> Builder {
        Builder::new(config)
    }

    /// Runs rounds until nothing more can be placed, or too many events are unread.
    ///
    /// Rounds take turns, and each waits for its own workers. Every other call goes on meanwhile,
    /// and if those keep bringing work, this does not return: use [`round`](Self::round) then.
    pub fn schedule(&self) -> Progress {
        let mut total = Progress::default();
        loop {
            let round = self.round();
            total.add(round);
            if !round.more || round.backlogged {
                return Progress { more: round.more, ..total };
            }
        }
    }

    /// Runs one round: takes in what has changed, places up to about 32,000 asks, preempts, and
    /// fires the timers that are due.
    pub fn round(&self) -> Progress {
        let planner = &mut lock(&self.planner);
        let progress = self.with_planner(planner, Planner::round);
        if self.is_watched.get() != 0 || planner.has_outgrown(&self.published.load()) {
            self.publish(planner);
        }
        let (tried, visited) = planner.work();
        self.waiters_tried.set(tried);
        self.nodes_visited.set(visited);
        self.rounds.add(1);
        progress
    }

    /// Whether, at some instant during this call, no round had anything to do and no operation was
    /// in flight on any thread. Timers that are not yet due do not count. Lock-free.
    pub fn is_idle(&self) -> bool {
        self.shared.journals.is_quiet(&Guard::pin())
    }

    /// Sets the clock. It never goes back. Timers fire in the next round. Wait-free.
    pub fn advance_to(&self, now: Time) {
        self.shared.journals.advance_to(now);
    }

    /// The time that was last set.
    pub fn now(&self) -> Time {
        self.shared.journals.now()
    }

    /// When a round is next needed even if nothing else happens. Waits for a running round.
    pub fn next_timer(&self) -> Option<Time> {
        lock(&self.planner).next_timer()
    }

    /// Stops or resumes placing, reserving and timers. Rounds still take in changes. Lock-free.
    ///
    /// Start an engine [held](Builder::held) while the cluster's running work is being reported.
    pub fn set_held(&self, held: bool) {
        self.shared.held.set(held.into());
        self.shared.act(|op| op.mark(Mark::Wake));
    }

    /// Replaces the configuration, or on an error keeps the old one. Nothing is evicted, and a
    /// queue that is no longer listed drains. Submissions of apps wait; commits go on. A change
    /// of pools waits for a running round.
    pub fn reload(&self, config: Config) -> Result<(), Error> {
        config.validate()?;
        let _no_round = self.follow_pools(&config);
        let mut directory = lock(&self.shared.directory);
        directory.rebuild(
            &self.shared,
            Arc::new(config),
            self.published.load().index.total.clone(),
        );
        Ok(())
    }

    /// Names the levels of the cluster's network: node labels, widest first. Work that has no
    /// [`Topology`] then fills the domains that are in use before it breaks a whole one. Where the
    /// cluster has GPUs, that holds only for work that takes some. Waits for a running round.
    pub fn set_topology(&self, levels: &[Name]) -> Result<(), Error> {
        Topology::validate_levels(levels)?;
        self.between_rounds(|planner| {
            planner.set_topology(levels);
            self.publish(planner);
        });
        Ok(())
    }

    /// The levels that were last [set](Self::set_topology).
    pub fn topology(&self) -> Vec<Name> {
        self.published.load().index.levels.to_vec()
    }

    /// An immutable view of the nodes. It is brought up to date first, unless a round is running.
    /// Then it is the one that this round searches: no older than the first round that ended after
    /// the previous call, and at most a second of the clock behind the last round.
    pub fn snapshot(&self) -> Snapshot {
        if let Ok(mut planner) = self.planner.try_lock() {
            self.with_planner(&mut planner, Planner::catch_up);
            self.publish(&mut planner);
        }
        self.is_watched.set(1);
        Snapshot::new(self.published.load_full(), &self.shared)
    }

    /// Carries out a proposal, whole or not at all. Any thread may commit any proposal, however
    /// old: everything is checked again. Lock-free.
    ///
    /// An ask that has an identity, a topology, or constraints that depend on other tasks, is
    /// always refused.
    pub fn commit(&self, proposal: &Proposal) -> Result<(), Refusal> {
        let (placements, together) = proposal.parts();
        if !self.owns(placements[0].node.engine) {
            return Err(Refusal::OtherEngine);
        }
        if proposal.needs_round() {
            return Err(Refusal::NeedsRound);
        }
        let committed = self.shared.act(|op| op.place_proposed(placements, together));
        committed.inspect_err(|_| _ = self.conflicts.add(1))
    }

    /// What a queue's subtree holds, as of the last round. Waits for a running round.
    pub fn queue_usage(&self, path: &str) -> Option<Resources> {
        lock(&self.planner).queue_usage(&path.to_ascii_lowercase())
    }

    /// Totals for monitoring. Wait-free.
    pub fn counters(&self) -> Counters {
        let [rounds, placed, conflicts] =
            [&self.rounds, &self.placed, &self.conflicts].map(Counter::get);
        let [waiters_tried, nodes_visited] =
            [&self.waiters_tried, &self.nodes_visited].map(Counter::get);
        Counters { rounds, placed, conflicts, waiters_tried, nodes_visited }
    }

    /// Changes the planner's books once they are up to date.
    fn between_rounds<R>(&self, change: impl FnOnce(&mut Planner) -> R) -> R {
        let mut result = None;
        self.with_planner(&mut lock(&self.planner), |planner| {
            let progress = planner.catch_up();
            result = Some(change(planner));
            progress
        });
        result.expect("the closure has run")
    }

    fn with_planner(
        &self,
        planner: &mut Planner,
        work: impl FnOnce(&mut Planner) -> Progress,
    ) -> Progress {
        let journals = &self.shared.journals;
        journals.begin();
        let progress = work(planner);
        self.placed.add(progress.placed);
        self.conflicts.add(progress.refused);
        if progress.more {
            // Marks that were read have become work that only the planner knows of.
            self.shared.act(|op| op.mark(Mark::Unfinished));
        }
        journals.end();
        progress
    }

    fn publish(&self, planner: &mut Planner) {
        self.is_watched.set(0);
        self.published.store(Arc::new(planner.publish()));
    }

    fn owns(&self, engine: u64) -> bool {
        engine == self.shared.journals.engine
    }

    fn check_owner(&self, engine: u64) -> Result<(), Error> {
        self.owns(engine).then_some(()).ok_or(Error::OtherEngine)
    }
}

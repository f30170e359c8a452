//! A round: read the marks, place what can be placed, preempt, fire the timers.
//!
//! One round runs at a time and owns the [`Planner`], whose parts each keep their own books. Those
//! are derived from the shared records and corrected from them, so a commit that loses a race costs
//! a retry and nothing else. The parts decide, and only the code in this folder commits.

mod absorb;
mod bulk;
mod draw;
mod gangs;
mod holders;
mod lifecycle;
mod pass;
mod preemption;
mod progress;
mod rules;
mod scale_up;
mod shared;
mod staged;
mod timers;

use std::sync::Arc;
use std::time::Duration;

pub use progress::Progress;
pub(crate) use shared::{Directory, Shared};
use staged::Staged;
use timers::Timers;

use crate::apps::Apps;
use crate::cluster::rules::{LazyRuleCounts, RuleCounts};
use crate::cluster::{Index, Overlay};
use crate::explain::{Explainer, Preempting};
use crate::gangs::Gangs;
use crate::limits::Ledger;
use crate::model::{Resources, Time};
use crate::order::Order;
use crate::preempting::Preemptions;
use crate::reserving::{Purpose, Reservations};
use crate::state::queues::QueueTree;
use crate::sync::Guard;
use crate::waiting::Waiting;
use crate::workers::Workers;

const SNAPSHOT_AGE_MAX: Duration = Duration::from_secs(1);

/// What a round publishes, and what the next one searches.
pub(crate) struct Published {
    pub index: Index,
    pub explainer: Explainer,
    pub rules: LazyRuleCounts,
    pub held: bool,
    pub at: Time,
}

pub(crate) struct Planner {
    shared: Arc<Shared>,
    workers: Workers,
    tree: Arc<QueueTree>,
    /// The time of this round.
    now: Time,
    progress: Progress,
    staged: Staged,
    timers: Timers,

    /// On the index that was last published.
    nodes: Overlay,
    rules: RuleCounts,
    ledger: Ledger,
    order: Order,
    waiting: Waiting,
    reservations: Reservations,
    preemptions: Preemptions,
    gangs: Gangs,
    apps: Apps,
}

impl Planner {
    pub fn new(shared: Arc<Shared>, workers: Workers) -> Self {
        let tree = shared.tree.load_full();
        let (now, progress, staged, timers, rules, ledger) = Default::default();
        let (waiting, reservations, preemptions, gangs, apps) = Default::default();
        let (nodes, mut order) = (Overlay::new(&workers, &tree.config), Order::default());
        order.configure(&tree, &Resources::new());
        Self {
            shared,
            workers,
            tree,
            now,
            progress,
            staged,
            timers,
            nodes,
            rules,
            ledger,
            order,
            waiting,
            reservations,
            preemptions,
            gangs,
            apps,
        }
    }

    pub fn round(&mut self) -> Progress {
        self.catch_up();
        self.progress.more = false;
        if !self.is_held() {
            if self.waiting.reopen_at.is_some_and(|due| due <= self.now) {
                self.reopen();
            }
            self.close_stale_plans();
            self.follow_arrivals();
            self.pass();
            if self.progress.placed > 0 {
                self.preemptions.note_change();
            }
            if !self.progress.more {
                self.preempt();
            }
            // Timers come last, so that room freed at a deadline still counts.
            self.fire_timers();
            self.rules.tidy(self.now);
            self.progress.more |= self.order.has_work();
        }
        self.progress.more |= self.shared.journals.marks.totals(&Guard::pin()).unread > 0;
        if !self.progress.more {
            Guard::collect();
            if self.apps.take_shrinkage() {
                self.order.shrink();
                self.shared.has_shrunk.set(1);
            }
        }
        self.progress
    }

    /// Reads the marks and places nothing.
    pub fn catch_up(&mut self) -> Progress {
        (self.now, self.progress) = (self.shared.journals.now(), Progress::default());
        self.reservations.patience.learn(self.shared.journals.longest_run());
        self.progress.more = self.absorb();
        if self.shared.journals.marks.totals(&Guard::pin()).unread > 0 {
            // What the first reading set off: placeholders swapped or freed, limits resized.
            self.absorb();
        }
        self.progress
    }

    /// The next snapshot: the last one with the overlay laid on it.
    pub fn publish(&mut self) -> Published {
        self.nodes.changes = 0;
        let (index, rules) = (self.nodes.index.clone(), self.rules.publish());
        let demands =
            self.reservations.with_purpose(Purpose::Preempting).map(|held| held.demand.id());
        let preempting =
            Preempting { is_paused: self.preemptions.is_paused(), demands: demands.collect() };
        Published {
            index,
            explainer: Explainer::new(preempting),
            rules,
            held: self.is_held(),
            at: self.now,
        }
    }

    /// Whether the overlay has grown as large as the cluster, or the snapshot is too old.
    ///
    /// Each page that changes after a publication is copied once, so one for every small round
    /// would cost more than the round.
    pub fn has_outgrown(&self, published: &Published) -> bool {
        self.nodes.changes > self.nodes.index.len() || published.at + SNAPSHOT_AGE_MAX <= self.now
    }

    pub fn next_timer(&self) -> Option<Time> {
        let Waiting { reopen_at, nodes_expected_until, .. } = self.waiting;
        let all =
            [self.timers.next(), self.preemptions.next_timer(), reopen_at, nodes_expected_until];
        all.into_iter().flatten().min().filter(|_| !self.is_held())
    }

    /// What the queue's subtree holds, as of the last round.
    pub fn queue_usage(&self, path: &str) -> Option<Resources> {
        self.order.queue_at(path).map(|entry| entry.used.clone())
    }

    fn is_held(&self) -> bool {
        self.shared.held.get() != 0
    }

    /// Lets parked demands be tried again.
    fn reopen(&mut self) {
        self.order.reopen();
        self.reservations.begin_pass();
        // Those that still have to wait will say again until when.
        (self.waiting.reopen_at, self.waiting.backfill_due) = (None, true);
    }
}

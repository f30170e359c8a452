//! A round: read the marks, place what can be placed, preempt, fire the timers.
//!
//! One round runs at a time and owns the [`Planner`], whose parts each keep their own books. Those
//! are derived from the shared records and corrected from them, so a commit that loses a race costs
//! a retry and nothing else. The parts decide, and only the code in this folder commits.

mod absorb;
mod backfill;
mod bulk;
mod draw;
mod gangs;
mod holders;
mod lifecycle;
mod pass;
mod pools;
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
use crate::model::{Name, Resources, Time, UsageHistory};
use crate::order::{AppKey, Order};
use crate::preempting::Preemptions;
use crate::reserving::{Purpose, Reservations};
use crate::state::Account;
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
            self.order.ring_alarms(self.now);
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
        self.order.advance_history(self.now);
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
        let preempting = Preempting {
            is_paused: self.preemptions.is_paused(),
            demands: demands.collect(),
            protected: self.preemptions.protected.clone(),
        };
        Published {
            index,
            explainer: Explainer::new(preempting, self.order.decayed_shares()),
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
        all.into_iter().chain([self.order.next_alarm()]).flatten().min().filter(|_| !self.is_held())
    }

    /// What the queue's subtree holds, as of the last round.
    pub fn queue_usage(&self, path: &str) -> Option<Resources> {
        self.order.queue_at(path).map(|entry| entry.used.clone())
    }

    pub fn export_history(&self) -> UsageHistory {
        self.order.export_history()
    }

    pub fn import_history(&mut self, history: &UsageHistory) {
        self.order.import_history(history, &self.tree);
    }

    pub fn set_topology(&mut self, levels: &[Name]) {
        self.nodes.index.levels = levels.into();
    }

    fn is_held(&self) -> bool {
        self.shared.held.get() != 0
    }

    /// How often waiters have been tried, and how many nodes their searches have looked at.
    pub fn work(&self) -> (u64, u64) {
        (self.waiting.tried, self.waiting.visited.get())
    }

    /// Lets the demands that wait for nodes, or for one of this app's limits, be tried again.
    fn reopen_for(&mut self, app: AppKey) {
        self.wake(&Arc::clone(&self.order.apps[app].payer).accounts);
        self.reopen();
    }

    /// Lets the demands that wait for these limits be tried again.
    #[inline]
    fn wake(&mut self, accounts: &[Arc<Account>]) {
        accounts.iter().for_each(|account| self.order.wake(account.id));
        self.waiting.backfill_due |= !accounts.is_empty();
    }

    /// Lets the demands that wait for nodes be tried again.
    fn reopen(&mut self) {
        self.order.reopen();
        self.reservations.begin_pass();
        // Those that still have to wait will say again until when.
        (self.waiting.reopen_at, self.waiting.backfill_due) = (None, true);
    }
}

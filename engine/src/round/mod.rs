//! A round: read the marks, place what can be placed, preempt, fire the timers.
//!
//! One round runs at a time and owns the [`Planner`]: the order, the overlay of the next index, and
//! the books on gangs and reservations. All of that is derived from the shared records and is
//! corrected from them, so a commit that loses a race costs a retry and nothing else.

mod absorb;
mod claims;
mod gangs;
mod holders;
mod lifecycle;
mod parallel;
mod pass;
mod preemption;
mod rules;
mod scale_up;
mod shared;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use lifecycle::Life;
pub(crate) use parallel::Threads;
use preemption::Preemptions;
pub(crate) use preemption::Proposed;
use scale_up::Arrivals;
pub(crate) use shared::{Directory, Shared};

use crate::cluster::rules::{LazyRuleCounts, RuleCounts};
use crate::cluster::{Index, Overlay, Slot};
use crate::commit::Placement;
use crate::demand::Demand;
use crate::explain::Explainer;
use crate::limits::Ledger;
use crate::model::{Resources, Time};
use crate::order::{AppKey, Order};
use crate::placing::Sleepers;
use crate::reserving::Reservations;
use crate::state::Ask;
use crate::state::queues::QueueTree;
use crate::sync::Guard;

const SNAPSHOT_AGE_MAX: Duration = Duration::from_secs(1);

/// What one or more rounds did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Asks and placeholders that were placed.
    pub placed: u64,
    /// Proposals that lost a race and were refused.
    pub refused: u64,
    /// Whether another round has something to do.
    pub more: bool,
    /// Whether placing stopped because too many events are unread.
    pub backlogged: bool,
}

/// What a round publishes.
pub(crate) struct Published {
    pub index: Index,
    pub explainer: Explainer,
    pub rules: LazyRuleCounts,
    pub held: bool,
    pub at: Time,
}

/// An ask that was told to go.
struct Leaver {
    ask: Arc<Ask>,
    since: Time,
    /// When it counts as gone even if nobody confirms.
    due: Time,
}

pub(crate) struct Planner {
    shared: Arc<Shared>,
    threads: Threads,
    tree: Arc<QueueTree>,
    /// The time of this round.
    now: Time,
    progress: Progress,

    order: Order,
    overlay: Overlay,
    ledger: Ledger,
    sleepers: Sleepers,
    rules: RuleCounts,
    reservations: Reservations,
    preemptions: Preemptions,
    arrivals: Arrivals,
    lives: HashMap<AppKey, Life>,

    /// Planned on the overlay and not yet committed.
    staged: Vec<Placement>,
    /// Taken from the order and not yet searched for.
    drawn: Vec<(Demand, Time)>,
    /// Asks that the rule counts counts, started since it last looked.
    uncounted: Vec<Arc<Ask>>,
    /// Placements since a search last failed.
    streak: usize,

    /// Grows whenever what an empty cluster could hold changes.
    layout: u64,
    /// Grows whenever a reservation might do better than it does: room is freed or taken from
    /// outside the round, limits change, or another reservation ends.
    prospects: u64,
    /// The nodes that have gained room since the last pass ended.
    freed: Vec<Slot>,
    /// Whether any ask has had an estimate.
    timed: bool,
    /// Whether backfill may find something new.
    backfill_due: bool,

    /// Apps whose gangs have not started, by app id.
    gathering: BTreeMap<u64, AppKey>,
    /// Apps with a member that no node takes in its placeholder's stead.
    stalled: BTreeSet<AppKey>,
    /// By id.
    leaving: BTreeMap<u64, Leaver>,

    app_timers: BTreeSet<(Time, u64, AppKey)>,
    /// When parked demands must be looked at again because they have waited long enough.
    reopen_at: Option<Time>,
    /// When empty queues are next removed.
    prune_at: Option<Time>,
    /// Whether most apps have ended since the tables were last swept.
    has_shrunk: bool,
}

impl Planner {
    pub fn new(shared: Arc<Shared>, threads: Threads) -> Self {
        let tree = shared.tree.load_full();
        let mut order = Order::default();
        order.configure(&tree, &Resources::new());
        Self {
            overlay: Overlay::new(threads.count(), &tree.config),
            shared,
            threads,
            tree,
            now: Time::ZERO,
            progress: Progress::default(),
            order,
            ledger: Ledger::default(),
            sleepers: Sleepers::default(),
            rules: RuleCounts::default(),
            reservations: Reservations::default(),
            preemptions: Preemptions::default(),
            arrivals: Arrivals::default(),
            lives: HashMap::default(),
            staged: Vec::new(),
            drawn: Vec::new(),
            uncounted: Vec::new(),
            streak: 0,
            layout: 0,
            prospects: 1,
            freed: Vec::new(),
            timed: false,
            backfill_due: false,
            gathering: BTreeMap::new(),
            stalled: BTreeSet::new(),
            leaving: BTreeMap::new(),
            app_timers: BTreeSet::new(),
            reopen_at: None,
            prune_at: None,
            has_shrunk: false,
        }
    }

    pub fn round(&mut self) -> Progress {
        self.catch_up();
        self.progress.more = false;
        if !self.is_held() {
            if self.reopen_at.is_some_and(|due| due <= self.now) {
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
            Guard::pin().flush();
            Guard::collect();
            if std::mem::take(&mut self.has_shrunk) {
                self.order.shrink();
                self.shared.sweep();
            }
        }
        self.progress
    }

    /// Reads the marks and places nothing.
    pub fn catch_up(&mut self) -> Progress {
        (self.now, self.progress) = (self.shared.journals.now(), Progress::default());
        self.progress.more = self.absorb();
        if self.shared.journals.marks.totals(&Guard::pin()).unread > 0 {
            // What the first reading set off: placeholders swapped or freed, limits resized.
            self.absorb();
        }
        self.progress
    }

    pub fn publish(&self) -> Published {
        let explainer = Explainer::new(Arc::clone(&self.ledger.holds));
        let rules = self.rules.publish();
        Published {
            index: self.overlay.index.clone(),
            explainer,
            rules,
            held: self.is_held(),
            at: self.now,
        }
    }

    /// Whether a snapshot is too old to hand out, or keeps mostly nodes that have left.
    pub fn has_outrun(&self, published: &Published) -> bool {
        published.at + SNAPSHOT_AGE_MAX <= self.now
            || published.index.len() > 2 * self.overlay.index.len()
    }

    pub fn next_timer(&self) -> Option<Time> {
        let confirmations =
            self.leaving.values().map(|leaver| leaver.due).filter(|t| *t < Time::NEVER);
        let apps = self.app_timers.first().map(|(due, ..)| *due);
        let all = [
            apps,
            self.reopen_at,
            self.preemptions.next_timer(),
            self.arrivals.until,
            self.prune_at,
        ];
        let all = all.into_iter().flatten().chain(confirmations);
        all.min().filter(|_| !self.is_held())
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
        (self.reopen_at, self.backfill_due) = (None, true);
    }

    fn reopen_by(&mut self, due: Time) {
        bring_forward(&mut self.reopen_at, due);
    }
}

/// Sets a timer, unless it is set to an earlier time.
fn bring_forward(timer: &mut Option<Time>, due: Time) {
    if due < timer.unwrap_or(Time::NEVER) {
        *timer = Some(due);
    }
}

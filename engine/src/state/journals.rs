//! What all operations share: the event log, the marks that wake a round, ids and the clock.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

use super::{App, Ask, Asks, LogEntry, Node};
use crate::model::Time;
use crate::sync::{AtomicU64, Counter, Flag, Guard, Journal, Ordering, Totals};

/// Tells the round to look at a record again. It says where to look, never what it will find, so
/// marks may be repeated, late or out of order. A mark is posted after the change, refund included.
pub(crate) enum Mark {
    /// The ask and its app.
    Ask(Ask),
    /// New asks of one block.
    Asks(Asks),
    /// New asks that are [plain](super::AskRecord::is_plain), of one priority and one age.
    Run(Asks),
    App(Arc<App>),
    Node(Arc<Node>),
    /// Another planner's commit of a gang, by its id, is over, and snapshots may show this part.
    GangStarted(Arc<Node>, u64),
    /// The queue tree.
    Queues,
    /// Everything that waits.
    Wake,
    /// Nothing new, but the last round left work.
    Unfinished,
}

/// The marks of one operation. A round reads all of them or none.
pub(crate) type Marks = SmallVec<[Mark; 2]>;

pub(crate) type Waker = Box<dyn Fn() + Send + Sync>;

/// The low half of the activity word counts operations in flight, and the high half those begun.
const BEGUN: u64 = 1 << 32;

pub(crate) struct Journals {
    /// Tells this engine's handles from another's.
    pub engine: u64,
    pub log: Journal<LogEntry>,
    pub marks: Journal<Marks>,
    /// Set for good before the first node is in a pool. Until then no commit looks for one.
    pub has_pools: Flag,
    backlog_max: usize,
    waker: Option<Waker>,
    activity: CachePadded<AtomicU64>,
    ids: CachePadded<Counter>,
    clock: Counter,
    longest_run: Counter,
    /// The low half counts other planners' commits in flight, and the high half those undone.
    proposals: AtomicU64,
}

impl Journals {
    pub fn new(backlog_max: usize, waker: Option<Waker>) -> Self {
        static ENGINES: Counter = Counter::new(0);
        Self {
            engine: ENGINES.add(1),
            log: Journal::new(),
            marks: Journal::new(),
            has_pools: Flag::default(),
            backlog_max,
            waker,
            activity: CachePadded::new(AtomicU64::new(0)),
            ids: CachePadded::new(Counter::new(1)),
            clock: Counter::default(),
            longest_run: Counter::default(),
            proposals: AtomicU64::new(0),
        }
    }

    /// The first of `count` consecutive ids. No id is ever used twice, for any kind of record.
    pub fn ids(&self, count: usize) -> u64 {
        self.ids.add(count as u64)
    }

    pub fn now(&self) -> Time {
        Time::from_nanos(self.clock.get())
    }

    pub fn advance_to(&self, now: Time) {
        self.clock.raise_to(now.as_nanos());
    }

    /// Notes for how long a task ran that has finished.
    #[inline]
    pub fn note_run(&self, span: Duration) {
        if span > self.longest_run() {
            self.longest_run.raise_to((Time::ZERO + span).as_nanos());
        }
    }

    #[inline]
    pub fn longest_run(&self) -> Duration {
        Duration::from_nanos(self.longest_run.get())
    }

    /// Runs another planner's commit.
    pub fn during_proposal<E>(&self, commit: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        // The Release of its first charge orders this before it.
        self.proposals.fetch_add(1, Ordering::Relaxed);
        let outcome = commit();
        let undone = if outcome.is_err() { BEGUN } else { 0 };
        self.proposals.fetch_add(undone.wrapping_sub(1), Ordering::Release);
        outcome
    }

    /// `None` while another planner's commit is in flight. If two readings are one number, no use
    /// that was read between them will be undone.
    pub fn proposals_undone(&self) -> Option<u64> {
        Some(self.proposals.load(Ordering::Acquire)).filter(|word| word.is_multiple_of(BEGUN))
    }

    /// How many more events may go unread.
    pub fn log_room(&self, guard: &Guard) -> usize {
        self.backlog_max.saturating_sub(self.log.totals(guard).unread)
    }

    pub fn is_backlogged(&self, guard: &Guard) -> bool {
        self.log_room(guard) == 0
    }

    pub fn post(&self, marks: Marks, guard: &Guard) {
        let weight = Totals { unread: 1, revision: 0 };
        let before = self.marks.append_if(marks, weight, guard, |_| true);
        if let (Some(Totals { unread: 0, .. }), Some(wake)) = (before, &self.waker) {
            wake();
        }
    }

    pub fn begin(&self) {
        // The Release that publishes the operation's first change orders this before it.
        self.activity.fetch_add(BEGUN + 1, Ordering::Relaxed);
    }

    pub fn end(&self) {
        // Release: whoever sees no operation in flight also sees this one's marks.
        self.activity.fetch_sub(1, Ordering::Release);
    }

    /// Whether, at some instant, no operation was in flight and no mark was unread.
    pub fn is_quiet(&self, guard: &Guard) -> bool {
        let activity = self.activity.load(Ordering::Acquire);
        activity.is_multiple_of(BEGUN)
            && self.marks.totals(guard).unread == 0
            && self.activity.load(Ordering::Acquire) == activity
    }
}

use std::sync::Arc;

use super::names::AskNames;
use super::queues::Occupancy;
use super::roster::Listed;
use super::{Ask, AskRecord, Asks, Charge, Payer};
use crate::model::{AppSpec, AppState, Name, Refusal, Shape, Time};
use crate::sync::{AtomicU64, Counter, Flag, Guard, List, Mutex, Ordering, Swap};

pub(crate) struct App {
    pub id: u64,
    /// Which engine it belongs to.
    pub engine: u64,
    pub spec: AppSpec,
    /// The full path of the queue that it was placed in. An app never moves.
    pub queue: Name,
    pub occupancy: Arc<Occupancy>,
    pub added: Time,
    /// The shape of each task group's placeholders.
    pub group_shapes: Vec<Arc<Shape>>,
    pub record: Swap<AppRecord>,
    /// A [roster](super::roster).
    roster: List<Asks>,
    pub names: Mutex<AskNames>,
    /// How many of its gang's members have ended otherwise than by finishing. It grows before that is
    /// in the log, so a round that has read a later mark has seen it.
    pub members_lost: Counter,
    /// Whether the last of its members to end was one of those.
    pub lost_last: Flag,
    /// Where the round keeps it.
    pub filed: Counter,
    gone: AtomicU64,
}

/// Why an app is ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Removed,
    Completed,
    Failed,
}

/// Everything about an app that a commit reads or writes, replaced in one compare-and-swap.
#[derive(Clone)]
pub(crate) struct AppRecord {
    /// Grows with each new ask and each commit, either of which defeats the completion timer.
    pub generation: u64,
    /// Once set, no ask joins, and whoever takes the last one out announces the end.
    pub stopping: Option<Stop>,
    /// As last announced.
    pub state: AppState,
    /// Asks that have joined and not yet left, without placeholders.
    pub real: usize,
    pub placeholders: usize,
    /// Threads that are about to name it in the log, so that its end must wait.
    pub pins: usize,
    pub listed: Listed,
    /// What `payer` has been charged for this app.
    pub charged: Charge,
    pub payer: Arc<Payer>,
    /// It has had an ask.
    pub asked: bool,
    /// It has had an allocation, so no cap on running apps holds it back.
    pub admitted: bool,
    /// One of the slots in `charged` is its own, and not that of a commit in flight.
    pub has_slot: bool,
}

impl App {
    pub fn new(
        (id, engine): (u64, u64),
        spec: AppSpec,
        (queue, occupancy): (Name, Arc<Occupancy>),
        payer: Arc<Payer>,
        group_shapes: Vec<Arc<Shape>>,
        added: Time,
    ) -> Self {
        let record = Swap::new(AppRecord {
            generation: 0,
            stopping: None,
            state: AppState::New,
            real: 0,
            placeholders: 0,
            pins: 0,
            listed: Listed::default(),
            charged: Charge::default(),
            payer,
            asked: false,
            admitted: false,
            has_slot: false,
        });
        let (names, filed) = (Mutex::new(AskNames::default()), Counter::default());
        let (roster, gone) = (List::new(), AtomicU64::new(0));
        Self {
            id,
            engine,
            spec,
            queue,
            occupancy,
            added,
            group_shapes,
            record,
            roster,
            names,
            members_lost: Counter::default(),
            lost_last: Flag::default(),
            filed,
            gone,
        }
    }

    pub fn group_named(&self, name: &Name) -> Option<u32> {
        let groups = &self.spec.gang.as_ref()?.groups;
        groups.iter().position(|group| group.name == *name).map(|position| position as u32)
    }

    pub fn created(&self) -> Time {
        self.spec.created.map_or(self.added, |created| created.min(self.added))
    }

    /// Whether its end has been announced, which frees its id.
    pub fn is_gone(&self) -> bool {
        self.gone.load(Ordering::Acquire) != 0
    }

    /// Drops the names of ended asks once they outnumber the `live` ones, unless that means waiting.
    pub fn tidy_names(&self, live: usize) {
        if let Ok(mut names) = self.names.try_lock() {
            names.tidy(live);
        }
    }

    /// Only for an engine that is being dropped.
    pub fn forget_asks(&self, guard: &Guard) {
        self.roster.retain(guard, |_| None);
    }

    /// Adds new asks, unless the app is stopping. Then it buries them.
    pub fn join(&self, asks: &Asks, guard: &Guard) -> Result<(), Refusal> {
        self.roster.push(asks.clone(), guard);
        let joined = self.record.update(guard, |record| {
            let mut next = AppRecord { asked: true, ..record.next()? };
            asks.records().for_each(|ask| *next.count_of(ask) += 1);
            next.listed.add(asks.len());
            Ok(next)
        });
        joined.map(drop).inspect_err(|_| {
            asks.records().for_each(|ask| ask.word.bury());
            self.roster.retain(guard, Asks::living);
        })
    }

    /// Takes out buried asks and what they held, and returns the record after that.
    pub fn leave<'g, 'r>(
        &'g self,
        asks: impl Iterator<Item = &'r AskRecord> + Clone,
        held: &Charge,
        guard: &'g Guard,
    ) -> &'g AppRecord {
        let mut tidies = false;
        let (_, after) = self.record.change(guard, |record| {
            let mut next = AppRecord { charged: record.charged.refunded(held), ..record.clone() };
            for ask in asks.clone() {
                let count = next.count_of(ask);
                *count = count.checked_sub(1).expect("an ask left its app twice");
            }
            let live = next.live();
            tidies = next.listed.claim_tidying(live);
            next
        });
        if tidies {
            self.roster.retain(guard, Asks::living);
        }
        after
    }

    /// Its asks, oldest first. Some may have ended.
    pub fn asks<'g>(&'g self, guard: &'g Guard) -> impl Iterator<Item = Ask> {
        Vec::from_iter(self.roster.iter(guard)).into_iter().rev().flat_map(Asks::iter)
    }

    /// The same for reading alone, which is cheaper, in no particular order.
    pub fn ask_records<'g>(
        &'g self,
        guard: &'g Guard,
    ) -> impl Iterator<Item = &'g AskRecord> + Clone {
        self.roster.iter(guard).flat_map(Asks::records)
    }

    pub fn mark_gone(&self) {
        // Release: a successor's `app_added` must follow this app's last event.
        self.gone.fetch_add(1, Ordering::Release);
    }
}

impl AppRecord {
    /// The next generation, unless the app is stopping.
    #[inline]
    pub fn next(&self) -> Result<Self, Refusal> {
        if self.stopping.is_some() {
            return Err(Refusal::AppStopping);
        }
        Ok(Self { generation: self.generation + 1, ..self.clone() })
    }

    pub fn live(&self) -> usize {
        self.real + self.placeholders
    }

    pub fn is_finished(&self) -> bool {
        self.stopping.is_some() && self.live() == 0 && self.pins == 0
    }

    fn count_of(&mut self, ask: &AskRecord) -> &mut usize {
        if ask.is_placeholder() { &mut self.placeholders } else { &mut self.real }
    }
}

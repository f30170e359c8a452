use std::sync::{Arc, Weak};

use foldhash::HashMap;

use super::queues::Occupancy;
use super::roster::Roster;
use super::{Ask, Charge, Payer, Phase};
use crate::model::{AppSpec, AppState, Name, Refusal, Shape, Time};
use crate::sync::{AtomicU64, Counter, Guard, Mutex, Ordering, Swap};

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
    /// For calls by name. An entry is a hint, which is checked against its ask's word.
    pub names: Mutex<HashMap<Name, Weak<Ask>>>,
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
    pub asks: Roster<Arc<Ask>>,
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
            asks: Roster::default(),
            charged: Charge::default(),
            payer,
            asked: false,
            admitted: false,
            has_slot: false,
        });
        let (names, filed) = (Mutex::new(HashMap::default()), Counter::default());
        let gone = AtomicU64::new(0);
        Self { id, engine, spec, queue, occupancy, added, group_shapes, record, names, filed, gone }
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
        if let Ok(mut names) = self.names.try_lock()
            && names.len() > 2 * live + 8
        {
            names.retain(|_, ask| {
                ask.upgrade().is_some_and(|ask| ask.word.load().phase != Phase::Gone)
            });
            names.shrink_to_fit();
        }
    }

    /// Only for an engine that is being dropped.
    pub fn forget_asks(&self, guard: &Guard) {
        self.record.change(guard, |record| AppRecord { asks: Roster::default(), ..record.clone() });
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

    pub fn joined_by(&self, asks: &[Arc<Ask>]) -> Result<Self, Refusal> {
        let mut next = Self { asked: true, ..self.next()? };
        for ask in asks {
            *next.count_of(ask) += 1;
            next.asks.push(Arc::clone(ask));
        }
        Ok(next)
    }

    pub fn left_by(&self, ask: &Ask) -> Self {
        let mut next = self.clone();
        let count = next.count_of(ask);
        *count = count.checked_sub(1).expect("an ask left its app twice");
        next.asks = self.asks.tidied(next.live(), |ask| ask.word.load().phase != Phase::Gone);
        next
    }

    pub fn live(&self) -> usize {
        self.real + self.placeholders
    }

    pub fn is_finished(&self) -> bool {
        self.stopping.is_some() && self.live() == 0 && self.pins == 0
    }

    fn count_of(&mut self, ask: &Ask) -> &mut usize {
        if ask.is_placeholder() { &mut self.placeholders } else { &mut self.real }
    }
}

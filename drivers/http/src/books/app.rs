use std::sync::Arc;

use foldhash::HashMap;
use longshore_engine::{AppState, GangSpec, Name, Pools, Resources};

use super::{Moment, Nodes, Slot, Sum};

/// An app that is revived again and again would otherwise grow for ever.
const STATES_KEPT: usize = 32;

pub(crate) const LIVE_STATES: [AppState; 6] = [
    AppState::Resuming,
    AppState::New,
    AppState::Accepted,
    AppState::Running,
    AppState::Completing,
    AppState::Failing,
];
pub(crate) const PAST_STATES: [AppState; 3] =
    [AppState::Completed, AppState::Failed, AppState::Rejected];

/// The one of these states that has this name, in any letter case.
pub(crate) fn state_named(name: &str, among: &[AppState]) -> Option<AppState> {
    among.iter().copied().find(|state| state.to_string().eq_ignore_ascii_case(name))
}

pub(crate) struct App {
    pub id: Name,
    /// Its place in the order of submission.
    pub number: u64,
    /// Empty if it was rejected.
    pub queue: Name,
    pub user: Name,
    pub groups: Vec<Name>,
    pub charged_group: Option<Name>,
    pub gang: Option<Gang>,
    pub state: AppState,
    /// Its latest changes of state.
    pub states: Vec<(Moment, AppState)>,
    pub rejection: Option<String>,
    pub submitted: Moment,
    /// When its first real ask got room.
    pub started: Option<Moment>,
    pub finished: Option<Moment>,
    /// Since when something of it has waited without a break.
    pub waiting_since: Moment,
    /// Pending and placed asks, and placed placeholders.
    pub asks: HashMap<Name, Ask>,
    pub counts: Counts,
    pub allocated: Sum,
    /// The same as `RESOURCE@POOL`, for each pool that it runs in.
    pub pooled: Sum,
    pub peak: Sum,
    pub preempting: Sum,
    requested: Sum,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub pending: u64,
    pub running: u64,
    pub placeholders: u64,
}

pub(crate) struct Gang {
    pub spec: Arc<GangSpec>,
    /// Its placeholders wait. No event announces them until they are placed.
    pub is_gathering: bool,
    /// What became of placeholders, by task group.
    pub replaced: HashMap<Name, u64>,
    pub timed_out: HashMap<Name, u64>,
}

pub(crate) struct Ask {
    pub request: Resources,
    pub priority: i32,
    pub task_group: Option<Name>,
    pub owner: Option<Name>,
    pub submitted: Moment,
    pub seat: Option<(Slot, Moment)>,
    pub pools: Pools,
    pub is_placeholder: bool,
    pub took_placeholder: bool,
    pub is_preempted: bool,
}

impl Ask {
    pub fn state(&self) -> &'static str {
        match self.seat {
            None => "pending",
            Some(_) if self.is_preempted => "preempting",
            Some(_) => "running",
        }
    }

    pub(super) fn new(
        request: &Resources,
        priority: i32,
        task_group: Option<Name>,
        now: Moment,
    ) -> Self {
        Self {
            request: request.clone(),
            priority,
            task_group,
            owner: None,
            submitted: now,
            seat: None,
            pools: Pools::default(),
            is_placeholder: false,
            took_placeholder: false,
            is_preempted: false,
        }
    }
}

impl App {
    pub(super) fn new(id: &Name, number: u64, now: Moment) -> Self {
        Self {
            id: id.clone(),
            number,
            queue: Name::default(),
            user: Name::default(),
            groups: Vec::new(),
            charged_group: None,
            gang: None,
            state: AppState::New,
            states: Vec::new(),
            rejection: None,
            submitted: now,
            started: None,
            finished: None,
            waiting_since: now,
            asks: HashMap::default(),
            counts: Counts::default(),
            allocated: Sum::default(),
            pooled: Sum::default(),
            peak: Sum::default(),
            preempting: Sum::default(),
            requested: Sum::default(),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.counts.pending > 0 || self.gathering().is_some()
    }

    pub fn holds_room(&self) -> bool {
        self.counts.running + self.counts.placeholders > 0
    }

    /// What it waits for. A gang's members take its placeholders' room, so the two are not added.
    pub fn pending(&self) -> Sum {
        let mut pending = Sum::default();
        for group in self.gathering().iter().flat_map(|gang| &gang.spec.groups) {
            pending.add_times(&group.min_resource, group.min_member.into());
        }
        pending.raise_to(&self.requested);
        pending
    }

    /// Those that wait first, then by age.
    pub fn asks_in_order(&self) -> Vec<(&Name, &Ask)> {
        let mut asks: Vec<_> = self.asks.iter().collect();
        asks.sort_unstable_by_key(|(name, ask)| (ask.seat.is_some(), ask.submitted, *name));
        asks
    }

    /// The highest priority of its pending asks.
    pub fn priority(&self) -> Option<i32> {
        let asks = self.is_waiting().then(|| self.asks.values())?;
        asks.filter(|ask| ask.seat.is_none()).map(|ask| ask.priority).max().or(Some(0))
    }

    pub(super) fn enter(&mut self, state: AppState, now: Moment) {
        if self.states.len() == STATES_KEPT {
            self.states.remove(0);
        }
        self.states.push((now, state));
        self.state = state;
        if !matches!(state, AppState::New | AppState::Accepted) {
            self.stop_gathering();
        }
    }

    /// Every change to an ask is a `take` and a `put`, so the sums cannot drift.
    pub(super) fn put(&mut self, name: Name, ask: Ask, nodes: &mut Nodes) {
        self.count(&ask, 1, nodes);
        if ask.seat.is_some() {
            self.peak.raise_to(&self.allocated);
            self.stop_gathering();
        }
        if let Some(old) = self.asks.insert(name, ask) {
            self.count(&old, -1, nodes);
        }
    }

    pub(super) fn take(&mut self, name: &str, nodes: &mut Nodes) -> Option<Ask> {
        self.asks.remove(name).inspect(|ask| self.count(ask, -1, nodes))
    }

    pub(super) fn change(&mut self, name: &Name, nodes: &mut Nodes, change: impl FnOnce(&mut Ask)) {
        if let Some(mut ask) = self.take(name, nodes) {
            change(&mut ask);
            self.put(name.clone(), ask, nodes);
        }
    }

    fn count(&mut self, ask: &Ask, times: i64, nodes: &mut Nodes) {
        let (count, sum) = match ask.seat {
            None => (&mut self.counts.pending, &mut self.requested),
            Some(_) if ask.is_placeholder => (&mut self.counts.placeholders, &mut self.allocated),
            Some(_) => (&mut self.counts.running, &mut self.allocated),
        };
        *count = count.saturating_add_signed(times);
        sum.add_times(&ask.request, times);
        if let Some((slot, _)) = ask.seat {
            nodes.count(slot, &ask.request, times);
        }
        if !ask.pools.is_empty() {
            self.pooled.add_times(&ask.pools.amounts_of(&ask.request), times);
        }
        if ask.is_preempted {
            self.preempting.add_times(&ask.request, times);
        }
    }

    fn gathering(&self) -> Option<&Gang> {
        self.gang.as_ref().filter(|gang| gang.is_gathering)
    }

    fn stop_gathering(&mut self) {
        if let Some(gang) = &mut self.gang {
            gang.is_gathering = false;
        }
    }
}

impl Gang {
    pub(super) fn new(spec: Arc<GangSpec>) -> Self {
        Self {
            spec,
            is_gathering: true,
            replaced: HashMap::default(),
            timed_out: HashMap::default(),
        }
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.pending += other.pending;
        self.running += other.running;
        self.placeholders += other.placeholders;
    }
}

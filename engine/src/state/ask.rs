use std::sync::Arc;
use std::time::Duration;

use super::word::AskWord;
use super::{App, Node};
use crate::model::{
    AskRef, AskSpec, Binding, Devices, Identity, Load, Name, Pools, Resources, Shape, Ticket, Time,
    Topology,
};
use crate::sync::{Counter, Flag, Guard, Numeral, SwapOption};

/// The one record of an ask. Its allocation or reservation is a state of this record.
pub(crate) struct AskRecord {
    pub id: u64,
    pub name: Name,
    pub app: Arc<App>,
    pub role: Role,
    pub priority: i32,
    pub created: Time,
    /// As the time at which it would end if it started at zero.
    estimate: Time,
    /// It was submitted with a time of creation.
    pub is_backdated: bool,
    pub may_preempt: bool,
    pub protected: bool,
    pub originator: bool,
    /// It replaces a lost member of a gang that runs. The round sets this while it is out of the order.
    pub ranks_first: Flag,
    /// It is a member that ran to its end, and was not just reported as finished while it waited.
    pub has_finished: Flag,
    /// Its rank in its task group. The round numbers placeholders, and a member takes that of its own.
    pub gang_rank: Numeral,
    pub word: AskWord,
    /// Where it is placed or reserved. Only the claimant writes it.
    pub seat: SwapOption<Seat>,
    /// Where the round keeps it while it waits.
    pub filed: Counter,
    pub submitted_shape: Arc<Shape>,
    /// Replaces that after a resize. Only the claimant writes it.
    resized: SwapOption<Arc<Shape>>,
    /// An ask that starts without one never gets one.
    identity: Option<Arc<Identity>>,
    /// Replaces `identity`. No commit reads it, so it is written without a claim.
    relabelled: SwapOption<Arc<Identity>>,
    /// What its claims get. Only the round writes it, just before it commits the ask.
    bindings: SwapOption<Arc<[Binding]>>,
}

/// What an ask is to its app's gang. The number is the task group's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Ordinary,
    Member(u32),
    Placeholder(u32),
}

#[derive(Clone)]
pub(crate) struct Seat {
    pub node: Arc<Node>,
    /// Those in which it is charged. They follow the node's in the next round.
    pub pools: Pools,
    pub devices: Devices,
    pub since: Time,
    /// When its estimate ends.
    pub ends: Time,
    /// The reservation that it is part of, while it is only reserved.
    pub ticket: Ticket,
    pub arrival: Arrival,
}

/// How an ask came by its seat.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    Scheduled,
    Recovered,
    /// It took a placeholder's place.
    Replacing,
}

impl AskRecord {
    /// A new ask, claimed by the caller.
    pub fn new(id: u64, app: &Arc<App>, spec: &AskSpec, shape: Arc<Shape>, now: Time) -> Self {
        let group = spec.task_group.as_ref().and_then(|name| app.group_named(name));
        Self {
            id,
            name: spec.name.clone(),
            app: Arc::clone(app),
            role: match group {
                Some(group) if spec.placeholder => Role::Placeholder(group),
                Some(group) => Role::Member(group),
                None => Role::Ordinary,
            },
            priority: spec.priority,
            created: spec.created.map_or(now, |created| created.min(now)),
            estimate: spec.estimate.map_or(Time::NEVER, |estimate| Time::ZERO + estimate),
            is_backdated: spec.created.is_some(),
            may_preempt: spec.may_preempt,
            protected: spec.protected,
            originator: spec.originator,
            ranks_first: Flag::default(),
            has_finished: Flag::default(),
            gang_rank: Numeral::new(spec.rank),
            word: AskWord::claimed(),
            seat: SwapOption::empty(),
            filed: Counter::default(),
            submitted_shape: shape,
            resized: SwapOption::empty(),
            identity: spec.identity.clone(),
            relabelled: SwapOption::empty(),
            bindings: SwapOption::empty(),
        }
    }

    #[inline]
    pub fn shape<'g>(&'g self, guard: &'g Guard) -> &'g Arc<Shape> {
        self.resized.load(guard).unwrap_or(&self.submitted_shape)
    }

    /// What it is charged where it runs.
    pub fn charge(&self, guard: &Guard) -> Resources {
        self.seat
            .load(guard)
            .map_or(Pools::NONE, |seat| &seat.pools)
            .charge(&self.shape(guard).request)
    }

    pub fn set_shape(&self, shape: Arc<Shape>, guard: &Guard) {
        self.resized.replace(Some(shape), guard);
    }

    #[inline]
    pub fn identity<'g>(&'g self, guard: &'g Guard) -> Option<&'g Arc<Identity>> {
        self.identity.as_ref().map(|first| self.relabelled.load(guard).unwrap_or(first))
    }

    pub fn owner(&self) -> Option<&Name> {
        self.identity.as_ref()?.owner.as_ref()
    }

    #[inline]
    pub fn has_identity(&self) -> bool {
        self.identity.is_some()
    }

    /// Those of a commit that was refused mean nothing once the ask is bound by someone else.
    pub fn bindings<'g>(&'g self, guard: &'g Guard) -> Option<&'g Arc<[Binding]>> {
        let is_recovered = |seat: &Seat| seat.arrival == Arrival::Recovered;
        self.bindings.load(guard).filter(|_| !self.seat.load(guard).is_some_and(is_recovered))
    }

    pub fn set_bindings(&self, bindings: Option<Arc<[Binding]>>, guard: &Guard) {
        self.bindings.replace(bindings, guard);
    }

    pub fn set_identity(&self, identity: Arc<Identity>, guard: &Guard) {
        self.relabelled.replace(Some(identity), guard);
    }

    /// Whether it is shutting down by its owner's wish.
    pub fn is_terminating(&self, guard: &Guard) -> bool {
        self.identity(guard).is_some_and(|identity| identity.terminating)
    }

    /// Its seat, if it runs and is not going. A placeholder stays until its member has that seat.
    pub fn lasting_seat<'g>(&'g self, guard: &'g Guard) -> Option<&'g Seat> {
        let stays = self.word.load().fate.is_none() && !self.is_terminating(guard);
        self.seat.load(guard).filter(|seat| stays && seat.ticket == Ticket::MAX)
    }

    /// Whether the round has it in the order.
    pub fn is_filed(&self) -> bool {
        self.filed.get() != 0
    }

    pub fn is_placeholder(&self) -> bool {
        matches!(self.role, Role::Placeholder(_))
    }

    pub fn group(&self) -> Option<usize> {
        match self.role {
            Role::Ordinary => None,
            Role::Member(group) | Role::Placeholder(group) => Some(group as usize),
        }
    }

    /// That of its gang, and that of its task group.
    #[inline]
    pub fn topologies(&self) -> [Option<&Arc<Topology>>; 2] {
        let Some((group, gang)) = self.group().zip(self.app.spec.gang.as_ref()) else {
            return [None; 2];
        };
        [gang.topology.as_ref(), gang.groups[group].topology.as_ref()]
    }

    #[inline]
    pub fn has_topology(&self) -> bool {
        self.topologies().iter().any(Option::is_some)
    }

    pub fn group_name(&self) -> Option<Name> {
        Some(self.app.spec.gang.as_ref()?.groups[self.group()?].name.clone())
    }

    #[inline]
    pub fn estimate(&self) -> Option<Duration> {
        (self.estimate < Time::NEVER).then(|| self.estimate.since(Time::ZERO))
    }

    /// Whether only its size, its node's labels and its limits bear on it.
    #[inline]
    pub fn is_plain(&self) -> bool {
        let shape = &self.submitted_shape;
        (self.role, self.estimate) == (Role::Ordinary, Time::NEVER)
            && !self.has_identity()
            && shape.rules().is_none()
            && shape.required_node().is_none()
    }

    /// When its estimate would end, if it started now.
    pub fn ends(&self, now: Time) -> Time {
        now + self.estimate.since(Time::ZERO)
    }

    pub fn reference(&self) -> AskRef {
        AskRef { app: self.app.spec.id.clone(), ask: self.name.clone() }
    }
}

impl Seat {
    pub fn load<'a>(&'a self, shape: &'a Shape) -> Load<'a> {
        Load { request: &shape.request, devices: &self.devices, ends: self.ends }
    }
}

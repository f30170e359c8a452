use std::sync::{Arc, Weak};

use super::{AppHandle, AskHandle};
use crate::cluster::{Overlay, Slot, WhatIf};
use crate::commit::{Placement, Together};
use crate::demand::{AskRank, Demand, GangDemand};
use crate::explain::{Census, member_by_rules};
use crate::model::{DecayedShare, Explanation, Name, NodeUsage, Resources, Time, Wait};
use crate::placing::{Access, OwnSeats, Sleepers, seat_all};
use crate::round::{Published, Shared};
use crate::state::{App, Ask, AskRecord, Phase, Role};
use crate::sync::Guard;

/// An immutable view of the nodes, as one round left them. Reading it changes nothing and delays
/// no round, and it may be kept for any length of time.
///
/// Proposals and explanations that depend on other tasks take turns, and see those tasks as they
/// were no earlier than the first of them.
#[derive(Clone)]
pub struct Snapshot {
    published: Arc<Published>,
    shared: Weak<Shared>,
    engine: u64,
    now: Time,
}

/// Nodes for an ask or a gang, to be passed to [`Engine::commit`](super::Engine::commit).
///
/// It holds nothing: until it is committed, the room is anyone's. It carries the generations of the
/// nodes and the app that it saw, and where one has moved the commit checks again.
#[derive(Clone)]
pub struct Proposal {
    /// Never empty.
    placements: Vec<Placement>,
    together: Together,
    needs_round: bool,
}

impl Proposal {
    /// Each ask's name with its node's.
    pub fn placements(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.placements.iter().map(|placement| (&placement.ask.name, &placement.node.name))
    }

    /// No ask gains an identity, and new constraints void a proposal, so this cannot grow stale.
    pub(super) fn needs_round(&self) -> bool {
        self.needs_round
    }

    pub(super) fn parts(&self) -> (&[Placement], Together) {
        (&self.placements, self.together)
    }
}

impl std::fmt::Debug for Proposal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.placements()).finish()
    }
}

impl Snapshot {
    pub(super) fn new(published: Arc<Published>, shared: &Arc<Shared>) -> Self {
        let (engine, now) = (shared.journals.engine, shared.journals.now());
        Self { published, shared: Arc::downgrade(shared), engine, now }
    }

    /// The time on the engine's clock when the nodes were read.
    pub fn time(&self) -> Time {
        self.published.at
    }

    /// The capacity of all nodes, cordoned ones included.
    pub fn capacity(&self) -> &Resources {
        &self.published.index.total
    }

    /// The past use of each queue that is ordered by it, and of each such user who has an app.
    pub fn decayed_shares(&self) -> &[DecayedShare] {
        &self.published.explainer.shares
    }

    /// Every node, in no particular order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeUsage<'_>> {
        self.published.index.views().map(|view| view.usage())
    }

    /// The node that the node policy chooses for a waiting ask, if one fits. Limits and the order
    /// of queues play no part; the commit checks the limits. A gang's members are not proposed one
    /// by one: they take the places that [`propose_gang`](Self::propose_gang) finds.
    pub fn propose(&self, ask: &AskHandle) -> Option<Proposal> {
        self.seat(&single(&ask.0)?, None)
    }

    /// The same on a node of the caller's choice, for planners with their own policy.
    pub fn propose_on(&self, ask: &AskHandle, node: &str) -> Option<Proposal> {
        let slot = self.published.index.slot_named(&node.into())?;
        let proposal = self.seat(&single(&ask.0)?, Some(slot))?;
        (proposal.placements[0].node.name == node).then_some(proposal)
    }

    /// Nodes for all the placeholders that a gang still needs, if they fit together.
    pub fn propose_gang(&self, app: &AppHandle) -> Option<Proposal> {
        self.seat(&placeholders(&app.0, &Guard::pin())?, None)
    }

    /// Why an ask waits, or `None` if it does not.
    ///
    /// A snapshot's first explanation reads every app's record, and later ones share what it found.
    pub fn explain(&self, AskHandle(ask): &AskHandle) -> Option<Explanation> {
        let guard = &Guard::pin();
        if ask.app.engine != self.engine || !ask.word.load().is_waiting() {
            return None;
        }
        // A member that is in the order has been let go by its gang, and waits like any ask.
        if ask.role != Role::Ordinary && !ask.is_filed() && !self.published.held {
            let gang = self.explain_gang(&AppHandle(Arc::clone(&ask.app)));
            return Some(gang.unwrap_or_else(|| self.explain_member(ask, guard).into()));
        }
        let demand = Demand::Ask(ask.clone(), Arc::clone(ask.shape(guard)));
        Some(self.explain_demand(&demand, guard))
    }

    /// Why a gang's placeholders wait, or `None` if none does.
    pub fn explain_gang(&self, app: &AppHandle) -> Option<Explanation> {
        let guard = &Guard::pin();
        let demand = placeholders(&app.0, guard).filter(|_| app.0.engine == self.engine)?;
        let why = self.explain_demand(&demand, guard);
        // A gang that gathers again waits until its old placeholders have left.
        let is_leaving =
            |ask: &AskRecord| ask.is_placeholder() && ask.word.load().phase == Phase::Leaving;
        let awaits_old = why.wait == Wait::Turn && app.0.ask_records(guard).any(is_leaving);
        Some(if awaits_old { Wait::Placeholder.into() } else { why })
    }

    /// Why an app's gang waits, or else its first ask in order. `None` if nothing of it waits.
    pub fn explain_app(&self, app: &AppHandle) -> Option<Explanation> {
        self.explain_gang(app).or_else(|| {
            let guard = &Guard::pin();
            let asks = app.0.asks(guard);
            let waiting = asks.filter(|ask| ask.word.load().is_waiting());
            self.explain(&AskHandle(waiting.min_by_key(|ask| AskRank::of(ask))?))
        })
    }

    /// A started gang's member has its room and its quota, so only the rules can say more.
    fn explain_member(&self, member: &Ask, guard: &Guard) -> Wait {
        let Published { index, rules, .. } = &*self.published;
        let demand = Demand::Ask(member.clone(), Arc::clone(member.shape(guard)));
        let by_rules =
            rules.consult(index, &demand, |rules| member_by_rules((index, rules?), &demand, guard));
        by_rules.unwrap_or(Wait::Placeholder)
    }

    fn explain_demand(&self, demand: &Demand, guard: &Guard) -> Explanation {
        let Published { index, explainer, rules, held, .. } = &*self.published;
        let Some(shared) = self.shared.upgrade().filter(|_| !held) else {
            return Wait::Held.into();
        };
        let take_census = || {
            let apps = shared.apps.iter().map(|app| Arc::clone(&app)).collect();
            Census::take(apps, shared.tree.load_full(), &index.total, &explainer.shares)
        };
        explainer.explain((index, rules, self.now), demand, take_census, guard)
    }

    fn seat(&self, demand: &Demand, first: Option<Slot>) -> Option<Proposal> {
        if demand.lead().app.engine != self.engine {
            return None;
        }
        let (index, guard) = (&self.published.index, &Guard::pin());
        let own = OwnSeats::read(demand, index, guard);
        let nodes: Vec<_> = first.iter().chain(&own.nodes).copied().collect();
        let seats = if first.is_some() { &[][..] } else { &own.seats };
        let access = Access { nodes: &nodes, own: seats, ..own.access() };
        let (overlay, sleepers) = (&mut Overlay::on(index), &mut Sleepers::default());
        let placements = self.published.rules.consult(index, demand, |rules| {
            seat_all(WhatIf::on(overlay, rules), sleepers, demand, access, self.now)
        })?;
        let together = demand.together();
        Some(Proposal {
            placements,
            together,
            needs_round: demand.is_known_to_rules() || demand.has_topology(),
        })
    }
}

fn single(ask: &Ask) -> Option<Demand> {
    let is_free = ask.role == Role::Ordinary || (!ask.is_placeholder() && ask.is_filed());
    (is_free && ask.word.load().is_waiting())
        .then(|| Demand::Ask(ask.clone(), Arc::clone(ask.shape(&Guard::pin()))))
}

/// The placeholders that a gang waits for, if all of them have been made and none is in flight.
fn placeholders(app: &App, guard: &Guard) -> Option<Demand> {
    let record = app.record.load(guard);
    let (mut waiting, mut counts) = (Vec::new(), vec![0; app.group_shapes.len()]);
    for ask in app.asks(guard) {
        let Role::Placeholder(group) = ask.role else { continue };
        match ask.word.load().phase {
            Phase::Pending | Phase::Reserved => waiting.push(ask),
            Phase::Placed => {}
            Phase::Claimed => return None,
            Phase::Leaving | Phase::Gone => continue,
        }
        counts[group as usize] += 1;
    }
    let sizes = app.spec.gang.iter().flat_map(|gang| &gang.groups).map(|group| group.min_member);
    let is_whole = sizes.eq(counts);
    let has_started = record.state == crate::model::AppState::Running;
    let demand = GangDemand::new(waiting.into_iter(), std::iter::empty(), record.generation)
        .filter(|_| is_whole || has_started)?;
    Some(Demand::Gang(Arc::new(demand)))
}

//! Takes from the order the demands that need only open room and quota.
//!
//! It reads no record that a commit writes, except an account that nothing has been planned on, so
//! what was drawn before may be searched for and committed meanwhile.

use std::sync::Arc;

use super::pools::is_free_to_roam;
use crate::cluster::rules::{Concern, RuleCounts};
use crate::cluster::{NodeView, Overlay};
use crate::demand::Demand;
use crate::gangs::Gangs;
use crate::limits::{Ledger, Standing};
use crate::model::{Shape, Time};
use crate::order::{AppEntry, AppKey, Order, Pick};
use crate::placing::Sleepers;
use crate::reserving::Reservations;
use crate::state::{Ask, Node};
use crate::waiting::Waiting;

/// A larger gang would crowd into the shard of the one worker that searches for it.
const MEMBERS_MAX: usize = 256;

/// An ask, or one of a gang's placeholders.
pub(super) struct Drawn {
    pub ask: Ask,
    /// Only if it is no longer the one that the ask was submitted with.
    resized: Option<Arc<Shape>>,
    pub ends: Time,
    pub app_generation: u64,
    pub seat: Option<Found>,
}

/// A node, and the generation of it that was searched.
pub(super) struct Found(pub Arc<Node>, pub u64);

impl From<NodeView<'_>> for Found {
    #[inline]
    fn from(view: NodeView<'_>) -> Self {
        Self(Arc::clone(view.node), view.generation)
    }
}

impl Drawn {
    #[inline]
    pub fn shape(&self) -> &Shape {
        self.resized.as_ref().unwrap_or(&self.ask.submitted_shape)
    }

    pub fn is_of_one_gang_with(&self, other: &Self) -> bool {
        self.ask.is_placeholder()
            && other.ask.is_placeholder()
            && self.ask.app.id == other.ask.app.id
    }
}

pub(super) struct Draw<'a> {
    pub order: &'a mut Order,
    pub ledger: &'a mut Ledger,
    pub gangs: &'a mut Gangs,
    pub uncounted: &'a mut Vec<Ask>,
    pub rules: &'a RuleCounts,
    pub waiting: &'a mut Waiting,
    pub reservations: &'a Reservations,
    /// With these, each ask is searched for as it is drawn. Without, it is assumed to find a node.
    pub nodes: Option<&'a mut Overlay>,
    pub now: Time,
}

impl Draw<'_> {
    /// Draws until there are `wanted`. Returns `false` if the next demand needs more, or none waits.
    pub fn fill(&mut self, drawn: &mut Vec<Drawn>, wanted: usize) -> bool {
        while drawn.len() < wanted {
            let pick = self.reservations.next_in(self.order, self.waiting);
            let is_drawn = pick.is_some_and(|pick| match self.order.in_run(pick) {
                Some(_) => self.ask_in_run(pick, drawn),
                None => self.demand(pick, drawn),
            });
            if !is_drawn {
                return false;
            }
        }
        true
    }

    #[inline]
    fn ask_in_run(&mut self, pick: Pick, drawn: &mut Vec<Drawn>) -> bool {
        let shape = &self.order.in_run(pick).expect("it is in a run").submitted_shape;
        if !is_free_to_roam((self.order, self.ledger), pick.app, &shape.request) {
            return false;
        }
        let (entry, ends) = (&self.order.apps[pick.app], Time::NEVER);
        let books = (&mut *self.ledger, &mut self.waiting.sleepers, self.nodes.as_deref_mut());
        let Some(seat) = admit(books, entry, shape, ends) else { return false };
        let (app_generation, ask) = (entry.generation, self.order.start_in_run(pick.app));
        self.gangs.note_start(pick.app, &ask);
        drawn.push(Drawn { ask, resized: None, ends, app_generation, seat });
        true
    }

    fn demand(&mut self, pick: Pick, drawn: &mut Vec<Drawn>) -> bool {
        let (entry, demand) = (&self.order.apps[pick.app], self.order.demand(pick));
        if demand.has_topology()
            || !is_free_to_roam((self.order, self.ledger), pick.app, demand.total())
        {
            return false;
        }
        let Demand::Ask(ask, shape) = demand else { return self.gang(pick, drawn) };
        let (concern, ends) = (self.rules.concern(ask, shape), ask.ends(self.now));
        if concern == Concern::Judged || self.reservations.get(ask.id).is_some() {
            return false;
        }
        let books = (&mut *self.ledger, &mut self.waiting.sleepers, self.nodes.as_deref_mut());
        let Some(seat) = admit(books, entry, shape, ends) else { return false };
        let app_generation = entry.generation;
        let Demand::Ask(ask, shape) = self.order.start(pick) else { unreachable!("it is an ask") };
        self.uncounted.extend((concern == Concern::Counted).then(|| ask.clone()));
        self.gangs.note_start(pick.app, &ask);
        let resized = (!Arc::ptr_eq(&shape, &ask.submitted_shape)).then_some(shape);
        drawn.push(Drawn { ask, resized, ends, app_generation, seat });
        true
    }

    fn gang(&mut self, pick: Pick, drawn: &mut Vec<Drawn>) -> bool {
        let (entry, gang) = (&self.order.apps[pick.app], self.order.demand(pick));
        let ((charge, gated), ends) = (entry.bill(gang.total()), gang.ends(self.now));
        if !self.may_draw(pick.app, gang)
            || !self.ledger.admits(&entry.payer, (&charge, gated), Standing::NONE)
        {
            return false;
        }
        self.ledger.charge(&entry.payer, &charge, ends);
        // If its commit fails, it must come back to the order.
        self.gangs[pick.app].changed = true;
        let gang = self.order.start(pick);
        let (groups, app_generation) = (gang.groups(), gang.app_generation());
        let asks = groups.iter().flat_map(|(_, asks)| *asks).cloned();
        drawn.extend(asks.map(|ask| Drawn {
            ask,
            resized: None,
            ends,
            app_generation,
            seat: None,
        }));
        true
    }

    /// Members without a place join the order when their gang starts, and may come next.
    fn may_draw(&self, app: AppKey, gang: &Demand) -> bool {
        self.nodes.is_none()
            && gang.len() <= MEMBERS_MAX
            && self.reservations.is_empty()
            && self.gangs[app].has_no_surplus()
            && gang.groups().iter().all(|(shape, asks)| {
                !self.waiting.sleepers.rules_out(shape.id, asks.len())
                    && self.rules.concern(&asks[0], shape) == Concern::None
            })
    }
}

/// Plans one ask under its limits and, given the nodes, on one of them.
#[inline]
fn admit(
    (ledger, sleepers, nodes): (&mut Ledger, &mut Sleepers, Option<&mut Overlay>),
    app: &AppEntry,
    shape: &Arc<Shape>,
    ends: Time,
) -> Option<Option<Found>> {
    let (charge, gated) = app.bill(&shape.request);
    let (is_asleep, mut seat) = (sleepers.rules_out(shape.id, 1), None);
    let has_seat = || {
        let Some(nodes) = nodes else { return true };
        seat = nodes.place(shape, ends).map(Found::from);
        if seat.is_none() {
            sleepers.note(shape, 0, 1);
        }
        seat.is_some()
    };
    (!is_asleep && ledger.charge_if(&app.payer, (&charge, gated), ends, has_seat)).then_some(seat)
}

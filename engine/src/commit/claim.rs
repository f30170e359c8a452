//! The first and the last step of a commit: taking an ask, and letting go of it.

use std::cell::RefCell;
use std::iter::once;
use std::sync::Arc;

use super::{Operation, Placement};
use crate::model::{AskRef, Devices, EventKind, Load, Pools, Room, Shape, Ticket, Time, Want};
use crate::state::{Arrival, AskRecord, AskState, Holder, Node, Phase, Seat};

/// A placement whose ask this thread has claimed.
pub(super) struct Claim<'p> {
    pub placement: &'p Placement,
    pub shape: &'p Shape,
    /// Those of the node when the ask was claimed. The commit holds only if they stay.
    pub pools: &'p Pools,
    pub attempt: u64,
    /// The ask keeps its reservation until the commit is decided.
    pub reserved: Option<&'p Seat>,
    /// When its estimate ends.
    pub ends: Time,
    /// Chosen from the node's record, as that is swapped.
    pub devices: RefCell<Devices>,
}

impl<'a> Operation<'a> {
    /// Claims a waiting ask, unless it is no longer of the shape that was planned for.
    #[inline]
    pub(super) fn claim<'p>(&mut self, placement: &'p Placement, ends: Time) -> Option<Claim<'p>>
    where
        'a: 'p,
    {
        let ask = &placement.ask;
        let (before, attempt) = ask.word.claim(AskState::is_waiting)?;
        let mut claim = self.claimed(placement, attempt, ends);
        if before.phase == Phase::Reserved {
            (claim.reserved, claim.attempt) = (ask.seat.load(self.guard), ask.word.renew());
        }
        if claim.shape.id != placement.shape {
            self.give_back(&claim);
            return None;
        }
        Some(claim)
    }

    #[inline]
    pub(super) fn claimed<'p>(
        &self,
        placement: &'p Placement,
        attempt: u64,
        ends: Time,
    ) -> Claim<'p>
    where
        'a: 'p,
    {
        let Placement { ask, node, .. } = placement;
        let pools = match self.journals.has_pools.get() {
            true => &node.spec(node.record.load(self.guard)).pools,
            false => Pools::NONE,
        };
        Claim {
            placement,
            shape: ask.shape(self.guard),
            pools,
            attempt,
            reserved: None,
            ends,
            devices: RefCell::default(),
        }
    }

    /// Lets go of an ask whose commit was refused. It waits on, with the reservation that it had.
    pub(super) fn give_back(&mut self, claim: &Claim<'_>) {
        let ask = &claim.placement.ask;
        let Some(seat) = claim.reserved else { return self.settle_pending(ask) };
        // A sweep of the reserved node may have passed the ask by. Listing it there again either
        // finds that the node is stopping, or comes before any sweep.
        let holder = Holder { ask: ask.clone(), attempt: ask.word.renew() };
        let listed = seat.node.admit(once(holder), self.guard, |record| record.pinned(0));
        match listed.is_ok() && ask.word.settle(Phase::Reserved).is_ok() {
            true => self.mark_ask(ask),
            false => self.drop_reservation(ask),
        }
    }

    /// Lets go of an ask whose commit is in the log, and releases it if it was ended meanwhile.
    #[inline]
    pub(super) fn seat(&mut self, claim: &Claim<'_>, arrival: Arrival, since: Time) {
        let (Placement { ask, node, .. }, ends) = (claim.placement, claim.ends);
        let (node, devices, pools) = (Arc::clone(node), claim.devices.take(), claim.pools.clone());
        let seat = Seat { node, pools, devices, since, ends, ticket: Ticket::MAX, arrival };
        ask.seat.replace(Some(seat), self.guard);
        if let Some(reserved) = claim.reserved {
            self.unhold(reserved, claim.shape);
        }
        if let Err(reason) = ask.word.settle(Phase::Placed) {
            self.release(ask, reason);
        }
    }
}

impl<'p> Claim<'p> {
    #[inline]
    pub fn node(&self) -> &'p Arc<Node> {
        &self.placement.node
    }

    /// The ticket of its reservation, which outranks the younger ones on a node.
    pub fn ticket(&self) -> Ticket {
        self.reserved.map_or(Ticket::MAX, |seat| seat.ticket)
    }

    #[inline]
    pub fn want(&self, ticket: Ticket) -> Want<'p> {
        Want { ends: self.ends, ticket, ..Want::plain(self.shape) }
    }

    pub fn with_load<R>(&self, act: impl FnOnce(Load<'_>) -> R) -> R {
        act(Load { request: &self.shape.request, devices: &self.devices.borrow(), ends: self.ends })
    }

    pub fn add_to(&self, room: &mut Room) {
        self.with_load(|load| room.add(load));
    }

    #[inline]
    pub fn holder(&self) -> Holder {
        Holder { ask: self.placement.ask.clone(), attempt: self.attempt }
    }

    pub fn unreserved(&self) -> Option<EventKind> {
        let node = self.reserved?.node.name.clone();
        let AskRef { app, ask } = self.placement.ask.reference();
        Some(EventKind::Unreserved { app, ask, node })
    }

    /// `recovered` is the start of an ask that was found running.
    #[inline]
    pub fn allocated(&self, replaces: Option<&AskRecord>, recovered: Option<Time>) -> EventKind {
        let Placement { ask, node, .. } = self.placement;
        EventKind::Allocated {
            app: ask.app.spec.id.clone(),
            ask: ask.name.clone(),
            node: node.name.clone(),
            request: self.shape.request.clone(),
            placeholder: ask.is_placeholder(),
            task_group: if ask.is_placeholder() { ask.group_name() } else { None },
            replaces: replaces.map(|placeholder| placeholder.name.clone()),
            devices: self.devices.borrow().to_vec(),
            claimed: self.devices.borrow().claimed().collect(),
            recovered: recovered.is_some(),
            started: recovered,
            pools: self.pools.clone(),
        }
    }
}

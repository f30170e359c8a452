//! Reservations. One is a state of its ask and a pin on its node, so it dies with either, and with
//! the app that keeps the ask.

use std::iter::once;
use std::sync::Arc;

use super::{Operation, Placement};
use crate::model::{AskRef, Devices, EventKind, Refusal, Resources, Shape, Ticket, Time};
use crate::state::{Account, Arrival, Ask, AskState, Holder, Node, Phase, QuotaHold, Seat};

impl Operation<'_> {
    /// Reserves a node for a waiting ask, which gives up any other that it has reserved.
    pub fn reserve(&mut self, placement: &Placement, ticket: Ticket) -> Result<(), Refusal> {
        let Placement { ask, node, .. } = placement;
        let Some(attempt) = self.claim_waiting(ask) else {
            // Or the round would try again and again for as long as another thread has the ask.
            self.mark_ask(ask);
            return Err(Refusal::AskTaken);
        };
        let shape = ask.shape(self.guard);
        let held = node.admit(once(Holder { ask: ask.clone(), attempt }), self.guard, |record| {
            if shape.id != placement.shape {
                return Err(Refusal::AskTaken);
            }
            let mut next = record.pinned(1)?;
            next.room.hold(ticket, &shape.request);

            Ok(next)
        });
        self.mark_node(node);
        if let Err(refusal) = held {
            self.settle_pending(ask);
            return Err(refusal);
        }
        let AskRef { app, ask: name } = ask.reference();
        self.announce(EventKind::Reserved { app, ask: name, node: node.name.clone() });
        let (node, devices, since) = (Arc::clone(node), Devices::default(), self.now);
        let (ends, arrival) = (Time::NEVER, Arrival::Scheduled);
        let seat = Seat { node, pools: Default::default(), devices, since, ends, ticket, arrival };
        ask.seat.replace(Some(seat), self.guard);
        if ask.word.settle(Phase::Reserved).is_err() {
            self.drop_reservation(ask);
            return Err(Refusal::AskTaken);
        }
        Ok(())
    }

    /// Gives up an ask's reservation, if it has one.
    pub fn unreserve(&mut self, ask: &Ask) {
        if ask.word.claim(|state| state.phase == Phase::Reserved).is_some() {
            self.drop_reservation(ask);
        }
    }

    /// Tells a node when a reservation's holder should start, and what will have left by then.
    pub fn schedule_hold(
        &self,
        node: &Node,
        ticket: Ticket,
        start: Option<Time>,
        left: &Resources,
    ) {
        self.change_node(node, |record| record.room.schedule_hold(ticket, start, left));
    }

    /// Moves a reservation's holds on quota from the accounts `before` to these.
    pub fn hold_quota(
        &self,
        ticket: Ticket,
        before: &[Arc<Account>],
        holds: &[(Arc<Account>, QuotaHold)],
    ) {
        holds.iter().for_each(|(account, hold)| account.set_hold(ticket, Some(hold), self.guard));
        let left = before.iter().filter(|old| holds.iter().all(|(kept, _)| kept.id != old.id));
        left.for_each(|account| account.set_hold(ticket, None, self.guard));
    }

    /// Claims a pending or reserved ask as a pending one, and returns the attempt.
    #[inline]
    pub(super) fn claim_waiting(&mut self, ask: &Ask) -> Option<u64> {
        loop {
            match ask.word.claim(AskState::is_waiting)? {
                (AskState { phase: Phase::Pending, .. }, attempt) => return Some(attempt),
                _ => self.drop_reservation(ask),
            }
        }
    }

    /// Ends the reservation of a claimed ask, and lets go of the ask.
    pub(super) fn drop_reservation(&mut self, ask: &Ask) {
        let seat = ask.seat.replace(None, self.guard).expect("a reserved ask has a seat");

        let AskRef { app, ask: name } = ask.reference();
        self.announce(EventKind::Unreserved { app, ask: name, node: seat.node.name.clone() });
        self.unhold(seat, ask.shape(self.guard));
        self.settle_pending(ask);
    }

    /// Gives a node back the room that an ask had reserved.
    pub(super) fn unhold(&mut self, seat: &Seat, shape: &Shape) {
        self.unpin(&seat.node, 1, |record| record.room.unhold(seat.ticket, &shape.request));
    }
}

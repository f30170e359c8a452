//! Reservations. One is a state of its ask and a pin on its node, so it dies with either, and with
//! the app that keeps the ask.

use std::sync::Arc;

use super::{Operation, Placement};
use crate::model::{AskRef, EventKind, Refusal, Resources, Ticket, Time};
use crate::state::{Arrival, Ask, AskState, Mark, Node, Phase, Seat};

impl Operation<'_> {
    /// Reserves a node for a waiting ask, under the placement's ticket.
    pub fn reserve(&mut self, placement: &Placement) -> Result<(), Refusal> {
        let Placement { ask, node, ticket, .. } = placement;
        let Some(claim) = self.claim(placement) else {
            // Or the round would try again and again for as long as another thread has the ask.
            self.mark(Mark::Ask(Arc::clone(ask)));
            return Err(Refusal::AskTaken);
        };
        let held = node.record.update(self.guard, |record| {
            let mut next = record.pinned(1)?;
            next.room.hold(*ticket, &claim.shape.request);
            next.holders.push(claim.holder());
            Ok(next)
        });
        self.mark(Mark::Node(Arc::clone(node)));
        if let Err(refusal) = held {
            self.settle_pending(ask);
            return Err(refusal);
        }
        let AskRef { app, ask: name } = ask.reference();
        self.announce(EventKind::Reserved { app, ask: name, node: node.name.clone() });
        let (node, since, ticket) = (Arc::clone(node), self.now, *ticket);
        let (ends, arrival) = (Time::NEVER, Arrival::Scheduled);
        let seat = Seat { node, device: None, since, ends, ticket, arrival };
        ask.seat.replace(Some(seat), self.guard);
        if ask.word.settle(Phase::Reserved).is_err() {
            self.drop_reservation(ask);
            return Err(Refusal::AskTaken);
        }
        Ok(())
    }

    /// Gives up an ask's reservation, if it has one.
    pub fn unreserve(&mut self, ask: &Arc<Ask>) {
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
        node.record.change(self.guard, |record| {
            let mut next = record.next();
            next.room.schedule_hold(ticket, start, left);
            next
        });
    }

    /// Claims a pending or reserved ask as a pending one, and returns the attempt.
    #[inline]
    pub(super) fn claim_waiting(&mut self, ask: &Arc<Ask>) -> Option<u64> {
        loop {
            match ask.word.claim(AskState::is_waiting)? {
                (AskState { phase: Phase::Pending, .. }, attempt) => return Some(attempt),
                _ => self.drop_reservation(ask),
            }
        }
    }

    /// Ends the reservation of a claimed ask, and lets go of the ask.
    pub(super) fn drop_reservation(&mut self, ask: &Arc<Ask>) {
        let seat = ask.seat.replace(None, self.guard).expect("a reserved ask has a seat");
        let request = &ask.shape(self.guard).request;
        let AskRef { app, ask: name } = ask.reference();
        self.announce(EventKind::Unreserved { app, ask: name, node: seat.node.name.clone() });
        self.unpin(&seat.node, 1, |room| room.unhold(seat.ticket, request));
        self.settle_pending(ask);
    }
}

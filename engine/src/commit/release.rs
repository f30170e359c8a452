//! The one way out for every ask, whatever it holds and whoever ends it.

use std::iter::once;
use std::sync::Arc;

use super::Operation;
use crate::model::{AskRef, EventKind, Refusal, ReleaseReason};
use crate::state::{
    App, Ask, AskRecord, AskState, Charge, Confirmation, Ending, Events, Node, NodeRecord, Phase,
    Role,
};

impl Operation<'_> {
    /// Ends an ask in any state. Returns whether this call was the first to ask for that.
    pub fn end(&mut self, ask: &Ask, reason: ReleaseReason) -> bool {
        self.end_attempt(ask, reason, None)
    }

    pub(super) fn end_attempt(
        &mut self,
        ask: &Ask,
        reason: ReleaseReason,
        attempt: Option<u64>,
    ) -> bool {
        match ask.word.end(reason, attempt) {
            Ending::TooLate => return false,
            Ending::HandedOver => {}
            Ending::Mine(Phase::Pending) => self.withdraw(ask, reason),
            Ending::Mine(Phase::Reserved) => self.drop_reservation(ask),
            Ending::Mine(_) => self.release(ask, reason),
        }
        true
    }

    /// Ends a placeholder only if it has no room yet.
    pub fn cancel_waiting(&mut self, ask: &Ask) -> bool {
        self.claim_waiting(ask).map(|_| self.withdraw(ask, ReleaseReason::Removed)).is_some()
    }

    /// Asks the driver to stop running asks, all or none. They keep their room until it confirms.
    pub fn evict(
        &mut self,
        victims: &[Ask],
        reason: Option<ReleaseReason>,
        event: impl Fn(AskRef, crate::model::Name) -> EventKind,
    ) -> Result<(), Refusal> {
        let placed = |state: AskState| state.phase == Phase::Placed;
        let claimed = victims.iter().take_while(|ask| ask.word.claim(placed).is_some()).count();
        let whole = claimed == victims.len();
        if whole {
            // The driver may read the events and confirm before this thread has let go.
            victims.iter().for_each(|ask| ask.word.give_notice());
            let node_of =
                |ask: &AskRecord| ask.seat.load(self.guard).expect("placed").node.name.clone();
            let events = victims.iter().map(|ask| event(ask.reference(), node_of(ask))).collect();
            self.announce_all(events);
        }
        for ask in &victims[..claimed] {
            let settled = match whole {
                true => ask.word.leave(reason),
                false => ask.word.settle(Phase::Placed),
            };
            match settled {
                Ok(()) => self.mark_ask(ask),
                Err(fate) => self.release(ask, fate),
            }
        }
        if whole { Ok(()) } else { Err(Refusal::AskTaken) }
    }

    /// The driver has stopped an ask that was evicted. Returns whether that request was open.
    pub fn confirm(&mut self, ask: &Ask) -> bool {
        match ask.word.confirm() {
            Confirmation::Mine(reason) => self.release(ask, reason),
            Confirmation::Noted => self.mark_ask(ask),
            Confirmation::Unasked => return false,
        }
        true
    }

    /// Lets go of a claimed ask that holds nothing.
    pub(super) fn settle_pending(&mut self, ask: &Ask) {
        match ask.word.settle(Phase::Pending) {
            Ok(()) => self.mark_ask(ask),
            Err(reason) => self.withdraw(ask, reason),
        }
    }

    /// Ends a claimed ask that holds nothing.
    pub(super) fn withdraw(&mut self, ask: &Ask, reason: ReleaseReason) {
        if !ask.is_placeholder() {
            self.announce_events(Events::Ended(ask.clone(), None, reason));
        }
        ask.word.bury();
        self.leave_app(&ask.app, once(&**ask), &Charge::default());
        self.mark_ask(ask);
    }

    /// Ends a claimed ask that is placed.
    pub(super) fn release(&mut self, ask: &Ask, reason: ReleaseReason) {
        let seat = ask.seat.replace(None, self.guard).expect("a placed ask has a seat");
        let shape = ask.shape(self.guard);
        let has_finished = reason == ReleaseReason::Finished;
        if has_finished {
            self.journals.note_run(self.now.since(seat.since));
        }
        if let Role::Member(_) = ask.role {
            ask.app.members_lost.add(u64::from(!has_finished));
            ask.app.lost_last.set(!has_finished);
            ask.has_finished.set(has_finished);
        }
        self.announce_events(Events::Ended(ask.clone(), Some(seat.node.name.clone()), reason));
        ask.word.bury();
        self.unpin(&seat.node, 1, |record| record.vacate(ask.id, seat.load(shape)));
        self.leave_app(&ask.app, once(&**ask), &Charge::of(seat.pools.charge(&shape.request)));
        self.mark_ask(ask);
    }

    /// Lets go of a claimed ask that is placed, into the state that it was claimed from.
    pub(super) fn restore(&mut self, ask: &Ask, was: AskState) {
        match ask.word.restore(was) {
            Ok(()) => self.mark_ask(ask),
            Err(reason) => self.release(ask, reason),
        }
    }

    /// Takes pins off a node and gives back their room.
    pub(super) fn unpin(
        &mut self,
        node: &Arc<Node>,
        pins: usize,
        refund: impl Fn(&mut NodeRecord),
    ) {
        let after = node.unpin(pins, self.guard, refund);
        if after.is_finished() {
            self.finish_node(node, after);
        }
        self.mark_node(node);
    }

    /// Takes buried asks out of their app, and refunds what they held.
    pub(super) fn leave_app<'r>(
        &mut self,
        app: &App,
        asks: impl Iterator<Item = &'r AskRecord> + Clone,
        held: &Charge,
    ) {
        let after = app.leave(asks, held, self.guard);
        if !held.resources.is_zero() {
            after.payer.refund(held, self.guard);
        }
        if after.is_finished() {
            self.finish_app(app);
        }
    }

    /// Refunds to whichever accounts the app is charged to at that moment.
    pub(super) fn refund_app(&self, app: &App, charge: &Charge) {
        let (_, after) = app.record.change(self.guard, |record| {
            let mut next = record.clone();
            next.charged = record.charged.refunded(charge);
            next
        });
        after.payer.refund(charge, self.guard);
    }
}

//! The one way out for every ask, whatever it holds and whoever ends it.

use std::sync::Arc;

use super::Operation;
use crate::model::{AskRef, EventKind, Refusal, ReleaseReason, Room};
use crate::state::{App, Ask, AskState, Charge, Confirmation, Ending, Mark, Node, Phase};

impl Operation<'_> {
    /// Ends an ask in any state. Returns whether this call was the first to ask for that.
    pub fn end(&mut self, ask: &Arc<Ask>, reason: ReleaseReason) -> bool {
        self.end_attempt(ask, reason, None)
    }

    pub(super) fn end_attempt(
        &mut self,
        ask: &Arc<Ask>,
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
    pub fn cancel_waiting(&mut self, ask: &Arc<Ask>) -> bool {
        self.claim_waiting(ask).map(|_| self.withdraw(ask, ReleaseReason::Removed)).is_some()
    }

    /// Asks the driver to stop running asks, all or none. They keep their room until it confirms.
    pub fn evict(
        &mut self,
        victims: &[Arc<Ask>],
        reason: Option<ReleaseReason>,
        event: impl Fn(AskRef, crate::model::Name) -> EventKind,
    ) -> Result<(), Refusal> {
        let placed = |state: AskState| state.phase == Phase::Placed;
        let claimed = victims.iter().take_while(|ask| ask.word.claim(placed).is_some()).count();
        let whole = claimed == victims.len();
        if whole {
            // The driver may read the events and confirm before this thread has let go.
            victims.iter().for_each(|ask| ask.word.give_notice());
            let node_of = |ask: &Ask| ask.seat.load(self.guard).expect("placed").node.name.clone();
            let events = victims.iter().map(|ask| event(ask.reference(), node_of(ask))).collect();
            self.announce_all(events);
        }
        for ask in &victims[..claimed] {
            let settled = match whole {
                true => ask.word.leave(reason),
                false => ask.word.settle(Phase::Placed),
            };
            match settled {
                Ok(()) => self.mark(Mark::Ask(Arc::clone(ask))),
                Err(fate) => self.release(ask, fate),
            }
        }
        if whole { Ok(()) } else { Err(Refusal::AskTaken) }
    }

    /// The driver has stopped an ask that was evicted. Returns whether that request was open.
    pub fn confirm(&mut self, ask: &Arc<Ask>) -> bool {
        match ask.word.confirm() {
            Confirmation::Mine(reason) => self.release(ask, reason),
            Confirmation::Noted => self.mark(Mark::Ask(Arc::clone(ask))),
            Confirmation::Unasked => return false,
        }
        true
    }

    /// Lets go of a claimed ask that holds nothing.
    pub(super) fn settle_pending(&mut self, ask: &Arc<Ask>) {
        match ask.word.settle(Phase::Pending) {
            Ok(()) => self.mark(Mark::Ask(Arc::clone(ask))),
            Err(reason) => self.withdraw(ask, reason),
        }
    }

    /// Ends a claimed ask that holds nothing.
    pub(super) fn withdraw(&mut self, ask: &Arc<Ask>, reason: ReleaseReason) {
        if !ask.is_placeholder() {
            let AskRef { app, ask } = ask.reference();
            self.announce(EventKind::AskRemoved { app, ask, reason });
        }
        ask.word.bury();
        self.leave_app(ask, &Charge::default());
    }

    /// Ends a claimed ask that is placed.
    pub(super) fn release(&mut self, ask: &Arc<Ask>, reason: ReleaseReason) {
        let seat = ask.seat.replace(None, self.guard).expect("a placed ask has a seat");
        let shape = ask.shape(self.guard);
        let AskRef { app, ask: name } = ask.reference();
        self.announce(EventKind::Released { app, ask: name, node: seat.node.name.clone(), reason });
        ask.word.bury();
        self.unpin(&seat.node, 1, |room| room.remove(seat.load(shape)));
        self.leave_app(ask, &Charge::of(shape.request.clone()));
    }

    /// Takes pins off a node and gives back their room.
    pub(super) fn unpin(&mut self, node: &Arc<Node>, pins: usize, refund: impl Fn(&mut Room)) {
        let (_, after) = node.record.change(self.guard, |record| {
            let mut next = record.unpinned(pins);
            refund(&mut next.room);
            next
        });
        if after.is_finished() {
            self.finish_node(node, after);
        }
        self.mark(Mark::Node(Arc::clone(node)));
    }

    /// Takes a buried ask out of its app, and refunds what it held.
    pub(super) fn leave_app(&mut self, ask: &Arc<Ask>, held: &Charge) {
        let (_, after) = ask.app.record.change(self.guard, |record| {
            let mut next = record.left_by(ask);
            next.charged = record.charged.refunded(held);
            next
        });
        if !held.resources.is_zero() {
            after.payer.refund(held, self.guard);
        }
        if after.is_finished() {
            self.finish_app(&ask.app);
        }
        self.mark(Mark::Ask(Arc::clone(ask)));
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

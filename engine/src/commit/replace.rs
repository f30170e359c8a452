//! A real ask takes a placeholder's place in one transition.
//!
//! Both are claimed, so the placeholder has one fate. The real ask is no larger, so no limit can
//! refuse it. It has been in its app all along, so the app never looks empty.

use std::sync::Arc;

use super::place::Claim;
use super::{Operation, Placement};
use crate::model::{Constraints, Refusal};
use crate::state::{Arrival, Ask, AskState, Charge, Mark, Phase, Seat};

impl Operation<'_> {
    /// Places `real`, on the placeholder's node or another, and frees the placeholder.
    pub fn replace(&mut self, placeholder: &Arc<Ask>, real: &Placement) -> Result<(), Refusal> {
        let revision = self.journals.log.totals(self.guard).revision;
        let free_to_go = |state: AskState| state.phase == Phase::Placed || state.confirmed;
        let outcome = match placeholder.word.claim(free_to_go) {
            None => Err(Refusal::AskTaken),
            Some((before, _)) => {
                self.replace_claimed(placeholder, real, revision).inspect_err(|_| {
                    if let Err(reason) = placeholder.word.restore(before) {
                        self.release(placeholder, reason);
                    }
                })
            }
        };
        self.mark(Mark::Ask(Arc::clone(placeholder)));
        outcome.inspect_err(|_| self.mark_placements(std::slice::from_ref(real)))
    }

    fn replace_claimed(
        &mut self,
        placeholder: &Arc<Ask>,
        real: &Placement,
        revision: u64,
    ) -> Result<(), Refusal> {
        let seat = placeholder.seat.load(self.guard).expect("a placed ask has a seat");
        let held = placeholder.shape(self.guard);
        let claim = self.claim(real).ok_or(Refusal::AskTaken)?;
        let decided = match claim.shape.request.within(&held.request) {
            true => self.decide_replacement(placeholder, seat, &claim, revision),
            false => Err(Refusal::NoFit),
        };
        decided.inspect_err(|_| self.settle_pending(&real.ask))?;

        placeholder.seat.replace(None, self.guard);
        placeholder.word.bury();
        self.unpin(&seat.node, 1, |room| {
            room.remove(seat.load(held));
            if Arc::ptr_eq(&seat.node, &real.node) {
                room.add(claim.want().load(real.device));
            }
        });
        self.leave_app(placeholder, &Charge::of(held.request.refunded(&claim.shape.request)));
        self.seat(&claim, Arrival::Replacing);
        Ok(())
    }

    fn decide_replacement(
        &mut self,
        placeholder: &Ask,
        seat: &Seat,
        claim: &Claim<'_>,
        revision: u64,
    ) -> Result<(), Refusal> {
        let node = &claim.placement.node;
        let in_place = Arc::ptr_eq(&seat.node, node);
        if in_place {
            self.join_node(claim)?;
        } else {
            self.charge_node(&[claim])?;
        }
        self.announce_replacement(placeholder, claim, in_place, revision).inspect_err(|_| {
            match in_place {
                true => self.unpin(node, 1, |_| {}),
                false => self.refund_claims(&[claim]),
            }
        })
    }

    fn announce_replacement(
        &mut self,
        placeholder: &Ask,
        claim: &Claim<'_>,
        in_place: bool,
        revision: u64,
    ) -> Result<(), Refusal> {
        let ask = &claim.placement.ask;
        let (_, app) = ask.app.record.update(self.guard, |record| record.next())?;
        // As in an ordinary commit, this only spares the driver a start that ends at once.
        if ask.word.load().fate.or(placeholder.word.load().fate).is_some() {
            return Err(Refusal::AskTaken);
        }
        // An app that went idle with placeholders to spare has given up its slot.
        let revives = !app.has_slot;
        if revives {
            self.force_app(&ask.app, &Charge::slot());
        }
        let batch = self.batch([claim.allocated(Some(placeholder), false)].into());
        let recheck = || if in_place { Ok(()) } else { self.recheck_node(claim) };
        let decided = self.link_commit(batch, revision, revives, recheck);
        match decided {
            Ok(()) if revives => self.keep_slot(ask),
            Err(_) if revives => self.refund_app(&ask.app, &Charge::slot()),
            _ => {}
        }
        decided
    }

    /// Adds the real ask to the placeholder's node. Its room is there already, cordoned or not.
    fn join_node(&self, claim: &Claim<'_>) -> Result<(), Refusal> {
        let joined = claim.placement.node.record.update(self.guard, |record| {
            let mut next = record.pinned(1)?;
            if !Constraints::allow(claim.shape.constraints.as_deref(), &record.spec) {
                return Err(Refusal::NoFit);
            }
            next.holders.push(claim.holder());
            Ok(next)
        });
        joined.map(drop)
    }
}

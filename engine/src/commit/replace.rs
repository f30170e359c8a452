//! Real asks take their placeholders' places, all in one commit or none.
//!
//! Both are claimed, so a placeholder has one fate. The real ask is no larger, in any pool, so no
//! limit can refuse it. It has been in its app all along, so the app never looks empty. On the placeholder's
//! own node it inherits the room, the GPUs and the pin.

use std::iter::once;
use std::sync::Arc;

use smallvec::SmallVec;

use super::claim::Claim;
use super::{Operation, Placement};
use crate::model::{Constraints, Devices, Refusal, Resources, Shape, Ticket, devices_in};
use crate::state::{Arrival, Ask, AskState, Charge, Events, Mark, Phase, Seat};

/// A member, on its placeholder's node or another.
pub(crate) struct Replacement {
    pub placeholder: Ask,
    pub member: Placement,
}

/// A replacement whose two asks this thread has claimed.
struct Pair<'p> {
    placeholder: &'p Ask,
    /// The state that it was claimed from.
    was: AskState,
    seat: &'p Seat,
    held: &'p Shape,
    member: Claim<'p>,
}

impl Pair<'_> {
    fn is_in_place(&self) -> bool {
        Arc::ptr_eq(&self.seat.node, self.member.node())
    }
}

impl<'a> Operation<'a> {
    /// The replacements are all of one app.
    pub fn replace(&mut self, all: &[Replacement]) -> Result<(), Refusal> {
        let revision = self.journals.log.totals(self.guard).revision;
        let mut pairs = SmallVec::<[Pair; 1]>::with_capacity(all.len());
        pairs.extend(all.iter().map_while(|replacement| self.claim_pair(replacement)));
        let outcome = match pairs.len() == all.len() {
            true => self.decide_replacements(&pairs, revision),
            false => Err(Refusal::AskTaken),
        };
        if outcome.is_ok() {
            self.hand_over(&pairs);
            return Ok(());
        }
        for pair in &pairs {
            self.give_back(&pair.member);
            self.restore(pair.placeholder, pair.was);
        }
        all.iter().for_each(|replacement| self.mark_ask(&replacement.placeholder));
        self.mark_placements(all.iter().map(|replacement| &replacement.member));
        outcome
    }

    fn claim_pair<'p>(&mut self, replacement: &'p Replacement) -> Option<Pair<'p>>
    where
        'a: 'p,
    {
        let Replacement { placeholder, member } = replacement;
        let free_to_go = |state: AskState| state.phase == Phase::Placed || state.confirmed;
        let (was, _) = placeholder.word.claim(free_to_go)?;
        let Some(mut member) = self.claim(member, member.ask.ends(self.now)) else {
            self.restore(placeholder, was);
            return None;
        };
        let seat = placeholder.seat.load(self.guard).expect("a placed ask has a seat");
        if Arc::ptr_eq(&seat.node, member.node()) {
            member.pools = &seat.pools;
        }
        Some(Pair { placeholder, was, seat, held: placeholder.shape(self.guard), member })
    }

    fn decide_replacements(&mut self, pairs: &[Pair<'_>], revision: u64) -> Result<(), Refusal> {
        let mut joined = 0;
        let outcome = pairs
            .iter()
            .try_for_each(|pair| self.join_node(pair).map(|()| joined += 1))
            .and_then(|()| self.announce_replacements(pairs, revision));
        if outcome.is_err() {
            let moved = pairs[..joined].iter().filter(|pair| !pair.is_in_place());
            moved.for_each(|pair| self.refund_node(&[(0, &pair.member)]));
        }
        outcome
    }

    /// Adds the member to its node. On the placeholder's its room is there already, cordoned or not.
    fn join_node(&self, pair @ Pair { member, seat, held, .. }: &Pair<'_>) -> Result<(), Refusal> {
        let request = &member.shape.request;
        if !member.shape.fits_place_of(held) || !member.pools.charges_like(&seat.pools, request) {
            return Err(Refusal::NoFit);
        }
        let in_place = pair.is_in_place();
        if !in_place {
            return self.charge_node(&[(0, member)], Ticket::MAX, None);
        }
        let inherited = seat.devices.iter().take(devices_in(request.gpu()) as usize);
        let picks = if member.shape.devices().is_empty() { &[] } else { seat.devices.picks() };
        member.devices.replace(Devices::new(inherited.copied().collect(), picks.to_vec()));
        seat.node.admit(once(member.holder()), self.guard, |record| {
            let (next, constraints) = (record.pinned(0)?, member.shape.constraints.as_deref());
            Constraints::allow(constraints, seat.node.spec(record))
                .then_some(next)
                .ok_or(Refusal::NoFit)
        })
    }

    fn announce_replacements(&mut self, pairs: &[Pair<'_>], revision: u64) -> Result<(), Refusal> {
        let lead = pairs[0].placeholder;
        let (_, app) = lead.app.record.update(self.guard, |record| record.next())?;
        // As in an ordinary commit, this only spares the driver a start that ends at once.
        let mut asks = pairs.iter().flat_map(|it| [&it.member.placement.ask, it.placeholder]);
        if asks.any(|ask| ask.word.load().fate.is_some()) {
            return Err(Refusal::AskTaken);
        }
        // An app that went idle with placeholders to spare has given up its slot.
        let revives = !app.has_slot;
        if revives {
            self.force_app(&lead.app, &Charge::slot());
        }
        let mut events = Vec::from_iter(pairs.iter().filter_map(|it| it.member.unreserved()));
        events.extend(pairs.iter().map(|it| it.member.allocated(Some(it.placeholder), None)));
        let decided = self.link_commit(Events::separate(events), revision, revives, || {
            let mut moved = pairs.iter().filter(|pair| !pair.is_in_place());
            moved.try_for_each(|pair| self.recheck_node(&pair.member))
        });
        match decided {
            Ok(()) if revives => self.keep_slot(lead),
            Err(_) if revives => self.refund_app(&lead.app, &Charge::slot()),
            _ => {}
        }
        decided
    }

    /// Ends the placeholders, and refunds what their members do not need.
    fn hand_over(&mut self, pairs: &[Pair<'_>]) {
        let mut spare = Resources::new();
        for pair @ Pair { placeholder, seat, held, member, .. } in pairs {
            placeholder.seat.replace(None, self.guard);
            placeholder.word.bury();
            let is_same = (&held.request, seat.ends) == (&member.shape.request, member.ends)
                && seat.devices.picks() == member.devices.borrow().picks();
            if !(is_same && pair.is_in_place()) {
                self.unpin(&seat.node, usize::from(!pair.is_in_place()), |record| {
                    record.vacate(placeholder.id, seat.load(held));
                    if pair.is_in_place() {
                        member.add_to(&mut record.room);
                    }
                });
                spare.grow(
                    &seat
                        .pools
                        .charge(&held.request)
                        .refunded(&member.pools.charge(&member.shape.request)),
                );
                self.mark_ask(placeholder);
            }
        }
        let app = &pairs[0].placeholder.app;
        self.leave_app(app, pairs.iter().map(|pair| &**pair.placeholder), &Charge::of(spare));
        self.mark(Mark::App(Arc::clone(app)));
        pairs.iter().for_each(|pair| self.seat(&pair.member, Arrival::Replacing, self.now));
    }
}

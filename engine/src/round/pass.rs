//! The pass: demands are taken in order, and each starts or is parked.

use std::sync::Arc;

use super::Planner;
use super::pools::allowance;
use super::staged::commit_whole;

use crate::cluster::{Slot, WhatIf};

use crate::limits::Standing;
use crate::model::{Ticket, Time};
use crate::order::Pick;
use crate::placing::{Access, seat_all};
use crate::reserving::{Obstacle, Reservation};
use crate::sync::Guard;

/// A round ends after about this many placements, so that it sees new marks and publishes.
const PLACEMENTS_PER_ROUND: usize = 32_768;

/// So many demands that cannot start count as one placement towards that.
const PARKINGS_PER_PLACEMENT: usize = 4;

impl Planner {
    pub(super) fn pass(&mut self) {
        let mut parked = 0;
        loop {
            if self.budget() <= parked / PARKINGS_PER_PLACEMENT {
                self.progress.more = true;
                break;
            }
            if self.place_in_bulk() || self.place_plain() {
                continue;
            }
            let Some(pick) = self.reservations.next_in(&mut self.order, &self.waiting) else {
                if std::mem::take(&mut self.waiting.backfill_due) {
                    self.backfill_reserved_room();
                    continue;
                }
                self.waiting.freed.clear();
                self.staged.streak = 0;
                break;
            };

            self.order.single_out(pick);
            if !self.start_judged(pick)
                && let Err(obstacle) = self.start(pick, false)
            {
                let holder = self.order.demand(pick).id();
                self.block(pick, obstacle);
                self.backfill_behind(holder);
                parked += 1;
            }
        }
        self.count_placed();
        self.heed_rules();
    }

    /// How many more asks this round may place.
    #[inline]
    pub(super) fn budget(&self) -> usize {
        let done = (self.progress.placed + self.progress.refused) as usize;
        if self.progress.backlogged { 0 } else { PLACEMENTS_PER_ROUND.saturating_sub(done) }
    }

    /// Starts any demand, using the reserved room that it has a right to. With `borrows`, that
    /// includes room that is not needed before its estimate ends.
    pub(super) fn start(&mut self, pick: Pick, borrows: bool) -> Result<(), Obstacle> {
        let demand = self.order.demand(pick).clone();
        self.waiting.tried += 1;
        let is_judged = self.prepare_rules(&demand);
        self.settle_pools(pick.app);
        let (entry, ends) = (&self.order.apps[pick.app], demand.ends(self.now));
        let overrides =
            self.reservations.yielding_to((&self.order, &self.ledger), pick, &demand, true);
        let own = self.reservations.get(demand.id());
        let ticket = own.map_or(Ticket::MAX, |own| own.ticket);
        let lent_until = if borrows { ends } else { Time::NEVER };
        let standing =
            Standing { ticket, overrides: &|t| overrides.contains(&t), ends: lent_until };
        let (least, planned) =
            (self.least_charge(pick.app, &demand), self.planned_charge(pick.app, &demand).cloned());
        let mut limits_against = |charge: &_| {
            let (charge, gated) = entry.bill(charge);
            let over =
                |account: &&Arc<_>| !self.ledger.admits_on(account, (&charge, gated), standing);
            let blocking = Vec::from_iter(entry.payer.accounts.iter().filter(over).cloned());
            (!blocking.is_empty()).then_some(Obstacle::Limits(blocking))
        };
        // A preemptor may start in any pool. If it cannot, it waits for what its plan frees.
        let awaited = planned.as_ref().and_then(&mut limits_against);
        if let Some(limits) = limits_against(&least) {
            return Err(awaited.unwrap_or(limits));
        }

        let (seats, own_nodes) = own.map_or((&[][..], &[][..]), |own| (&own.seats, &own.nodes));
        let nodes_of = |counts: &dyn Fn(&Reservation) -> bool| -> Vec<Slot> {
            let others = self.reservations.ordinary().filter(|other| counts(other));
            own_nodes.iter().chain(others.flat_map(|other| &other.nodes)).copied().collect()
        };
        let nodes = nodes_of(&|other| other.start.is_some_and(|start| lent_until <= start));
        let allowance = allowance((&self.order, &mut self.ledger), pick.app, standing);
        let access = Access {
            nodes: &nodes,
            own: seats,
            ticket,
            overrides: &[],
            borrows,
            allowance: allowance.as_ref(),
        };
        let mut seat = |access: Access<'_>| {
            let what_if = WhatIf::on(&mut self.nodes, is_judged.then_some(&mut self.rules));
            seat_all(what_if, &mut self.waiting.sleepers, &demand, access, self.now)
        };
        let placements = seat(access).or_else(|| {
            let nodes = nodes_of(&|other| overrides.contains(&other.ticket));
            let access = Access { nodes: &nodes, overrides: &overrides, ..access };
            (nodes.len() > own_nodes.len()).then(|| seat(access))?
        });
        let Some(placements) = placements else {
            self.staged.streak = 0;
            return Err(awaited.unwrap_or(Obstacle::Nodes));
        };

        self.flush();
        let guard = &Guard::pin();
        let holds = placements.iter().flat_map(|seat| seat.node.record.load(guard).room.holds());
        let taken_over: Vec<_> = holds.map(|hold| hold.ticket).collect();
        for ticket in overrides.iter().filter(|ticket| taken_over.contains(ticket)) {
            self.revoke_ticket(*ticket);
        }
        self.order.start(pick);
        if is_judged {
            self.bind_volumes(&placements, None);
        }
        let progress = commit_whole(&self.shared, &placements, demand.together());
        self.progress.add(progress);
        // A refused holder keeps its reservation, and its marks bring it back to the order.
        if progress.placed > 0 {
            self.fulfil_reservation(demand.id(), &placements);
        }
        if demand.is_gang() {
            self.gangs[pick.app].changed = true;
            self.staged.streak += placements.len();
        } else {
            self.gangs.note_start(pick.app, demand.lead());
            if demand.has_topology() {
                // It may have settled the domain of a slice for which others wait.
                self.reopen();
            }
        }
        self.absorb();
        Ok(())
    }
}

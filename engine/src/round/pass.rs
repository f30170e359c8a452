//! The pass: demands are taken in order, and each starts or is parked.

use std::sync::Arc;

use super::claims::Obstacle;
use super::{Planner, Progress};
use crate::cluster::Slot;
use crate::cluster::rules::Concern;
use crate::commit::Together;
use crate::demand::Demand;
use crate::limits::Standing;
use crate::model::{Load, Ticket, Time};
use crate::order::{Lane, LaneName, Pick};
use crate::placing::{Access, Sleepers, placement, seat_all};
use crate::reserving::Reservations;
use crate::state::Mark;
use crate::sync::Guard;

/// A round ends after about this many placements, so that it sees new marks and publishes.
const PLACEMENTS_PER_ROUND: u64 = 32_768;

/// So many demands that cannot start count as one placement towards that.
const PARKINGS_PER_PLACEMENT: usize = 4;

/// Placements that share one commit: more share the cost of accounts and the log, fewer are undone
/// when one is refused.
pub(super) const PLACEMENTS_PER_COMMIT: usize = 256;

impl Planner {
    pub(super) fn pass(&mut self) {
        let mut parked = 0;
        loop {
            if self.is_spent(parked / PARKINGS_PER_PLACEMENT) {
                self.progress.more = true;
                break;
            }
            if !self.drawn.is_empty() && self.drawn.len() >= self.window() {
                self.search_drawn(true);
                continue;
            }
            match self.next_pick() {
                Some(pick) if self.start_plain(pick, self.window() > 0) => {}
                // Anything else needs to know where the asks drawn so far have really gone.
                _ if !self.drawn.is_empty() => self.search_drawn(false),
                Some(pick) => {
                    if let Err(obstacle) = self.start(pick, false) {
                        self.block(pick, obstacle);
                        parked += 1;
                    }
                }
                None if std::mem::take(&mut self.backfill_due) => self.backfill(),
                None => {
                    self.freed.clear();
                    break;
                }
            }
        }
        self.search_drawn(false);
        self.count_placed();
        self.heed_rules();
    }

    /// Draws the next ask, if it is a plain one. It reads no record that a commit writes, except
    /// an account that nothing has been planned on, so `in_flight` placements may be committing.
    #[inline]
    pub(super) fn draw_one(&mut self, in_flight: usize) -> bool {
        self.drawn.len() < self.window()
            && !self.is_spent(in_flight)
            && self.next_pick().is_some_and(|pick| {
                let demand = self.order.demand(pick);
                !demand.is_pinned() && !self.rules.judges(demand) && self.start_plain(pick, true)
            })
    }

    /// Whether the round has done enough, with `uncounted` more than its books show.
    #[inline]
    fn is_spent(&self, uncounted: usize) -> bool {
        let Progress { placed, refused, backlogged, .. } = self.progress;
        backlogged
            || placed + refused + (self.drawn.len() + uncounted) as u64 >= PLACEMENTS_PER_ROUND
    }

    #[inline]
    fn next_pick(&mut self) -> Option<Pick> {
        let (sleepers, reservations, layout) = (&self.sleepers, &self.reservations, self.layout);
        self.order.next(|lane| is_worth_opening(lane, sleepers, reservations, layout))
    }

    /// The fast path: one ask, within its limits, on room that nobody has reserved. With
    /// `defers`, the search for its node is left to [`search_drawn`](Self::search_drawn).
    #[inline]
    fn start_plain(&mut self, pick: Pick, defers: bool) -> bool {
        let (entry, demand) = (&self.order.apps[pick.app], self.order.demand(pick));
        let Demand::Ask(ask, shape) = demand else { return false };
        let (charge, gated) = entry.bill(demand);
        if self.sleepers.rules_out(shape.id, 1)
            || self.reservations.get(pick.rank.id).is_some()
            || !self.ledger.admits(&entry.payer, (&charge, gated), Standing::NONE)
        {
            return false;
        }
        let concern = self.rules.concern(ask, shape);
        if concern == Concern::Judged {
            return self.drawn.is_empty() && self.start_judged(pick, &charge);
        }
        let ends = if self.timed { ask.ends(self.now) } else { Time::NEVER };
        let choice = match defers && !demand.is_pinned() {
            false if !self.drawn.is_empty() => return false,
            false => match self.overlay.choose(shape, self.overlay.policy()) {
                None => {
                    self.sleepers.note(shape, 0);
                    self.streak = 0;
                    return false;
                }
                choice => choice,
            },
            true => None,
        };
        self.ledger.charge(&entry.payer, &charge, ends);
        if concern == Concern::Counted {
            self.uncounted.push(Arc::clone(ask));
        }
        if entry.app.spec.gang.is_some() {
            self.gang(pick.app).real_ran = true;
        }
        match (self.order.start(pick), choice) {
            (Demand::Ask(ask, shape), Some(choice)) => {
                self.overlay.add(
                    choice.slot,
                    Load { request: &shape.request, device: choice.device, ends },
                );
                self.staged.push(placement(&self.overlay.index, (ask, &shape), choice, ends));
                self.streak += 1;
                if self.staged.len() >= PLACEMENTS_PER_COMMIT {
                    self.flush();
                }
            }
            (demand, _) => self.drawn.push((demand, ends)),
        }
        true
    }

    /// Starts any demand, using the reserved room that it has a right to. With `borrows`, that
    /// includes room that is not needed before its estimate ends.
    fn start(&mut self, pick: Pick, borrows: bool) -> Result<(), Obstacle> {
        let demand = self.order.demand(pick).clone();
        let is_judged = self.prepare_rules(&demand);
        let (entry, ends) = (&self.order.apps[pick.app], demand.ends(self.now));
        let overrides = self.yielding_to(pick, &demand, true);
        let own = self.reservations.get(demand.id());
        let ticket = own.map_or(Ticket::MAX, |own| own.ticket);
        let lent_until = if borrows { ends } else { Time::NEVER };
        let standing =
            Standing { ticket, overrides: &|t| overrides.contains(&t), ends: lent_until };
        let (charge, gated) = entry.bill(&demand);
        let over = |account: &&Arc<_>| !self.ledger.admits_on(account, (&charge, gated), standing);
        let blocking: Vec<_> = entry.payer.accounts.iter().filter(over).cloned().collect();
        if !blocking.is_empty() {
            return Err(Obstacle::Limits(blocking));
        }

        let (seats, own_nodes) = own.map_or((&[][..], &[][..]), |own| (&own.seats, &own.nodes));
        let nodes_of = |counts: &dyn Fn(&crate::reserving::Reservation) -> bool| -> Vec<Slot> {
            let others = self.reservations.ordinary().filter(|other| counts(other));
            own_nodes.iter().chain(others.flat_map(|other| &other.nodes)).copied().collect()
        };
        let nodes = nodes_of(&|other| other.start.is_some_and(|start| lent_until <= start));
        let access = Access { nodes: &nodes, own: seats, ticket, overrides: &[], borrows };
        let mut seat = |access: Access<'_>| {
            let rules = is_judged.then_some(&mut self.rules);
            seat_all((&mut self.overlay, &mut self.sleepers, rules), &demand, access, self.now)
        };
        let placements = seat(access)
            .or_else(|| {
                let nodes = nodes_of(&|other| overrides.contains(&other.ticket));
                let access = Access { nodes: &nodes, overrides: &overrides, ..access };
                (nodes.len() > own_nodes.len()).then(|| seat(access))?
            })
            .ok_or(Obstacle::Nodes)?;

        self.flush();
        let guard = &Guard::pin();
        let holds = placements.iter().flat_map(|seat| seat.node.record.load(guard).room.holds());
        let taken_over: Vec<_> = holds.map(|hold| hold.ticket).collect();
        for ticket in overrides.iter().filter(|ticket| taken_over.contains(ticket)) {
            self.revoke_ticket(*ticket);
        }
        self.order.start(pick);
        self.forget_reservation(demand.id());
        if is_judged {
            self.bind_volumes(&placements, None);
        }
        let together = if demand.is_gang() { Together::AsGang } else { Together::ForSpeed };
        let committed = self.shared.act(|op| {
            let committed = op.place(&placements, together);
            for seat in &placements {
                // A refusal may have come before some reservations were given up.
                op.unreserve(&seat.ask);
                op.mark(Mark::Ask(Arc::clone(&seat.ask)));
            }
            committed
        });
        self.count(placements.len(), committed);
        if demand.is_gang() {
            self.gang_was_tried(pick.app);
        }
        self.absorb();
        Ok(())
    }

    /// Lends reserved room to what should end before its holder can start, shortest first.
    fn backfill(&mut self) {
        let Some(latest) = self.reservations.latest_start() else { return };
        for (app, demand) in self.order.estimated_within(latest.since(self.now)) {
            let waiting = self.order.find(app, &demand).filter(|_| !self.progress.backlogged);
            if let Some(pick) = waiting {
                let _ = self.start(pick, true);
            }
        }
    }
}

/// Whether a lane's first demand could start, or could do something about its wait.
fn is_worth_opening(lane: &Lane, sleepers: &Sleepers, held: &Reservations, layout: u64) -> bool {
    match &lane.name {
        // A gang's timeout may have to start.
        LaneName::Holder(_) | LaneName::Alike { is_gang: true, .. } => true,
        LaneName::Alike { kind, .. } => {
            let (shape, _) = kind[0];
            !sleepers.rules_out(shape, 1)
                || (lane.hopeless_in != Some(layout) && held.may_concern(shape))
        }
    }
}

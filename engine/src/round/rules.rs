//! The round's use of its rule counts.
//!
//! An ask that rules judge is never drawn for a parallel search. What was planned before it is
//! committed and read into the book first, and it is committed before anything else is planned.
//! What the round itself ends is read at once too, because its mark may come after the next verdict.

use std::sync::Arc;

use super::Planner;
use crate::cluster::rules::Asker;
use crate::commit::Placement;
use crate::demand::Demand;
use crate::model::Ticket;
use crate::order::Pick;
use crate::placing::{Access, seat_all};
use crate::state::{Ask, Charge, Mark};
use crate::sync::Guard;

impl Planner {
    /// Returns whether rules judge the demand, and if so readies the book. Nothing may be drawn.
    #[inline]
    pub(super) fn prepare_rules(&mut self, demand: &Demand) -> bool {
        let is_judged = self.rules.judges(demand);
        if is_judged {
            self.count_placed();
            self.rules.prepare(demand);
        }
        is_judged
    }

    /// Commits what is planned, and tells the book where the asks that it counts have gone.
    pub(super) fn count_placed(&mut self) {
        self.flush();
        for ask in std::mem::take(&mut self.uncounted) {
            self.rules.follow_ask(&ask, &Guard::pin());
        }
    }

    /// The fast path for an ask that rules judge, and that its limits admit.
    pub(super) fn start_judged(&mut self, pick: Pick, charge: &Charge) -> bool {
        let demand = self.order.demand(pick).clone();
        let rules = self.prepare_rules(&demand).then_some(&mut self.rules);
        let books = (&mut self.overlay, &mut self.sleepers, rules);
        let Some(seats) = seat_all(books, &demand, Access::OPEN, self.now) else { return false };
        self.ledger.charge(&self.order.apps[pick.app].payer, charge, seats[0].ends);
        if demand.lead().app.spec.gang.is_some() {
            self.gang(pick.app).real_ran = true;
        }
        self.order.start(pick);
        self.bind_volumes(&seats, None);
        self.staged.extend(seats);
        self.uncounted.push(Arc::clone(demand.lead()));
        self.count_placed();
        self.heed_rules();
        true
    }

    /// Gives the asks their volumes. This comes before the commit, so that whoever reads its
    /// events finds them.
    pub(super) fn bind_volumes(&mut self, seats: &[Placement], replaced: Option<&Ask>) {
        let guard = &Guard::pin();
        let has_claims =
            |ask: &Ask| ask.shape(guard).rules().is_some_and(|it| !it.claims.is_empty());
        self.rules.what_if(|rules| {
            replaced.iter().for_each(|placeholder| rules.assume_gone(placeholder.id));
            for Placement { ask, node, .. } in seats.iter().filter(|seat| has_claims(&seat.ask)) {
                let bindings = rules.assume_placed(&Asker::new(ask, ask.shape(guard)), node.id);
                ask.set_bindings(bindings, guard);
            }
        });
    }

    /// Grows whenever rules might leave a prepared demand nodes to reserve. A gang may also lack
    /// only those that others have reserved.
    pub(super) fn rules_version(&self, demand: &Demand) -> Option<u64> {
        Some(self.rules.last_change(demand)? + if demand.is_gang() { self.prospects } else { 0 })
    }

    /// Acts on what the round's own placements have changed, which no mark reports.
    pub(super) fn heed_rules(&mut self) {
        let news = self.rules.take_news();
        self.prospects += u64::from(news.moved);
        if news.relief {
            self.reopen();
            if !self.stalled.is_empty() {
                self.shared.act(|op| op.mark(Mark::Wake));
            }
        }
    }

    /// Those of a gang's reserved placeholders that the rules allow together where they are.
    pub fn allowed_together(&mut self, placeholders: &[Arc<Ask>]) -> Vec<u64> {
        let Some(first) = placeholders.first() else { return Vec::new() };
        let gang = self.order.key_of(&first.app).and_then(|key| self.waiting_gang(key));
        let Some(demand) = gang.map(|pick| self.order.demand(pick).clone()) else {
            return Vec::new();
        };
        self.rules.prepare(&demand);
        let own = self.reservations.get(demand.id()).map_or(Ticket::MAX, |own| own.ticket);
        let (index, guard) = (&self.overlay.index, &Guard::pin());
        let seat = |ask: &Arc<Ask>| {
            Some((ask.id, index.view(index.slot_of(&ask.seat.load(guard)?.node)?)))
        };
        self.rules.what_if(|rules| {
            let groups = demand.groups().into_iter().flat_map(|(shape, asks)| {
                let of_group = placeholders.iter().filter(|ask| ask.role == asks[0].role);
                let seats: Vec<_> = of_group.filter_map(seat).collect();
                let count = seats.len();
                rules.pick((&Asker::new(&asks[0], shape), &|ticket| ticket >= own), seats, count)
            });
            groups.collect()
        })
    }
}

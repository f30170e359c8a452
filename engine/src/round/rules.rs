//! The round's use of its rule counts.
//!
//! An ask that rules judge is never drawn into a window. What was planned before it is
//! committed and read into the book first, and it is committed before anything else is planned.
//! What the round itself ends is read at once too, because its mark may come after the next verdict.

use super::Planner;
use super::pools::is_free_to_roam;
use super::staged::commit_separate;
use crate::cluster::WhatIf;
use crate::cluster::rules::Asker;
use crate::commit::Placement;
use crate::demand::Demand;
use crate::limits::Standing;
use crate::model::Ticket;
use crate::order::Pick;
use crate::placing::{Access, seat_all};
use crate::state::{Ask, AskRecord, Mark};
use crate::sync::Guard;

impl Planner {
    /// Returns whether rules judge the demand, and if so readies the book.
    #[inline]
    pub(super) fn prepare_rules(&mut self, demand: &Demand) -> bool {
        let is_judged = self.rules.judges(demand);
        if is_judged {
            self.count_placed();
            self.rules.prepare(demand);
        }
        is_judged
    }

    /// The fast path for an ask that rules judge, within its limits and on open room.
    pub(super) fn start_judged(&mut self, pick: Pick) -> bool {
        let (entry, demand) = (&self.order.apps[pick.app], self.order.demand(pick));
        let (charge, gated) = &entry.bill(demand.total());
        if demand.is_gang()
            || demand.has_topology()
            || !self.rules.judges(demand)
            || self.reservations.get(demand.id()).is_some()
            || !is_free_to_roam((&self.order, &mut self.ledger), pick.app, demand.total())
            || !self.ledger.admits(&entry.payer, (charge, *gated), Standing::NONE)
        {
            return false;
        }
        let demand = demand.clone();
        let rules = self.prepare_rules(&demand).then_some(&mut self.rules);
        let (what_if, sleepers) = (WhatIf::on(&mut self.nodes, rules), &mut self.waiting.sleepers);
        let Some(seats) = seat_all(what_if, sleepers, &demand, Access::OPEN, self.now) else {
            return false;
        };
        self.ledger.charge(&self.order.apps[pick.app].payer, charge, demand.ends(self.now));
        self.gangs.note_start(pick.app, demand.lead());
        self.order.start(pick);
        self.bind_volumes(&seats, None);
        self.progress.add(commit_separate(&self.shared, &seats));
        self.rules.follow_ask(demand.lead(), &Guard::pin());
        self.heed_rules();
        true
    }

    /// Gives the asks their volumes. This comes before the commit, so that whoever reads its
    /// events finds them.
    pub(super) fn bind_volumes(&mut self, seats: &[Placement], replaced: Option<&AskRecord>) {
        let guard = &Guard::pin();
        let has_claims =
            |ask: &AskRecord| ask.shape(guard).rules().is_some_and(|it| !it.claims.is_empty());
        self.rules.what_if(|rules| {
            replaced.iter().for_each(|placeholder| rules.assume_gone(placeholder.id));
            for Placement { ask, node, .. } in seats.iter().filter(|seat| has_claims(&seat.ask)) {
                let bindings = rules.assume_placed(&Asker::new(ask, ask.shape(guard)), node.id);
                ask.set_bindings(bindings, guard);
            }
        });
    }

    /// Acts on what the round's own placements have changed, which no mark reports.
    pub(super) fn heed_rules(&mut self) {
        let news = self.rules.take_news();
        self.waiting.prospects += u64::from(news.moved);
        if news.relief {
            self.reopen();
            if !self.gangs.stalled.is_empty() {
                self.shared.act(|op| op.mark(Mark::Wake));
            }
        }
    }

    /// Those of a gang's reserved placeholders that the rules allow together where they are.
    pub fn allowed_together(&mut self, placeholders: &[Ask]) -> Vec<u64> {
        let Some(first) = placeholders.first() else { return Vec::new() };
        let gang =
            self.order.key_of(&first.app).and_then(|key| self.gangs.waiting(key, &self.order));
        let Some(demand) = gang.map(|pick| self.order.demand(pick).clone()) else {
            return Vec::new();
        };
        self.rules.prepare(&demand);
        let own = self.reservations.get(demand.id()).map_or(Ticket::MAX, |own| own.ticket);
        let (index, guard) = (&self.nodes.index, &Guard::pin());
        let seat =
            |ask: &Ask| Some((ask.id, index.view(index.slot_of(&ask.seat.load(guard)?.node)?)));
        let offered = foldhash::HashSet::from_iter(placeholders.iter().map(|ask| ask.id));
        self.rules.what_if(|rules| {
            let groups = demand.groups().into_iter().flat_map(|(shape, asks)| {
                let of_group = asks.iter().filter(|ask| offered.contains(&ask.id));
                let seats: Vec<_> = of_group.filter_map(seat).collect();
                let count = seats.len();
                rules.pick((&Asker::new(&asks[0], shape), &|ticket| ticket >= own), seats, count)
            });
            groups.collect()
        })
    }
}

//! Clusters that grow: what more nodes would help, and gangs that wait for nodes on their way.

use foldhash::HashSet;

use super::Planner;

use crate::demand::Demand;
use crate::limits::Standing;
use crate::model::{Ticket, Time};
use crate::order::{AppKey, Pick};
use crate::reserving::{Obstacle, Purpose, RESERVATIONS_MAX};
use crate::state::{Ask, Charge, Mark};

impl Planner {
    /// The parked asks, in order, that their limits would admit after those ahead of them.
    pub fn scale_up_demand(&self) -> Vec<Ask> {
        let (mut ledger, mut admitted) = (self.ledger.scratch(), HashSet::default());
        let mut asks = Vec::new();
        for (app, demand) in self.order.parked().filter(|(_, demand)| !demand.is_pinned()) {
            let (entry, own) = (&self.order.apps[app], self.reservations.get(demand.id()));
            let (mut charge, mut gated) = entry.bill(&self.least_charge(app, demand));
            if entry.needs_slot && admitted.contains(&app) {
                (charge.slots, gated) = (0, false);
            }
            if !ledger.admits(&entry.payer, (&charge, gated), self.standing_of(demand)) {
                continue;
            }
            admitted.extend(entry.needs_slot.then_some(app));
            if own.is_some_and(|own| own.purpose != Purpose::Quota) {
                // Its reservation already keeps the quota from those behind it.
                charge = Charge { slots: charge.slots, ..Charge::default() };
            }
            ledger.charge(&entry.payer, &charge, Time::NEVER);
            if own.is_none_or(|own| own.purpose != Purpose::Preempting) {
                asks.extend(demand.groups().into_iter().flat_map(|(_, asks)| asks).cloned());
            }
        }
        asks
    }

    pub fn expect_nodes(&mut self, until: Time) {
        let until = Some(until).filter(|until| *until > self.now);
        if std::mem::replace(&mut self.waiting.nodes_expected_until, until).is_some()
            != until.is_some()
        {
            self.rethink_the_hopeless();
        }
    }

    /// Lets waiting gangs reserve nodes that have just come, before smaller work scatters over them.
    pub(super) fn follow_arrivals(&mut self) {
        if self.waiting.nodes_expected_until.take_if(|until| *until <= self.now).is_some() {
            self.rethink_the_hopeless();
        }
        if self.waiting.nodes_expected_until.is_none()
            || std::mem::replace(&mut self.waiting.layout_offered, self.waiting.layout)
                == self.waiting.layout
        {
            return;
        }
        let parked = self.gangs.all_waiting(&self.order);
        let mut parked: Vec<_> = parked.filter(|pick| pick.lane.is_some()).collect();
        parked.sort_by(|a, b| self.order.compare(*a, *b));
        for Pick { app, .. } in parked.into_iter().take(RESERVATIONS_MAX) {
            if let Some(pick) = self.gangs.waiting(app, &self.order)
                && self.is_within_limits(pick)
            {
                self.block(pick, Obstacle::Nodes);
            }
        }
        self.reopen();
    }

    /// Until when a gang's timeout waits, if it is gathering nodes while more are on their way.
    pub(super) fn awaits_nodes(&self, gang: AppKey) -> Option<Time> {
        let held = self.reservations.get(self.order.apps[gang].app.id)?;
        self.waiting
            .nodes_expected_until
            .filter(|until| *until > self.now && held.purpose == Purpose::Nodes)
    }

    fn rethink_the_hopeless(&mut self) {
        self.waiting.layout += 1;
        self.waiting.prospects += 1;
        self.reopen();
        self.shared.act(|op| op.mark(Mark::Wake));
    }

    fn is_within_limits(&mut self, pick: Pick) -> bool {
        let (entry, demand) = (&self.order.apps[pick.app], self.order.demand(pick));
        let ((charge, gated), standing) = (entry.bill(demand.total()), self.standing_of(demand));
        self.ledger.admits(&entry.payer, (&charge, gated), standing)
    }

    fn standing_of(&self, demand: &Demand) -> Standing<'static> {
        let own = self.reservations.get(demand.id());
        Standing { ticket: own.map_or(Ticket::MAX, |own| own.ticket), ..Standing::NONE }
    }
}

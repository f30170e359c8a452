//! One demand's preemption, from its plan to its start.
//!
//! The room and quota are reserved first and the victims told to go second, all in one batch of
//! events. From then on the demand is a holder like any other, except that it yields to nothing.

use std::time::Duration;

use crate::cluster::rules::Asker;
use crate::demand::{Demand, Group};
use crate::model::Time;
use crate::order::Pick;
use crate::preempting::{Decision, Leaver, Outlook, STOP_WITHIN};
use crate::reserving::Obstacle;
use crate::round::Planner;

use crate::sync::Guard;

/// How long a plan that fell through at once is not made again.
const RETRY_AFTER: Duration = Duration::from_secs(1);

impl Planner {
    pub(super) fn try_preempting(&mut self, pick: Pick, outlook: &mut Outlook) -> bool {
        let demand = &self.order.demand(pick).clone();
        self.prepare_rules(demand);
        let Some(Decision { claim, mut eviction, nodes }) =
            self.preemptor().decide(pick, demand, outlook)
        else {
            return false;
        };
        if !self.is_settled(outlook) {
            return false;
        }
        let need = claim.need.clone();
        self.hold(pick, demand, claim);
        let held = self.reservations.get(demand.id()).filter(|held| held.is_whole());
        eviction.holder = held.map(|held| (demand.id(), held.ticket));
        if eviction.holder.is_some() && self.set_in_motion(eviction, outlook) {
            outlook.note_promise(&self.order, pick.app, &need);
        } else {
            // A node or a victim has gone meanwhile, and its mark brings another search.
            self.give_up_preempting(demand);
        }
        let guard = &Guard::pin();
        nodes.into_iter().for_each(|slot| outlook.note_node(&self.nodes.index, slot, guard));
        true
    }

    /// Whether a preemptor that cannot start yet should go on waiting for victims.
    pub(in crate::round) fn awaits_victims(
        &mut self,
        demand: &Demand,
        obstacle: &Obstacle,
    ) -> bool {
        let guard = &Guard::pin();
        let own = self.reservations.get_mut(demand.id()).expect("a preemptor is a holder");
        own.find_seats(&self.nodes.index, guard);
        let (now, books) = (self.now, &self.preemptions);
        let leavers = || books.leaving.values().filter(|leaver| leaver.frees_its_room(now, guard));
        let counted_until = |leaver: &Leaver| match leaver.ask.word.load().fate {
            Some(_) => Time::NEVER,
            None => leaver.since + STOP_WITHIN,
        };
        let until = match obstacle {
            Obstacle::Limits(accounts) => {
                let is_under = |leaver: &&Leaver| {
                    let payer = &leaver.ask.app.record.load(guard).payer;
                    accounts.iter().any(|account| payer.has(account))
                };
                leavers().find(is_under).map(counted_until)
            }
            Obstacle::Nodes => own.nodes.iter().find_map(|slot| {
                let view = self.nodes.index.view(*slot);
                // A victim that has just gone is still in the index, and its mark is on the way.
                let is_changing = || view.node.record.load(guard).room.used != view.room.used;
                books
                    .frees_room_on(view.node, now, guard)
                    .or_else(|| is_changing().then_some(Time::NEVER))
            }),
        };
        // Its plan may count on a task that is leaving another node of the same domain.
        let obstructed_until = |(shape, asks): &Group<'_>| {
            let asker = Asker::new(&asks[0], shape);
            leavers().find(|leaver| self.rules.obstructs(leaver.ask.id, &asker)).map(counted_until)
        };
        let until = until
            .or_else(|| {
                self.rules
                    .judges(demand)
                    .then(|| demand.groups().iter().find_map(obstructed_until))?
            })
            .or_else(|| books.vetting.has_plan_for(demand.id()).then_some(Time::NEVER))
            .filter(|_| own.is_whole());
        until.inspect(|until| self.waiting.reopen_by(*until)).is_some()
    }

    /// Ends a preemptor's reservation, so that it can plan anew.
    pub(in crate::round) fn give_up_preempting(&mut self, demand: &Demand) {
        let own = self.reservations.get(demand.id()).expect("a preemptor is a holder");
        let fell_through_at_once = own.best.1 == self.now;
        self.stop_preempting(
            demand,
            if fell_through_at_once { self.now + RETRY_AFTER } else { Time::ZERO },
        );
    }

    pub(super) fn stop_preempting(&mut self, demand: &Demand, rest_until: Time) {
        self.revoke(demand.id());
        self.preemptions.rest(Some(demand), rest_until, self.now);
    }
}

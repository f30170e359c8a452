//! One demand's preemption, from its plan to its start.
//!
//! The room and quota are reserved first and the victims told to go second, all in one batch of
//! events. From then on the demand is a holder like any other, except that it yields to nothing.

use std::sync::Arc;
use std::time::Duration;

use crate::cluster::rules::Asker;
use crate::demand::Demand;
use crate::model::{Shape, Time};
use crate::order::Pick;
use crate::preempting::{Decision, Outlook, STOP_WITHIN};
use crate::reserving::Obstacle;
use crate::round::Planner;
use crate::state::Ask;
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
        self.hold(pick, demand, claim);
        let held = self.reservations.get(demand.id()).filter(|held| held.is_whole());
        eviction.holder = held.map(|held| (demand.id(), held.ticket));
        if eviction.holder.is_some() && self.set_in_motion(eviction, outlook) {
            outlook.note_promise(&self.order, pick.app, demand.total());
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
        let is_going = |ask: &Ask| ask.word.load().fate.is_some();
        let is_coming = match obstacle {
            Obstacle::Limits(accounts) => self.preemptions.leaving.values().any(|leaver| {
                let payer = &leaver.ask.app.record.load(guard).payer;
                is_going(&leaver.ask) && accounts.iter().any(|account| payer.has(account))
            }),
            Obstacle::Nodes => own.nodes.iter().any(|slot| {
                let view = self.nodes.index.view(*slot);
                let record = view.node.record.load(guard);
                // A victim that has just gone is still in the index.
                view.node.running(guard).any(is_going) || record.room.used != view.room.used
            }),
        };
        // Its plan may count on a task that is leaving another node of the same domain.
        let is_obstructed = |(shape, asks): &(&Arc<Shape>, &[Ask])| {
            let asker = Asker::new(&asks[0], shape);
            let mut leavers = self.preemptions.leaving.values().map(|leaver| &leaver.ask);
            leavers.any(|ask| is_going(ask) && self.rules.obstructs(ask.id, &asker))
        };
        let is_coming =
            is_coming || (self.rules.judges(demand) && demand.groups().iter().any(is_obstructed));
        let deadline = own.best.1 + STOP_WITHIN;
        let is_coming = is_coming || self.preemptions.vetting.has_plan_for(demand.id());
        let waits = is_coming && own.is_whole() && self.now < deadline;
        if waits {
            self.waiting.reopen_by(deadline);
        }
        waits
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

//! One demand's preemption, from its plan to its start.
//!
//! The room and quota are reserved first and the victims told to go second, all in one batch of
//! events. From then on the demand is a holder like any other, except that it yields to nothing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::{Eviction, STOP_WITHIN};
use crate::cluster::rules::Asker;
use crate::demand::Demand;
use crate::model::{Shape, Ticket, Time};
use crate::order::{Pick, QueueKey};
use crate::preempting::{Outlook, Preemption, Rights, SPARE_OFFERS, Search};
use crate::reserving::{Plan, Purpose, Reservation};
use crate::round::Planner;
use crate::round::claims::{Claim, Obstacle};
use crate::state::{Ask, Charge};
use crate::sync::Guard;

/// How long a plan that fell through at once is not made again.
const RETRY_AFTER: Duration = Duration::from_secs(1);

impl Planner {
    pub(super) fn try_preempting(&mut self, pick: Pick, outlook: &mut Outlook) -> bool {
        let demand = self.order.demand(pick).clone();
        self.plan_preemption(pick, &demand, outlook)
            .is_some_and(|(plan, respects)| self.carry_out(pick, &demand, plan, &respects, outlook))
    }

    /// Returns the plan, and the reservations that could yield but are left alone.
    fn plan_preemption(
        &mut self,
        pick: Pick,
        demand: &Demand,
        outlook: &mut Outlook,
    ) -> Option<(Preemption, Vec<Ticket>)> {
        let is_judged = self.prepare_rules(demand);
        let (order, guard) = (&self.order, &Guard::pin());
        let (entry, priority) = (&order.apps[pick.app], pick.rank.priority.0);
        outlook.effort += 1;
        let slot = Charge { slots: entry.needs_slot.into(), ..Charge::default() };
        let mut accounts = entry.payer.accounts.iter();
        if !accounts.all(|account| account.cap.admits(account.used(guard), &slot, entry.gated)) {
            return None;
        }
        let own = self.reservations.get(demand.id()).map(|own| own.ticket);
        let is_behind = |held: &Reservation| {
            demand.is_pinned() && held.purpose == Purpose::Pinned && Some(held.ticket) > own
        };
        let passed =
            self.reservations.iter().filter(|held| held.purpose.yields() || is_behind(held));
        let passed: Vec<_> = passed.filter(|held| Some(held.ticket) != own).collect();
        let passes: Vec<_> = passed.iter().map(|held| held.ticket).chain(own).collect();

        let asker = (pick.app, demand.total());
        let short_at = Search::scope((order, &self.ledger, outlook), asker, &passes, guard);
        let rights = if demand.is_pinned() {
            short_at.is_none().then(|| Rights::of_pinned(order, priority))?
        } else {
            let path = |leaf: QueueKey| order.queues[leaf].queue.path.clone();
            let cool_downs = &self.preemptions.cool_downs;
            let is_spared = |leaf| {
                !cool_downs.is_empty() && cool_downs.contains_key(&(path(entry.queue), path(leaf)))
            };
            let asker = (pick.app, priority, demand.total());
            Rights::of_demand((order, outlook), asker, short_at, is_spared)?
        };
        self.preemptions.next_node =
            (self.preemptions.next_node + SPARE_OFFERS) % self.overlay.index.len().max(1);
        let search = Search {
            order,
            index: &self.overlay.index,
            ledger: &self.ledger,
            guard,
            app: pick.app,
            demand,
            rights: &rights,
            passes: &passes,
            respects: &[],
            first_node: self.preemptions.next_node,
        };
        let plan = search.run(outlook, is_judged.then_some(&mut self.rules))?;
        if !plan.victims.is_empty() || demand.is_pinned() {
            return Some((plan, Vec::new()));
        }
        // Evicting nobody, it is no preemptor to a holder whose work it could not have evicted.
        let yielding = self.yielding_to(pick, demand, false);
        let stands = |held: &&&Reservation| {
            !yielding.contains(&held.ticket)
                && !rights.reach(order, held.app, held.demand.rank().priority.0)
        };
        let respects: Vec<_> = passed.iter().filter(stands).map(|held| held.ticket).collect();
        let plan = match respects.is_empty() {
            true => plan,
            false => Search { respects: &respects, ..search }
                .run(outlook, is_judged.then_some(&mut self.rules))?,
        };
        Some((plan, respects))
    }

    fn carry_out(
        &mut self,
        pick: Pick,
        demand: &Demand,
        Preemption { seats, victims }: Preemption,
        respects: &[Ticket],
        outlook: &mut Outlook,
    ) -> bool {
        let own = self.reservations.get(demand.id());
        let accounts = self.order.apps[pick.app].payer.accounts.clone();
        let mut nodes: BTreeSet<_> = seats.iter().map(|(.., slot)| *slot).collect();
        // An older holder would take the freed quota first.
        let is_ahead = |held: &Reservation| {
            own.is_none_or(|own| held.ticket < own.ticket)
                && accounts.iter().any(|account| held.accounts.contains(&account.id))
        };
        let ousted = self.reservations.iter().filter(|held| {
            held.purpose.yields()
                && held.demand.id() != demand.id()
                && !respects.contains(&held.ticket)
                && (is_ahead(held) || held.nodes.iter().any(|slot| nodes.contains(slot)))
        });
        let ousted: Vec<_> = ousted.collect();
        nodes.extend(ousted.iter().copied().chain(own).flat_map(|held| &held.nodes));
        let ousts = ousted.iter().map(|held| held.ticket).collect();

        let plan = Plan { seats, start: None, missing: 0.0, has_moved_on: true };
        let lane = pick.lane.expect("a preemptor is parked");
        self.hold(
            pick,
            lane,
            demand,
            Claim { purpose: Purpose::Preempting, plan, accounts, ousts },
        );
        let path = |leaf: QueueKey| self.order.queues[leaf].queue.path.clone();
        let home = self.order.apps[pick.app].queue;
        let others = victims.iter().filter(|victim| victim.leaf != home && !demand.is_pinned());
        let held = self.reservations.get(demand.id()).filter(|held| held.is_whole());
        let eviction = Eviction {
            by: Some(Arc::clone(demand.lead())),
            holder: held.map(|held| (demand.id(), held.ticket)),
            cool_downs: others.map(|victim| (path(victim.leaf), path(home))).collect(),
            ..Eviction::of(&victims)
        };
        if eviction.holder.is_some() && self.set_in_motion(eviction, outlook) {
            outlook.note_promise(&self.order, pick.app, demand.total());
        } else {
            // A node or a victim has gone meanwhile, and its mark brings another search.
            self.give_up_preempting(demand);
        }
        let guard = &Guard::pin();
        nodes.into_iter().for_each(|slot| outlook.note_node(&self.overlay.index, slot, guard));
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
        own.find_seats(&self.overlay.index, guard);
        let is_going = |ask: &Arc<Ask>| ask.word.load().fate.is_some();
        let is_coming = match obstacle {
            Obstacle::Limits(accounts) => self.leaving.values().any(|leaver| {
                let payer = &leaver.ask.app.record.load(guard).payer;
                is_going(&leaver.ask) && accounts.iter().any(|account| payer.has(account))
            }),
            Obstacle::Nodes => own.nodes.iter().any(|slot| {
                let view = self.overlay.index.view(*slot);
                let record = view.node.record.load(guard);
                // A victim that has just gone is still in the index.
                record.running().any(is_going) || record.room.used != view.room.used
            }),
        };
        // Its plan may count on a task that is leaving another node of the same domain.
        let is_obstructed = |(shape, asks): &(&Arc<Shape>, &[Arc<Ask>])| {
            let asker = Asker::new(&asks[0], shape);
            let mut leavers = self.leaving.values().map(|leaver| &leaver.ask);
            leavers.any(|ask| is_going(ask) && self.rules.obstructs(ask.id, &asker))
        };
        let is_coming =
            is_coming || (self.rules.judges(demand) && demand.groups().iter().any(is_obstructed));
        let deadline = own.best.1 + STOP_WITHIN;
        let is_coming = is_coming || self.preemptions.vetting.has_plan_for(demand.id());
        let waits = is_coming && own.is_whole() && self.now < deadline;
        if waits {
            self.reopen_by(deadline);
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
        if rest_until > self.now {
            self.preemptions.resting.insert(demand.id(), rest_until);
            self.preemptions.look_by(rest_until);
        }
    }
}

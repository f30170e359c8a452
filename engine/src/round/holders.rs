//! Writes reservations to the round's book, the ledger and the nodes, and takes them back.

use std::sync::Arc;

use foldhash::HashSet;

use super::Planner;

use crate::commit::Placement;
use crate::demand::Demand;
use crate::model::{Resources, Ticket, Time};
use crate::order::{Awaits, Pick};
use crate::reserving::{
    self, Claim, Contest, Idling, Obstacle, Plan, Planned, Purpose, Reservation, Verdict,
};
use crate::state::{Account, AskRecord, QuotaHold};
use crate::sync::Guard;

impl Planner {
    /// Parks a demand that cannot start, and lets it gather room if it may.
    pub(super) fn block(&mut self, pick: Pick, obstacle: Obstacle) {
        let demand = self.order.demand(pick).clone();
        let purpose = self.reservations.get(demand.id()).map(|own| own.purpose);
        let awaits = self.awaited(pick, &obstacle, purpose);
        let likeness = purpose.is_none().then(|| self.rules.likeness(&demand));
        let (pick, lane) = self.order.park(pick, likeness, awaits);
        self.order.stop(lane, awaits);
        demand.groups().iter().for_each(|(shape, _)| self.nodes.watch_labels(shape));
        self.waiting.backfill_due |= demand.estimate().is_some();
        if demand.is_gang() {
            self.start_gang_timer(pick, &demand);
        }
        if self.order.apps[pick.app].payer.is_paused() {
            if self.revoke(demand.id()) {
                self.absorb();
            }
            return;
        }
        if purpose == Some(Purpose::Preempting) {
            if !self.awaits_victims(&demand, &obstacle) {
                self.give_up_preempting(&demand);
                self.absorb();
            }
            return;
        }
        self.preemptions.expect(&self.order, &self.tree.config, (pick, &demand), self.now);
        if let Some(ripe) =
            self.reservations.too_early((pick, &demand), &obstacle, &self.waiting, self.now)
        {
            return self.look_again(awaits, ripe);
        }
        self.flush();
        let is_judged = self.prepare_rules(&demand);
        let least = self.least_charge(pick.app, &demand);
        let Self { reservations, order, ledger, rules, nodes, waiting, workers, .. } = self;
        let (rules, index) = (is_judged.then_some(rules), &nodes.index);
        let mut contest = Contest {
            reservations,
            order,
            ledger,
            rules,
            index,
            waiting,
            workers,
            least,
            now: self.now,
        };
        let changed = match contest.judge(pick, &demand, obstacle) {
            Verdict::Stands(until) => return self.look_again(awaits, until.unwrap_or(Time::NEVER)),
            Verdict::Claims(claim) => self.hold(pick, &demand, claim),
            Verdict::HoldsNothing => self.revoke(demand.id()),
        };
        if changed {
            let now_held = self.reservations.get(demand.id()).map(|own| own.purpose);
            self.wake(&Arc::clone(&self.order.apps[pick.app].payer).accounts);
            self.absorb();
            if purpose.into_iter().chain(now_held).any(|purpose| purpose != Purpose::Quota) {
                self.reopen();
            }
        }
    }

    /// What must change before a demand is worth trying again.
    pub(super) fn awaited(
        &self,
        pick: Pick,
        obstacle: &Obstacle,
        holds: Option<Purpose>,
    ) -> Awaits {
        let payer = &self.order.apps[pick.app].payer;
        let Obstacle::Limits(accounts) = obstacle else {
            // Which nodes it may use depends on its own limits, so it speaks for no other payer.
            return if payer.is_pooled { Awaits::Both(payer.id) } else { Awaits::Nodes };
        };
        // The limit that the fewest others share, so that it keeps none of them from its turn.
        let account =
            accounts.iter().min_by_key(|it| it.cap.subject.is_none()).expect("one blocks");
        let app = &self.order.apps[pick.app].app;
        let has_timeout = app.spec.gang.as_ref().is_some_and(|gang| gang.gathers_for().is_some());
        // A gang's timeout starts, and a preemptor's plan may fail, by what happens on nodes.
        if holds == Some(Purpose::Preempting) || (has_timeout && self.order.demand(pick).is_gang())
        {
            return Awaits::Both(account.id);
        }
        let shared = account.cap.subject.is_none() && account.cap.queue != app.queue;
        Awaits::Limit { account: account.id, shared }
    }

    /// Has a gate open at that time, whatever else happens.
    fn look_again(&mut self, awaits: Awaits, due: Time) {
        match awaits {
            Awaits::Limit { account, .. } => self.order.wake_by(account, due),
            Awaits::Nodes | Awaits::Both(_) => self.waiting.reopen_by(due),
        }
    }

    /// Makes or updates a reservation. Returns whether anything changed.
    pub(super) fn hold(&mut self, pick: Pick, demand: &Demand, claim: Claim) -> bool {
        let Claim { purpose, plan, need, accounts, ousts } = claim;
        let lane = pick.lane.expect("a holder is parked");
        let own = self.reservations.get(demand.id());
        let ticket = own.map_or_else(|| self.shared.journals.ids(1), |own| own.ticket);
        let lapsed = own.map_or(self.order.lanes[lane].lapsed, |own| own.lapsed);
        let own = own.filter(|own| own.purpose == purpose);
        let (mut best, was) =
            own.map_or(((f64::MAX, self.now), None), |own| (own.best, Some(own.start)));
        let idling = own.map_or_else(Idling::default, |own| own.idling);
        let own_need = self.reservations.get(demand.id()).map(|own| own.need.clone());
        let contested = own.is_some_and(|own| own.contested);

        let (quota, missing) = self.quota_holds((ticket, demand, &need), &accounts, plan.start);
        let (missing, start) = match purpose {
            Purpose::Quota => {
                (missing, quota.iter().map(|(_, held)| held.hold.start).reduce(latest).flatten())
            }
            Purpose::Nodes | Purpose::Pinned | Purpose::Preempting => (plan.missing, plan.start),
        };
        if missing < best.0 {
            best = (missing, self.now);
        }
        let (now, patience) = (self.now, &self.reservations.patience);
        let is_blind = purpose == Purpose::Nodes && start.is_none_or(|start| start < now);
        let idling = idling.continued(
            if is_blind { reserving::idle_share(&plan, &self.nodes.index) } else { 0.0 },
            now,
        );
        let idled = idling.seconds(now) + self.reservations.idled_by_others(demand.id(), now);
        let due = match purpose {
            // It waits for its victims however long they take.
            Purpose::Preempting => Time::NEVER,
            _ => start.map_or(best.1, |start| start.max(best.1)) + patience.span(),
        };
        if due <= now
            || (is_blind && idling.seconds(now) > 0.0 && patience.is_exhausted(idled, now))
        {
            self.reservations.write_off(demand.id(), now);
            return self.revoke(demand.id());
        }
        let due = if is_blind { due.min(now + patience.between_looks()) } else { due };
        let awaits =
            if purpose == Purpose::Quota { self.order.awaits(lane) } else { Awaits::Nodes };
        ousts.iter().for_each(|ticket| self.revoke_ticket(*ticket));
        let before = self.reservations.get(demand.id()).map_or(&[][..], |own| &own.accounts);
        let accounts = quota.iter().map(|(account, _)| Arc::clone(account)).collect();
        let requoted = self.ledger.set_holds(ticket, before, &quota);
        if requoted {
            self.shared.act(|op| op.hold_quota(ticket, before, &quota));
            before.iter().for_each(|account| self.order.wake(account.id));
            let is_left =
                |old: &Arc<Account>| quota.iter().all(|(account, _)| account.id != old.id);
            let holds_less =
                before.iter().any(is_left) || own_need.is_some_and(|old| !old.within(&need));
            if has_pools(before) && holds_less {
                self.order.reopen();
            }
        }
        let moved = self.take_seats(ticket, demand, &plan);
        let (seats, nodes, demand) = (Vec::new(), Vec::new(), demand.clone());
        let app = pick.app;
        let mut reservation = Reservation {
            ticket,
            purpose,
            app,
            demand,
            need,
            seats,
            nodes,
            accounts,
            start,
            best,
            idling,
            due,
            planned: Some(Planned {
                at: now,
                layout: self.waiting.layout,
                prospects: self.waiting.prospects,
            }),
            lapsed,
            contested,
        };
        reservation.find_seats(&self.nodes.index, &Guard::pin());
        self.reservations.insert(reservation);
        let (_, lane) = self.order.park(pick, None, awaits);
        self.order.stop(lane, awaits);
        self.look_again(awaits, due);
        plan.seats.iter().for_each(|(ask, ..)| self.rules.follow_ask(ask, &Guard::pin()));
        moved || requoted || !ousts.is_empty() || was != Some(start)
    }

    /// Makes the nodes' records say what the plan says. Returns whether one changed.
    fn take_seats(&self, ticket: Ticket, demand: &Demand, plan: &Plan) -> bool {
        let index = &self.nodes.index;
        self.shared.act(|op| {
            let mut changed = false;
            let reserved_on = |ask: &AskRecord| ask.seat.load(op.guard).map(|seat| seat.node.id);
            if plan.seats.len() < demand.len() {
                let seated: HashSet<_> = plan.seats.iter().map(|(ask, ..)| ask.id).collect();
                let asks = demand.groups().into_iter().flat_map(|(_, asks)| asks);
                let unseated = asks.filter(|ask| !seated.contains(&ask.id));
                for ask in Vec::from_iter(unseated.filter(|ask| reserved_on(ask).is_some())) {
                    op.unreserve(ask);
                    changed = true;
                }
            }
            let moves = plan.seats.iter().filter(|(ask, _, slot)| {
                ask.seat.load(op.guard).is_none_or(|seat| seat.node.id != index.view(*slot).node.id)
            });
            for (ask, shape, slot) in Vec::from_iter(moves) {
                let seat =
                    index.view(*slot).placement((ask.clone(), shape), demand.app_generation());
                // After a refusal the marks bring the demand back, to be planned again.
                let _ = op.reserve(&seat, ticket);
                changed = true;
            }
            let mut nodes: Vec<_> = plan.seats.iter().map(|(.., slot)| *slot).collect();
            nodes.sort_unstable();
            nodes.dedup();
            for view in nodes.into_iter().map(|slot| index.view(slot)) {
                let leaving = reserving::leaving_by(view, plan.start, op.guard);
                let holds = view.node.record.load(op.guard).room.holds();
                let hold = holds.iter().find(|hold| hold.ticket == ticket);
                if hold.is_some_and(|hold| hold.start != plan.start || hold.leaving != leaving) {
                    op.schedule_hold(view.node, ticket, plan.start, &leaving);
                    op.mark_node(view.node);
                    changed = true;
                }
            }
            changed
        })
    }

    /// The demand's holds on these accounts, and how far it is from fitting them.
    fn quota_holds(
        &mut self,
        (ticket, demand, need): (Ticket, &Demand, &Resources),
        accounts: &[Arc<Account>],
        nodes_at: Option<Time>,
    ) -> (Vec<(Arc<Account>, QuotaHold)>, f64) {
        let (guard, mut missing) = (&Guard::pin(), 0.0);
        let limited = accounts.iter().filter(|account| !account.cap.max.is_empty());
        let holds = limited.map(|account| {
            let apps = self.order.charged_to(account);
            let asks = apps.flat_map(|entry| entry.app.ask_records(guard));
            let ending = asks.filter_map(|ask| Some((ask.seat.load(guard)?.ends, ask)));
            let ending = ending
                .filter(|(ends, _)| *ends < Time::NEVER)
                .map(|(ends, ask)| (ends, ask.charge(guard)))
                .collect();
            let (used, max) = (&self.ledger.used(account).resources, &account.cap.max);
            missing += reserving::shortfall(used, need, |name| max.get(name));
            let hold = reserving::quota_hold((ticket, need), (used, max), ending, nodes_at);
            (
                Arc::clone(account),
                QuotaHold { hold, demand: demand.id(), holder: demand.lead().reference() },
            )
        });
        (holds.collect(), missing)
    }

    pub(super) fn revoke_ticket(&mut self, ticket: Ticket) {
        if let Some(id) = self.reservations.with_ticket(ticket).map(|held| held.demand.id()) {
            self.revoke(id);
        }
    }

    /// Ends a demand's reservation, if it has one. The demand keeps its rank.
    pub(super) fn revoke(&mut self, demand: u64) -> bool {
        let Some(held) = self.reservations.get(demand) else { return false };
        self.shared.act(|op| {
            held.demand
                .groups()
                .into_iter()
                .flat_map(|(_, asks)| asks)
                .for_each(|ask| op.unreserve(ask));
        });
        if let Some(pick) = self.order.find(held.app, &held.demand) {
            let awaits = pick.lane.map_or(Awaits::Nodes, |lane| self.order.awaits(lane));
            let (_, lane) = self.order.park(pick, Some(self.rules.likeness(&held.demand)), awaits);
            let lane = &mut self.order.lanes[lane];
            lane.lapsed = lane.lapsed.max(held.lapsed);
            let gate = lane.gate;
            self.order.open(gate);
        }
        self.forget_reservation(demand);
        true
    }

    /// Strikes a reservation from the book. Its asks have left their nodes, or are about to.
    #[inline]
    pub(super) fn forget_reservation(&mut self, demand: u64) {
        if self.strike(demand).is_some_and(|purpose| purpose != Purpose::Quota) {
            self.waiting.prospects += 1;
            self.reopen();
        }
    }

    /// The same for a holder that has started. A preemptor takes its own room and leaves nobody a turn.
    pub(super) fn fulfil_reservation(&mut self, demand: u64, placements: &[Placement]) {
        let own = self.reservations.get(demand).filter(|own| own.purpose == Purpose::Preempting);
        let Some(own) = own else { return self.forget_reservation(demand) };
        for Placement { ask, node, .. } in placements {
            let reserved = own.seats.binary_search_by_key(&ask.id, |(id, _)| *id).ok();
            let slot = self.nodes.index.slot_of(node);
            if let Some(slot) =
                slot.filter(|slot| reserved.is_some_and(|at| own.seats[at].1 == *slot))
            {
                self.nodes.fulfil_hold(slot, own.ticket, &ask.shape(&Guard::pin()).request);
            }
        }
        self.waiting.prospects += 1;
        self.strike(demand);
    }

    #[inline]
    fn strike(&mut self, demand: u64) -> Option<Purpose> {
        let held = self.reservations.remove(demand)?;
        if self.ledger.set_holds(held.ticket, &held.accounts, &[]) {
            self.shared.act(|op| op.hold_quota(held.ticket, &held.accounts, &[]));
        }
        self.wake(&held.accounts);
        if has_pools(&held.accounts) {
            self.reopen();
        }
        Some(held.purpose)
    }
}

/// The later of two starts, where `None` is later than any.
fn latest(a: Option<Time>, b: Option<Time>) -> Option<Time> {
    Some(a?.max(b?))
}

/// Those that wait for quota in one of several pools wait at the gates for nodes.
fn has_pools(accounts: &[Arc<Account>]) -> bool {
    accounts.iter().any(|account| account.cap.max.pooled().next().is_some())
}

//! Whether a demand that cannot start may gather room, and whose reservations give way to it.
//!
//! A reservation always covers its demand's whole need, and never waits for a younger one. So no
//! two demands can each hold a part of what the other needs. The one exception is a gang that
//! gathers nodes which are on their way, and only for as long as the driver says that they are.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::patience::NEGLIGIBLE;
use super::plan::{NoPlan, Request, plan_reservation};
use super::timeline::shortfall;
use super::{Plan, Purpose, RESERVATIONS_MAX, Reservation, Reservations};
use crate::cluster::Index;
use crate::cluster::rules::RuleCounts;
use crate::demand::Demand;
use crate::limits::{Ledger, Standing};
use crate::model::{Allowance, Quota, Resources, Ticket, Time, could_hold};
use crate::order::{Lane, LaneKey, Order, Pick};
use crate::state::{Account, Charge};
use crate::sync::Guard;
use crate::waiting::Waiting;
use crate::workers::Workers;

/// Most waits end by themselves within this time, and are not worth idling room for.
const RESERVE_AFTER: Duration = Duration::from_secs(2);

/// Long work loses little by waiting a part of its estimate, in which room often frees by itself.
const ESTIMATE_WAITED: (u32, Duration) = (4, Duration::from_secs(3600));

/// Why a demand cannot start.
pub(crate) enum Obstacle {
    Limits(Vec<Arc<Account>>),
    Nodes,
}

type Tickets = SmallVec<[Ticket; RESERVATIONS_MAX]>;

/// What a demand is to hold from now on.
pub(crate) struct Claim {
    pub purpose: Purpose,
    pub plan: Plan,
    /// The quota, in pools too.
    pub need: Resources,
    pub accounts: Vec<Arc<Account>>,
    /// The reservations that give way to it.
    pub ousts: Tickets,
}

impl Reservations {
    /// The reservations that give way to a demand: those behind it in the order, of lower priority.
    /// For a demand that can start at once, also those behind it that are no larger, because a
    /// reservation guards against smaller work and not against the order itself. One whose own
    /// reservation has lapsed takes its turn back from all that are behind it.
    pub fn yielding_to(
        &self,
        (order, ledger): (&Order, &Ledger),
        pick: Pick,
        demand: &Demand,
        to_start: bool,
    ) -> Tickets {
        let on_accounts = self.on_accounts(ledger, &order.apps[pick.app].payer.accounts);
        let for_quota = on_accounts.filter(|held| held.purpose == Purpose::Quota);
        let has_lapsed = pick.lane.is_some_and(|lane| order.lanes[lane].lapsed.is_some());
        let yields = |held: &&Reservation| {
            let holder = order.find(held.app, &held.demand).filter(|holder| *holder != pick);
            holder.is_some_and(|holder| {
                (demand.is_pinned() && held.purpose == Purpose::Nodes)
                    || (order.ranks_above(pick, holder)
                        && ((to_start && held.demand.total().within(demand.total()))
                            || (!to_start && has_lapsed && held.purpose == Purpose::Nodes)
                            || order.outranks_in_priority(pick, holder)))
            })
        };
        self.ordinary().chain(for_quota).filter(yields).map(|held| held.ticket).collect()
    }
}

/// One demand against the reservations that stand.
pub(crate) struct Contest<'a> {
    pub reservations: &'a mut Reservations,
    pub order: &'a mut Order,
    pub ledger: &'a mut Ledger,
    /// There, and prepared, if rules judge the demand.
    pub rules: Option<&'a mut RuleCounts>,
    pub index: &'a Index,
    pub waiting: &'a Waiting,
    pub workers: &'a Workers,
    /// What the demand is charged on any nodes.
    pub least: Resources,
    pub now: Time,
}

pub(crate) enum Verdict {
    /// Nothing changes, until this time at the latest.
    Stands(Option<Time>),
    Claims(Claim),
    HoldsNothing,
}

impl Reservations {
    /// When a parked demand may begin to gather room, if that is still to come.
    pub fn too_early(
        &self,
        (pick, demand): (Pick, &Demand),
        obstacle: &Obstacle,
        waiting: &Waiting,
        now: Time,
    ) -> Option<Time> {
        let cannot_wait =
            demand.is_pinned() || (demand.is_gang() && waiting.nodes_expected_until.is_some());
        let is_urgent =
            self.get(demand.id()).is_some() || (cannot_wait && matches!(obstacle, Obstacle::Nodes));
        let (parts, longest) = ESTIMATE_WAITED;
        let estimate = demand.estimate().filter(|_| pick.rank.priority.0 <= 0).unwrap_or_default();
        Some(pick.rank.created + (estimate / parts).clamp(RESERVE_AFTER, longest))
            .filter(|ripe| !is_urgent && now < *ripe)
    }
}

impl Contest<'_> {
    pub fn judge(&mut self, pick: Pick, demand: &Demand, obstacle: Obstacle) -> Verdict {
        let lane = pick.lane.expect("the demand is parked");
        let Lane { hopeless_in, ruled_out_at, stuck_at, .. } = self.order.lanes[lane];
        let patience = &self.reservations.patience;
        let is_stuck =
            |(at, span)| self.now < at + patience.between_looks() && patience.span() < span * 2;
        if hopeless_in == Some(self.waiting.layout)
            || (stuck_at.is_some_and(is_stuck) && self.waiting.nodes_expected_until.is_none())
            || (ruled_out_at.is_some() && ruled_out_at == self.rules_version(demand))
        {
            return Verdict::Stands(None);
        }
        let stands = self.reservations.get(demand.id()).filter(|own| {
            own.purpose == Purpose::Nodes
                && matches!(obstacle, Obstacle::Nodes)
                && (own.is_whole() || self.rules.is_some())
        });
        if let Some(until) = stands
            .and_then(|own| own.stands_until(self.waiting, self.index, self.rules.is_some()))
            .filter(|until| self.now < *until)
        {
            return Verdict::Stands(Some(until));
        }
        let claim = match obstacle {
            Obstacle::Limits(accounts) => {
                self.claim_quota((pick, lane), demand, self.least.clone(), accounts)
            }
            Obstacle::Nodes => self.claim_nodes(pick, lane, demand),
        };
        claim.map_or(Verdict::HoldsNothing, Verdict::Claims)
    }

    /// Grows whenever rules might leave the demand nodes to reserve. A gang may also lack only
    /// those that others have reserved.
    fn rules_version(&self, demand: &Demand) -> Option<u64> {
        let prospects = if demand.is_gang() { self.waiting.prospects } else { 0 };
        Some(self.rules.as_ref()?.last_change(demand)? + prospects)
    }

    fn yielding_to(&self, pick: Pick, demand: &Demand) -> Tickets {
        self.reservations.yielding_to((self.order, self.ledger), pick, demand, false)
    }

    fn claim_nodes(&mut self, pick: Pick, lane: LaneKey, demand: &Demand) -> Option<Claim> {
        let mut ousts = self.yielding_to(pick, demand);
        ousts.retain(|t| {
            self.reservations.with_ticket(*t).is_some_and(|r| r.purpose == Purpose::Nodes)
        });
        let is_holder = self.reservations.ordinary().any(|held| held.demand.id() == demand.id());
        let mut full = false;
        if !is_holder && !demand.is_pinned() {
            let staying =
                || self.reservations.ordinary().filter(|held| !ousts.contains(&held.ticket));
            let is_ahead =
                |held: &Reservation| held.contested || (demand.is_gang() && held.demand.is_gang());
            let must_wait = staying().any(|held| is_ahead(held) && self.could_use(demand, held));
            let no_place_left = staying().count() >= RESERVATIONS_MAX;
            if must_wait || !self.reservations.admit_contender() || no_place_left {
                must_wait.then(|| self.contest(demand));
                return None;
            }
            full = self.reservations.ordinary().count() >= RESERVATIONS_MAX;
        }
        let passes = |ticket| demand.is_pinned() || ousts.contains(&ticket);
        let allowance = self.allowance(pick, demand);
        let plan = match self.plan(lane, demand, (&passes, allowance.as_ref())) {
            Err(NoPlan::OverQuota) => return self.claim_quota_in_a_pool((pick, lane), demand),
            plan => plan.ok()?,
        };
        if !is_holder && !demand.is_pinned() && plan.start.is_none() && !self.can_afford(demand) {
            return None;
        }
        let is_in_the_way = |ticket: &Ticket| {
            self.reservations.with_ticket(*ticket).is_some_and(|held| {
                let is_rival = !is_holder && demand.is_gang() && held.demand.is_gang();
                plan.seats.iter().any(|(.., slot)| held.nodes.binary_search(slot).is_ok())
                    || (is_rival && self.could_use(demand, held))
            })
        };
        let mut ousted: Tickets = ousts.iter().copied().filter(is_in_the_way).collect();
        if full && ousted.is_empty() {
            ousted.extend(ousts.last().copied());
        }
        let (purpose, accounts) = match demand.is_pinned() {
            true => (Purpose::Pinned, Vec::new()),
            false => (Purpose::Nodes, self.order.apps[pick.app].payer.accounts.clone()),
        };
        let has_lapsed = self.order.lanes[lane].lapsed.is_some() && !is_holder;
        (plan.has_moved_on || !has_lapsed).then(|| Claim {
            purpose,
            need: plan.charge(demand, self.index),
            plan,
            accounts,
            ousts: ousted,
        })
    }

    fn allowance(&mut self, pick: Pick, demand: &Demand) -> Option<Allowance> {
        let payer = Some(&self.order.apps[pick.app].payer).filter(|payer| payer.is_pooled)?;
        let yielding =
            self.reservations.yielding_to((self.order, self.ledger), pick, demand, false);
        let ticket = self.reservations.get(demand.id()).map_or(Ticket::MAX, |own| own.ticket);
        let standing =
            Standing { ticket, overrides: &|held| yielding.contains(&held), ..Standing::NONE };
        let left = payer
            .accounts
            .iter()
            .fold(Quota::new(), |left, it| self.ledger.left_in_pools(it, standing, left));
        Some(Allowance { left, ..Allowance::default() })
    }

    /// Gathers quota where the demand has begun to, or else where it lacks the least. Otherwise smaller
    /// work could keep every pool's quota busy for ever.
    fn claim_quota_in_a_pool(
        &mut self,
        (pick, lane): (Pick, LaneKey),
        demand: &Demand,
    ) -> Option<Claim> {
        let accounts = self.order.apps[pick.app].payer.accounts.clone();
        let held = self.reservations.get(demand.id()).map(|own| own.need.clone());
        let options =
            self.waiting.pools.destinations(self.index, demand).into_iter().filter_map(|it| {
                let could_ever = accounts
                    .iter()
                    .all(|account| account.cap.max.admits(&Resources::new(), &it.charge));
                let lacks = |account: &Arc<Account>| {
                    shortfall(&self.ledger.used(account).resources, &it.charge, |name| {
                        account.cap.max.get(name)
                    })
                };
                let missing: f64 = accounts.iter().map(lacks).sum();
                (could_ever && missing > 0.0)
                    .then(|| (held.as_ref() != Some(&it.charge), missing.to_bits(), it.charge))
            });
        let (.., need) = options.min_by_key(|(is_new, missing, _)| (*is_new, *missing))?;
        let limiting = accounts
            .into_iter()
            .filter(|it| it.cap.max.pooled().any(|(name, _)| need.get(name) > 0))
            .collect();
        self.claim_quota((pick, lane), demand, need, limiting)
    }

    /// Whether one more reservation may idle room without knowing for how long.
    fn can_afford(&self, demand: &Demand) -> bool {
        let blind = self.reservations.ordinary().filter(|held| held.start.is_none());
        let need = blind.fold(demand.total().clone(), |sum, held| sum.plus(held.demand.total()));
        self.reservations.patience.may_begin(self.now)
            || need.share_of(&self.index.total) <= NEGLIGIBLE
    }

    fn claim_quota(
        &mut self,
        (pick, lane): (Pick, LaneKey),
        demand: &Demand,
        need: Resources,
        accounts: Vec<Arc<Account>>,
    ) -> Option<Claim> {
        let (charge, gated) = self.order.apps[pick.app].bill(&need);
        let slot_only = Charge { slots: charge.slots, ..Default::default() };
        let could_ever = |account: &Arc<Account>| {
            account.cap.admits(self.ledger.used(account), &slot_only, gated)
                && account.cap.max.admits(&Default::default(), &charge.resources)
        };
        if !accounts.iter().all(could_ever) {
            return None;
        }
        let others = self.reservations.on_accounts(self.ledger, &accounts);
        let others =
            others.filter(|held| held.purpose == Purpose::Quota && held.demand.id() != demand.id());
        let ousts: Tickets = others.map(|held| held.ticket).collect();
        if !ousts.is_empty() {
            let yielding = self.yielding_to(pick, demand);
            if !ousts.iter().all(|ticket| yielding.contains(ticket)) {
                return None;
            }
        }
        let has_freed = |lapsed: Time| {
            let queues =
                accounts.iter().filter_map(|account| self.order.queue_at(&account.cap.queue));
            queues.map(|queue| queue.freed).any(|freed| freed > lapsed)
        };
        if !self.order.lanes[lane].lapsed.is_none_or(has_freed) {
            return None;
        }
        // Quota is not gathered for what no nodes could hold.
        let own = self.reservations.get(demand.id()).filter(|own| own.purpose == Purpose::Quota);
        if own
            .and_then(|own| own.planned)
            .is_none_or(|planned| planned.layout != self.waiting.layout)
        {
            self.plan(lane, demand, (&|_| true, None)).ok()?;
        }
        let plan =
            Plan { seats: Vec::new(), start: Some(Time::ZERO), missing: 0.0, has_moved_on: true };
        Some(Claim { purpose: Purpose::Quota, plan, need, accounts, ousts })
    }

    fn plan(
        &mut self,
        lane: LaneKey,
        demand: &Demand,
        (passes, allowance): (&(dyn Fn(Ticket) -> bool + Sync), Option<&Allowance>),
    ) -> Result<Plan, NoPlan> {
        let guard = &Guard::pin();
        if let Some(own) = self.reservations.get_mut(demand.id()) {
            own.find_seats(self.index, guard);
        }
        let own = self.reservations.get(demand.id());
        let request = Request {
            demand,
            current: own.map_or(&[], |own| &own.seats),
            passes: &|ticket| own.is_some_and(|own| own.ticket == ticket) || passes(ticket),
            lapsed: own.map_or(self.order.lanes[lane].lapsed, |own| own.lapsed),
            freed: &self.waiting.freed[self.waiting.freed.len().saturating_sub(RESERVATIONS_MAX)..],
            timed: self.waiting.timed,
            allowance,
            visited: &self.waiting.visited,
            workers: self.workers,
            stays_if_before: if demand.is_pinned() {
                Time::ZERO
            } else {
                self.reservations.patience.stays_if_before(self.now)
            },
            partial: demand.is_gang() && self.waiting.nodes_expected_until.is_some(),
        };
        // With one node to choose from, it waits there for whatever is in its way, or evicts it.
        let rules = self.rules.as_deref_mut().filter(|_| !demand.is_pinned());
        let plan = plan_reservation(self.index, rules, &request);
        match plan {
            Ok(_) => {}
            Err(NoPlan::OverQuota) => self.reservations.excuse_contender(),
            Err(NoPlan::Hopeless) => self.order.lanes[lane].hopeless_in = Some(self.waiting.layout),
            Err(NoPlan::Stuck) => {
                self.order.lanes[lane].stuck_at =
                    Some((self.now, self.reservations.patience.span()));
                self.reservations.write_off(demand.id(), self.now);
                self.reservations.excuse_contender();
            }
            Err(NoPlan::Contested) => self.contest(demand),
            Err(NoPlan::RuledOut) => {
                self.order.lanes[lane].ruled_out_at = self.rules_version(demand);
                self.rules.iter_mut().for_each(|rules| rules.await_change(demand));
                self.reservations.excuse_contender();
            }
        }
        plan
    }

    fn could_use(&self, demand: &Demand, held: &Reservation) -> bool {
        let groups = demand.groups();
        let mut nodes = held.nodes.iter().map(|slot| self.index.view(*slot).spec);
        nodes.any(|node| groups.iter().any(|(shape, _)| could_hold(node, shape)))
    }

    fn contest(&mut self, demand: &Demand) {
        let wanted = self.reservations.ordinary().filter(|held| self.could_use(demand, held));
        for id in Vec::from_iter(wanted.map(|held| held.demand.id())) {
            self.reservations.get_mut(id).expect("just seen").contested = true;
        }
    }
}

//! One demand's plan to preempt, as far as it can be made without changing a record.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{
    Eviction, Outlook, Preemption, Preemptions, Rights, SPARE_OFFERS, STOP_WITHIN, Search,
};
use crate::cluster::rules::RuleCounts;
use crate::cluster::{Destination, Index, PoolMap, Slot};
use crate::demand::Demand;
use crate::limits::Ledger;
use crate::model::{Config, Ticket, Time};
use crate::order::{Order, Pick, QueueKey};
use crate::reserving::{Claim, Plan, Purpose, Reservation, Reservations};
use crate::state::{Account, Charge};
use crate::sync::Guard;
use crate::workers::Workers;

/// What searches for victims read, and the books that they keep.
pub(crate) struct Preemptor<'a> {
    pub books: &'a mut Preemptions,
    pub order: &'a mut Order,
    pub rules: &'a mut RuleCounts,
    pub reservations: &'a Reservations,
    pub ledger: &'a Ledger,
    pub index: &'a Index,
    pub pools: &'a PoolMap,
    pub config: &'a Config,
    pub workers: &'a Workers,
    /// That of the cluster, as [`Waiting`](crate::waiting::Waiting) counts it.
    pub layout: u64,
    pub now: Time,
}

/// What the round must do for a demand: hold its room first, and then evict.
pub(crate) struct Decision {
    pub claim: Claim,
    pub eviction: Eviction,
    /// The nodes whose reservations change.
    pub nodes: BTreeSet<Slot>,
}

impl Preemptor<'_> {
    /// The cluster once the evictions under way, and those that wait for consent, are over.
    pub fn outlook(&self) -> Outlook {
        let (mut outlook, Preemptions { leaving, vetting, .. }) =
            (Outlook::default(), &*self.books);
        let (guard, mut nodes) = (&Guard::pin(), BTreeSet::new());
        let leaving = leaving.values().filter(|leaver| leaver.frees_its_room(self.now, guard));
        for ask in leaving.map(|leaver| &leaver.ask).chain(vetting.victims()) {
            outlook.note_leaver(self.order, ask, guard);
            nodes.extend(ask.seat.load(guard).and_then(|seat| self.index.slot_of(&seat.node)));
        }
        for (node, tasks) in self.books.foreign_leaving.values() {
            let recent = tasks.iter().filter(|(_, since)| self.now < **since + STOP_WITHIN);
            outlook.note_foreign_leavers(node.id, recent.map(|(name, _)| name.clone()));
            nodes.extend(self.index.slot_of(node));
        }
        nodes.into_iter().for_each(|slot| outlook.note_node(self.index, slot, guard));
        outlook.exempt(vetting.spared());
        for held in self.reservations.with_purpose(Purpose::Preempting) {
            outlook.note_promise(self.order, held.app, &held.need);
        }
        outlook.now = self.now;
        outlook
    }

    /// The rule counts are prepared, if they judge the demand.
    pub fn decide(
        &mut self,
        pick: Pick,
        demand: &Demand,
        outlook: &mut Outlook,
    ) -> Option<Decision> {
        let found = self
            .destinations(pick, demand)
            .iter()
            .find_map(|it| self.search(pick, (demand, it), outlook));
        let leaf = &self.order.queues[self.order.apps[pick.app].queue].queue.path;
        outlook
            .take_protection()
            .filter(|_| found.is_none())
            .into_iter()
            .for_each(|until| self.books.await_protection(leaf, until));
        let (Preemption { seats, victims, short }, respects) = found?;
        let own = self.reservations.get(demand.id());
        let accounts = self.order.apps[pick.app].payer.accounts.clone();
        let mut nodes: BTreeSet<_> = seats.iter().map(|(.., slot)| *slot).collect();
        // An older holder would take the freed quota first.
        let is_ahead = |held: &Reservation| {
            own.is_none_or(|own| held.ticket < own.ticket)
                && accounts.iter().any(|account| held.accounts.iter().any(|it| it.id == account.id))
        };
        let ousted = yielders(self.reservations, self.ledger, &accounts).filter(|held| {
            held.demand.id() != demand.id()
                && !respects.contains(&held.ticket)
                && (is_ahead(held) || held.nodes.iter().any(|slot| nodes.contains(slot)))
        });
        let ousted: Vec<_> = ousted.collect();
        nodes.extend(ousted.iter().copied().chain(own).flat_map(|held| &held.nodes));
        let ousts = ousted.iter().map(|held| held.ticket).collect();

        let plan = Plan { seats, start: None, missing: 0.0, has_moved_on: true };
        let path = |leaf: QueueKey| self.order.queues[leaf].queue.path.clone();
        let home = self.order.apps[pick.app].queue;
        let others = victims.iter().filter(|victim| victim.leaf != home && !demand.is_pinned());
        let judged = victims.iter().filter_map(|victim| {
            let short = short.get(&victim.id())?;
            Some(victim.tasks.iter().map(|task| (task.ask.reference(), short.to_vec())))
        });
        let eviction = Eviction {
            by: Some(demand.lead().clone()),
            short: judged.flatten().collect(),
            cool_downs: others.map(|victim| (path(victim.leaf), path(home))).collect(),
            ..Eviction::of(&victims)
        };
        let claim = Claim {
            purpose: Purpose::Preempting,
            need: plan.charge(demand, self.index),
            plan,
            accounts,
            ousts,
        };
        Some(Decision { claim, eviction, nodes })
    }

    /// Where victims are sought: in the pools where it has a guarantee first, and then in the others.
    fn destinations(&self, pick: Pick, demand: &Demand) -> Vec<Destination> {
        let guaranteed = self.order.guaranteed_in_pools(pick.app).unwrap_or_default();
        let is_limited = self.order.apps[pick.app].payer.is_pooled;
        if !is_limited && guaranteed.is_empty() {
            return vec![Destination::anywhere(demand)];
        }
        let is_guaranteed = |it: &Destination| {
            guaranteed.iter().any(|(name, left)| (1..=left).contains(&it.charge.get(name)))
        };
        let (mut first, rest): (Vec<_>, Vec<_>) =
            self.pools.destinations(self.index, demand).into_iter().partition(is_guaranteed);
        first.extend(if is_limited { rest } else { vec![Destination::anywhere(demand)] });
        first
    }

    /// Returns the plan, and the reservations that could yield but are left alone.
    fn search(
        &mut self,
        pick: Pick,
        (demand, destination): (&Demand, &Destination),
        outlook: &mut Outlook,
    ) -> Option<(Preemption, Vec<Ticket>)> {
        let is_judged = self.rules.judges(demand);
        let (order, guard) = (&*self.order, &Guard::pin());
        let (entry, priority) = (&order.apps[pick.app], demand.priority());
        outlook.effort += 1;
        let slot = Charge { slots: entry.needs_slot.into(), ..Charge::default() };
        let mut accounts = entry.payer.accounts.iter();
        if !accounts.all(|account| account.cap.admits(account.used(guard), &slot, entry.gated)) {
            return None;
        }
        let own = self.reservations.get(demand.id()).map(|own| own.ticket);
        let pinned =
            self.reservations.with_purpose(Purpose::Pinned).take_while(|_| demand.is_pinned());
        let passed = yielders(self.reservations, self.ledger, &entry.payer.accounts)
            .chain(pinned.filter(|held| Some(held.ticket) > own));
        let passed: Vec<_> = passed.filter(|held| Some(held.ticket) != own).collect();
        let holders = passed.iter().copied().chain(self.reservations.get(demand.id()));
        let reserved = Vec::from_iter(holders.flat_map(|held| &held.nodes).copied());
        let passes: Vec<_> = passed.iter().map(|held| held.ticket).chain(own).collect();

        let asker = (pick.app, &destination.charge);
        let short_at = Search::scope((order, self.ledger, outlook), asker, &passes, guard);
        let rights = if demand.is_pinned() {
            short_at.is_none().then(|| Rights::of_pinned(order, priority))?
        } else {
            let path = |leaf: QueueKey| order.queues[leaf].queue.path.clone();
            let cool_downs = &self.books.cool_downs;
            let is_spared = |leaf| {
                !cool_downs.is_empty() && cool_downs.contains_key(&(path(entry.queue), path(leaf)))
            };
            let asker = (pick.app, priority, &destination.charge);
            Rights::of_demand((order, outlook), asker, short_at, is_spared)?
        };
        outlook.effort += rights.leaves().count();
        self.books.next_node = (self.books.next_node + SPARE_OFFERS) % self.index.len().max(1);
        let search = Search {
            order,
            index: self.index,
            ledger: self.ledger,
            workers: self.workers,
            app: pick.app,
            demand,
            destination,
            rights: &rights,
            passes: &passes,
            reserved: &reserved,
            respects: &[],
            first_node: self.books.next_node,
        };
        let plan = search.run(outlook, is_judged.then_some(&mut *self.rules))?;
        if !plan.victims.is_empty() || demand.is_pinned() {
            return Some((plan, Vec::new()));
        }
        // Evicting nobody, it is no preemptor to a holder whose work it could not have evicted.
        let yielding = self.reservations.yielding_to((order, self.ledger), pick, demand, false);
        let stands = |held: &&&Reservation| {
            !yielding.contains(&held.ticket)
                && !rights.reach(order, held.app, held.demand.priority())
        };
        let respects: Vec<_> = passed.iter().filter(stands).map(|held| held.ticket).collect();
        let plan = match respects.is_empty() {
            true => plan,
            false => Search { respects: &respects, ..search }
                .run(outlook, is_judged.then_some(&mut *self.rules))?,
        };
        Some((plan, respects))
    }
}

/// The reservations that can yield, and that hold nodes or quota on these accounts.
fn yielders<'a>(
    reservations: &'a Reservations,
    ledger: &'a Ledger,
    accounts: &'a [Arc<Account>],
) -> impl Iterator<Item = &'a Reservation> {
    let for_quota =
        reservations.on_accounts(ledger, accounts).filter(|it| it.purpose == Purpose::Quota);
    reservations.ordinary().chain(for_quota)
}

//! Seats a plan's members, each on the node whose victims cost least.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use foldhash::HashSet;

use super::cover::Short;
use super::evictable::Amounts;
use super::plan::PartialPlan;
use super::rule_check::{RuleCheck, Verdict};
use super::site::{Member, Site};
use super::victim::{VictimRank, Worth};
use super::{Search, Victim};
use crate::cluster::Slot;
use crate::model::{Shape, Want, could_hold};
use crate::placing::Cell;
use crate::sync::Guard;

/// Once this many more nodes than members offer ordinary victims, the rest are not looked at.
pub(crate) const SPARE_OFFERS: usize = 32;

/// Nor are they once there are just enough, after this many nodes for each member.
const NODES_SAMPLED: usize = 128;
/// The first bound, for offers of any victims.
const SPARE_OFFERS_MAX: usize = 8 * SPARE_OFFERS;

/// From this many nodes on, their offers are worked out in parallel.
const NODES_WORTH_SHARING: usize = 4;

/// What one more seat on a node costs. Smaller is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Price {
    /// Of its most valuable victim: whether it is from the demand's own leaf, and what it is.
    worst: Option<(bool, Worth, i32)>,
    tasks: usize,
    oldest: Option<VictimRank>,
    joined: u32,
}

/// A price, its victims, and the resources in which their queues keep their guarantees.
type Offer = (Price, Vec<Arc<Victim>>, Vec<Short>);

impl<'a> PartialPlan<'a, '_> {
    pub fn seat_cell(&mut self, &Cell { shape, ref asks, domain }: &'a Cell<'a>) -> Option<()> {
        let is_inside = |slot: &Slot| domain.is_none_or(|domain| domain.has(*slot));
        let Search { index, passes, reserved, respects, first_node, destination, .. } =
            *self.search;
        let pinned = shape.required_node().map(|name| index.slot_named(name));
        let want = Want { overrides: passes, ..Want::plain(shape) };
        let member = (&asks[0], shape);
        if self.rules.as_ref().is_some_and(|rules| rules.is_hopeless(member)) {
            self.outlook.effort += index.len();
            return None;
        }
        let is_plain = self.rules.is_none() && destination.is_anywhere() && domain.is_none();
        let wanted = match is_plain {
            // Rules and pools may refuse any number of the nodes that have room.
            false => index.len() + 1,
            true => asks.len() + self.sites.len() + respects.len(),
        };
        let mut first = match (pinned, domain) {
            (Some(slot), _) => vec![slot?],
            (_, Some(domain)) => domain.slots().to_vec(),
            _ => self.outlook.roomy_nodes(index, (want, reserved), wanted),
        };
        first.extend(self.sites.keys());
        first.retain(|slot| {
            is_inside(slot) && destination.admits(shape, &index.view(*slot).spec.pools)
        });

        let mut waiting = asks.iter().peekable();
        for &slot in &first {
            while waiting.peek().is_some()
                && self.site(slot).is_some_and(|site| site.takes(shape))
                && RuleCheck::verdict(&mut self.rules.as_mut(), member, index.view(slot), &[])
                    == Verdict::Allowed
            {
                self.seat(slot, (waiting.next()?, shape));
            }
        }
        if waiting.peek().is_none() {
            return Some(());
        }
        let has_victims =
            pinned.is_none() && domain.is_none() && self.search.rights.leaves().next().is_some();
        let all = if has_victims {
            self.outlook.nodes_for(index, shape, self.search.rights)
        } else {
            Arc::default()
        };
        let others = all.len();
        let (mut next, mut seen) = (0..first.len() + others, HashSet::default());
        let least = Worth::least(!self.search.rights.reach_unguaranteed(self.search.order));
        let (mut offers, mut unseated) = (BinaryHeap::new(), waiting.len());
        while waiting.peek().is_some() {
            let (mut ordinary, sample_end) = (0, next.start + NODES_SAMPLED * waiting.len());
            while ordinary < waiting.len() + SPARE_OFFERS * usize::from(next.start < sample_end)
                && offers.len() < waiting.len() + SPARE_OFFERS_MAX
            {
                // Each node makes at most one offer, so no more are asked than are needed.
                let wanted = (SPARE_OFFERS + waiting.len() - ordinary)
                    .min(SPARE_OFFERS_MAX + waiting.len() - offers.len());

                let other = |at: usize| all[(first_node + at - first.len()) % others];
                let slots = next
                    .by_ref()
                    .take(NODES_SAMPLED.max(wanted))
                    .map(|at| first.get(at).copied().unwrap_or_else(|| other(at)));
                let guard = &Guard::pin();
                let slots =
                    slots.filter(|slot| self.may_offer(*slot, shape, guard) && seen.insert(*slot));
                let slots = Vec::from_iter(slots.take(wanted));
                if slots.is_empty() && next.is_empty() {
                    break;
                }
                for (price, slot) in self.prices(slots, member) {
                    ordinary += usize::from(price.worst.is_none_or(|w| w.1 <= least));
                    offers.push(Reverse((price, slot)));
                }
            }
            if offers.is_empty() {
                if is_plain
                    && self.sites.is_empty()
                    && 2 * others > index.len()
                    && index.narrowed(shape).is_none()
                {
                    self.outlook.note_sifted((shape, self.search.rights), seen.drain());
                }
                // A spread may now allow nodes that it refused before the last members were seated.
                let has_advanced = std::mem::replace(&mut unseated, waiting.len()) > waiting.len();
                (has_advanced && self.rules.is_some()).then_some(())?;
                (next, seen) = (0..first.len() + others, HashSet::default());
            }
            while waiting.peek().is_some()
                && let Some(Reverse((quoted, slot))) = offers.pop()
            {
                // Evictions since the quote may have used up a guarantee's surplus.
                let Some((price, victims, short)) = self.offer_now(slot, member) else { continue };
                if price > quoted {
                    offers.push(Reverse((price, slot)));
                    continue;
                }
                let freed = victims.iter().flat_map(|victim| &victim.tasks);
                let mut changed: Vec<_> = freed.filter_map(|t| index.slot_of(&t.node)).collect();
                changed.push(slot);
                changed.sort_unstable();
                changed.dedup();
                offers.extend(
                    changed
                        .into_iter()
                        .filter(is_inside)
                        .map(|slot| Reverse((Price::default(), slot))),
                );
                victims
                    .into_iter()
                    .zip(short)
                    .try_for_each(|(victim, short)| self.evict(victim, &short))?;
                self.seat(slot, (waiting.next()?, shape));
            }
        }
        Some(())
    }

    /// `false` if even all that may be evicted on a node would not make room.
    #[inline]
    fn may_offer(&mut self, slot: Slot, shape: &Shape, guard: &Guard) -> bool {
        let Search { order, index, rights, passes, destination, .. } = *self.search;
        self.outlook.effort += 1;
        if !destination.admits(shape, &index.view(slot).spec.pools) {
            return false;
        }
        let (capacity, room) = (&index.view(slot).spec.capacity, self.outlook.room(index, slot));
        let kept = || room.holds().iter().filter(|hold| !passes.contains(&hold.ticket));
        let missing: Amounts = std::array::from_fn(|i| {
            let taken = kept()
                .fold(room.used.inline()[i], |sum, hold| sum.saturating_add(hold.need.inline()[i]));
            let wanted = shape.request.inline()[i];
            if wanted > 0 { taken.saturating_add(wanted - capacity.inline()[i]) } else { 0 }
        });
        // Those amounts leave out what a plan has done, and what a hold expects to leave.
        self.sites.contains_key(&slot)
            || kept().any(|hold| hold.start.is_some())
            || self.outlook.evictable.may_free(
                (order, index, rights),
                slot,
                (&shape.request, missing),
                guard,
            )
    }

    /// What each of these nodes asks. Rules are tried out on the one set of counts, so in turn.
    fn prices(&mut self, slots: Vec<Slot>, member: Member<'_>) -> Vec<(Price, Slot)> {
        let workers = self.search.workers;
        if self.rules.is_some() || slots.len() < NODES_WORTH_SHARING || !workers.are_at_hand() {
            let quote = |slot| Some((self.offer_now(slot, member)?.0, slot));
            return slots.into_iter().filter_map(quote).collect();
        }
        let quotes = workers.map(true, slots, |slot| {
            let mut effort = 0;
            let offer = self.offer((slot, member), None, &mut effort);
            (offer.map(|(price, ..)| (price, slot)), effort)
        });
        self.outlook.effort += quotes.iter().map(|(_, effort)| effort).sum::<usize>();
        quotes.into_iter().filter_map(|(quote, _)| quote).collect()
    }

    fn offer_now(&mut self, slot: Slot, member: Member<'_>) -> Option<Offer> {
        let (mut rules, mut effort) = (self.rules.take(), 0);
        let offer = self.offer((slot, member), rules.as_mut(), &mut effort);
        (self.rules, self.outlook.effort) = (rules, self.outlook.effort + effort);
        offer
    }

    /// The victims that make room for one more member on a node.
    fn offer(
        &self,
        (slot, member @ (_, shape)): (Slot, Member<'_>),
        mut rules: Option<&mut RuleCheck<'a, '_>>,
        effort: &mut usize,
    ) -> Option<Offer> {
        let (&Search { order, index, rights, destination, .. }, guard) =
            (self.search, &Guard::pin());
        let node = index.view(slot).spec;
        let site = (could_hold(node, shape) && destination.admits(shape, &node.pools))
            .then(|| self.site(slot))??;
        let verdict = Some(RuleCheck::verdict(&mut rules, member, site.view, &[]))
            .filter(|it| *it != Verdict::Hopeless)?;
        let (mut victims, mut short) = (Vec::new(), Vec::new());
        if verdict == Verdict::Obstructed || !site.takes(shape) {
            let is_exposed = |app, priority| rights.reach(order, app, priority);
            *effort += 1 + site.view.node.record.load(guard).pins;
            let mut pool = self.outlook.victims_on((order, index), slot, is_exposed, guard);
            pool.retain(|victim| !self.taken.contains(&victim.id()));
            pool.sort_by_key(|victim| rights.is_home(victim.leaf));
            (victims, short) =
                self.clear(site.clone(), &mut rules, member, &pool).or_else(|| {
                    // Small victims may have used up a surplus that one large victim would fit in.
                    let lacking = *site.lacking(shape).first()?;
                    pool.sort_by_key(|victim| Reverse(victim.total.get(lacking)));
                    self.clear(site.clone(), &mut rules, member, &pool)
                })?;
        }
        let worth = |v: &Arc<Victim>| (rights.is_home(v.leaf), v.rank.worth, v.rank.priority);
        let price = Price {
            worst: victims.iter().map(worth).max(),
            tasks: victims.iter().map(|victim| victim.tasks.len()).sum(),
            oldest: victims.iter().map(|victim| victim.rank).max(),
            joined: site.view.joined,
        };
        Some((price, victims, short))
    }

    /// Takes victims in the order given until the member fits, and puts back those not needed.
    fn clear(
        &self,
        mut site: Site<'a>,
        rules: &mut Option<&mut RuleCheck<'a, '_>>,
        member @ (_, shape): Member<'_>,
        pool: &[Arc<Victim>],
    ) -> Option<(Vec<Arc<Victim>>, Vec<Short>)> {
        let Search { order, rights, .. } = *self.search;
        let (mut losses, mut victims) = (self.losses.clone(), Vec::new());
        let (mut lacking, mut verdict) =
            (site.lacking(shape), RuleCheck::verdict(rules, member, site.view, &[]));
        let (lacked, mut shorts) = (lacking.clone(), Vec::new());
        for victim in pool {
            let obstructs = verdict == Verdict::Obstructed
                && rules.as_ref().is_some_and(|it| it.is_obstructed_by(member, victim));
            let helps = obstructs || victim.holds_any(|name| lacking.contains(&name));
            let allowed =
                helps.then(|| rights.allow((order, self.outlook), (&losses, &lacked), victim));
            let Some(short) = allowed.flatten() else { continue };
            victims.push(Arc::clone(victim));
            // The member's affinity may need this very task.
            let after = RuleCheck::verdict(rules, member, site.view, &victims);
            if after != Verdict::Hopeless && site.evict(victim) {
                rights.count(&mut losses, victim, &short);
                shorts.push(short);
                (lacking, verdict) = (site.lacking(shape), after);
            } else {
                victims.pop();
            }
        }
        (site.takes(shape) && verdict == Verdict::Allowed).then_some(())?;
        for at in (0..victims.len()).rev() {
            let mut spared = site.clone();
            let victim = victims.remove(at);
            spared.spare(&victim);
            match spared.takes(shape)
                && RuleCheck::verdict(rules, member, site.view, &victims) == Verdict::Allowed
            {
                true => {
                    site = spared;
                    shorts.remove(at);
                }
                false => victims.insert(at, victim),
            }
        }
        Some((victims, shorts))
    }
}

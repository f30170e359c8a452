//! A plan in the making: its victims, its seats, and the limits that it has to get under.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use foldhash::HashSet;

use super::cover::Short;
use super::rights::Losses;
use super::rule_check::RuleCheck;
use super::site::{Member, Site};
use super::{Outlook, Preemption, Search, Victim};
use crate::cluster::Slot;
use crate::model::Resources;
use crate::placing::Zoning;
use crate::state::Account;
use crate::sync::Guard;

pub(super) struct PartialPlan<'a, 'o> {
    pub search: &'a Search<'a>,
    zoning: &'a Zoning,
    pub outlook: &'o mut Outlook,
    /// Only if rules judge the demand.
    pub rules: Option<RuleCheck<'a, 'o>>,
    pub sites: BTreeMap<Slot, Site<'a>>,
    victims: Vec<Arc<Victim>>,
    pub taken: HashSet<u64>,
    pub losses: Losses,
    /// Each limit, with what will be used or promised under it besides the demand.
    limits: Vec<(&'a Account, Resources)>,
}

impl<'a, 'o> PartialPlan<'a, 'o> {
    pub fn new(
        (search, zoning): (&'a Search<'a>, &'a Zoning),
        outlook: &'o mut Outlook,
        rules: Option<RuleCheck<'a, 'o>>,
        limits: Vec<(&'a Account, Resources)>,
    ) -> Self {
        let (sites, victims, taken, losses) = Default::default();
        Self { search, zoning, outlook, rules, sites, victims, taken, losses, limits }
    }

    pub fn finish(self) -> Preemption {
        let seats = self.sites.iter().flat_map(|(slot, site)| {
            site.members.iter().map(|(ask, shape)| ((*ask).clone(), Arc::clone(shape), *slot))
        });
        Preemption { seats: seats.collect(), victims: self.victims, short: self.losses.by_victim }
    }

    /// Adds victims from any node until the demand is within every limit.
    pub fn relieve_limits(&mut self) -> Option<()> {
        let (&Search { order, rights, .. }, guard) = (self.search, &Guard::pin());
        if self.is_within_limits() {
            return Some(());
        }
        // The next victim of each leaf, with its position in the leaf's stock.
        let mut heads = BinaryHeap::new();
        let head = |outlook: &mut Outlook, leaf, below: usize| {
            let stock = outlook.stock(order, leaf, guard);
            let at = below.min(stock.len()).checked_sub(1)?;
            Some(Reverse((rights.is_home(leaf), stock[at].rank, leaf, at)))
        };
        heads.extend(rights.leaves().filter_map(|leaf| head(self.outlook, leaf, usize::MAX)));
        while !self.is_within_limits() {
            let Reverse((.., leaf, at)) = heads.pop()?;
            self.outlook.effort += 1;
            let victim = self.outlook.stock(order, leaf, guard).get(at).cloned();
            heads.extend(head(self.outlook, leaf, at));
            if let Some(victim) = victim.filter(|victim| victim.is_running())
                && !self.taken.contains(&victim.id())
                && let lacking = self.over_limits_of(&victim)
                && victim.holds_any(|name| lacking.contains(&name))
                && let Some(short) =
                    rights.allow((order, self.outlook), (&self.losses, &lacking), &victim)
                && self.is_allowed_without(Some(&victim))
            {
                self.evict(victim, &short)?;
            }
        }
        Some(())
    }

    /// Whether the rules allow the seated plan, with one `more` victim.
    pub fn is_allowed_without(&mut self, more: Option<&Arc<Victim>>) -> bool {
        let victims = self.victims.iter().filter(|it| self.taken.contains(&it.id())).chain(more);
        self.rules.as_mut().is_none_or(|rules| rules.allows(self.sites.values(), victims))
    }

    fn is_within_limits(&self) -> bool {
        let total = &self.search.destination.charge;
        self.limits.iter().all(|(account, used)| account.cap.max.admits(used, total))
    }

    /// The resources in which the demand would pass a limit that the victim is under.
    fn over_limits_of(&self, victim: &Victim) -> Vec<&'a str> {
        let (payer, total) =
            (&self.search.order.apps[victim.app].payer, &self.search.destination.charge);
        let is_over = |(name, more): &(&str, i64)| {
            let mut limits = self.limits.iter().filter(|(account, _)| payer.has(account));
            limits.any(|(it, used)| {
                it.cap.max.get(name).is_some_and(|max| *more > max - used.get(name))
            })
        };
        total.iter().filter(is_over).map(|(name, _)| name).collect()
    }

    /// Puts back every victim that the demand can do without, moving members where that helps.
    pub fn trim(&mut self) {
        let Search { index, rights, demand, .. } = *self.search;
        let mut victims = self.victims.clone();
        victims.sort_by_key(|victim| Reverse((rights.is_home(victim.leaf), victim.rank)));
        let groups = demand.groups();
        let has_a_seat = |site: &Site<'_>| groups.iter().any(|(shape, _)| site.takes(shape));
        let roomy =
            self.sites.iter().filter(|(slot, site)| has_a_seat(site) && self.may_use(**slot));
        let mut roomy: Vec<_> = roomy.map(|(slot, _)| *slot).collect();
        victims.retain(|victim| {
            self.change_limits(victim, Resources::plus);
            let nodes: Vec<_> =
                victim.tasks.iter().filter_map(|t| index.slot_of(&t.node)).collect();
            let is_spared = self.is_within_limits() && self.spare(victim, &nodes, &roomy);
            match is_spared {
                true => roomy.extend(nodes.into_iter().filter(|slot| self.may_use(*slot))),
                false => self.change_limits(victim, Resources::minus),
            }
            !is_spared
        });
        victims.reverse();
        self.victims = victims;
    }

    /// Takes the victim out of the plan, if there is room for that and the rules allow it.
    fn spare(&mut self, victim: &Victim, nodes: &[Slot], roomy: &[Slot]) -> bool {
        let Some(mut changed) = self.reseat_beside(victim, nodes, roomy) else { return false };
        let mut swap = |sites: &mut BTreeMap<Slot, Site<'a>>| {
            for (slot, site) in &mut changed {
                std::mem::swap(site, sites.get_mut(slot).expect("only known sites change"));
            }
        };
        swap(&mut self.sites);
        self.taken.remove(&victim.id());
        let is_allowed = self.is_allowed_without(None);
        if !is_allowed {
            swap(&mut self.sites);
            self.taken.insert(victim.id());
        }
        is_allowed
    }

    /// The sites that change with the victim back on its nodes, if the members that it displaces fit on `roomy` ones.
    fn reseat_beside(
        &self,
        victim: &Victim,
        nodes: &[Slot],
        roomy: &[Slot],
    ) -> Option<BTreeMap<Slot, Site<'a>>> {
        let (mut changed, mut displaced) = (BTreeMap::new(), Vec::new());
        for slot in nodes {
            changed.entry(*slot).or_insert_with(|| {
                let mut site = self.sites[slot].clone();
                site.spare(victim);
                displaced.extend(site.displace());
                site
            });
        }
        for member in displaced {
            let takes = |slot: &&Slot| {
                self.zoning.admits(member.0, **slot)
                    && self.search.destination.admits(member.1, &self.sites[*slot].view.spec.pools)
                    && changed.get(*slot).unwrap_or(&self.sites[*slot]).takes(member.1)
            };
            let slot = roomy.iter().find(takes)?;
            changed.entry(*slot).or_insert_with(|| self.sites[slot].clone()).members.push(member);
        }
        Some(changed)
    }

    /// Fails if a node has changed under the plan. A mark then brings the demand back.
    pub fn evict(&mut self, victim: Arc<Victim>, short: &Short) -> Option<()> {
        let slots = victim.tasks.iter().map(|task| self.search.index.slot_of(&task.node));
        let mut slots = slots.collect::<Option<Vec<_>>>()?;
        slots.sort_unstable();
        slots.dedup();
        slots.into_iter().all(|slot| self.site_mut(slot).evict(&victim)).then_some(())?;
        self.search.rights.count(&mut self.losses, &victim, short);
        self.change_limits(&victim, Resources::minus);
        self.taken.insert(victim.id());
        self.rules.iter_mut().for_each(|rules| rules.evict(&victim));
        self.victims.push(victim);
        Some(())
    }

    fn change_limits(&mut self, victim: &Victim, by: fn(&Resources, &Resources) -> Resources) {
        let payer = &self.search.order.apps[victim.app].payer;
        let paid = self.limits.iter_mut().filter(|(account, _)| payer.has(account));
        paid.for_each(|(_, used)| *used = by(used, &victim.total));
    }

    pub fn seat(&mut self, slot: Slot, member: Member<'a>) {
        let view = self.search.index.view(slot);
        self.rules.iter_mut().for_each(|rules| rules.seat(member, view));
        self.site_mut(slot).members.push(member);
    }

    fn may_use(&self, slot: Slot) -> bool {
        let holds = self.outlook.room(self.search.index, slot).holds();
        !holds.iter().any(|hold| self.search.respects.contains(&hold.ticket))
    }

    /// A copy of the node as the plan has it, if members may go there.
    pub fn site(&self, slot: Slot) -> Option<Site<'a>> {
        let known = || self.sites.get(&slot).cloned().unwrap_or_else(|| self.untouched(slot));
        self.may_use(slot).then(known)
    }

    fn site_mut(&mut self, slot: Slot) -> &mut Site<'a> {
        let untouched = self.untouched(slot);
        self.sites.entry(slot).or_insert(untouched)
    }

    fn untouched(&self, slot: Slot) -> Site<'a> {
        let Search { index, passes, .. } = *self.search;
        Site::new(index.view(slot), self.outlook.room(index, slot).clone(), passes)
    }
}

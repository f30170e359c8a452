//! The domains in which a demand that cannot start should wait for room, or evict for it.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use super::parties::{Counted, Parties, Party};
use crate::cluster::{DomainId, DomainRef, DomainTree, Index, Slot};
use crate::demand::Demand;
use crate::model::{Shape, Time};
use crate::state::Ask;

/// So many of the cheapest are worked out in full.
const ZONINGS_MAX: usize = 8;

/// When a seat is free, and what it costs. Several have the latest time, and the sum of the costs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Price(pub Time, pub u64);

/// By ask id, the domain that it must lie in.
#[derive(Default)]
pub(crate) struct Zoning(HashMap<u64, DomainRef>);

/// Equal asks that must lie in the same domain, or in none.
pub(crate) struct Cell<'a> {
    pub shape: &'a Arc<Shape>,
    pub asks: Cow<'a, [Ask]>,
    pub domain: Option<&'a DomainRef>,
}

/// The seats that the cluster could give to so many asks like this one.
type Survey<'s> = &'s mut dyn FnMut(&Ask, &Arc<Shape>, usize) -> Vec<(Price, Slot)>;

/// The cheapest way to have all of a party's counted seats in one required domain.
#[derive(Default)]
struct Choice {
    price: Price,
    domain: DomainId,
    /// Slice by slice.
    nodes: Vec<DomainId>,
}

impl Zoning {
    pub fn admits(&self, ask: &Ask, slot: Slot) -> bool {
        self.0.get(&ask.id).is_none_or(|domain| domain.has(slot))
    }

    pub fn cells<'a>(&'a self, demand: &'a Demand) -> Vec<Cell<'a>> {
        let mut cells = Vec::new();
        for (shape, asks) in demand.groups() {
            if self.0.is_empty() {
                cells.push(Cell { shape, asks: asks.into(), domain: None });
                continue;
            }
            let domain = |ask: &Ask| self.0.get(&ask.id);
            let (mut asks, key) = (asks.to_vec(), |ask: &Ask| domain(ask).map(|it| it.1));
            asks.sort_by_key(key);
            let parts = asks.chunk_by(|a, b| key(a) == key(b));
            cells.extend(parts.map(|part| Cell {
                shape,
                asks: part.to_vec().into(),
                domain: domain(&part[0]),
            }));
        }
        cells
    }

    fn confine(&mut self, party: &Party<'_>, ask: &Ask, domain: DomainId) {
        if domain != DomainTree::CLUSTER {
            self.0.insert(ask.id, DomainRef(Arc::clone(&party.tree), domain));
        }
    }
}

/// The cheapest first. A demand of which no domain is required has one, which confines nothing.
pub(crate) fn zonings(demand: &Demand, index: &Index, survey: Survey<'_>) -> Vec<Zoning> {
    if !demand.has_topology() {
        return vec![Zoning::default()];
    }
    let Parties { whole, parties, .. } = Parties::of(demand, index);
    let (of_whole, of_parties) = (
        whole.as_ref().and_then(|it| priced(it, survey)),
        Vec::from_iter(parties.iter().map(|it| priced(it, survey))),
    );
    let outer = whole.as_ref().map_or(DomainTree::CLUSTER, |whole| whole.scope);
    // The gang's own domain is varied, or else that of its first party.
    let turns = match whole.as_ref().zip(of_whole) {
        Some((whole, (counted, offers))) => Vec::from_iter(
            choices((whole, &counted), outer, offers.iter()).into_iter().map(|it| (it.domain, 0)),
        ),
        None => Vec::from_iter((0..ZONINGS_MAX).map(|skipped| (outer, skipped))),
    };
    let zoning = |(outer, skipped): (DomainId, usize)| {
        let (mut zoning, mut taken, mut skipped) =
            (Zoning::default(), HashMap::<Slot, usize>::default(), skipped);
        for (party, offers) in parties.iter().zip(&of_parties) {
            let (tree, mut scope, mut slices) =
                (&party.tree, party.scope_within(outer), Vec::new());
            if let Some((counted, offers)) = offers {
                let mut spoken_for = taken.clone();
                let left = offers.iter().filter(|(_, node)| {
                    spoken_for
                        .get_mut(&tree.slot(*node))
                        .filter(|it| **it > 0)
                        .map(|it| *it -= 1)
                        .is_none()
                });
                let mut all = choices((party, counted), scope, left);
                if all.is_empty() {
                    // Members of different sizes may well share nodes.
                    all = choices((party, counted), scope, offers.iter());
                }
                let Choice { domain, nodes, .. } =
                    all.into_iter().nth(std::mem::take(&mut skipped))?;
                nodes.iter().for_each(|node| *taken.entry(tree.slot(*node)).or_default() += 1);
                scope = scope.max(domain);
                slices.extend(
                    counted
                        .seats
                        .iter()
                        .zip(nodes)
                        .filter_map(|(it, node)| Some(((*it)?.ask, node))),
                );
            }
            party.members.iter().for_each(|member| zoning.confine(party, member.ask, scope));
            for (ask, node) in
                party.members.iter().filter_map(|it| Some((it.ask, it.beside?))).chain(slices)
            {
                zoning.confine(party, ask, tree.above(node, party.depths.binding()).max(scope));
            }
        }
        (skipped == 0).then_some(zoning)
    };
    turns.into_iter().filter_map(zoning).take(ZONINGS_MAX).collect()
}

/// The cheapest first, given the offers in that order.
fn choices<'o>(
    (party, counted): (&Party<'_>, &Counted<'_>),
    scope: DomainId,
    offers: impl Iterator<Item = &'o (Price, DomainId)>,
) -> Vec<Choice> {
    let (tree, depths, wanted) = (&party.tree, party.depths, counted.seats.len());
    let (mut slices, mut domains) =
        (HashMap::<_, Vec<_>>::default(), HashMap::<_, Choice>::default());
    for &(price, node) in offers.filter(|(_, node)| tree.contains(scope, *node)) {
        let home = tree.above(node, depths.binding());
        let slice = slices.entry(home).or_default();
        slice.extend(tree.is_labelled(home).then_some((price, node)));
        if slice.len() == depths.slice_size {
            let domain = tree.above(node, depths.required);
            let choice =
                domains.entry(domain).or_insert_with(|| Choice { domain, ..Choice::default() });
            for (Price(free_at, cost), node) in slice.drain(..).take(wanted - choice.nodes.len()) {
                choice.price =
                    Price(choice.price.0.max(free_at), choice.price.1.saturating_add(cost));
                choice.nodes.push(node);
            }
        }
    }
    let mut whole = Vec::from_iter(domains.into_values().filter(|it| it.nodes.len() == wanted));
    whole.sort_unstable_by_key(|choice| (choice.price, choice.domain));
    whole
}

/// A party's counted seats and the nodes' offers for them, unless no domain is required of those.
fn priced<'a>(
    party: &Party<'a>,
    survey: Survey<'_>,
) -> Option<(Counted<'a>, Vec<(Price, DomainId)>)> {
    let counted = party.counted().filter(|_| party.depths.binding() > 0)?;
    let offers = survey(counted.like.ask, counted.like.shape, counted.seats.len()).into_iter();
    let mut offers = Vec::from_iter(offers.map(|(price, slot)| (price, party.tree.node(slot))));
    offers.sort_unstable();
    Some((counted, offers))
}

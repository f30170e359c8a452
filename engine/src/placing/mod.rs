//! Finds a node for every ask of a demand, or for none.

mod attempt;
mod sleepers;

use std::sync::Arc;

use attempt::Attempt;
pub(crate) use sleepers::Sleepers;

use crate::cluster::rules::{DOMAINS_TRIED_MAX, RuleCounts};
use crate::cluster::{Choice, Index, NodeView, Overlay, Slot, Trial};
use crate::commit::Placement;
use crate::demand::{Demand, Group};
use crate::model::{GangSpec, NodePolicy, Shape, Ticket, Time};
use crate::state::{Ask, Phase};
use crate::sync::Guard;

/// A gang of unlike members is a packing problem. After the policy's own choice has failed, this
/// many tight packings are tried, each with the group that last failed going first.
const REPACKINGS: usize = 3;

/// What a search reads and plans on. The rule counts is there, prepared, if it judges the demand.
pub(crate) type Books<'a> = (&'a mut Overlay, &'a mut Sleepers, Option<&'a mut RuleCounts>);

/// The reserved room that a demand may use besides what is open to all.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    /// The nodes that have such room. They are tried first.
    pub nodes: &'a [Slot],
    /// The node that each ask has reserved, by ask id and sorted.
    pub own: &'a [(u64, Slot)],
    pub ticket: Ticket,
    pub overrides: &'a [Ticket],
    /// Whether its estimate may borrow room.
    pub borrows: bool,
}

impl Access<'_> {
    pub const OPEN: Self =
        Self { nodes: &[], own: &[], ticket: Ticket::MAX, overrides: &[], borrows: false };
}

#[inline]
pub(crate) fn placement(
    index: &Index,
    (ask, shape): (Arc<Ask>, &Shape),
    Choice { slot, device }: Choice,
    ends: Time,
) -> Placement {
    let node = Arc::clone(&index.view(slot).node);
    Placement { ask, shape: shape.id, node, device, ends, ticket: Ticket::MAX }
}

/// The seats that a demand has reserved, as its asks' records have them.
pub(crate) struct OwnSeats {
    /// By ask id.
    pub seats: Vec<(u64, Slot)>,
    /// The same, each once.
    pub nodes: Vec<Slot>,
    pub ticket: Ticket,
}

impl OwnSeats {
    pub fn read(demand: &Demand, index: &Index, guard: &Guard) -> Self {
        let mut ticket = Ticket::MAX;
        let seat = |ask: &Arc<Ask>| {
            let seat = ask.seat.load(guard).filter(|_| ask.word.load().phase == Phase::Reserved)?;
            ticket = seat.ticket;
            Some((ask.id, index.slot_of(&seat.node)?))
        };
        let mut seats: Vec<_> =
            demand.groups().iter().flat_map(|(_, asks)| *asks).filter_map(seat).collect();
        seats.sort_unstable();
        let mut nodes: Vec<_> = seats.iter().map(|(_, slot)| *slot).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Self { seats, nodes, ticket }
    }

    pub fn access(&self) -> Access<'_> {
        Access { nodes: &self.nodes, own: &self.seats, ticket: self.ticket, ..Access::OPEN }
    }
}

/// Plans the whole demand on the overlay, or leaves the overlay as it was. The rule counts learns only
/// from the records, once there is a commit.
pub(crate) fn seat_all(
    (overlay, sleepers, rules): Books<'_>,
    demand: &Demand,
    access: Access<'_>,
    now: Time,
) -> Option<Vec<Placement>> {
    let is_ruled_out = |(shape, asks): &Group<'_>| {
        // Reserved nodes add at most what is free on them to the seats that are known of.
        let reserved =
            || access.nodes.iter().map(|slot| seats_at_most(overlay.index.view(*slot), shape));
        sleepers.rules_out(shape.id, asks.len())
            && sleepers.rules_out(shape.id, asks.len().saturating_sub(reserved().sum()))
    };
    if demand.groups().iter().any(is_ruled_out) {
        return None;
    }
    try_packings((overlay, sleepers, rules), (demand, access), now, |_, _, _| {})
}

fn seats_at_most(view: &NodeView, shape: &Shape) -> usize {
    let (capacity, used) = (&view.spec.capacity, &view.room.used);
    if !shape.request.fits(used, capacity) {
        return 0;
    }
    let each =
        shape.request.iter().map(|(name, amount)| (capacity.get(name) - used.get(name)) / amount);
    each.min().unwrap_or(0).min(GangSpec::MEMBERS_MAX as i64) as usize
}

/// `on_failure` sees each packing that fails, with the group that lacks room and how many of it fit.
pub(crate) fn try_packings(
    (overlay, sleepers, mut rules): Books<'_>,
    (demand, mut access): (&Demand, Access<'_>),
    now: Time,
    mut on_failure: impl FnMut((&Index, Option<&RuleCounts>), Group<'_>, usize),
) -> Option<Vec<Placement>> {
    let mut groups = demand.groups();
    let mut repackings = if groups.len() > 1 { REPACKINGS } else { 0 };
    let (mut policy, mut shunned) = (overlay.policy(), Vec::new());
    loop {
        let checkpoint = rules.as_ref().map(|rules| rules.checkpoint());
        let mut attempt = Attempt {
            overlay,
            sleepers,
            rules: rules.as_deref_mut(),
            access,
            policy,
            ends: demand.ends(now),
            shunned: &shunned,
            founded: None,
            seats: Vec::new(),
            trial: Trial::default(),
        };
        let failed = groups.iter().position(|group| !attempt.seat_group(*group));
        let Attempt { seats, trial, founded, .. } = attempt;
        if let Some(failed) = failed {
            let before: usize = groups[..failed].iter().map(|(_, asks)| asks.len()).sum();
            on_failure((&overlay.index, rules.as_deref()), groups[failed], seats.len() - before);
        }
        if let Some((rules, checkpoint)) = rules.as_deref_mut().zip(checkpoint) {
            rules.return_to(checkpoint);
            failed.inspect(|_| rules.await_change(demand));
        }
        let Some(failed) = failed else { return Some(seats) };
        overlay.take_back(trial);
        if let Some(node) = founded.filter(|_| shunned.len() + 1 < DOMAINS_TRIED_MAX) {
            shunned.push(node);
            continue;
        }
        match failed {
            _ if repackings == 0 => return None,
            0 if groups[0].0.has_affinity() => groups.rotate_left(1),
            0 => return None,
            _ => groups[..=failed].rotate_right(1),
        }
        (repackings, policy) = (repackings - 1, NodePolicy::BinPacking);
        shunned.clear();
        // Its nodes are still its own, but any member may have any of them.
        access.own = &[];
    }
}

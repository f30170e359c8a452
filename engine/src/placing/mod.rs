//! Finds a node for every ask of a demand, or for none.

mod attempt;
mod domains;
mod filter;
mod sleepers;

use attempt::Attempt;
pub(crate) use domains::{Cell, Price, Zoning, best_domain, zonings};
pub(crate) use filter::{Blocker, blocker};
pub(crate) use sleepers::Sleepers;

use crate::cluster::rules::DOMAINS_TRIED_MAX;
use crate::cluster::{Index, NodeView, Slot, WhatIf};
use crate::commit::Placement;
use crate::demand::{Demand, Group};
use crate::model::{Allowance, GangSpec, NodePolicy, Shape, Ticket, Time, Want};
use crate::state::{Ask, Phase};
use crate::sync::Guard;

/// A gang of unlike members is a packing problem. After the policy's own choice has failed, this
/// many tight packings are tried, each with the group that last failed going first.
const REPACKINGS: usize = 3;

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
    /// Only if a pool's limit or guarantee bears on it.
    pub allowance: Option<&'a Allowance>,
}

impl<'a> Access<'a> {
    pub const OPEN: Self = Self {
        nodes: &[],
        own: &[],
        ticket: Ticket::MAX,
        overrides: &[],
        borrows: false,
        allowance: None,
    };

    /// On one of its `nodes`, for an ask whose estimate `ends` then.
    fn want(self, shape: &'a Shape, ends: Time) -> Want<'a> {
        let ends = if self.borrows { ends } else { Time::NEVER };
        Want { shape, ends, ticket: self.ticket, overrides: self.overrides }
    }

    fn passes(self, held: Ticket) -> bool {
        held >= self.ticket || self.overrides.contains(&held)
    }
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
        let seat = |ask: &Ask| {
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

/// Plans the whole demand and keeps that, or leaves everything as it was.
pub(crate) fn seat_all(
    mut what_if: WhatIf<'_>,
    sleepers: &mut Sleepers,
    demand: &Demand,
    access: Access<'_>,
    now: Time,
) -> Option<Vec<Placement>> {
    let is_ruled_out = |(shape, asks): &Group<'_>| {
        // Reserved nodes add at most what is free on them to the seats that are known of.
        let reserved =
            access.nodes.iter().map(|slot| seats_at_most(what_if.nodes.index.view(*slot), shape));
        let mut sums = reserved.scan(0, |sum, seats| {
            *sum += seats;
            Some(*sum)
        });
        sleepers.rules_out(shape.id, asks.len())
            && sums.all(|sum| sleepers.rules_out(shape.id, asks.len().saturating_sub(sum)))
    };
    if (demand.is_gang() && !what_if.nodes.index.may_have_room(demand.total()))
        || demand.groups().iter().any(is_ruled_out)
    {
        return None;
    }
    try_packings(&mut what_if, sleepers, (demand, access), now, |_, _, _| {})
        .inspect(|_| what_if.keep())
}

fn seats_at_most(view: NodeView<'_>, shape: &Shape) -> usize {
    let (capacity, used) = (&view.spec.capacity, &view.room.used);
    if !shape.request.fits(used, capacity) {
        return 0;
    }
    let each =
        shape.request.iter().map(|(name, amount)| (capacity.get(name) - used.get(name)) / amount);
    each.min().unwrap_or(0).min(GangSpec::MEMBERS_MAX as i64) as usize
}

/// `on_failure` sees each packing that fails, with the group that lacks room, how many of it fit
/// and what they leave in pools.
pub(crate) fn try_packings(
    what_if: &mut WhatIf<'_>,
    sleepers: &mut Sleepers,
    (demand, mut access): (&Demand, Access<'_>),
    now: Time,
    mut on_failure: impl FnMut(&WhatIf<'_>, Group<'_>, (usize, Option<Allowance>)),
) -> Option<Vec<Placement>> {
    if demand.has_topology() {
        let mut attempt = Attempt::new(what_if, sleepers, (demand, access), now);
        if attempt.seat_in_domains(demand) {
            return Some(attempt.seats);
        }
        what_if.undo();
        what_if.rules.iter_mut().for_each(|rules| rules.await_change(demand));
        if demand.requires_domains() {
            return None;
        }
    }
    let mut groups = demand.groups();
    let mut repackings = if groups.len() > 1 { REPACKINGS } else { 0 };
    let (mut policy, mut shunned) = (what_if.nodes.policy(), Vec::new());
    loop {
        let mut attempt = Attempt::new(what_if, sleepers, (demand, access), now);
        (attempt.policy, attempt.shunned) = (policy, &shunned);
        let failed = groups.iter().position(|group| !attempt.seat_group(*group));
        let Attempt { seats, anchor, allowance, .. } = attempt;
        let Some(failed) = failed else { return Some(seats) };
        let before: usize = groups[..failed].iter().map(|(_, asks)| asks.len()).sum();
        on_failure(what_if, groups[failed], (seats.len() - before, allowance));
        what_if.undo();
        what_if.rules.iter_mut().for_each(|rules| rules.await_change(demand));
        if let Some(anchor) = anchor.filter(|_| shunned.len() + 1 < DOMAINS_TRIED_MAX) {
            shunned.push(anchor);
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

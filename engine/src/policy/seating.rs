//! Finds a node for every ask of a demand, or for none.

use std::sync::Arc;

use super::demand::Group;
use super::{Demand, Sleepers};
use crate::commit::Placement;
use crate::model::{GangSpec, NodePolicy, Shape, Ticket, Time, Want};
use crate::snapshot::{Choice, Draft, Index, NodeView, Slot, Trial};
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

/// Plans the whole demand on the draft, or leaves the draft as it was.
pub(crate) fn seat_all(
    draft: &mut Draft,
    sleepers: &mut Sleepers,
    demand: &Demand,
    access: Access<'_>,
    now: Time,
) -> Option<Vec<Placement>> {
    let is_ruled_out = |(shape, asks): &Group<'_>| {
        // Reserved nodes add at most what is free on them to the seats that are known of.
        let reserved =
            || access.nodes.iter().map(|slot| seats_at_most(draft.index.view(*slot), shape));
        sleepers.rules_out(shape.id, asks.len())
            && sleepers.rules_out(shape.id, asks.len().saturating_sub(reserved().sum()))
    };
    if demand.groups().iter().any(is_ruled_out) {
        return None;
    }
    try_packings(draft, sleepers, (demand, access), now, |_, _, _| {})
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
pub(super) fn try_packings(
    draft: &mut Draft,
    sleepers: &mut Sleepers,
    (demand, mut access): (&Demand, Access<'_>),
    now: Time,
    mut on_failure: impl FnMut(&Index, Group<'_>, usize),
) -> Option<Vec<Placement>> {
    let mut groups = demand.groups();
    let repackings = if groups.len() > 1 { REPACKINGS } else { 0 };
    let policies = [draft.policy()].into_iter().chain([NodePolicy::BinPacking].repeat(repackings));
    for policy in policies {
        let mut attempt = Attempt {
            draft,
            sleepers,
            access,
            policy,
            ends: demand.ends(now),
            seats: Vec::new(),
            trial: Trial::default(),
        };
        let failed = groups.iter().position(|group| !attempt.seat_group(*group));
        let Attempt { seats, trial, .. } = attempt;
        let Some(failed) = failed else { return Some(seats) };
        let before: usize = groups[..failed].iter().map(|(_, asks)| asks.len()).sum();
        on_failure(&draft.index, groups[failed], seats.len() - before);
        draft.take_back(trial);
        if failed == 0 {
            break;
        }
        groups[..=failed].rotate_right(1);
        // Its nodes are still its own, but any member may have any of them.
        access.own = &[];
    }
    None
}

struct Attempt<'a> {
    draft: &'a mut Draft,
    sleepers: &'a mut Sleepers,
    access: Access<'a>,
    policy: NodePolicy,
    ends: Time,
    seats: Vec<Placement>,
    trial: Trial,
}

impl Attempt<'_> {
    fn seat_group(&mut self, (shape, asks): Group<'_>) -> bool {
        let Access { mut nodes, own, ticket, overrides, borrows } = self.access;
        let lent_until = if borrows { self.ends } else { Time::NEVER };
        let want = Want { ticket, overrides, ends: lent_until, ..Want::plain(shape) };
        let is_first = self.seats.is_empty();
        for (seated, ask) in asks.iter().enumerate() {
            let index = &self.draft.index;
            let reserved =
                own.binary_search_by_key(&ask.id, |(id, _)| *id).ok().map(|at| own[at].1);
            let mut choice = reserved.and_then(|slot| index.fit(slot, want));
            while let (None, [slot, rest @ ..]) = (choice, nodes) {
                choice = index.fit(*slot, want);
                nodes = if choice.is_some() { nodes } else { rest };
            }
            let open = || !self.sleepers.rules_out(shape.id, 1);
            let Some(choice) =
                choice.or_else(|| open().then(|| self.draft.choose(shape, self.policy))?)
            else {
                if is_first && !self.sleepers.rules_out(shape.id, seated + 1) {
                    self.sleepers.note(shape, seated);
                }
                return false;
            };
            let load = Want { ends: self.ends, ..want }.load(choice.device);
            self.draft.try_add(choice.slot, load, &mut self.trial);
            let seat = placement(&self.draft.index, (Arc::clone(ask), shape), choice, self.ends);
            self.seats.push(Placement { ticket, ..seat });
        }
        true
    }
}

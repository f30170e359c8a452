//! Which of a demand's asks share a topology, and where the rest of their gang lies already.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::cluster::{DomainId, DomainTree, Index, Slot};
use crate::demand::{Demand, Group};
use crate::model::{Constraints, Depths, GangSpec, Shape, TaskGroup, Topology};
use crate::state::{Ask, AskRecord};
use crate::sync::Guard;

pub(super) struct Parties<'a> {
    /// All the asks under the gang's topology, if that has to hold across several parties.
    pub whole: Option<Party<'a>>,
    /// The one with the largest asks first.
    pub parties: Vec<Party<'a>>,
    /// The asks that have no topology.
    pub others: Vec<Group<'a>>,
}

/// The asks of one task group that has a topology, or those that have only their gang's.
pub(super) struct Party<'a> {
    pub tree: Arc<DomainTree>,
    pub depths: Depths,
    /// The required domain that running members have settled on, or else the cluster.
    pub scope: DomainId,
    /// In the order of their ranks.
    pub members: Vec<Member<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub ask: &'a Ask,
    pub shape: &'a Arc<Shape>,
    /// The position of its group in the demand, which has the hardest to place first.
    pub turn: usize,
    /// Its rank in the party.
    rank: Option<usize>,
    /// The node of a running member whose binding domain it must share.
    pub beside: Option<DomainId>,
}

/// A running member's rank in its party, and its node.
type Resident = (Option<usize>, DomainId);

impl<'a> Parties<'a> {
    pub fn of(demand: &'a Demand, index: &Index) -> Self {
        let gang = demand.lead().app.spec.gang.as_ref().expect("only gangs have topologies");
        let owner = |ask: &AskRecord| ask.group().filter(|at| gang.groups[*at].topology.is_some());
        let (offsets, mut by_owner, mut others) =
            (offsets(gang), Vec::<(_, Vec<_>)>::new(), Vec::new());
        let rank = |ask: &AskRecord| Some(offsets[ask.group()?] + ask.gang_rank.get()? as usize);
        for (turn, group @ (shape, asks)) in demand.groups().into_iter().enumerate() {
            if !asks[0].has_topology() {
                others.push(group);
                continue;
            }
            let members =
                asks.iter().map(|ask| Member { ask, shape, turn, rank: rank(ask), beside: None });
            match by_owner.iter_mut().find(|(known, _)| *known == owner(&asks[0])) {
                Some((_, all)) => all.extend(members),
                None => by_owner.push((owner(&asks[0]), members.collect())),
            }
        }
        let party = |topology: &Topology,
                     mut members: Vec<Member<'a>>,
                     has: &dyn Fn(&AskRecord) -> bool| {
            let (tree, guard) = (index.domains(&topology.levels), &Guard::pin());
            let app = Some(&demand.lead().app).filter(|app| app.record.load(guard).admitted);
            let residents =
                app.into_iter().flat_map(|app| app.ask_records(guard)).filter_map(|ask| {
                    let seat =
                        ask.lasting_seat(guard).filter(|_| ask.group().is_some() && has(ask))?;
                    Some((rank(ask), tree.node(index.slot_of(&seat.node)?)))
                });
            let residents = residents.collect();
            members.sort_by_key(|member| (member.rank.is_none(), member.rank, member.ask.id));
            Party { tree, depths: topology.depths(), scope: DomainTree::CLUSTER, members }
                .joining(residents)
        };
        let has_roles = gang.groups.iter().any(|group| group.topology.is_some());
        let whole = gang.topology.as_ref().filter(|_| has_roles).map(|whole| {
            let all = by_owner.iter().flat_map(|(_, members)| members).copied().collect();
            party(&Topology { slices: None, ..Topology::clone(whole) }, all, &|_| true)
        });
        let parties = by_owner.into_iter().map(|(own, members)| {
            let [of_gang, of_group] = members[0].ask.topologies();
            let topology = of_group.or(of_gang).expect("it has one");
            let mut party = party(topology, members, &|ask| owner(ask) == own);
            if party.depths.preferred == 0 {
                party.depths.preferred = of_gang.map_or(0, |whole| whole.depths().preferred);
            }
            party
        });
        Self { whole, parties: parties.collect(), others }
    }
}

/// For each task group, the rank in its party at which it begins.
fn offsets(gang: &GangSpec) -> Vec<usize> {
    let mut next = 0;
    let offset = |group: &TaskGroup| match group.topology {
        Some(_) => 0,
        None => {
            next += group.min_member as usize;
            next - group.min_member as usize
        }
    };
    gang.groups.iter().map(offset).collect()
}

impl<'a> Party<'a> {
    fn joining(mut self, mut residents: Vec<Resident>) -> Self {
        let Self { tree, depths, members, scope } = &mut self;
        residents.retain(|(_, node)| tree.is_labelled(tree.above(*node, depths.binding())));
        residents.sort_unstable();
        let Some((_, first)) = residents.first() else { return self };
        *scope = tree.above(*first, depths.required);
        residents.retain(|(_, node)| tree.contains(*scope, *node));
        // Where ranks are unknown, only a slice's size shows that it lacks members.
        let mut slices = BTreeMap::<_, Vec<_>>::new();
        residents.iter().for_each(|(_, it)| {
            slices.entry(tree.above(*it, depths.slices)).or_default().push(*it)
        });
        let mut gaps = slices.values().flat_map(|nodes| {
            std::iter::repeat_n(
                nodes[0],
                nodes.len().next_multiple_of(depths.slice_size) - nodes.len(),
            )
        });
        for member in members {
            let next = residents.partition_point(|(rank, _)| *rank < member.rank);
            let mut neighbours = residents[next.saturating_sub(1)..].iter().take(2);
            let slice = |rank: Option<usize>| rank.map(|rank| rank / depths.slice_size);
            member.beside = match (depths.slices, member.rank.and(residents[0].0)) {
                (0, _) => neighbours.next().map(|(_, node)| *node),
                (_, None) => gaps.next(),
                _ => neighbours
                    .find(|(rank, _)| slice(*rank) == slice(member.rank))
                    .map(|(_, it)| *it),
            };
        }
        self
    }

    /// Whether every member has a seat, and those are in the domains that are required.
    pub fn is_met_by(&self, seat_of: impl Fn(&Ask) -> Option<Slot>) -> bool {
        let Self { tree, depths, scope, members } = self;
        let domain = |member: &Member<'_>, depth| {
            let node = tree.node(seat_of(member.ask)?);
            Some(tree.above(node, depth))
                .filter(|it| tree.is_labelled(*it) && tree.contains(*scope, node))
        };
        let are_together = |all: &mut dyn Iterator<Item = &Member<'_>>, depth| {
            let first = all.next().and_then(|member| domain(member, depth));
            first.is_some() && all.map(|member| domain(member, depth)).all(|it| it == first)
        };
        let binding = depths.binding();
        are_together(&mut members.iter(), depths.required)
            && members.iter().all(|it| {
                it.beside.is_none_or(|node| domain(it, binding) == Some(tree.above(node, binding)))
            })
            && self.counted().is_none_or(|Counted { seats, .. }| {
                seats
                    .chunks(depths.slice_size)
                    .all(|slice| are_together(&mut slice.iter().flatten(), binding))
            })
    }

    /// The narrower of its own scope and this one.
    pub fn scope_within(&self, outer: DomainId) -> DomainId {
        self.scope.max(outer)
    }

    /// The members for which seats are counted by domain, in slices. Without slices each is one, and
    /// they are those like the most common. Members that go beside running ones are left out.
    pub fn counted(&self) -> Option<Counted<'a>> {
        let mut members =
            Vec::from_iter(self.members.iter().filter(|it| it.beside.is_none()).copied());
        let size = self.depths.slice_size;
        let mut kinds = Vec::<(Member<'a>, usize)>::new();
        for member in &members {
            match kinds.iter_mut().find(|(like, _)| like.is_like(member)) {
                Some((_, count)) => *count += 1,
                None => kinds.push((*member, 1)),
            }
        }
        let commonness = |count: usize| if size > 1 { 0 } else { count };
        let (like, _) = *kinds
            .iter()
            .min_by_key(|(it, count)| (std::cmp::Reverse(commonness(*count)), it.turn))?;
        members.retain(|member| size > 1 || like.is_like(member));
        let mut seats = Vec::with_capacity(members.len());
        for slice in
            members.chunk_by(|a, b| a.rank.map(|it| it / size) == b.rank.map(|it| it / size))
        {
            seats.extend(slice.iter().copied().map(Some));
            seats.resize(seats.len().next_multiple_of(size), None);
        }
        Some(Counted { like, seats })
    }
}

pub(super) struct Counted<'a> {
    pub like: Member<'a>,
    /// A slice that lacks members still needs all its seats.
    pub seats: Vec<Option<Member<'a>>>,
}

impl Member<'_> {
    /// Whether the same nodes have room for the two, as far as can be told at a glance.
    fn is_like(&self, other: &Self) -> bool {
        fn selection(it: &Constraints) -> impl PartialEq {
            (&it.node_selector, &it.node_affinity, &it.tolerations)
        }
        let (one, other) = (self.shape, other.shape);
        one.id == other.id
            || (one.request == other.request
                && one.has_affinity() == other.has_affinity()
                && selection(one.view().constraints) == selection(other.view().constraints))
    }
}

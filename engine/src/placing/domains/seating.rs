//! Seats a demand that has a topology, on the room that is free now.

use foldhash::HashSet;

use super::counts::SeatCounts;
use super::parties::{Counted, Member, Parties, Party};
use crate::cluster::rules::{Asker, Judge};
use crate::cluster::{DomainId, DomainRef, DomainTree, Slot, Stage, WhatIf};
use crate::demand::{Demand, Group};
use crate::model::{Allowance, Depths, DomainShortfall, NodeTally, Shape, Time, Want, seats};
use crate::placing::attempt::Attempt;
use crate::placing::{Access, Sleepers};
use crate::state::Ask;

struct Seating<'s, 'a, 'w> {
    attempt: &'s mut Attempt<'a, 'w>,
    /// The nodes with reserved room that the demand may use.
    reserved: HashSet<Slot>,
}

impl Attempt<'_, '_> {
    pub(in crate::placing) fn seat_in_domains(&mut self, demand: &Demand) -> bool {
        let Parties { whole, parties, others } = Parties::of(demand, &self.what_if.nodes.index);
        let seat_parties = |seating: &mut Seating<'_, '_, '_>, scope| {
            parties.iter().all(|party| seating.seat_party(party, scope))
                && others.iter().all(|group| seating.attempt.seat_group(*group))
        };
        let mut seating = Seating::new(self);
        let start = seating.stage();
        let is_seated = match whole.as_ref().map(|whole| (whole, whole.counted())) {
            Some((whole, Some(counted))) => {
                seating.try_domains((whole, &counted), whole.scope, |seating, _, it| {
                    seat_parties(seating, it)
                })
            }
            Some((whole, None)) => seat_parties(&mut seating, whole.scope),
            None => seat_parties(&mut seating, DomainTree::CLUSTER),
        };
        // Parties choose one after the other, so they can miss the arrangement that they waited for.
        is_seated || {
            seating.return_to(&start);
            whole.iter().chain(&parties).all(|party| party.is_met_by(|ask| seating.own_seat(ask)))
                && parties.iter().all(|party| seating.seat_as_reserved(party))
                && others.iter().all(|group| seating.attempt.seat_group(*group))
        }
    }
}

impl<'s, 'a, 'w> Seating<'s, 'a, 'w> {
    fn new(attempt: &'s mut Attempt<'a, 'w>) -> Self {
        Self { reserved: attempt.access.nodes.iter().copied().collect(), attempt }
    }

    fn seat_party(&mut self, party: &Party<'_>, scope: DomainId) -> bool {
        let (tree, scope) = (&*party.tree, party.scope_within(scope));
        let joins = |member: &Member<'_>| {
            member.beside.is_none_or(|node| {
                self.seat_near(
                    tree,
                    member,
                    node,
                    tree.above(node, party.depths.binding()).max(scope),
                )
            })
        };
        let has_joined = party.members.iter().all(joins);
        let Some(counted) = party.counted().filter(|_| has_joined) else { return has_joined };
        let is_counted = HashSet::from_iter(counted.seats.iter().flatten().map(|it| it.ask.id));
        let others = party
            .members
            .iter()
            .filter(|it| it.beside.is_none() && !is_counted.contains(&it.ask.id));
        let mut others = Vec::from_iter(others);
        others.sort_by_key(|member| member.turn);
        let (before, after) =
            others.split_at(others.partition_point(|it| it.turn < counted.like.turn));
        self.try_domains((party, &counted), scope, |seating, counts, domain| {
            let mut nodes = Vec::with_capacity(counted.seats.len());
            counts.spread(domain, counted.seats.len(), &mut nodes);
            let bound = |node| tree.above(node, party.depths.slices).max(domain);
            let mut planned = counted
                .seats
                .iter()
                .zip(&nodes)
                .filter_map(|(it, node)| Some((it.as_ref()?, *node)));
            before.iter().all(|member| seating.seat_near(tree, member, nodes[0], domain))
                && planned.all(|(member, node)| seating.seat_near(tree, member, node, bound(node)))
                && after.iter().all(|member| seating.seat_near(tree, member, nodes[0], domain))
        })
    }

    /// Calls `seat` for each domain that may hold the party, the best first, until it succeeds.
    fn try_domains(
        &mut self,
        (party, counted): (&Party<'_>, &Counted<'_>),
        scope: DomainId,
        mut seat: impl FnMut(&mut Self, &SeatCounts<'_>, DomainId) -> bool,
    ) -> bool {
        // Nodes that lack the preferred level's label are a last resort.
        let indifferent =
            (party.depths.preferred > 0).then_some(Depths { preferred: 0, ..party.depths });
        [party.depths].into_iter().chain(indifferent).any(|depths| {
            let counts = self.count(party, &counted.like, scope).under(depths);
            let stage = self.stage();
            counts.candidates(scope, counted.seats.len()).any(|domain| {
                let is_seated = seat(self, &counts, domain);
                if !is_seated {
                    self.return_to(&stage);
                }
                is_seated
            })
        })
    }

    fn own_seat(&self, ask: &Ask) -> Option<Slot> {
        let own = self.attempt.access.own;
        own.binary_search_by_key(&ask.id, |(id, _)| *id).ok().map(|at| own[at].1)
    }

    fn seat_as_reserved(&mut self, party: &Party<'_>) -> bool {
        let mut members = party.members.clone();
        members.sort_by_key(|member| member.turn);
        members.iter().all(|member| {
            let node = self.own_seat(member.ask).map(|slot| party.tree.node(slot));
            node.is_some_and(|node| self.seat_near(&party.tree, member, node, node))
        })
    }

    fn stage(&self) -> (Stage, usize, Option<Allowance>) {
        (self.attempt.what_if.stage(), self.attempt.seats.len(), self.attempt.allowance.clone())
    }

    fn return_to(&mut self, (stage, seated, allowance): &(Stage, usize, Option<Allowance>)) {
        self.attempt.what_if.return_to(*stage);
        self.attempt.seats.truncate(*seated);
        self.attempt.allowance.clone_from(allowance);
    }

    fn count<'t>(
        &mut self,
        party: &'t Party<'_>,
        like: &Member<'_>,
        scope: DomainId,
    ) -> SeatCounts<'t> {
        let (tree, shape) = (&*party.tree, like.shape);
        let mut counts =
            SeatCounts::new(tree, self.attempt.what_if.nodes.seats_by_domain(&party.tree, shape));
        let Attempt { what_if, allowance, .. } = &*self.attempt;
        let index = &what_if.nodes.index;
        for slot in &self.reserved {
            let view = index.view(*slot);
            counts.correct(tree.node(*slot), seats(view.spec, view.room, self.want(shape, *slot)));
        }
        // An affinity may be met by a member that is seated first.
        let asker = Some(like).filter(|_| !shape.has_affinity()).and_then(|it| self.asker(it));
        let judge = asker.as_ref().and_then(|asker| self.judge(asker));
        if judge.is_some() || allowance.is_some() {
            let most =
                if asker.as_ref().is_some_and(Asker::excludes_its_like) { 1 } else { u64::MAX };
            for node in tree.below(scope, tree.node_depth()) {
                let view = index.view(tree.slot(node));
                let is_refused = || {
                    let objection =
                        judge.as_ref().and_then(|it| it.objection(view.node.id, view.spec));
                    objection.is_some_and(|it| !it.may_lift())
                        || allowance
                            .as_ref()
                            .is_some_and(|it| it.bars(&view.spec.pools, &shape.request).is_some())
                };
                let open = counts.of(node) as u64;
                counts.correct(node, if open > 0 && !is_refused() { open.min(most) } else { 0 });
            }
        }
        counts
    }

    /// On the node, or else as near to it as there is room within the domain `bound`.
    fn seat_near(
        &mut self,
        tree: &DomainTree,
        member: &Member<'_>,
        node: DomainId,
        bound: DomainId,
    ) -> bool {
        let (asker, Member { ask, shape, .. }) = (self.asker(member), *member);
        let judge = asker.as_ref().and_then(|asker| self.judge(asker));
        let Attempt { what_if, allowance, .. } = &*self.attempt;
        let takes = |slot: &&Slot| {
            let view = what_if.nodes.index.view(**slot);
            what_if.nodes.index.fits(**slot, self.want(shape, **slot))
                && allowance
                    .as_ref()
                    .is_none_or(|it| it.bars(&view.spec.pools, &shape.request).is_none())
                && judge.as_ref().is_none_or(|judge| judge.allows(view))
        };
        let near = tree.lineage(node).take_while(|it| *it > bound && tree.contains(bound, *it));
        let found = near.chain([bound]).find_map(|domain| tree.slots(domain).iter().find(takes));
        drop(judge);
        let Some(&slot) = found else { return false };
        let Attempt { what_if, allowance, seats, ends, app_generation, .. } = &mut *self.attempt;
        what_if.place(slot, shape, *ends, asker.as_ref());
        let view = what_if.nodes.index.view(slot);
        allowance.iter_mut().for_each(|it| _ = it.take(&view.spec.pools, &shape.request));
        seats.push(view.placement((ask.clone(), shape), *app_generation));
        true
    }

    fn want<'x>(&'x self, shape: &'x Shape, slot: Slot) -> Want<'x> {
        match !self.reserved.is_empty() && self.reserved.contains(&slot) {
            true => self.attempt.access.want(shape, self.attempt.ends),
            false => Want::plain(shape),
        }
    }

    fn asker(&self, member: &Member<'_>) -> Option<Asker> {
        self.attempt.what_if.rules.is_some().then(|| Asker::new(member.ask, member.shape))
    }

    fn judge<'j>(&'j self, asker: &'j Asker) -> Option<Judge<'j>> {
        Some(
            self.attempt
                .what_if
                .rules
                .as_deref()?
                .judge(asker, &|held| self.attempt.access.passes(held)),
        )
    }
}

/// For a demand that cannot start: the domain that comes closest, which is left filled, and a member
/// that then lacks room. `None` if no domain is required of it.
pub(crate) fn best_domain<'d>(
    what_if: &mut WhatIf<'_>,
    (demand, access): (&'d Demand, Access<'_>),
) -> Option<(DomainShortfall, DomainRef, Group<'d>)> {
    let Parties { whole, parties, .. } = Parties::of(demand, &what_if.nodes.index);
    let sleepers = &mut Sleepers::default();
    let attempt = &mut Attempt::new(what_if, sleepers, (demand, access), Time::ZERO);
    let mut seating = Seating::new(attempt);
    let outer = whole.as_ref().map_or(DomainTree::CLUSTER, |whole| whole.scope);
    let bound = whole.iter().chain(&parties).filter(|party| party.depths.binding() > 0);
    let options = bound.filter_map(|party| {
        let (tree, scope) = (&party.tree, party.scope_within(outer));
        let (like, members, scope, depths) = match party
            .members
            .iter()
            .find_map(|it| Some((it, it.beside?)))
        {
            Some((like, node)) => {
                let home = |node| tree.above(node, party.depths.binding());
                let mates =
                    party.members.iter().filter(|it| it.beside.map(home) == Some(home(node)));
                let depths =
                    Depths { required: party.depths.binding(), slice_size: 1, ..Depths::default() };
                (*like, mates.count(), home(node), depths)
            }
            None => party.counted().map(|it| {
                (it.like, it.seats.len(), scope, Depths { preferred: 0, ..party.depths })
            })?,
        };
        let counts = seating.count(party, &like, scope).under(depths);
        let domains = tree.below(scope, depths.required).filter(|it| tree.is_labelled(*it));
        let best = domains.rev().max_by_key(|it| counts.of(*it));
        let shortfall = DomainShortfall {
            group: like.ask.group_name().unwrap_or_default(),
            members,
            request: like.shape.request.clone(),
            level: tree.level(depths.required).cloned(),
            slices: tree.level(depths.slices).map(|level| (level.clone(), depths.slice_size)),
            domain: best.filter(|_| depths.required > 0).map(|it| tree.path(it)),
            fit: best.map_or(0, |it| counts.of(it)).min(members),
            nodes: NodeTally::default(),
        };
        Some((shortfall, DomainRef(tree.clone(), best.unwrap_or(scope)), like))
    });
    let (shortfall, domain, like) = options.min_by_key(|(it, ..)| it.fit >= it.members)?;
    for _ in 0..shortfall.fit {
        let last = seating
            .attempt
            .seats
            .last()
            .and_then(|it| seating.attempt.what_if.nodes.index.slot_of(&it.node));
        seating.seat_near(
            &domain.0,
            &like,
            last.map_or(domain.1, |it| domain.0.node(it)),
            domain.1,
        );
    }
    Some((shortfall, domain, (like.shape, std::slice::from_ref(like.ask))))
}

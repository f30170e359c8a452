//! A started gang's real asks take their placeholders' places.

use std::sync::Arc;

use crate::cluster::rules::{Asker, Concern, Judge, RuleCounts};
use crate::cluster::{NodeView, Slot};
use crate::commit::{Generations, Placement, Replacement};
use crate::demand::{AskRank, Demand};
use crate::gangs::{Places, exceeds};
use crate::model::{AskRef, Constraints, EventKind, ReleaseReason, Shape};
use crate::order::AppKey;
use crate::round::{Planner, Progress};
use crate::state::{Ask, AskRecord, Seat};
use crate::sync::{Guard, prefetch};

/// What one waiting member does next.
enum Next {
    Replace(Replacement),
    /// It is too large for any placeholder, or needs another pool. It gives up one, and is an ordinary ask.
    Outgrow(Ask),
    /// It has a placeholder, but no node takes it.
    Stall,
}

impl Planner {
    pub(super) fn serve_members(&mut self, key: AppKey) {
        self.gangs.stalled.remove(&key);
        if self.is_held() {
            self.gangs.stalled.insert(key);
            return;
        }
        for number in 0..self.gangs[key].groups.len() {
            let mut group = std::mem::take(&mut self.gangs[key].groups[number]);
            self.complete_promises(key, &mut group);
            self.serve_group(key, &mut group);
            self.gangs[key].groups[number] = group;
        }
    }

    fn serve_group(&mut self, key: AppKey, group: &mut Places) {
        // So many places are spoken for by members that cannot take them yet.
        let mut awaited = 0;
        // Members that stay on their placeholders' nodes, and that no rule counts, share one commit.
        let (mut together, guard) = (Vec::new(), &Guard::pin());
        fetch_nodes(group.placed.values().take(group.members.len()), guard);
        let by_rank = group.places_by_rank();
        let (mut members, tailored) =
            (Vec::from_iter(std::mem::take(&mut group.members)), &group.tailored);
        if !tailored.is_empty() || !by_rank.is_empty() || members.len() > group.placed.len() {
            let is_odd = |ask: &Ask| {
                ask.group().is_some_and(|at| exceeds(ask, &ask.app.group_shapes[at], guard))
            };
            members.sort_by_key(|(_, member)| {
                (
                    !tailored.contains_key(&member.id),
                    is_odd(member),
                    !by_rank.contains_key(&member.id),
                )
            });
        }
        for (rank, member) in members {
            let own = group.tailored.get(&member.id).or_else(|| by_rank.get(&member.id));
            let own = own.filter(|own| group.placed.contains_key(&own.id));
            let shape = member.shape(guard);
            let coming = group.pending.len() + group.claimed.len();
            let next = match group.placed.len() > awaited {
                true if own.is_some() => self.next_for(&member, shape, own.into_iter(), guard),
                true => self.next_for(&member, shape, group.placed.values(), guard),
                false if group.placed.len() + coming > awaited => Next::Stall,
                false => {
                    if self.gangs[key].takes_as_stand_in(&member) {
                        member.ranks_first.set(true);
                    }
                    group.surplus.insert(AskRank::of(&member));
                    self.order.insert(key, Demand::Ask(member.clone(), Arc::clone(shape)));
                    continue;
                }
            };
            match next {
                Next::Replace(replacement) => {
                    let Replacement { placeholder, member: Placement { node, .. } } = &replacement;
                    group.placed.remove(&placeholder.id);
                    group.tailored.remove(&member.id);
                    placeholder.gang_rank.get().inspect(|rank| member.gang_rank.set(*rank));
                    let stays =
                        placeholder.seat.load(guard).is_some_and(|it| it.node.id == node.id);
                    let is_plain =
                        |ask: &Ask| self.rules.concern(ask, ask.shape(guard)) == Concern::None;
                    match self.shared.confirm_within {
                        Some(_) => self.promise(group, replacement.placeholder, member),
                        None if stays && is_plain(placeholder) && is_plain(&member) => {
                            together.push(replacement)
                        }
                        None => {
                            self.replace(key, group, &std::mem::take(&mut together));
                            self.replace(key, group, &[replacement]);
                        }
                    }
                }
                Next::Outgrow(placeholder) => {
                    self.give_up_places(group, (&member, shape), placeholder);
                    self.order.insert(key, Demand::Ask(member.clone(), Arc::clone(shape)));
                }
                Next::Stall => {
                    awaited += 1;
                    self.gangs.stalled.insert(key);
                    group.members.insert(rank, member.clone());
                }
            }
        }
        self.replace(key, group, &together);
        if group.placed.is_empty() && group.pending.is_empty() {
            group.tailored.clear();
        }
    }

    /// A member that outgrows its placeholder gives up that one. In a shapeless group it gives up
    /// as many as it needs, and has the first call on their room.
    fn give_up_places(&mut self, group: &mut Places, (member, shape): (&Ask, &Shape), first: Ask) {
        let groups = &member.app.spec.gang.as_ref().expect("the app is a gang").groups;
        let is_shapeless = member.group().is_some_and(|at| groups[at].shapeless);
        let (mut next, mut lacks) = (Some(first), shape.request.clone());
        while let Some(placeholder) = next {
            group.placed.remove(&placeholder.id);
            group.spent += 1;
            self.let_go(&placeholder, ReleaseReason::Removed);
            let size = &placeholder.submitted_shape.request;
            lacks = lacks.beyond(size);
            let wants_more = is_shapeless && size.iter().any(|(name, _)| lacks.get(name) > 0);
            next = group.placed.values().next().filter(|_| wants_more).cloned();
        }
        if is_shapeless {
            member.ranks_first.set(true);
        }
    }

    /// The first placeholder on a node that the member accepts, or else any with another node.
    fn next_for<'a>(
        &mut self,
        member: &Ask,
        shape: &Arc<Shape>,
        placeholders: impl Iterator<Item = &'a Ask> + Clone,
        guard: &Guard,
    ) -> Next {
        let is_judged = self.rules.concern(member, shape) == Concern::Judged;
        let demand = is_judged.then(|| Demand::Ask(member.clone(), Arc::clone(shape)));
        let asker =
            demand.iter().find(|it| self.prepare_rules(it)).map(|_| Asker::new(member, shape));
        let (app, covers) = (member.app.record.load(guard).generation, |it: &&Ask| {
            shape.fits_place_of(it.shape(guard))
        });
        let mut large_enough = placeholders.clone().filter(covers);
        let in_place = large_enough.clone().find_map(|placeholder| {
            let seat = placeholder.seat.load(guard)?;
            let record = seat.node.record.load(guard);
            let allows =
                |judge: &Judge<'_>| judge.objection(seat.node.id, seat.node.spec(record)).is_none();
            (!record.stopping
                && Constraints::allow(shape.constraints.as_deref(), seat.node.spec(record))
                && shape.refusal(seat.node.spec(record)).is_none()
                && asker
                    .as_ref()
                    .is_none_or(|asker| in_stead_of(&mut self.rules, placeholder, asker, allows)))
            .then(|| {
                let (ask, node) = (member.clone(), Arc::clone(&seat.node));
                let seen = Generations { node: record.generation, app };
                let member = Placement { ask, shape: shape.id, node, seen };
                Next::Replace(Replacement { placeholder: placeholder.clone(), member })
            })
        });
        let next = in_place.unwrap_or_else(|| match large_enough.next() {
            None => placeholders.clone().next().cloned().map_or(Next::Stall, Next::Outgrow),
            Some(placeholder) => match self.elsewhere(shape, (placeholder, true), asker.as_ref()) {
                None if self.shared.journals.has_pools.get()
                    && self.elsewhere(shape, (placeholder, false), asker.as_ref()).is_some() =>
                {
                    Next::Outgrow(placeholder.clone())
                }
                None => Next::Stall,
                Some(slot) => {
                    let member =
                        self.nodes.index.view(slot).placement((member.clone(), shape), app);
                    Next::Replace(Replacement { placeholder: placeholder.clone(), member })
                }
            },
        });
        if let (Some(demand), Next::Stall) = (demand, &next) {
            self.rules.await_change(&demand);
        }
        next
    }

    /// Open room for a member that gives up this placeholder. `asker` is there if rules judge it.
    fn elsewhere(
        &mut self,
        shape: &Shape,
        (placeholder, keeps_pools): (&AskRecord, bool),
        asker: Option<&Asker>,
    ) -> Option<Slot> {
        let guard = &Guard::pin();
        let Seat { pools, node, .. } = placeholder.seat.load(guard)?;
        let (from, topologies) = (node.spec(node.record.load(guard)), placeholder.topologies());
        let is_as_good = |view: NodeView<'_>| {
            (!keeps_pools || view.spec.pools.charges_like(pools, &shape.request))
                && topologies.iter().flatten().all(|it| it.allows_move(from, view.spec))
        };
        let (overlay, policy) = (&mut self.nodes, self.tree.config.node_policy);
        let Some(asker) = asker else { return overlay.choose_among(shape, policy, &is_as_good) };
        in_stead_of(&mut self.rules, placeholder, asker, |judge| {
            overlay.choose_among(shape, policy, &|view| is_as_good(view) && judge.allows(view))
        })
    }

    /// On failure all the asks are marked, and so come back to the gang in their true states.
    fn replace(&mut self, key: AppKey, group: &mut Places, all: &[Replacement]) {
        let (Some(first), guard) = (all.first(), &Guard::pin()) else { return };
        let seat = first.placeholder.seat.load(guard);
        let moves_to =
            seat.filter(|seat| seat.node.id != first.member.node.id).map(|_| &first.member);
        let ends_otherwise = |it: &Replacement| {
            it.placeholder
                .seat
                .load(guard)
                .is_some_and(|seat| seat.ends != it.member.ask.ends(self.now))
        };
        self.waiting.prospects += u64::from(all.iter().any(ends_otherwise));
        self.bind_volumes(std::slice::from_ref(&first.member), Some(&first.placeholder));
        let replaced = self.shared.act(|op| op.replace(all));
        self.progress.add(Progress { more: false, ..Progress::of(all.len(), replaced) });
        if replaced.is_err() {
            return group.claimed.extend(all.iter().map(|it| it.placeholder.id));
        }
        let asks = all.iter().flat_map(|it| [&it.placeholder, &it.member.ask]);
        asks.for_each(|ask| self.rules.follow_ask(ask, guard));
        group.spent += all.len();
        self.gangs.note_start(key, &first.member.ask);
        group.finished.clear();
        if let Some(Placement { ask, node, .. }) = moves_to
            && let Some(slot) = self.nodes.index.slot_of(node)
        {
            self.nodes.take(slot, ask.shape(guard), ask.ends(self.now));
        }
    }

    /// The first of two steps: the driver is asked to remove the placeholder.
    fn promise(&mut self, group: &mut Places, placeholder: Ask, member: Ask) {
        let asked = |AskRef { app, ask }, node| EventKind::ReleaseRequested {
            app,
            ask,
            node,
            replaced_by: Some(member.name.clone()),
        };
        let promised = self.shared.act(|op| {
            op.mark_ask(&placeholder);
            op.mark_ask(&member);
            op.evict(std::slice::from_ref(&placeholder), None, asked).is_ok()
        });
        if promised {
            group.promised_to.insert(member.id);
            group.promised.insert(placeholder.id, (placeholder, member));
        } else {
            group.claimed.insert(placeholder.id);
        }
    }

    /// The second step, for the placeholders that the driver has removed.
    fn complete_promises(&mut self, key: AppKey, group: &mut Places) {
        let confirmed = group.promised.values().filter(|(gone, _)| gone.word.load().confirmed);
        for (placeholder, member) in Vec::from_iter(confirmed.cloned()) {
            let guard = &Guard::pin();
            let next = match member.word.load().is_waiting() {
                true => {
                    self.next_for(&member, member.shape(guard), [&placeholder].into_iter(), guard)
                }
                false => Next::Stall,
            };
            group.promised.remove(&placeholder.id);
            group.promised_to.remove(&member.id);
            let spent = group.spent;
            if let Next::Replace(replacement) = next {
                self.replace(key, group, &[replacement]);
            }
            if group.spent == spent {
                // Its pod is gone and cannot come back, so its place gets a new placeholder.
                group.claimed.remove(&placeholder.id);
                self.shared.act(|op| {
                    op.end(&placeholder, ReleaseReason::Removed);
                    op.mark_ask(&member);
                });
                self.rules.follow_ask(&placeholder, guard);
            }
        }
    }
}

/// Judges a member as if its placeholder had gone. Its gang has started, so it waits for no
/// reservation.
fn in_stead_of<R>(
    rules: &mut RuleCounts,
    placeholder: &AskRecord,
    member: &Asker,
    decide: impl FnOnce(&Judge<'_>) -> R,
) -> R {
    rules.what_if(|rules| {
        rules.assume_gone(placeholder.id);
        decide(&rules.judge(member, &|_| true))
    })
}

/// Fetches the placeholders' nodes, each step for all before the next, so that the misses overlap.
fn fetch_nodes<'a>(placeholders: impl Iterator<Item = &'a Ask> + Clone, guard: &'a Guard) {
    if placeholders.clone().nth(1).is_some() {
        placeholders.clone().for_each(|placeholder| prefetch(&**placeholder));
        let seats = placeholders.filter_map(|placeholder| placeholder.seat.load(guard));
        seats.clone().for_each(|seat| prefetch(seat));
        seats.clone().for_each(|seat| prefetch(&*seat.node));
        seats.for_each(|seat| seat.node.record.prefetch());
    }
}

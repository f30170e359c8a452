//! A started gang's real asks take their placeholders' places.

use std::sync::Arc;

use crate::cluster::Choice;
use crate::cluster::rules::{Asker, Judge, RuleCounts};
use crate::commit::Placement;
use crate::demand::Demand;
use crate::gangs::Places;
use crate::model::{AskRef, Constraints, EventKind, Load, ReleaseReason, Shape, Ticket};
use crate::order::AppKey;
use crate::placing::placement;
use crate::round::Planner;
use crate::state::{Ask, Mark};
use crate::sync::Guard;

/// What one waiting member does next.
enum Next {
    Replace(Arc<Ask>, Placement),
    /// It is too large for any placeholder. It gives up one, and is an ordinary ask.
    Outgrow(Arc<Ask>),
    /// It has a placeholder, but no node takes it.
    Stall,
}

impl Planner {
    pub(super) fn serve_members(&mut self, key: AppKey) {
        self.stalled.remove(&key);
        if self.is_held() {
            self.stalled.insert(key);
            return;
        }
        for number in 0..self.gang(key).groups.len() {
            let mut group = std::mem::take(&mut self.gang(key).groups[number]);
            self.complete_promises(key, &mut group);
            self.serve_group(key, &mut group);
            self.gang(key).groups[number] = group;
        }
    }

    fn serve_group(&mut self, key: AppKey, group: &mut Places) {
        // So many places are spoken for by members that cannot take them yet.
        let mut awaited = 0;
        for (rank, member) in std::mem::take(&mut group.members) {
            let guard = &Guard::pin();
            let shape = member.shape(guard);
            let coming = group.pending.len() + group.claimed.len();
            let next = match group.placed.len() > awaited {
                true => self.next_for(&member, shape, group.placed.values(), guard),
                false if group.placed.len() + coming > awaited => Next::Stall,
                false => {
                    group.surplus.insert(rank);
                    self.order.insert(key, Demand::Ask(Arc::clone(&member), Arc::clone(shape)));
                    continue;
                }
            };
            match next {
                Next::Replace(placeholder, real) => {
                    group.placed.remove(&placeholder.id);
                    match self.shared.confirm_within {
                        Some(_) => self.promise(group, placeholder, Arc::clone(&member)),
                        None => self.replace(key, group, &placeholder, &real),
                    }
                }
                Next::Outgrow(placeholder) => {
                    group.placed.remove(&placeholder.id);
                    group.spent += 1;
                    self.let_go(&placeholder, ReleaseReason::Removed);
                    self.order.insert(key, Demand::Ask(Arc::clone(&member), Arc::clone(shape)));
                }
                Next::Stall => {
                    awaited += 1;
                    self.stalled.insert(key);
                    group.members.insert(rank, Arc::clone(&member));
                }
            }
        }
    }

    /// The first placeholder on a node that the member accepts, or else any with another node.
    fn next_for<'a>(
        &mut self,
        member: &Arc<Ask>,
        shape: &Arc<Shape>,
        placeholders: impl Iterator<Item = &'a Arc<Ask>> + Clone,
        guard: &Guard,
    ) -> Next {
        let (ends, demand) =
            (member.ends(self.now), Demand::Ask(Arc::clone(member), Arc::clone(shape)));
        let asker = self.prepare_rules(&demand).then(|| Asker::new(member, shape));
        let mut large_enough = placeholders.clone().filter(|p| covers(p.shape(guard), shape));
        let in_place = large_enough.clone().find_map(|placeholder| {
            let seat = placeholder.seat.load(guard)?;
            let record = seat.node.record.load(guard);
            let (ask, node) = (Arc::clone(member), Arc::clone(&seat.node));
            let device = seat.device.filter(|_| shape.request.gpu() > 0);
            let real = Placement { ask, shape: shape.id, node, device, ends, ticket: Ticket::MAX };
            let allows = |judge: &Judge<'_>| judge.objection(seat.node.id, &record.spec).is_none();
            (!record.stopping
                && Constraints::allow(shape.constraints.as_deref(), &record.spec)
                && asker
                    .as_ref()
                    .is_none_or(|asker| in_stead_of(&mut self.rules, placeholder, asker, allows)))
            .then(|| Next::Replace(Arc::clone(placeholder), real))
        });
        let next = in_place.unwrap_or_else(|| match large_enough.next() {
            None => placeholders.clone().next().cloned().map_or(Next::Stall, Next::Outgrow),
            Some(placeholder) => match self.elsewhere(shape, placeholder, asker.as_ref()) {
                None => Next::Stall,
                Some(choice) => {
                    let real =
                        placement(&self.overlay.index, (Arc::clone(member), shape), choice, ends);
                    Next::Replace(Arc::clone(placeholder), real)
                }
            },
        });
        if asker.is_some() && matches!(next, Next::Stall) {
            self.rules.await_change(&demand);
        }
        next
    }

    /// Open room for a member that gives up this placeholder. `asker` is there if rules judge it.
    fn elsewhere(
        &mut self,
        shape: &Shape,
        placeholder: &Ask,
        asker: Option<&Asker>,
    ) -> Option<Choice> {
        let (overlay, policy) = (&mut self.overlay, self.tree.config.node_policy);
        let Some(asker) = asker else { return overlay.choose(shape, policy) };
        in_stead_of(&mut self.rules, placeholder, asker, |judge| {
            overlay.choose_among(shape, policy, &|view| judge.allows(view))
        })
    }

    /// On failure both asks are marked, and so come back to the gang in their true states.
    fn replace(
        &mut self,
        key: AppKey,
        group: &mut Places,
        placeholder: &Arc<Ask>,
        real: &Placement,
    ) {
        let guard = &Guard::pin();
        let seat = placeholder.seat.load(guard);
        let moves = seat.is_some_and(|seat| seat.node.id != real.node.id);
        self.prospects += u64::from(seat.is_some_and(|seat| seat.ends != real.ends));
        self.bind_volumes(std::slice::from_ref(real), Some(placeholder));
        if self.shared.act(|op| op.replace(placeholder, real)).is_ok() {
            [placeholder, &real.ask].into_iter().for_each(|ask| self.rules.follow_ask(ask, guard));
            group.spent += 1;
            self.progress.placed += 1;
            self.gang(key).real_ran = true;
            if let Some(slot) = moves.then(|| self.overlay.index.slot_of(&real.node)).flatten() {
                let request = &real.ask.shape(guard).request;
                self.overlay.add(slot, Load { request, device: real.device, ends: real.ends });
            }
        } else {
            group.claimed.insert(placeholder.id);
            self.progress.refused += 1;
        }
    }

    /// The first of two steps: the driver is asked to remove the placeholder.
    fn promise(&mut self, group: &mut Places, placeholder: Arc<Ask>, member: Arc<Ask>) {
        let asked = |AskRef { app, ask }, node| EventKind::ReleaseRequested {
            app,
            ask,
            node,
            replaced_by: Some(member.name.clone()),
        };
        let promised = self.shared.act(|op| {
            op.mark(Mark::Ask(Arc::clone(&placeholder)));
            op.mark(Mark::Ask(Arc::clone(&member)));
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
            if let Next::Replace(_, real) = next {
                self.replace(key, group, &placeholder, &real);
            }
            if group.spent == spent {
                // Its pod is gone and cannot come back, so its place gets a new placeholder.
                group.claimed.remove(&placeholder.id);
                self.shared.act(|op| {
                    op.end(&placeholder, ReleaseReason::Removed);
                    op.mark(Mark::Ask(Arc::clone(&member)));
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
    placeholder: &Ask,
    member: &Asker,
    decide: impl FnOnce(&Judge<'_>) -> R,
) -> R {
    rules.what_if(|rules| {
        rules.assume_gone(placeholder.id);
        decide(&rules.judge(member, &|_| true))
    })
}

/// Whether a placeholder's room can be handed to a member. A whole GPU is not numbered, so a
/// fraction cannot take its place.
fn covers(placeholder: &Shape, member: &Shape) -> bool {
    let is_fraction = |shape: &Shape| (1..1000).contains(&shape.request.gpu());
    member.request.within(&placeholder.request)
        && (is_fraction(placeholder) || !is_fraction(member))
}

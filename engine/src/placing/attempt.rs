//! One packing of a demand: its groups in a given order, each ask on the best node that is left.

use std::cell::Cell;
use std::sync::Arc;

use super::{Access, placement};
use crate::cluster::rules::{Asker, RuleCounts};
use crate::cluster::{Choice, NodeView, Overlay, Slot, Trial};
use crate::commit::Placement;
use crate::demand::Group;
use crate::model::{NodePolicy, NodeSpec, Ticket, Time, Want};
use crate::placing::Sleepers;
use crate::state::Ask;

pub(super) struct Attempt<'a> {
    pub overlay: &'a mut Overlay,
    pub sleepers: &'a mut Sleepers,
    pub rules: Option<&'a mut RuleCounts>,
    pub access: Access<'a>,
    pub policy: NodePolicy,
    pub ends: Time,
    /// Where earlier attempts put the member that picks the domain for a gang's affinity.
    pub shunned: &'a [Arc<NodeSpec>],
    /// Where this one did.
    pub founded: Option<Arc<NodeSpec>>,
    pub seats: Vec<Placement>,
    pub trial: Trial,
}

/// How the search for one group's seats stands.
struct Search<'a> {
    want: Want<'a>,
    /// The reserved nodes that may still have a seat.
    nodes: &'a [Slot],
    /// A rule has refused a node that had room, so a failure says nothing about room.
    was_ruled: bool,
}

impl Attempt<'_> {
    pub fn seat_group(&mut self, (shape, asks): Group<'_>) -> bool {
        let Access { nodes, ticket, overrides, borrows, .. } = self.access;
        let lent_until = if borrows { self.ends } else { Time::NEVER };
        let want = Want { ticket, overrides, ends: lent_until, ..Want::plain(shape) };
        let mut search = Search { want, nodes, was_ruled: false };
        let asker = self.rules.is_some().then(|| Asker::new(&asks[0], shape));
        let is_first = self.seats.is_empty();
        for (seated, ask) in asks.iter().enumerate() {
            let choice = match &asker {
                Some(asker) => self.choose_by_rules(ask, asker, &mut search),
                None => self.choose(ask, &mut search, true, &|_| true),
            };
            let Some(choice) = choice else {
                if is_first && !search.was_ruled && !self.sleepers.rules_out(shape.id, seated + 1) {
                    self.sleepers.note(shape, seated);
                }
                return false;
            };
            let load = Want { ends: self.ends, ..want }.load(choice.device);
            self.overlay.try_add(choice.slot, load, &mut self.trial);
            let seat = placement(&self.overlay.index, (Arc::clone(ask), shape), choice, self.ends);
            self.seats.push(Placement { ticket, ..seat });
        }
        true
    }

    /// Its own seat, else other reserved room that it may use, else with `or_open` any open room.
    fn choose(
        &mut self,
        ask: &Ask,
        Search { want, nodes, .. }: &mut Search<'_>,
        or_open: bool,
        admits: &impl Fn(&NodeView) -> bool,
    ) -> Option<Choice> {
        let (index, own, shape) = (&self.overlay.index, self.access.own, want.shape);
        let seat = |slot: Slot| index.fit(slot, *want).filter(|_| admits(index.view(slot)));
        let reserved = own.binary_search_by_key(&ask.id, |(id, _)| *id).ok().map(|at| own[at].1);
        let choice = reserved.and_then(seat).or_else(|| {
            let full = nodes.iter().take_while(|slot| index.fit(**slot, *want).is_none()).count();
            *nodes = &nodes[full..];
            nodes.iter().copied().find_map(seat)
        });
        let is_open = or_open && !self.sleepers.rules_out(shape.id, 1);
        choice.or_else(|| is_open.then(|| self.overlay.choose_among(shape, self.policy, admits))?)
    }

    fn choose_by_rules(
        &mut self,
        ask: &Ask,
        asker: &Asker,
        search: &mut Search<'_>,
    ) -> Option<Choice> {
        let rules = self.rules.take().expect("an asker comes with a rule counts");
        let Access { ticket, overrides, .. } = self.access;
        let judge = rules.judge(asker, &|held| held >= ticket || overrides.contains(&held));
        let founds = judge.is_founder() && self.founded.is_none();
        let shunned = if founds { self.shunned } else { &[] };
        // What is known of one plain search holds for the next.
        let is_plain = self.seats.is_empty()
            && shunned.is_empty()
            && ticket == Ticket::MAX
            && overrides.is_empty();
        let is_blocked = is_plain && rules.is_blocked(asker);
        let was_ruled = Cell::new(is_blocked);
        let admits = |view: &NodeView| {
            let admits = judge.allows(view)
                && !shunned.iter().any(|node| asker.finds_alike(node, &view.spec));
            was_ruled.set(was_ruled.get() || !admits);
            admits
        };
        let choice = self.choose(ask, search, !is_blocked, &admits);
        drop(judge);
        search.was_ruled |= was_ruled.get();
        match choice.map(|choice| self.overlay.index.view(choice.slot)) {
            Some(view) => {
                rules.assume_placed(asker, view.node.id);
                self.founded = founds.then(|| Arc::clone(&view.spec)).or(self.founded.take());
            }
            None if is_plain && was_ruled.get() => rules.note_blocked(asker),
            None => {}
        }
        self.rules = Some(rules);
        choice
    }
}

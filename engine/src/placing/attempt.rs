//! One packing of a demand: its groups in a given order, each ask on the best node that is left.

use std::sync::Arc;

use super::{Access, Sleepers};
use crate::cluster::rules::Asker;
use crate::cluster::{Leanings, NodeView, Overlay, Slot, WhatIf};
use crate::commit::Placement;
use crate::demand::{Demand, Group};
use crate::model::{Allowance, NodePolicy, NodeSpec, Ticket, Time, Want};
use crate::state::AskRecord;
use crate::sync::{Flag, Guard};

pub(super) struct Attempt<'a, 'w> {
    pub what_if: &'a mut WhatIf<'w>,
    pub sleepers: &'a mut Sleepers,
    pub access: Access<'a>,
    pub policy: NodePolicy,
    pub ends: Time,
    pub shunned: &'a [Shunned],
    /// Where this attempt put the member that picks the domain for the affinity that it came to last.
    pub anchor: Option<Shunned>,
    pub seats: Vec<Placement>,
    pub app_generation: u64,
    /// What the members so far have left of it.
    pub allowance: Option<Allowance>,
}

/// A domain that left the later members of a gang too little room, once this member was in it.
pub(super) struct Shunned {
    member: u64,
    node: Arc<NodeSpec>,
    /// One of those later members, whose affinity says what a domain is.
    follower: Asker,
}

/// How the search for one group's seats stands.
struct Search<'a> {
    want: Want<'a>,
    /// The node that each ask has reserved, by ask id.
    own: &'a [(u64, Slot)],
    policy: NodePolicy,
    /// The reserved nodes that may still have a seat.
    nodes: &'a [Slot],
    /// A rule or a pool's limit has refused a node that had room, so a failure says nothing about room.
    was_ruled: bool,
}

impl<'a, 'w> Attempt<'a, 'w> {
    pub fn new(
        what_if: &'a mut WhatIf<'w>,
        sleepers: &'a mut Sleepers,
        (demand, access): (&Demand, Access<'a>),
        now: Time,
    ) -> Self {
        Self {
            policy: what_if.nodes.policy(),
            what_if,
            sleepers,
            access,
            ends: demand.ends(now),
            shunned: &[],
            anchor: None,
            seats: Vec::new(),
            app_generation: demand.app_generation(),
            allowance: access.allowance.cloned(),
        }
    }
    pub fn seat_group(&mut self, (shape, asks): Group<'_>) -> bool {
        let (Access { nodes, own, .. }, want) = (self.access, self.access.want(shape, self.ends));
        let mut search = Search { want, own, policy: self.policy, nodes, was_ruled: false };
        let asker = self.what_if.rules.is_some().then(|| Asker::new(&asks[0], shape));
        let is_first = self.seats.is_empty();
        if let Some(follower) = asker.as_ref().filter(|_| shape.has_affinity()) {
            self.find_anchor(follower);
        }
        for (seated, ask) in asks.iter().enumerate() {
            let is_open = !self.sleepers.rules_out(shape.id, 1);
            let slot = match (&asker, self.allowance.take()) {
                (asker, Some(allowance)) => {
                    self.choose_in_pools((ask, asker.as_ref()), allowance, &mut search, is_open)
                }
                (Some(asker), None) => {
                    self.choose_by_rules((ask, asker), None, &mut search, is_open)
                }
                (None, None) => search.choose(
                    self.what_if.nodes,
                    ask,
                    is_open,
                    (&|_| true, Leanings::default()),
                ),
            };
            let Some(slot) = slot else {
                if is_first && !search.was_ruled && !self.sleepers.rules_out(shape.id, seated + 1) {
                    self.sleepers.note(shape, seated, asks.len());
                }
                return false;
            };
            self.what_if.place(slot, shape, self.ends, asker.as_ref());
            let view = self.what_if.nodes.index.view(slot);
            self.seats.push(view.placement((ask.clone(), shape), self.app_generation));
        }
        true
    }

    /// The first member so far that the follower's affinity selects.
    fn find_anchor(&mut self, follower: &Asker) {
        let (index, guard) = (&self.what_if.nodes.index, &Guard::pin());
        let leader = self.seats.iter().find(|seat| follower.is_drawn_to(seat.ask.identity(guard)));
        self.anchor = leader
            .and_then(|Placement { ask, node, .. }| {
                let node = Arc::clone(index.view(index.slot_of(node)?).spec);
                Some(Shunned { member: ask.id, node, follower: follower.clone() })
            })
            .or(self.anchor.take());
    }

    /// Guaranteed room first, and then any pool in which there is quota.
    fn choose_in_pools(
        &mut self,
        (ask, asker): (&AskRecord, Option<&Asker>),
        mut allowance: Allowance,
        search: &mut Search<'_>,
        is_open: bool,
    ) -> Option<Slot> {
        let request = &search.want.shape.request;
        search.was_ruled |= allowance.bars_any(request);
        let slot = [true, false]
            .into_iter()
            .filter(|first| !first || allowance.guarantees_any(request))
            .find_map(|first| {
                let admits = |view: NodeView<'_>| {
                    let pools = &view.spec.pools;
                    allowance.bars(pools, request).is_none()
                        && (!first || allowance.guarantees(pools, request))
                };
                match asker {
                    Some(asker) => {
                        self.choose_by_rules((ask, asker), Some(&admits), search, is_open)
                    }
                    None => search.choose(
                        self.what_if.nodes,
                        ask,
                        is_open,
                        (&admits, Leanings::default()),
                    ),
                }
            });
        slot.inspect(|slot| {
            _ = allowance.take(&self.what_if.nodes.index.view(*slot).spec.pools, request)
        });
        self.allowance = Some(allowance);
        slot
    }

    fn choose_by_rules(
        &mut self,
        (ask, asker): (&AskRecord, &Asker),
        among: Option<&(dyn Fn(NodeView<'_>) -> bool + Sync)>,
        search: &mut Search<'_>,
        is_open: bool,
    ) -> Option<Slot> {
        let WhatIf { nodes, rules, .. } = self.what_if;
        let rules = rules.as_deref_mut().expect("an asker comes with rule counts");
        let Access { ticket, overrides, .. } = self.access;
        let judge = rules.judge(asker, &|held| self.access.passes(held));
        let founds = judge.is_founder();
        let shunned = Vec::from_iter(self.shunned.iter().filter(|it| it.member == ask.id));
        // What is known of one plain search holds for the next.
        let is_plain = self.seats.is_empty()
            && among.is_none()
            && shunned.is_empty()
            && ticket == Ticket::MAX
            && overrides.is_empty();
        let is_blocked = is_plain && rules.is_blocked(asker);
        let was_ruled = Flag::default();
        was_ruled.set(is_blocked);
        let admits = |view: NodeView<'_>| {
            let admits = among.is_none_or(|among| among(view))
                && judge.allows(view)
                && !shunned.iter().any(|it| it.follower.finds_alike(&it.node, view.spec));
            if !admits && !was_ruled.get() {
                was_ruled.set(true);
            }
            admits
        };
        let slot = rules.with_leanings(asker, |leanings| {
            search.choose(nodes, ask, is_open && !is_blocked, (&admits, leanings))
        });
        drop(judge);
        search.was_ruled |= was_ruled.get();
        match slot {
            Some(slot) if founds => {
                let node = Arc::clone(nodes.index.view(slot).spec);
                self.anchor = Some(Shunned { member: ask.id, node, follower: asker.clone() });
            }
            None if is_plain && was_ruled.get() => rules.note_blocked(asker),
            _ => {}
        }
        slot
    }
}

impl Search<'_> {
    /// Its own seat, else other reserved room that it may use, else with `or_open` any open room.
    fn choose(
        &mut self,
        overlay: &mut Overlay,
        ask: &AskRecord,
        or_open: bool,
        (admits, leanings): (&(impl Fn(NodeView<'_>) -> bool + Sync), Leanings<'_>),
    ) -> Option<Slot> {
        let (index, Self { want, own, policy, nodes, .. }) = (&overlay.index, self);
        let takes = |slot: &Slot| index.fits(*slot, *want) && admits(index.view(*slot));
        let reserved = own.binary_search_by_key(&ask.id, |(id, _)| *id).ok().map(|at| own[at].1);
        let slot = reserved.filter(takes).or_else(|| {
            let full = nodes.iter().take_while(|slot| !index.fits(**slot, *want)).count();
            *nodes = &nodes[full..];
            nodes.iter().copied().find(takes)
        });
        match slot {
            None if !or_open => None,
            None if leanings.scores.is_empty() || want.shape.required_node().is_some() => {
                overlay.choose_among(want.shape, *policy, admits)
            }
            None => overlay.choose_preferred((want.shape, *policy), admits, leanings),
            reserved => reserved,
        }
    }
}

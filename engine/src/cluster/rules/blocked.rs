//! Asks that the rules have left no node. One is searched for again only after a change that could
//! help, and its like are not searched for at all.

use std::sync::{Arc, Weak};

use foldhash::HashMap;

use super::resident::selects;
use super::{Asker, RuleCounts};
use crate::cluster::{Index, NODES_TESTED_MAX, Slot};
use crate::demand::{Demand, Group};
use crate::model::{Identity, Shape, ShapeId, Topology, Want};
use crate::sync::Guard;

/// All that rules make of a demand's identity. Labels that no rule tests make no difference, so
/// demands of one kind and one likeness are allowed the same nodes.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) enum Likeness {
    #[default]
    Plain,
    /// The ids of the terms that repel it, and which of its own terms select it.
    Ask(Box<(Vec<u64>, Vec<bool>)>),
    /// The topologies of a gang that has no member on a node, for each of its groups of equal asks.
    Domains(Arc<[GroupTopologies]>),
    /// A gang that rules concern is like no other, and nor is what must lie near its own gang.
    Alone(u64),
}

/// A task group's number, with the topologies of its gang and its own.
type GroupTopologies = (Option<usize>, [Option<Arc<Topology>>; 2]);

struct Failure {
    shape: Weak<Shape>,
    identity: Option<Arc<Identity>>,
    at: u64,
}

#[derive(Default)]
pub(super) struct Blocked(HashMap<(ShapeId, Likeness), Failure>);

impl RuleCounts {
    pub fn likeness(&self, demand: &Demand) -> Likeness {
        match demand {
            Demand::Gang(_)
                if demand.has_topology()
                    && !self.judges(demand)
                    && !demand.lead().app.record.load(&Guard::pin()).admitted =>
            {
                let of = |(_, asks): Group<'_>| {
                    (asks[0].group(), asks[0].topologies().map(|it| it.cloned()))
                };
                Likeness::Domains(demand.groups().into_iter().map(of).collect())
            }
            _ if demand.has_topology() => Likeness::Alone(demand.id()),
            _ if !self.judges(demand) => Likeness::Plain,
            Demand::Ask(ask, shape) => self.likeness_of(&Asker::new(ask, shape)),
            Demand::Gang(_) => Likeness::Alone(demand.id()),
        }
    }

    /// The time of the last change that could have helped a prepared demand.
    pub fn last_change(&self, demand: &Demand) -> Option<u64> {
        demand.groups().iter().map(|(shape, _)| self.last_change_for(shape)).max()?
    }

    /// Makes the next change to what the demand's rules count a relief in the news.
    pub fn await_change(&mut self, demand: &Demand) {
        for (shape, _) in demand.groups() {
            self.counters.await_change(shape);
            self.claims_compete |= has_several_claims(shape);
        }
    }

    /// Notes that no open room is allowed to an ask that passes no reservation.
    pub fn note_blocked(&mut self, asker: &Asker) {
        self.claims_compete |= has_several_claims(&asker.shape);
        let Some(at) = self.last_change_for(&asker.shape) else { return };
        let (shape, identity) = (Arc::downgrade(&asker.shape), asker.identity.clone());
        let key = (asker.shape.id, self.likeness_of(asker));
        self.blocked.0.insert(key, Failure { shape, identity, at });
    }

    pub fn is_blocked(&self, asker: &Asker) -> bool {
        let failure = self.blocked.0.get(&(asker.shape.id, self.likeness_of(asker)));
        failure.is_some_and(|failure| Some(failure.at) == self.last_change_for(&asker.shape))
    }

    /// Forgets the failures that one of these nodes mends, and those that are out of date.
    pub fn wake(&mut self, index: &Index, opened: &[Slot]) {
        let mut blocked = std::mem::take(&mut self.blocked.0);
        if opened.len() > NODES_TESTED_MAX {
            return;
        }
        blocked.retain(|(_, likeness), Failure { shape, identity, at }| {
            let Some(shape) = shape.upgrade() else { return false };
            let asker = Asker { shape, identity: identity.clone() };
            // A new term may repel this ask and not its former like, for whom it then cannot speak.
            self.last_change_for(&asker.shape) == Some(*at)
                && self.likeness_of(&asker) == *likeness
                && !self.lets_in(&asker, index, opened)
        });
        self.blocked.0 = blocked;
    }

    fn lets_in(&self, asker: &Asker, index: &Index, nodes: &[Slot]) -> bool {
        let judge = self.judge(asker, &|_| false);
        let has_room = |slot| index.fits(slot, Want::plain(&asker.shape));
        nodes.iter().any(|&slot| has_room(slot) && judge.allows(index.view(slot)))
    }

    fn last_change_for(&self, shape: &Shape) -> Option<u64> {
        Some(self.counters.of(shape)?.map(|counter| counter.changed_at).fold(self.eased, u64::max))
    }

    fn likeness_of(&self, asker: &Asker) -> Likeness {
        let repellers = asker.identity.iter().flat_map(|me| self.repellers.selecting(me));
        let mut repellers: Vec<_> = repellers.map(|repeller| repeller.id).collect();
        repellers.sort_unstable();
        let terms = asker.rules().into_iter().flat_map(|rules| {
            rules.affinity.iter().chain(rules.spread.iter().map(|spread| &spread.term))
        });
        let selected: Vec<_> = terms.map(|term| selects(term, &asker.identity)).collect();
        match repellers.is_empty() && selected.is_empty() {
            true => Likeness::Plain,
            false => Likeness::Ask(Box::new((repellers, selected))),
        }
    }
}

fn has_several_claims(shape: &Shape) -> bool {
    shape.rules().is_some_and(|rules| rules.claims.len() > 1)
}

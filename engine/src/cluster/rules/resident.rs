//! A task, as rules see it.

use std::sync::Arc;

use super::Asker;
use crate::model::{Binding, Constraints, Identity, Name, Sharing, TaskTerm, Ticket, Time, Volume};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum TaskId {
    Ask(u64),
    /// Its node's id, and its name there.
    Foreign(u64, Name),
}

#[derive(Clone, PartialEq)]
pub(super) struct Resident {
    /// Its node's id.
    pub node: u64,
    pub identity: Option<Arc<Identity>>,
    pub rules: Option<Arc<Constraints>>,
    pub bindings: Option<Arc<[Binding]>>,
    /// Its reservation's, if it does not run yet.
    pub ticket: Ticket,
    pub since: Time,
}

/// How far from a task an ask must stay.
pub(super) enum Reach<'a> {
    Node,
    /// The task's domain of this label.
    Domain(&'a Name),
    Cluster,
}

impl Resident {
    pub fn runs(&self) -> bool {
        self.ticket == Ticket::MAX
    }

    pub fn volume_for(&self, claim: &Name) -> Option<&Volume> {
        self.bindings.as_ref()?.iter().find(|binding| binding.claim == *claim)?.volume.as_ref()
    }

    /// Each way in which it and the ask exclude each other.
    pub fn clashes<'a>(&'a self, asker: &'a Asker) -> impl Iterator<Item = Reach<'a>> {
        let (own, wanted) = (self.rules.as_deref(), asker.rules());
        let tokens = |rules: Option<&'a Constraints>| rules.into_iter().flat_map(|it| &it.tokens);
        let contested = tokens(wanted).filter(move |token| {
            let rivals = token.sharing.rivals();
            tokens(own).any(|held| held.name == token.name && rivals.contains(&held.sharing))
        });
        let contested = contested.map(|token| match token.sharing {
            Sharing::AloneInCluster => Reach::Cluster,
            Sharing::Shared | Sharing::AloneOnNode => Reach::Node,
        });
        let shunning = |rules: Option<&'a Constraints>, other: &'a Option<Arc<Identity>>| {
            let terms = rules.into_iter().flat_map(|rules| &rules.anti_affinity);
            terms.filter(move |term| selects(term, other)).map(|term| Reach::Domain(&term.topology))
        };
        contested.chain(shunning(own, &asker.identity)).chain(shunning(wanted, &self.identity))
    }

    /// Whether its leaving could make a rule let the ask in.
    pub fn obstructs(&self, asker: &Asker) -> bool {
        let crowds = |wanted: &Constraints| {
            let mut held = self.rules.iter().flat_map(|rules| &rules.attachments);
            wanted.spread.iter().any(|spread| selects(&spread.term, &self.identity))
                || held.any(|held| wanted.attachments.iter().any(|it| it.driver == held.driver))
        };
        self.clashes(asker).next().is_some() || asker.rules().is_some_and(crowds)
    }
}

pub(super) fn selects(term: &TaskTerm, task: &Option<Arc<Identity>>) -> bool {
    task.as_ref().is_some_and(|task| term.tasks.selects(task))
}

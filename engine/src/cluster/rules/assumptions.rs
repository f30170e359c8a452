//! Trials: tasks that a plan would add or remove are counted as if it had, and then taken back.
//!
//! Nothing may be followed or prepared between a checkpoint and the return to it.

use std::sync::Arc;

use super::resident::{Resident, TaskId};
use super::{Asker, RuleCounts};
use crate::model::{Binding, Ticket, Time};

pub(super) enum Assumption {
    Placed(Resident),
    /// An ask, by id.
    Gone(u64),
}

#[derive(Clone, Copy)]
pub(crate) struct Checkpoint(usize);

impl RuleCounts {
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.assumptions.len())
    }

    /// Counts the ask on the node with this id. Returns what its claims get, if it has any.
    pub fn assume_placed(&mut self, asker: &Asker, node: u64) -> Option<Arc<[Binding]>> {
        let (identity, rules) = (asker.identity.clone(), asker.shape.rules().cloned());
        let claims = rules.as_ref().map(|rules| &rules.claims).filter(|claims| !claims.is_empty());
        let bindings: Option<Arc<[_]>> = (claims.zip(self.sites.get(&node)))
            .map(|(claims, site)| self.holdings.bindings(claims, (node, &site.spec)).into());
        let task = Resident {
            node,
            identity,
            rules,
            bindings: bindings.clone(),
            ticket: Ticket::MAX,
            since: Time::NEVER,
        };
        task.rules.iter().for_each(|rules| self.repellers.hold(rules, 1));
        self.count(&task, 1, None);
        self.assumptions.push(Assumption::Placed(task));
        bindings
    }

    pub fn assume_gone(&mut self, ask: u64) {
        if let Some(task) = self.running(ask).cloned()
            && self.assumed_gone.insert(ask)
        {
            self.count(&task, -1, None);
            self.assumptions.push(Assumption::Gone(ask));
        }
    }

    /// Takes out the asks that started at `since` or later and that one of these excludes, by a token
    /// or an anti-affinity. Returns whether there were any.
    pub fn assume_rivals_gone(&mut self, askers: &[Asker], since: Time) -> bool {
        let is_rival = |task: &Resident| {
            task.runs()
                && task.since >= since
                && askers.iter().any(|it| task.clashes(it).next().is_some())
        };
        let rivals = Vec::from_iter(self.residents.iter().filter_map(|(id, task)| match id {
            TaskId::Ask(ask) => is_rival(task).then_some(*ask),
            TaskId::Foreign(..) => None,
        }));
        rivals.iter().for_each(|ask| self.assume_gone(*ask));
        !rivals.is_empty()
    }

    pub fn return_to(&mut self, Checkpoint(depth): Checkpoint) {
        for assumption in self.assumptions.split_off(depth).into_iter().rev() {
            match assumption {
                Assumption::Placed(task) => {
                    self.count(&task, -1, None);
                    task.rules.iter().for_each(|rules| self.repellers.hold(rules, -1));
                }
                Assumption::Gone(ask) => {
                    self.assumed_gone.remove(&ask);
                    self.count(&self.residents[&TaskId::Ask(ask)].clone(), 1, None);
                }
            }
        }
    }

    /// Runs `trial`, and takes back what it assumed.
    pub fn what_if<R>(&mut self, trial: impl FnOnce(&mut Self) -> R) -> R {
        let checkpoint = self.checkpoint();
        let result = trial(self);
        self.return_to(checkpoint);
        result
    }

    /// Whether a rule might let `asker` in once the running ask with this id has gone.
    pub fn obstructs(&self, ask: u64, asker: &Asker) -> bool {
        self.running(ask).is_some_and(|task| task.obstructs(asker))
    }

    fn running(&self, ask: u64) -> Option<&Resident> {
        self.residents.get(&TaskId::Ask(ask)).filter(|task| task.runs())
    }
}

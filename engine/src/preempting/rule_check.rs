//! Task rules within a plan. Victims are sought only on the nodes that members are to take.

use std::sync::Arc;

use foldhash::HashMap;

use super::site::{Member, Site};
use super::{Search, Victim};
use crate::cluster::NodeView;
use crate::cluster::rules::{Asker, Checkpoint, Judge, Objection, RuleCounts};
use crate::model::Rule;

pub(super) struct RuleCheck<'a, 'o> {
    search: &'a Search<'a>,
    book: &'o mut RuleCounts,
    /// The book with the evictions under way, and nothing of this plan.
    start: Checkpoint,
}

/// What the rules say to one more member on a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Allowed,
    /// An eviction might change that.
    Obstructed,
    Hopeless,
}

impl Verdict {
    fn on(view: NodeView<'_>, judge: &Judge<'_>) -> Self {
        match judge.objection(view.node.id, view.spec) {
            None => Self::Allowed,
            Some(Objection::Reserved | Objection::Rule(Rule::Affinity(_))) => Self::Hopeless,
            Some(Objection::Rule(_)) => Self::Obstructed,
        }
    }
}

impl<'a, 'o> RuleCheck<'a, 'o> {
    pub fn new(search: &'a Search<'a>, book: &'o mut RuleCounts) -> Self {
        Self { search, start: book.checkpoint(), book }
    }

    pub fn evict(&mut self, victim: &Victim) {
        victim.tasks.iter().for_each(|task| self.book.assume_gone(task.ask.id));
    }

    pub fn seat(&mut self, (ask, shape): Member<'_>, view: NodeView<'_>) {
        self.book.assume_placed(&Asker::new(ask, shape), view.node.id);
    }

    /// On the plan so far, if these victims went too. Without rules, everything is allowed.
    pub fn verdict(
        rules: &mut Option<&mut Self>,
        member: Member<'_>,
        view: NodeView<'_>,
        gone: &[Arc<Victim>],
    ) -> Verdict {
        rules.as_mut().map_or(Verdict::Allowed, |rules| rules.verdict_on(member, view, gone))
    }

    fn verdict_on(
        &mut self,
        member: Member<'_>,
        view: NodeView<'_>,
        gone: &[Arc<Victim>],
    ) -> Verdict {
        let (asker, before) = (Asker::new(member.0, member.1), self.book.checkpoint());
        gone.iter().for_each(|victim| self.evict(victim));
        let verdict = Verdict::on(view, &self.judge(&asker));
        self.book.return_to(before);
        verdict
    }

    /// Whether no eviction could make the rules allow the member on any node.
    pub fn is_hopeless(&self, (ask, shape): Member<'_>) -> bool {
        let asker = Asker::new(ask, shape);
        let judge = self.judge(&asker);
        self.search.index.views().all(|view| Verdict::on(view, &judge) == Verdict::Hopeless)
    }

    fn judge<'j>(&'j self, asker: &'j Asker) -> Judge<'j> {
        let Search { passes, respects, .. } = *self.search;
        self.book.judge(asker, &|ticket| passes.contains(&ticket) && !respects.contains(&ticket))
    }

    pub fn is_obstructed_by(&self, (ask, shape): Member<'_>, victim: &Victim) -> bool {
        let asker = Asker::new(ask, shape);
        victim.tasks.iter().any(|task| self.book.obstructs(task.ask.id, &asker))
    }

    /// Whether a whole plan lets its members start, in the order in which they will.
    pub fn allows<'v>(
        &mut self,
        sites: impl Iterator<Item = &'v Site<'a>>,
        victims: impl Iterator<Item = &'v Arc<Victim>>,
    ) -> bool
    where
        'a: 'v,
    {
        let seats = sites.flat_map(|site| site.members.iter().map(|m| (m.0.id, site.view)));
        let seats: HashMap<_, _> = seats.collect();
        self.book.return_to(self.start);
        victims.for_each(|victim| self.evict(victim));
        self.search.demand.groups().into_iter().all(|(shape, asks)| {
            asks.iter().all(|ask| {
                let verdict = self.verdict_on((ask, shape), seats[&ask.id], &[]);
                self.seat((ask, shape), seats[&ask.id]);
                verdict == Verdict::Allowed
            })
        })
    }
}

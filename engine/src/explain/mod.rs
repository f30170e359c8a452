//! Why an ask waits. Worked out on request from a snapshot, so scheduling records nothing for it.

mod cause;
mod census;
mod guarantee;

use std::sync::OnceLock;

use cause::Causes;
pub(crate) use cause::member_by_rules;
pub(crate) use census::Census;
pub(crate) use guarantee::Preempting;

use crate::cluster::rules::LazyRuleCounts;
use crate::cluster::{Index, Slot};
use crate::demand::Demand;
use crate::model::{DecayedShare, Explanation, Holders, Name, NodeTally, Time, Wait, could_hold};
use crate::placing::OwnSeats;
use crate::sync::Guard;

pub(crate) struct Explainer {
    causes: Causes,
    preempting: Preempting,
    pub shares: Vec<DecayedShare>,
    /// Taken at the first explanation.
    census: OnceLock<Census>,
}

impl Explainer {
    pub fn new(preempting: Preempting, shares: Vec<DecayedShare>) -> Self {
        Self { causes: Causes::new(), preempting, shares, census: OnceLock::new() }
    }

    pub fn explain(
        &self,
        (index, rules, now): (&Index, &LazyRuleCounts, Time),
        demand: &Demand,
        take_census: impl FnOnce() -> Census,
        guard: &Guard,
    ) -> Explanation {
        let census = self.census.get_or_init(take_census);
        let (wait, own) = (
            self.causes.of((index, rules, &census.tree), demand, guard),
            OwnSeats::read(demand, index, guard),
        );
        let holders = holders(census, index, (demand, &own), &wait, guard);
        let start = self.start(index, (demand, &own), guard).filter(|_| wait != Wait::Turn);
        let apps_ahead = census.apps_ahead_of(&demand.lead().app);
        let app = &demand.lead().app;
        let charges = || {
            self.causes.pools.destinations(index, demand).into_iter().map(|it| it.charge).collect()
        };
        let guarantee =
            guarantee::unclaimed(census, &self.preempting, (demand, &wait, &charges), now);
        let decayed_shares = census.shares_of(app);
        let has_reservation =
            !own.nodes.is_empty() || self.causes.quota_holds_of(demand, guard).next().is_some();
        Explanation {
            wait,
            apps_ahead,
            holders,
            guarantee,
            decayed_shares,
            has_reservation,
            start,
            starts_in: start.map(|at| at.since(now)),
        }
    }

    /// Every hold of a reservation, on nodes or else on quota, has the time of its start.
    fn start(
        &self,
        index: &Index,
        (demand, own): (&Demand, &OwnSeats),
        guard: &Guard,
    ) -> Option<Time> {
        let Some(slot) = own.nodes.first() else {
            let starts = self.causes.quota_holds_of(demand, guard).map(|held| held.hold.start);
            return starts.reduce(|a, b| Some(a?.max(b?)))?;
        };
        let holds = index.view(*slot).node.record.load(guard).room.holds();
        holds.iter().find(|hold| hold.ticket == own.ticket)?.start
    }
}

fn holders(
    census: &Census,
    index: &Index,
    (demand, own): (&Demand, &OwnSeats),
    wait: &Wait,
    guard: &Guard,
) -> Option<Holders> {
    let accounts = &demand.lead().app.record.load(guard).payer.accounts;
    let account = |queue, subject| {
        accounts
            .iter()
            .find(|account| (&account.cap.queue, &account.cap.subject) == (queue, subject))
    };
    match wait {
        Wait::Limit { queue, subject, resource, max, needs, .. } if needs <= max => {
            census.holders(Some(account(queue, subject)?), Some(resource))
        }
        Wait::Applications { queue, subject, .. } => {
            census.holders(Some(account(queue, subject)?), None)
        }
        _ if let Some(nodes) = wait.nodes() => {
            let resource = scarcest(nodes)?;
            if !own.nodes.is_empty() {
                return census::holders_on(index, &own.nodes, resource, guard);
            }
            let mut usable = Vec::new();
            for (shape, _) in demand.groups() {
                let before = usable.len();
                let could = |slot: &Slot| could_hold(index.view(*slot).spec, shape);
                usable.extend(index.candidates(shape).filter(could));
                if usable.len() == before {
                    return None;
                }
            }
            usable.sort_unstable();
            usable.dedup();
            census.holders_in_pool(index, usable, resource, guard)
        }
        _ => None,
    }
}

fn scarcest(nodes: &NodeTally) -> Option<&Name> {
    nodes.short.iter().max_by_key(|(_, count)| *count).map(|(resource, _)| resource)
}

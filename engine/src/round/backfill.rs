//! Lends reserved room to what should end before its holder can start, the least work first.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Planner;
use crate::demand::Demand;
use crate::model::Resources;
use crate::order::{AppKey, Awaits, Estimates, Pick, Shortest};
use crate::reserving::Obstacle;

/// Behind a holder, only so many of the shortest are tried out of turn.
const REORDERED_MAX: usize = 256;

impl Planner {
    pub(super) fn backfill_reserved_room(&mut self) {
        if let Some(latest) = self.reservations.latest_start() {
            let longest = latest.since(self.now);
            self.backfill(|(estimate, _), _| *estimate <= longest);
        }
    }

    /// Where a holder's queue has the cluster to itself, its equals go in the order of backfill
    /// for all the room that is left, and not only for what is reserved.
    pub(super) fn backfill_behind(&mut self, holder: u64) {
        if let Some(held) = self.reservations.get(holder).filter(|held| held.start.is_some())
            && self.order.serves_only_in_turn(self.order.apps[held.app].line)
        {
            let (priority, estimates) = (held.demand.priority(), &self.order.estimates);
            let may_fit = |(_, (_, demand)): (_, &(_, Demand))| {
                self.nodes.index.may_have_room(demand.total())
            };
            if estimates.firsts().any(may_fit) {
                let end = estimates.after_shortest(REORDERED_MAX);
                self.backfill(|at, demand| {
                    end.is_none_or(|end| *at < end) && demand.priority() >= priority
                });
            }
        }
    }

    /// Tries the demands that `is_wanted` accepts. It accepts none after one of a class that it does not.
    fn backfill(&mut self, is_wanted: impl Fn(&Shortest, &Demand) -> bool) {
        let index = &self.nodes.index;
        let (total, mut next) = (index.total.clone(), BTreeMap::new());
        let turn = |(at, (app, demand)): (&Shortest, &(AppKey, Demand))| {
            is_wanted(at, demand)
                .then(|| ((work(at.0, demand, &total), *at), (*app, demand.clone())))
        };
        let firsts = self.order.estimates.firsts();
        next.extend(firsts.filter(|(_, (_, it))| index.may_have_room(it.total())).filter_map(turn));
        // A holder has room of its own, so it may start where a shorter one of its class cannot.
        next.extend(self.reservations.ordinary().filter_map(|held| {
            turn((&(held.demand.estimate()?, held.demand.rank()), &(held.app, held.demand.clone())))
        }));
        while let Some(((_, at), (app, demand))) =
            next.pop_first().filter(|_| !self.progress.backlogged)
        {
            let pick = self.order.find(app, &demand).filter(|pick| !self.is_stuck_at_limit(*pick));
            let lacks_room = !self.nodes.index.may_have_room(demand.total())
                || pick.is_some_and(|pick| matches!(self.start(pick, true), Err(Obstacle::Nodes)));
            if !lacks_room || self.rules.judges(&demand) {
                let class = Estimates::class_of(&demand);
                next.extend(self.order.estimates.next_in(&class, at).and_then(turn));
            }
        }
    }

    /// Whether it waits for a limit of which no reservation holds anything to lend.
    fn is_stuck_at_limit(&self, pick: Pick) -> bool {
        let lends = |account| {
            let mut holds = self.ledger.holds.get(&account).into_iter().flatten();
            holds.any(|held| held.hold.lends_until(self.order.demand(pick).ends(self.now)))
        };
        pick.lane.is_some_and(|lane| {
            let is_closed = !self.order.gates[self.order.lanes[lane].gate].is_open;
            is_closed && matches!(self.order.awaits(lane), Awaits::Limit { account, .. } if !lends(account))
        })
    }
}

/// Cluster-seconds, as the bits of a float that is not negative, which sort as it does.
fn work(estimate: Duration, demand: &Demand, cluster: &Resources) -> u64 {
    (estimate.as_secs_f64() * demand.total().share_of(cluster)).to_bits()
}

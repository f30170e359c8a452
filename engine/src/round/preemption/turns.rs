//! Which waiting demands search for victims, and in which order.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::EFFORT_PER_ROUND;
use crate::order::{Contender, LaneKey, LaneName, Pick, Turn};
use crate::preempting::{Outlook, Rights};
use crate::reserving::Purpose;
use crate::round::Planner;

/// A failed search that cost this much is followed by a rest, which doubles with each failure.
const COSTLY_EFFORT: usize = 1024;
const REST_MIN: Duration = Duration::from_secs(1);
const REST_MAX: Duration = Duration::from_secs(15);
/// The most demands that wait for their victims at once. Each is looked at in every pass.
const PREEMPTORS_MAX: usize = 4096;

/// A leaf's next contender from each lane.
type Turns = BTreeMap<Turn, Contender>;

impl Planner {
    pub(super) fn preempt_for_pinned(&mut self, outlook: &mut Outlook) -> bool {
        let pinned = self.reservations.with_purpose(Purpose::Pinned);
        let mut pinned: Vec<_> = pinned.map(|r| (r.ticket, r.app, r.demand.clone())).collect();
        pinned.sort_by_key(|(ticket, ..)| *ticket);
        let mut acted = false;
        for (_, app, demand) in pinned {
            let Some(pick @ Pick { lane: Some(lane), .. }) = self.order.find(app, &demand) else {
                continue;
            };
            if self.is_worth_searching(lane, outlook)
                && self.preemptions.may_plan()
                && self.preemptions.is_ripe(&demand, self.now, self.now)
            {
                let effort = outlook.effort;
                match self.try_preempting(pick, outlook) {
                    true => acted = true,
                    false => self.rest(lane, outlook.effort - effort),
                }
            }
        }
        acted
    }

    /// Leaves take turns, each for its first demand in order, so that they share the victims.
    pub(super) fn preempt_in_order(&mut self, outlook: &mut Outlook) -> bool {
        let mut leaves = Vec::new();
        for leaf in self.order.leaves_with_lanes() {
            if !self.may_preempt_in(leaf) {
                continue;
            }
            self.thwarted();
            if Rights::may_arise_in(&self.order, outlook, leaf) {
                let lanes = self.order.lanes_of(leaf);
                let firsts = lanes.into_iter().filter_map(|lane| self.first_in(lane, outlook));
                let turns: Turns = firsts.map(|first| (first.turn, first)).collect();
                leaves.extend((!turns.is_empty()).then_some(turns));
            }
        }
        leaves.sort_by(|a, b| {
            let first = |turns: &Turns| turns.values().next().expect("not empty").pick;
            self.order.compare(first(a), first(b))
        });
        let (mut leaves, mut acted) = (VecDeque::from(leaves), false);
        while outlook.effort < EFFORT_PER_ROUND
            && self.reservations.preemptors() < PREEMPTORS_MAX
            && self.preemptions.may_plan()
            && let Some(mut turns) = leaves.pop_front()
        {
            let Some((_, contender)) = turns.pop_first() else { continue };
            // An earlier plan may have taken its reservation, which moves it to another lane.
            if let Some(pick) = self.order.find(contender.pick.app, &contender.demand) {
                acted |= self.take_turn(pick, &mut turns, outlook);
            }
            leaves.push_back(turns);
        }
        if self.preemptions.thwarted_at.is_some() {
            let ends = self.preemptions.cool_downs.values().min().copied();
            ends.into_iter().for_each(|ends| self.preemptions.look_by(ends));
        }
        acted
    }

    fn take_turn(&mut self, pick: Pick, turns: &mut Turns, outlook: &mut Outlook) -> bool {
        let Some(lane) = pick.lane else { return false };
        let (leaf, name) = (self.order.apps[pick.app].queue, self.order.lanes[lane].name.clone());
        let effort = outlook.effort;
        let acted = self.try_preempting(pick, outlook);
        let Some(lane) = self.order.lane_named(leaf, &name) else { return acted };
        let next = if acted {
            self.first_in(lane, outlook)
        } else {
            self.rest(lane, outlook.effort - effort);
            // Its like can do no better, except with a higher priority.
            self.ripe_in(lane, |other| other.rank.priority < pick.rank.priority)
        };
        turns.extend(next.map(|next| (next.turn, next)));
        acted
    }

    fn first_in(&mut self, key: LaneKey, outlook: &Outlook) -> Option<Contender> {
        let may_preempt = match self.order.lanes[key].name {
            LaneName::Alike { may_preempt, .. } => may_preempt,
            LaneName::Holder(id) => self
                .reservations
                .get(id)
                .is_some_and(|held| held.purpose.yields() && held.demand.may_preempt()),
        };
        (may_preempt && self.is_worth_searching(key, outlook))
            .then(|| self.ripe_in(key, |_| true))?
    }

    /// The first demand of a lane that has waited out its leaf's delay.
    fn ripe_in(&mut self, lane: LaneKey, wanted: impl Fn(Pick) -> bool) -> Option<Contender> {
        let contenders = self.order.contenders(lane);
        contenders.filter(|it| wanted(it.pick) && !it.demand.is_pinned()).find(
            |Contender { pick, demand, .. }| {
                let leaf = &self.order.queues[self.order.apps[pick.app].queue];
                let ripe = pick.rank.created + leaf.queue.preemption_delay();
                self.preemptions.is_ripe(demand, ripe, self.now)
            },
        )
    }

    fn is_worth_searching(&mut self, lane: LaneKey, outlook: &Outlook) -> bool {
        self.thwarted();
        let lane = &self.order.lanes[lane];
        let may_differ = lane.searched_at < Some(self.preemptions.sweep)
            && lane.hopeless_in != Some(self.layout);
        if may_differ && lane.next_search > self.now {
            self.preemptions.look_by(lane.next_search);
        }
        may_differ && lane.next_search <= self.now && outlook.effort < EFFORT_PER_ROUND
    }

    fn thwarted(&mut self) {
        self.preemptions.thwarted_at = Some(self.preemptions.sweep);
    }

    fn rest(&mut self, lane: LaneKey, effort: usize) {
        if let Some(lane) = self.order.lanes.get_mut(lane) {
            lane.searched_at = Some(self.preemptions.sweep);
            lane.rest = match effort < COSTLY_EFFORT {
                true => Duration::ZERO,
                false => (2 * lane.rest).clamp(REST_MIN, REST_MAX),
            };
            lane.next_search = self.now + lane.rest;
        }
    }
}

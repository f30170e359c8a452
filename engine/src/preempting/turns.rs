//! Which waiting demands search for victims, and in which order.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::books::may_preempt_in;
use super::{EFFORT_PER_ROUND, Outlook, Preemptor, Rights};
use crate::demand::Demand;
use crate::order::{AppKey, Contender, LaneKey, LaneName, Pick, Turn};
use crate::reserving::Purpose;

/// A failed search that cost this much is followed by a rest, which doubles with each failure.
const COSTLY_EFFORT: usize = 1024;
const REST_MIN: Duration = Duration::from_secs(1);
const REST_MAX: Duration = Duration::from_secs(15);
/// The most demands that wait for their victims at once. Each is looked at in every pass.
const PREEMPTORS_MAX: usize = 4096;

/// A leaf's next contender from each lane.
pub(crate) type Turns = BTreeMap<Turn, Contender>;

impl Preemptor<'_> {
    /// The holders that require one node, oldest first.
    pub fn pinned(&self) -> Vec<(AppKey, Demand)> {
        let mut pinned = Vec::from_iter(self.reservations.with_purpose(Purpose::Pinned));
        pinned.sort_by_key(|held| held.ticket);
        pinned.into_iter().map(|held| (held.app, held.demand.clone())).collect()
    }

    /// Where such a holder is, if it is to search now.
    pub fn turn_of_pinned(
        &mut self,
        app: AppKey,
        demand: &Demand,
        outlook: &Outlook,
    ) -> Option<Pick> {
        let pick = self.order.find(app, demand)?;
        let is_due = self.is_worth_searching(pick.lane?, outlook)
            && self.books.may_plan()
            && self.books.is_ripe(demand, self.now, self.now);
        is_due.then_some(pick)
    }

    /// The leaves that have a demand which is to search now, in order.
    pub fn line_up(&mut self, outlook: &Outlook) -> VecDeque<Turns> {
        let mut leaves = Vec::new();
        for leaf in self.order.leaves_with_lanes() {
            if !may_preempt_in(self.order, self.config, leaf) {
                continue;
            }
            self.thwarted();
            if Rights::may_arise_in(self.order, outlook, leaf) {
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
        leaves.into()
    }

    pub fn has_room_for_more(&self) -> bool {
        self.reservations.preemptors() < PREEMPTORS_MAX && self.books.may_plan()
    }

    /// What had to be left waiting is searched for again when a cool-down ends.
    pub fn await_cool_downs(&mut self) {
        let ends =
            self.books.cool_downs.values().min().filter(|_| self.books.thwarted_at.is_some());
        ends.copied().into_iter().for_each(|ends| self.books.look_by(ends));
    }

    /// Who searches next, of the lane that `pick` was in. `failure` is what its search cost in vain.
    pub fn next_in_lane(
        &mut self,
        (pick, name): (Pick, &LaneName),
        failure: Option<usize>,
        outlook: &Outlook,
    ) -> Option<Contender> {
        let lane = self.order.lane_named(self.order.apps[pick.app].queue, name)?;
        let Some(effort) = failure else { return self.first_in(lane, outlook) };
        self.rest(Pick { lane: Some(lane), ..pick }, effort);
        // Its like can do no better, except with a higher priority.
        self.ripe_in(lane, |other| other.rank.priority < pick.rank.priority)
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
                self.books.is_ripe(demand, ripe, self.now)
            },
        )
    }

    fn is_worth_searching(&mut self, lane: LaneKey, outlook: &Outlook) -> bool {
        self.thwarted();
        let lane = &self.order.lanes[lane];
        let may_differ =
            lane.searched_at < Some(self.books.sweep) && lane.hopeless_in != Some(self.layout);
        if may_differ && lane.next_search > self.now {
            self.books.look_by(lane.next_search);
        }
        may_differ && lane.next_search <= self.now && outlook.effort < EFFORT_PER_ROUND
    }

    fn thwarted(&mut self) {
        self.books.thwarted_at = Some(self.books.sweep);
    }

    pub fn rest(&mut self, pick: Pick, effort: usize) {
        if let Some(lane) = pick.lane.and_then(|lane| self.order.lanes.get_mut(lane)) {
            lane.searched_at = Some(self.books.sweep);
            lane.rest = match effort < COSTLY_EFFORT {
                true => Duration::ZERO,
                false => (2 * lane.rest).clamp(REST_MIN, REST_MAX),
            };
            lane.next_search = self.now + lane.rest;
        }
    }
}

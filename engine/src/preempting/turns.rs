//! Which waiting demands search for victims, and in which order.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::books::may_preempt_in;
use super::{EFFORT_PER_ROUND, Outlook, Preemptor, Rights};
use crate::demand::Demand;
use crate::order::{AppKey, Awaits, Contender, GateKey, LaneName, Pick, QueueKey, Turn};
use crate::reserving::Purpose;

/// A failed search that cost this much is followed by a rest, which doubles with each failure.
const COSTLY_EFFORT: usize = 256;
const REST_MIN: Duration = Duration::from_secs(1);
const REST_MAX: Duration = Duration::from_secs(15);
/// The most demands that wait for their victims at once. Each is looked at in every pass.
const PREEMPTORS_MAX: usize = 4096;

/// A leaf's next contender from each gate.
pub(crate) type Turns = BTreeMap<Turn, (Pick, Demand)>;

type Next = Option<(Turn, (Pick, Demand))>;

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
        let is_due = self.is_worth_searching(self.order.lanes[pick.lane?].gate, outlook)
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
                let by_priority = self.order.queues[leaf].queue.preempts_by_priority();
                let gates = self.order.gates_of(leaf).filter_map(|(gate, awaits)| {
                    (by_priority || !matches!(awaits, Awaits::Limit { shared: false, .. }))
                        .then_some(gate)
                });
                let gates = Vec::from_iter(gates).into_iter();
                let turns: Turns = gates.filter_map(|gate| self.first_at(gate, outlook)).collect();
                leaves.extend((!turns.is_empty()).then_some(turns));
            }
        }
        leaves.sort_by(|a, b| {
            let first = |turns: &Turns| turns.values().next().expect("not empty").0;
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

    /// Who searches next at the gate where `pick` stood. `failure` is what its search cost in vain.
    pub fn next_at_gate(
        &mut self,
        (pick, name): (Pick, &(LaneName, Awaits)),
        failure: Option<usize>,
        outlook: &Outlook,
    ) -> Next {
        let leaf = self.order.apps[pick.app].line;
        let gate = self.order.gate_named(leaf, name)?;
        let Some(effort) = failure else { return self.first_at(gate, outlook) };
        self.rest(gate, effort);
        // Its like can do no better, except with a higher priority.
        self.ripe_at((leaf, gate), Some(pick.rank.priority.0))
    }

    fn first_at(&mut self, key: GateKey, outlook: &Outlook) -> Next {
        let may_preempt = match self.order.gates[key].name {
            LaneName::Alike { may_preempt, .. } => may_preempt,
            LaneName::Holder(id) => self
                .reservations
                .get(id)
                .is_some_and(|held| held.purpose.yields() && held.demand.may_preempt()),
        };
        let leaf = self.order.gates[key].queue;
        (may_preempt && self.is_worth_searching(key, outlook))
            .then(|| self.ripe_at((leaf, key), None))?
    }

    /// The first demand at a gate that has waited out its leaf's delay, of a priority `above` this.
    fn ripe_at(&mut self, (leaf, gate): (QueueKey, GateKey), above: Option<i32>) -> Next {
        if self.order.highest_priority(leaf) <= above {
            return None;
        }
        let delay = self.order.queues[leaf].queue.preemption_delay();
        let mut contenders = self.order.contenders(gate, above).filter(|it| !it.demand.is_pinned());
        let Contender { turn, pick, demand } = contenders
            .find(|it| self.books.is_ripe(it.demand, it.pick.rank.created + delay, self.now))?;
        Some((turn, (pick, demand.clone())))
    }

    fn is_worth_searching(&mut self, key: GateKey, outlook: &Outlook) -> bool {
        self.thwarted();
        let gate = &self.order.gates[key];
        let may_differ = gate.searched_at < Some(self.books.sweep)
            && self.order.first_lane(key).hopeless_in != Some(self.layout);
        if may_differ && gate.next_search > self.now {
            self.books.look_by(gate.next_search);
        }
        may_differ && gate.next_search <= self.now && outlook.effort < EFFORT_PER_ROUND
    }

    fn thwarted(&mut self) {
        self.books.thwarted_at = Some(self.books.sweep);
    }

    pub fn rest(&mut self, gate: GateKey, effort: usize) {
        if let Some(gate) = self.order.gates.get_mut(gate) {
            gate.searched_at = Some(self.books.sweep);
            gate.rest = match effort < COSTLY_EFFORT {
                true => Duration::ZERO,
                false => (2 * gate.rest).clamp(REST_MIN, REST_MAX),
            };
            gate.next_search = self.now + gate.rest;
        }
    }
}

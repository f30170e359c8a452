//! Carries out preemption. It runs once a pass has placed all that it can, and stops after a fixed
//! amount of work, so that no search keeps other asks waiting.

mod plans;
mod vetting;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::Planner;
use crate::limits::Standing;
use crate::model::{AskRef, EventKind, ReleaseReason};
use crate::order::{LaneKey, LaneName, Pick};
use crate::preempting::{EFFORT_PER_ROUND, Eviction, Outlook, Preemptor, Turns};
use crate::reserving::Obstacle;
use crate::sync::Guard;

/// Searches that have cost this much go on among the workers, who then share each one.
const EFFORT_WORTH_SHARING: usize = 2048;

impl Planner {
    pub(super) fn preempt(&mut self) {
        let (now, is_due) = (self.now, self.preemptions.is_due(self.now));
        let sheds = self.tree.config.quota_preemption;
        if !(is_due || sheds) || !self.preemptions.may_plan() {
            return;
        }
        let proposals_undone = self.shared.journals.proposals_undone();
        // Queues' use must be as committed, and victims as the marks have them.
        if self.absorb() && self.order.has_work() {
            return;
        }
        let mut outlook = self.preemptor().outlook();
        outlook.proposals_undone = proposals_undone;
        outlook.evictable = std::mem::take(&mut self.preemptions.evictable);
        let mut acted = false;
        if is_due {
            self.preemptions.resume_sweep(now);
            acted |= self.preempt_for_pinned(&mut outlook);
            acted |= self.preempt_in_order(&mut outlook);
        }
        acted |= self.shed_excess(&mut outlook);
        self.preemptions.evictable = outlook.evictable;
        self.waiting.visited.add(outlook.effort as u64);
        if acted {
            self.absorb();
            self.reopen();
        }
        self.preemptions.pause_sweep(is_due && outlook.effort >= EFFORT_PER_ROUND, now);
        self.progress.more |= acted || self.preemptions.is_due(now);
    }

    pub fn pause_preemption(&mut self, paused: bool) {
        if self.preemptions.set_paused(paused) {
            self.close_stale_plans();
            self.search_again();
        }
    }

    fn preemptor(&mut self) -> Preemptor<'_> {
        let Self { preemptions: books, order, rules, reservations, ledger, workers, .. } = self;
        let (index, config) = (&self.nodes.index, &*self.tree.config);
        let (layout, pools, now) = (self.waiting.layout, &self.waiting.pools, self.now);
        Preemptor {
            books,
            order,
            rules,
            reservations,
            ledger,
            index,
            pools,
            config,
            workers,
            layout,
            now,
        }
    }

    fn preempt_for_pinned(&mut self, outlook: &mut Outlook) -> bool {
        let mut acted = false;
        for (app, demand) in self.preemptor().pinned() {
            let Some(pick) = self.preemptor().turn_of_pinned(app, &demand, outlook) else {
                continue;
            };
            let (effort, gate) =
                (outlook.effort, self.order.lanes[pick.lane.expect("it is parked")].gate);
            match self.try_preempting(pick, outlook) {
                true => acted = true,
                false => self.preemptor().rest(gate, outlook.effort - effort),
            }
        }
        acted
    }

    fn preempt_in_order(&mut self, outlook: &mut Outlook) -> bool {
        let mut leaves = self.preemptor().line_up(outlook);
        let mut acted = self.take_turns(&mut leaves, outlook, EFFORT_WORTH_SHARING);
        if !leaves.is_empty() {
            let workers = self.workers.clone();
            acted |= workers.enter(|| self.take_turns(&mut leaves, outlook, EFFORT_PER_ROUND));
        }
        self.preemptor().await_cool_downs();
        acted
    }

    /// Leaves take turns, each for its first demand in order, so that they share the victims.
    fn take_turns(
        &mut self,
        leaves: &mut VecDeque<Turns>,
        outlook: &mut Outlook,
        effort_max: usize,
    ) -> bool {
        let mut acted = false;
        while outlook.effort < effort_max
            && self.preemptor().has_room_for_more()
            && let Some(mut turns) = leaves.pop_front()
        {
            let Some((_, (listed, demand))) = turns.pop_first() else { continue };
            // An earlier plan may have taken its reservation, which moves it to another lane.
            if let Some(pick) = self.order.find(listed.app, &demand)
                && let Some(lane) = pick.lane
            {
                let name = (self.order.lanes[lane].name.clone(), self.order.awaits(lane));
                let (effort, has_moved) = (outlook.effort, self.move_to_own_limit(pick, lane));
                let has_plan = !has_moved && self.try_preempting(pick, outlook);
                let failure = (!has_moved && !has_plan).then_some(outlook.effort - effort);
                turns.extend(self.preemptor().next_at_gate((pick, &name), failure, outlook));
                acted |= has_plan;
            }
            leaves.push_back(turns);
        }
        acted
    }

    /// A lane that has come to a limit since it was last tried cannot speak for the others at its
    /// gate. Returns whether it has gone to another for that.
    fn move_to_own_limit(&mut self, pick: Pick, lane: LaneKey) -> bool {
        let (entry, awaits) = (&self.order.apps[pick.app], self.order.awaits(lane));
        let (charge, gated) = entry.bill(self.order.demand(pick).total());
        let yields =
            |ticket| self.reservations.with_ticket(ticket).is_none_or(|it| it.purpose.yields());
        let standing = Standing { overrides: &yields, ..Standing::NONE };
        let over = entry.payer.accounts.iter().filter(|account| {
            awaits.account() == Some(account.id)
                || !self.ledger.admits_on(account, (&charge, gated), standing)
        });
        let over = Vec::from_iter(over.cloned());
        let own = (!over.is_empty()).then(|| self.awaited(pick, &Obstacle::Limits(over), None));
        let is_alone = matches!(self.order.lanes[lane].name, LaneName::Holder(_));
        let Some(own) = own.filter(|own| !is_alone && own.account() != awaits.account()) else {
            return false;
        };
        self.order.move_lane(lane, own);
        self.preemptions.look_by(self.now);
        true
    }

    /// Whether all the use that a plan has read is there to stay. If not, marks are on their way.
    fn is_settled(&self, outlook: &Outlook) -> bool {
        outlook
            .proposals_undone
            .is_some_and(|seen| self.shared.journals.proposals_undone() == Some(seen))
    }

    /// Evicts at once, or puts the plan to a driver that vets them. Returns whether it stands.
    fn set_in_motion(&mut self, eviction: Eviction, outlook: &mut Outlook) -> bool {
        let is_vetted = self.shared.vets_evictions && !eviction.victims.is_empty();
        let guard = &Guard::pin();
        let seats = eviction.victims.iter().filter_map(|ask| ask.seat.load(guard));
        let nodes: BTreeSet<_> =
            seats.filter_map(|seat| self.nodes.index.slot_of(&seat.node)).collect();
        if !is_vetted && !self.evict(&eviction) {
            return false;
        }
        let leaving = eviction.victims.iter().filter(|ask| ask.word.load().is_running());
        leaving.for_each(|ask| outlook.note_leaver(&self.order, ask, guard));
        nodes.into_iter().for_each(|slot| outlook.note_node(&self.nodes.index, slot, guard));
        if is_vetted {
            self.preemptions.vetting.propose(self.shared.journals.ids(1), eviction, self.now);
        }
        true
    }

    /// Tells all the victims to go, or none.
    fn evict(&mut self, eviction: &Eviction) -> bool {
        let by = eviction.by.as_ref().map(|ask| ask.reference());
        let event = |victim: AskRef, node| {
            let short = eviction.short.get(&victim).cloned().unwrap_or_default();
            EventKind::Preempting { app: victim.app, ask: victim.ask, node, by: by.clone(), short }
        };
        let reason = Some(ReleaseReason::Preempted);
        let is_evicted = self.shared.act(|op| op.evict(&eviction.victims, reason, event)).is_ok();
        if is_evicted {
            self.preemptions.cool_down(eviction, self.now);
        }
        is_evicted
    }

    /// Evicts from the queues that have been above their maximum for their delay, from the top.
    fn shed_excess(&mut self, outlook: &mut Outlook) -> bool {
        let tree = Arc::clone(&self.tree);
        let sheds = tree.config.quota_preemption;
        self.preemptions.keep_overdrawn(|path| sheds && tree.get(path).is_some());
        let mut acted = false;
        for queue in tree.iter().take_while(|_| sheds) {
            let eviction = self.preemptions.shed(&self.order, outlook, queue, self.now);
            acted |= eviction
                .is_some_and(|it| self.is_settled(outlook) && self.set_in_motion(it, outlook));
        }
        acted
    }
}

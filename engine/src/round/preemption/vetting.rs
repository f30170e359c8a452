//! Carries out a driver's answers to the plans that it vets.

use std::time::Duration;

use crate::model::Time;
use crate::preempting::{Eviction, Proposed};
use crate::reserving::Purpose;
use crate::round::Planner;
use crate::state::{Mark, Phase};

impl Planner {
    pub fn take_proposed(&mut self) -> Vec<Proposed> {
        self.preemptions.vetting.take_proposed()
    }

    /// Returns whether the victims were told to go.
    pub fn approve(&mut self, plan: u64) -> bool {
        self.close_stale_plans();
        let Some(mut eviction) = self.preemptions.vetting.close(plan) else { return false };
        eviction
            .victims
            .retain(|ask| !matches!(ask.word.load().phase, Phase::Leaving | Phase::Gone));
        let is_evicted = !eviction.victims.is_empty() && self.evict(&eviction);
        if !is_evicted {
            self.abandon(&eviction, Time::ZERO);
        }
        self.search_again();
        is_evicted
    }

    pub fn decline(&mut self, plan: u64, spared: &[u64], span: Duration) {
        self.preemptions.vetting.spare(spared, self.now + span);
        if let Some(eviction) = self.preemptions.vetting.close(plan) {
            // With nobody spared, a search would only find the same plan.
            self.abandon(&eviction, if spared.is_empty() { self.now + span } else { Time::ZERO });
        }
        self.search_again();
    }

    /// Drops the plans that have lapsed or whose asker no longer holds the room, and ends the
    /// sparing that has run its time.
    pub(in crate::round) fn close_stale_plans(&mut self) {
        let (is_paused, vetting) = (self.preemptions.is_paused(), &mut self.preemptions.vetting);
        let holds_room = |(demand, ticket)| {
            self.reservations.get(demand).is_some_and(|held| {
                (held.ticket, held.purpose) == (ticket, Purpose::Preempting) && held.is_whole()
            })
        };
        let sparing_ends = vetting.end_sparing(self.now);
        let stale =
            vetting.close_stale(self.now, |it| is_paused || !it.holder.is_none_or(holds_room));
        stale.iter().for_each(|eviction| self.abandon(eviction, Time::ZERO));
        if sparing_ends || !stale.is_empty() {
            self.search_again();
        }
    }

    /// Frees the asker's room. Its next search is no sooner than `rest_until`.
    fn abandon(&mut self, eviction: &Eviction, rest_until: Time) {
        let held = eviction.holder.and_then(|(_, ticket)| self.reservations.with_ticket(ticket));
        match held.filter(|held| held.purpose == Purpose::Preempting) {
            Some(held) => self.stop_preempting(&held.demand.clone(), rest_until),
            None => self.preemptions.rest(None, rest_until, self.now),
        }
    }

    pub(super) fn search_again(&mut self) {
        self.preemptions.note_change();
        self.preemptions.look_by(self.now);
        self.shared.act(|op| op.mark(Mark::Wake));
    }
}

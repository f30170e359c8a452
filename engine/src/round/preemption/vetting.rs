//! Plans that wait for the driver's consent before any victim is told to go.
//!
//! The asker already holds the room, and later searches count the victims as leaving, so plans that
//! are open together never share a victim or a guarantee.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::Eviction;
use crate::model::Time;
use crate::reserving::Purpose;
use crate::round::Planner;
use crate::state::{Ask, Mark, Phase};

/// A plan rests on what queues held when it was made, so it is not kept for long.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// Each open plan withholds room, so a driver that is slow to answer gets no more.
const OPEN_MAX: usize = 256;

/// The driver's side of an open plan.
pub(crate) struct Proposed {
    pub id: u64,
    pub by: Option<Arc<Ask>>,
    pub victims: Vec<Arc<Ask>>,
}

struct Open {
    eviction: Eviction,
    lapses: Time,
    is_taken: bool,
}

#[derive(Default)]
pub(in crate::round) struct Vetting {
    /// Oldest first.
    open: BTreeMap<u64, Open>,
    /// By ask id: until when it is no victim.
    spared: HashMap<u64, Time>,
    /// When the first of those is a victim again.
    spared_until: Option<Time>,
}

impl Vetting {
    pub fn next_timer(&self) -> Option<Time> {
        self.open.values().next().map(|open| open.lapses).into_iter().chain(self.spared_until).min()
    }

    pub(super) fn propose(&mut self, id: u64, eviction: Eviction, now: Time) {
        self.open.insert(id, Open { eviction, lapses: now + ANSWER_WITHIN, is_taken: false });
    }

    pub(super) fn is_full(&self) -> bool {
        self.open.len() >= OPEN_MAX
    }

    pub(super) fn has_plan_for(&self, demand: u64) -> bool {
        self.open.values().any(|open| open.eviction.holder.is_some_and(|(id, _)| id == demand))
    }

    /// The victims of open plans that have not been told to go for another reason.
    pub(super) fn victims(&self) -> impl Iterator<Item = &Arc<Ask>> {
        let all = self.open.values().flat_map(|open| &open.eviction.victims);
        all.filter(|ask| ask.word.load().phase == Phase::Placed)
    }

    pub(super) fn spared(&self) -> impl Iterator<Item = u64> {
        self.spared.keys().copied()
    }
}

impl Planner {
    pub fn take_proposed(&mut self) -> Vec<Proposed> {
        let new = self.preemptions.vetting.open.iter_mut().filter(|(_, open)| !open.is_taken);
        let take = |(id, open): (&u64, &mut Open)| {
            open.is_taken = true;
            let Eviction { by, victims, .. } = &open.eviction;
            Proposed { id: *id, by: by.clone(), victims: victims.clone() }
        };
        new.map(take).collect()
    }

    /// Returns whether the victims were told to go.
    pub fn approve(&mut self, plan: u64) -> bool {
        self.close_stale_plans();
        let Some(Open { mut eviction, .. }) = self.preemptions.vetting.open.remove(&plan) else {
            return false;
        };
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

    pub fn decline(&mut self, plan: u64, spared: impl Iterator<Item = u64>, span: Duration) {
        let (vetting, until) = (&mut self.preemptions.vetting, self.now + span);
        let mut spares_any = false;
        for ask in spared {
            vetting.spared.insert(ask, until);
            spares_any = true;
        }
        vetting.spared_until = vetting.spared.values().min().copied();
        if let Some(open) = vetting.open.remove(&plan) {
            // With nobody spared, a search would only find the same plan.
            self.abandon(&open.eviction, if spares_any { Time::ZERO } else { until });
        }
        self.search_again();
    }

    /// Drops the plans that have lapsed or whose asker no longer holds the room, and ends the
    /// sparing that has run its time.
    pub(in crate::round) fn close_stale_plans(&mut self) {
        let (now, vetting) = (self.now, &mut self.preemptions.vetting);
        let sparing_ends = vetting.spared_until.is_some_and(|until| until <= now);
        if sparing_ends {
            vetting.spared.retain(|_, until| *until > now);
            vetting.spared_until = vetting.spared.values().min().copied();
        }
        let is_stale = |(_, open): &(&u64, &Open)| {
            open.lapses <= now
                || self.preemptions.is_paused
                || (open.eviction.holder.is_some() && !self.holds_room_for(&open.eviction))
        };
        let stale = self.preemptions.vetting.open.iter().filter(is_stale).map(|(id, _)| *id);
        let stale = Vec::from_iter(stale);
        for id in &stale {
            let open = self.preemptions.vetting.open.remove(id).expect("just seen");
            self.abandon(&open.eviction, Time::ZERO);
        }
        if sparing_ends || !stale.is_empty() {
            self.search_again();
        }
    }

    fn holds_room_for(&self, eviction: &Eviction) -> bool {
        eviction.holder.is_some_and(|(demand, ticket)| {
            self.reservations.get(demand).is_some_and(|held| {
                (held.ticket, held.purpose) == (ticket, Purpose::Preempting) && held.is_whole()
            })
        })
    }

    /// Frees the asker's room. Its next search is no sooner than `rest_until`.
    fn abandon(&mut self, eviction: &Eviction, rest_until: Time) {
        let held = eviction.holder.and_then(|(_, ticket)| self.reservations.with_ticket(ticket));
        match held.filter(|held| held.purpose == Purpose::Preempting) {
            Some(held) => self.stop_preempting(&held.demand.clone(), rest_until),
            None => self.preemptions.next_shedding = self.preemptions.next_shedding.max(rest_until),
        }
    }

    pub(super) fn search_again(&mut self) {
        self.preemptions.note_change();
        self.preemptions.look_by(self.now);
        self.shared.act(|op| op.mark(Mark::Wake));
    }
}

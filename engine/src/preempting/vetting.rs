//! Plans that wait for the driver's consent before any victim is told to go.
//!
//! The asker already holds the room, and later searches count the victims as leaving, so plans that
//! are open together never share a victim or a guarantee.

use std::collections::BTreeMap;

use std::time::Duration;

use foldhash::HashMap;

use super::Eviction;
use crate::model::Time;
use crate::state::{Ask, Phase};

/// A plan rests on what queues held when it was made, so it is not kept for long.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// Each open plan withholds room, so a driver that is slow to answer gets no more.
const OPEN_MAX: usize = 256;

/// The driver's side of an open plan.
pub(crate) struct Proposed {
    pub id: u64,
    pub by: Option<Ask>,
    pub victims: Vec<Ask>,
}

struct Open {
    eviction: Eviction,
    lapses: Time,
    is_taken: bool,
}

#[derive(Default)]
pub(crate) struct Vetting {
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

    pub fn propose(&mut self, id: u64, eviction: Eviction, now: Time) {
        self.open.insert(id, Open { eviction, lapses: now + ANSWER_WITHIN, is_taken: false });
    }

    /// The plans that the driver has not seen yet.
    pub fn take_proposed(&mut self) -> Vec<Proposed> {
        let take = |(id, open): (&u64, &mut Open)| {
            open.is_taken = true;
            let Eviction { by, victims, .. } = &open.eviction;
            Proposed { id: *id, by: by.clone(), victims: victims.clone() }
        };
        self.open.iter_mut().filter(|(_, open)| !open.is_taken).map(take).collect()
    }

    pub fn close(&mut self, plan: u64) -> Option<Eviction> {
        Some(self.open.remove(&plan)?.eviction)
    }

    /// Closes the plans that have lapsed, and those that `is_void` accepts.
    pub fn close_stale(&mut self, now: Time, is_void: impl Fn(&Eviction) -> bool) -> Vec<Eviction> {
        let stale =
            self.open.extract_if(.., |_, open| open.lapses <= now || is_void(&open.eviction));
        stale.map(|(_, open)| open.eviction).collect()
    }

    pub fn spare(&mut self, asks: &[u64], until: Time) {
        self.spared.extend(asks.iter().map(|ask| (*ask, until)));
        self.spared_until = self.spared.values().min().copied();
    }

    /// Ends the sparing that has run its time. Returns whether there was any.
    pub fn end_sparing(&mut self, now: Time) -> bool {
        let ends = self.spared_until.is_some_and(|until| until <= now);
        if ends {
            self.spared.retain(|_, until| *until > now);
            self.spared_until = self.spared.values().min().copied();
        }
        ends
    }

    pub fn is_full(&self) -> bool {
        self.open.len() >= OPEN_MAX
    }

    pub fn has_plan_for(&self, demand: u64) -> bool {
        self.open.values().any(|open| open.eviction.holder.is_some_and(|(id, _)| id == demand))
    }

    /// The victims of open plans that have not been told to go for another reason.
    pub fn victims(&self) -> impl Iterator<Item = &Ask> {
        let all = self.open.values().flat_map(|open| &open.eviction.victims);
        all.filter(|ask| ask.word.load().phase == Phase::Placed)
    }

    pub fn spared(&self) -> impl Iterator<Item = u64> {
        self.spared.keys().copied()
    }
}

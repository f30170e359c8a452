//! What a gang's book says it should do next.

use std::sync::Arc;

use super::{Gang, Places, Stage};
use crate::demand::{Demand, GangDemand};
use crate::model::Time;
use crate::state::{App, Ask, Phase, Role};
use crate::sync::Guard;

impl Gang {
    /// Whether it was deserted and now gathers again, because a member has come.
    pub fn regathers(&mut self, app: &App, guard: &Guard) -> bool {
        let has_members =
            self.recovered_member || self.groups.iter().any(|g| !g.members.is_empty());
        let regathers = self.stage == Stage::Deserted && has_members;
        if regathers {
            (self.stage, self.let_go) = (Stage::Gathering, false);
            self.await_old_placeholders(app, guard);
        }
        regathers
    }

    /// Those that it has let go of, and that are still on their way out, go before new ones come.
    pub(super) fn await_old_placeholders(&mut self, app: &App, guard: &Guard) {
        for ask in app.ask_records(guard) {
            if let Role::Placeholder(group) = ask.role
                && matches!(ask.word.load().phase, Phase::Leaving | Phase::Claimed)
            {
                let group = &mut self.groups[group as usize];
                if !group.knows(ask.id) {
                    group.leaving.insert(ask.id);
                }
            }
        }
    }

    /// Moves a gathering gang on, if it has started or been deserted.
    pub fn check_gathering(&mut self, app: &App, is_paused: bool, now: Time) {
        let timeout = app.spec.gang.as_ref().and_then(|gang| gang.timeout);
        let recovered = self.recovered_placeholder || self.recovered_member;
        // What was running before a restart keeps the deadline that it had.
        let from_creation = timeout.map(|timeout| app.created() + timeout);
        let is_whole =
            self.groups.iter().all(|group| group.spent + group.placed.len() >= group.size);
        // If a restart's members go away too, it waits for new ones without holding room.
        let is_deserted = self.groups.iter().all(|g| g.members.is_empty())
            && (self.losses.is_restarting
                || (self.let_go && self.groups.iter().all(|g| g.placed.is_empty())));
        if self.recovered_member {
            // A running member proves that the gang had started. Its other places may have ended.
            self.groups.iter_mut().for_each(|g| g.spent = g.size.saturating_sub(g.placed.len()));
            (self.stage, self.deadline) = (Stage::Started, from_creation);
        } else if is_deserted {
            (self.stage, self.deadline) = (Stage::Deserted, None);
        } else if is_whole {
            self.stage = Stage::Started;
            self.deadline =
                if recovered && self.made == 0 { from_creation } else { timeout.map(|t| now + t) };
        } else if is_paused || app.spec.gang.as_ref().is_some_and(|gang| gang.patient) {
            // It may wait for ever, but not with a part of its room.
            let due = self.deadline.or(timeout.map(|timeout| now + timeout));
            self.deadline = due.filter(|_| self.groups.iter().any(|g| !g.placed.is_empty()));
        } else if recovered {
            self.deadline = self.deadline.or(from_creation);
        } else if self.losses.is_restarting && self.groups.iter().any(|g| !g.placed.is_empty()) {
            self.deadline = self.deadline.or(timeout.map(|timeout| now + timeout));
        }
        self.was_whole = self.stage == Stage::Started;
        self.losses.note_whole(app);
    }

    /// Whether every member that waits has a place in it.
    pub fn has_no_surplus(&self) -> bool {
        self.groups.iter().all(|group| group.spent + group.members.len() <= group.size)
    }

    /// Whether another thread has some of its placeholders, or it waits for old ones to leave.
    pub fn is_in_flight(&self) -> bool {
        let awaits_old =
            |group: &Places| self.stage == Stage::Gathering && !group.leaving.is_empty();
        self.groups.iter().any(|group| !group.claimed.is_empty() || awaits_old(group))
    }

    /// Its pending placeholders, unless it is in flight.
    pub fn pending(&self, generation: u64) -> Option<Demand> {
        let pending = self.groups.iter().flat_map(|group| group.pending.values().cloned());
        let members = self.groups.iter().flat_map(|group| group.members.values());
        GangDemand::new(pending, members, generation)
            .filter(|_| !self.is_in_flight())
            .map(|demand| Demand::Gang(Arc::new(demand)))
    }

    /// Takes out all its placeholders that are pending or placed.
    pub fn take_unused(&mut self) -> Vec<Ask> {
        let of = |group: &mut Places| {
            group.tailored.clear();
            let (pending, placed) =
                (std::mem::take(&mut group.pending), std::mem::take(&mut group.placed));
            pending.into_values().chain(placed.into_values())
        };
        let unused: Vec<_> = self.groups.iter_mut().flat_map(of).collect();
        self.changed |= !unused.is_empty();
        unused
    }
}

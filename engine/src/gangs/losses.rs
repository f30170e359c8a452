//! A gang that loses members. While any still runs, a lost one is replaced alone and ranks first.
//! Once none does, the gang must be whole again before any starts.

use std::collections::BTreeSet;

use super::{Gang, Stage};
use crate::demand::AskRank;
use crate::model::Ticket;
use crate::state::{App, Ask, AskRecord, Phase, Role};
use crate::sync::Guard;

#[derive(Default)]
pub(super) struct Losses {
    /// Members that still have their room, and were told to go or are shutting down.
    going: BTreeSet<u64>,
    /// The app's count of lost members when one last started.
    lost_before_start: u64,
    /// How many of the lost have been made up for.
    replaced: u64,
    /// A member that ran when the gang was last looked at, which saves looking for another.
    witness: Option<Ask>,
    /// It gathers for a start that is not its first.
    pub is_restarting: bool,
    /// The app's count of lost members when it was last whole, unless some were still going then.
    lost_when_whole: Option<u64>,
}

impl Losses {
    pub fn note_going(&mut self, member: u64, is_going: bool) {
        match is_going {
            true => self.going.insert(member),
            false => self.going.remove(&member),
        };
    }

    pub fn note_whole(&mut self, app: &App) {
        self.lost_when_whole = self.going.is_empty().then(|| app.members_lost.get());
    }
}

impl Gang {
    /// Notes that one of the app's real asks starts.
    pub fn note_start(&mut self, ask: &AskRecord) {
        self.real_ran = true;
        if ask.role != Role::Ordinary {
            self.losses.is_restarting = false;
            self.losses.lost_before_start = ask.app.members_lost.get();
            self.groups.iter_mut().for_each(|group| group.finished.clear());
        }
    }

    /// Whether a member that found no place stands in for a lost one. If so, it counts as that.
    pub fn takes_as_stand_in(&mut self, member: &AskRecord) -> bool {
        let lost = member.app.members_lost.get() + self.losses.going.len() as u64;
        let stands_in = self.was_whole && self.losses.replaced < lost && !member.ranks_first.get();
        self.losses.replaced += u64::from(stands_in);
        stands_in
    }

    /// Whether it has lost the last member that ran, and another waits.
    pub fn must_start_again(&mut self, app: &App, guard: &Guard) -> bool {
        let restart_stands = self.losses.is_restarting && !self.has_fallen_again(app, guard);
        let Losses { going, lost_before_start, witness, .. } = &mut self.losses;
        // The count alone would miss a member that is lost just as its start is noted.
        let has_lost = !going.is_empty()
            || app.members_lost.get() != *lost_before_start
            || app.lost_last.get();
        let groups = || self.groups.iter();
        if !(self.was_whole && has_lost)
            || restart_stands
            || groups().any(|it| !it.promised.is_empty())
            || groups().all(|it| it.finished.len() >= it.size)
            || witness.as_ref().is_some_and(|member| runs(member, guard))
        {
            return false;
        }
        *witness = app.asks(guard).find(|member| runs(member, guard));
        let waits =
            |ask: &AskRecord| matches!(ask.role, Role::Member(_)) && ask.word.load().is_waiting();
        witness.is_none() && app.ask_records(guard).any(waits)
    }

    /// Whether it has lost a member since it was whole again, and now holds nothing.
    fn has_fallen_again(&self, app: &App, guard: &Guard) -> bool {
        let holds_room = |ask: &AskRecord| {
            ask.role != Role::Ordinary
                && ask.seat.load(guard).is_some_and(|seat| seat.ticket == Ticket::MAX)
        };
        self.was_whole
            && self.losses.lost_when_whole != Some(app.members_lost.get())
            && !app.ask_records(guard).any(holds_room)
    }

    /// Gathers again for the members that have not finished. Returns those that wait, which the
    /// caller takes out of the order.
    pub fn start_again(&mut self, app: &App, guard: &Guard) -> Vec<Ask> {
        (self.stage, self.deadline, self.changed) = (Stage::Gathering, None, true);
        (self.was_whole, self.real_ran) = (false, false);
        (self.recovered_member, self.recovered_placeholder) = (false, false);
        self.losses.is_restarting = true;
        self.losses.replaced = app.members_lost.get() + self.losses.going.len() as u64;
        for group in &mut self.groups {
            group.spent = group.finished.len().min(group.size);
            group.surplus.clear();
        }
        self.await_old_placeholders(app, guard);
        let waiting = app.asks(guard).filter(|ask| ask.word.load().is_waiting());
        waiting.filter(|ask| matches!(ask.role, Role::Member(_))).collect()
    }

    /// Takes back a member that is out of the order.
    pub fn take_back(&mut self, member: Ask) {
        let members = &mut self.groups[member.group().expect("it is a member")].members;
        members.remove(&AskRank::of(&member));
        member.ranks_first.set(false);
        members.insert(AskRank::of(&member), member);
    }
}

/// One that another thread is resizing still runs.
fn runs(ask: &AskRecord, guard: &Guard) -> bool {
    let state = ask.word.load();
    matches!(ask.role, Role::Member(_))
        && matches!(state.phase, Phase::Placed | Phase::Claimed)
        && state.fate.is_none()
        && ask.seat.load(guard).is_some_and(|seat| seat.ticket == Ticket::MAX)
        && !ask.is_terminating(guard)
}

//! What the round knows of one gang. Counts are the sizes of sets that follow the asks' words, so
//! none can drift.

use std::collections::{BTreeMap, BTreeSet};

use super::losses::Losses;
use crate::demand::{AskRank, Demand};
use crate::model::{GangSpec, ReleaseReason, Time};
use crate::state::{AppRecord, Arrival, Ask, AskState, Phase, Role};
use crate::sync::Guard;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It does not have all its placeholders yet, and its members wait.
    Gathering,
    /// The driver took its placeholders away before any member came. It gathers again if one does.
    Deserted,
    /// Members take placeholders' places, and a lost placeholder is made again.
    Started,
    /// It has timed out, and its members are ordinary asks.
    Over,
}

#[derive(Default)]
pub(crate) struct Places {
    pub size: usize,
    /// Places that members have taken or that were given up. They get no new placeholder.
    pub spent: usize,
    pub pending: BTreeMap<u64, Ask>,
    pub placed: BTreeMap<u64, Ask>,
    /// Placeholders that another thread has claimed.
    pub claimed: BTreeSet<u64>,
    /// Placeholders that were told to go for good.
    pub leaving: BTreeSet<u64>,
    /// Placeholders that were told to go, each with the member that will replace it.
    pub promised: BTreeMap<u64, (Ask, Ask)>,
    /// The ids of those members.
    pub promised_to: BTreeSet<u64>,
    pub members: BTreeMap<AskRank, Ask>,
    /// Members that found no place, and wait as ordinary asks.
    pub surplus: BTreeSet<AskRank>,
    /// By member id, the placeholder that was made in its likeness.
    pub tailored: BTreeMap<u64, Ask>,
    /// The members that have finished since one last started.
    pub finished: BTreeSet<u64>,
}

impl Places {
    pub fn accounted_for(&self) -> usize {
        let elsewhere = self.claimed.len() + self.leaving.len() + self.promised.len();
        self.spent + self.pending.len() + self.placed.len() + elsewhere
    }

    /// Whether none of its placeholders is still waiting for room.
    pub fn has_left_pending(&self) -> bool {
        self.pending
            .values()
            .all(|ask| matches!(ask.word.load().phase, Phase::Claimed | Phase::Placed))
    }

    pub fn knows(&self, id: u64) -> bool {
        self.pending.contains_key(&id)
            || self.placed.contains_key(&id)
            || self.claimed.contains(&id)
    }

    /// Takes a placeholder out of every set. Returns whether it was in one.
    fn forget(&mut self, id: u64) -> bool {
        let in_maps = self.pending.remove(&id).or(self.placed.remove(&id)).is_some();
        in_maps | self.claimed.remove(&id) | self.leaving.remove(&id) | self.break_promise(id)
    }

    /// The member that was to replace this placeholder waits for another.
    pub fn break_promise(&mut self, placeholder: u64) -> bool {
        let Some((_, member)) = self.promised.remove(&placeholder) else { return false };
        self.promised_to.remove(&member.id);
        if member.word.load().is_waiting() {
            self.members.insert(AskRank::of(&member), member);
        }
        true
    }
}

pub(crate) struct Gang {
    pub stage: Stage,
    pub deadline: Option<Time>,
    pub groups: Vec<Places>,
    /// Its entry in the order.
    pub demand: Option<Demand>,
    /// Whether that entry is out of date.
    pub changed: bool,
    /// Placeholders made so far, which numbers their names.
    pub made: u64,
    pub real_ran: bool,
    pub recovered_placeholder: bool,
    pub recovered_member: bool,
    /// The driver removed a placeholder while the gang was gathering.
    pub let_go: bool,
    /// It has started, and did not time out first.
    pub was_whole: bool,
    pub(super) losses: Losses,
}

impl Gang {
    pub fn new(spec: &GangSpec) -> Self {
        let group = |size: u32| Places { size: size as usize, ..Places::default() };
        Self {
            stage: Stage::Gathering,
            deadline: None,
            groups: spec.groups.iter().map(|spec| group(spec.min_member)).collect(),
            demand: None,
            changed: false,
            made: 0,
            real_ran: false,
            recovered_placeholder: false,
            recovered_member: false,
            let_go: false,
            was_whole: false,
            losses: Losses::default(),
        }
    }

    /// Placeholders keep an app alive until its real work has come and gone.
    pub fn keeps_alive(&self, record: &AppRecord) -> bool {
        self.stage == Stage::Gathering || (record.placeholders > 0 && !self.real_ran)
    }

    pub fn has_started_work(&self) -> bool {
        self.stage == Stage::Started || self.real_ran
    }

    /// Notes the state of one of the app's asks. Returns whether the gang looks after it.
    pub fn observe(&mut self, ask: &Ask, state: AskState, guard: &Guard) -> bool {
        let seat = ask.seat.load(guard).filter(|_| state.is_running());
        let recovered = seat.is_some_and(|seat| seat.arrival == Arrival::Recovered);
        self.real_ran |= seat.is_some() && !ask.is_placeholder();
        match ask.role {
            Role::Ordinary => return false,
            Role::Placeholder(group) => {
                self.recovered_placeholder |= recovered;
                self.observe_placeholder(group as usize, ask, state);
            }
            Role::Member(group) => {
                let is_going =
                    state.phase == Phase::Leaving || (seat.is_some() && ask.is_terminating(guard));
                self.losses.note_going(ask.id, is_going);
                if recovered && !is_going && !std::mem::replace(&mut self.recovered_member, true) {
                    self.note_start(ask);
                }
                let group = &mut self.groups[group as usize];
                group.surplus.remove(&AskRank::of(ask));
                if state.phase == Phase::Gone && ask.has_finished.get() {
                    group.finished.insert(ask.id);
                }
                if state.is_waiting() && !group.promised_to.contains(&ask.id) {
                    group.members.insert(AskRank::of(ask), ask.clone());
                } else {
                    group.members.remove(&AskRank::of(ask));
                }
                self.changed = true;
            }
        }
        true
    }

    fn observe_placeholder(&mut self, group: usize, ask: &Ask, state: AskState) {
        let group = &mut self.groups[group];
        let unchanged = match state.phase {
            Phase::Pending | Phase::Reserved => group.pending.contains_key(&ask.id),
            Phase::Leaving if state.fate.is_none() => true,
            Phase::Claimed => group.promised.contains_key(&ask.id),
            _ => false,
        };
        if unchanged {
            return;
        }
        self.changed = true;
        let was_known = group.forget(ask.id);
        match state.phase {
            Phase::Pending | Phase::Reserved => drop(group.pending.insert(ask.id, ask.clone())),
            Phase::Placed => drop(group.placed.insert(ask.id, ask.clone())),
            Phase::Claimed if was_known => drop(group.claimed.insert(ask.id)),
            Phase::Leaving if was_known => drop(group.leaving.insert(ask.id)),
            Phase::Claimed | Phase::Leaving => {}
            Phase::Gone => {
                let lost = matches!(
                    state.fate,
                    Some(ReleaseReason::NodeRemoved | ReleaseReason::Preempted)
                );
                match self.stage {
                    _ if lost || !was_known => {}
                    Stage::Gathering => self.let_go = true,
                    Stage::Deserted => {}
                    Stage::Started | Stage::Over => group.spent += 1,
                }
            }
        }
    }
}

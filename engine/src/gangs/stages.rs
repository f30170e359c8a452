//! What a gang's book says it should do next.

use std::sync::Arc;

use super::{Gang, Places, Stage};
use crate::demand::{Demand, GangDemand};
use crate::model::{AskSpec, Name, Time};
use crate::state::{App, Ask, AskRecord, Asks};
use crate::sync::lock;

impl Gang {
    /// Whether it was deserted and now gathers again, because a member has come.
    pub fn regathers(&mut self) -> bool {
        let has_members =
            self.recovered_member || self.groups.iter().any(|g| !g.members.is_empty());
        let regathers = self.stage == Stage::Deserted && has_members;
        if regathers {
            (self.stage, self.let_go) = (Stage::Gathering, false);
        }
        regathers
    }

    /// Moves a gathering gang on, if it has started or been deserted.
    pub fn check_gathering(&mut self, app: &App, now: Time) {
        let timeout = app.spec.gang.as_ref().and_then(|gang| gang.timeout);
        let recovered = self.recovered_placeholder || self.recovered_member;
        // What was running before a restart keeps the deadline that it had.
        let from_creation = timeout.map(|timeout| app.created() + timeout);
        let is_whole = self.groups.iter().all(|group| group.placed.len() >= group.size);
        let is_deserted = self.groups.iter().all(|g| g.placed.is_empty() && g.members.is_empty());
        if self.recovered_member {
            // A running member proves that the gang had started. Its other places may have ended.
            self.groups.iter_mut().for_each(|g| g.spent = g.size.saturating_sub(g.placed.len()));
            (self.stage, self.deadline) = (Stage::Started, from_creation);
        } else if is_whole {
            self.stage = Stage::Started;
            self.deadline =
                if recovered && self.made == 0 { from_creation } else { timeout.map(|t| now + t) };
        } else if self.let_go && is_deserted {
            (self.stage, self.deadline) = (Stage::Deserted, None);
        } else if recovered {
            self.deadline = self.deadline.or(from_creation);
        }
    }

    /// Whether every member that waits has a place in it.
    pub fn has_no_surplus(&self) -> bool {
        self.groups.iter().all(|group| group.spent + group.members.len() <= group.size)
    }

    /// Whether another thread has some of its placeholders.
    pub fn is_in_flight(&self) -> bool {
        self.groups.iter().any(|group| !group.claimed.is_empty())
    }

    /// Its pending placeholders, unless it is in flight.
    pub fn pending(&self, app: &App, generation: u64) -> Option<Demand> {
        let pending = self.groups.iter().map(|group| group.pending.values().cloned().collect());
        let members = self.groups.iter().flat_map(|group| group.members.values());
        GangDemand::new(
            app.group_shapes.iter().cloned().zip(pending).collect(),
            members,
            generation,
        )
        .filter(|_| !self.is_in_flight())
        .map(|demand| Demand::Gang(Arc::new(demand)))
    }

    /// Takes out all its placeholders that are pending or placed.
    pub fn take_unused(&mut self) -> Vec<Ask> {
        let of = |group: &mut Places| {
            let (pending, placed) =
                (std::mem::take(&mut group.pending), std::mem::take(&mut group.placed));
            pending.into_values().chain(placed.into_values())
        };
        let unused: Vec<_> = self.groups.iter_mut().flat_map(of).collect();
        self.changed |= !unused.is_empty();
        unused
    }

    /// Makes and names a placeholder for each id, for the caller to submit.
    pub fn make_placeholders(
        &mut self,
        (app, group): (&Arc<App>, usize),
        ids: std::ops::Range<u64>,
        now: Time,
    ) -> Vec<Asks> {
        let described = &app.spec.gang.as_ref().expect("the app is a gang").groups[group];
        let shape = &app.group_shapes[group];
        let mut spec = AskSpec::new("", shape.request.clone());
        (spec.placeholder, spec.task_group) = (true, Some(described.name.clone()));
        spec.identity = described.identity.clone();
        let mut names = lock(&app.names);
        names.reserve(ids.clone().count());
        let blocks = ids.clone().step_by(Asks::MAX).map(|first| {
            let block = Asks::new((first..ids.end.min(first + Asks::MAX as u64)).map(|id| {
                let numbered = std::iter::repeat_with(|| {
                    self.made += 1;
                    Name::from(format_args!("placeholder-{}-{}", described.name, self.made - 1))
                });
                spec.name = { numbered }.find(|name| names.get(name).is_none()).expect("endless");
                AskRecord::new(id, app, &spec, Arc::clone(shape), now)
            }));
            names.insert(&block);
            block
        });
        blocks.collect()
    }
}

impl Places {
    /// Returns the pending placeholders that recovery has made needless, and how many are missing.
    pub fn balance(&mut self) -> (Vec<Ask>, usize) {
        let excess = self.accounted_for().saturating_sub(self.size);
        let needless =
            (0..excess).map_while(|_| self.pending.pop_last()).map(|(_, ask)| ask).collect();
        // A lost place goes to a member that is already asking for room of its own.
        while self.accounted_for() < self.size && self.surplus.pop_first().is_some() {
            self.spent += 1;
        }
        (needless, self.size.saturating_sub(self.accounted_for()))
    }

    /// Seeks no more room for the places that it lacks.
    pub fn give_up_the_missing(&mut self) {
        self.spent += self.pending.len() + self.size.saturating_sub(self.accounted_for());
    }
}

//! Which placeholders a gang needs. Where a member is there, its placeholder is made in its
//! likeness, so the gang starts only if its real members can. The task group describes the others.

use std::ops::Range;
use std::sync::Arc;

use super::{Gang, Places, Stage};
use crate::cluster::rules::{Concern, RuleCounts};
use crate::model::{AskSpec, GangStyle, Identity, Name, Shape, Time};
use crate::state::{App, Ask, AskRecord, Asks};
use crate::sync::{Guard, lock};

/// A placeholder to be made.
pub(crate) struct Pattern {
    shape: Arc<Shape>,
    identity: Option<Arc<Identity>>,
    /// The id of the member that it is tailored to.
    member: Option<u64>,
}

impl Pattern {
    fn describes(&self, placeholder: &AskRecord, guard: &Guard) -> bool {
        self.shape.id == placeholder.submitted_shape.id
            && self.identity.as_ref() == placeholder.identity(guard)
    }
}

impl Gang {
    /// Whether any of its placeholders or waiting members has a rule. Only then do their labels
    /// matter to each other.
    pub fn has_rules(&self, app: &App, guard: &Guard) -> bool {
        let mut members = self.groups.iter().flat_map(|group| group.members.values());
        app.group_shapes.iter().any(|shape| shape.rules().is_some())
            || members.any(|member| member.shape(guard).rules().is_some())
    }

    /// Returns the pending placeholders of a group that are of no use, and those that are missing.
    pub fn balance(
        &mut self,
        (app, number): (&App, usize),
        (rules, has_rules): (&RuleCounts, bool),
        guard: &Guard,
    ) -> (Vec<Ask>, Vec<Pattern>) {
        let (tailors, group) =
            (self.stage == Stage::Gathering && self.changed, &mut self.groups[number]);
        let described = &app.spec.gang.as_ref().expect("the app is a gang").groups[number].identity;
        let plain = || Pattern {
            shape: Arc::clone(&app.group_shapes[number]),
            identity: described.clone(),
            member: None,
        };
        let likeness = |member: &Ask| {
            let shape = member.shape(guard);
            let is_seen = has_rules || rules.concern(member, shape) != Concern::None;
            let identity = if is_seen { member.identity(guard) } else { described.as_ref() };
            let differs = shape.id != app.group_shapes[number].id || identity != described.as_ref();
            differs.then(|| Pattern {
                shape: Arc::clone(shape),
                identity: identity.cloned(),
                member: Some(member.id),
            })
        };
        let (mut useless, mut missing) = if tailors {
            group.tailor((&app.group_shapes[number], likeness), guard)
        } else {
            Default::default()
        };
        let excess = (group.accounted_for() + missing.len()).saturating_sub(group.size);
        if excess > 0 {
            let kept = foldhash::HashSet::from_iter(group.tailored.values().map(|it| it.id));
            let (mut ids, is_tailored) =
                (Vec::from_iter(group.pending.keys().copied()), |id: &u64| kept.contains(id));
            ids.sort_by_key(|id| (is_tailored(id), std::cmp::Reverse(*id)));
            useless.extend(ids.iter().take(excess).filter_map(|id| group.pending.remove(id)));
        }
        // A lost place goes to a member that is already asking for room of its own.
        while group.accounted_for() + missing.len() < group.size
            && group.surplus.pop_first().is_some()
        {
            group.spent += 1;
        }
        missing.resize_with(group.size.saturating_sub(group.accounted_for()), plain);
        (useless, missing)
    }

    /// Whether it is a hard gang that has started on its description alone, and a member has come
    /// that is larger than that or has other rules.
    pub fn was_misdescribed(&self, app: &App, guard: &Guard) -> bool {
        let differs = |(group, described): (&Places, &Arc<Shape>)| {
            let suits = |member: &&Ask| {
                group.tailored.contains_key(&member.id) || !exceeds(member, described, guard)
            };
            group.members.values().filter(suits).count()
                < group.placed.len().min(group.members.len())
        };
        self.stage == Stage::Started
            && !self.real_ran
            && app.spec.gang.as_ref().is_some_and(|gang| gang.style == GangStyle::Hard)
            && self.groups.iter().all(|group| group.promised.is_empty())
            && self.groups.iter().zip(&app.group_shapes).any(differs)
    }

    /// Gathers again. Returns its placed placeholders, which the caller frees.
    pub fn give_back_its_room(&mut self) -> Vec<Ask> {
        (self.stage, self.deadline, self.changed) = (Stage::Gathering, None, true);
        (self.was_whole, self.recovered_placeholder) = (false, false);
        let placed = self.groups.iter_mut().flat_map(|group| {
            group.leaving.extend(group.placed.keys());
            std::mem::take(&mut group.placed).into_values()
        });
        placed.collect()
    }

    /// Makes and names placeholders, for the caller to submit.
    pub fn make_placeholders(
        &mut self,
        (app, group): (&Arc<App>, usize),
        (patterns, ids): (&[Pattern], Range<u64>),
        now: Time,
    ) -> Vec<Asks> {
        let name = &app.spec.gang.as_ref().expect("the app is a gang").groups[group].name;
        let mut spec = AskSpec::new("", Default::default());
        (spec.placeholder, spec.task_group) = (true, Some(name.clone()));
        let mut names = lock(&app.names);
        names.reserve(patterns.len());
        let blocks =
            patterns.chunks(Asks::MAX).zip(ids.step_by(Asks::MAX)).map(|(patterns, first)| {
                let block = Asks::new(patterns.iter().enumerate().map(|(at, pattern)| {
                    let mut numbered = std::iter::repeat_with(|| {
                        self.made += 1;
                        Name::from(format_args!("placeholder-{name}-{}", self.made - 1))
                    });
                    spec.name = numbered.find(|name| names.get(name).is_none()).expect("endless");
                    spec.identity = pattern.identity.clone();
                    AskRecord::new(first + at as u64, app, &spec, Arc::clone(&pattern.shape), now)
                }));
                names.insert(&block);
                let tailored = patterns
                    .iter()
                    .enumerate()
                    .filter_map(|(at, it)| Some((it.member?, block.at(at))));
                self.groups[group].tailored.extend(tailored);
                block
            });
        blocks.collect()
    }
}

impl Places {
    /// Returns the pending placeholders whose member has gone or changed, and the likenesses of the
    /// members that lack one. Of more members than places, those come first that are as described.
    fn tailor(
        &mut self,
        (described, likeness): (&Shape, impl Fn(&Ask) -> Option<Pattern>),
        guard: &Guard,
    ) -> (Vec<Ask>, Vec<Pattern>) {
        let (mut before, mut missing) = (std::mem::take(&mut self.tailored), Vec::new());
        let places = self.size.saturating_sub(self.spent);
        let mut members = Vec::from_iter(self.members.values());
        if members.len() > places {
            members.sort_by_key(|member| exceeds(member, described, guard));
        }
        for (member, pattern) in
            members.into_iter().take(places).filter_map(|it| Some((it.id, likeness(it)?)))
        {
            match before.get(&member).filter(|it| self.knows(it.id) && pattern.describes(it, guard))
            {
                Some(_) => self.tailored.extend(before.remove_entry(&member)),
                None => missing.push(pattern),
            }
        }
        let useless = Vec::from_iter(before.values().filter_map(|it| self.pending.remove(&it.id)));
        let kept = self.tailored.values().filter(|it| self.pending.contains_key(&it.id)).count();
        missing
            .truncate((self.size + self.pending.len() - kept).saturating_sub(self.accounted_for()));
        (useless, missing)
    }

    /// Seeks no more room for the places that it lacks.
    pub fn give_up_the_missing(&mut self) {
        self.spent += self.pending.len() + self.size.saturating_sub(self.accounted_for());
    }
}

/// Whether a member is larger than its task group says, or has other rules.
pub(crate) fn exceeds(member: &AskRecord, described: &Shape, guard: &Guard) -> bool {
    let shape = member.shape(guard);
    shape.id != described.id
        && (!shape.fits_place_of(described)
            || shape.rules().is_some_and(|rules| Some(rules) != described.rules()))
}

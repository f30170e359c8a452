//! How much of a gang is there, and whether its members may start.

use foldhash::HashMap;
use longshore_engine::{GangSpec, GangStyle, Name};

use super::ledger::Entry;
use crate::violation::{Findings, broken};

#[derive(Debug)]
pub(crate) struct Gang {
    pub soft: bool,
    /// A soft timeout has let its members go singly.
    pub resumed: bool,
    /// The open batch is its start, and is judged when it ends.
    starting: bool,
    /// It has been whole, as a recovered member proves too. Losing places later does not undo that.
    started: bool,
    /// It lost the last that it held, and has not been whole since.
    pub has_fallen: bool,
    falls: u32,
    groups: Vec<(Name, Places)>,
    positions: HashMap<Name, usize>,
    /// All groups together, with whatever named no group.
    total: Places,
    /// A placeholder named no group, so this log only supports checks of the total.
    totals_only: bool,
    /// How many placeholders it has had.
    made: u64,
}

#[derive(Debug, Default)]
struct Places {
    needed: u64,
    placeholders: u64,
    /// Real members that were recovered or swapped in. They need no placeholder, even once ended.
    members: u64,
    running: u64,
    finished: u64,
}

impl Places {
    fn filled(&self) -> u64 {
        self.placeholders + self.members
    }
}

impl Gang {
    pub fn new(spec: &GangSpec) -> Self {
        let places = |needed| Places { needed, ..Places::default() };
        let groups: Vec<_> = (spec.groups.iter())
            .map(|group| (group.name.clone(), places(group.min_member.into())))
            .collect();
        Self {
            soft: spec.style == GangStyle::Soft,
            resumed: false,
            starting: false,
            started: groups.iter().all(|(_, places)| places.needed == 0),
            has_fallen: false,
            falls: 0,
            positions: groups
                .iter()
                .enumerate()
                .map(|(at, (name, _))| (name.clone(), at))
                .collect(),
            total: places(groups.iter().map(|(_, places)| places.needed).sum()),
            groups,
            totals_only: false,
            made: 0,
        }
    }

    pub fn has_group(&self, group: Option<&Name>) -> bool {
        group.is_some_and(|group| self.positions.contains_key(group))
    }

    pub fn post_placeholder(&mut self, entry: Entry, group: Option<&Name>) {
        self.totals_only |= group.is_none();
        self.made += u64::from(matches!(entry, Entry::Charge));
        self.update(group, |places| entry.count(&mut places.placeholders));
    }

    /// Grows when it has gathered again, for which its members give up their reservations.
    pub fn upsets(&self) -> u64 {
        self.made + u64::from(self.resumed)
    }

    pub fn post_member(&mut self, entry: Entry, group: Option<&Name>) {
        if self.has_group(group) {
            self.update(group, |places| entry.count(&mut places.running));
        }
    }

    /// Once the last is lost, only the members that finished still need no place.
    pub fn end_member(&mut self, group: Option<&Name>, has_finished: bool) {
        if !self.has_group(group) {
            return;
        }
        self.update(group, |places| places.finished += u64::from(has_finished));
        if !has_finished && self.total.running + self.total.placeholders == 0 {
            let all = self.groups.iter_mut().map(|(_, places)| places).chain([&mut self.total]);
            all.for_each(|places| places.members = places.finished);
            self.has_fallen = self.shortfall().is_some();
            self.falls = self.falls.wrapping_add(1);
        }
    }

    pub fn add_member(&mut self, group: Option<&Name>, recovered: bool) {
        self.started |= recovered && self.has_group(group);
        self.update(group, |places| places.members += 1);
    }

    /// Notes that the gang is whole, if it is. Recovery can make it so without any batch.
    pub fn note_if_whole(&mut self) {
        if (!self.started || self.has_fallen) && self.shortfall().is_none() {
            (self.started, self.has_fallen) = (true, false);
        }
    }

    /// The number of the fall from which it has yet to rise.
    pub fn fall(&self) -> Option<u32> {
        self.has_fallen.then_some(self.falls)
    }

    /// One that came before this fall may have been on its way to a node by then.
    pub fn lets_member_start(&self, came_in_fall: Option<u32>) -> bool {
        // Without task groups, any recovered ask may have been a member.
        let member_recovered = self.totals_only && self.total.members > 0;
        let is_whole =
            (self.started || member_recovered) && !(self.has_fallen && came_in_fall == self.fall());
        is_whole || self.resumed
    }

    /// Whether the open batch has just turned out to be this gang's start.
    pub fn begin_start(&mut self) -> bool {
        let begins = !self.started && !self.starting;
        self.starting |= begins;
        begins
    }

    pub fn end_start(&mut self, app: &str, findings: &mut Findings) {
        if !std::mem::take(&mut self.starting) {
            return;
        }
        if let Some((group, places)) = self.shortfall() {
            let (filled, needed, scope) = (places.filled(), places.needed, scope(group));
            broken!(findings, WholeGangs, "gang {app} starts with {filled} of {needed} {scope}");
        }
        self.started = true;
    }

    /// Checks a placeholder that the engine has just made, once it is counted.
    pub fn check_placeholder(
        &self,
        app: &str,
        ask: &str,
        group: Option<&Name>,
        findings: &mut Findings,
    ) {
        let places = match group.map(|group| (group, self.positions.get(group))) {
            None => &self.total,
            Some((_, Some(&at))) => &self.groups[at].1,
            Some((group, None)) => {
                return broken!(
                    findings,
                    WholeGangs,
                    "placeholder {app}/{ask} is for task group {group}, which its gang lacks"
                );
            }
        };
        let Places { needed, placeholders, .. } = *places;
        if placeholders > needed {
            let scope = scope(group);
            broken!(
                findings,
                WholeGangs,
                "{app}/{ask} makes {placeholders} placeholders for {needed} {scope}"
            );
        }
    }

    fn update(&mut self, group: Option<&Name>, change: impl Fn(&mut Places)) {
        change(&mut self.total);
        if let Some(&at) = group.and_then(|group| self.positions.get(group)) {
            change(&mut self.groups[at].1);
        }
    }

    fn shortfall(&self) -> Option<(Option<&Name>, &Places)> {
        let is_short = |(_, places): &(_, &Places)| places.filled() < places.needed;
        if self.totals_only {
            return Some((None, &self.total)).filter(is_short);
        }
        self.groups.iter().map(|(name, places)| (Some(name), places)).find(is_short)
    }
}

fn scope(group: Option<&Name>) -> impl std::fmt::Display {
    std::fmt::from_fn(move |f| match group {
        Some(group) => write!(f, "members of task group {group}"),
        None => f.write_str("members"),
    })
}

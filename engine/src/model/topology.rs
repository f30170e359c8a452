//! How close together a gang's members must or should lie.

use super::{Error, Name, NodeSpec};

/// What a gang or a task group asks of the network.
///
/// A *domain* is the nodes that agree in one level's label and in all the wider ones, so two blocks
/// may each have a `rack-1`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Topology {
    /// Node labels, widest first.
    pub levels: Vec<Name>,
    /// All members lie in one domain of this level: the tightest that holds them.
    pub required: Option<Name>,
    /// They lie in as few domains of this level as have room now.
    pub preferred: Option<Name>,
    /// Each run of so many ranks lies in one domain.
    pub slices: Option<Slices>,
}

/// Runs of consecutive [ranks](super::AskSpec::rank) that must each lie in one domain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slices {
    /// The level of that domain.
    pub level: Name,
    /// It must divide the number of members.
    pub size: u32,
}

/// A [`Topology`] in numbers. The whole cluster has depth 0, and the widest level depth 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Depths {
    pub required: usize,
    pub preferred: usize,
    pub slices: usize,
    /// 1 without slices.
    pub slice_size: usize,
}

impl Depths {
    /// That of the narrowest domain which a member may not leave.
    pub fn binding(self) -> usize {
        self.required.max(self.slices)
    }
}

impl Topology {
    /// The most levels.
    pub const LEVELS_MAX: usize = 16;

    /// These levels, widest first, with no demand yet.
    pub fn new(levels: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        Self { levels: levels.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The same, in one domain of this level.
    #[must_use]
    pub fn requiring(self, level: impl Into<Name>) -> Self {
        Self { required: Some(level.into()), ..self }
    }

    /// The same, in the fewest domains of this level.
    #[must_use]
    pub fn preferring(self, level: impl Into<Name>) -> Self {
        Self { preferred: Some(level.into()), ..self }
    }

    /// The same, with each run of `size` ranks in one domain of this level.
    #[must_use]
    pub fn in_slices(self, level: impl Into<Name>, size: u32) -> Self {
        Self { slices: Some(Slices { level: level.into(), size }), ..self }
    }

    /// Checks a list of levels as the engine will.
    pub fn validate_levels(levels: &[Name]) -> Result<(), Error> {
        let is_repeated = |(at, level): (usize, &Name)| levels[..at].contains(level);
        if levels.len() > Self::LEVELS_MAX || levels.iter().enumerate().any(is_repeated) {
            let cause = format!("must be different labels, at most {}", Self::LEVELS_MAX);
            return Err(Error::invalid("the levels of a topology", cause));
        }
        Ok(())
    }

    /// `owner` names what has these `members`.
    pub(crate) fn validate(&self, owner: &str, members: u64) -> Result<(), Error> {
        Self::validate_levels(&self.levels)?;
        let sliced = self.slices.as_ref().map(|slices| &slices.level);
        let mut named = self.required.iter().chain(&self.preferred).chain(sliced);
        if let Some(unknown) = named.find(|level| !self.levels.contains(level)) {
            let known = Vec::from_iter(self.levels.iter().map(Name::as_str));
            let cause = format!("is not one of the levels {known:?}");
            return Err(Error::invalid(format!("the level {unknown:?} of {owner}"), cause));
        }
        match self.slices {
            Some(Slices { size, .. }) if size == 0 || !members.is_multiple_of(size.into()) => {
                let cause = format!("does not divide its {members} members");
                Err(Error::invalid(format!("the slice size {size} of {owner}"), cause))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn depths(&self) -> Depths {
        let depth = |level: Option<&Name>| {
            self.levels.iter().position(|known| Some(known) == level).map_or(0, |at| at + 1)
        };
        let required = depth(self.required.as_ref());
        let slices = self.slices.as_ref().map(|it| (depth(Some(&it.level)), it.size as usize));
        let (slices, slice_size) = slices.filter(|(at, _)| *at > required).unwrap_or((0, 1));
        Depths { required, preferred: depth(self.preferred.as_ref()), slices, slice_size }
    }

    /// Whether a member may move from one node to the other.
    pub(crate) fn allows_move(&self, from: &NodeSpec, to: &NodeSpec) -> bool {
        let mut binding = self.levels[..self.depths().binding()].iter();
        binding.all(|level| from.labels.get(level) == to.labels.get(level))
    }
}

//! In which resource a guarantee is judged: in the one that is short.

use smallvec::SmallVec;

use crate::model::{Name, Quota, Resources, unpooled};

/// The resources for want of which work is evicted.
pub(crate) type Short = SmallVec<[Name; 2]>;

/// Each resource that a demand asks for and is guaranteed, with whether the guarantee has room for it.
#[derive(Clone)]
pub(crate) struct Cover(SmallVec<[(Name, bool); 2]>);

impl Cover {
    pub fn of(guaranteed: &Quota, used: &Resources, total: &Resources) -> Self {
        let cover = |(name, more): (&str, i64)| {
            Some((name.into(), more <= guaranteed.get(name)? - used.get(name)))
        };
        Self(total.iter().filter_map(cover).collect())
    }

    /// What two guarantees cover that must both hold.
    pub(super) fn and(mut self, other: Self) -> Self {
        for (name, is_covered) in other.0 {
            match self.0.iter_mut().find(|(known, _)| *known == name) {
                Some((_, both)) => *both &= is_covered,
                None => self.0.push((name, is_covered)),
            }
        }
        self
    }

    pub fn is_of_use(&self) -> bool {
        self.covered().next().is_some()
    }

    pub(super) fn covered(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, is_covered)| *is_covered).map(|(name, _)| name.as_str())
    }

    /// The first resource in which it would pass its guarantee, among these if it is in any.
    pub fn exceeded(&self, lacking: &[&str]) -> Option<&Name> {
        let exceeded = || self.0.iter().filter(|(_, is_covered)| !is_covered).map(|(name, _)| name);
        exceeded().find(|name| lacking.contains(&name.as_str())).or(exceeded().next())
    }

    /// The resources in which a demand that lacks these has a claim, if it has one, and whether
    /// that rests only on its guarantee in others.
    ///
    /// Processors and memory go along with devices, so where both lack, the devices are short.
    pub fn claim(&self, lacking: &[&str]) -> Option<(Short, bool)> {
        let covers = |name: &str| self.0.iter().find(|(known, _)| *known == name).map(|it| it.1);
        let is_device = |name: &str| {
            ![Resources::CPU, Resources::MEMORY, Resources::PODS].contains(&unpooled(name))
        };
        let by_devices = lacking.iter().any(|name| is_device(name) && covers(name).is_some());
        let short = || lacking.iter().copied().filter(|name| !by_devices || is_device(name));
        let is_indirect = short().all(|name| covers(name).is_none());
        let has_claim = match is_indirect {
            true => self.0.iter().all(|(_, is_covered)| *is_covered),
            false => short().any(|name| covers(name) == Some(true)),
        };
        has_claim.then(|| (short().map(Name::from).collect(), is_indirect))
    }
}

//! Pools of nodes. What a task takes on a node is also charged as `RESOURCE@POOL` for each of the
//! node's pools, so limits, guarantees and shares treat that as one more resource.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Labels, Name, Quota, Requirement, Resources};

/// The nodes that a selector matches. Pools may overlap.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pool {
    /// What follows the `@` in a quota.
    pub name: Name,
    /// All of these must hold.
    pub selector: Vec<Requirement>,
}

impl Pool {
    /// The nodes whose labels pass every test.
    pub fn new(name: impl Into<Name>, selector: Vec<Requirement>) -> Self {
        Self { name: name.into(), selector }
    }

    /// Whether this can name a pool: 1 to 63 of letters, digits and `._-`.
    pub fn is_valid_name(name: &str) -> bool {
        (1..=63).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    }

    /// The resource and the pool in a name such as `nvidia.com/gpu@h100`.
    pub fn split(name: &str) -> Option<(&str, &str)> {
        name.split_once('@')
    }

    pub(crate) fn has(&self, labels: &Labels) -> bool {
        self.selector.iter().all(|test| test.holds(labels))
    }
}

/// The name without its pool, if it has one.
pub(crate) fn unpooled(name: &str) -> &str {
    Pool::split(name).map_or(name, |(resource, _)| resource)
}

/// The pools that a node is in. Its JSON form is a list of their names.
#[derive(Clone, Default)]
pub struct Pools(Option<Arc<Membership>>);

#[derive(PartialEq)]
struct Membership {
    names: Vec<Name>,
    /// The names with a pool that the engine counts, each after its resource.
    meters: Vec<(Name, Name)>,
}

impl Pools {
    pub(crate) const NONE: &Self = &Self(None);

    pub(crate) fn new(names: Vec<Name>, meters: Vec<(Name, Name)>) -> Self {
        Self((!names.is_empty()).then(|| Arc::new(Membership { names, meters })))
    }

    /// Their names, in the order of the configuration.
    pub fn names(&self) -> &[Name] {
        self.0.as_ref().map_or(&[], |all| &all.names)
    }

    /// Each amount as `RESOURCE@POOL`, once for each of them.
    pub fn amounts_of(&self, amounts: &Resources) -> Resources {
        let each =
            |pool| amounts.iter().map(move |(name, amount)| (format!("{name}@{pool}"), amount));
        self.names().iter().flat_map(each).collect()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether they are equal, and count the same resources too.
    #[inline]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(one), Some(other)) => Arc::ptr_eq(one, other) || one == other,
            (one, other) => one.is_none() && other.is_none(),
        }
    }

    /// What a request is charged in these pools, on top of itself.
    pub(crate) fn amounts<'a>(
        &'a self,
        request: &'a Resources,
    ) -> impl Iterator<Item = (&'a str, i64)> {
        let meters = self.0.iter().flat_map(|all| &all.meters);
        meters
            .map(|(resource, pooled)| (pooled.as_str(), request.get(resource)))
            .filter(|(_, amount)| *amount != 0)
    }

    pub(crate) fn add_to(&self, charge: &mut Resources, request: &Resources) {
        self.amounts(request)
            .for_each(|(name, amount)| charge.set(name, charge.get(name).saturating_add(amount)));
    }

    /// The request, with what it is charged in these pools.
    #[inline]
    pub(crate) fn charge(&self, request: &Resources) -> Resources {
        let mut charge = request.clone();
        if !self.is_empty() {
            self.add_to(&mut charge, request);
        }
        charge
    }

    pub(crate) fn charges_like(&self, other: &Self, request: &Resources) -> bool {
        self.is_same(other) || self.amounts(request).eq(other.amounts(request))
    }

    /// The names under which one resource is counted in these pools.
    pub(crate) fn meters_of<'a>(&'a self, resource: &'a str) -> impl Iterator<Item = &'a str> {
        let meters = self.0.iter().flat_map(|all| &all.meters);
        meters.filter(move |(own, _)| own == resource).map(|(_, pooled)| pooled.as_str())
    }
}

impl PartialEq for Pools {
    fn eq(&self, other: &Self) -> bool {
        self.names() == other.names()
    }
}

impl fmt::Debug for Pools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().fmt(f)
    }
}

impl Serialize for Pools {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.names().serialize(to)
    }
}

impl<'de> Deserialize<'de> for Pools {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self::new(Vec::deserialize(from)?, Vec::new()))
    }
}

/// What one app may still take in each pool.
#[derive(Clone, Default)]
pub(crate) struct Allowance {
    /// Under its tightest limits.
    pub left: Quota,
    /// Within its queues' guarantees.
    pub guaranteed: Quota,
}

impl Allowance {
    /// The limit that keeps a request off the nodes of these pools.
    pub fn bars<'a>(&self, pools: &'a Pools, request: &'a Resources) -> Option<&'a str> {
        let is_over =
            |(name, amount): &(&str, i64)| self.left.get(name).is_some_and(|left| *amount > left);
        pools.amounts(request).find(is_over).map(|(name, _)| name)
    }

    pub fn bars_any(&self, request: &Resources) -> bool {
        self.left.iter().any(|(name, left)| request.get(unpooled(name)) > left)
    }

    pub fn guarantees(&self, pools: &Pools, request: &Resources) -> bool {
        pools.amounts(request).any(|(name, amount)| self.guaranteed.get(name) >= Some(amount))
    }

    pub fn guarantees_any(&self, request: &Resources) -> bool {
        self.guaranteed.iter().any(|(name, left)| (1..=left).contains(&request.get(unpooled(name))))
    }

    /// Returns whether the request was allowed. If not, nothing changes.
    pub fn take(&mut self, pools: &Pools, request: &Resources) -> bool {
        let is_allowed = self.bars(pools, request).is_none();
        for (name, amount) in pools.amounts(request).filter(|_| is_allowed) {
            for quota in [&mut self.left, &mut self.guaranteed] {
                if let Some(left) = quota.get(name) {
                    *quota = std::mem::take(quota).with(name, left - amount);
                }
            }
        }
        is_allowed
    }
}

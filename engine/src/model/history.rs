//! Past use, in the form in which a driver stores it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Error, Name, Time};

/// What queues and users have held, as [`half_life`](super::QueueProperties::half_life) remembers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UsageHistory {
    /// That of this format.
    pub version: u32,
    /// When it was taken, by the engine's clock.
    pub at: Time,
    /// By queue, and then by user.
    pub uses: Vec<PastUse>,
}

/// The past of one queue's subtree, or of one user in a leaf.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastUse {
    /// The queue's full path.
    pub queue: Name,
    /// The user, if it is not the whole queue's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<Name>,
    /// By resource, the decayed mean of what was held, in natural units.
    pub mean: BTreeMap<Name, f64>,
}

/// The largest part of a queue's guarantee, or else of its maximum or of the cluster, that its
/// decayed mean comes to. Among siblings the lowest goes first.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DecayedShare {
    /// The queue's full path.
    pub queue: Name,
    /// The user, if it is not the whole queue's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<Name>,
    /// 1 is all of it.
    pub share: f64,
}

impl UsageHistory {
    pub(crate) const VERSION: u32 = 1;

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.version != Self::VERSION {
            return Err(Error::invalid(
                "the history",
                format!("has the unknown version {}", self.version),
            ));
        }
        match self
            .uses
            .iter()
            .find(|past| past.mean.values().any(|mean| !(0.0..1e19).contains(mean)))
        {
            Some(past) => Err(Error::invalid(
                format!("the history of {:?}", past.queue),
                "has an amount that is negative or too large",
            )),
            None => Ok(()),
        }
    }
}

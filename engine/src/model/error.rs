use super::Name;

/// Why the engine refused a call. A refused call changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is out of range or contradicts another.
    #[error("{field} {cause}")]
    Invalid {
        /// Which value.
        field: String,
        /// What is wrong with it.
        cause: String,
    },
    /// No live node has this name.
    #[error("there is no node {0:?}")]
    UnknownNode(Name),
    /// No live app has this id: it was never accepted, or it has ended.
    #[error("there is no live app {0:?}")]
    UnknownApp(Name),
    /// The app has no live ask of this name: it was never added, or it has ended.
    #[error("there is no live ask {0:?}")]
    UnknownAsk(Name),
    /// A live node, app or ask already has this name.
    #[error("the name {0:?} is in use")]
    Duplicate(Name),
    /// Another thread is changing or removing what has this name. Repeat the call.
    #[error("{0:?} is being changed by another thread")]
    Busy(Name),
    /// No queue takes the app, or its gang could never fit there. The text says why.
    #[error("{0}")]
    Rejected(String),
    /// Too many events are unread. Take some, then repeat the call.
    #[error("too many events are unread")]
    Backlogged,
    /// A handle was made by another engine.
    #[error("the handle is from another engine")]
    OtherEngine,
}

impl Error {
    pub(crate) fn invalid(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), cause: cause.into() }
    }
}

/// Why a proposal was not committed. It left nothing behind; propose again from a new snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// An ask was placed, cancelled or resized, or another commit has it.
    #[error("the ask is no longer pending as proposed")]
    AskTaken,
    /// A node is being removed, or is gone.
    #[error("the node is stopping")]
    NodeStopping,
    /// An app is ending, or has ended.
    #[error("the app is stopping")]
    AppStopping,
    /// A node has no room, or is cordoned, relabelled, tainted or reserved.
    #[error("the ask does not fit the node")]
    NoFit,
    /// A queue, user or group would pass a limit, or take quota that is reserved.
    #[error("a limit would be passed")]
    OverLimit,
    /// An app's limits changed during the commit, or its gang needs more than was proposed.
    #[error("the app changed during the commit")]
    AppChanged,
    /// Too many events are unread.
    #[error("too many events are unread")]
    Backlogged,
    /// An ask has an identity, a topology, or constraints that depend on other tasks. Those span
    /// nodes, and hold only because rounds take turns. Proposing again does not help.
    #[error("only a round places an ask that has an identity or rules")]
    NeedsRound,
    /// The proposal was made from another engine's snapshot.
    #[error("the proposal is from another engine")]
    OtherEngine,
}

use crate::model::Refusal;

/// What one or more rounds did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Asks and placeholders that were placed.
    pub placed: u64,
    /// Proposals that lost a race and were refused.
    pub refused: u64,
    /// Whether another round has something to do.
    pub more: bool,
    /// Whether placing stopped because too many events are unread.
    pub backlogged: bool,
}

impl Progress {
    pub(super) fn of(asks: usize, committed: Result<(), Refusal>) -> Self {
        match committed {
            Ok(()) => Self { placed: asks as u64, ..Self::default() },
            Err(Refusal::Backlogged) => Self { backlogged: true, more: true, ..Self::default() },
            Err(_) => Self { refused: asks as u64, more: true, ..Self::default() },
        }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.placed += other.placed;
        self.refused += other.refused;
        self.more |= other.more;
        self.backlogged |= other.backlogged;
    }
}

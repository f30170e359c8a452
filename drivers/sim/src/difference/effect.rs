//! Who loses by a change, and who gains.

use longshore_engine::{Name, Subject};
use serde::Serialize;

use super::figure::{Change, Figure};

/// A time that moves by less than this part of itself decides nothing.
const NOTICEABLE: f64 = 0.01;

/// What a change does to a queue, to a user, or with neither to the whole cluster.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Effect {
    /// The queue.
    pub queue: Option<Name>,
    /// The user.
    #[serde(flatten)]
    pub subject: Option<Subject>,
    /// The gravest figure that differs, which decides. The mean turnaround follows, if it moved too.
    pub because: Vec<Change>,
}

/// The figures that can decide, the gravest first: work that is not done, then work that is late.
fn gravity(change: &Change) -> Option<u8> {
    let is_noticeable = change.growth().abs() > NOTICEABLE * change.before.unwrap_or(0.0);
    match change.figure {
        Figure::Apps("rejected") => Some(0),
        Figure::Asks("rejected") => Some(1),
        Figure::OverMax(_) => Some(2),
        Figure::Apps("never_started") => Some(3),
        Figure::Apps("unfinished") => Some(4),
        Figure::Asks("pending" | "dropped") => Some(5),
        Figure::Turnaround("mean") if is_noticeable => Some(6),
        Figure::Asks("preempted") => Some(7),
        Figure::Wait("mean") if is_noticeable => Some(8),
        _ => None,
    }
}

impl Effect {
    /// From all the changes of one owner.
    pub(super) fn of(changes: &[Change]) -> Option<Self> {
        let deciding = || {
            changes.iter().filter(|change| change.is_loss().is_some() && gravity(change).is_some())
        };
        let gravest = deciding().min_by_key(|change| gravity(change))?;
        let turnaround = deciding()
            .find(|change| change.figure == Figure::Turnaround("mean") && *change != gravest);
        Some(Self::because_of([gravest].into_iter().chain(turnaround).cloned().collect()))
    }

    pub(super) fn because_of(because: Vec<Change>) -> Self {
        Self { queue: because[0].queue.clone(), subject: because[0].subject.clone(), because }
    }

    pub(super) fn is_loss(&self) -> bool {
        self.because[0].is_loss() == Some(true)
    }

    /// The gravest and largest first, and a queue before a user who fares the same.
    pub(super) fn rank(effects: &mut [Self]) {
        effects.sort_by(|one, other| {
            let (this, that) = (&one.because[0], &other.because[0]);
            (gravity(this).cmp(&gravity(that)))
                .then(that.growth().abs().total_cmp(&this.growth().abs()))
                .then(one.subject.is_some().cmp(&other.subject.is_some()))
        });
    }
}

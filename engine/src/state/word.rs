//! An ask's state word.
//!
//! ```text
//!   63            8     7         6        5   3  2   0
//!   [   attempt    | noticed | confirmed | fate | phase ]
//!
//!   Pending  <---->  Claimed  <---->  Reserved
//!                    ^  |  ^
//!      Placed <------+  |  +------> Leaving
//!                       v
//!                      Gone
//! ```
//!
//! Every change goes through `Claimed`, and only the thread that claimed the ask may move it on.
//! Others that want it ended write a `fate`, which the claimant finds when it tries to let go. So
//! nobody waits, and each ask is ended, announced and refunded by exactly one thread.
//!
//! `attempt` grows whenever the ask leaves `Pending`, or a commit takes it from `Reserved`. A node
//! remembers the attempt that it holds, so a late sweep cannot end a later placement elsewhere.

use crate::model::ReleaseReason;
use crate::sync::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Pending,
    Claimed,
    Reserved,
    Placed,
    /// Placed, and asked to go. `fate` is why, or `None` for a placeholder that is being replaced.
    Leaving,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AskState {
    pub phase: Phase,
    pub fate: Option<ReleaseReason>,
    /// The driver has confirmed a request to go, and the ask has yet to be replaced or released.
    pub confirmed: bool,
    /// The claimant is announcing such a request, so the driver may answer at any moment.
    noticed: bool,
    pub attempt: u64,
}

const PHASES: [Phase; 6] =
    [Phase::Pending, Phase::Claimed, Phase::Reserved, Phase::Placed, Phase::Leaving, Phase::Gone];
const FATES: [Option<ReleaseReason>; 6] = [
    None,
    Some(ReleaseReason::Finished),
    Some(ReleaseReason::Removed),
    Some(ReleaseReason::Preempted),
    Some(ReleaseReason::Timeout),
    Some(ReleaseReason::NodeRemoved),
];
const _: () = assert!(PHASES.len() <= 8 && FATES.len() <= 8, "each field has three bits");

impl AskState {
    const fn at(phase: Phase, fate: Option<ReleaseReason>, attempt: u64) -> Self {
        Self { phase, fate, confirmed: false, noticed: false, attempt }
    }

    #[inline]
    fn decode(word: u64) -> Self {
        Self {
            phase: PHASES[(word & 7) as usize],
            fate: FATES[(word >> 3 & 7) as usize],
            confirmed: word >> 6 & 1 == 1,
            noticed: word >> 7 & 1 == 1,
            attempt: word >> 8,
        }
    }

    #[inline]
    fn encode(self) -> u64 {
        let fate = self.fate.map_or(0, |reason| reason as u64 + 1);
        let flags = u64::from(self.noticed) << 7 | u64::from(self.confirmed) << 6;
        self.attempt << 8 | flags | fate << 3 | self.phase as u64
    }

    fn claimed(self, fate: Option<ReleaseReason>) -> Self {
        Self::at(Phase::Claimed, fate, self.attempt + u64::from(self.phase == Phase::Pending))
    }

    pub fn is_waiting(self) -> bool {
        matches!(self.phase, Phase::Pending | Phase::Reserved)
    }

    /// Whether nothing has happened to it since it was submitted.
    #[inline]
    pub fn is_new(self) -> bool {
        self.phase == Phase::Pending && self.attempt == 0
    }

    pub fn is_running(self) -> bool {
        matches!(self.phase, Phase::Placed | Phase::Leaving)
    }
}

/// What a thread that wants an ask ended owes next.
#[must_use]
pub(crate) enum Ending {
    /// It has claimed the ask, which was in this phase, and must end it.
    Mine(Phase),
    /// The claimant will end it.
    HandedOver,
    /// There is nothing to end.
    TooLate,
}

/// What a thread that confirms a release owes next.
#[must_use]
pub(crate) enum Confirmation {
    /// It has claimed the ask, and must release it.
    Mine(ReleaseReason),
    /// The claimant will release it, or a round will replace it.
    Noted,
    /// No request is open.
    Unasked,
}

pub(crate) struct AskWord(AtomicU64);

impl AskWord {
    /// A new ask belongs to its submitter until it has been announced.
    pub fn claimed() -> Self {
        Self(AtomicU64::new(AskState::at(Phase::Claimed, None, 0).encode()))
    }

    #[inline]
    pub fn load(&self) -> AskState {
        AskState::decode(self.0.load(Ordering::Acquire))
    }

    /// Claims the ask if `wanted` accepts its state. Returns the state before and the attempt now.
    #[inline]
    pub fn claim(&self, wanted: impl Fn(AskState) -> bool) -> Option<(AskState, u64)> {
        let before = self.transition(|state| {
            let open = !matches!(state.phase, Phase::Claimed | Phase::Gone);
            (open && wanted(state)).then(|| state.claimed(None))
        });
        before.ok().map(|before| (before, before.claimed(None).attempt))
    }

    /// Claims a running ask, and returns its state. One that was asked to go can still be confirmed
    /// meanwhile, so its claimant lets go by [`leave`](Self::leave).
    pub fn claim_running(&self) -> Option<AskState> {
        let claimed = |state: AskState| {
            let (noticed, confirmed) = (state.phase == Phase::Leaving, state.confirmed);
            state.is_running().then(|| AskState { noticed, confirmed, ..state.claimed(None) })
        };
        self.transition(claimed).ok()
    }

    /// The claimant lets go, unless a fate was written: then it keeps the claim and learns the fate.
    /// A node's removal is no reason to end an ask that is not on it, so `Pending` overrides that.
    #[inline]
    pub fn settle(&self, to: Phase) -> Result<(), ReleaseReason> {
        self.restore(AskState::at(to, None, 0))
    }

    /// [`settle`](Self::settle) into the state that the claim was taken from.
    #[inline]
    pub fn restore(&self, to: AskState) -> Result<(), ReleaseReason> {
        let settled = self.transition(|state| {
            debug_assert_eq!(state.phase, Phase::Claimed);
            let spared =
                to.phase == Phase::Pending && state.fate == Some(ReleaseReason::NodeRemoved);
            (state.fate.is_none() || spared).then_some(AskState { attempt: state.attempt, ..to })
        });
        settled.map(drop).map_err(|state| state.fate.expect("only a fate stops the claimant"))
    }

    /// The claimant begins a new attempt, and returns it. No node has heard of that one, so the
    /// removal of a node no longer concerns the ask.
    pub fn renew(&self) -> u64 {
        let (Ok(before) | Err(before)) = self.transition(|state| {
            let fate = state.fate.filter(|fate| *fate != ReleaseReason::NodeRemoved);
            Some(AskState::at(Phase::Claimed, fate, state.attempt + 1))
        });
        before.attempt + 1
    }

    /// The claimant ends the ask for good.
    pub fn bury(&self) {
        let _ = self.transition(|state| Some(AskState::at(Phase::Gone, state.fate, state.attempt)));
    }

    /// Claims the ask in order to end it, or tells its claimant to. With `attempt`, only if the ask
    /// still holds room from that attempt.
    pub fn end(&self, reason: ReleaseReason, attempt: Option<u64>) -> Ending {
        let elsewhere = |state: AskState| {
            attempt.is_some_and(|held| held != state.attempt || state.phase == Phase::Pending)
        };
        let before = self.transition(|state| match (state.phase, state.fate) {
            _ if elsewhere(state) => None,
            (Phase::Gone, _) => None,
            // A node's removal may spare the ask, so any other fate replaces it.
            (Phase::Claimed, None | Some(ReleaseReason::NodeRemoved)) => {
                Some(AskState { fate: Some(reason), ..state })
            }
            (Phase::Claimed, Some(_)) => None,
            _ => Some(state.claimed(Some(reason))),
        });
        match before {
            Ok(AskState { phase: Phase::Claimed, .. }) => Ending::HandedOver,
            Ok(before) => Ending::Mine(before.phase),
            Err(_) => Ending::TooLate,
        }
    }

    /// The claimant is about to ask the driver to stop the ask. It lets go by [`leave`](Self::leave).
    pub fn give_notice(&self) {
        let _ = self.transition(|state| Some(AskState { noticed: true, ..state }));
    }

    /// [`settle`](Self::settle) into `Leaving`. If the driver has answered already, `reason` is the
    /// ask's fate at once.
    pub fn leave(&self, reason: Option<ReleaseReason>) -> Result<(), ReleaseReason> {
        let fate_of = |state: AskState| state.fate.or(reason.filter(|_| state.confirmed));
        let (Ok(before) | Err(before)) = self.transition(|state| {
            Some(match fate_of(state) {
                None => AskState { phase: Phase::Leaving, fate: reason, noticed: false, ..state },
                fate => state.claimed(fate),
            })
        });
        fate_of(before).map_or(Ok(()), Err)
    }

    /// The driver has stopped an ask that it was asked to stop.
    pub fn confirm(&self) -> Confirmation {
        let before = self.transition(|state| {
            let is_open = (state.phase == Phase::Leaving || state.noticed) && !state.confirmed;
            match (state.phase, state.fate) {
                (Phase::Leaving, Some(_)) => Some(state.claimed(state.fate)),
                (_, None) if is_open => Some(AskState { confirmed: true, ..state }),
                _ => None,
            }
        });
        match before {
            Ok(AskState { fate: Some(reason), .. }) => Confirmation::Mine(reason),
            Ok(_) => Confirmation::Noted,
            Err(_) => Confirmation::Unasked,
        }
    }

    /// Returns the state that was replaced, or the one that `next` declined.
    #[inline]
    fn transition(
        &self,
        next: impl Fn(AskState) -> Option<AskState>,
    ) -> Result<AskState, AskState> {
        let mut word = self.0.load(Ordering::Acquire);
        loop {
            let state = AskState::decode(word);
            let next = next(state).ok_or(state)?.encode();
            // AcqRel: each claimant sees the seat and the shape that the one before it wrote.
            match self.0.compare_exchange(word, next, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => return Ok(state),
                Err(newer) => word = newer,
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn every_state_survives_the_word() {
        for (phase, fate) in PHASES.into_iter().flat_map(|phase| FATES.map(|fate| (phase, fate))) {
            for (confirmed, noticed) in [(false, false), (false, true), (true, false)] {
                let state = AskState { phase, fate, confirmed, noticed, attempt: (1 << 56) - 1 };
                assert_eq!(AskState::decode(state.encode()), state);
            }
        }
    }
}

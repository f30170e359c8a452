//! Whether a demand is within its limits, counting what is planned and what is reserved.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{AskRef, Hold, Resources, Ticket, Time};
use crate::state::{Account, Charge, Payer};
use crate::sync::Guard;

/// Quota that one reservation is gathering on one account.
#[derive(Clone, PartialEq)]
pub(crate) struct QuotaHold {
    pub hold: Hold,
    pub holder: AskRef,
}

/// Which reservations a demand need not respect.
#[derive(Clone, Copy)]
pub(crate) struct Standing<'a> {
    /// Its own, and those that are younger. An older one never waits for a younger, so no two
    /// reservations wait for each other.
    pub ticket: Ticket,
    /// Those that yield to it.
    pub overrides: &'a dyn Fn(Ticket) -> bool,
    /// Those whose holders start no earlier than this.
    pub ends: Time,
}

impl Standing<'_> {
    pub const NONE: Self = Self { ticket: Ticket::MAX, overrides: &|_| false, ends: Time::NEVER };
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// By account: its use when it was first needed, plus what has been planned since.
    used: HashMap<u64, Charge>,
    /// By account. Shared with snapshots, which explain waits.
    pub holds: Arc<HashMap<u64, Vec<QuotaHold>>>,
}

impl Ledger {
    /// Reads the accounts afresh from now on. Nothing may be planned and not yet committed.
    pub fn forget(&mut self) {
        self.used.clear();
    }

    /// A ledger on which to plan what will not be committed.
    pub fn scratch(&self) -> Self {
        Self { used: HashMap::default(), holds: Arc::clone(&self.holds) }
    }

    #[inline]
    pub fn used(&mut self, account: &Account) -> &mut Charge {
        self.used.entry(account.id).or_insert_with(|| account.used(&Guard::pin()).clone())
    }

    #[inline]
    pub fn admits(&mut self, payer: &Payer, bill: (&Charge, bool), standing: Standing<'_>) -> bool {
        payer.accounts.iter().all(|account| self.admits_on(account, bill, standing))
    }

    #[inline]
    pub fn admits_on(
        &mut self,
        account: &Account,
        (charge, gated): (&Charge, bool),
        standing: Standing<'_>,
    ) -> bool {
        if !account.cap.admits(self.used(account), charge, gated) {
            return false;
        }
        let Some(holds) = self.holds.get(&account.id) else { return true };
        let respected = holds.iter().map(|held| &held.hold).filter(|hold| {
            hold.ticket < standing.ticket
                && !hold.lends_until(standing.ends)
                && !(standing.overrides)(hold.ticket)
        });
        leaves_room_for(respected, account, &self.used[&account.id], charge)
    }

    #[inline]
    pub fn charge(&mut self, payer: &Payer, charge: &Charge, ends: Time) {
        for account in &payer.accounts {
            let used = self.used(account);
            *used = used.plus(charge);
            if ends < Time::NEVER && self.holds.contains_key(&account.id) {
                let holds =
                    Arc::make_mut(&mut self.holds).get_mut(&account.id).into_iter().flatten();
                for QuotaHold { hold, .. } in holds.filter(|held| held.hold.lends_until(ends)) {
                    hold.leaving = hold.leaving.plus(&charge.resources);
                }
            }
        }
    }

    /// What the reservations that `counts` accepts need of an account.
    pub fn promised(&self, account: &Account, counts: impl Fn(Ticket) -> bool) -> Resources {
        let holds = self.holds.get(&account.id).into_iter().flatten().map(|held| &held.hold);
        let counted = holds.filter(|hold| counts(hold.ticket));
        counted.fold(Resources::new(), |sum, hold| sum.plus(&hold.need))
    }

    /// Replaces the holds that one reservation has on the accounts `before`. Returns whether that
    /// changed any.
    pub fn set_holds(
        &mut self,
        ticket: Ticket,
        before: &[u64],
        holds: Vec<(u64, QuotaHold)>,
    ) -> bool {
        let is_known = |(account, new): &(u64, QuotaHold)| {
            self.holds.get(account).into_iter().flatten().any(|old| old == new)
        };
        if before.len() == holds.len() && holds.iter().all(is_known) {
            return false;
        }
        let all = Arc::make_mut(&mut self.holds);
        for account in before {
            if let Entry::Occupied(mut holds) = all.entry(*account) {
                holds.get_mut().retain(|held| held.hold.ticket != ticket);
                holds.get().is_empty().then(|| holds.remove());
            }
        }
        holds.into_iter().for_each(|(account, held)| all.entry(account).or_default().push(held));
        true
    }
}

/// Whether the holders will still find what they need after `charge`.
pub(crate) fn leaves_room_for<'a>(
    holds: impl Iterator<Item = &'a Hold> + Clone,
    account: &Account,
    used: &Charge,
    charge: &Charge,
) -> bool {
    let Some(leaving) = holds.clone().map(|hold| hold.leaving.clone()).reduce(|a, b| a.min(&b))
    else {
        return true;
    };
    let staying = used.resources.beyond(&leaving);
    let promised = holds.fold(staying, |sum, hold| sum.plus(&hold.need));
    account.cap.max.admits(&promised, &charge.resources)
}

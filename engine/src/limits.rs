//! Whether a demand is within its limits, counting what is planned and what is reserved.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{Hold, Quota, Resources, Ticket, Time, unpooled};
use crate::state::{Account, Charge, Payer, QuotaHold, leaves_room_for};
use crate::sync::Guard;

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

    fn respects(&self, hold: &Hold) -> bool {
        hold.ticket < self.ticket && !hold.lends_until(self.ends) && !(self.overrides)(hold.ticket)
    }
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// By account: its use when it was first needed, plus what has been planned since.
    used: HashMap<u64, Charge>,
    /// By account: the use up to which no choice of nodes could pass its limits in pools.
    anywhere: HashMap<u64, Quota>,
    /// By account. Each account has its own too, for other planners and for explanations.
    pub holds: HashMap<u64, Vec<QuotaHold>>,
}

impl Ledger {
    /// Reads the accounts afresh from now on. Nothing may be planned and not yet committed.
    pub fn forget(&mut self) {
        self.used.clear();
        self.anywhere.clear();
    }

    /// A ledger on which to plan what will not be committed.
    pub fn scratch(&self) -> Self {
        Self { holds: self.holds.clone(), ..Self::default() }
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
        let respected = holds.iter().map(|held| &held.hold).filter(|hold| standing.respects(hold));
        leaves_room_for(respected, account, &self.used[&account.id], charge)
    }

    /// Whether the limits in pools hold whichever nodes this request gets, and those planned before
    /// it. Only then may it be [charged](Self::charge) before its node is known.
    #[inline]
    pub fn admits_anywhere(&mut self, payer: &Payer, request: &Resources) -> bool {
        !payer.is_pooled
            || payer.accounts.iter().all(|account| {
                if !self.anywhere.contains_key(&account.id) {
                    let left = self.left_in_pools(account, Standing::NONE, Quota::new());
                    let used = &self.used(account).resources;
                    let most = |all: Quota, (name, left): (&str, i64)| {
                        all.capped(unpooled(name), used.get(unpooled(name)).saturating_add(left))
                    };
                    let most = left.iter().fold(Quota::new(), most);
                    self.anywhere.insert(account.id, most);
                }
                self.anywhere[&account.id].admits(&self.used[&account.id].resources, request)
            })
    }

    /// Lowers `left` to what the account has left in each pool. What is only planned does not count.
    pub fn left_in_pools(
        &mut self,
        account: &Account,
        standing: Standing<'_>,
        left: Quota,
    ) -> Quota {
        let holds = self.holds.get(&account.id).into_iter().flatten().map(|held| &held.hold);
        let promised = holds
            .filter(|hold| standing.respects(hold))
            .fold(Resources::new(), |sum, hold| sum.plus(&hold.need));
        account.cap.left_in_pools(&self.used(account).resources.plus(&promised), left)
    }

    /// [`admits`](Self::admits) and [`charge`](Self::charge) in one, for a request that passes no
    /// reservation. Only if `has_seat` then agrees does the charge stay.
    #[inline]
    pub fn charge_if(
        &mut self,
        payer: &Payer,
        (charge, gated): (&Charge, bool),
        ends: Time,
        has_seat: impl FnOnce() -> bool,
    ) -> bool {
        if !self.holds.is_empty() {
            let is_charged = self.admits(payer, (charge, gated), Standing::NONE) && has_seat();
            is_charged.then(|| self.charge(payer, charge, ends));
            return is_charged;
        }
        let charged = payer.accounts.iter().take_while(|account| {
            let used = self.used(account);
            account.cap.admits(used, charge, gated).then(|| used.grow(charge)).is_some()
        });
        let charged = charged.count();
        let stays = charged == payer.accounts.len() && has_seat();
        for account in payer.accounts[..charged].iter().filter(|_| !stays) {
            let used = self.used(account);
            *used = used.refunded(charge);
        }
        stays
    }

    #[inline]
    pub fn charge(&mut self, payer: &Payer, charge: &Charge, ends: Time) {
        for account in &payer.accounts {
            self.used(account).grow(charge);
            if ends < Time::NEVER && self.holds.contains_key(&account.id) {
                let holds = self.holds.get_mut(&account.id).into_iter().flatten();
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
        before: &[Arc<Account>],
        holds: &[(Arc<Account>, QuotaHold)],
    ) -> bool {
        let is_known = |(account, new): &(Arc<Account>, QuotaHold)| {
            self.holds.get(&account.id).into_iter().flatten().any(|old| old == new)
        };
        if before.len() == holds.len() && holds.iter().all(is_known) {
            return false;
        }
        let all = &mut self.holds;
        for account in before {
            if let Entry::Occupied(mut holds) = all.entry(account.id) {
                holds.get_mut().retain(|held| held.hold.ticket != ticket);
                holds.get().is_empty().then(|| holds.remove());
            }
        }
        holds.iter().for_each(|(on, held)| all.entry(on.id).or_default().push(held.clone()));
        true
    }
}

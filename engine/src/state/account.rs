//! Limits and what is charged against them.
//!
//! Only what has a limit has an account, and an account's limit never changes: a reload makes new
//! accounts and moves the apps over. Work that nothing limits touches no shared counter at all.

use std::sync::Arc;

use crate::model::{Name, Quota, Refusal, Resources, Subject};
use crate::sync::{Guard, Swap};

/// Resources, and slots under a cap on running apps.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Charge {
    pub resources: Resources,
    pub slots: u64,
}

impl Charge {
    pub fn of(resources: Resources) -> Self {
        Self { resources, slots: 0 }
    }

    pub fn slot() -> Self {
        Self { resources: Resources::new(), slots: 1 }
    }

    #[inline]
    pub fn plus(&self, other: &Self) -> Self {
        Self { resources: self.resources.plus(&other.resources), slots: self.slots + other.slots }
    }

    #[inline]
    pub fn refunded(&self, held: &Self) -> Self {
        let slots = self.slots.checked_sub(held.slots).expect("an app's slot was refunded twice");
        Self { resources: self.resources.refunded(&held.resources), slots }
    }
}

/// A limit, and whom it is for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cap {
    pub queue: Name,
    pub subject: Option<Subject>,
    pub max: Quota,
    pub max_applications: Option<u64>,
}

impl Cap {
    /// `gated` is whether the slots are for an app that has never run; others are never refused.
    #[inline]
    pub fn admits(&self, used: &Charge, charge: &Charge, gated: bool) -> bool {
        self.max.admits(&used.resources, &charge.resources)
            && !(gated && self.max_applications.is_some_and(|max| used.slots + charge.slots > max))
    }
}

pub(crate) struct Account {
    pub id: u64,
    pub cap: Cap,
    used: Swap<Charge>,
}

impl Account {
    pub fn new(id: u64, cap: Cap) -> Self {
        Self { id, cap, used: Swap::new(Charge::default()) }
    }

    pub fn used<'g>(&'g self, guard: &'g Guard) -> &'g Charge {
        self.used.load(guard)
    }

    pub fn charge(&self, charge: &Charge, gated: bool, guard: &Guard) -> Result<(), Refusal> {
        let bounded = |used: &Charge| match self.cap.admits(used, charge, gated) {
            true => Ok(used.plus(charge)),
            false => Err(Refusal::OverLimit),
        };
        self.used.update(guard, bounded).map(drop)
    }

    /// Records a fact, whatever the limit.
    pub fn force(&self, charge: &Charge, guard: &Guard) {
        self.used.change(guard, |used| used.plus(charge));
    }

    pub fn refund(&self, charge: &Charge, guard: &Guard) {
        self.used.change(guard, |used| used.refunded(charge));
    }
}

/// The accounts that an app is charged to. Apps under the same limits share one.
pub(crate) struct Payer {
    pub id: u64,
    pub accounts: Vec<Arc<Account>>,
    /// The one group whose limits apply.
    pub group: Option<Name>,
}

impl Payer {
    pub fn has(&self, account: &Account) -> bool {
        self.accounts.iter().any(|own| own.id == account.id)
    }

    pub fn caps_applications(&self) -> bool {
        self.accounts.iter().any(|account| account.cap.max_applications.is_some())
    }

    pub fn refund(&self, charge: &Charge, guard: &Guard) {
        self.accounts.iter().for_each(|account| account.refund(charge, guard));
    }
}

//! Limits and what is charged against them.
//!
//! Only what has a limit has an account, and an account's limit never changes: a reload makes new
//! accounts and moves the apps over. Work that nothing limits touches no shared counter at all.

use std::sync::Arc;

use crossbeam_utils::CachePadded;
use rpds::RedBlackTreeMapSync;

use crate::model::{AskRef, Hold, Name, Quota, Refusal, Resources, Subject, Ticket, Time};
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

    #[inline(always)]
    pub fn grow(&mut self, other: &Self) {
        self.resources.grow(&other.resources);
        self.slots += other.slots;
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
    pub is_paused: bool,
}

impl Cap {
    /// Lowers `left` to what this leaves in each pool.
    pub fn left_in_pools(&self, used: &Resources, left: Quota) -> Quota {
        self.max.pooled().fold(left, |left, (name, max)| left.capped(name, max - used.get(name)))
    }
    /// `gated` is whether the slots are for an app that has never run; others are never refused.
    #[inline]
    pub fn admits(&self, used: &Charge, charge: &Charge, gated: bool) -> bool {
        self.max.admits(&used.resources, &charge.resources)
            && !self.is_paused
            && !(gated && self.max_applications.is_some_and(|max| used.slots + charge.slots > max))
    }
}

/// Quota that one reservation is gathering on one account.
#[derive(Clone, PartialEq)]
pub(crate) struct QuotaHold {
    pub hold: Hold,
    /// The id of the holder: an ask's, or a gang's app's.
    pub demand: u64,
    pub holder: AskRef,
}

pub(crate) struct Account {
    pub id: u64,
    pub cap: Cap,
    balance: CachePadded<Swap<Balance>>,
}

#[derive(Default)]
struct Balance {
    used: Charge,
    /// Never empty.
    holds: Option<Arc<RedBlackTreeMapSync<Ticket, QuotaHold>>>,
}

impl Account {
    pub fn new(id: u64, cap: Cap) -> Self {
        Self { id, cap, balance: Swap::new(Balance::default()).into() }
    }

    pub fn used<'g>(&'g self, guard: &'g Guard) -> &'g Charge {
        &self.balance.load(guard).used
    }

    /// Oldest first.
    pub fn holds<'g>(&'g self, guard: &'g Guard) -> impl Iterator<Item = &'g QuotaHold> {
        self.balance.load(guard).holds()
    }

    /// Whether [`charge`](Self::charge) would succeed now.
    pub fn admits(&self, bill: Bill<'_>, guard: &Guard) -> bool {
        self.has_room(self.balance.load(guard), bill)
    }

    pub fn charge(&self, bill: Bill<'_>, guard: &Guard) -> Result<(), Refusal> {
        let bounded = |balance: &Balance| match self.has_room(balance, bill) {
            true => Ok(balance.with(balance.used.plus(bill.charge))),
            false => Err(Refusal::OverLimit),
        };
        self.balance.update(guard, bounded).map(drop)
    }

    /// Records a fact, whatever the limit.
    pub fn force(&self, charge: &Charge, guard: &Guard) {
        self.balance.change(guard, |balance| balance.with(balance.used.plus(charge)));
    }

    pub fn refund(&self, charge: &Charge, guard: &Guard) {
        self.balance.change(guard, |balance| balance.with(balance.used.refunded(charge)));
    }

    /// Sets or ends the hold of one reservation.
    pub fn set_hold(&self, ticket: Ticket, hold: Option<&QuotaHold>, guard: &Guard) {
        self.balance.change(guard, |balance| {
            let holds = balance.holds.as_deref().cloned().unwrap_or_default();
            let holds = match hold {
                Some(hold) => holds.insert(ticket, hold.clone()),
                None => holds.remove(&ticket),
            };
            let holds = (!holds.is_empty()).then(|| Arc::new(holds));
            Balance { used: balance.used.clone(), holds }
        });
    }

    fn has_room(&self, balance: &Balance, Bill { charge, gated, behind_holds }: Bill<'_>) -> bool {
        self.cap.admits(&balance.used, charge, gated)
            && behind_holds.is_none_or(|(demand, ends)| {
                let older = balance.holds().take_while(|held| held.demand != demand);
                let older = older.map(|held| &held.hold).filter(|hold| !hold.lends_until(ends));
                leaves_room_for(older, self, &balance.used, charge)
            })
    }
}

impl Balance {
    fn with(&self, used: Charge) -> Self {
        Self { used, holds: self.holds.clone() }
    }

    fn holds(&self) -> impl Iterator<Item = &QuotaHold> {
        self.holds.iter().flat_map(|holds| holds.values())
    }
}

/// What one commit wants of one account.
#[derive(Clone, Copy)]
pub(crate) struct Bill<'a> {
    pub charge: &'a Charge,
    /// Whether the slots are for an app that has never run.
    pub gated: bool,
    /// The demand that must leave reserved quota to older holders, and when its estimate ends. A
    /// round has weighed the holds itself, and knows which of them yield.
    pub behind_holds: Option<(u64, Time)>,
}

/// Whether the holders will still find what they need after `charge`.
pub(crate) fn leaves_room_for<'a>(
    holds: impl Iterator<Item = &'a Hold>,
    account: &Account,
    used: &Charge,
    charge: &Charge,
) -> bool {
    let each = holds.map(|hold| (hold.need.clone(), hold.leaving.clone()));
    let all = each.reduce(|(need, leaving), other| (need.plus(&other.0), leaving.min(&other.1)));
    all.is_none_or(|(need, leaving)| {
        account.cap.max.admits(&used.resources.beyond(&leaving).plus(&need), &charge.resources)
    })
}

/// The accounts that an app is charged to. Apps under the same limits share one.
pub(crate) struct Payer {
    pub id: u64,
    pub accounts: Vec<Arc<Account>>,
    /// The one group whose limits apply.
    pub group: Option<Name>,
    /// One of its limits is for a pool, so the node decides whether it holds.
    pub is_pooled: bool,
}

impl Payer {
    pub fn has(&self, account: &Account) -> bool {
        self.accounts.iter().any(|own| own.id == account.id)
    }

    pub fn is_paused(&self) -> bool {
        self.accounts.iter().any(|account| account.cap.is_paused)
    }

    pub fn caps_applications(&self) -> bool {
        self.accounts.iter().any(|account| account.cap.max_applications.is_some())
    }

    pub fn refund(&self, charge: &Charge, guard: &Guard) {
        self.accounts.iter().for_each(|account| account.refund(charge, guard));
    }
}

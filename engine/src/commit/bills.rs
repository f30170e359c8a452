//! What a commit costs, summed by node, by app and by account, so that each record is swapped once.

use std::sync::Arc;

use smallvec::SmallVec;

use super::claim::Claim;
use crate::model::{Pools, Resources};
use crate::state::{Account, Ask, Charge, Payer};
use crate::sync::Guard;

/// Claims, each with the id of its node or its app, sorted by that.
pub(super) struct Grouped<'c, 'p>(SmallVec<[(u64, &'c Claim<'p>); 2]>);

/// The claims that have one node, or one app, in common.
pub(super) type Part<'c, 'p> = [(u64, &'c Claim<'p>)];

impl<'c, 'p> Grouped<'c, 'p> {
    pub fn by(claims: &'c [Claim<'p>], id: impl Fn(&Claim<'_>) -> u64) -> Self {
        let mut grouped = SmallVec::from_iter(claims.iter().map(|claim| (id(claim), claim)));
        // Stable, since which GPU a fraction gets depends on those before it.
        grouped.sort_by_key(|(id, _)| *id);
        Self(grouped)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part<'c, 'p>> {
        self.0.chunk_by(|a, b| a.0 == b.0)
    }
}

/// One app's part in a commit.
pub(super) struct AppBill<'p> {
    pub ask: &'p Ask,
    /// The generation that the plan saw.
    pub generation: u64,
    pub payer: &'p Arc<Payer>,
    pub charge: Charge,
    pub gated: bool,
}

/// One account's part in a commit.
pub(super) struct AccountBill<'p> {
    pub account: &'p Account,
    pub charge: Charge,
    pub gated: bool,
}

/// Each commit for an app that has no slot charges one of its own, so that none depends on another
/// that may yet be undone. So does each commit of placeholders, because those do not keep their app
/// from going idle and giving up the slot that it has.
pub(super) fn by_app<'p>(claims: &[Claim<'p>], guard: &'p Guard) -> SmallVec<[AppBill<'p>; 1]> {
    let bill = |part: &Part<'_, 'p>| {
        let placement = part[0].1.placement;
        let (ask, generation) = (&placement.ask, placement.seen.app);
        let (record, mut resources) = (ask.app.record.load(guard), Resources::new());
        part.iter().for_each(|(_, claim)| resources.grow(&claim.shape.request));
        if part.iter().any(|(_, claim)| !claim.pools.is_empty()) {
            add_pooled(&mut resources, part);
        }
        let slots = (!record.has_slot || ask.is_placeholder()).into();
        let charge = Charge { resources, slots };
        AppBill { ask, generation, payer: &record.payer, charge, gated: !record.admitted }
    };
    Grouped::by(claims, |claim| claim.placement.ask.app.id).parts().map(bill).collect()
}

/// Names are slow to add up, so the requests in the same pools are summed first.
fn add_pooled(charge: &mut Resources, part: &Part<'_, '_>) {
    let mut sums = SmallVec::<[(&Pools, Resources); 4]>::new();
    for (_, Claim { pools, shape, .. }) in part {
        match sums.iter_mut().find(|(known, _)| known.is_same(pools)) {
            Some((_, sum)) => sum.grow(&shape.request),
            None => sums.push((pools, shape.request.clone())),
        }
    }
    sums.iter().for_each(|(pools, sum)| pools.add_to(charge, sum));
}

/// In the order of the accounts' ids.
pub(super) fn by_account<'p>(bills: &[AppBill<'p>]) -> SmallVec<[AccountBill<'p>; 4]> {
    let mut parts: SmallVec<[(&Account, &AppBill); 4]> = (bills.iter())
        .flat_map(|bill| bill.payer.accounts.iter().map(move |account| (&**account, bill)))
        .collect();
    parts.sort_unstable_by_key(|(account, _)| account.id);
    let sum = |parts: &[(&'p Account, &AppBill)]| AccountBill {
        account: parts[0].0,
        charge: parts.iter().fold(Charge::default(), |sum, (_, bill)| sum.plus(&bill.charge)),
        gated: parts.iter().any(|(_, bill)| bill.gated),
    };
    parts.chunk_by(|(a, _), (b, _)| a.id == b.id).map(sum).collect()
}

impl AppBill<'_> {
    /// Whether it takes a slot that a cap counts and could not have refused.
    pub fn forces_a_slot(&self) -> bool {
        self.charge.slots > 0 && !self.gated && self.payer.caps_applications()
    }
}

//! What pools add to a round: where a demand has quota, and whose charge must follow its node.

use std::sync::Arc;

use super::Planner;
use crate::demand::Demand;
use crate::limits::{Ledger, Standing};
use crate::model::{Allowance, Quota, Resources, unpooled};
use crate::order::{AppKey, Order};
use crate::reserving::Purpose;
use crate::state::{Ask, Mark, Node};
use crate::sync::Guard;

impl Planner {
    /// What a demand must have quota for, whichever nodes it gets.
    pub(super) fn least_charge(&self, app: AppKey, demand: &Demand) -> Resources {
        match self.order.apps[app].payer.is_pooled {
            true => self.waiting.pools.least_charge(&self.nodes.index, demand),
            false => demand.total().clone(),
        }
    }

    /// What a preemptor will be charged in the pools where its victims make room.
    pub(super) fn planned_charge(&self, app: AppKey, demand: &Demand) -> Option<&Resources> {
        let own =
            self.reservations.get(demand.id()).filter(|_| self.order.apps[app].payer.is_pooled)?;
        (own.purpose == Purpose::Preempting && own.planned.is_some()).then_some(&own.need)
    }

    /// What is only planned has no pools yet, so it is committed before an allowance is read.
    pub(super) fn settle_pools(&mut self, app: AppKey) {
        if self.order.apps[app].payer.is_pooled {
            self.flush();
            self.ledger.forget();
        }
    }

    /// Charges a running ask in the pools that its node is in now.
    pub(super) fn follow_pools(&self, ask: &Ask, guard: &Guard) {
        let seat = ask.seat.load(guard).filter(|_| ask.word.load().is_running());
        if seat.is_some_and(|seat| {
            !seat.pools.is_same(&seat.node.spec(seat.node.record.load(guard)).pools)
        }) {
            self.shared.act(|op| {
                op.repool(ask);
                // Quota in a pool has come free where no room has.
                op.mark(Mark::Wake);
            });
        }
    }

    pub(super) fn follow_pools_on(&self, node: &Arc<Node>, guard: &Guard) {
        Vec::from_iter(node.running(guard))
            .into_iter()
            .rev()
            .for_each(|ask| self.follow_pools(ask, guard));
    }
}

/// Whether pools have no say in the choice of nodes for a request.
#[inline]
pub(super) fn is_free_to_roam(
    (order, ledger): (&Order, &mut Ledger),
    app: AppKey,
    request: &Resources,
) -> bool {
    ledger.admits_anywhere(&order.apps[app].payer, request)
        && order.guaranteed_in_pools(app).is_none_or(|left| {
            left.iter().all(|(name, left)| left == 0 || request.get(unpooled(name)) == 0)
        })
}

/// `None` if no pool's limit or guarantee bears on the app.
pub(super) fn allowance(
    (order, ledger): (&Order, &mut Ledger),
    app: AppKey,
    standing: Standing<'_>,
) -> Option<Allowance> {
    let (payer, guaranteed) =
        (&order.apps[app].payer, order.guaranteed_in_pools(app).unwrap_or_default());
    (payer.is_pooled || !guaranteed.is_empty()).then(|| {
        let left = payer
            .accounts
            .iter()
            .fold(Quota::new(), |left, account| ledger.left_in_pools(account, standing, left));
        Allowance { left, guaranteed }
    })
}

//! How asks enter an app.

use std::iter::once;
use std::sync::Arc;

use super::{Generations, Operation, Placement};
use crate::model::{Devices, Refusal, ReleaseReason, Time};
use crate::state::{App, Arrival, Ask, Asks, Charge, Events, Mark, Node, Phase};

impl Operation<'_> {
    /// Adds new asks to their app, unless it is stopping. They stay claimed by the caller, who
    /// passes each to [`open`](Self::open) or [`open_bound`](Self::open_bound).
    pub fn join(&mut self, app: &App, asks: &Asks) -> Result<(), Refusal> {
        app.join(asks, self.guard)?;
        self.announce_events(Events::Added(asks.clone()));
        Ok(())
    }

    /// Makes new asks pending.
    pub fn open(&mut self, asks: Asks) {
        let Some((_, first)) = asks.first() else { return };
        let is_run = asks.len() > 1
            && asks.records().all(|ask| {
                ask.is_plain() && (ask.priority, ask.created) == (first.priority, first.created)
            });

        for (position, ask) in asks.positions() {
            if let Err(reason) = ask.word.settle(Phase::Pending) {
                self.withdraw(&asks.at(position), reason);
            }
        }
        self.mark(if is_run { Mark::Run(asks) } else { Mark::Asks(asks) });
    }

    /// Records that a new ask already runs on a node. If that node is stopping, the ask ends.
    pub fn open_bound(
        &mut self,
        ask: &Ask,
        on: (&Arc<Node>, Devices),
        since: Time,
    ) -> Result<(), Refusal> {
        self.bind_claimed(ask, 0, on, since)
            .inspect_err(|_| self.withdraw(ask, ReleaseReason::NodeRemoved))
    }

    /// Records that a waiting ask already runs on a node.
    pub fn bind(&mut self, ask: &Ask, on: (&Arc<Node>, Devices)) -> Result<(), Refusal> {
        let attempt = self.claim_waiting(ask).ok_or(Refusal::AskTaken)?;
        self.bind_claimed(ask, attempt, on, self.now).inspect_err(|_| self.settle_pending(ask))
    }

    fn bind_claimed(
        &mut self,
        ask: &Ask,
        attempt: u64,
        (node, devices): (&Arc<Node>, Devices),
        since: Time,
    ) -> Result<(), Refusal> {
        let (shape, seen) = (ask.shape(self.guard), Generations::UNKNOWN);
        let placement =
            Placement { ask: ask.clone(), shape: shape.id, node: Arc::clone(node), seen };
        let claim = self.claimed(&placement, attempt, ask.ends(self.now));
        claim.devices.replace(devices);
        node.admit(once(claim.holder()), self.guard, |record| {
            let mut next = record.pinned(1)?;
            claim.add_to(&mut next.room);
            Ok(next)
        })?;
        self.force_app(
            &ask.app,
            &Charge { resources: claim.pools.charge(&shape.request), slots: 1 },
        );
        self.announce_revision(vec![claim.allocated(None, Some(since))]);
        self.keep_slot(ask);
        self.seat(&claim, Arrival::Recovered, since);
        self.mark_placements([&placement]);
        Ok(())
    }
}

//! How asks enter an app.

use std::sync::Arc;

use super::place::Claim;
use super::{Operation, Placement};
use crate::model::{AskRef, EventKind, Refusal, Ticket};
use crate::state::{App, Arrival, Ask, Charge, Mark, Node};

impl Operation<'_> {
    /// Adds new asks to their app, unless it is stopping. They stay claimed by the caller, who
    /// passes each to [`open`](Self::open) or [`open_bound`](Self::open_bound).
    ///
    /// Joining and the stopping flag are in one record, so a sweep either finds an ask or bars it.
    pub fn join(&mut self, app: &App, asks: &[Arc<Ask>]) -> Result<(), Refusal> {
        app.record.update(self.guard, |record| record.joined_by(asks))?;
        let added = |ask: &Arc<Ask>| {
            let AskRef { app, ask: name } = ask.reference();
            let request = ask.shape(self.guard).request.clone();
            let (priority, task_group) = (ask.priority, ask.group_name());
            EventKind::AskAdded { app, ask: name, request, priority, task_group }
        };
        let mut events = smallvec::SmallVec::with_capacity(asks.len());
        events.extend(asks.iter().filter(|ask| !ask.is_placeholder()).map(added));
        self.announce_all(events);
        Ok(())
    }

    /// Makes a new ask pending.
    pub fn open(&mut self, ask: &Arc<Ask>) {
        self.settle_pending(ask);
    }

    /// Records that a new ask already runs on a node. If that node is stopping, the ask ends.
    pub fn open_bound(&mut self, ask: &Arc<Ask>, node: &Arc<Node>) -> Result<(), Refusal> {
        self.bind_claimed(ask, 0, node)
            .inspect_err(|_| self.withdraw(ask, crate::model::ReleaseReason::NodeRemoved))
    }

    /// Records that a waiting ask already runs on a node.
    pub fn bind(&mut self, ask: &Arc<Ask>, node: &Arc<Node>) -> Result<(), Refusal> {
        let attempt = self.claim_waiting(ask).ok_or(Refusal::AskTaken)?;
        self.bind_claimed(ask, attempt, node).inspect_err(|_| self.settle_pending(ask))
    }

    fn bind_claimed(
        &mut self,
        ask: &Arc<Ask>,
        attempt: u64,
        node: &Arc<Node>,
    ) -> Result<(), Refusal> {
        let shape = ask.shape(self.guard);
        let mut placement = Placement {
            ask: Arc::clone(ask),
            shape: shape.id,
            node: Arc::clone(node),
            device: None,
            ends: ask.ends(self.now),
            ticket: Ticket::MAX,
        };
        node.record.update(self.guard, |record| {
            let mut next = record.pinned(1)?;
            placement.device = record.room.device_for_fact(&record.spec, shape);
            let claim = Claim { placement: &placement, shape, attempt };
            next.room.add(claim.want().load(placement.device));
            next.holders.push(claim.holder());
            Ok(next)
        })?;
        self.force_app(&ask.app, &Charge { resources: shape.request.clone(), slots: 1 });
        let claim = Claim { placement: &placement, shape, attempt };
        self.announce_revision([claim.allocated(None, true)].into());
        self.keep_slot(ask);
        self.seat(&claim, Arrival::Recovered);
        self.mark(Mark::Ask(Arc::clone(ask)));
        self.mark(Mark::Node(Arc::clone(node)));
        Ok(())
    }
}

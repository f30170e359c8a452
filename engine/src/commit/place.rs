//! Commits placements, all or none.
//!
//! 1. Claim each ask.
//! 2. Charge each account, by bounded compare-and-swap.
//! 3. Swap each node's record: not stopping, still fits, generation + 1, holders added.
//! 4. Swap each app's record: not stopping, generation + 1.
//! 5. Link the events into the log. This decides the commit.
//! 6. Let go of each ask, and release those that were ended meanwhile.
//!
//! A failure before 5 undoes the earlier steps. Accounts and nodes are each taken once, in the order
//! of their ids, so of two gangs that want the same room one gets all of it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Operation;
use crate::model::{
    EventKind, Refusal, Resources, Shape, ShapeId, Ticket, Time, Want, fit, still_fits,
};
use crate::state::{Account, Arrival, Ask, Batch, Charge, Holder, Mark, Node, Payer, Phase, Seat};

/// One ask on one node, as planned from a snapshot.
#[derive(Clone)]
pub(crate) struct Placement {
    pub ask: Arc<Ask>,
    /// The shape that was planned for. A resize since then voids the plan.
    pub shape: ShapeId,
    pub node: Arc<Node>,
    pub device: Option<u16>,
    /// When its estimate ends.
    pub ends: Time,
    /// Its reservation's ticket, which outranks the younger ones on the node.
    pub ticket: Ticket,
}

/// What the placements of one commit have to do with each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Together {
    /// They are a gang, and the log says so.
    AsGang,
    /// Nothing. Sharing a commit only saves work.
    ForSpeed,
}

/// A placement whose ask this thread has claimed.
pub(super) struct Claim<'p> {
    pub placement: &'p Placement,
    pub shape: &'p Shape,
    pub attempt: u64,
}

/// One app's part in a commit.
struct Bill<'p> {
    ask: &'p Arc<Ask>,
    payer: &'p Arc<Payer>,
    charge: Charge,
    gated: bool,
}

/// One account's part in a commit.
struct Entry<'p> {
    account: &'p Account,
    charge: Charge,
    gated: bool,
}

/// How far each step has come, which is what there is to undo.
#[derive(Default)]
struct Progress {
    accounts: usize,
    nodes: usize,
    apps: usize,
}

type ByNode<'c, 'p> = SmallVec<[&'c Claim<'p>; 4]>;

impl<'a> Operation<'a> {
    pub fn place(&mut self, placements: &[Placement], together: Together) -> Result<(), Refusal> {
        if self.journals.is_backlogged(self.guard) {
            self.mark_placements(placements);
            return Err(Refusal::Backlogged);
        }
        let revision = self.journals.log.totals(self.guard).revision;
        let mut claims = SmallVec::<[Claim; 1]>::with_capacity(placements.len());
        claims.extend(placements.iter().map_while(|placement| self.claim(placement)));
        let outcome = match claims.len() == placements.len() {
            true => self.charge_and_announce(&claims, together, revision),
            false => Err(Refusal::AskTaken),
        };
        for claim in &claims {
            match outcome {
                Ok(()) => self.seat(claim, Arrival::Scheduled),
                Err(_) => self.settle_pending(&claim.placement.ask),
            }
        }
        outcome.inspect_err(|_| self.mark_placements(placements))
    }

    /// The round knows only of its own successes. A refusal concerns it too: what was charged and
    /// refunded may have made other asks look unfit meanwhile.
    pub fn mark_placements(&mut self, placements: &[Placement]) {
        for placement in placements {
            self.mark(Mark::Ask(Arc::clone(&placement.ask)));
            self.mark(Mark::Node(Arc::clone(&placement.node)));
        }
    }

    /// Step 1. A reserved ask gives up its reservation first.
    pub(super) fn claim<'p>(&mut self, placement: &'p Placement) -> Option<Claim<'p>>
    where
        'a: 'p,
    {
        let ask = &placement.ask;
        let attempt = self.claim_waiting(ask)?;
        let shape = ask.shape(self.guard);
        if shape.id != placement.shape {
            self.settle_pending(ask);
            return None;
        }
        Some(Claim { placement, shape, attempt })
    }

    /// Steps 2 to 5.
    fn charge_and_announce(
        &mut self,
        claims: &[Claim<'_>],
        together: Together,
        revision: u64,
    ) -> Result<(), Refusal> {
        let bills = self.bills(claims);
        let entries = entries(&bills);
        let mut by_node: ByNode = claims.iter().collect();
        by_node.sort_by_key(|claim| claim.placement.node.id);
        let nodes = || by_node.chunk_by(|a, b| Arc::ptr_eq(&a.placement.node, &b.placement.node));

        let mut done = Progress::default();
        let outcome = (|| {
            for entry in &entries {
                entry.account.charge(&entry.charge, entry.gated, self.guard)?;
                done.accounts += 1;
            }
            for claims in nodes() {
                self.charge_node(claims)?;
                done.nodes += 1;
            }
            for bill in &bills {
                self.charge_app(bill)?;
                done.apps += 1;
            }
            self.announce_placements(claims, &bills, together, revision)
        })();

        if outcome.is_ok() {
            bills.iter().filter(|bill| bill.charge.slots > 0).for_each(|b| self.keep_slot(b.ask));
            return Ok(());
        }
        nodes().take(done.nodes).for_each(|claims| self.refund_claims(claims));
        // A reload may have moved an app that step 4 has billed, so its record says whom to refund.
        let (billed, unbilled) = bills.split_at(done.apps);
        billed.iter().for_each(|bill| self.refund_app(&bill.ask.app, &bill.charge));
        for bill in unbilled {
            let charged = entries[..done.accounts].iter().filter(|e| bill.payer.has(e.account));
            charged.for_each(|entry| entry.account.refund(&bill.charge, self.guard));
        }
        outcome
    }

    /// Sums the claims by app. Each commit for an app that has no slot charges one of its own, so
    /// that none depends on another that may yet be undone. So does each commit of placeholders,
    /// because those do not keep their app from going idle and giving up the slot that it has.
    fn bills<'p>(&self, claims: &[Claim<'p>]) -> SmallVec<[Bill<'p>; 1]>
    where
        'a: 'p,
    {
        let mut by_app: ByNode = claims.iter().collect();
        by_app.sort_unstable_by_key(|claim| claim.placement.ask.app.id);
        let bill = |claims: &[&Claim<'p>]| {
            let ask = &claims[0].placement.ask;
            let record = ask.app.record.load(self.guard);
            let resources =
                claims.iter().fold(Resources::new(), |sum, c| sum.plus(&c.shape.request));
            let slots = (!record.has_slot || ask.is_placeholder()).into();
            let charge = Charge { resources, slots };
            Bill { ask, payer: &record.payer, charge, gated: !record.admitted }
        };
        let same_app =
            |a: &&Claim, b: &&Claim| Arc::ptr_eq(&a.placement.ask.app, &b.placement.ask.app);
        by_app.chunk_by(same_app).map(bill).collect()
    }

    /// Step 3. If the generation has moved, the fit is checked again rather than refused.
    pub(super) fn charge_node(&self, claims: &[&Claim<'_>]) -> Result<(), Refusal> {
        let charged = claims[0].placement.node.record.update(self.guard, |record| {
            let mut next = record.pinned(claims.len())?;
            for claim in claims {
                let want = claim.want();
                fit(&next.spec, &next.room, want).map_err(|_| Refusal::NoFit)?;
                next.room.add(want.load(want.device));
                next.holders.push(claim.holder());
            }
            Ok(next)
        });
        charged.map(drop)
    }

    /// Undoes step 3.
    pub(super) fn refund_claims(&mut self, claims: &[&Claim<'_>]) {
        self.unpin(&claims[0].placement.node, claims.len(), |room| {
            claims.iter().for_each(|claim| room.remove(claim.want().load(claim.placement.device)));
        });
    }

    /// Step 4.
    fn charge_app(&self, bill: &Bill<'_>) -> Result<(), Refusal> {
        let charged = bill.ask.app.record.update(self.guard, |record| {
            let mut next = record.next()?;
            if !Arc::ptr_eq(&record.payer, bill.payer) {
                return Err(Refusal::AppChanged);
            }
            next.charged = record.charged.plus(&bill.charge);
            Ok(next)
        });
        charged.map(drop)
    }

    /// Step 5.
    fn announce_placements(
        &self,
        claims: &[Claim<'_>],
        bills: &[Bill<'_>],
        together: Together,
        revision: u64,
    ) -> Result<(), Refusal> {
        // Not needed for safety: it spares the driver a start that a release follows at once.
        if claims.iter().any(|claim| claim.placement.ask.word.load().fate.is_some()) {
            return Err(Refusal::AskTaken);
        }
        let events = claims.iter().map(|claim| claim.allocated(None, false)).collect();
        let batch = Batch { whole: together == Together::AsGang, ..self.batch(events) };
        self.link_commit(batch, revision, bills.iter().any(Bill::forces_a_slot), || {
            claims.iter().try_for_each(|claim| self.recheck_node(claim))?;
            bills.iter().try_for_each(|bill| self.recheck_app(bill))
        })
    }

    pub(super) fn recheck_node(&self, claim: &Claim<'_>) -> Result<(), Refusal> {
        let record = claim.placement.node.record.load(self.guard);
        let fits = still_fits(&record.spec, &record.room, claim.shape, claim.placement.device);
        if fits { Ok(()) } else { Err(Refusal::NoFit) }
    }

    fn recheck_app(&self, bill: &Bill<'_>) -> Result<(), Refusal> {
        let record = bill.ask.app.record.load(self.guard);
        if record.stopping.is_some() {
            return Err(Refusal::AppStopping);
        }
        let within_limits = record.payer.accounts.iter().all(|account| {
            // Less than the bill is there if a reload has just moved the app on again.
            let used = account.used(self.guard);
            let resources = used.resources.beyond(&bill.charge.resources);
            let others = Charge { resources, slots: used.slots.saturating_sub(bill.charge.slots) };
            account.cap.admits(&others, &bill.charge, bill.gated)
        });
        if within_limits { Ok(()) } else { Err(Refusal::OverLimit) }
    }

    /// The slot that a commit charged becomes the app's own, unless another commit was first. The
    /// new generation keeps it from being given up for an idleness that came before the commit.
    pub(super) fn keep_slot(&mut self, ask: &Ask) {
        let (before, _) = ask.app.record.change(self.guard, |record| {
            let mut next = record.clone();
            (next.has_slot, next.admitted) = (true, true);
            next.generation += 1;
            next.charged.slots -= u64::from(record.has_slot);
            next
        });
        if before.has_slot {
            before.payer.refund(&Charge::slot(), self.guard);
        }
        self.mark(Mark::App(Arc::clone(&ask.app)));
    }

    /// Step 6.
    pub(super) fn seat(&mut self, claim: &Claim<'_>, arrival: Arrival) {
        let Placement { ask, node, device, ends, .. } = claim.placement;
        let (node, since, ticket) = (Arc::clone(node), self.now, Ticket::MAX);
        let seat = Seat { node, device: *device, since, ends: *ends, ticket, arrival };
        ask.seat.replace(Some(seat), self.guard);
        if let Err(reason) = ask.word.settle(Phase::Placed) {
            self.release(ask, reason);
        }
    }
}

/// Sums the bills by account, in the order of the accounts' ids.
fn entries<'p>(bills: &[Bill<'p>]) -> SmallVec<[Entry<'p>; 4]> {
    let mut parts: SmallVec<[(&Account, &Bill); 4]> = (bills.iter())
        .flat_map(|bill| bill.payer.accounts.iter().map(move |account| (&**account, bill)))
        .collect();
    parts.sort_unstable_by_key(|(account, _)| account.id);
    let entry = |parts: &[(&'p Account, &Bill)]| Entry {
        account: parts[0].0,
        charge: parts.iter().fold(Charge::default(), |sum, (_, bill)| sum.plus(&bill.charge)),
        gated: parts.iter().any(|(_, bill)| bill.gated),
    };
    parts.chunk_by(|(a, _), (b, _)| a.id == b.id).map(entry).collect()
}

impl Bill<'_> {
    /// Whether it takes a slot that a cap counts and could not have refused.
    fn forces_a_slot(&self) -> bool {
        self.charge.slots > 0 && !self.gated && self.payer.caps_applications()
    }
}

impl Claim<'_> {
    pub fn want(&self) -> Want<'_> {
        let Placement { device, ends, ticket, .. } = *self.placement;
        Want { device, ends, ticket, ..Want::plain(self.shape) }
    }

    pub fn holder(&self) -> Holder {
        Holder { ask: Arc::clone(&self.placement.ask), attempt: self.attempt }
    }

    pub fn allocated(&self, replaces: Option<&Ask>, recovered: bool) -> EventKind {
        let Placement { ask, node, device, .. } = self.placement;
        EventKind::Allocated {
            app: ask.app.spec.id.clone(),
            ask: ask.name.clone(),
            node: node.name.clone(),
            request: self.shape.request.clone(),
            placeholder: ask.is_placeholder(),
            task_group: if ask.is_placeholder() { ask.group_name() } else { None },
            replaces: replaces.map(|placeholder| placeholder.name.clone()),
            devices: Vec::from_iter(*device),
            recovered,
        }
    }
}

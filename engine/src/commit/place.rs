//! Commits placements, all or none.
//!
//! 1. Claim each ask.
//! 2. Charge each account, by bounded compare-and-swap, also in the pools of each ask's node.
//! 3. Swap each node's record: not stopping, unchanged or still fitting, generation + 1.
//! 4. Swap each app's record: not stopping, unchanged or still whole, generation + 1.
//! 5. Link the events into the log. This decides the commit.
//! 6. Let go of each ask, and release those that were ended meanwhile.
//!
//! A failure before 5 undoes the earlier steps. Accounts and nodes are each taken once, in the order
//! of their ids, so of two gangs that want the same room one gets all of it.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::Operation;
use super::bills::{self, AccountBill, AppBill, Grouped, Part};
use super::claim::Claim;
use crate::model::{Refusal, ShapeId, Ticket, Time, fit, has_room, still_fits};
use crate::state::{
    Arrival, Ask, AskRecord, Bill, Charge, Events, Mark, Node, NodeRecord, Unshown,
};
use crate::sync::{LOOK_AHEAD, prefetch};

/// One ask on one node, as planned on a snapshot.
#[derive(Clone)]
pub(crate) struct Placement {
    pub ask: Ask,
    /// The shape that was planned for. A resize since then voids the plan.
    pub shape: ShapeId,
    pub node: Arc<Node>,
    pub seen: Generations,
}

/// Those of the records that a plan was made on. Where one has moved, the commit checks again.
#[derive(Clone, Copy)]
pub(crate) struct Generations {
    pub node: u64,
    pub app: u64,
}

impl Generations {
    /// No record has these, so everything is checked.
    pub const UNKNOWN: Self = Self { node: 0, app: u64::MAX };
}

/// What the placements of one commit have to do with each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Together {
    /// They are a gang, and the log says so. It should run for this long.
    AsGang(Option<Duration>),
    /// Nothing. Sharing a commit only saves work.
    ForSpeed,
}

impl Together {
    #[inline]
    pub(super) fn ends(self, ask: &AskRecord, now: Time) -> Time {
        match self {
            Self::AsGang(estimate) => estimate.map_or(Time::NEVER, |estimate| now + estimate),
            Self::ForSpeed => ask.ends(now),
        }
    }
}

/// What holds for a whole commit.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub together: Together,
    /// For another planner than the round: the demand, and when its estimate ends.
    pub behind_holds: Option<(u64, Time)>,
    /// For such a planner's gang: the id under which snapshots leave it out for now.
    pub unshown_as: Option<u64>,
}

impl Terms {
    pub const ROUND: Self =
        Self { together: Together::ForSpeed, behind_holds: None, unshown_as: None };

    pub fn bill<'b>(&self, of: &'b AccountBill<'_>) -> Bill<'b> {
        Bill { charge: &of.charge, gated: of.gated, behind_holds: self.behind_holds }
    }

    /// The ticket that all the claims stand on: a gang's members share that of any one.
    pub fn ticket(&self, claims: &[Claim<'_>]) -> Ticket {
        let shared = claims.iter().take_while(|_| self.together != Together::ForSpeed);
        shared.map(Claim::ticket).min().unwrap_or(Ticket::MAX)
    }
}

/// How far each step has come, which is what there is to undo.
#[derive(Default)]
struct Progress {
    accounts: usize,
    nodes: usize,
    apps: usize,
}

impl Operation<'_> {
    /// Commits what a round has planned. It knows of its own successes, so only a refusal posts
    /// marks: what was charged and refunded may have made other asks look unfit meanwhile.
    pub fn place(&mut self, placements: &[Placement], together: Together) -> Result<(), Refusal> {
        let outcome = match self.journals.is_backlogged(self.guard) {
            true => Err(Refusal::Backlogged),
            false => self.place_on(placements, Terms { together, ..Terms::ROUND }),
        };
        outcome.inspect_err(|_| self.mark_placements(placements))
    }

    pub fn mark_placements<'p>(&mut self, placements: impl IntoIterator<Item = &'p Placement>) {
        for placement in placements {
            self.mark_ask(&placement.ask);
            self.mark_node(&placement.node);
        }
    }

    pub(super) fn place_on(&mut self, all: &[Placement], terms: Terms) -> Result<(), Refusal> {
        let (revision, now) = (self.journals.log.totals(self.guard).revision, self.now);
        let mut claims = SmallVec::<[Claim; 1]>::with_capacity(all.len());
        claims.extend(all.iter().enumerate().map_while(|(at, placement)| {
            if let Some(Placement { ask, node, .. }) = all.get(at + LOOK_AHEAD) {
                prefetch(&**ask);
                prefetch(&**node);
            }
            self.claim(placement, terms.together.ends(&placement.ask, now))
        }));
        let outcome = match claims.len() == all.len() {
            true => self.charge_and_announce(&claims, terms, revision),
            false => Err(Refusal::AskTaken),
        };
        for claim in &claims {
            match outcome {
                Ok(()) => self.seat(claim, Arrival::Scheduled, now),
                Err(_) => self.give_back(claim),
            }
        }
        outcome
    }

    /// Steps 2 to 5.
    fn charge_and_announce(
        &mut self,
        claims: &[Claim<'_>],
        terms: Terms,
        revision: u64,
    ) -> Result<(), Refusal> {
        let apps = bills::by_app(claims, self.guard);
        let accounts = bills::by_account(&apps);
        let (nodes, ticket) = (Grouped::by(claims, |claim| claim.node().id), terms.ticket(claims));

        let mut done = Progress::default();
        let outcome = (|| {
            for bill in &accounts {
                bill.account.charge(terms.bill(bill), self.guard)?;
                done.accounts += 1;
            }
            let mut ahead = nodes.parts().skip(LOOK_AHEAD);
            for part in nodes.parts() {
                ahead.next().inspect(|later| later[0].1.node().record.prefetch());
                self.charge_node(part, ticket, terms.unshown_as)?;
                done.nodes += 1;
            }
            for bill in &apps {
                self.charge_app(bill, terms.together)?;
                done.apps += 1;
            }
            self.announce_placements(claims, &apps, terms.together, revision)
        })();

        if outcome.is_ok() {
            apps.iter().filter(|bill| bill.charge.slots > 0).for_each(|b| self.keep_slot(b.ask));
            // A round plans a charge before it knows the pools.
            for bill in apps.iter().filter(|_| self.journals.has_pools.get()) {
                self.mark(Mark::App(Arc::clone(&bill.ask.app)));
            }
            return Ok(());
        }
        nodes.parts().take(done.nodes).for_each(|part| self.refund_node(part));
        // A reload may have moved an app that step 4 has billed, so its record says whom to refund.
        let (billed, unbilled) = apps.split_at(done.apps);
        billed.iter().for_each(|bill| self.refund_app(&bill.ask.app, &bill.charge));
        for bill in unbilled {
            let charged = accounts[..done.accounts].iter().filter(|it| bill.payer.has(it.account));
            charged.for_each(|it| it.account.refund(&bill.charge, self.guard));
        }
        outcome
    }

    /// Step 3.
    #[inline]
    pub(super) fn charge_node(
        &self,
        part: &Part<'_, '_>,
        ticket: Ticket,
        unshown_as: Option<u64>,
    ) -> Result<(), Refusal> {
        part[0].1.node().admit(part.iter().map(|(_, claim)| claim.holder()), self.guard, |record| {
            let mut next = with_room_taken(record, part, ticket)?;
            for ((_, claim), commit) in part.iter().zip(unshown_as.into_iter().cycle()) {
                let (ask, request) = (claim.placement.ask.id, claim.shape.request.clone());
                Arc::make_mut(next.unshown.get_or_insert_default()).push(Unshown {
                    commit,
                    ask,
                    request,
                });
            }
            Ok(next)
        })
    }

    /// Undoes step 3.
    pub(super) fn refund_node(&mut self, part: &Part<'_, '_>) {
        self.unpin(part[0].1.node(), part.len(), |record| {
            for (_, claim) in part {
                claim.with_load(|load| record.vacate(claim.placement.ask.id, load));
            }
        });
    }

    /// Step 4.
    fn charge_app(&self, bill: &AppBill<'_>, together: Together) -> Result<(), Refusal> {
        let charged = bill.ask.app.record.update(self.guard, |record| {
            let mut next = record.next()?;
            if !Arc::ptr_eq(&record.payer, bill.payer) {
                return Err(Refusal::AppChanged);
            }
            // This commit has claimed its own placeholders, so one that waits was left out.
            let is_left_out =
                |ask: &AskRecord| ask.is_placeholder() && ask.word.load().is_waiting();
            let may_have_grown =
                together != Together::ForSpeed && record.generation != bill.generation;
            if may_have_grown && bill.ask.app.ask_records(self.guard).any(is_left_out) {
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
        apps: &[AppBill<'_>],
        together: Together,
        revision: u64,
    ) -> Result<(), Refusal> {
        // Not needed for safety: it spares the driver a start that a release follows at once.
        if claims.iter().any(|claim| claim.placement.ask.word.load().fate.is_some()) {
            return Err(Refusal::AskTaken);
        }
        let mut events = Vec::from_iter(claims.iter().filter_map(Claim::unreserved));
        let whole_from = (together != Together::ForSpeed).then_some(events.len());
        events.reserve_exact(claims.len());
        events.extend(claims.iter().map(|claim| claim.allocated(None, None)));
        let revises = apps.iter().any(AppBill::forces_a_slot);
        self.link_commit(Events::Listed { events, whole_from }, revision, revises, || {
            claims.iter().try_for_each(|claim| self.recheck_node(claim))?;
            apps.iter().try_for_each(|bill| self.recheck_app(bill))
        })
    }

    pub(super) fn recheck_node(&self, claim: &Claim<'_>) -> Result<(), Refusal> {
        let (node, record) = (claim.node(), claim.node().record.load(self.guard));
        let fits =
            still_fits(node.spec(record), &record.room, claim.shape, &claim.devices.borrow());
        if fits && claim.pools.is_same(&node.spec(record).pools) {
            Ok(())
        } else {
            Err(Refusal::NoFit)
        }
    }

    fn recheck_app(&self, bill: &AppBill<'_>) -> Result<(), Refusal> {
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
    pub(super) fn keep_slot(&mut self, ask: &AskRecord) {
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
}

/// The node's next record, with room and GPUs for these claims.
///
/// Unless the node has had a new spec since the generation that a plan saw, the plan's word stands
/// that the node permits the ask. The room is always tested, as that sum has to be made anyway.
#[inline]
pub(super) fn with_room_taken(
    record: &NodeRecord,
    part: &Part<'_, '_>,
    ticket: Ticket,
) -> Result<NodeRecord, Refusal> {
    let (mut next, node) = (record.pinned(part.len())?, part[0].1.node());
    let (capacity, spec) = (node.capacity(record), &**node.spec(record));
    for (_, claim) in part {
        let want = claim.want(ticket.min(claim.ticket()));
        let fits = match claim.placement.seen.node >= record.specified {
            true => has_room((capacity, spec), &next.room, want),
            false if !claim.pools.is_same(&node.spec(record).pools) => return Err(Refusal::NoFit),
            // No filter runs here, so the plan has to be made again.
            false if claim.shape.has_filters() => return Err(Refusal::NoFit),
            false => fit(node.spec(record), &next.room, want),
        };
        fits.map_err(|_| Refusal::NoFit)?;
        claim.devices.replace(next.room.take(spec, claim.shape, claim.ends));
    }
    Ok(next)
}

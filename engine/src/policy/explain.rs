//! Why an ask waits. Worked out on request from a snapshot, so scheduling records nothing for it.

use std::sync::Arc;

use foldhash::HashMap;

use super::admission::leaves_room_for;
use super::demand::Group;
use super::seating::try_packings;
use super::{Demand, OwnSeats, QuotaHold, Sleepers};
use crate::model::{Misfit, NodeTally, Shape, ShapeId, Ticket, Time, Wait, Want, fit};
use crate::snapshot::{Draft, Index, NodeView};
use crate::state::{App, Ask, Charge, Phase};
use crate::sync::{Guard, Mutex, lock};

pub(crate) struct Explainer {
    holds: Arc<HashMap<u64, Vec<QuotaHold>>>,
    /// A backlog has many asks and few shapes. `None` means that a node fits.
    tallies: Mutex<HashMap<ShapeId, Option<NodeTally>>>,
}

impl Explainer {
    pub fn new(holds: Arc<HashMap<u64, Vec<QuotaHold>>>) -> Self {
        Self { holds, tallies: Mutex::new(HashMap::default()) }
    }

    pub fn explain(&self, index: &Index, demand: &Demand, guard: &Guard) -> Wait {
        let by_nodes = || match demand {
            Demand::Ask(ask, shape) => self.ask_by_nodes(index, ask, shape, guard),
            Demand::Gang(_) => gang_by_nodes(index, demand, guard),
        };
        self.by_limit(&demand.lead().app, demand, guard).or_else(by_nodes).unwrap_or(Wait::Turn)
    }

    fn by_limit(&self, app: &App, demand: &Demand, guard: &Guard) -> Option<Wait> {
        let record = app.record.load(guard);
        let charge = Charge::of(demand.total().clone());
        let accounts =
            || record.payer.accounts.iter().map(|account| (account, account.used(guard)));
        let at_limit = accounts().find_map(|(account, used)| {
            let (queue, subject) = (account.cap.queue.clone(), account.cap.subject.clone());
            let full = |max: &u64| !record.admitted && used.slots >= *max;
            if let Some(max) = account.cap.max_applications.filter(full) {
                return Some(Wait::Applications { queue, subject, max });
            }
            let (resource, needs, max, used) =
                charge.resources.iter().find_map(|(name, needs)| {
                    let (max, used) = (account.cap.max.get(name)?, used.resources.get(name));
                    (needs > max - used).then(|| (name.into(), needs, max, used))
                })?;
            Some(Wait::Limit { queue, subject, resource, max, used, needs })
        });
        let me = demand.lead().reference();
        at_limit.or_else(|| {
            let own = accounts().filter_map(|(account, _)| self.holds.get(&account.id)).flatten();
            let own = own.filter(|held| held.holder == me).map(|held| held.hold.ticket).next();
            let ticket = own.unwrap_or(Ticket::MAX);
            accounts().find_map(|(account, used)| {
                let older =
                    self.holds.get(&account.id)?.iter().filter(|held| held.hold.ticket < ticket);
                let holder = older.clone().next()?.holder.clone();
                let reserved =
                    !leaves_room_for(older.map(|held| &held.hold), account, used, &charge);
                reserved.then(|| Wait::QuotaReserved { queue: account.cap.queue.clone(), holder })
            })
        })
    }

    fn ask_by_nodes(&self, index: &Index, ask: &Ask, shape: &Shape, guard: &Guard) -> Option<Wait> {
        let seat = ask.seat.load(guard).filter(|_| ask.word.load().phase == Phase::Reserved);
        let nodes = match seat {
            Some(seat) => tally(index, shape, seat.ticket),
            None => {
                let mut known = lock(&self.tallies);
                known.entry(shape.id).or_insert_with(|| tally(index, shape, Ticket::MAX)).clone()
            }
        }?;
        let start = seat.and_then(|seat| {
            let holds = seat.node.record.load(guard).room.holds();
            holds.iter().find(|hold| hold.ticket == seat.ticket)?.start
        });
        let reserved = seat.map(|seat| seat.node.name.clone());
        Some(Wait::Nodes { request: shape.request.clone(), nodes, reserved, start })
    }
}

fn gang_by_nodes(index: &Index, demand: &Demand, guard: &Guard) -> Option<Wait> {
    let (own, mut wait) = (OwnSeats::read(demand, index, guard), None);
    let (draft, sleepers) = (&mut Draft::of(index.clone()), &mut Sleepers::default());
    let describe = |index: &Index, (shape, asks): Group<'_>, fit| {
        wait.get_or_insert_with(|| Wait::Gang {
            group: asks[0].group_name().unwrap_or_default(),
            members: asks.len(),
            fit,
            request: shape.request.clone(),
            nodes: tally(index, shape, own.ticket).unwrap_or_default(),
        });
    };
    let seats = try_packings(draft, sleepers, (demand, own.access()), Time::ZERO, describe);
    wait.filter(|_| seats.is_none())
}

/// A reservation's ticket counts only on the nodes that it has reserved.
fn want_on<'a>(view: &NodeView, shape: &'a Shape, ticket: Ticket) -> Want<'a> {
    let is_own = view.room.holds().iter().any(|hold| hold.ticket == ticket);
    Want { ticket: if is_own { ticket } else { Ticket::MAX }, ..Want::plain(shape) }
}

/// Counts the nodes by the test that they fail, unless one fits.
fn tally(index: &Index, shape: &Shape, ticket: Ticket) -> Option<NodeTally> {
    let mut tally = NodeTally { total: index.len(), ..NodeTally::default() };
    let request = &shape.request;
    tally.short = request.iter().map(|(name, _)| (name.into(), 0)).collect();
    for view in index.views() {
        match fit(&view.spec, &view.room, want_on(view, shape, ticket)).err()? {
            Misfit::Unselected => tally.unselected += 1,
            Misfit::Tainted => tally.tainted += 1,
            Misfit::Cordoned => tally.cordoned += 1,
            Misfit::Fragmented => tally.fragmented += 1,
            Misfit::Reserved => tally.reserved += 1,
            Misfit::Short => {
                let free = |name| view.spec.capacity.get(name) - view.room.used.get(name);
                let short = request.iter().position(|(name, amount)| amount > free(name));
                tally.short[short.expect("a resource is short")].1 += 1;
            }
        }
    }
    tally.short.retain(|(_, count)| *count > 0);
    Some(tally)
}

//! Why an ask waits. Worked out on request from a snapshot, so scheduling records nothing for it.

use std::sync::Arc;

use foldhash::HashMap;

use super::admission::leaves_room_for;
use super::{Demand, QuotaHold};
use crate::model::{Misfit, NodeTally, Shape, ShapeId, Ticket, Wait, Want, fit};
use crate::snapshot::{Draft, Index};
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
            accounts().find_map(|(account, used)| {
                let older =
                    self.holds.get(&account.id)?.iter().take_while(|held| held.holder != me);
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
            Some(seat) => tally(index, Want { ticket: seat.ticket, ..Want::plain(shape) }),
            None => {
                let mut known = lock(&self.tallies);
                known.entry(shape.id).or_insert_with(|| tally(index, Want::plain(shape))).clone()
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
    let mut draft = Draft::of(index.clone());
    let ticket = demand.lead().seat.load(guard).map_or(Ticket::MAX, |seat| seat.ticket);
    demand.groups().into_iter().find_map(|(shape, asks)| {
        let (want, mut seated) = (Want { ticket, ..Want::plain(shape) }, 0);
        for slot in index.candidates(shape) {
            while let Some(choice) = draft.index.fit(slot, want).filter(|_| seated < asks.len()) {
                draft.add(slot, want.load(choice.device));
                seated += 1;
            }
        }
        (seated < asks.len()).then(|| Wait::Gang {
            group: asks[0].group_name().unwrap_or_default(),
            members: asks.len(),
            fit: seated,
            request: shape.request.clone(),
            nodes: tally(&draft.index, want).unwrap_or_default(),
        })
    })
}

/// Counts the nodes by the test that they fail, unless one fits.
fn tally(index: &Index, want: Want<'_>) -> Option<NodeTally> {
    let mut tally = NodeTally { total: index.len(), ..NodeTally::default() };
    let request = &want.shape.request;
    tally.short = request.iter().map(|(name, _)| (name.into(), 0)).collect();
    for view in index.views() {
        match fit(&view.spec, &view.room, want).err()? {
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

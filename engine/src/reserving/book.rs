//! The round's book of reservations. The records are in the asks and the nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::patience::{Idling, Patience};
use crate::cluster::{Index, NodeView, Slot};
use crate::demand::Demand;
use crate::limits::Ledger;
use crate::model::{Resources, ShapeId, Ticket, Time};
use crate::order::{AppKey, LaneName, Order, Pick};
use crate::placing::OwnSeats;
use crate::state::Account;
use crate::sync::Guard;
use crate::waiting::Waiting;

/// Ordinary reservations on nodes, at most. Each idles some room, and more would only let demands
/// further back jump the queue.
pub(crate) const RESERVATIONS_MAX: usize = 8;

/// How many waiting demands may try for a reservation in one pass. The rest are not even looked at.
const CONTENDERS_PER_PASS: usize = 2 * RESERVATIONS_MAX;

/// A reservation of no more seats is planned again after any change.
const SEATS_ALWAYS_REPLANNED: usize = 128;
/// A larger one is, at the latest, when its plan is this old.
const PLAN_AGE_MAX: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It gathers room on nodes, and keeps the quota that it will need with it.
    Nodes,
    /// It gathers quota. Until it has that, idling nodes would help nobody.
    Quota,
    /// It gathers room on the one node that it can use, and yields to nothing.
    Pinned,
    /// Work was evicted for it. It keeps the room and quota that this frees, and yields to nothing.
    Preempting,
}

impl Purpose {
    pub fn yields(self) -> bool {
        matches!(self, Self::Nodes | Self::Quota)
    }
}

pub(crate) struct Reservation {
    pub ticket: Ticket,
    pub purpose: Purpose,
    pub app: AppKey,
    pub demand: Demand,
    /// What it will be charged, in its pools too.
    pub need: Resources,
    /// By ask id.
    pub seats: Vec<(u64, Slot)>,
    /// The same, each once.
    pub nodes: Vec<Slot>,
    /// The accounts on which it holds quota.
    pub accounts: Vec<Arc<Account>>,
    /// When estimates say that it can start.
    pub start: Option<Time>,
    /// The least that has been missing, and when that was reached.
    pub best: (f64, Time),
    pub idling: Idling,
    /// When it must be planned again at the latest.
    pub due: Time,
    pub planned: Option<Planned>,
    /// When the one before it lapsed.
    pub lapsed: Option<Time>,
    /// A demand that could use its nodes was turned away in this pass. Those behind that demand
    /// must not take the next turn from it.
    pub contested: bool,
}

/// When a reservation was last planned, and what [`Waiting`] had counted by then.
#[derive(Clone, Copy)]
pub(crate) struct Planned {
    pub at: Time,
    pub layout: u64,
    pub prospects: u64,
}

impl Reservation {
    /// Until when its plan needs no new look. Planning costs a step for each seat, so a large one
    /// waits until changes have added up to a part of that.
    pub fn stands_until(&self, waiting: &Waiting, index: &Index, has_rules: bool) -> Option<Time> {
        let planned = self.planned.filter(|planned| planned.layout == waiting.layout)?;
        // A domain is chosen by looking at every node.
        let surveyed = if self.demand.has_topology() { index.len() / 2 } else { 0 };
        let tolerated =
            self.seats.len().max(surveyed).saturating_sub(SEATS_ALWAYS_REPLANNED) as u64;
        // One ask gains nothing from another node that is full again.
        let may_help = |slot: &Slot| {
            let NodeView { spec, room, .. } = index.view(*slot);
            let mut needed = self.demand.total().iter();
            self.nodes.contains(slot)
                || needed.all(|(name, _)| room.used.get(name) < spec.capacity.get(name))
        };
        match waiting.prospects - planned.prospects {
            0 => Some(self.due),
            _ if !has_rules && !self.demand.is_gang() && !waiting.freed.iter().any(may_help) => {
                Some(self.due)
            }
            changes => (changes <= tolerated).then(|| self.due.min(planned.at + PLAN_AGE_MAX)),
        }
    }
    /// Whether every ask of its demand has a seat.
    pub fn is_whole(&self) -> bool {
        self.seats.len() == self.demand.len()
    }

    /// Reads where its asks are reserved.
    pub fn find_seats(&mut self, index: &Index, guard: &Guard) {
        OwnSeats { seats: self.seats, nodes: self.nodes, .. } =
            OwnSeats::read(&self.demand, index, guard);
    }
}

#[derive(Default)]
pub(crate) struct Reservations {
    /// By the demand's id.
    all: BTreeMap<u64, Reservation>,
    tickets: HashMap<Ticket, u64>,
    /// Those whose purpose is [`Purpose::Nodes`], oldest first.
    ordinary: Vec<u64>,
    by_purpose: [BTreeSet<u64>; 4],
    by_app: BTreeSet<(AppKey, u64)>,
    starts: BTreeSet<(Time, u64)>,
    contenders: usize,
    pub patience: Patience,
}

impl Reservations {
    #[inline]
    pub fn get(&self, demand: u64) -> Option<&Reservation> {
        self.all.get(&demand)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn get_mut(&mut self, demand: u64) -> Option<&mut Reservation> {
        self.all.get_mut(&demand)
    }

    pub fn with_ticket(&self, ticket: Ticket) -> Option<&Reservation> {
        self.get(*self.tickets.get(&ticket)?)
    }

    /// Those that hold quota on one of these accounts. Some may come more than once.
    pub fn on_accounts<'a>(
        &'a self,
        ledger: &'a Ledger,
        accounts: &'a [Arc<Account>],
    ) -> impl Iterator<Item = &'a Reservation> {
        let holds = accounts.iter().filter_map(|account| ledger.holds.get(&account.id)).flatten();
        holds.filter_map(|held| self.with_ticket(held.hold.ticket))
    }

    /// The ids of an app's demands that have one.
    pub fn of_app(&self, app: AppKey) -> Vec<u64> {
        self.by_app.range((app, 0)..=(app, u64::MAX)).map(|(_, id)| *id).collect()
    }

    pub fn with_purpose(&self, purpose: Purpose) -> impl Iterator<Item = &Reservation> {
        self.by_purpose[purpose as usize].iter().map(|id| &self.all[id])
    }

    /// The cluster-seconds that the others have idled, without knowing when they can start.
    pub fn idled_by_others(&self, demand: u64, now: Time) -> f64 {
        self.ordinary()
            .filter(|held| held.demand.id() != demand)
            .map(|held| held.idling.seconds(now))
            .sum()
    }

    /// Notes that a reservation has led nowhere.
    pub fn write_off(&mut self, demand: u64, now: Time) {
        if let Some(held) = self.all.get_mut(&demand) {
            held.lapsed = Some(now);
            self.patience.write_off(held.idling.seconds(now), now);
        }
    }

    pub fn preemptors(&self) -> usize {
        self.by_purpose[Purpose::Preempting as usize].len()
    }

    pub fn ordinary(&self) -> impl Iterator<Item = &Reservation> {
        self.ordinary.iter().map(|id| &self.all[id])
    }

    pub fn insert(&mut self, reservation: Reservation) {
        let id = reservation.demand.id();
        self.remove(id);
        self.tickets.insert(reservation.ticket, id);
        if reservation.purpose == Purpose::Nodes {
            let older =
                self.ordinary().take_while(|other| other.ticket < reservation.ticket).count();
            self.ordinary.insert(older, id);
        }
        self.by_purpose[reservation.purpose as usize].insert(id);
        self.starts.extend(reservation.start.map(|start| (start, id)));
        self.by_app.insert((reservation.app, id));
        self.all.insert(id, reservation);
    }

    pub fn remove(&mut self, demand: u64) -> Option<Reservation> {
        let reservation = self.all.remove(&demand)?;
        self.tickets.remove(&reservation.ticket);
        self.by_app.remove(&(reservation.app, demand));
        self.by_purpose[reservation.purpose as usize].remove(&demand);
        reservation.start.map(|start| self.starts.remove(&(start, demand)));
        self.ordinary.retain(|id| *id != demand);
        Some(reservation)
    }

    /// A gang's demand has been made anew.
    pub fn follow(&mut self, demand: &Demand) {
        if let Some(reservation) = self.all.get_mut(&demand.id()) {
            (reservation.demand, reservation.planned) = (demand.clone(), None);
        }
    }

    pub fn find_seats(&mut self, index: &Index, guard: &Guard) {
        self.all.values_mut().for_each(|reservation| reservation.find_seats(index, guard));
    }

    /// Has each that gathers nodes planned again.
    pub fn forget_plans(&mut self) {
        self.ordinary
            .iter()
            .for_each(|id| self.all.get_mut(id).expect("it is listed").planned = None);
    }

    pub fn latest_start(&self) -> Option<Time> {
        self.starts.last().map(|(start, _)| *start)
    }

    pub fn begin_pass(&mut self) {
        self.contenders = 0;
        for id in &self.ordinary {
            self.all.get_mut(id).expect("a listed reservation").contested = false;
        }
    }

    /// Counts a demand that tries for a reservation. Returns whether it may.
    pub fn admit_contender(&mut self) -> bool {
        self.contenders += 1;
        self.contenders <= CONTENDERS_PER_PASS
    }

    /// Takes back the count of one that rules leave no node, so that it keeps no other from trying.
    pub fn excuse_contender(&mut self) {
        self.contenders = self.contenders.saturating_sub(1);
    }

    /// The next demand to try, past the lanes that could neither start nor reserve.
    #[inline]
    pub fn next_in(&self, order: &mut Order, waiting: &Waiting) -> Option<Pick> {
        order.first(|lane| match &lane.name {
            // A gang's timeout may have to start.
            LaneName::Holder(_) | LaneName::Alike { is_gang: true, .. } => true,
            LaneName::Alike { kind, .. } => {
                let (shape, _) = kind[0];
                !(waiting.sleepers.rules_out(shape, 1)
                    || waiting.sleepers.is_too_large(lane.shape()))
                    || (lane.hopeless_in != Some(waiting.layout) && self.may_concern(shape))
            }
        })
    }

    /// Whether an ask that fits nowhere could still reserve, or take over its equal's reservation.
    fn may_concern(&self, shape: ShapeId) -> bool {
        self.contenders < CONTENDERS_PER_PASS
            || self
                .ordinary()
                .any(|held| matches!(&held.demand, Demand::Ask(_, s) if s.id == shape))
    }
}

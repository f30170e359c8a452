//! The state of the cluster, rebuilt from the engine's events.
//!
//! It holds one record for each live node, app and ask, and a fixed amount of the past. An event
//! changes only its own app and node: sums over queues and users are left to whoever asks.

mod amounts;
mod app;
mod apply;
mod earlier;
mod entry;
mod nodes;
mod preemptions;
mod recent;
mod time;
mod totals;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use amounts::Sum;
pub(crate) use app::{App, Ask, Counts, LIVE_STATES, PAST_STATES, state_named};
use earlier::Earlier;
pub(crate) use entry::{Entry, Record};
use foldhash::HashMap;
use longshore_engine::{AskRef, Engine, Name};
pub(crate) use nodes::{Node, Nodes, Slot};
use preemptions::Preemptions;
pub(crate) use preemptions::{Party, Preemption};
use recent::Recent;
pub(crate) use time::Moment;
pub(crate) use totals::{Histogram, Sample, Tally};
use totals::{History, Totals};

#[derive(Default)]
pub(crate) struct Books {
    pub engine: Option<Arc<Engine>>,
    /// When the engine's clock showed zero.
    pub origin: Moment,
    pub now: Moment,
    /// The time of the first event.
    pub started: Option<Moment>,
    pub nodes: Nodes,
    pub apps: HashMap<Name, Box<App>>,
    running_apps: u64,
    /// The node of each.
    pub reservations: BTreeMap<AskRef, Name>,
    /// The latest to end, and to be rejected, oldest first.
    pub ended: VecDeque<Box<App>>,
    pub rejected: VecDeque<Box<App>>,
    pub preemptions: Preemptions,
    earlier: Earlier,
    pub recent: Recent,
    pub history: History,
    pub totals: Totals,
}

impl Books {
    /// Forgets what the last engine held, as the next one announces everything again.
    pub fn restart(&mut self, origin: Moment) {
        if let Some(counters) = self.engine.take().map(|engine| engine.counters()) {
            self.totals.earlier_conflicts += counters.conflicts;
            self.totals.earlier_rounds += counters.rounds;
        }
        if self.nodes.len() > 0 || !self.apps.is_empty() {
            self.earlier = Earlier::new(
                std::mem::take(&mut self.apps),
                std::mem::take(&mut self.nodes),
                self.now,
            );
        }
        (self.running_apps, self.reservations) = Default::default();
        (self.origin, self.now) = (origin, origin);
    }

    /// Follows the engine's clock through a time without events.
    pub fn read_clock(&mut self) {
        if let Some(engine) = &self.engine {
            self.advance(self.origin.at(engine.now()));
        }
    }

    pub fn time_round(&mut self, took: Duration, placed: u64) {
        self.totals.rounds.observe(took);
        if placed > 0 {
            self.totals.placing_rounds.observe(took);
        }
    }

    /// The live app with this id, or else the latest that had it.
    pub fn app(&self, id: &str) -> Option<&App> {
        let past = || self.past_apps().filter(|app| app.id == id).max_by_key(|app| app.number);
        self.apps.get(id).map(Box::as_ref).or_else(past)
    }

    pub fn live_apps(&self) -> impl Iterator<Item = &App> {
        self.apps.values().map(Box::as_ref)
    }

    pub fn past_apps(&self) -> impl Iterator<Item = &App> {
        self.ended.iter().chain(&self.rejected).map(Box::as_ref)
    }

    /// The node that an ask runs on.
    pub fn node_of(&self, ask: &Ask) -> Option<&Name> {
        Some(&self.nodes.at(ask.seat?.0)?.name)
    }

    fn advance(&mut self, now: Moment) {
        self.now = self.now.max(now);
        self.history.advance(self.now, self.running_apps, self.nodes.tasks);
    }
}

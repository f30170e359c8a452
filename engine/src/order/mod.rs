//! Who goes next: the queue tree, kept sorted as work is placed and released.
//!
//! A new demand is *fresh*. One that could not start is parked in a *lane* of its leaf, with the
//! others that need the same room under the same limits. When a lane's first demand cannot start,
//! its *gate* closes, and its demands cost nothing until what they wait for has changed. So the work
//! of a pass follows the number of distinct shapes, however many asks wait.

mod estimates;
mod gates;
mod history;
mod lanes;
mod lines;
mod rank;
mod runs;
mod tree;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub(crate) use estimates::{Estimates, Shortest};
use foldhash::HashMap;
use gates::{AtLimits, Gate};
pub(crate) use gates::{Awaits, GateKey};
use history::History;
pub(crate) use lanes::{Contender, Lane, LaneKey, LaneName, Turn};
pub(crate) use rank::AppRank;
use rank::{Priorities, Share, priority_fields};
use runs::Run;
use slab::Slab;
use smallvec::SmallVec;
pub(crate) use tree::QueueEntry;

use crate::demand::{AskRank, Demand};
use crate::model::{AppOrder, Name, Resources, Time};
use crate::state::{Account, App, AskRecord, Charge, Payer};

pub(crate) type AppKey = usize;
pub(crate) type QueueKey = usize;

/// The notes that [`Demand::filed`] holds. Larger ones are lanes.
const UNFILED: u64 = 0;
const FRESH: u64 = 1;
const FIRST_LANE: u64 = 2;

pub(crate) struct AppEntry {
    pub app: Arc<App>,
    pub queue: QueueKey,
    /// Where its demands are filed: its leaf, or its user's [line](lines) in that.
    pub line: QueueKey,
    /// As committed, plus what is planned.
    pub used: Resources,
    pub payer: Arc<Payer>,
    /// That of its record, when that was last read.
    pub generation: u64,
    /// A cap on running apps applies, and it has not run yet.
    pub gated: bool,
    /// A cap on running apps applies, and its next allocation takes a slot.
    pub needs_slot: bool,
    is_listed: bool,
    created: Time,
    priorities: Priorities,
    /// The priority that its leaf has counted for it.
    counted: Option<i32>,
    rank: AppRank,
    fresh: BTreeMap<AskRank, Demand>,
    /// Fresh too, and in order.
    runs: VecDeque<Run>,
    lanes: SmallVec<[LaneKey; 2]>,
}

impl AppEntry {
    #[inline]
    fn has_fresh(&self) -> bool {
        !self.fresh.is_empty() || !self.runs.is_empty()
    }

    /// What starting a demand of this size would charge, and whether a cap on apps may refuse it.
    #[inline]
    pub fn bill(&self, total: &Resources) -> (Charge, bool) {
        (Charge { resources: total.clone(), slots: self.needs_slot.into() }, self.gated)
    }
}

/// Where a demand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pick {
    pub app: AppKey,
    pub lane: Option<LaneKey>,
    pub rank: AskRank,
}

#[derive(Default)]
pub(crate) struct Order {
    pub queues: Slab<QueueEntry>,
    pub apps: Slab<AppEntry>,
    pub lanes: Slab<Lane>,
    pub gates: Slab<Gate>,
    at_limits: AtLimits,
    by_account: std::collections::BTreeSet<(u64, AppKey)>,
    /// The leaves that have a closed gate which waits for nodes.
    settled: std::collections::BTreeSet<QueueKey>,

    paths: HashMap<Name, QueueKey>,
    /// The leaves that have lanes.
    parking: std::collections::BTreeSet<QueueKey>,
    pub estimates: Estimates,
    /// By leaf and user, each with how many apps it has.
    lines: BTreeMap<(QueueKey, Name), (QueueKey, usize)>,
    history: History,
    /// Whether any queue has a guarantee in a pool.
    guarantees_pools: bool,
}

/// The first queue inserted, and never removed.
pub(crate) const ROOT: QueueKey = 0;

impl Order {
    pub fn add_app(&mut self, app: Arc<App>, queue: QueueKey, payer: Arc<Payer>) -> AppKey {
        let (key, created) = (self.apps.vacant_key(), app.created());
        let (priority, late_priority) = priority_fields(0, true);
        let rank =
            AppRank { priority, share: Share::NONE, late_priority, created, id: app.id, key };
        self.queues[queue].apps.insert(key);
        let line = self.join_line(queue, &app);
        self.apps.insert(AppEntry {
            app,
            queue,
            line,
            used: Resources::new(),
            payer,
            gated: false,
            needs_slot: false,
            is_listed: false,
            created,
            priorities: Priorities::default(),
            counted: None,
            rank,
            fresh: BTreeMap::new(),
            runs: VecDeque::new(),
            generation: 0,
            lanes: SmallVec::new(),
        })
    }

    /// The key of an app that the round has taken in and not yet forgotten.
    #[inline]
    pub fn key_of(&self, app: &App) -> Option<AppKey> {
        app.filed.get().checked_sub(1).map(|key| key as AppKey)
    }

    /// Notes the priority of one of an app's asks, waiting or not.
    #[inline]
    pub fn note_priority(&mut self, app: AppKey, priority: i32) {
        let lowest = &mut self.queues[self.apps[app].queue].lowest_priority;
        *lowest = priority.min(*lowest);
    }

    /// Takes out all of an app's demands, and returns them.
    pub fn clear_app(&mut self, app: AppKey) -> Vec<Demand> {
        self.unpark_all(app);
        self.drop_runs(app);
        let ranks: Vec<_> = self.apps[app].fresh.keys().copied().collect();
        ranks.into_iter().map(|rank| self.remove(Pick { app, lane: None, rank })).collect()
    }

    pub fn remove_app(&mut self, app: AppKey, now: Time) {
        self.clear_app(app);
        self.list_timed(app, false);
        self.set_used(app, &Resources::new(), now);
        let entry = self.apps.remove(app);
        self.leave_line(entry.line);
        let leaf = &mut self.queues[entry.queue];
        leaf.apps.remove(&app);
        if leaf.apps.is_empty() {
            leaf.lowest_priority = i32::MAX;
        }
    }

    /// Sets what an app holds, and so its own share and its queues'.
    pub fn set_used(&mut self, app: AppKey, used: &Resources, now: Time) {
        let change = used.minus(&self.apps[app].used);
        if !change.is_zero() {
            self.add_used(app, &change);
            if change.iter().any(|(_, amount)| amount < 0) {
                self.for_path(self.apps[app].line, |queue| queue.freed = now);
            }
            self.rerank(app);
        }
    }

    /// Sets the limits that an app is under. Its parked demands belong in other lanes if they change.
    pub fn set_terms(&mut self, app: AppKey, payer: &Arc<Payer>, admitted: bool, has_slot: bool) {
        let capped = payer.caps_applications();
        let entry = &mut self.apps[app];
        entry.needs_slot = capped && !has_slot;
        if !Arc::ptr_eq(&entry.payer, payer) || entry.gated != (capped && !admitted) {
            let was_listed = entry.is_listed;
            self.list_timed(app, false);
            (self.apps[app].payer, self.apps[app].gated) = (Arc::clone(payer), capped && !admitted);
            self.list_timed(app, was_listed);
            self.unpark_all(app);
            self.rerank(app);
        }
    }

    #[inline]
    pub fn insert(&mut self, app: AppKey, demand: Demand) {
        let (rank, entry) = (demand.rank(), &mut self.apps[app]);
        let before = (entry.priorities.highest(), entry.created, !entry.has_fresh());
        entry.priorities.replace(None, Some(rank.priority.0));
        entry.created = entry.created.min(rank.created);
        let changed = before != (entry.priorities.highest(), entry.created, false);
        self.estimates.insert(app, rank, &demand);
        self.file(Pick { app, lane: None, rank }, demand);
        if changed {
            self.rerank(app);
        }
    }

    pub fn remove(&mut self, pick: Pick) -> Demand {
        let demand = self.take(pick);
        self.rerank(pick.app);
        demand
    }

    /// Removes a demand that is about to be committed, and counts it as used.
    #[inline]
    pub fn start(&mut self, pick: Pick) -> Demand {
        let demand = self.take(pick);
        if demand.estimate().is_some() {
            self.list_timed(pick.app, true);
        }
        self.count_started(pick.app, demand.total());
        self.rerank(pick.app);
        demand
    }

    #[inline]
    fn count_started(&mut self, app: AppKey, total: &Resources) {
        self.add_used(app, total);
        if self.apps[app].needs_slot {
            self.set_terms(app, &Arc::clone(&self.apps[app].payer), true, true);
        }
    }

    #[inline]
    pub fn demand(&self, pick: Pick) -> &Demand {
        let entry = &self.apps[pick.app];
        let demands = pick.lane.map_or(&entry.fresh, |lane| &self.lanes[lane].apps[&entry.rank]);
        match demands.first_key_value() {
            Some((first, demand)) if first.id == pick.rank.id => demand,
            _ => &demands[&pick.rank],
        }
    }

    pub fn find(&self, app: AppKey, demand: &Demand) -> Option<Pick> {
        Self::pick_at(app, demand.filed().get(), demand.rank())
    }

    #[inline]
    pub fn find_ask(&self, app: AppKey, ask: &AskRecord) -> Option<Pick> {
        Self::pick_at(app, ask.filed.get(), AskRank::of(ask))
    }

    /// Whether this is a `fifo` leaf, and no other has work waiting.
    pub fn serves_only_in_turn(&self, leaf: QueueKey) -> bool {
        let has_others = |key: QueueKey| key != leaf && self.queues[key].has_own_work();
        self.queues[leaf].queue.app_order() != AppOrder::Fair
            && self.parking.iter().all(|key| *key == leaf)
            && self.lineage(leaf).all(|key| {
                !has_others(key)
                    && self.queues[key].active.len()
                        <= usize::from(key != leaf && self.queues[leaf].has_own_work())
            })
    }

    /// The [listed](Self::list_timed) apps that are charged to an account.
    pub fn charged_to(&self, account: &Account) -> impl Iterator<Item = &AppEntry> {
        let apps = self.by_account.range((account.id, AppKey::MIN)..=(account.id, AppKey::MAX));
        apps.map(|(_, app)| &self.apps[*app])
    }

    /// Lists an app under its accounts, while it may have work whose end is known.
    pub fn list_timed(&mut self, app: AppKey, is_listed: bool) {
        let entry = &mut self.apps[app];
        if std::mem::replace(&mut entry.is_listed, is_listed) != is_listed {
            for account in &entry.payer.accounts {
                match is_listed {
                    true => self.by_account.insert((account.id, app)),
                    false => self.by_account.remove(&(account.id, app)),
                };
            }
        }
    }

    /// Returns memory after a burst.
    pub fn shrink(&mut self) {
        self.apps.shrink_to_fit();
        self.lanes.shrink_to_fit();
        self.gates.shrink_to_fit();
    }

    #[inline]
    fn pick_at(app: AppKey, note: u64, rank: AskRank) -> Option<Pick> {
        let lane = note.checked_sub(FIRST_LANE).map(|lane| lane as LaneKey);
        (note != UNFILED).then_some(Pick { app, lane, rank })
    }

    #[inline]
    fn take(&mut self, pick: Pick) -> Demand {
        let demand = self.unfile(pick);
        self.apps[pick.app].priorities.replace(Some(pick.rank.priority.0), None);
        self.estimates.remove(pick.rank, &demand);
        demand
    }

    #[inline]
    fn add_used(&mut self, app: AppKey, change: &Resources) {
        let entry = &mut self.apps[app];
        entry.used.grow(change);
        let line = entry.line;
        self.for_path(line, |queue| queue.used.grow(change));
    }

    /// Brings an app's rank up to date, and then those of the queues above it.
    #[inline]
    fn rerank(&mut self, app: AppKey) {
        self.rerank_app(app);
        self.rerank_path(self.apps[app].line);
    }

    #[inline]
    fn rerank_app(&mut self, app: AppKey) {
        let entry = &mut self.apps[app];
        let leaf = &mut self.queues[entry.line];
        let highest = entry.priorities.highest();
        leaf.priorities.replace(std::mem::replace(&mut entry.counted, highest), highest);
        let standing = (highest, &entry.used, entry.created);
        let rank = AppRank::new((&leaf.queue, &leaf.divisors), standing, (entry.rank.id, app));
        if rank != entry.rank {
            self.refile_app(app, rank);
        }
    }
}

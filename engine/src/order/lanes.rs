//! Where demands are kept within a leaf, and which of them is next.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::rank::AppRank;
use super::{
    AppKey, AskRank, Awaits, FIRST_LANE, FRESH, GateKey, Order, Pick, QueueKey, ROOT, UNFILED,
};
use crate::cluster::rules::Likeness;
use crate::demand::{Demand, Kind};
use crate::model::{Shape, Time};

pub(crate) type LaneKey = usize;

/// A lane's first demand.
pub(super) type Head = (AppRank, AskRank, LaneKey);

/// What the demands of a lane have in common, apart from who pays.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum LaneName {
    /// Under the same limits, if one cannot start, reserve or preempt, the others cannot either.
    Alike { kind: Kind, is_gang: bool, gated: bool, may_preempt: bool, likeness: Likeness },
    /// The one demand with this id, which has a reservation.
    Holder(u64),
}

impl LaneName {
    pub fn likeness(&self) -> Option<&Likeness> {
        match self {
            Self::Alike { likeness, .. } => Some(likeness),
            Self::Holder(_) => None,
        }
    }
}

pub(crate) struct Lane {
    pub name: LaneName,
    /// The shape of the cluster in which even empty nodes could not hold these demands.
    pub hopeless_in: Option<u64>,
    /// When, and under which patience, only tasks that should stay were in their way.
    pub stuck_at: Option<(Time, Duration)>,
    /// The version of the rules that left them no nodes to reserve.
    pub ruled_out_at: Option<u64>,
    /// When a reservation for one of them last lapsed.
    pub lapsed: Option<Time>,
    pub gate: GateKey,
    pub(super) apps: BTreeMap<AppRank, BTreeMap<AskRank, Demand>>,
    pub(super) queue: QueueKey,
    payer: u64,
}

/// A parked demand.
pub(crate) struct Contender<'a> {
    pub turn: Turn,
    pub pick: Pick,
    pub demand: &'a Demand,
}

/// A demand's place in the order of its leaf.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn(pub(super) AppRank, AskRank);

impl Lane {
    /// That of its demands' first asks.
    pub fn shape(&self) -> &Shape {
        let first = self.apps.values().flat_map(BTreeMap::values).next();
        first.expect("a lane has a demand").groups()[0].0
    }
    pub(super) fn head(&self, key: LaneKey) -> Option<Head> {
        let (app, demands) = self.apps.first_key_value()?;
        Some((*app, *demands.first_key_value()?.0, key))
    }
}

impl Order {
    /// The first demand that is fresh or at an open gate. `worth_opening` is asked about a leaf's
    /// gates when the pass first reaches that leaf after a [`reopen`](Self::reopen).
    /// It may be [in a run](Self::in_run).
    #[inline]
    pub fn first(&mut self, worth_opening: impl Fn(&Lane) -> bool) -> Option<Pick> {
        loop {
            let mut key = ROOT;
            // Apps stay in a leaf that a reload has made a parent, and go before its children.
            while !self.queues[key].has_own_work() {
                key = self.queues[key].active.front()?.key;
            }
            if self.queues[key].reopens {
                self.line_up_gates(key, &worth_opening);
                continue;
            }
            let leaf = &self.queues[key];
            let fresh = match leaf.fresh.first().map(|app| (app, self.apps[app.key].first_fresh()))
            {
                Some((app, Some(rank))) => Some((app, rank, None)),
                Some((app, None)) => {
                    self.skip_in_run(app.key);
                    continue;
                }
                None => None,
            };
            let parked = leaf.heads.first().map(|(app, ask, lane)| (app, *ask, Some(*lane)));
            let next = fresh.into_iter().chain(parked).min();
            if let Some(Reverse(((app, ask, _), _))) = leaf.to_open.peek()
                && next.is_none_or(|next| (app, *ask) < (next.0, next.1))
            {
                self.open_next_gate(key, &worth_opening);
                continue;
            }
            let (app, rank, lane) = next?;
            return Some(Pick { app: app.key, lane, rank });
        }
    }

    /// Moves a demand to the lane of its like. A holder has no like, and gets a lane of its own.
    ///
    /// A lane's other demands may have become less like it, but only by being repelled more. A new
    /// lane goes to the gate of `awaits`.
    pub fn park(
        &mut self,
        pick: Pick,
        likeness: Option<Likeness>,
        awaits: Awaits,
    ) -> (Pick, LaneKey) {
        let (demand, entry) = (self.demand(pick), &self.apps[pick.app]);
        match pick.lane.map(|lane| (lane, &self.lanes[lane].name)) {
            Some((lane, name)) if name.likeness() == likeness.as_ref() => {
                return (pick, lane);
            }
            _ => {}
        }
        let name = match likeness {
            None => LaneName::Holder(demand.id()),
            Some(likeness) => LaneName::Alike {
                likeness,
                kind: demand.kind(),
                is_gang: demand.is_gang(),

                gated: entry.gated,
                may_preempt: demand.may_preempt(),
            },
        };
        let (queue, name) = (entry.line, (name, entry.payer.id));
        let demand = self.unfile(pick);
        let lane = self.queues[queue].lanes.get(&name).copied().unwrap_or_else(|| {
            let gate = self.gate_for(queue, name.0.clone(), awaits);
            let lane = self.lanes.insert(Lane {
                name: name.0.clone(),
                hopeless_in: None,
                stuck_at: None,
                ruled_out_at: None,
                lapsed: None,
                gate,
                apps: BTreeMap::new(),
                queue,
                payer: name.1,
            });
            self.queues[queue].lanes.insert(name, lane);
            lane
        });
        self.parking.insert(queue);
        let pick = Pick { lane: Some(lane), ..pick };
        self.file(pick, demand);
        self.reactivate(queue);
        (pick, lane)
    }

    pub fn leaves_with_lanes(&self) -> Vec<QueueKey> {
        self.parking.iter().copied().collect()
    }

    /// Each app's first demand in a lane, in order.
    pub(super) fn contenders_in(&self, lane: LaneKey) -> impl Iterator<Item = Contender<'_>> {
        self.lanes[lane].apps.iter().filter_map(move |(app, demands)| {
            let (rank, demand) = demands.first_key_value()?;
            let pick = Pick { app: app.key, lane: Some(lane), rank: *rank };
            Some(Contender { turn: Turn(*app, *rank), pick, demand })
        })
    }

    /// Every parked demand, in order.
    pub fn parked(&self) -> impl Iterator<Item = (AppKey, &Demand)> {
        self.ranked_leaves().into_iter().flat_map(|leaf| {
            let apps = self.queues[leaf].lanes.values().flat_map(|lane| &self.lanes[*lane].apps);
            let demands = apps.flat_map(|(app, of_app)| of_app.iter().map(move |it| (app, it)));
            let mut demands: Vec<_> = demands.collect();
            // A stable sort merges the lanes, which are each in order already.
            demands.sort_by_key(|(app, (ask, _))| (*app, *ask));
            demands.into_iter().map(|(app, (_, demand))| (app.key, demand))
        })
    }

    pub(super) fn unpark_all(&mut self, app: AppKey) {
        while let Some(&lane) = self.apps[app].lanes.last() {
            let demands = &self.lanes[lane].apps[&self.apps[app].rank];
            for rank in Vec::from_iter(demands.keys().copied()) {
                let demand = self.unfile(Pick { app, lane: Some(lane), rank });
                self.file(Pick { app, lane: None, rank }, demand);
            }
        }
    }

    #[inline]
    pub(super) fn file(&mut self, pick: Pick, demand: Demand) {
        let entry = &mut self.apps[pick.app];
        demand.filed().set(pick.lane.map_or(FRESH, |lane| FIRST_LANE + lane as u64));
        let Some(lane) = pick.lane else {
            if !entry.has_fresh() {
                self.queues[entry.line].fresh.insert(entry.rank);
            }
            entry.fresh.insert(pick.rank, demand);
            return;
        };
        let app = entry.rank;
        if !self.lanes[lane].apps.contains_key(&app) {
            entry.lanes.push(lane);
        }
        self.change_lane(lane, |lane| lane.apps.entry(app).or_default().insert(pick.rank, demand));
    }

    /// A demand that is not where its note says would be a ghost, so that panics.
    #[inline]
    pub(super) fn unfile(&mut self, pick: Pick) -> Demand {
        let demand = match pick.lane {
            Some(lane) => self.unfile_parked(pick, lane),
            None => {
                let entry = &mut self.apps[pick.app];
                let demand = match entry.fresh.first_entry() {
                    Some(first) if first.key().id == pick.rank.id => Some(first.remove()),
                    _ => entry.fresh.remove(&pick.rank),
                };
                if !entry.has_fresh() {
                    self.queues[entry.line].fresh.remove(&entry.rank);
                }
                if entry.fresh.is_empty() {
                    // An emptied map keeps its last node, and most apps never ask again.
                    entry.fresh = BTreeMap::new();
                }
                demand
            }
        };
        let demand = demand.expect("a demand is missing from the order");
        demand.filed().set(UNFILED);
        demand
    }

    fn unfile_parked(&mut self, pick: Pick, key: LaneKey) -> Option<Demand> {
        let app = self.apps[pick.app].rank;
        let (demand, app_left) = self.change_lane(key, |lane| {
            let demands = lane.apps.get_mut(&app)?;
            let demand = demands.remove(&pick.rank)?;
            Some((demand, demands.is_empty() && lane.apps.remove(&app).is_some()))
        })?;
        if app_left {
            let lanes = &mut self.apps[pick.app].lanes;
            lanes.swap_remove(lanes.iter().rposition(|lane| *lane == key)?);
        }
        if self.lanes[key].apps.is_empty() {
            let Lane { name, queue, gate, payer, .. } = self.lanes.remove(key);
            self.drop_if_empty(gate);
            let leaf = &mut self.queues[queue];
            leaf.lanes.remove(&(name, payer));
            if leaf.lanes.is_empty() {
                leaf.lanes.shrink_to_fit();
                self.parking.remove(&queue);
            }
        }
        Some(demand)
    }

    pub(super) fn refile_app(&mut self, app: AppKey, rank: AppRank) {
        let entry = &mut self.apps[app];
        let old = std::mem::replace(&mut entry.rank, rank);
        if entry.has_fresh() {
            let fresh = &mut self.queues[entry.line].fresh;
            fresh.remove(&old);
            fresh.insert(rank);
        }
        for lane in entry.lanes.clone() {
            self.change_lane(lane, |lane| {
                let demands = lane.apps.remove(&old).expect("an app is missing from its lane");
                lane.apps.insert(rank, demands);
            });
        }
    }

    /// Keeps its gate in step with a change to one lane.
    fn change_lane<R>(&mut self, key: LaneKey, change: impl FnOnce(&mut Lane) -> R) -> R {
        let lane = &mut self.lanes[key];
        let (gate, before, result) = (lane.gate, lane.head(key), change(lane));
        let after = lane.head(key);
        if before != after {
            self.replace_head(gate, before, after);
        }
        result
    }
}

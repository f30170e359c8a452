//! Plain asks that came together stay together, and cost the order one entry until they are drawn.
//!
//! An ask counts in its run only while it is new. Whatever happens to it posts a mark, which files
//! it alone if it still waits.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{AppEntry, AppKey, Order, Pick};
use crate::demand::{AskRank, Demand};
use crate::model::AppOrder;
use crate::state::{Ask, AskRecord, Asks};

pub(super) struct Run {
    /// That of the ask which came first.
    rank: AskRank,
    /// Never empty.
    asks: Asks,
}

impl AppEntry {
    /// `None` if the ask that leads its runs is no longer new.
    #[inline]
    pub(super) fn first_fresh(&self) -> Option<AskRank> {
        let alone = self.fresh.first_key_value().map(|(rank, _)| *rank);
        let Some(lead) = self.run_lead() else { return alone };
        lead.word.load().is_new().then(|| alone.into_iter().fold(AskRank::of(lead), Ord::min))
    }

    #[inline]
    fn run_lead(&self) -> Option<&AskRecord> {
        Some(self.runs.front()?.asks.first()?.1)
    }
}

impl Order {
    pub fn insert_run(&mut self, app: AppKey, asks: Asks) {
        self.note_priority(app, asks.first().expect("not empty").1.priority);
        let (entry, rank) = (&mut self.apps[app], AskRank::of(asks.first().expect("not empty").1));
        if entry.runs.back().is_some_and(|last| last.rank > rank) {
            for ask in asks.iter().filter(|ask| ask.word.load().is_new() && !ask.is_filed()) {
                let shape = Arc::clone(&ask.submitted_shape);
                self.insert(app, Demand::Ask(ask, shape));
            }
            return;
        }
        if !entry.has_fresh() {
            self.queues[entry.line].fresh.insert(entry.rank);
        }
        entry.priorities.replace(None, Some(rank.priority.0));
        entry.created = entry.created.min(rank.created);
        entry.runs.reserve_exact(usize::from(entry.runs.is_empty()));
        entry.runs.push_back(Run { rank, asks });
        self.rerank(app);
    }

    /// The picked ask, if it is still in its run.
    #[inline]
    pub fn in_run(&self, pick: Pick) -> Option<&AskRecord> {
        self.apps[pick.app].run_lead().filter(|lead| lead.id == pick.rank.id)
    }

    /// [`start`](Self::start) for an ask that is in a run.
    #[inline]
    pub fn start_in_run(&mut self, app: AppKey) -> Ask {
        let runs = self.apps[app].runs.len();
        let ask = self.take_from_run(app, 0, None);
        let (entry, request) = (&mut self.apps[app], &ask.submitted_shape.request);
        let leaf = entry.line;
        let keeps_its_rank =
            entry.runs.len() == runs && self.queues[leaf].queue.app_order() == AppOrder::Fifo;
        if keeps_its_rank && !entry.needs_slot {
            entry.used.grow(request);
            self.charge_path(leaf, request);
        } else {
            self.count_started(app, request);
            self.rerank(app);
        }
        ask
    }

    /// Files the picked ask alone, if it is in a run.
    #[inline]
    pub fn single_out(&mut self, pick: Pick) {
        if self.in_run(pick).is_some() {
            let ask = self.take_from_run(pick.app, 0, None);
            let shape = Arc::clone(&ask.submitted_shape);
            self.apps[pick.app].priorities.replace(None, Some(ask.priority));
            self.file(pick, Demand::Ask(ask, shape));
        }
    }

    /// Takes an ask out of its run, if it is in one.
    #[inline]
    pub fn remove_from_run(&mut self, app: AppKey, ask: &Ask) {
        let (runs, rank) = (&self.apps[app].runs, AskRank::of(ask));
        if let Some(run) = runs.partition_point(|run| run.rank <= rank).checked_sub(1)
            && let Some(position) = runs[run].asks.position_of(ask)
        {
            self.take_from_run(app, run, Some(position));
            self.rerank(app);
        }
    }

    /// Drops the ask that leads an app's runs.
    pub(super) fn skip_in_run(&mut self, app: AppKey) {
        self.take_from_run(app, 0, None);
        self.rerank(app);
    }

    pub(super) fn drop_runs(&mut self, app: AppKey) {
        while !self.apps[app].runs.is_empty() {
            self.end_run(app, 0);
            self.rerank(app);
        }
    }

    /// Without a position, its first.
    #[inline]
    fn take_from_run(&mut self, app: AppKey, run: usize, position: Option<usize>) -> Ask {
        let asks = &mut self.apps[app].runs[run].asks;
        let position = position.unwrap_or_else(|| asks.first().expect("not empty").0);
        let ask = asks.at(position);
        asks.remove(position);
        asks.prefetch_first();
        if asks.is_empty() {
            self.end_run(app, run);
        }
        ask
    }

    fn end_run(&mut self, app: AppKey, run: usize) {
        let entry = &mut self.apps[app];
        let Run { rank, .. } = entry.runs.remove(run).expect("a known run");
        entry.priorities.replace(Some(rank.priority.0), None);
        if entry.runs.is_empty() {
            entry.runs = VecDeque::new();
        }
        if !entry.has_fresh() {
            self.queues[entry.line].fresh.remove(&entry.rank);
        }
    }
}

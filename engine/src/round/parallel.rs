//! Searching and committing on rayon, without changing who gets the room.
//!
//! While searches keep succeeding, the pass draws asks in order and assumes that each will fit.
//! Workers then search for them at once, each in its own shard of the index. What a worker cannot
//! place is searched for everywhere. If that fails too, the assumption was wrong from that ask on:
//! the batch is cut there, and the rest go back to the order. So what is committed is always a
//! prefix of what one thread would have picked.
//!
//! Drawing is serial, so one worker draws the next batch while the others commit this one.

use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::pass::PLACEMENTS_PER_COMMIT;
use super::{Planner, Progress, Shared};
use crate::commit::{Placement, Together};
use crate::demand::Demand;
use crate::model::{Load, Refusal, Ticket};
use crate::placing::placement;
use crate::state::Mark;

/// Below this many asks, waking the pool costs more than it saves.
const PARALLEL_FROM: usize = 1024;
/// The most asks drawn at once, and so the most work that a cut throws away.
const WINDOW_MAX: usize = 4096;
/// With fewer nodes than this for each worker, their shards would fill unevenly.
const NODES_PER_WORKER_MIN: usize = 32;

#[derive(Clone)]
pub(crate) enum Threads {
    One,
    /// Rayon's global pool, or the one that the caller is running in.
    Ambient,
    Pool(Arc<ThreadPool>),
}

impl Threads {
    pub fn count(&self) -> usize {
        match self {
            Self::One => 1,
            Self::Ambient => rayon::current_num_threads(),
            Self::Pool(pool) => pool.current_num_threads(),
        }
    }

    fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self {
            Self::Pool(pool) => pool.install(work),
            Self::One | Self::Ambient => work(),
        }
    }
}

impl Planner {
    /// How many asks may be drawn before they are searched for. Zero means one at a time.
    #[inline]
    pub(super) fn window(&self) -> usize {
        let workers = self.overlay.shards();
        let worthwhile = workers > 1
            && self.streak >= PARALLEL_FROM
            && self.overlay.index.len() >= workers * NODES_PER_WORKER_MIN;
        if worthwhile { self.streak.min(WINDOW_MAX) } else { 0 }
    }

    /// Finds nodes for the asks drawn so far. With `draws_on`, more may be drawn on return.
    pub(super) fn search_drawn(&mut self, draws_on: bool) {
        let drawn = std::mem::take(&mut self.drawn);
        let in_parallel = drawn.len() >= PARALLEL_FROM;
        let mut found = match in_parallel {
            true => self.search_shards(&drawn),
            false => vec![None; drawn.len()],
        };
        let cut = drawn.iter().zip(&mut found).position(|((demand, ends), found)| {
            let Demand::Ask(ask, shape) = demand else { unreachable!("only asks are drawn") };
            if found.is_none()
                && let Some(choice) = self.overlay.choose(shape, self.overlay.policy())
            {
                let load = Load { request: &shape.request, device: choice.device, ends: *ends };
                self.overlay.add(choice.slot, load);
                *found =
                    Some(placement(&self.overlay.index, (Arc::clone(ask), shape), choice, *ends));
            }
            found.is_none()
        });
        let dropped = found.split_off(cut.unwrap_or(drawn.len()));
        self.streak += found.len();
        if in_parallel {
            self.flush();
            self.commit_in_parallel(
                found.into_iter().flatten().collect(),
                draws_on && cut.is_none(),
            );
        } else {
            self.staged.extend(found.into_iter().flatten());
        }
        if let Some(cut) = cut {
            self.streak = 0;
            self.shared.act(|op| {
                dropped.into_iter().flatten().for_each(|seat| op.mark(Mark::Node(seat.node)));
                drawn[cut..]
                    .iter()
                    .for_each(|(demand, _)| op.mark(Mark::Ask(Arc::clone(demand.lead()))));
            });
            self.absorb();
        }
    }

    fn search_shards(&mut self, drawn: &[(Demand, crate::model::Time)]) -> Vec<Option<Placement>> {
        let workers = self.overlay.workers();
        let mut found = vec![None; drawn.len()];
        let part = drawn.len().div_ceil(workers.len());
        let parts = drawn.par_chunks(part).zip(found.par_chunks_mut(part));
        self.threads.run(|| {
            workers.into_par_iter().zip(parts).for_each(|(mut worker, (drawn, found))| {
                for ((demand, ends), found) in drawn.iter().zip(found) {
                    let Demand::Ask(ask, shape) = demand else { continue };
                    *found = worker.place(shape, *ends).map(|(choice, node)| Placement {
                        ask: Arc::clone(ask),
                        shape: shape.id,
                        node: Arc::clone(node),
                        device: choice.device,
                        ends: *ends,
                        ticket: Ticket::MAX,
                    });
                }
            });
        });
        found
    }

    fn commit_in_parallel(&mut self, placements: Vec<Placement>, draws_on: bool) {
        let (shared, threads) = (Arc::clone(&self.shared), self.threads.clone());
        let in_flight = placements.len();
        let draw = || while draws_on && self.draw_one(in_flight) {};
        let commit_all = || {
            // Placements are in the order of their shards, so workers rarely meet on a node.
            let parts = placements.into_par_iter().chunks(PLACEMENTS_PER_COMMIT);
            parts.map(|part| commit(&shared, &part)).reduce(Progress::default, Progress::plus)
        };
        let ((), committed) = threads.run(|| rayon::join(draw, commit_all));
        self.progress.add(committed);
    }

    /// Commits what has been planned.
    pub(super) fn flush(&mut self) {
        if !self.staged.is_empty() {
            self.progress.add(commit(&self.shared, &self.staged));
            self.staged.clear();
        }
    }

    pub(super) fn count(&mut self, asks: usize, committed: Result<(), Refusal>) {
        self.progress.add(Progress::of(asks, committed));
    }
}

/// Commits placements that do not depend on each other. A refused batch is halved until the one to
/// blame is alone. Refusals post marks, which set the round's books right.
fn commit(shared: &Shared, placements: &[Placement]) -> Progress {
    let mut progress = Progress::default();
    let mut batches: Vec<_> = placements.chunks(PLACEMENTS_PER_COMMIT).rev().collect();
    while let Some(batch) = batches.pop() {
        match shared.act(|op| op.place(batch, Together::ForSpeed)) {
            Err(refusal) if batch.len() > 1 && refusal != Refusal::Backlogged => {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([second, first]);
            }
            outcome => progress.add(Progress::of(batch.len(), outcome)),
        }
    }
    progress
}

impl Progress {
    fn of(asks: usize, committed: Result<(), Refusal>) -> Self {
        match committed {
            Ok(()) => Self { placed: asks as u64, ..Self::default() },
            Err(Refusal::Backlogged) => Self { backlogged: true, more: true, ..Self::default() },
            Err(_) => Self { refused: asks as u64, more: true, ..Self::default() },
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.add(other);
        self
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.placed += other.placed;
        self.refused += other.refused;
        self.more |= other.more;
        self.backlogged |= other.backlogged;
    }
}

//! Placing many demands at once, without changing who gets the room.
//!
//! While searches keep succeeding, demands are drawn in windows. Three stages overlap on the
//! workers: one window is drawn, the one before it is searched for, a part in each shard, and the
//! one before that is committed.
//!
//! What a worker cannot place is searched for everywhere. If that fails too, the window is cut
//! there and the rest goes back to the order. So what is committed is always a prefix of what one
//! thread would have picked.

use std::mem::take;

use super::Planner;
use super::draw::{Drawn, Found};
use super::staged::commit_drawn;
use crate::cluster::Worker;
use crate::model::NodePolicy;
use crate::sync::{LOOK_AHEAD, prefetch};

/// Waking the workers pays only once this many searches in a row have succeeded.
const STREAK_MIN: usize = 1024;
/// The most asks drawn at once for each worker, and so the most that share a commit.
const PART_MAX: usize = 2048;
const WINDOW_MAX: usize = 4 * PART_MAX;
/// With fewer nodes than this for each worker, their shards would fill unevenly.
const NODES_PER_WORKER_MIN: usize = 32;

/// Consecutive demands of a window.
type Part = Vec<Drawn>;

impl Planner {
    /// Returns whether it drew anything.
    pub(super) fn place_in_bulk(&mut self) -> bool {
        let index = &self.nodes.index;
        let has_shards = index.shards() > 1 && index.len() >= index.shards() * NODES_PER_WORKER_MIN;
        if self.staged.streak < STREAK_MIN || !has_shards {
            return false;
        }
        self.flush();
        let (mut window, wanted) = (Vec::new(), self.window_size(0).min(STREAK_MIN));
        self.draw().0.fill(&mut window, wanted);
        if window.is_empty() {
            return false;
        }
        self.workers.clone().enter(|| self.overlap_stages(window));
        if self.budget() > 0 {
            // Something else is next, and may be every few asks from here on.
            self.staged.streak = 0;
        }
        self.absorb();
        true
    }

    fn overlap_stages(&mut self, mut window: Part) {
        let (mut found, mut returned) = (Vec::<Part>::new(), Vec::new());
        let (shared, now) = (self.shared.clone(), self.now);
        while !(window.is_empty() && found.is_empty()) {
            let in_flight = window.len() + found.iter().map(Vec::len).sum::<usize>();
            let wanted = if window.is_empty() { 0 } else { self.window_size(in_flight) };
            if self.nodes.policy() == NodePolicy::Defrag {
                window.iter().for_each(|drawn| self.nodes.learn(drawn.shape()));
            }
            self.nodes.changes += window.len();
            let mut parts = split(window, self.nodes.index.shards());
            let workers = self.workers.clone();
            let (mut draw, nodes) = self.draw();

            window = Vec::with_capacity(wanted);
            let searches = nodes.workers().into_iter().zip(&mut parts).collect();
            let search_all = || workers.map(true, searches, |(worker, part)| search(worker, part));
            let commit_all =
                || workers.map(true, take(&mut found), |it| commit_drawn(&shared, it, now));
            let (_, (all_seated, committed)) = rayon::join(
                || draw.fill(&mut window, wanted),
                || rayon::join(search_all, commit_all),
            );
            committed.into_iter().for_each(|progress| self.progress.add(progress));

            for (mut part, all_seated) in parts.into_iter().zip(all_seated) {
                match returned.is_empty() {
                    true if all_seated => {}
                    true => returned = self.search_everywhere(&mut part),
                    false => returned.append(&mut part),
                }
                self.staged.streak += part.len();
                found.extend((!part.is_empty()).then_some(part));
            }

            if !returned.is_empty() {
                returned.append(&mut window);
            }
        }
        self.give_back(returned);
    }

    /// How many asks to draw next. A cut throws away no more than has succeeded before it.
    fn window_size(&self, in_flight: usize) -> usize {
        let most = WINDOW_MAX.min(PART_MAX * self.nodes.index.shards());
        self.budget()
            .min(self.log_room())
            .saturating_sub(in_flight)
            .min(most)
            .min(self.staged.streak)
    }

    /// Finds the seats that a part lacks. Takes out the first demand that has none, and all after.
    fn search_everywhere(&mut self, part: &mut Part) -> Part {
        let cut = part.iter_mut().position(|drawn| {
            if drawn.seat.is_none() {
                drawn.seat = self.nodes.place(drawn.shape(), drawn.ends).map(Found::from);
            }
            drawn.seat.is_none()
        });
        cut.map_or_else(Vec::new, |cut| part.split_off(start_of_demand(part, cut)))
    }

    /// Marks bring the asks back to the order, and take their room off the overlay.
    fn give_back(&mut self, returned: Part) {
        if !returned.is_empty() {
            self.staged.streak = 0;
            self.shared.act(|op| {
                for Drawn { ask, seat, .. } in returned {
                    op.mark_ask(&ask);
                    seat.iter().for_each(|Found(node, _)| op.mark_node(node));
                }
            });
        }
    }
}

/// Into nearly equal parts, without dividing a gang.
fn split(mut window: Part, count: usize) -> Vec<Part> {
    let cut = |left: usize| {
        let at = window.len() * (left - 1) / left;
        window.split_off(if window.is_empty() { 0 } else { start_of_demand(&window, at) })
    };
    let mut parts: Vec<_> = (2..=count).rev().map(cut).collect();
    parts.push(window);
    parts.reverse();
    parts
}

fn start_of_demand(part: &[Drawn], at: usize) -> usize {
    at - part[..at].iter().rev().take_while(|before| before.is_of_one_gang_with(&part[at])).count()
}

/// Returns whether every ask has a seat.
fn search(mut worker: Worker<'_>, part: &mut Part) -> bool {
    let place = |(at, drawn): (usize, &Drawn)| {
        part.get(at + LOOK_AHEAD).inspect(|later| prefetch(&*later.ask));
        worker.place(drawn.shape(), drawn.ends)
    };
    let slots = Vec::from_iter(part.iter().enumerate().map(place));
    for (drawn, slot) in part.iter_mut().zip(&slots) {
        drawn.seat = slot.map(|slot| worker.view(slot).into());
    }
    slots.iter().all(Option::is_some)
}

//! Placements that are planned on the overlay and not yet committed.

use super::draw::{Draw, Drawn, Found};
use super::{Planner, Progress, Shared};
use crate::cluster::Overlay;
use crate::commit::{Generations, Placement, Together};
use crate::model::{Refusal, Time};
use crate::state::Ask;
use crate::sync::Guard;

/// More share the cost of apps, accounts and the log; fewer are undone when one is refused.
const PLACEMENTS_PER_COMMIT: usize = 1024;

#[derive(Default)]
pub(super) struct Staged {
    drawn: Vec<Drawn>,
    /// Asks that the rule counts must learn of, started since they last looked.
    pub uncounted: Vec<Ask>,
    /// Placements since a search last failed or the order ran dry.
    pub streak: usize,
}

impl Planner {
    /// Searches for plain asks one by one, as long as they come. Returns whether it stopped only
    /// because a commit is full.
    pub(super) fn place_plain(&mut self) -> bool {
        let mut drawn = std::mem::take(&mut self.staged.drawn);
        let (before, wanted) = (drawn.len(), PLACEMENTS_PER_COMMIT.min(self.log_room().max(1)));
        let (draw, nodes) = self.draw();
        let is_full = Draw { nodes: Some(nodes), ..draw }.fill(&mut drawn, wanted);
        self.staged.streak += drawn.len() - before;
        self.staged.drawn = drawn;
        if is_full {
            self.flush();
        }
        is_full
    }

    pub(super) fn draw(&mut self) -> (Draw<'_>, &mut Overlay) {
        let Self { order, ledger, gangs, staged, rules, waiting, reservations, now, .. } = self;
        let (uncounted, nodes, now) = (&mut staged.uncounted, None, *now);
        (
            Draw { order, ledger, gangs, uncounted, rules, waiting, reservations, nodes, now },
            &mut self.nodes,
        )
    }

    /// How many more events may go unread.
    pub(super) fn log_room(&self) -> usize {
        self.shared.journals.log_room(&Guard::pin())
    }

    /// Commits what has been planned.
    pub(super) fn flush(&mut self) {
        if !self.staged.drawn.is_empty() {
            let drawn = std::mem::take(&mut self.staged.drawn);
            self.progress.add(commit_drawn(&self.shared, drawn, self.now));
        }
    }

    /// The same, and tells the rule counts where the asks that they count have gone.
    pub(super) fn count_placed(&mut self) {
        self.flush();
        for ask in std::mem::take(&mut self.staged.uncounted) {
            self.rules.follow_ask(&ask, &Guard::pin());
        }
    }
}

/// Commits placements that do not depend on each other. A refused batch is halved until the one to
/// blame is alone. Refusals post marks, which set the round's books right.
pub(super) fn commit_separate(shared: &Shared, batch: &[Placement]) -> Progress {
    match shared.act(|op| op.place(batch, Together::ForSpeed)) {
        Err(refusal) if batch.len() > 1 && refusal != Refusal::Backlogged => {
            let (first, second) = batch.split_at(batch.len() / 2);
            let mut progress = commit_separate(shared, first);
            progress.add(commit_separate(shared, second));
            progress
        }
        outcome => Progress::of(batch.len(), outcome),
    }
}

/// Commits a demand whole. Its marks tell a gang's book, and the rule counts, how that went.
pub(super) fn commit_whole(shared: &Shared, seats: &[Placement], together: Together) -> Progress {
    shared.act(|op| {
        let committed = op.place(seats, together);
        seats.iter().for_each(|seat| op.mark_ask(&seat.ask));
        Progress::of(seats.len(), committed)
    })
}

/// Each gang has a commit of its own, and the asks between two gangs share one.
pub(super) fn commit_drawn(shared: &Shared, part: Vec<Drawn>, now: Time) -> Progress {
    let mut progress = Progress::default();
    let (mut batch, mut rest) = (Vec::with_capacity(part.len()), part.into_iter().peekable());
    while let Some(drawn) = rest.next() {
        let (is_gang, ends) = (drawn.ask.is_placeholder(), drawn.ends);
        let goes_on = rest.peek().is_some_and(|next| match is_gang {
            true => next.is_of_one_gang_with(&drawn),
            false => !next.ask.is_placeholder(),
        });
        let shape = drawn.shape().id;
        let Drawn { ask, app_generation: app, seat, .. } = drawn;
        let Found(node, generation) = seat.expect("it was found");
        batch.push(Placement { ask, shape, node, seen: Generations { node: generation, app } });
        if !goes_on {
            let estimate = (ends < Time::NEVER).then(|| ends.since(now));
            progress.add(match is_gang {
                true => commit_whole(shared, &batch, Together::AsGang(estimate)),
                false => commit_separate(shared, &batch),
            });
            batch.clear();
        }
    }
    progress
}

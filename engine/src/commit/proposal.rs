//! Commits what another planner than the round proposes.
//!
//! A proposal may be of any age, so its ticket, its end and the quota that others have reserved are
//! all read from the records. One that cannot succeed is refused before anything is written, so it
//! can be repeated without end and leave no marks.

use std::sync::Arc;

use super::bills::{self, Grouped};
use super::claim::Claim;
use super::place::{Terms, with_room_taken};
use super::{Operation, Placement, Together};
use crate::model::Refusal;
use crate::state::{Mark, Node, Phase};

impl Operation<'_> {
    /// The placements are one ask's, or those of one gang.
    pub fn place_proposed(&mut self, all: &[Placement], together: Together) -> Result<(), Refusal> {
        let (lead, is_gang) = (&all[0].ask, together != Together::ForSpeed);
        let demand = if is_gang { lead.app.id } else { lead.id };
        let behind_holds = Some((demand, together.ends(lead, self.now)));
        let unshown_as = is_gang.then(|| self.journals.ids(1));
        let terms = Terms { together, behind_holds, unshown_as };
        self.rehearse(all, terms)?;
        let outcome = self.journals.during_proposal(|| self.place_on(all, terms));
        self.mark_placements(all);
        for (placement, commit) in all.iter().zip(unshown_as.iter().cycle()) {
            self.mark(Mark::GangStarted(Arc::clone(&placement.node), *commit));
        }
        outcome
    }

    /// Lets snapshots show what a commit has put on a node.
    pub fn show(&self, node: &Node, commit: u64) {
        self.change_node(node, |record| record.forget_unshown(|it| it.commit == commit));
    }

    /// The checks of a commit, on the records as they are.
    fn rehearse(&self, all: &[Placement], terms: Terms) -> Result<(), Refusal> {
        if self.journals.is_backlogged(self.guard) {
            return Err(Refusal::Backlogged);
        }
        let claims = all.iter().map(|placement| {
            let (ask, ends) = (&placement.ask, terms.together.ends(&placement.ask, self.now));
            let state = ask.word.load();
            let reserved = (state.phase == Phase::Reserved).then(|| ask.seat.load(self.guard));
            let claim = self.claimed(placement, state.attempt, ends);
            let is_open = state.is_waiting() && claim.shape.id == placement.shape;
            is_open.then_some(Claim { reserved: reserved.flatten(), ..claim })
        });
        let claims: smallvec::SmallVec<[_; 1]> =
            claims.collect::<Option<_>>().ok_or(Refusal::AskTaken)?;
        let accounts = bills::by_account(&bills::by_app(&claims, self.guard));
        if !accounts.iter().all(|bill| bill.account.admits(terms.bill(bill), self.guard)) {
            return Err(Refusal::OverLimit);
        }
        let ticket = terms.ticket(&claims);
        for part in Grouped::by(&claims, |claim| claim.node().id).parts() {
            with_room_taken(part[0].1.node().record.load(self.guard), part, ticket)?;
        }
        let app = all[0].ask.app.record.load(self.guard);
        let waiting = all[0].ask.app.ask_records(self.guard).filter(|ask| ask.is_placeholder());
        let waiting = waiting.filter(|ask| ask.word.load().is_waiting());
        match app.stopping {
            Some(_) => Err(Refusal::AppStopping),
            None if terms.unshown_as.is_some() && waiting.count() > all.len() => {
                Err(Refusal::AppChanged)
            }
            None => Ok(()),
        }
    }
}

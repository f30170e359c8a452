//! Chooses seats for equal asks, each of which the rules must allow after those before it.

use super::{Asker, DOMAINS_TRIED_MAX, Passes, RuleCounts};
use crate::cluster::NodeView;

impl RuleCounts {
    /// Takes up to `count` of `seats`, always the first that is allowed, and assumes them taken.
    pub fn pick<T: Copy>(
        &mut self,
        (asker, passes): (&Asker, Passes<'_>),
        mut seats: Vec<(T, NodeView<'_>)>,
        count: usize,
    ) -> Vec<T> {
        let (start, is_founder) = (self.checkpoint(), self.judge(asker, passes).is_founder());
        let mut best = Vec::new();
        for _ in 0..if is_founder { DOMAINS_TRIED_MAX } else { 1 } {
            let picked = self.pick_in_order((asker, passes), &seats, count);
            self.return_to(start);
            let Some((_, first)) = picked.first() else { break };
            seats.retain(|(_, view)| !asker.finds_alike(view.spec, first.spec));
            if picked.len() > best.len() {
                best = picked;
            }
            if best.len() == count {
                break;
            }
        }
        best.iter().for_each(|(_, view)| drop(self.assume_placed(asker, view.node.id)));
        best.into_iter().map(|(seat, _)| seat).collect()
    }

    fn pick_in_order<'v, T: Copy>(
        &mut self,
        (asker, passes): (&Asker, Passes<'_>),
        seats: &[(T, NodeView<'v>)],
        count: usize,
    ) -> Vec<(T, NodeView<'v>)> {
        // Those that a spread has refused so far may be allowed after any further pick.
        let (mut picked, mut deferred, mut rest) = (Vec::new(), Vec::new(), seats.iter());
        while picked.len() < count {
            let judge = self.judge(asker, passes);
            let objection =
                |(_, view): &(T, NodeView<'_>)| judge.objection(view.node.id, view.spec);
            let seat = match deferred.iter().position(|seat| objection(seat).is_none()) {
                Some(at) => Some(deferred.remove(at)),
                None => rest.by_ref().copied().find(|seat| {
                    let objection = objection(seat);
                    deferred.extend(objection.as_ref().filter(|it| it.may_lift()).map(|_| *seat));
                    objection.is_none()
                }),
            };
            drop(judge);
            let Some(seat) = seat else { break };
            self.assume_placed(asker, seat.1.node.id);
            picked.push(seat);
        }
        picked
    }
}

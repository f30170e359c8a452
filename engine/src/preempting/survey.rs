//! Roughly how many victims a seat costs on each node, which tells the domains worth a search.

use super::rights::Losses;
use super::{Outlook, Search};
use crate::cluster::Slot;
use crate::model::{Shape, Time, Want, could_hold, fit, lacks};
use crate::placing::Price;
use crate::sync::Guard;

/// A cost of one victim. Several seats may share it.
const VICTIM: u64 = 1 << 10;

impl Search<'_> {
    /// Up to `per_node` seats on each node.
    pub(super) fn survey(
        &self,
        outlook: &mut Outlook,
        shape: &Shape,
        per_node: usize,
    ) -> Vec<(Price, Slot)> {
        let (Self { order, index, rights, passes, respects, destination, .. }, guard) =
            (*self, &Guard::pin());
        let (want, mut offers) = (Want { overrides: passes, ..Want::plain(shape) }, Vec::new());
        for slot in index.candidates(shape) {
            let (node, spec) = (index.view(slot).node, index.view(slot).spec);
            let mut room = outlook.room(index, slot).clone();
            outlook.effort += 1;
            if !could_hold(spec, shape)
                || !destination.admits(shape, &spec.pools)
                || room.holds().iter().any(|hold| respects.contains(&hold.ticket))
            {
                continue;
            }
            let victims = outlook.victims_on(
                (order, index),
                slot,
                |app, priority| rights.reach(order, app, priority),
                guard,
            );
            outlook.effort += victims.len();
            let (mut victims, end) = (victims.iter(), offers.len() + per_node);
            let (mut evicted, mut cost) = (0, 0);
            loop {
                let mut seats = 0;
                while offers.len() + seats < end && fit(spec, &room, want).is_ok() {
                    room.take(spec, shape, Time::NEVER);
                    seats += 1;
                }
                if seats > 0 {
                    // A node's seats can be had only in their order.
                    cost = cost.max(std::mem::take(&mut evicted) * VICTIM / seats as u64);
                    offers.resize(offers.len() + seats, (Price(Time::ZERO, cost), slot));
                }
                let names = shape.request.iter().map(|(name, _)| name);
                let lacking = names.filter(|name| lacks(spec, &room, want, name));
                let lacking = Vec::from_iter(
                    lacking.flat_map(|name| [name].into_iter().chain(spec.pools.meters_of(name))),
                );
                let Some(victim) = victims.find(|victim| {
                    offers.len() < end
                        && victim.holds_any(|name| lacking.contains(&name))
                        && rights
                            .allow((order, outlook), (&Losses::default(), &lacking), victim)
                            .is_some()
                }) else {
                    break;
                };
                for load in victim.loads_on(node) {
                    room.has(load).then(|| room.remove(load));
                    evicted += 1;
                }
            }
        }
        offers
    }
}

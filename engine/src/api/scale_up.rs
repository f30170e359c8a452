//! Calls for a driver whose cluster has an autoscaler.

use foldhash::{HashMap, HashSet};

use super::{AppHandle, AskHandle, Engine};
use crate::model::{Name, Time, Want, fit};
use crate::state::Phase;
use crate::sync::{Guard, lock};

impl Engine {
    /// The asks and placeholders that more nodes would help, in order, as of the last round.
    ///
    /// Each has found no node, and is within its limits once those ahead of it are counted. Asks that
    /// require one node, wait for their victims or wait for a placeholder's place are left out.
    /// Waits for a running round.
    pub fn scale_up_demand(&self) -> Vec<AskHandle> {
        lock(&self.planner).scale_up_demand().into_iter().map(AskHandle).collect()
    }

    /// Says that nodes are on their way until then, which replaces what was said before.
    ///
    /// Meanwhile a waiting gang reserves room even if the cluster could not hold all of it, has the
    /// first claim on each node that comes, and does not time out. Waits for a running round.
    pub fn expect_nodes(&self, until: Time) {
        self.between_rounds(|planner| planner.expect_nodes(until));
    }

    /// A waiting gang's placeholders whose reserved room is free now and is not lent to other work,
    /// each with its node. A reservation can still move or yield, with `Unreserved`.
    ///
    /// If the gang has identities or rules, these are placeholders that the rules allow together,
    /// and the call waits for a running round. Otherwise it is lock-free.
    pub fn gathered(&self, AppHandle(app): &AppHandle) -> Vec<(AskHandle, Name)> {
        let (guard, mut rooms) = (&Guard::pin(), HashMap::default());
        let asks = app.asks(guard).filter(|_| self.owns(app.engine));
        let reserved =
            asks.filter(|ask| ask.is_placeholder() && ask.word.load().phase == Phase::Reserved);
        let gathered = reserved.filter_map(|ask| {
            let seat = ask.seat.load(guard)?;
            let node = seat.node.record.load(guard);
            let room = rooms.entry(seat.node.id).or_insert_with(|| node.room.clone());
            room.holds().iter().find(|hold| hold.ticket == seat.ticket && hold.start.is_none())?;
            let want = Want { ticket: seat.ticket, ..Want::plain(ask.shape(guard)) };
            fit(seat.node.spec(node), room, want).ok()?;
            room.take(seat.node.spec(node), want.shape, Time::NEVER);
            Some((AskHandle(ask.clone()), seat.node.name.clone()))
        });
        let mut gathered: Vec<_> = gathered.collect();
        let has_rules = app.group_shapes.iter().any(|shape| shape.rules().is_some());
        let asks: Vec<_> = gathered.iter().map(|(AskHandle(ask), _)| ask.clone()).collect();
        if !asks.is_empty() && (has_rules || asks.iter().any(|ask| ask.has_identity())) {
            let allowed = self.between_rounds(|planner| planner.allowed_together(&asks));
            let allowed = HashSet::from_iter(allowed);
            gathered.retain(|(AskHandle(ask), _)| allowed.contains(&ask.id));
        }
        gathered
    }
}

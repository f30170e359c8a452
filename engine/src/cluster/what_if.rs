//! A trial on an overlay and on the rule counts together, which is taken back unless it is kept.

use foldhash::HashSet;

use super::rules::{Asker, Checkpoint, RuleCounts};
use super::{Overlay, Slot};
use crate::model::{Resources, Room, Time};

pub(crate) struct WhatIf<'a> {
    pub nodes: &'a mut Overlay,
    /// There, and prepared, if rules judge the demand.
    pub rules: Option<&'a mut RuleCounts>,
    rooms_before: Vec<(Slot, Room)>,
    rules_before: Option<Checkpoint>,
}

impl<'a> WhatIf<'a> {
    pub fn on(nodes: &'a mut Overlay, rules: Option<&'a mut RuleCounts>) -> Self {
        let rules_before = rules.as_ref().map(|rules| rules.checkpoint());
        Self { nodes, rules, rooms_before: Vec::new(), rules_before }
    }

    /// Puts an ask on a node that it fits.
    pub fn place(&mut self, slot: Slot, request: &Resources, ends: Time, asker: Option<&Asker>) {
        let view = self.nodes.index.view(slot);
        if let Some((rules, asker)) = self.rules.as_deref_mut().zip(asker) {
            rules.assume_placed(asker, view.node.id);
        }
        self.rooms_before.push((slot, view.room.clone()));
        self.nodes.take(slot, request, ends);
    }

    /// The room stays taken. The rule counts learn only from the records, once there is a commit.
    pub fn keep(&mut self) {
        self.rooms_before.clear();
    }

    pub fn undo(&mut self) {
        let mut restored = HashSet::default();
        for (slot, room) in self.rooms_before.drain(..).filter(|(slot, _)| restored.insert(*slot)) {
            self.nodes.restore(slot, room);
        }
        if let Some((rules, before)) = self.rules.as_deref_mut().zip(self.rules_before) {
            rules.return_to(before);
        }
    }
}

impl Drop for WhatIf<'_> {
    fn drop(&mut self) {
        self.undo();
    }
}

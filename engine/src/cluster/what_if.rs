//! A trial on an overlay and on the rule counts together, which is taken back unless it is kept.

use foldhash::HashSet;

use super::rules::{Asker, Checkpoint, RuleCounts};
use super::{Overlay, Slot};
use crate::model::{Room, Shape, Time};

pub(crate) struct WhatIf<'a> {
    pub nodes: &'a mut Overlay,
    /// There, and prepared, if rules judge the demand.
    pub rules: Option<&'a mut RuleCounts>,
    rooms_before: Vec<(Slot, Room)>,
    rules_before: Option<Checkpoint>,
}

/// How far a trial had come.
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    rooms: usize,
    rules: Option<Checkpoint>,
}

impl<'a> WhatIf<'a> {
    pub fn on(nodes: &'a mut Overlay, rules: Option<&'a mut RuleCounts>) -> Self {
        let rules_before = rules.as_ref().map(|rules| rules.checkpoint());
        Self { nodes, rules, rooms_before: Vec::new(), rules_before }
    }

    /// Puts an ask on a node that it fits.
    pub fn place(&mut self, slot: Slot, shape: &Shape, ends: Time, asker: Option<&Asker>) {
        let view = self.nodes.index.view(slot);
        if let Some((rules, asker)) = self.rules.as_deref_mut().zip(asker) {
            rules.assume_placed(asker, view.node.id);
        }
        self.rooms_before.push((slot, view.room.clone()));
        self.nodes.take(slot, shape, ends);
    }

    /// The room stays taken. The rule counts learn only from the records, once there is a commit.
    pub fn keep(&mut self) {
        self.rooms_before.clear();
    }

    pub fn stage(&self) -> Stage {
        Stage {
            rooms: self.rooms_before.len(),
            rules: self.rules.as_ref().map(|it| it.checkpoint()),
        }
    }

    /// Takes back what was placed since then.
    pub fn return_to(&mut self, stage: Stage) {
        let mut restored = HashSet::default();
        let since = self.rooms_before.drain(stage.rooms..);
        for (slot, room) in since.filter(|(slot, _)| restored.insert(*slot)) {
            self.nodes.restore(slot, room);
        }
        if let Some((rules, before)) = self.rules.as_deref_mut().zip(stage.rules) {
            rules.return_to(before);
        }
    }

    pub fn undo(&mut self) {
        self.return_to(Stage { rooms: 0, rules: self.rules_before });
    }
}

impl Drop for WhatIf<'_> {
    fn drop(&mut self) {
        self.undo();
    }
}

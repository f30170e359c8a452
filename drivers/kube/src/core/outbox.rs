//! The writes that need no second look before they are sent.

use std::collections::VecDeque;

use jiff::Timestamp;
use longshore_engine::Time;

use super::Core;
use crate::writes::{Lane, Notice, Write};

/// Of each type. Beyond this the oldest is dropped.
const EVENTS_KEPT: usize = 10_000;

#[derive(Default)]
pub(super) struct Outbox {
    lanes: [VecDeque<Write>; Lane::ALL.len()],
    /// They go before other Events.
    warnings: VecDeque<Write>,
}

impl Outbox {
    pub fn lane(&mut self, lane: Lane) -> &mut VecDeque<Write> {
        &mut self.lanes[lane as usize]
    }

    pub fn pop(&mut self, lane: Lane) -> Option<Write> {
        self.warnings.pop_front_if(|_| lane == Lane::Events).or_else(|| self.lane(lane).pop_front())
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.iter().chain([&self.warnings]).all(VecDeque::is_empty)
    }
}

impl Core {
    pub(super) fn tell(&mut self, mut notice: Notice) {
        if !self.leads && !self.is_synced {
            return;
        }
        let since_epoch = self.clock.time(self.now).since(Time::ZERO);
        notice.at = Timestamp::UNIX_EPOCH.checked_add(since_epoch).unwrap_or_default();
        let queue = if notice.is_warning {
            &mut self.outbox.warnings
        } else {
            self.outbox.lane(Lane::Events)
        };
        if queue.len() == EVENTS_KEPT {
            queue.pop_front();
            self.setup.monitor.count(|all| all.events_lost += 1);
        }
        queue.push_back(Write::Event(notice));
    }
}

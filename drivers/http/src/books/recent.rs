//! The latest events, numbered across engines.

use std::collections::VecDeque;

use longshore_engine::{Event, EventKind};

use super::Moment;
use super::entry::{Ended, Entry};

/// About 16 MB.
const EVENTS_KEPT: usize = 50_000;

#[derive(Default)]
pub(crate) struct Recent {
    entries: VecDeque<Entry>,
    /// The id of the newest event. The first is 1.
    pub latest: u64,
    /// The id that YuniKorn's next record gets. The first is 0.
    pub next_record: u64,
}

impl Recent {
    pub(super) fn push(&mut self, time: Moment, mut event: Event, ended: Ended) {
        // Such a list has any length, and may come with every new node.
        if let EventKind::Config { queues, .. } = &mut event.kind {
            *queues = Vec::new();
        }
        if self.entries.len() == EVENTS_KEPT {
            self.entries.pop_front();
        }
        self.latest += 1;
        let entry = Entry { id: self.latest, first_record: self.next_record, time, event, ended };
        entry.records(|_| self.next_record += 1);
        self.entries.push_back(entry);
    }

    /// The kept events that came after this one.
    pub fn after(&self, id: u64) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.range(self.entries.partition_point(|entry| entry.id <= id)..)
    }

    /// The time of the oldest event that is kept, if older ones have been dropped.
    pub fn cut_at(&self) -> Option<Moment> {
        self.entries.front().filter(|entry| entry.id > 1).map(|entry| entry.time)
    }

    pub fn lowest_record(&self) -> u64 {
        self.entries.front().map_or(0, |entry| entry.first_record)
    }

    /// The kept events from the one that holds this record.
    pub fn starting_at_record(&self, id: u64) -> impl Iterator<Item = &Entry> {
        let after = self.entries.partition_point(|entry| entry.first_record <= id);
        self.entries.range(after.saturating_sub(1)..)
    }
}

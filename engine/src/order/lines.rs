//! Where an app waits: in its leaf, or under a half-life in its user's *line* of that leaf.
//!
//! A line is an entry below the leaf, and is ranked among the other lines as a queue is among its
//! siblings. So serving a user moves one entry, however many of their apps wait.

use std::sync::Arc;

use super::{AppKey, Order, QueueEntry, QueueKey};
use crate::model::Resources;
use crate::state::App;

impl Order {
    pub(super) fn join_line(&mut self, leaf: QueueKey, app: &App) -> QueueKey {
        if self.queues[leaf].queue.half_life().is_none() {
            return leaf;
        }
        let name = (leaf, app.spec.user.clone());
        let line = self.lines.get(&name).map(|(line, _)| *line).unwrap_or_else(|| {
            let QueueEntry { queue, depth, .. } = &self.queues[leaf];
            let mut entry =
                QueueEntry::new(queue, (Some(leaf), depth + 1), (app.id, self.queues.vacant_key()));
            entry.user = Some(app.spec.user.clone());
            let line = self.queues.insert(entry);
            self.follow_leaf(line);
            line
        });
        self.lines.entry(name).or_insert((line, 0)).1 += 1;
        line
    }

    /// The app that leaves has nothing filed or counted there any more.
    pub(super) fn leave_line(&mut self, line: QueueKey) {
        let Some(name) = self.queues[line].parent.zip(self.queues[line].user.clone()) else {
            return;
        };
        let (_, members) = self.lines.get_mut(&name).expect("a known line");
        *members -= 1;
        if *members == 0 {
            self.lines.remove(&name);
            self.remove_entry(line);
        }
    }

    /// Follows a new queue tree. The caller ranks the apps and the queues.
    pub(super) fn configure_lines(&mut self, changed_leaves: &[QueueKey]) {
        let apps = changed_leaves.iter().flat_map(|leaf| &self.queues[*leaf].apps);
        Vec::from_iter(apps.copied()).into_iter().for_each(|app| self.change_line(app));
        Vec::from_iter(self.lines.values().map(|(line, _)| *line))
            .into_iter()
            .for_each(|line| self.follow_leaf(line));
    }

    fn follow_leaf(&mut self, line: QueueKey) {
        let leaf = self.queues[line].parent.expect("a line has its leaf");
        let (entry, leaf) = self.queues.get2_mut(line, leaf).expect("both are there");
        (entry.queue, entry.divisors) = (Arc::clone(&leaf.queue), leaf.divisors.clone());
        entry.has_guarantee = leaf.has_guarantee;
        self.remember(line);
    }

    fn change_line(&mut self, app: AppKey) {
        self.unpark_all(app);
        let new = self.join_line(self.apps[app].queue, &Arc::clone(&self.apps[app].app));
        let entry = &mut self.apps[app];
        let (old, used) = (std::mem::replace(&mut entry.line, new), entry.used.clone());
        self.queues[old].priorities.replace(entry.counted.take(), None);
        if self.queues[old].fresh.remove(&entry.rank) {
            self.queues[new].fresh.insert(entry.rank);
        }
        self.for_path(old, |queue| queue.used.grow(&Resources::new().minus(&used)));
        self.for_path(new, |queue| queue.used.grow(&used));
        self.rerank_path(old);
        self.rerank(app);
        self.leave_line(old);
    }
}

//! The queue tree.

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use longshore_engine::{Config, Name, QueueLimits, Time};

use super::accounts::{Account, Accounts, Growth, Owner};
use super::forget;
use super::guarantee::Guarantee;
use super::ledger::shown;
use crate::violation::{Findings, broken};

/// A position in [`Queues`]. It stays valid while an app or a child holds it, because a queue that
/// has either is never dropped, whatever the events say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct QueueId(usize);

#[derive(Debug, Default)]
pub(crate) struct Queues {
    all: Vec<Queue>,
    vacant: Vec<QueueId>,
    by_path: HashMap<Name, QueueId>,
    /// Until a `config` lists some queues, they are taken as they come.
    configured: bool,
    pub now: Time,
}

#[derive(Debug, Default)]
struct Queue {
    path: Name,
    parent: Option<QueueId>,
    children: u64,
    apps: u64,
    accounts: Accounts,
    guarantee: Guarantee,
    is_paused: bool,
}

impl Queues {
    pub fn path(&self, queue: QueueId) -> &Name {
        &self.all[queue.0].path
    }

    pub fn is_paused(&self, queue: QueueId) -> bool {
        self.all[queue.0].is_paused
    }

    pub fn min_run_time(&self, queue: QueueId) -> Duration {
        self.all[queue.0].guarantee.min_run_time(self.now)
    }

    pub fn allocated(&self, path: &str, resource: &str) -> Option<i128> {
        Some(self.all[self.by_path.get(path)?.0].accounts.total.held.get(resource))
    }

    pub fn configure(&mut self, queues: &[QueueLimits], findings: &mut Findings) {
        self.configured = !queues.is_empty();
        self.all.iter_mut().for_each(|queue| queue.accounts.clear_limits());
        let listed: HashSet<_> = queues.iter().map(|limits| self.set_limits(limits)).collect();
        if !self.configured {
            return;
        }
        let mut omitted: Vec<_> =
            self.by_path.values().copied().filter(|id| !listed.contains(id)).collect();
        // Children come before their parents, and reports in a repeatable order.
        omitted.sort_by_key(|&id| Reverse(self.path(id)));
        for id in omitted {
            let Queue { ref path, apps, children, .. } = self.all[id.0];
            if apps > 0 {
                broken!(findings, NoOrphans, "config omits queue {path}, which has {apps} apps");
            } else if children == 0 {
                self.vacate(id);
            }
        }
    }

    pub fn update(&mut self, limits: &QueueLimits, findings: &mut Findings) {
        if let Some((parent, _)) = limits.queue.rsplit_once('.') {
            self.expect(parent, "queue_updated", findings);
        }
        self.set_limits(limits);
    }

    pub fn remove(&mut self, path: &str, findings: &mut Findings) {
        let Some(id) = self.expect(path, "queue_removed", findings) else { return };
        match self.all[id.0] {
            Queue { apps: 0, children: 0, .. } => self.vacate(id),
            Queue { apps, children, .. } => broken!(
                findings,
                NoOrphans,
                "queue {path} is removed with {apps} apps and {children} children"
            ),
        }
    }

    pub fn join(&mut self, path: &str, findings: &mut Findings) -> QueueId {
        let id = self.expect(path, "app_added", findings).unwrap_or_else(|| self.ensure(path));
        self.all[id.0].apps += 1;
        id
    }

    pub fn leave(&mut self, queue: QueueId) {
        self.all[queue.0].apps -= 1;
    }

    /// Makes one change to every account that covers `owner`, from `leaf` up to the root.
    pub fn post(&mut self, leaf: QueueId, owner: &Owner, change: impl Fn(&mut Account)) {
        let mut next = Some(leaf);
        while let Some(id) = next {
            let queue = &mut self.all[id.0];
            queue.accounts.post(owner, &change);
            next = queue.parent;
        }
    }

    pub fn check(
        &self,
        leaf: QueueId,
        owner: &Owner,
        growth: &Growth<'_>,
        findings: &mut Findings,
    ) {
        let mut next = Some(leaf);
        while let Some(id) = next {
            let queue = &self.all[id.0];
            queue.accounts.check(&queue.path, owner, growth, findings);
            next = queue.parent;
        }
    }

    pub fn with_guarantees(&mut self, leaf: QueueId, change: impl Fn(&mut Guarantee)) {
        let mut next = Some(leaf);
        while let Some(id) = next {
            change(&mut self.all[id.0].guarantee);
            next = self.all[id.0].parent;
        }
    }

    /// Checks the queues that a victim is under and its asker is not.
    pub fn check_guarantees(
        &mut self,
        (victim, asker): (QueueId, QueueId),
        resource: &str,
        what: impl fmt::Display,
        findings: &mut Findings,
    ) {
        let lineage =
            |leaf| std::iter::successors(Some(leaf), |id: &QueueId| self.all[id.0].parent);
        let branch = lineage(victim).take_while(|id| lineage(asker).all(|other| other != *id));
        for id in Vec::from_iter(branch) {
            let Queue { path, accounts, guarantee, .. } = &mut self.all[id.0];
            if let Some((stays, amount)) =
                guarantee.shortfall(resource, &accounts.total.held, self.now)
            {
                let (stays, amount) = (shown(resource, stays), shown(resource, amount));
                broken!(
                    findings,
                    JustPreemption,
                    "evicting {what} leaves queue {path} {resource}={stays}, under its guarantee of {amount}"
                );
            }
        }
    }

    fn expect(&self, path: &str, event: &str, findings: &mut Findings) -> Option<QueueId> {
        let id = self.by_path.get(path).copied();
        if id.is_none() && self.configured {
            broken!(findings, NoOrphans, "{event} needs queue {path}, which does not exist");
        }
        id
    }

    fn set_limits(&mut self, limits: &QueueLimits) -> QueueId {
        let is_new = !self.by_path.contains_key(&limits.queue);
        let id = self.ensure(&limits.queue);
        self.all[id.0].guarantee.set(&limits.guaranteed, is_new, self.now);
        self.all[id.0].guarantee.set_min_run_time(
            limits.min_run_time.unwrap_or_default(),
            is_new,
            self.now,
        );
        self.all[id.0].is_paused = limits.paused;
        self.all[id.0].accounts.set_limits(limits);
        id
    }

    /// Finds or creates a queue and its ancestors. Levels deeper than the engine allows count as
    /// one, which bounds the work that an absurd path can cause.
    fn ensure(&mut self, path: &str) -> QueueId {
        let ancestors = path.match_indices('.').take(Config::DEPTH_MAX - 1);
        let parent =
            ancestors.fold(None, |parent, (end, _)| Some(self.ensure_under(parent, &path[..end])));
        self.ensure_under(parent, path)
    }

    fn ensure_under(&mut self, parent: Option<QueueId>, path: &str) -> QueueId {
        if let Some(&id) = self.by_path.get(path) {
            return id;
        }
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.all.push(Queue::default());
            QueueId(self.all.len() - 1)
        });
        self.all[id.0] = Queue { path: path.into(), parent, ..Queue::default() };
        self.by_path.insert(path.into(), id);
        if let Some(parent) = parent {
            self.all[parent.0].children += 1;
        }
        id
    }

    fn vacate(&mut self, id: QueueId) {
        let queue = std::mem::take(&mut self.all[id.0]);
        forget(&mut self.by_path, &queue.path);
        if let Some(parent) = queue.parent {
            self.all[parent.0].children -= 1;
        }
        self.vacant.push(id);
    }
}

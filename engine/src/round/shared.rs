//! What the API and the round have in common, and the directory of queues and accounts.
//!
//! The locks in this file are the engine's edge: submitting an app, reloading, and looking a name
//! up. No commit, release or removal takes one.

use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use dashmap::DashMap;
use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::commit::Operation;
use crate::model::{AppSpec, Config, Event, EventKind, Name, Resources, Subject};
use crate::state::queues::QueueTree;
use crate::state::{Account, App, Cap, Journals, Mark, Node, Payer, PoolTable, Shapes};
use crate::sync::{Counter, Guard, Mutex};

pub(crate) struct Shared {
    pub journals: Journals,
    pub shapes: Shapes,
    /// Replaced only under the directory's lock.
    pub tree: ArcSwap<QueueTree>,
    /// Replaced only between rounds.
    pub pools: ArcSwap<PoolTable>,
    pub directory: Mutex<Directory>,
    pub apps: DashMap<Name, Arc<App>, RandomState>,
    pub nodes: DashMap<Name, Arc<Node>, RandomState>,
    /// With two-step releases, how long a confirmation is waited for.
    pub confirm_within: Option<Duration>,
    /// Whether a plan to preempt needs the driver's consent.
    pub vets_evictions: bool,
    /// Not zero while scheduling is on hold.
    pub held: Counter,
    /// Not zero if most apps have ended since the tables were last swept.
    pub has_shrunk: Counter,
}

impl Shared {
    /// Runs one operation.
    #[inline]
    pub fn act<R>(&self, operation: impl FnOnce(&mut Operation<'_>) -> R) -> R {
        let guard = Guard::pin();
        operation(&mut Operation::begin(&self.journals, &guard))
    }

    /// Forgets unused shapes and accounts after a burst. Submissions do that too, but none may
    /// follow. Unread events keep their asks, so this comes after they are taken.
    pub fn sweep(&self) {
        if self.has_shrunk.get() == 0 {
            return;
        }
        self.has_shrunk.set(0);
        self.shapes.sweep();
        if let Ok(mut directory) = self.directory.try_lock() {
            directory.sweep();
        }
    }
}

impl Drop for Shared {
    /// Apps and nodes list their asks, and asks point back at them.
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let guard = &Guard::pin();
        self.apps.iter().for_each(|app| app.forget_asks(guard));
        self.nodes.iter().for_each(|node| node.forget_holders(guard));
    }
}

/// Finds the accounts for an app, so that apps under one limit share its account.
#[derive(Default)]
pub(crate) struct Directory {
    accounts: HashMap<(Name, Option<Subject>), Weak<Account>>,
    payers: HashMap<(Vec<u64>, Option<Name>), Weak<Payer>>,
    sweep_at: usize,
}

impl Directory {
    pub fn payer(
        &mut self,
        journals: &Journals,
        tree: &QueueTree,
        queue: &str,
        app: &AppSpec,
    ) -> Arc<Payer> {
        if self.payers.len() > self.sweep_at {
            self.sweep();
        }
        let group = tree.charged_group(queue, app);
        let caps = tree.caps(queue, &app.user, group.as_ref());
        let accounts = caps.into_iter().map(|cap| self.account(journals, cap)).collect();
        self.intern(journals, accounts, group)
    }

    /// Publishes a tree whose limits differ, and moves every app under the new ones.
    ///
    /// Until `events` are in the log an app is under its old and new limits at once, so commits go
    /// on meanwhile and are right on whichever side of those events they land.
    pub fn install(&mut self, shared: &Shared, tree: QueueTree, mut events: Vec<EventKind>) {
        let mut apps: Vec<_> = shared.apps.iter().map(|app| Arc::clone(&app)).collect();
        apps.sort_unstable_by_key(|app| app.id);
        let mut moves = Vec::new();
        shared.act(|op| {
            for app in apps {
                let old = Arc::clone(&app.record.load(op.guard).payer);
                let new = self.payer(op.journals, &tree, &app.queue, &app.spec);
                if !Arc::ptr_eq(&old, &new) {
                    let added = new.accounts.iter().filter(|account| !old.has(account));
                    let both = old.accounts.iter().chain(added).cloned().collect();
                    op.recharge(&app, &self.intern(op.journals, both, new.group.clone()));
                    moves.push((app, old.group != new.group, new));
                }
            }
            // An app that is regrouped must not end before the log has said so.
            let regrouped: Vec<_> = moves.iter().filter(|m| m.1 && op.pin_app(&m.0)).collect();
            events.extend(regrouped.iter().map(|(app, _, payer)| EventKind::AppRecharged {
                app: app.spec.id.clone(),
                charged_group: payer.group.clone(),
            }));
            op.announce_revision(events);
            shared.tree.store(Arc::new(tree));
            moves.iter().for_each(|(app, _, payer)| op.recharge(app, payer));
            regrouped.iter().for_each(|(app, ..)| op.unpin_app(app));
            op.mark(Mark::Queues);
        });
    }

    /// Installs the tree for a configuration and a cluster size.
    pub fn rebuild(&mut self, shared: &Shared, config: Arc<Config>, cluster: Resources) {
        let tree = shared.tree.load().rebuilt(config, cluster);
        let queues = tree.iter().map(|queue| queue.announced()).collect();
        self.install(shared, tree, vec![EventKind::Config { queues, version: Event::VERSION }]);
    }

    /// Forgets the accounts that no app is charged to.
    pub fn sweep(&mut self) {
        self.accounts.retain(|_, account| account.strong_count() > 0);
        self.payers.retain(|_, payer| payer.strong_count() > 0);
        self.accounts.shrink_to_fit();
        self.payers.shrink_to_fit();
        self.sweep_at = 2 * self.payers.len() + 64;
    }

    fn account(&mut self, journals: &Journals, cap: Cap) -> Arc<Account> {
        let known = self.accounts.entry((cap.queue.clone(), cap.subject.clone())).or_default();
        known.upgrade().filter(|account| account.cap == cap).unwrap_or_else(|| {
            let account = Arc::new(Account::new(journals.ids(1), cap));
            *known = Arc::downgrade(&account);
            account
        })
    }

    fn intern(
        &mut self,
        journals: &Journals,
        accounts: Vec<Arc<Account>>,
        group: Option<Name>,
    ) -> Arc<Payer> {
        let ids = accounts.iter().map(|account| account.id).collect();
        let known = self.payers.entry((ids, group.clone())).or_default();
        known.upgrade().unwrap_or_else(|| {
            let is_pooled =
                accounts.iter().any(|account| account.cap.max.pooled().next().is_some());
            let payer = Arc::new(Payer { id: journals.ids(1), accounts, group, is_pooled });
            *known = Arc::downgrade(&payer);
            payer
        })
    }
}

//! What became of each app and ask, booked to its queue and user.

use std::collections::BTreeMap;
use std::iter::successors;

use foldhash::HashMap;
use longshore_audit::Auditor;
use longshore_engine::{
    AppState, Event, EventKind, GangSpec, Name, Pools, ReleaseReason, Resources, Time,
};

use super::career::{Career, Fate};
use super::standings::Standings;
use super::sums::{Sums, figures};
use crate::history::HistoryBuilder;
use crate::summary::Figures;

const ROOT: &str = "root";

/// The apps of one user in one queue. What no queue took is the root's.
struct Account {
    queue: usize,
    user: Option<Name>,
    sums: Sums,
}

struct LiveAsk {
    request: Resources,
    placed: Option<Time>,
    pools: Pools,
    /// One of the engine's making is no ask of its app.
    is_announced: bool,
}

impl LiveAsk {
    fn charge(&self) -> [Resources; 2] {
        [self.request.clone(), self.pools.amounts_of(&self.request)]
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    /// In order of submission.
    careers: Vec<Career>,
    /// The place of the latest app with each id.
    latest: HashMap<Name, usize>,
    asks: HashMap<(usize, Name), LiveAsk>,
    accounts: Vec<Account>,
    account_places: HashMap<(usize, Option<Name>), usize>,
    standings: Standings,
    /// Asks that have been placed, or never will be.
    pub decided: u64,
    pub preempted: u64,
    /// Apps, asks and the members of gangs that exist now.
    pub live: u64,
}

impl Tally {
    pub fn record(&mut self, Event { t, kind, .. }: &Event, history: Option<&mut HistoryBuilder>) {
        match kind {
            EventKind::Config { queues, .. } => {
                queues.iter().for_each(|it| self.standings.set_limits(it))
            }
            EventKind::QueueUpdated { limits, .. } => self.standings.set_limits(limits),
            EventKind::AppAdded { app, queue, user, gang, .. } => {
                self.latest.insert(app.clone(), self.careers.len());
                let size = live_size(gang.as_deref());
                let career = self.begin(queue, Some(user), *t);
                (career.has_asked, career.live_size) = (gang.is_some(), size);
                self.live += size;
            }
            EventKind::AppRejected { app, queue, user, .. } => {
                if self.app(app).is_none_or(|known| known.fate.is_some()) {
                    self.latest.insert(app.clone(), self.careers.len());
                }
                let career = self.begin(queue.as_deref().unwrap_or(ROOT), user.as_ref(), *t);
                (career.has_asked, career.fate) = (true, Some(Fate::Reached(AppState::Rejected)));
            }
            EventKind::AppState {
                app,
                state: state @ (AppState::Completed | AppState::Failed),
                ..
            } => {
                self.end_app(app, Fate::Reached(*state), *t);
            }
            EventKind::AppRemoved { app, .. } => self.end_app(app, Fate::Removed, *t),
            EventKind::AskRejected { app, .. } => {
                self.app_mut(app).into_iter().for_each(Career::refuse_ask);
                let asks = &mut self.sums_of(app).asks;
                asks.submitted += 1;
                asks.rejected += 1;
                self.decided += 1;
            }
            EventKind::AskAdded { app, ask, .. }
            | EventKind::AskResized { app, ask, .. }
            | EventKind::AskRepooled { app, ask, .. }
            | EventKind::AskRemoved { app, ask, .. }
            | EventKind::Allocated { app, ask, .. }
            | EventKind::Preempting { app, ask, .. }
            | EventKind::Released { app, ask, .. } => {
                if let Some(&app) = self.latest.get(app) {
                    match history {
                        Some(history) => {
                            self.record_with_history((app, ask.clone()), kind, history)
                        }
                        None => self.record_ask((app, ask.clone()), kind, *t),
                    }
                }
            }
            _ => {}
        }
    }

    pub fn sample(&mut self, now: Time, auditor: &Auditor) {
        self.standings.sample(now, auditor);
    }

    /// Counts asks that the engine never saw, because packing had dropped their gang.
    pub fn drop_unoffered(&mut self, app: &str, count: u64) {
        let asks = &mut self.sums_of(app).asks;
        asks.submitted += count;
        asks.dropped += count;
        self.decided += count;
    }

    pub fn app(&self, id: &str) -> Option<&Career> {
        Some(&self.careers[*self.latest.get(id)?])
    }

    pub fn app_mut(&mut self, id: &str) -> Option<&mut Career> {
        Some(&mut self.careers[*self.latest.get(id)?])
    }

    pub fn queue_of(&self, app: &Career) -> Option<&Name> {
        let queue = &self.standings.queues[self.accounts[app.account].queue];
        (app.fate != Some(Fate::Reached(AppState::Rejected))).then_some(&queue.path)
    }

    /// In order of submission.
    pub fn apps_with(&self, fate: Option<Fate>) -> Vec<&Name> {
        let mut apps =
            Vec::from_iter(self.latest.iter().filter(|(_, app)| self.careers[**app].fate == fate));
        apps.sort_unstable_by_key(|(_, app)| **app);
        apps.into_iter().map(|(id, _)| id).collect()
    }

    /// The figures of each queue's subtree and of each user, without `allocated`.
    pub fn figures(mut self, end: Time) -> [BTreeMap<Name, Figures>; 2] {
        // In a fixed order, so that the sums are the same in their last bits.
        let mut running = Vec::from_iter(self.asks.extract_if(|_, ask| ask.placed.is_some()));
        running.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        running.iter().for_each(|((app, _), ask)| self.book_run(*app, ask, end));

        let mut accounts =
            Vec::from_iter(self.accounts.iter().map(|it| (it.sums.clone(), Vec::new())));
        self.careers.iter().for_each(|career| accounts[career.account].1.push(career));
        let queues = &self.standings.queues;
        let (mut subtrees, mut users) =
            (vec![Vec::new(); queues.len()], BTreeMap::<_, Vec<_>>::new());
        for (Account { queue, user, .. }, account) in self.accounts.iter().zip(&accounts) {
            successors(Some(*queue), |it| queues[*it].parent)
                .for_each(|it| subtrees[it].push(account));
            user.iter().for_each(|user| users.entry(user).or_default().push(account));
        }
        let queues = queues.iter().zip(subtrees);
        [
            queues
                .map(|(queue, own)| (queue.path.clone(), queue.complete(figures(&own, end), end)))
                .collect(),
            users.into_iter().map(|(user, own)| (user.clone(), figures(&own, end))).collect(),
        ]
    }

    /// Takes the asks that the event is about out of the history, and puts them in as they then are.
    fn record_with_history(
        &mut self,
        key @ (app, _): (usize, Name),
        event: &EventKind,
        history: &mut HistoryBuilder,
    ) {
        let path_of = |tally: &Self, app: &Career| {
            tally.standings.queues[tally.accounts[app.account].queue].path.clone()
        };
        let queue = path_of(self, &self.careers[app]);
        if let EventKind::Preempting { by, .. } = event {
            let since = self.asks.get(&key).and_then(|ask| ask.placed).unwrap_or(history.now);
            let asker =
                by.as_ref().and_then(|by| self.app(&by.app)).map(|asker| path_of(self, asker));
            history.eviction(&queue, asker.as_ref(), history.now.since(since).as_secs_f64());
        }
        let mut keys = vec![key.clone()];
        if let EventKind::Allocated { replaces: Some(placeholder), .. } = event {
            keys.push((app, placeholder.clone()));
        }
        let post = |tally: &Self, history: &mut HistoryBuilder, sign| {
            for ask in keys.iter().filter_map(|key| tally.asks.get(key)) {
                history.ask(&queue, &ask.request, ask.placed.is_some(), sign);
            }
        };
        post(self, history, -1);
        self.record_ask(key, event, history.now);
        post(self, history, 1);
    }

    fn record_ask(&mut self, key @ (app, _): (usize, Name), event: &EventKind, now: Time) {
        let career = &mut self.careers[app];
        let Account { queue, sums, .. } = &mut self.accounts[career.account];
        match event {
            EventKind::AskAdded { request, .. } => {
                career.add_ask();
                self.live += 1;
                sums.asks.submitted += 1;
                self.standings.demand(*queue, request, 1);
                self.asks.insert(
                    key,
                    LiveAsk {
                        request: request.clone(),
                        placed: None,
                        pools: Pools::default(),
                        is_announced: true,
                    },
                );
            }
            EventKind::Allocated { request, placeholder, replaces, pools, .. } => {
                if !placeholder {
                    career.started.get_or_insert(now);
                    sums.asks.placed += 1;
                    self.decided += 1;
                }
                let unannounced = || LiveAsk {
                    request: Resources::new(),
                    placed: None,
                    pools: Pools::default(),
                    is_announced: false,
                };
                let ask = self.asks.entry(key).or_insert_with(unannounced);
                self.standings.demand(*queue, &ask.request, -1);
                (ask.request, ask.placed, ask.pools) = (request.clone(), Some(now), pools.clone());
                replaces
                    .iter()
                    .for_each(|it| self.end_ask((app, it.clone()), ReleaseReason::Removed, now));
            }
            EventKind::AskResized { .. } | EventKind::AskRepooled { .. } => {
                let Some(ask) = self.asks.get_mut(&key) else { return };
                let (ran, waits) = (
                    now.since(ask.placed.unwrap_or(now)).as_secs_f64(),
                    i128::from(ask.placed.is_none()),
                );
                sums.held.add(ask.charge(), ran);
                self.standings.demand(*queue, &ask.request, -waits);
                match event {
                    EventKind::AskResized { request, .. } => ask.request = request.clone(),
                    EventKind::AskRepooled { pools, .. } => ask.pools = pools.clone(),
                    _ => {}
                }
                // Its end will book the new charge for all its time.
                sums.held.add(ask.charge(), -ran);
                self.standings.demand(*queue, &ask.request, waits);
            }
            EventKind::Preempting { .. } => {
                sums.asks.preempted += 1;
                self.preempted += 1;
            }
            EventKind::AskRemoved { reason, .. } => {
                sums.asks.dropped += 1;
                self.decided += 1;
                self.end_ask(key, *reason, now);
            }
            EventKind::Released { reason, .. } => self.end_ask(key, *reason, now),
            _ => {}
        }
    }

    fn end_ask(&mut self, key @ (app, _): (usize, Name), reason: ReleaseReason, now: Time) {
        let Some(ask) = self.asks.remove(&key) else { return };
        self.book_run(app, &ask, now);
        let Account { queue, sums, .. } = &mut self.accounts[self.careers[app].account];
        match ask.placed {
            None => self.standings.demand(*queue, &ask.request, -1),
            Some(_) => _ = self.standings.stir(*queue),
        }
        if ask.is_announced {
            self.live -= 1;
            self.careers[app].end_ask(reason, now);
            if let Some(placed) = ask.placed.filter(|_| reason == ReleaseReason::Preempted) {
                sums.lost.add(ask.charge(), now.since(placed).as_secs_f64());
            }
        }
    }

    fn end_app(&mut self, id: &str, fate: Fate, now: Time) {
        if let Some(career) = self.app_mut(id) {
            career.end(fate, now);
            let size = std::mem::take(&mut career.live_size);
            self.live -= size;
        }
    }

    fn book_run(&mut self, app: usize, ask: &LiveAsk, until: Time) {
        let (career, Some(placed)) = (&mut self.careers[app], ask.placed) else { return };
        self.accounts[career.account]
            .sums
            .held
            .add(ask.charge(), until.since(placed).as_secs_f64());
        if ask.is_announced {
            career.longest_task = career.longest_task.max(until.since(placed));
        }
    }

    fn begin(&mut self, queue: &str, user: Option<&Name>, now: Time) -> &mut Career {
        let account = self.account(queue, user);
        self.careers.push(Career::new(account, now));
        self.careers.last_mut().expect("it was just pushed")
    }

    fn account(&mut self, queue: &str, user: Option<&Name>) -> usize {
        let queue = self.standings.place_of(queue);
        *self.account_places.entry((queue, user.cloned())).or_insert_with(|| {
            self.accounts.push(Account { queue, user: user.cloned(), sums: Sums::default() });
            self.accounts.len() - 1
        })
    }

    fn sums_of(&mut self, app: &str) -> &mut Sums {
        let account =
            self.app(app).map(|app| app.account).unwrap_or_else(|| self.account(ROOT, None));
        &mut self.accounts[account].sums
    }
}

/// What an app adds to [`Tally::live`]: itself, and a placeholder for each member of its gang.
pub(crate) fn live_size(gang: Option<&GangSpec>) -> u64 {
    1 + gang
        .iter()
        .flat_map(|gang| &gang.groups)
        .map(|group| u64::from(group.min_member))
        .sum::<u64>()
}

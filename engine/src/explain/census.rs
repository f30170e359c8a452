//! Who holds what, and who waits behind whom, read once from the apps' own records.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::cluster::{Index, Slot};
use crate::model::{DecayedShare, Holder, Holders, Name, Quota, Resources};
use crate::order::AppRank;
use crate::state::queues::QueueTree;
use crate::state::{Account, App, Charge, Payer, Phase};
use crate::sync::{Guard, Mutex, lock};

/// An explanation names this many holders, and counts the rest.
const HOLDERS_NAMED: usize = 3;

/// An account or the whole cluster, and a resource or the places for running apps.
type Question = (Option<u64>, Option<Name>);
/// The nodes that an ask may use, and a resource.
type PoolQuestion = (Vec<Slot>, Name);

/// An app, the owner of some of its asks, and what they hold.
type Share<'a> = (&'a App, Option<Name>, i64);

pub(crate) struct Census {
    pub(super) tree: Arc<QueueTree>,
    pub(super) cluster: Resources,
    /// By queue, what its subtree holds.
    used: HashMap<Name, Resources>,
    running: Vec<(Arc<App>, Arc<Payer>, Charge)>,
    /// By the id of each waiting app.
    apps_ahead: HashMap<u64, usize>,
    /// By queue and user.
    shares: HashMap<(Name, Option<Name>), f64>,
    /// A backlog asks the same few questions again and again.
    answers: Mutex<HashMap<Question, Option<Holders>>>,
    answers_by_pool: Mutex<HashMap<PoolQuestion, Option<Holders>>>,
}

impl Census {
    pub fn take(
        apps: Vec<Arc<App>>,
        tree: Arc<QueueTree>,
        cluster: &Resources,
        shares: &[DecayedShare],
    ) -> Self {
        let shares = HashMap::from_iter(
            shares.iter().map(|it| ((it.queue.clone(), it.user.clone()), it.share)),
        );
        let mut lines: HashMap<Name, (Quota, Vec<(AppRank, u64)>)> = HashMap::default();
        let (mut running, mut used) = (Vec::new(), HashMap::<Name, Resources>::default());
        for app in apps {
            let guard = &Guard::pin();
            let record = app.record.load(guard);
            let waiting = app.ask_records(guard).filter(|ask| ask.word.load().is_waiting());
            // A placeholder has no priority of its own: its gang has that of its members.
            let highest = waiting.map(|ask| (!ask.is_placeholder()).then_some(ask.priority)).max();
            if let (Some(highest), Some(leaf)) = (highest, tree.get(&app.queue)) {
                let (divisors, line) = lines.entry(app.queue.clone()).or_insert_with(|| {
                    let ceiling =
                        tree.lineage(&app.queue).fold(Quota::new(), |q, up| q.or(&up.max));
                    (leaf.guaranteed.or(&ceiling).or(&cluster.iter().collect()), Vec::new())
                });
                let standing = (highest, &record.charged.resources, app.created());
                let past = shares
                    .get(&(app.queue.clone(), Some(app.spec.user.clone())))
                    .map_or(0, |share| share.to_bits());
                line.push((AppRank::new((leaf, divisors), standing, (app.id, 0)), past));
            }
            if record.charged != Charge::default() {
                for queue in tree.lineage(&app.queue) {
                    used.entry(queue.path.clone()).or_default().grow(&record.charged.resources);
                }
                running.push((Arc::clone(&app), Arc::clone(&record.payer), record.charged.clone()));
            }
        }
        let places = lines.into_values().flat_map(|(_, mut line)| {
            line.sort_unstable_by_key(|(rank, past)| (rank.priority, *past, *rank));
            line.into_iter().map(|(rank, _)| rank.id).zip(0..)
        });
        Self {
            tree,
            cluster: cluster.clone(),
            used,
            running,
            apps_ahead: places.collect(),
            shares,
            answers: Mutex::new(HashMap::default()),
            answers_by_pool: Mutex::new(HashMap::default()),
        }
    }

    pub fn used_by(&self, queue: &str) -> Resources {
        self.used.get(queue).cloned().unwrap_or_default()
    }

    pub fn shares_of(&self, app: &App) -> Vec<DecayedShare> {
        let queues = self.tree.lineage(&app.queue).map(|queue| (queue.path.clone(), None));
        let owners = [(app.queue.clone(), Some(app.spec.user.clone()))].into_iter().chain(queues);
        let share = |owner: (Name, _)| {
            Some(DecayedShare { share: *self.shares.get(&owner)?, queue: owner.0, user: owner.1 })
        };
        owners.take_while(|_| !self.shares.is_empty()).filter_map(share).collect()
    }

    pub fn apps_ahead_of(&self, app: &App) -> usize {
        self.apps_ahead.get(&app.id).copied().unwrap_or(0)
    }

    pub fn holders(
        &self,
        under: Option<&Arc<Account>>,
        resource: Option<&Name>,
    ) -> Option<Holders> {
        let answer = || {
            let counted =
                self.running.iter().filter(|(_, payer, _)| under.is_none_or(|a| payer.has(a)));
            let shares = counted.flat_map(|(app, _, held)| match resource {
                Some(name) => by_owner(app, name, held.resources.get(name)),
                None => vec![(&**app, None, held.slots as i64)],
            });
            largest(resource, shares.collect())
        };
        let question = (under.map(|account| account.id), resource.cloned());
        lock(&self.answers).entry(question).or_insert_with(answer).clone()
    }

    /// `pool` is the nodes that a demand could use, in order. Many demands share a few pools.
    pub fn holders_in_pool(
        &self,
        index: &Index,
        pool: Vec<Slot>,
        resource: &Name,
        guard: &Guard,
    ) -> Option<Holders> {
        if pool.len() == index.len() {
            return self.holders(None, Some(resource));
        }
        let mut answers = lock(&self.answers_by_pool);
        let answer = |(pool, _): &PoolQuestion| holders_on(index, pool, resource, guard);
        answers.entry((pool, resource.clone())).or_insert_with_key(answer).clone()
    }
}

pub(super) fn holders_on(
    index: &Index,
    nodes: &[Slot],
    resource: &Name,
    guard: &Guard,
) -> Option<Holders> {
    let mut shares: BTreeMap<_, Share<'_>> = BTreeMap::new();
    for ask in nodes.iter().flat_map(|slot| index.view(*slot).node.running(guard)) {
        let first = || (&*ask.app, ask.owner().cloned(), 0);
        let (.., amount) = shares.entry((ask.app.id, ask.owner())).or_insert_with(first);
        *amount = amount.saturating_add(ask.shape(guard).request.get(resource));
    }
    largest(Some(resource), shares.into_values().collect())
}

/// Splits what an app holds of a resource. What no owner holds stays the app's.
fn by_owner<'a>(app: &'a App, resource: &str, mut rest: i64) -> Vec<Share<'a>> {
    let (guard, mut owners) = (&Guard::pin(), BTreeMap::<Name, i64>::new());
    for ask in app.ask_records(guard).take_while(|_| rest > 0) {
        if let Some(owner) = ask.owner().filter(|_| ask.word.load().phase == Phase::Placed) {
            let sum = owners.entry(owner.clone()).or_default();
            *sum = sum.saturating_add(ask.charge(guard).get(resource));
        }
    }
    owners.values().for_each(|amount| rest = rest.saturating_sub(*amount));
    let owners = owners.into_iter().map(|(owner, amount)| (app, Some(owner), amount));
    owners.chain([(app, None, rest)]).collect()
}

fn largest(resource: Option<&Name>, mut all: Vec<Share<'_>>) -> Option<Holders> {
    all.retain(|(.., amount)| *amount > 0);
    all.sort_by_key(|(app, _, amount)| (Reverse(*amount), app.id));
    let named = all.iter().take(HOLDERS_NAMED).map(|(app, owner, amount)| Holder {
        app: app.spec.id.clone(),
        owner: owner.clone(),
        queue: app.queue.clone(),
        amount: *amount,
    });
    (!all.is_empty()).then(|| Holders {
        resource: resource.cloned(),
        largest: named.collect(),
        others: all.len().saturating_sub(HOLDERS_NAMED),
    })
}

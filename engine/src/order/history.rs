//! Past use, by which a queue with a half-life orders its children or its users.
//!
//! What is held changes only within a round, and each round first books the time since the last.
//! So the means are exact, and there are no samples for a burst to slip between.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Order, QueueKey};
use crate::model::{DecayedShare, Name, PastUse, Quota, Resources, Time, UsageHistory};
use crate::state::queues::QueueTree;

/// After this many half-lives without use, less than a millionth is left, and is forgotten.
const HALF_LIVES_KEPT: u32 = 20;

/// A queue's path, and maybe one of its users.
type Owner = (Name, Option<Name>);

#[derive(Clone)]
pub(super) struct Past {
    half_life: Duration,
    at: Time,
    /// By resource, in stored units.
    means: Vec<(Name, f64)>,
    pub share: f64,
}

#[derive(Default)]
pub(super) struct History {
    now: Time,
    /// The entries that have a past.
    live: BTreeSet<QueueKey>,
    /// The pasts of the queues and users that have no entry now.
    dormant: BTreeMap<Owner, Past>,
    sweep_at: usize,
}

impl Past {
    fn advance(&mut self, now: Time, used: &Resources) {
        let half_lives =
            now.since(std::mem::replace(&mut self.at, now)).div_duration_f64(self.half_life);
        // Exact even for the tiny steps that subtracting from one would round away.
        let weight = -(-half_lives * std::f64::consts::LN_2).exp_m1();
        for (name, _) in used.iter() {
            if !self.means.iter().any(|(known, _)| known == name) {
                self.means.push((name.into(), 0.0));
            }
        }
        self.means
            .iter_mut()
            .for_each(|(name, mean)| *mean += weight * (used.get(name).max(0) as f64 - *mean));
    }

    /// Unlike present use, the past says nothing of a resource of which there is none now.
    fn share_of(&self, divisors: &Quota) -> f64 {
        let shares = self.means.iter().filter_map(|(name, mean)| {
            Some(mean / divisors.get(name).filter(|all| *all > 0)? as f64)
        });
        shares.fold(0.0, f64::max)
    }

    fn idle_until(&self, now: Time) -> Option<Self> {
        let mut later = self.clone();
        later.advance(now, &Resources::new());
        (now.since(self.at) < self.half_life.saturating_mul(HALF_LIVES_KEPT)).then_some(later)
    }
}

impl Order {
    /// Books what each has held since the last call, and ranks it anew.
    pub fn advance_history(&mut self, now: Time) {
        if std::mem::replace(&mut self.history.now, now) != now {
            for &key in &self.history.live {
                let above = self.queues[key].parent.expect("the root has no siblings");
                let (entry, parent) =
                    self.queues.get2_mut(key, above).expect("a queue has its parent");
                let past = entry.past.as_mut().expect("it is listed");
                past.advance(now, &entry.used);
                past.share = past.share_of(&entry.divisors);
                entry.refile_by_share(parent);
            }
        }
    }

    /// Gives an entry a past if its parent has a half-life. The caller ranks it.
    pub(super) fn remember(&mut self, key: QueueKey) {
        let half_life =
            self.queues[key].parent.and_then(|parent| self.queues[parent].queue.half_life());
        let (entry, History { now, live, dormant, .. }) =
            (&mut self.queues[key], &mut self.history);
        let Some(half_life) = half_life else {
            entry.past.take().inspect(|_| _ = live.remove(&key));
            return;
        };
        let past = entry.past.get_or_insert_with(|| {
            live.insert(key);
            let known = dormant
                .remove(&(entry.queue.path.clone(), entry.user.clone()))
                .and_then(|it| it.idle_until(*now));
            Box::new(known.unwrap_or(Past { half_life, at: *now, means: Vec::new(), share: 0.0 }))
        });
        (past.half_life, past.share) = (half_life, past.share_of(&entry.divisors));
    }

    /// Keeps the past of an entry that is about to be removed.
    pub(super) fn put_to_rest(&mut self, key: QueueKey) {
        let (entry, History { now, live, dormant, sweep_at }) =
            (&mut self.queues[key], &mut self.history);
        let Some(past) = entry.past.take() else { return };
        live.remove(&key);
        dormant.insert((entry.queue.path.clone(), entry.user.clone()), *past);
        if dormant.len() > *sweep_at {
            dormant.retain(|_, past| past.idle_until(*now).is_some());
            *sweep_at = 2 * dormant.len() + 64;
        }
    }

    /// Those of the queues, and of the users that have apps.
    pub fn decayed_shares(&self) -> Vec<DecayedShare> {
        let share = |key: &QueueKey| {
            let entry = &self.queues[*key];
            Some(DecayedShare {
                queue: entry.queue.path.clone(),
                user: entry.user.clone(),
                share: entry.past.as_ref()?.share,
            })
        };
        self.history.live.iter().filter_map(share).collect()
    }

    pub fn export_history(&self) -> UsageHistory {
        let History { now, live, dormant, .. } = &self.history;
        let entries = live.iter().map(|key| &self.queues[*key]);
        let live = entries.filter_map(|it| {
            Some(((it.queue.path.clone(), it.user.clone()), Past::clone(it.past.as_ref()?)))
        });
        let dormant = dormant
            .iter()
            .filter_map(|(owner, past)| Some((owner.clone(), past.idle_until(*now)?)));
        let natural =
            |(name, mean): (Name, f64)| (name.clone(), mean / Resources::scale(&name) as f64);
        let uses = BTreeMap::from_iter(live.chain(dormant))
            .into_iter()
            .filter(|(_, past)| !past.means.is_empty());
        let uses = uses.map(|((queue, user), past)| PastUse {
            queue,
            user,
            mean: past.means.into_iter().map(natural).collect(),
        });
        UsageHistory { version: UsageHistory::VERSION, at: *now, uses: uses.collect() }
    }

    /// Replaces every past. Nothing counts as held from the time of the history until now.
    pub fn import_history(&mut self, history: &UsageHistory, tree: &QueueTree) {
        let at = history.at.min(self.history.now);
        let stored =
            |(name, mean): (&Name, &f64)| (name.clone(), mean * Resources::scale(name) as f64);
        let pasts = history.uses.iter().filter_map(|PastUse { queue, user, mean }| {
            let ruling = if user.is_some() { queue.as_str() } else { queue.rsplit_once('.')?.0 };
            let nearest = tree.lineage(ruling).next()?;
            // A leaf that placement has yet to create will have its template's.
            let template =
                nearest.template.as_ref().filter(|_| user.is_some() && nearest.path != ruling);
            let half_life = template
                .and_then(|it| it.properties.half_life)
                .or(nearest.half_life())
                .filter(|it| !it.is_zero())?;
            Some((
                (queue.clone(), user.clone()),
                Past { half_life, at, means: mean.iter().map(stored).collect(), share: 0.0 },
            ))
        });
        self.history.dormant = pasts.collect();
        for key in std::mem::take(&mut self.history.live) {
            self.queues[key].past = None;
            self.remember(key);
            self.rerank_path(key);
        }
    }
}

//! How each queue stands against its guarantee and its maximum.

use std::time::Duration;

use foldhash::HashMap;
use longshore_audit::Auditor;
use longshore_engine::{Name, Pool, QueueLimits, Quota, Resources, Time};

use super::sums::ByResource;
use crate::summary::Figures;

/// Every queue that has existed, parents first.
#[derive(Default)]
pub(super) struct Standings {
    pub queues: Vec<Standing>,
    places: HashMap<Name, usize>,
    /// Those that changed since the last sample.
    stirred: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Standing {
    pub path: Name,
    pub parent: Option<usize>,
    guaranteed: Quota,
    max: Quota,
    /// What waits in its subtree.
    demand: ByResource<i128>,
    /// Changes of demand that wait for the next sample, if it is stirred.
    news: Option<ByResource<i128>>,
    under_since: Option<Time>,
    under_before: Duration,
    over_max: ByResource<f64>,
}

impl Standings {
    pub fn place_of(&mut self, path: &str) -> usize {
        if let Some(place) = self.places.get(path) {
            return *place;
        }
        let parent = path.rsplit_once('.').map(|(above, _)| self.place_of(above));
        self.queues.push(Standing { path: path.into(), parent, ..Standing::default() });
        self.places.insert(path.into(), self.queues.len() - 1);
        self.queues.len() - 1
    }

    pub fn set_limits(&mut self, limits: &QueueLimits) {
        let place = self.place_of(&limits.queue);
        self.queues[place].guaranteed = limits.guaranteed.clone();
        self.queues[place].max = limits.max.clone();
        self.stir(place);
    }

    /// Notes that what the queue holds has changed.
    pub fn stir(&mut self, queue: usize) -> &mut ByResource<i128> {
        self.queues[queue].news.get_or_insert_with(|| {
            self.stirred.push(queue);
            ByResource::default()
        })
    }

    pub fn demand(&mut self, queue: usize, request: &Resources, sign: i128) {
        let news = self.stir(queue);
        request.iter().for_each(|(name, amount)| *news.at(name) += sign * i128::from(amount));
    }

    pub fn sample(&mut self, now: Time, auditor: &Auditor) {
        for stirred in self.stirred.drain(..) {
            let news = self.queues[stirred].news.take().unwrap_or_default();
            let mut next = Some(stirred);
            while let Some(queue) = next.map(|place| &mut self.queues[place]) {
                news.0.iter().for_each(|(name, amount)| *queue.demand.at(name) += amount);
                queue.sample(now, auditor);
                next = queue.parent;
            }
        }
    }
}

impl Standing {
    fn sample(&mut self, now: Time, auditor: &Auditor) {
        let held = |resource: &str| auditor.queue_allocated(&self.path, resource).unwrap_or(0);
        let is_under = (self.guaranteed.iter()).any(|(name, amount)| {
            *self.demand.at(Pool::split(name).map_or(name, |(plain, _)| plain)) > 0
                && held(name) < amount.into()
        });
        self.under_before = self.time_under(now);
        self.under_since = is_under.then_some(now);
        for (name, max) in self.max.iter().filter(|(name, max)| held(name) > (*max).into()) {
            let peak = self.over_max.at(name);
            *peak = peak.max(held(name) as f64 / max.max(1) as f64);
        }
    }

    fn time_under(&self, now: Time) -> Duration {
        self.under_before + now.since(self.under_since.unwrap_or(now))
    }

    pub fn complete(&self, figures: Figures, end: Time) -> Figures {
        let over_max = self.over_max.0.iter().cloned().collect();
        Figures { under_guarantee_seconds: self.time_under(end).as_secs_f64(), over_max, ..figures }
    }
}

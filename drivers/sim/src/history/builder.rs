//! Lays what the books note along the time of the run. It knows no app, ask or node itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use longshore_engine::{Name, Resources, Time};

use super::track::{Slices, Track, width_for};
use super::{Beneficiary, Evictions, History, QueueHistory, Series};

/// Placement rules can make queues without end. Those after this many share one record.
const QUEUES_MAX: usize = 256;
/// Each resource costs a track in each queue. After this many, only cpu, memory and GPUs get one.
const RESOURCES_MAX: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct HistoryBuilder {
    pub now: Time,
    /// In order of appearance. [`Tracks`] are in the same order.
    resources: Vec<Name>,
    capacity: Tracks,
    foreign: Tracks,
    /// The one without a path stands for all after the first [`QUEUES_MAX`].
    queues: Vec<Queue>,
    places: HashMap<Option<Name>, usize>,
    /// By the places of the victim's queue and of the asker's: the count and the seconds lost.
    evictions: BTreeMap<(usize, Option<usize>), (u64, f64)>,
    pending: Track,
}

#[derive(Debug, Default)]
struct Queue {
    path: Option<Name>,
    allocated: Tracks,
    pending: Track,
    preempted: Slices,
}

/// A track for each resource that it has met.
#[derive(Debug, Default)]
struct Tracks(Vec<Option<Track>>);

/// A `sign` is 1 for what comes, and -1 for what goes.
impl HistoryBuilder {
    pub fn capacity(&mut self, amounts: &Resources, sign: i128) {
        self.capacity.post(&mut self.resources, self.now, amounts, sign);
    }

    pub fn foreign(&mut self, amounts: &Resources, sign: i128) {
        self.foreign.post(&mut self.resources, self.now, amounts, sign);
    }

    pub fn ask(&mut self, queue: &Name, request: &Resources, is_placed: bool, sign: i128) {
        let place = self.place_of(queue);
        if is_placed {
            self.queues[place].allocated.post(&mut self.resources, self.now, request, sign);
        } else {
            self.queues[place].pending.change(self.now, sign);
            self.pending.change(self.now, sign);
        }
    }

    pub fn eviction(&mut self, from: &Name, to: Option<&Name>, seconds_lost: f64) {
        let (from, to) = (self.place_of(from), to.map(|queue| self.place_of(queue)));
        self.queues[from].preempted.add(self.now, 1.0);
        let (count, lost) = self.evictions.entry((from, to)).or_default();
        *count += 1;
        *lost += seconds_lost;
    }

    /// The history of a run that ended at `end`.
    pub fn finish(self, end: Time) -> History {
        let path = |place: usize| self.queues[place].path.clone();
        let mut evictions: Vec<_> = (self.evictions.into_iter())
            .map(|((from, to), (count, lost_seconds))| {
                let to = to.map_or(Beneficiary::Quota, |place| Beneficiary::Queue(path(place)));
                Evictions { from: path(from), to, count, lost_seconds }
            })
            .collect();
        evictions.sort_by_key(|evictions| Reverse(evictions.count));

        let (mut queues, mut other_queues) = (BTreeMap::new(), QueueHistory::default());
        for Queue { path, allocated, pending, preempted } in self.queues {
            let history = QueueHistory {
                allocated: allocated.means(&self.resources, end),
                peak_pending: pending.peak(),
                pending: pending.means(end),
                preempted: preempted.until(end),
            };
            match path {
                Some(path) => _ = queues.insert(path, history),
                None => other_queues = history,
            }
        }
        History {
            slice_seconds: Time::from_nanos(width_for(end)).as_secs_f64(),
            capacity: self.capacity.means(&self.resources, end),
            foreign: self.foreign.means(&self.resources, end),
            queues,
            other_queues,
            evictions,
            peak_pending: self.pending.peak(),
        }
    }

    fn place_of(&mut self, path: &Name) -> usize {
        let path = Some(path.clone());
        let has_own = self.queues.len() < QUEUES_MAX || self.places.contains_key(&path);
        *self.places.entry(path.filter(|_| has_own)).or_insert_with_key(|path| {
            self.queues.push(Queue { path: path.clone(), ..Queue::default() });
            self.queues.len() - 1
        })
    }
}

impl Tracks {
    /// A resource is followed from its first mention or never, so every release balances.
    fn post(&mut self, followed: &mut Vec<Name>, now: Time, amounts: &Resources, sign: i128) {
        for (name, amount) in amounts.iter() {
            let known = followed.iter().position(|known| *known == name);
            let Some(place) = known.or_else(|| follow(followed, name)) else { continue };
            self.0.resize(followed.len(), None);
            self.0[place].get_or_insert_default().change(now, sign * i128::from(amount));
        }
    }

    fn means(self, resources: &[Name], end: Time) -> BTreeMap<Name, Series> {
        let tracks = resources.iter().zip(self.0);
        tracks.filter_map(|(name, track)| Some((name.clone(), track?.means(end)))).collect()
    }
}

fn follow(followed: &mut Vec<Name>, resource: &str) -> Option<usize> {
    let is_usual = [Resources::CPU, Resources::MEMORY, Resources::GPU].contains(&resource);
    (is_usual || followed.len() < RESOURCES_MAX).then(|| {
        followed.push(resource.into());
        followed.len() - 1
    })
}

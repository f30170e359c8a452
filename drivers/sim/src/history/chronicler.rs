//! Turns events into a [`History`].

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use longshore_engine::{AppState, Event, EventKind, Name, Resources, Time};

use super::track::{Slices, Track, width_for};
use super::{Beneficiary, Evictions, History, QueueHistory, Series};

/// Placement rules can make queues without end. Those after this many share one record.
const QUEUES_MAX: usize = 256;
/// Each resource costs a track in each queue. After this many, only cpu, memory and GPUs get one.
const RESOURCES_MAX: usize = 16;

/// Follows a run's events. It keeps what is live, and a bounded account of the past.
#[derive(Debug, Default)]
pub struct Chronicler {
    /// In order of appearance. [`Tracks`] are in the same order.
    resources: Vec<Name>,
    nodes: HashMap<Name, Resources>,
    capacity: Tracks,
    foreign: Tracks,
    apps: HashMap<Name, App>,
    /// The one without a path stands for all after the first [`QUEUES_MAX`].
    queues: Vec<Queue>,
    places: HashMap<Option<Name>, usize>,
    /// By the places of the victim's queue and of the asker's: the count and the seconds lost.
    evictions: BTreeMap<(usize, Option<usize>), (u64, f64)>,
    pending: Track,
}

#[derive(Debug)]
struct App {
    queue: usize,
    /// What each placed ask holds, and since when.
    placed: HashMap<Name, (Resources, Time)>,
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

impl Chronicler {
    /// Takes the next event.
    pub fn record(&mut self, Event { t, kind, .. }: &Event) {
        match kind {
            EventKind::NodeAdded { node, capacity, .. }
            | EventKind::NodeUpdated { node, capacity, .. } => {
                self.resize_node(*t, node, Some(capacity));
            }
            EventKind::NodeRemoved { node, .. } => self.resize_node(*t, node, None),
            EventKind::ForeignAdded { request, .. } => {
                self.foreign.post(&mut self.resources, *t, request, 1);
            }
            EventKind::ForeignRemoved { request, .. } => {
                self.foreign.post(&mut self.resources, *t, request, -1);
            }
            EventKind::AppAdded { app, queue, .. } => {
                let queue = self.place_of(queue);
                self.apps.insert(app.clone(), App { queue, placed: HashMap::default() });
            }
            EventKind::AppState { app, state: AppState::Completed | AppState::Failed, .. }
            | EventKind::AppRemoved { app, .. } => drop(self.apps.remove(app)),
            EventKind::AskAdded { app, .. } => self.count_pending(*t, app, 1),
            EventKind::AskRemoved { app, .. } => self.count_pending(*t, app, -1),
            EventKind::Allocated { app, ask, request, placeholder, replaces, .. } => {
                replaces.iter().for_each(|replaced| _ = self.free(*t, app, replaced));
                self.hold(*t, app, ask, request, *t);
                self.count_pending(*t, app, if *placeholder { 0 } else { -1 });
            }
            EventKind::AskResized { app, ask, request, .. } => {
                if let Some(since) = self.free(*t, app, ask) {
                    self.hold(*t, app, ask, request, since);
                }
            }
            EventKind::Released { app, ask, .. } => _ = self.free(*t, app, ask),
            EventKind::Preempting { app, ask, by, .. } => {
                self.evict(*t, app, ask, by.as_ref().map(|by| &by.app));
            }
            _ => {}
        }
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

    fn resize_node(&mut self, now: Time, node: &Name, capacity: Option<&Resources>) {
        if let Some(old) = self.nodes.remove(node) {
            self.capacity.post(&mut self.resources, now, &old, -1);
        }
        let Some(capacity) = capacity else { return };
        self.capacity.post(&mut self.resources, now, capacity, 1);
        self.nodes.insert(node.clone(), capacity.clone());
    }

    fn place_of(&mut self, path: &Name) -> usize {
        let path = Some(path.clone());
        let has_own = self.queues.len() < QUEUES_MAX || self.places.contains_key(&path);
        *self.places.entry(path.filter(|_| has_own)).or_insert_with_key(|path| {
            self.queues.push(Queue { path: path.clone(), ..Queue::default() });
            self.queues.len() - 1
        })
    }

    fn count_pending(&mut self, now: Time, app: &Name, by: i128) {
        if let Some(app) = self.apps.get(app) {
            self.queues[app.queue].pending.change(now, by);
            self.pending.change(now, by);
        }
    }

    fn hold(&mut self, now: Time, app: &Name, ask: &Name, request: &Resources, since: Time) {
        if let Some(app) = self.apps.get_mut(app) {
            self.queues[app.queue].allocated.post(&mut self.resources, now, request, 1);
            app.placed.insert(ask.clone(), (request.clone(), since));
        }
    }

    /// Returns when the ask was placed, if it was.
    fn free(&mut self, now: Time, app: &Name, ask: &Name) -> Option<Time> {
        let app = self.apps.get_mut(app)?;
        let (request, since) = app.placed.remove(ask)?;
        self.queues[app.queue].allocated.post(&mut self.resources, now, &request, -1);
        Some(since)
    }

    fn evict(&mut self, now: Time, app: &Name, ask: &Name, asker: Option<&Name>) {
        let Some(app) = self.apps.get(app) else { return };
        self.queues[app.queue].preempted.add(now, 1.0);
        let to = asker.and_then(|asker| self.apps.get(asker)).map(|asker| asker.queue);
        let (count, lost) = self.evictions.entry((app.queue, to)).or_default();
        *count += 1;
        *lost += app.placed.get(ask).map_or(0.0, |(_, since)| now.since(*since).as_secs_f64());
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

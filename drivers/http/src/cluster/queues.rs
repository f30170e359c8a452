//! The engine's queues, each with the sum of the apps below it.

use foldhash::HashMap;
use longshore_engine::{AppState, DecayedShare, Name, Pool, QueueLimits, QueueView};

use crate::books::{App, Books, Counts, Moment, Sum};

/// Depth first, from the root. Empty without an engine.
pub(crate) struct Queues {
    pub all: Vec<Queue>,
    places: HashMap<Name, usize>,
}

pub(crate) struct Queue {
    pub settings: QueueView,
    /// The root's maximum is the cluster.
    pub limits: QueueLimits,
    /// Places in `Queues::all`.
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub load: Load,
    pub decayed_share: Option<f64>,
}

/// What some apps hold and wait for.
#[derive(Clone, Default)]
pub(crate) struct Load {
    pub allocated: Sum,
    pub pooled: Sum,
    pub pending: Sum,
    pub preempting: Sum,
    pub asks: Counts,
    pub apps: u64,
    pub running_apps: u64,
    pub waiting_apps: u64,
    pub waiting_since: Option<Moment>,
}

impl Queues {
    pub(super) fn new(mut views: Vec<QueueView>, books: &Books, shares: &[DecayedShare]) -> Self {
        views.sort_by(|a, b| a.path().split('.').cmp(b.path().split('.')));
        let places: HashMap<_, _> = views.iter().map(|view| view.path().clone()).zip(0..).collect();
        let queue = |settings: QueueView| Queue {
            limits: settings.limits(),
            parent: settings.parent().and_then(|parent| places.get(parent).copied()),
            children: Vec::new(),
            load: Load::default(),
            decayed_share: None,
            settings,
        };
        let mut all: Vec<_> = views.into_iter().map(queue).collect();
        if let Some(root) = all.first_mut() {
            root.limits.max = books.nodes.capacity.resources().iter().collect();
        }
        for past in shares.iter().filter(|past| past.user.is_none()) {
            places
                .get(&past.queue)
                .into_iter()
                .for_each(|place| all[*place].decayed_share = Some(past.share));
        }
        for app in books.live_apps() {
            if let Some(place) = places.get(&app.queue) {
                all[*place].load.add_app(app);
            }
        }
        for place in (0..all.len()).rev() {
            all[place].children.reverse();
            if let Some(parent) = all[place].parent {
                let (above, below) = all.split_at_mut(place);
                above[parent].load.add(&below[0].load);
                above[parent].children.push(place);
            }
        }
        Self { all, places }
    }

    pub fn place(&self, path: &str) -> Option<usize> {
        self.places.get(path).copied()
    }

    /// This place, then those of its ancestors.
    pub fn lineage(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(place), |place| self.all[*place].parent)
    }
}

impl Queue {
    /// Whether it is under its guarantee in every guaranteed resource that it waits for.
    pub fn is_starved(&self) -> bool {
        let Load { allocated, pooled, pending, .. } = &self.load;
        let awaited = self.limits.guaranteed.iter().filter(|(name, guaranteed)| {
            *guaranteed > 0 && pending.get(Pool::split(name).map_or(name, |(plain, _)| plain)) > 0
        });
        let is_under =
            awaited.map(|(name, guaranteed)| allocated.get(name) + pooled.get(name) < guaranteed);
        !self.limits.paused && is_under.reduce(|all, next| all && next).unwrap_or(false)
    }
}

impl Load {
    pub fn add_app(&mut self, app: &App) {
        self.allocated.add_sum(&app.allocated);
        self.pooled.add_sum(&app.pooled);
        self.preempting.add_sum(&app.preempting);
        self.asks += app.counts;
        self.apps += 1;
        self.running_apps += u64::from(app.state == AppState::Running);
        if app.is_waiting() {
            self.pending.add_sum(&app.pending());
            self.waiting_apps += 1;
            self.note_wait(Some(app.waiting_since));
        }
    }

    fn add(&mut self, other: &Self) {
        self.allocated.add_sum(&other.allocated);
        self.pooled.add_sum(&other.pooled);
        self.pending.add_sum(&other.pending);
        self.preempting.add_sum(&other.preempting);
        self.asks += other.asks;
        self.apps += other.apps;
        self.running_apps += other.running_apps;
        self.waiting_apps += other.waiting_apps;
        self.note_wait(other.waiting_since);
    }

    fn note_wait(&mut self, since: Option<Moment>) {
        self.waiting_since = self.waiting_since.into_iter().chain(since).min();
    }
}

/// Whether a queue is `top` or lies below it.
pub(crate) fn is_within(path: &str, top: &str) -> bool {
    path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

//! Counts of apps and asks by queue, and what became of each app.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use longshore_engine::{AppState, Event, EventKind, Name, Time};

use crate::summary::{AppCounts, AskCounts, Figures, WaitSeconds};

/// How an app ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Reached(AppState),
    Removed,
}

/// The latest app with an id.
pub(crate) struct AppRecord {
    /// `None` while it is live.
    pub fate: Option<Fate>,
    /// A place in [`Tally::queues`], unless it was rejected.
    queue: Option<usize>,
    /// The `seq` of its submission.
    seq: u64,
    /// When it was submitted, until it starts.
    waiting_since: Option<Time>,
}

#[derive(Clone, Default)]
struct Counts {
    apps: AppCounts,
    asks: AskCounts,
    waits: Vec<Duration>,
}

#[derive(Default)]
pub(crate) struct Tally {
    apps: HashMap<Name, AppRecord>,
    /// Every queue that has existed, with the counts of the apps that were placed right in it.
    queues: Vec<(Name, Counts)>,
    places: HashMap<Name, usize>,
    /// The counts of what no queue took.
    homeless: Counts,
    /// Asks that have been placed, or never will be.
    pub decided: u64,
    pub preempted: u64,
}

impl Tally {
    pub fn record(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Config { queues, .. } => {
                for limits in queues {
                    self.place_of(&limits.queue);
                }
            }
            EventKind::AppAdded { app, queue, .. } => {
                let (queue, seq) = (Some(self.place_of(queue)), event.seq);
                let record = AppRecord { fate: None, queue, seq, waiting_since: Some(event.t) };
                self.apps.insert(app.clone(), record);
                self.counts(queue).apps.submitted += 1;
            }
            EventKind::AppRejected { app, .. } => {
                self.homeless.apps.submitted += 1;
                self.homeless.apps.rejected += 1;
                if self.apps.get(app).is_none_or(|known| known.fate.is_some()) {
                    let fate = Some(Fate::Reached(AppState::Rejected));
                    let record =
                        AppRecord { fate, queue: None, seq: event.seq, waiting_since: None };
                    self.apps.insert(app.clone(), record);
                }
            }
            EventKind::AppState { app, state: state @ AppState::Completed, .. } => {
                self.end(app, Fate::Reached(*state)).completed += 1;
            }
            EventKind::AppState { app, state: state @ AppState::Failed, .. } => {
                self.end(app, Fate::Reached(*state)).failed += 1;
            }
            EventKind::AppRemoved { app, .. } => self.end(app, Fate::Removed).removed += 1,
            EventKind::AskAdded { app, .. } => self.counts_of(app).asks.submitted += 1,
            EventKind::AskRejected { app, .. } => {
                let asks = &mut self.counts_of(app).asks;
                asks.submitted += 1;
                asks.rejected += 1;
                self.decided += 1;
            }
            EventKind::AskRemoved { app, .. } => {
                self.counts_of(app).asks.dropped += 1;
                self.decided += 1;
            }
            EventKind::Allocated { app, placeholder: false, .. } => self.start(app, event.t),
            EventKind::Preempting { app, .. } => {
                self.counts_of(app).asks.preempted += 1;
                self.preempted += 1;
            }
            _ => {}
        }
    }

    /// Counts asks that the engine never saw, because packing had dropped their gang.
    pub fn drop_unoffered(&mut self, app: &str, count: u64) {
        let asks = &mut self.counts_of(app).asks;
        asks.submitted += count;
        asks.dropped += count;
        self.decided += count;
    }

    pub fn app(&self, id: &str) -> Option<&AppRecord> {
        self.apps.get(id)
    }

    pub fn queue_of(&self, app: &AppRecord) -> Option<&Name> {
        app.queue.map(|place| &self.queues[place].0)
    }

    /// In order of submission.
    pub fn live_apps(&self) -> Vec<&Name> {
        let mut live: Vec<_> = self.apps.iter().filter(|(_, app)| app.fate.is_none()).collect();
        live.sort_unstable_by_key(|(_, app)| app.seq);
        live.into_iter().map(|(id, _)| id).collect()
    }

    /// The figures of the cluster and of each queue's subtree, without `allocated`.
    pub fn figures(&self) -> (Figures, BTreeMap<Name, Figures>) {
        let (mut total, mut subtrees) = (self.homeless.clone(), BTreeMap::<_, Counts>::new());
        for (path, counts) in &self.queues {
            total.add(counts);
            let ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
            ends.for_each(|end| subtrees.entry(&path[..end]).or_default().add(counts));
        }
        let subtrees = subtrees.into_iter().map(|(path, sum)| (path.into(), sum.into_figures()));
        (total.into_figures(), subtrees.collect())
    }

    fn start(&mut self, app: &str, now: Time) {
        let record = self.apps.get_mut(app);
        let (queue, since) =
            record.map_or((None, None), |app| (app.queue, app.waiting_since.take()));
        let counts = self.counts(queue);
        counts.asks.placed += 1;
        counts.waits.extend(since.map(|since| now.since(since)));
        self.decided += 1;
    }

    fn end(&mut self, app: &str, fate: Fate) -> &mut AppCounts {
        if let Some(record) = self.apps.get_mut(app) {
            record.fate = Some(fate);
        }
        &mut self.counts_of(app).apps
    }

    fn place_of(&mut self, path: &Name) -> usize {
        *self.places.entry(path.clone()).or_insert_with(|| {
            self.queues.push((path.clone(), Counts::default()));
            self.queues.len() - 1
        })
    }

    fn counts_of(&mut self, app: &str) -> &mut Counts {
        self.counts(self.apps.get(app).and_then(|app| app.queue))
    }

    fn counts(&mut self, queue: Option<usize>) -> &mut Counts {
        queue.map_or(&mut self.homeless, |place| &mut self.queues[place].1)
    }
}

impl Counts {
    fn add(&mut self, other: &Self) {
        let Self { apps, asks, waits } = self;
        apps.submitted += other.apps.submitted;
        apps.completed += other.apps.completed;
        apps.failed += other.apps.failed;
        apps.rejected += other.apps.rejected;
        apps.removed += other.apps.removed;
        asks.submitted += other.asks.submitted;
        asks.placed += other.asks.placed;
        asks.rejected += other.asks.rejected;
        asks.dropped += other.asks.dropped;
        asks.preempted += other.asks.preempted;
        waits.extend(&other.waits);
    }

    fn into_figures(self) -> Figures {
        let Self { mut apps, mut asks, waits } = self;
        apps.started = waits.len() as u64;
        asks.pending = asks.submitted.saturating_sub(asks.placed + asks.rejected + asks.dropped);
        Figures { apps, asks, wait_seconds: distribution(waits), ..Figures::default() }
    }
}

fn distribution(mut waits: Vec<Duration>) -> WaitSeconds {
    if waits.is_empty() {
        return WaitSeconds::default();
    }
    waits.sort_unstable();
    let percentile = |rank: usize| waits[(waits.len() * rank).div_ceil(100) - 1].as_secs_f64();
    WaitSeconds {
        mean: waits.iter().sum::<Duration>().as_secs_f64() / waits.len() as f64,
        p50: percentile(50),
        p99: percentile(99),
        max: percentile(100),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let of = |count| distribution((1..=count).rev().map(Duration::from_secs).collect());
        assert_eq!(of(0), WaitSeconds::default());
        assert_eq!(of(1), WaitSeconds { mean: 1.0, p50: 1.0, p99: 1.0, max: 1.0 });
        assert_eq!(of(200), WaitSeconds { mean: 100.5, p50: 100.0, p99: 198.0, max: 200.0 });
    }
}

//! An engine with what every embedder puts around it: a clock, an event consumer and retries.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use longshore_engine::{
    AppHandle, AppSpec, AskHandle, AskSpec, Engine, Error, EventKind, Name, Progress, Time,
};

use longshore_http::Feed;

use super::trace::{Submission, Trace};
use super::{Setup, Variant};
use crate::workload::{App, Pace, Workload};

/// An engine that has a workload's queues and nodes.
///
/// Workloads are generated and valid, so an engine that refuses part of one has a bug: that panics.
pub struct Harness {
    engine: Arc<Engine>,
    /// Gets a copy of every event.
    feed: Option<Feed>,
    global_mutex: Option<Mutex<()>>,
    keep_events: bool,
    submits_singly: bool,
    trace: Mutex<Trace>,
    origin: Instant,
    /// How far the engine's clock is ahead of the real one.
    skipped: Duration,
}

impl Harness {
    /// Adds the nodes. The calling thread is unparked whenever a round has something to do.
    pub fn new(workload: &Workload, setup: Setup) -> Result<Self, Error> {
        Self::feeding(workload, setup, None)
    }

    pub(super) fn feeding(
        workload: &Workload,
        setup: Setup,
        feed: Option<Feed>,
    ) -> Result<Self, Error> {
        let scheduler = thread::current();
        let engine = Engine::builder(workload.config()).threads(setup.threads.get());
        let engine = Arc::new(engine.on_work(move || scheduler.unpark()).build()?);
        feed.iter().for_each(|feed| feed.set_engine(Arc::clone(&engine)));
        let room = if setup.keep_events { expected_events(workload) } else { 0 };
        let harness = Self {
            engine,
            feed,
            global_mutex: (setup.variant == Variant::GlobalMutex).then(Mutex::default),
            keep_events: setup.keep_events,
            submits_singly: setup.variant == Variant::SingleAsks,
            trace: Mutex::new(Trace::with_room_for(room)),
            origin: Instant::now(),
            skipped: Duration::ZERO,
        };
        for number in 0..workload.nodes {
            harness.engine.add_node(workload.node_spec(number))?;
        }
        harness.settle();
        Ok(harness)
    }

    /// The one way to the engine, so that the global mutex, if there is one, covers every call.
    pub fn call<R>(&self, call: impl FnOnce(&Engine) -> R) -> R {
        let _turn = self.global_mutex.as_ref().map(lock);
        call(&self.engine)
    }

    /// Submits an app with all its asks.
    pub fn submit(&self, app: &App) -> Vec<AskHandle> {
        self.add_asks(&self.add_app(&app.spec()), &app.ask_specs())
    }

    /// Runs rounds and takes their events until there is nothing more to do.
    pub fn settle(&self) {
        while self.round().more {}
    }

    /// Takes every unread event.
    pub fn consume(&self) {
        self.consume_into(&mut lock(&self.trace));
    }

    /// The same, unless another thread is doing so.
    pub(super) fn try_consume(&self) {
        if let Ok(mut trace) = self.trace.try_lock() {
            self.consume_into(&mut trace);
        }
    }

    pub(super) fn round(&self) -> Progress {
        self.tick();
        let progress = self.call(Engine::round);
        self.count_commits(progress.placed, progress.refused);
        self.consume();
        progress
    }

    pub(super) fn add_app(&self, spec: &AppSpec) -> AppHandle {
        self.retry(|engine| engine.add_app(spec.clone()))
    }

    pub(super) fn add_ask(&self, app: &AppHandle, spec: &AskSpec) -> AskHandle {
        self.retry(|engine| engine.add_ask(app, spec.clone()))
    }

    pub(super) fn add_asks(&self, app: &AppHandle, specs: &[AskSpec]) -> Vec<AskHandle> {
        if self.submits_singly {
            return specs.iter().map(|spec| self.add_ask(app, spec)).collect();
        }
        let results = self.call(|engine| engine.add_asks(app, specs)).into_iter().zip(specs);
        results.map(|(result, spec)| result.unwrap_or_else(|_| self.add_ask(app, spec))).collect()
    }

    /// Moves the engine's clock on, as if the cluster had stood like this for so long.
    pub(super) fn skip(&mut self, span: Duration) {
        self.skipped += span;
        self.settle();
    }

    pub(super) fn start_clock(&self) {
        self.tick();
        let mut trace = lock(&self.trace);
        (trace.committed, trace.refused, trace.started) = (0, 0, Some(Instant::now()));
    }

    /// Notes that timed work is about to be submitted. Each thread keeps a list of its own.
    pub(super) fn stamp(&self, list: &mut Vec<Submission>, app: &str, ask: Option<&Name>) {
        if self.keep_events {
            list.push(Submission { app: app.into(), ask: ask.cloned(), at: Instant::now() });
        }
    }

    pub(super) fn count_commits(&self, committed: u64, refused: u64) {
        let mut trace = lock(&self.trace);
        trace.committed += committed;
        trace.refused += refused;
    }

    pub(super) fn finish(self, submissions: impl IntoIterator<Item = Submission>) -> Trace {
        let trace = std::mem::take(&mut *lock(&self.trace));
        Trace { submissions: submissions.into_iter().collect(), ..trace }
    }

    fn tick(&self) {
        self.engine.advance_to(Time::ZERO + self.origin.elapsed() + self.skipped);
    }

    fn consume_into(&self, trace: &mut Trace) {
        let before = trace.events.len();
        let taken = self.call(|engine| {
            engine.drain_events(|event| {
                if let EventKind::Preempting { app, ask, .. } = &event.kind {
                    engine
                        .ask(app, ask)
                        .iter()
                        .for_each(|victim| _ = engine.confirm_release(victim));
                }
                if self.keep_events {
                    trace.events.push(event);
                }
            })
        });
        if self.keep_events && taken > 0 {
            trace.takes.push((trace.events.len(), Instant::now()));
            self.feed.iter().for_each(|feed| feed.events(trace.events[before..].to_vec()));
        }
    }

    fn retry<T>(&self, call: impl Fn(&Engine) -> Result<T, Error>) -> T {
        loop {
            match self.call(&call) {
                Ok(done) => return done,
                Err(Error::Backlogged | Error::Busy(_)) => self.consume(),
                Err(error) => panic!("the engine refused part of a workload: {error}"),
            }
        }
    }
}

/// A little more than a run logs. Past it the trace grows, which is slower but still right.
fn expected_events(workload: &Workload) -> usize {
    let apps = workload.resident.len() + workload.backlog.len() + workload.apps.len();
    // Added and allocated; also a placeholder, or the release that made room.
    let per_ask =
        if matches!(workload.pace, Pace::Gangs | Pace::Reclaim | Pace::Churn(_)) { 3 } else { 2 };
    (workload.nodes + 4 * apps + per_ask * workload.all_asks()) * 21 / 20
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another thread of the benchmark panicked")
}

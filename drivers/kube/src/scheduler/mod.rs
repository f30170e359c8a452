//! The one thread that owns an engine and the books.
//!
//! It takes in what watches and finished requests report, lets the engine decide, and starts the
//! writes that follow. A pod counts as bound or gone only when its watch says so.

mod binds;
mod books;
mod brakes;
mod conditions;
mod decisions;
mod failures;
mod gangs;
mod groups;
mod history;
mod intake;
mod ledger;
mod nodes;
mod outbox;
mod pods;
mod preemption;
mod recovery;
mod shadow;
mod sources;
mod submit;
mod timers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use longshore_engine::{Engine, Error, Name};
use longshore_formats::{PodContext, PodReader};
use tokio::select;
use tokio::sync::watch;
use tokio::time::sleep_until;
use tracing::warn;

use self::binds::BindQueue;
use self::books::{App, Node, Tracked};
use self::brakes::{Audit, Brakes};
use self::gangs::Gangs;
use self::groups::Groups;
use self::history::HistoryStore;
use self::ledger::Ledger;
use self::outbox::{Outbox, Outcome};
use self::preemption::Evictor;
use self::sources::Sources;
use self::timers::{Clock, Timer, Timers};
use crate::api::Api;
use crate::capture::Recorder;
use crate::monitor::{Monitor, Observer};
use crate::options::Options;
use crate::settings::{Configuration, Settings};

/// The least time between two looks at all waiting pods.
const SURVEY_EVERY: Duration = Duration::from_millis(500);
/// A pause after each step lets a burst gather into batches, which cost far less for each pod.
const STEP_PAUSE: Duration = Duration::from_millis(2);
/// Batches that one step takes in, so that a flood of changes does not hold up binds.
const INPUTS_PER_STEP: usize = 64;
const DRAIN_WITHIN: Duration = Duration::from_secs(5);
/// If a placeholder pod outlasts this, the engine reuses its room and the ledger holds the bind.
const PLACEHOLDER_GONE_WITHIN: Duration = Duration::from_mins(5);

/// What the process gives to each term.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub api: Api,
    pub options: Arc<Options>,
    pub namespace: Name,
    pub monitor: Monitor,
    pub observer: Arc<dyn Observer>,
}

/// What outlives an engine.
#[derive(Default)]
pub(crate) struct Memory {
    configuration: Configuration,
    brakes: Brakes,
    recorder: Option<Recorder>,
}

struct Scheduler<'a> {
    around: &'a Surroundings,
    memory: &'a mut Memory,
    engine: Arc<Engine>,
    audit: Audit,
    clock: Clock,
    /// When this step began.
    now: Instant,
    /// Whether the engine has been told of all that the first lists held.
    is_synced: bool,
    /// Once told to stop: when it does so even if binds are left.
    stop_by: Option<Instant>,
    survey_at: Instant,

    sources: Sources,
    reader: PodReader,
    context: PodContext,
    namespaces: HashSet<Name>,
    /// Of the network, as the engine has them.
    levels: Vec<Name>,
    nodes: HashMap<Name, Node>,
    ledger: Ledger,
    /// By `namespace/name`, which also names a pod's ask.
    pods: HashMap<Name, Box<Tracked>>,
    keys_by_uid: HashMap<Name, Name>,
    /// Our pods that are not bound.
    unbound: HashSet<Name>,
    apps: HashMap<Name, App>,
    gangs: Gangs,
    groups: Groups,
    timers: Timers,
    binds: BindQueue,
    evictor: Evictor,
    history: HistoryStore,
    outbox: Outbox,
}

/// Schedules until told to stop, with a new engine after each failed audit.
pub(crate) async fn run(
    around: Surroundings,
    mut memory: Memory,
    mut stop: watch::Receiver<bool>,
) -> Result<Memory, Error> {
    while !*stop.borrow() {
        let (mut sources, mut outbox) = (Sources::new(&around), Outbox::new(&around));
        let queues = select! {
            queues = intake::first_queues(&around, &mut memory, &mut sources, &mut outbox) => queues,
            _ = stop.changed() => break,
        };
        if around.options.record {
            let start = || Recorder::new(&around.options, &memory.configuration);
            memory.recorder.get_or_insert_with(start).lists_begin();
        }
        let mut builder = Engine::builder(queues).held().vetted_evictions();
        if let Some(threads) = around.options.threads {
            builder = builder.threads(threads);
        }
        let engine = Arc::new(builder.two_step_releases(PLACEHOLDER_GONE_WITHIN).build()?);
        around.observer.started(&engine);
        Scheduler::new(&around, &mut memory, engine, sources, outbox).run(&mut stop).await;
        around.monitor.board().status.unready = Some("it has no engine".into());
        around.observer.stopped();
        around.monitor.clear();
    }
    Ok(memory)
}

impl<'a> Scheduler<'a> {
    fn new(
        around: &'a Surroundings,
        memory: &'a mut Memory,
        engine: Arc<Engine>,
        sources: Sources,
        outbox: Outbox,
    ) -> Self {
        let now = Instant::now();
        let mut context = PodContext::default();
        context.set_unique_app_ids(memory.configuration.settings.unique_app_ids);
        context.set_ignores_groups(memory.configuration.settings.disable_gangs);
        Self {
            around,
            memory,
            engine,
            audit: Audit::default(),
            clock: Clock::new(),
            now,
            is_synced: false,
            stop_by: None,
            survey_at: now,
            sources,
            reader: PodReader::default(),
            context,
            namespaces: HashSet::default(),
            levels: Vec::new(),
            nodes: HashMap::default(),
            ledger: Ledger::default(),
            pods: HashMap::default(),
            keys_by_uid: HashMap::default(),
            unbound: HashSet::default(),
            apps: HashMap::default(),
            gangs: Gangs::default(),
            groups: Groups::default(),
            timers: Timers::default(),
            binds: BindQueue::default(),
            evictor: Evictor::default(),
            history: HistoryStore::default(),
            outbox,
        }
    }

    async fn run(mut self, stop: &mut watch::Receiver<bool>) {
        self.sources.follow_all_but_pods();
        loop {
            let (mut input, mut outcome, wake_at) = (None, None, self.wake_at());
            select! {
                biased;
                _ = stop.changed(), if self.stop_by.is_none() => {
                    self.stop_by = Some(Instant::now() + DRAIN_WITHIN);
                }
                next = self.outbox.next_outcome() => outcome = Some(next),
                next = self.sources.next() => input = Some(next),
                () = sleep_until(wake_at.into()) => {}
            }
            self.now = Instant::now();
            self.engine.advance_to(self.clock.time(self.now));
            while let Some(next) = outcome.take().or_else(|| self.outbox.try_next_outcome()) {
                self.conclude(next);
            }
            for _ in 0..INPUTS_PER_STEP {
                let Some(next) = input.take().or_else(|| self.sources.try_next()) else { break };
                self.take_in(next);
            }
            self.step();

            if self.must_rebuild() {
                self.around.monitor.count(|all| all.rebuilds += 1);
                return warn!("rebuilding");
            }
            let has_binds = self.may_act() && (self.binds.len() > 0 || self.outbox.is_binding());
            if self.stop_by.is_some_and(|by| by <= self.now || !has_binds) {
                return;
            }
            std::thread::sleep(STEP_PAUSE.saturating_sub(self.now.elapsed()));
        }
    }

    fn step(&mut self) {
        while let Some(timer) = self.timers.pop_due(self.now) {
            self.fire(timer);
        }
        self.refresh_stale();
        self.apply_brakes();
        self.tend_history();
        if self.is_synced {
            self.tend_groups();
        }
        self.decide();
        if self.must_rebuild() {
            return;
        }
        if self.survey_at <= self.now {
            let started = Instant::now();
            self.survey();
            self.publish_status();
            // However many pods wait, looking at them takes a twentieth of the time at most.
            self.survey_at = started + SURVEY_EVERY.max(started.elapsed() * 20);
        }
        self.tend_gangs();
        self.preempt();
        self.send_binds();
        self.write_phases();
        self.outbox.send(self.now, self.may_act(), self.may_act() && self.binds.len() > 0);
    }

    fn wake_at(&self) -> Instant {
        let engine = self.may_decide().then(|| self.engine_is_due_at()).flatten();
        // What waits for a rate limit is looked at often enough to use all of it.
        let is_paced = self.outbox.has_backlog() || self.binds.len() > 0;
        let paced = is_paced.then(|| self.now + Duration::from_millis(50));
        let others = [engine, paced, self.timers.next(), self.stop_by];
        others.into_iter().flatten().fold(self.survey_at, Instant::min)
    }

    fn conclude(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Bind(ticket, bound) => self.bind_answered(&ticket, bound),
            Outcome::Volumes(ticket, result) => self.volumes_answered(&ticket, result),
            Outcome::Created { app, key, result } => self.placeholder_created(&app, &key, result),
            Outcome::Deleted(pod, result) => self.placeholder_deleted(pod, result),
            Outcome::Vetted(answer) => self.plan_vetted(answer),
            Outcome::Evicted(eviction, result) => self.eviction_answered(eviction, result),
            Outcome::HistoryRead(answer) => self.history_read(answer),
            Outcome::HistoryStored(answer) => self.history_stored(answer),
            Outcome::Finished(namespace, pods) => self.finished_listed(&namespace, pods),
            Outcome::Phase(app, result) => self.phase_written(&app, result),
            Outcome::Told => {}
        }
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Bind(ticket) => self.requeue(ticket),
            Timer::Submit(key) => self.resubmit(&key),
            Timer::Forgive(key, failures) => self.forgive(&key, failures),
            Timer::Group(app) => self.groups.touch(&app),
            Timer::StillLacks(app) => self.groups.ask_for_finished(&app),
            Timer::Gang(app) => self.gangs.touch(&app),
            Timer::Unseen(app, key) => self.placeholder_unseen(&app, &key),
            Timer::Delete(pod) => self.delete_placeholder(pod),
            Timer::Evict(eviction) => self.evictor.retry(eviction),
            Timer::StillWaits(ticket) => self.would_start(&ticket),
        }
    }

    fn settings(&self) -> &Settings {
        &self.memory.configuration.settings
    }

    fn is_shadow(&self) -> bool {
        self.around.options.shadow
    }

    /// Whether the books can be trusted to show the cluster.
    fn is_current(&self) -> bool {
        self.is_synced && self.sources.are_current()
    }

    fn may_decide(&self) -> bool {
        self.is_current()
            && self.stop_by.is_none()
            && !self.binds.is_full()
            && !self.history.is_awaited()
    }

    /// Whether it may bind, evict, and make or delete placeholders.
    fn may_act(&self) -> bool {
        self.is_current() && !self.is_paused() && self.around.api.may_write()
    }
}

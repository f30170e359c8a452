//! The scheduler without I/O. It takes what watches report, the answers to its writes and the time,
//! lets the engine decide, and says what to write next. A pod counts as bound or gone only when its
//! watch says so.

mod binds;
mod books;
mod brakes;
mod conditions;
mod configuring;
mod decisions;
mod devices;
mod failures;
mod gangs;
mod groups;
mod intake;
mod ledger;
mod nodes;
mod nominations;
mod outbox;
mod pods;
mod preemption;
mod recovery;
mod shadow;
mod stores;
mod submit;
#[cfg(test)]
mod tests;
mod timers;
mod volumes;

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use longshore_engine::{Config, Engine, Error, Name, Time};
use longshore_formats::ServeSettings;
use longshore_objects::{PodContext, PodReader};

use self::binds::BindQueue;
use self::books::{App, Node, Tracked};
use self::brakes::{Audit, Brakes};
use self::devices::Devices;
use self::gangs::Gangs;
use self::groups::Groups;
use self::ledger::Ledger;
use self::nominations::Nominations;
use self::outbox::Outbox;
use self::preemption::Evictor;
use self::recovery::Recovery;
use self::stores::Stores;
use self::timers::{Clock, Timer, Timers};
use self::volumes::Claims;
use crate::capture::Recorder;
use crate::monitor::{Monitor, Observer};
use crate::options::Options;
use crate::settings::Configuration;
use crate::watched::Progress;
use crate::writes::{Answer, Lane, Write};

/// The least time between two looks at all waiting pods.
const SURVEY_EVERY: Duration = Duration::from_millis(500);

/// What the process gives to each core.
#[derive(Clone)]
pub(crate) struct Setup {
    pub options: Arc<Options>,
    pub namespace: Name,
    pub monitor: Monitor,
    pub observer: Arc<dyn Observer>,
}

/// What one core leaves to the next.
#[derive(Default)]
pub(crate) struct Kept {
    configuration: Configuration,
    brakes: Brakes,
    recorder: Option<Recorder>,
}

pub(crate) struct Core {
    setup: Setup,
    kept: Kept,
    /// An empty one, until the core first leads and has all the lists.
    engine: Arc<Engine>,
    audit: Audit,
    clock: Clock,
    /// When this step began.
    now: Instant,
    progress: Progress,
    /// It has the Lease, or is a shadow.
    leads: bool,
    /// Whether the engine has been told of all that the books hold.
    is_synced: bool,
    is_stopping: bool,
    survey_at: Instant,
    recovery: Recovery,

    reader: PodReader,
    context: PodContext,
    namespaces: HashSet<Name>,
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
    binds: BindQueue,
    claims: Claims,
    devices: Devices,
    evictor: Evictor,
    nominations: Nominations,
    stores: Stores,
    timers: Timers,
    outbox: Outbox,
}

impl Core {
    pub fn new(setup: Setup, mut kept: Kept, now: Instant, unix_time: Time) -> Result<Self, Error> {
        kept.configuration.forget_maps();
        Ok(Self {
            setup,
            kept,
            engine: Arc::new(Engine::builder(Config::default()).threads(1).held().build()?),
            audit: Audit::default(),
            clock: Clock::new(now, unix_time),
            now,
            progress: Progress::default(),
            leads: false,
            is_synced: false,
            is_stopping: false,
            survey_at: now,
            recovery: Recovery::default(),
            reader: PodReader::default(),
            context: PodContext::default(),
            namespaces: HashSet::default(),
            nodes: HashMap::default(),
            ledger: Ledger::default(),
            pods: HashMap::default(),
            keys_by_uid: HashMap::default(),
            unbound: HashSet::default(),
            apps: HashMap::default(),
            gangs: Gangs::default(),
            groups: Groups::default(),
            binds: BindQueue::default(),
            claims: Claims::default(),
            devices: Devices::default(),
            evictor: Evictor::default(),
            nominations: Nominations::default(),
            stores: Stores::default(),
            timers: Timers::new(now),
            outbox: Outbox::default(),
        })
    }

    pub fn end(self) -> Kept {
        if self.is_synced {
            self.setup.observer.stopped();
        }
        self.setup.monitor.clear();
        self.kept
    }

    /// Begins a step.
    pub fn advance(&mut self, now: Instant, leads: bool) {
        (self.now, self.timers.now, self.leads) = (now, now, leads);
        self.engine.advance_to(self.clock.time(now));
    }

    /// What has been placed is still bound.
    pub fn stop_deciding(&mut self) {
        self.is_stopping = true;
    }

    /// Does all that follows from what it has been told.
    pub fn step(&mut self, progress: Progress) -> Result<(), Error> {
        self.progress = progress;
        self.configure();
        if !self.is_synced && !self.recover_when_ready()? {
            self.publish_status();
            self.survey_at = self.now + SURVEY_EVERY;
            return Ok(());
        }
        while let Some(timer) = self.timers.pop_due() {
            self.fire(timer);
        }
        self.follow_claims();
        self.refresh_stale();
        self.apply_brakes();
        self.tend_stores();
        self.tend_groups();
        self.refresh_stale();
        self.decide();
        self.judge_audit();
        if self.must_rebuild() {
            return Ok(());
        }
        if self.survey_at <= self.now {
            let stopwatch = Instant::now();
            self.survey();
            self.report_misfits();
            self.publish_status();
            // However many pods wait, looking at them takes a twentieth of the time at most.
            self.survey_at = self.now + SURVEY_EVERY.max(stopwatch.elapsed() * 20);
        }
        self.tend_gangs();
        self.drop_plans();
        Ok(())
    }

    pub fn wake_at(&self) -> Instant {
        let engine = self.may_decide().then(|| self.engine_is_due_at()).flatten();
        let gangs = (self.may_act() && self.gangs.are_touched()).then_some(self.now);
        [engine, gangs, self.timers.next()].into_iter().flatten().fold(self.survey_at, Instant::min)
    }

    /// The next write of a lane, checked against the cluster as it now is. Each must be concluded.
    pub fn next_write(&mut self, lane: Lane) -> Option<Write> {
        match lane {
            Lane::Statuses | Lane::Events | Lane::Stores | Lane::Lists => {
                self.leads.then(|| self.outbox.pop(lane))?
            }
            _ if !self.may_act() => None,
            Lane::Placeholders => self.outbox.pop(lane),
            Lane::Binds => self.next_bind(),
            Lane::Evictions => self.next_eviction(),
            Lane::Vetting => self.next_plan(),
            Lane::Phases => self.next_phase_write(),
        }
    }

    /// Whether a write that has failed should be tried again.
    pub fn still_wants(&self, write: &Write) -> bool {
        match write {
            Write::Bind { ticket, .. } | Write::Prepare { ticket, .. } => self.still_stands(ticket),
            Write::CreatePlaceholder { app, .. } => self.gangs.get(app).is_some(),
            Write::Evict(eviction) => self.stays(eviction) && !self.is_preemption_paused(),
            _ => true,
        }
    }

    pub fn conclude(&mut self, write: Write, answer: Answer) {
        match write {
            Write::Bind { ticket, .. } => self.bind_answered(ticket, answer),
            Write::Prepare { ticket, subject, .. } => self.claim_answered(ticket, &subject, answer),
            Write::CreatePlaceholder { app, key, .. } => {
                self.placeholder_created(&app, &key, answer)
            }
            Write::Claim { key, pod, .. } => self.device_claim_answered(&key, &pod, answer),
            Write::DeletePlaceholder(pod) => self.placeholder_deleted(&pod, &answer),
            Write::Vet(_) => self.plan_vetted(answer),
            Write::Evict(eviction) => self.eviction_answered(eviction, answer),
            Write::Store { key, .. } => self.stored(&key, answer),
            Write::ListFinished(namespace) => self.finished_listed(&namespace, answer),
            Write::Event(_) => {
                self.setup.monitor.count(|all| all.events_lost += u64::from(answer.is_err()))
            }
            // A survey makes up for a status, and the watch brings a group's new version.
            Write::Status { .. } | Write::Phase { .. } => {}
        }
    }

    pub fn has_writes(&self) -> bool {
        self.leads && (self.binds_wait() || !self.outbox.is_empty())
    }

    pub fn binds_wait(&self) -> bool {
        self.may_act() && self.binds.len() > 0
    }

    pub fn binds_per_second(&self) -> Option<usize> {
        self.settings().binds_per_second
    }

    /// Whether it may bind, evict, and make or delete placeholders.
    pub fn may_act(&self) -> bool {
        self.is_current() && !self.is_paused() && self.leads
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Bind(ticket) => self.requeue(ticket),
            Timer::Claims(ticket) => self.claims_are_late(&ticket),
            Timer::Submit(key) => self.resubmit(&key),
            Timer::Forgive(key, failures) => self.forgive(&key, failures),
            Timer::Group(app) => self.groups.touch(&app),
            Timer::StillLacks(app) => self.ask_for_finished(&app),
            Timer::Gang(app) => self.gangs.touch(&app),
            Timer::Unseen(app, key) => self.placeholder_unseen(&app, &key),
            Timer::StillWaits(ticket) => self.would_start(&ticket),
        }
    }

    fn settings(&self) -> &ServeSettings {
        &self.kept.configuration.settings
    }

    /// Whether the books can be trusted to show the cluster.
    fn is_current(&self) -> bool {
        self.is_synced && self.progress.lag.is_none()
    }

    fn may_decide(&self) -> bool {
        self.is_current() && !self.is_stopping && !self.binds.is_full()
    }
}

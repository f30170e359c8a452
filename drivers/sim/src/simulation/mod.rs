//! The virtual clock: jumps to the next instant at which anything is due, and finishes it.
//!
//! Events name asks, and a name can be used again. So events are read after every call that may
//! free a name and before any that may take one, and [`Tasks`] never mistakes an ask for its heir.

mod agenda;
mod claims;
mod devices;
mod ending;
mod packing;
mod patience;
mod steps;
mod submit;
mod tasks;

use std::iter::Peekable;
use std::vec;

use foldhash::HashMap;
use longshore_engine::{Engine, Name, Time};
use longshore_formats::{Action, Expectation, Origin, Step, Workload};

use self::devices::Devices;
use self::ending::Ended;
use self::patience::Patience;
use self::submit::TurnedAway;
use self::tasks::{Job, Tasks};
use crate::books::{Books, Spans};
use crate::summary::{Cut, Expectations, Note, Refusals};
use crate::{Error, Observer, Settings, Status, expect};

struct Simulation<'a> {
    engine: Engine,
    settings: &'a Settings,
    observer: &'a mut dyn Observer,
    now: Time,
    steps: Peekable<vec::IntoIter<Step>>,
    ask_count: u64,

    tasks: Tasks,
    devices: Devices,
    patience: Patience,
    /// The apps that got nowhere in this instant. Their other pods do not submit them again.
    turned_away: HashMap<Name, TurnedAway>,
    /// To be checked when this instant is done.
    expected: Vec<(Origin, Box<Expectation>)>,

    books: Books,
    refused: Refusals,
    expectations: Expectations,
}

pub(crate) fn run(
    workload: Workload,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Ended, Error> {
    let patience = Patience::of(&workload);
    let Workload { config, topology, mut steps, .. } = workload;
    if settings.pack {
        steps.iter_mut().for_each(|step| step.at = Time::ZERO);
    }
    let asks_in = |step: &Step| match &step.action {
        Action::AddAsk(task) => u64::from(Job::size_of(task)),
        _ => 0,
    };
    let mut engine = Engine::builder(settings.applied_to(config.unwrap_or_default()));
    if let Some(threads) = settings.threads {
        engine = engine.threads(threads);
    }
    let mut simulation = Simulation {
        engine: engine.build()?,
        settings,
        observer,
        now: Time::ZERO,
        ask_count: steps.iter().map(asks_in).sum(),
        steps: steps.into_iter().peekable(),
        tasks: Tasks::default(),
        devices: Devices::default(),
        patience,
        turned_away: HashMap::default(),
        expected: Vec::new(),
        books: Books {
            spans: Spans::new(&topology),
            history: settings.keeps_history.then(Default::default),
            ..Books::default()
        },
        refused: Refusals::default(),
        expectations: Expectations::default(),
    };
    simulation.engine.set_topology(&topology)?;
    let (at, cut_by) = simulation.run_clock()?;
    Ok(simulation.end(at, cut_by))
}

impl Simulation<'_> {
    /// Returns the time at which the run ends.
    fn run_clock(&mut self) -> Result<(Time, Option<Cut>), Error> {
        let until = self.settings.until.map_or(Time::NEVER, |until| Time::ZERO + until);
        loop {
            self.finish_instant()?;
            match self.next_instant() {
                None => {
                    return Ok((self.books.last_event, self.settings.pack.then_some(Cut::Pack)));
                }
                Some(next) if next > until => return Ok((until, Some(Cut::Until))),
                Some(next) => self.now = next,
            }
        }
    }

    fn next_instant(&mut self) -> Option<Time> {
        if self.settings.pack {
            return None;
        }
        let step = self.steps.peek().map(|step| step.at);
        let planned = step.into_iter().chain(self.tasks.agenda.next_due()).min();
        // A timer that is still due after an idle round would stop the clock for good.
        let soonest = Time::from_nanos(self.now.as_nanos().saturating_add(1));
        let timer = self.engine.next_timer().map(|due| due.max(soonest));
        let timer = timer.filter(|due| planned.is_some() || self.patience.lasts_until(*due));
        planned.into_iter().chain(timer).min().filter(|next| *next < Time::NEVER)
    }

    fn finish_instant(&mut self) -> Result<(), Error> {
        let now = self.now;
        self.engine.advance_to(now);
        self.turned_away.clear();
        self.end_due_tasks()?;
        while let Some(step) = self.steps.next_if(|step| step.at <= now) {
            self.apply(step)?;
        }
        self.schedule()?;
        // Tasks that run for no time, and victims that stop at once.
        while self.tasks.agenda.next_due() == Some(now) {
            self.end_due_tasks()?;
            self.schedule()?;
        }
        if self.books.last_event == now {
            self.books.sample(now);
        }
        for (origin, expectation) in self.expected.drain(..) {
            let found = expect::mismatches(&expectation, &self.books).into_iter();
            self.expectations.failed.extend(found.map(|text| Note::new(&origin, now, text)));
            self.expectations.checked += 1;
        }
        Ok(())
    }

    fn end_due_tasks(&mut self) -> Result<(), Error> {
        while let Some(due) = self.tasks.agenda.take_due(self.now) {
            due.carry_out(&self.engine);
        }
        self.read_events()?;
        self.follow_up().map(drop)
    }

    /// Runs rounds until the engine is idle. Reading events between them keeps the backlog short.
    fn schedule(&mut self) -> Result<(), Error> {
        self.follow_up()?;
        loop {
            let round = self.engine.round();
            self.read_events()?;
            let followed_up = self.follow_up()?;
            if !(round.more || round.backlogged || followed_up) {
                return Ok(());
            }
        }
    }

    /// Acts on the events that have been read. Returns whether there was anything to do.
    fn follow_up(&mut self) -> Result<bool, Error> {
        Ok(self.settle_devices()? | self.submit_successors()?)
    }

    fn read_events(&mut self) -> Result<(), Error> {
        let mut observed = Ok(());
        self.engine.drain_events(|event| {
            self.books.record(&event);
            self.patience.record(&event);
            if !self.settings.pack {
                self.tasks.plan_end(&event, &self.engine);
            }
            self.devices.note(&event.kind, &self.tasks);
            self.tasks.forget_ended(&event.kind);
            if observed.is_ok() {
                observed = self.observer.event(event);
            }
        });
        let decided = self.books.tally.decided;
        self.observer.status(Status { now: self.now, decided, asks: self.ask_count });
        observed.map_err(Error::Observer)
    }
}

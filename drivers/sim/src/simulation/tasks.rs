//! The simulated workload's side of each live ask: when it ends, and what comes after it.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;
use longshore_engine::{
    AppState, AskHandle, AskSpec, Engine, Event, EventKind, Name, ReleaseReason, Resources,
};
use longshore_formats::{Origin, Task};

use super::agenda::{Agenda, Due};

/// The asks of one step.
pub(super) struct Job {
    pub task: Box<Task>,
    pub origin: Origin,
    /// How many of them have been handed out.
    issued: Cell<u32>,
}

/// One of a job's asks.
#[derive(Clone)]
pub(super) struct Replica {
    pub job: Rc<Job>,
    index: u32,
    /// How often it has been evicted or lost.
    retries: u32,
    /// What it got last time beyond its request, which passed a limit.
    pub extra_devices: Option<Rc<Resources>>,
}

impl Job {
    pub fn new(task: Box<Task>, origin: Origin) -> Rc<Self> {
        Rc::new(Self { task, origin, issued: Cell::new(0) })
    }

    pub fn size_of(task: &Task) -> u32 {
        task.count.unwrap_or(1)
    }

    /// The asks that exist from the start.
    pub fn first_wave(self: &Rc<Self>) -> impl ExactSizeIterator<Item = Replica> {
        self.issue(self.task.parallelism.unwrap_or(u32::MAX))
    }

    fn issue(self: &Rc<Self>, most: u32) -> impl ExactSizeIterator<Item = Replica> {
        let start = self.issued.get();
        let end = start.saturating_add(most).min(Self::size_of(&self.task));
        self.issued.set(end);
        Range { start, end }.map(|index| Replica {
            job: Rc::clone(self),
            index,
            retries: 0,
            extra_devices: None,
        })
    }
}

impl Replica {
    pub fn retried(self) -> Self {
        Self { retries: self.retries + 1, ..self }
    }

    pub fn spec(&self) -> AskSpec {
        let Self { job, index, retries, .. } = self;
        let mut spec = job.task.ask.clone();
        if job.task.count.is_some() {
            spec.name = format_args!("{}-{index}", spec.name).into();
            spec.rank = spec.rank.map(|first| first + index);
        }
        if *retries > 0 {
            spec.name = format_args!("{}-retry-{retries}", spec.name).into();
        }
        // What comes later is a new pod: it has no past and runs nowhere yet.
        if *retries > 0 || job.task.parallelism.is_some_and(|at_once| *index >= at_once) {
            (spec.bound_to, spec.created, spec.started) = (None, None, None);
            spec.claimed.clear();
        }
        spec
    }
}

#[derive(Clone)]
pub(super) struct Live {
    pub handle: AskHandle,
    pub replica: Replica,
}

#[derive(Default)]
pub(super) struct Tasks {
    /// By app, then by ask.
    live: HashMap<Name, HashMap<Name, Live>>,
    pub agenda: Agenda,
    /// To be submitted in the place of asks that have ended.
    pub successors: Vec<Replica>,
}

impl Tasks {
    pub fn track(&mut self, live: Live) {
        let asks = self.live.entry(live.replica.job.task.app.clone()).or_default();
        asks.insert(live.handle.name().clone(), live);
    }

    pub fn find(&self, app: &str, ask: &str) -> Option<&Live> {
        self.live.get(app)?.get(ask)
    }

    /// Plans the end of an ask that starts, or that is told to stop.
    pub fn plan_end(&mut self, event: &Event, engine: &Engine) {
        let planned = match &event.kind {
            EventKind::Allocated { app, ask, placeholder: false, .. } => {
                self.find(app, ask).and_then(|Live { handle, replica, .. }| {
                    Some((replica.job.task.run_for?, Due::Finish(handle.clone())))
                })
            }
            EventKind::Preempting { app, ask, .. } => match self.find(app, ask) {
                Some(live) => {
                    Some((live.replica.job.task.stops_in, Due::Stop(live.handle.clone())))
                }
                // A placeholder of the engine's making has nothing to shut down.
                None => engine.ask(app, ask).ok().map(|ask| (Duration::ZERO, Due::Stop(ask))),
            },
            _ => None,
        };
        if let Some((span, due)) = planned {
            self.agenda.plan(event.t + span, due);
        }
    }

    /// Forgets what the event ends, and notes what takes its place.
    pub fn forget_ended(&mut self, event: &EventKind) {
        match event {
            EventKind::Released { app, ask, reason, .. } => {
                let successor = self.forget(app, ask).and_then(|ended| successor(ended, *reason));
                self.successors.extend(successor);
            }
            EventKind::AskRemoved { app, ask, .. }
            | EventKind::Allocated { app, replaces: Some(ask), .. } => drop(self.forget(app, ask)),
            EventKind::AppRemoved { app, .. }
            | EventKind::AppState { app, state: AppState::Completed | AppState::Failed, .. } => {
                self.live.remove(app);
            }
            _ => {}
        }
    }

    fn forget(&mut self, app: &str, ask: &str) -> Option<Replica> {
        Some(self.live.get_mut(app)?.remove(ask)?.replica)
    }
}

fn successor(ended: Replica, reason: ReleaseReason) -> Option<Replica> {
    let task = &ended.job.task;
    match reason {
        ReleaseReason::Finished => ended.job.issue(1).next(),
        // The engine makes a lost placeholder again by itself.
        ReleaseReason::Preempted | ReleaseReason::NodeRemoved
            if task.resubmit && !task.ask.placeholder =>
        {
            Some(ended.retried())
        }
        _ => None,
    }
}

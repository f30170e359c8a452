//! Hands apps and asks to the engine.

use std::rc::Rc;

use longshore_engine::{AppSpec, Engine, Error as Refusal};
use longshore_formats::Origin;

use super::Simulation;
use super::tasks::{Job, Live, Replica};
use crate::books::live_size;
use crate::summary::{Note, REFUSALS_KEPT};
use crate::{Error, Settings};

/// Asks in one call: enough to spread its cost, and far fewer than would backlog the events.
const BATCH: usize = 4096;
/// Tries of a call that the engine says to repeat. Nothing else calls this engine, so the second
/// succeeds; past the last, the step counts as refused.
const ATTEMPTS_MAX: usize = 4;

/// Why an app is not live although it was just submitted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TurnedAway {
    Rejected,
    /// Packing found no room for its gang.
    Dropped,
}

impl Simulation<'_> {
    pub(super) fn submit_app(&mut self, spec: &AppSpec, origin: &Origin) -> Result<(), Error> {
        self.turned_away.remove(&spec.id);
        self.check_live_limit(live_size(spec.gang.as_ref()), origin)?;
        match self.insist(|engine| engine.add_app(spec.clone()))? {
            Ok(app) if self.settings.pack => self.pack_gang(&app, spec)?,
            Ok(_) => {}
            Err(refusal) => {
                self.note_refusal(origin, || format!("app {} is refused: {refusal}", spec.id));
                if self.engine.app(&spec.id).is_err() {
                    self.turned_away.insert(spec.id.clone(), TurnedAway::Rejected);
                }
            }
        }
        Ok(())
    }

    pub(super) fn submit_job(&mut self, job: &Rc<Job>) -> Result<(), Error> {
        let id = &job.task.app;
        if let Some(spec) = &job.task.app_spec
            && self.engine.app(id).is_err()
            && !self.turned_away.contains_key(id)
        {
            self.submit_app(spec, &job.origin)?;
        }
        self.read_events()?;
        if let Some(career) = self.books.tally.app_mut(id) {
            career.longest_task = career.longest_task.max(job.task.run_for.unwrap_or_default());
            career.recorded_wait = career.recorded_wait.or(job.task.recorded_wait);
        }
        let at_once = Job::size_of(&job.task).min(job.task.parallelism.unwrap_or(u32::MAX));
        self.check_live_limit(at_once.into(), &job.origin)?;
        if self.settings.pack {
            return self.pack_job(job);
        }
        let mut replicas = job.first_wave();
        while replicas.len() > 0 {
            self.submit_asks(&Vec::from_iter(replicas.by_ref().take(BATCH)))?;
        }
        Ok(())
    }

    /// A few lines of input can stand for more than any memory holds.
    fn check_live_limit(&self, more: u64, origin: &Origin) -> Result<(), Error> {
        let limit = self.settings.live_limit.unwrap_or(Settings::LIVE_LIMIT);
        match self.books.tally.live + more > limit {
            true => Err(Error::TooLarge { origin: origin.clone(), limit }),
            false => Ok(()),
        }
    }

    /// Submits what takes the place of the asks that have ended. Returns whether there was any.
    pub(super) fn submit_successors(&mut self) -> Result<bool, Error> {
        let successors = std::mem::take(&mut self.tasks.successors);
        let by_job = successors.chunk_by(|one, next| Rc::ptr_eq(&one.job, &next.job));
        for batch in by_job.flat_map(|run| run.chunks(BATCH)) {
            self.submit_asks(batch)?;
        }
        Ok(!successors.is_empty())
    }

    /// Submits some asks of one job.
    pub(super) fn submit_asks(&mut self, replicas: &[Replica]) -> Result<(), Error> {
        let Job { task, origin, .. } = &*replicas[0].job;
        let specs: Vec<_> =
            replicas.iter().map(|replica| self.devices.claims.spec_of(replica)).collect();
        let results = self.engine.add_asks_to(&task.app, &specs);
        let mut outcomes: Vec<_> = replicas.iter().zip(&specs).zip(results).collect();
        // A repeat reads events, which may speak of any ask that was taken. So those go first.
        outcomes.sort_by_key(|(_, result)| result.is_err());
        // The refusal of an app speaks for its asks, and that of one ask for its batch.
        let mut noted = self.turned_away.contains_key(&task.app);
        for ((replica, spec), mut result) in outcomes {
            if result.as_ref().is_err_and(is_transient) {
                result =
                    self.insist(|engine| engine.add_ask(&engine.app(&task.app)?, spec.clone()))?;
            }
            match result {
                Ok(handle) => {
                    let live = Live { handle, replica: replica.clone() };
                    self.devices.note_ask(&live);
                    self.tasks.track(live);
                }
                Err(refusal) if !std::mem::replace(&mut noted, true) => {
                    let ask = format_args!("ask {}/{}", task.app, spec.name);
                    self.note_refusal(origin, || format!("{ask} is refused: {refusal}"));
                }
                Err(_) => {}
            }
        }
        self.read_events()
    }

    /// Makes a call, and repeats it while the engine is backlogged or has a removal to finish.
    pub(super) fn insist<T>(
        &mut self,
        call: impl Fn(&Engine) -> Result<T, Refusal>,
    ) -> Result<Result<T, Refusal>, Error> {
        let mut result = call(&self.engine);
        for _ in 1..ATTEMPTS_MAX {
            if !result.as_ref().is_err_and(is_transient) {
                break;
            }
            // Taking a snapshot lets the engine catch up without placing anything.
            self.engine.snapshot();
            self.read_events()?;
            result = call(&self.engine);
        }
        Ok(result)
    }

    pub(super) fn note_refusal(&mut self, origin: &Origin, message: impl FnOnce() -> String) {
        self.refused.count += 1;
        if self.refused.first.len() < REFUSALS_KEPT {
            self.refused.first.push(Note::new(origin, self.now, message()));
        }
    }
}

fn is_transient(refusal: &Refusal) -> bool {
    matches!(refusal, Refusal::Backlogged | Refusal::Busy(_))
}

//! How much fits? Each ask and gang gets one chance, and is dropped if it does not start.

use std::rc::Rc;

use longshore_engine::{AppHandle, AppSpec, AskStatus};

use super::Simulation;
use super::submit::TurnedAway;
use super::tasks::Job;
use crate::Error;

impl Simulation<'_> {
    pub(super) fn pack_gang(&mut self, app: &AppHandle, spec: &AppSpec) -> Result<(), Error> {
        // A recovered gang's members are already running, and are yet to be reported.
        if spec.gang.is_none() || spec.recovered {
            return Ok(());
        }
        self.schedule()?;
        if app.used().is_zero() {
            self.engine.remove_app(app);
            self.turned_away.insert(spec.id.clone(), TurnedAway::Dropped);
        }
        self.read_events()
    }

    pub(super) fn pack_job(&mut self, job: &Rc<Job>) -> Result<(), Error> {
        let app = &job.task.app;
        if self.turned_away.get(app) == Some(&TurnedAway::Dropped) {
            self.books.tally.drop_unoffered(app, job.first_wave().len() as u64);
            return Ok(());
        }
        for replica in job.first_wave() {
            let name = replica.spec().name;
            self.submit_asks(&[replica])?;
            self.schedule()?;
            if let Ok(ask) = self.engine.ask(app, &name)
                && ask.status() == AskStatus::Pending
            {
                self.engine.remove_ask(&ask);
                self.read_events()?;
            }
        }
        Ok(())
    }
}

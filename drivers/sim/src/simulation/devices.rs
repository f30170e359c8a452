//! What `serve` does once the engine has chosen an ask's devices.

use std::rc::Rc;

use longshore_engine::{AskHandle, EventKind, Resources};

use super::Simulation;
use super::claims::SharedClaims;
use super::tasks::{Live, Tasks};
use crate::Error;

#[derive(Default)]
pub(super) struct Devices {
    pub claims: SharedClaims,
    /// Whether any ask so far has had to do with devices.
    is_used: bool,
    /// The asks that have got more than they were charged for, each with its request.
    undercharged: Vec<(Live, Resources)>,
    /// Those that were too late to take a shared claim's devices, and must start again as its guests.
    late: Vec<Live>,
}

impl Devices {
    pub fn note_ask(&mut self, live: &Live) {
        let task = &live.replica.job.task;
        self.is_used |= !task.shared_claims.is_empty()
            || task.ask.constraints.as_ref().is_some_and(|wanted| !wanted.devices.is_empty());
        self.claims.note_waiting(live);
    }

    pub fn note(&mut self, event: &EventKind, tasks: &Tasks) {
        match event {
            _ if !self.is_used => {}
            EventKind::Allocated { app, ask, node, request, recovered, .. } => {
                let Some(live) = tasks.find(app, ask) else { return };
                if self.claims.note_start(live, node, *recovered) {
                    self.late.push(live.clone());
                } else if !recovered
                    && (live.replica.extra_devices.is_some() || !extra_of(&live.handle).is_zero())
                {
                    self.undercharged.push((live.clone(), request.clone()));
                }
            }
            EventKind::Released { app, ask, .. } => {
                tasks.find(app, ask).inspect(|live| self.claims.note_end(&live.replica));
            }
            _ => {}
        }
    }
}

impl Simulation<'_> {
    /// Returns whether the engine was told anything.
    pub(super) fn settle_devices(&mut self) -> Result<bool, Error> {
        let undercharged = std::mem::take(&mut self.devices.undercharged);
        let mut told = !(undercharged.is_empty() && self.devices.late.is_empty());
        while let Some(Live { handle, replica }) = self.devices.late.pop() {
            if self.engine.remove_ask(&handle) {
                self.tasks.successors.push(replica.retried());
            }
            self.read_events()?;
        }
        for (live, request) in undercharged {
            self.charge_in_full(live, &request);
            self.read_events()?;
        }
        told |= self.devices.claims.settle(&self.engine)?;
        if told {
            self.read_events()?;
        }
        Ok(told)
    }

    /// If that passes a limit, the ask gives the devices back and waits until the limit allows them.
    fn charge_in_full(&mut self, Live { handle, replica }: Live, request: &Resources) {
        let (extra, presumed) =
            (extra_of(&handle), replica.extra_devices.as_deref().cloned().unwrap_or_default());
        let full = request.beyond(&presumed).checked_add(&extra).unwrap_or_else(|| request.clone());
        // It may have been evicted already.
        if self.engine.resize_ask(&handle, full).is_ok()
            && handle.is_past_a_limit_on(&extra.beyond(&presumed))
        {
            self.engine.remove_ask(&handle);
            let mut retry = replica.retried();
            retry.extra_devices = Some(Rc::new(extra.max(&presumed)));
            self.tasks.successors.push(retry);
        }
    }
}

/// What `All` and `firstAvailable` have got beyond the least that they could.
fn extra_of(ask: &AskHandle) -> Resources {
    let wanted = ask.constraints().unwrap_or_default();
    let add = |all: Resources, (resource, count): (&str, i64)| {
        let sum = all.get(resource) + count;
        all.with(resource, sum)
    };
    let picks = ask.devices().into_iter().filter(|pick| pick.is_taken);
    let choices =
        picks.map(|it| &wanted.devices[usize::from(it.request)].choices[usize::from(it.choice)]);
    let got = choices.map(|choice| (&*choice.resource, 1)).fold(Resources::new(), add);
    let least = wanted.devices.iter().filter_map(|request| request.least());
    got.beyond(
        &least.map(|(resource, count)| (&**resource, count.into())).fold(Resources::new(), add),
    )
}

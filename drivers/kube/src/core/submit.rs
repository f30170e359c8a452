//! Makes the engine agree with a pod.

use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{AppHandle, AskSpec, Error, ForeignSpec, Name, NodeTerm, Operator};
use tracing::{info, warn};

use super::Core;
use super::books::{App, Presence, Role, Stage};
use super::timers::Timer;
use crate::writes::Notice;
use longshore_objects::Condition;

/// How long a pod waits when its app is ending, and its id is not free yet.
const RETRY_AFTER: Duration = Duration::from_millis(500);

impl Core {
    /// May be called at any time, and any number of times.
    pub(super) fn settle(&mut self, key: &Name) {
        let Some(pod) = self.pods.get_mut(key) else { return };
        if pod.role == Role::Task {
            pod.group.as_ref().inspect(|(app, _)| self.groups.touch(app));
            return self.settle_task(key);
        }
        let needs = self.context.foreign(&pod.spec);
        pod.spec.node.as_ref().inspect(|node| self.ledger.charge(node, key, &needs.request));
        pod.needs = Some(needs);
        match &pod.app {
            Some(app) => self.gangs.touch(app),
            None => self.count_as_foreign(key),
        }
    }

    fn count_as_foreign(&mut self, key: &Name) {
        let pod = self.pods.get_mut(key).expect("the caller has it");
        let node = pod.spec.node.as_ref().and_then(|name| self.nodes.get(name));
        if let (Some(node), Some(needs)) = (node, &pod.needs) {
            match self.engine.set_foreign(&node.handle, key, needs.clone()) {
                Ok(()) => pod.presence = Presence::Foreign,
                Err(error) => warn!(pod = %key, %error, "the engine cannot count a pod"),
            }
        }
    }

    fn settle_task(&mut self, key: &Name) {
        let Some(ask) = self.read_ask(key) else { return };
        if self.frees_claims_of(key) {
            return;
        }
        self.match_devices(key, &ask);
        let pod = self.pods.get_mut(key).expect("the caller has it");
        let mut needs = ForeignSpec::from(ask.request.clone());
        (needs.constraints, needs.identity) = (ask.constraints.clone(), ask.identity.clone());
        pod.spec.node.as_ref().inspect(|node| self.ledger.charge(node, key, &needs.request));
        let has_changed = pod.needs.replace(needs) != pod.needs;
        pod.priority = ask.priority;

        if let Some(handle) = pod.ask() {
            if !has_changed {
                return;
            }
            let changed = (self.engine.resize_ask(handle, ask.request))
                .and(self.engine.constrain_ask(handle, ask.constraints))
                .and(ask.identity.map_or(Ok(()), |new| self.engine.relabel_ask(handle, new)));
            if let Err(Error::Busy(_)) = changed {
                pod.needs = None;
                self.timers.after(RETRY_AFTER, Timer::Submit(key.clone()));
            }
        } else if ask.bound_to.as_ref().map_or(!pod.is_sent(), |at| self.nodes.contains_key(at)) {
            self.submit(key, ask);
        }
    }

    /// `None` if the pod is to stay out of the engine, or as it is there.
    fn read_ask(&mut self, key: &Name) -> Option<AskSpec> {
        let pod = &self.pods[key];
        let read = match pod.stage() {
            Some(Stage::Resting | Stage::Failing(_)) => return None,
            Some(_) if !pod.spec.gates.is_empty() => {
                Err(format!("it has the scheduling gates {}", pod.spec.gates.join(", ")))
            }
            Some(_) if !self.namespaces.contains(&pod.spec.namespace) => {
                Err("its namespace has not been seen yet".into())
            }
            _ => self.context.ask(&pod.spec).map_err(|held| held.to_string()),
        };
        let mut ask = match (read, pod.stage()) {
            (Ok(ask), _) => ask,
            // A claim looks unusable while it is being bound.
            (Err(_), Some(Stage::Placed(_))) if pod.ask().is_some() || pod.is_sent() => {
                return None;
            }
            (Err(why), stage) => {
                if !pod.spec.gates.is_empty() && matches!(stage, Some(Stage::Waiting)) {
                    self.tell(Notice::normal(pod.target(key), "Scheduling", why.clone()));
                }
                self.withdraw(key);
                self.set_stage(key, Stage::Withheld(why));
                return None;
            }
        };
        let failed = pod.unbound.as_ref().and_then(|unbound| unbound.failed.as_ref());
        if let Some(failed) = failed.filter(|failed| !failed.avoided.is_empty()) {
            let name = vec![Operator::NotIn(failed.avoided.clone())];
            // Unlike a node affinity, this leaves the domains of a spread as they are.
            let lists = &mut Arc::make_mut(ask.constraints.get_or_insert_default()).volume_affinity;
            lists.push(vec![NodeTerm { labels: Vec::new(), name }]);
        }
        ask.name = key.clone();
        Some(ask)
    }

    fn submit(&mut self, key: &Name, mut ask: AskSpec) {
        if ask.bound_to.is_none() && self.awaits_its_group(key) {
            self.withdraw(key);
            return self.set_stage(
                key,
                Stage::Withheld("it waits for the other pods of its group".into()),
            );
        }
        let pod = self.pods.get_mut(key).expect("the caller has it");
        if pod.app.is_none() && self.is_synced {
            // Its time behind a gate or a claim does not count towards its gang's timeout.
            pod.since = self.engine.now();
        }
        ask.created = Some(pod.since);
        let is_bound = ask.bound_to.is_some();
        ask.started = pod.bound.filter(|_| is_bound);
        self.withdraw(key);
        self.set_stage(key, Stage::Waiting);

        let added = self.open_app(key, is_bound).and_then(|app| {
            ask.originator = self.apps[app.id()].originator == *key;
            if let Some(place) = self.place_in_group(app.id(), key) {
                (ask.task_group, ask.rank) = (Some(place.task_group), place.rank);
            }
            ask.task_group = self.gangs.join(app.id(), key, ask.task_group.take());
            let gang = self.gangs.get(app.id()).map(|gang| &gang.spec).filter(|_| !is_bound);
            let fits =
                self.context.check_place(&self.pods[key].spec, gang, ask.task_group.as_ref());
            fits.map_err(|held| Error::Rejected(held.to_string()))?;
            self.engine.add_ask(&app, ask)
        });
        match added {
            Ok(handle) => {
                self.pods.get_mut(key).expect("as above").presence = Presence::Ask(handle)
            }
            Err(error @ (Error::Rejected(_) | Error::Invalid { .. })) => match is_bound {
                true => self.count_as_foreign(key),
                false if self.pods[key].group.is_some() => {
                    self.set_stage(key, Stage::Withheld(error.to_string()))
                }
                false => self.reject(key, error.to_string()),
            },
            Err(_) => {
                self.count_as_foreign(key);
                self.timers.after(RETRY_AFTER, Timer::Submit(key.clone()));
            }
        }
    }

    /// The pod's app. If none is live, this pod starts it.
    pub(super) fn open_app(&mut self, key: &Name, is_running: bool) -> Result<AppHandle, Error> {
        let pod = self.pods.get_mut(key).expect("the caller has it");
        let id = pod.app.get_or_insert_with(|| self.context.app_id(&pod.spec)).clone();
        self.setup.monitor.published().apps.insert(key.clone(), (id.clone(), pod.since));
        if let Some(app) = self.apps.get(&id) {
            let handle = app.handle.clone();
            if !is_running
                && pod.spec.queue().is_some_and(|own| Some(own) != app.named_queue.as_ref())
            {
                let note = format!(
                    "its queue is ignored: an earlier pod started its app {id} in {}",
                    handle.queue()
                );
                let notice = Notice::warning(pod.target(key), "Scheduling", note);
                self.tell(notice);
            }
            return Ok(handle);
        }
        let mut spec =
            self.app_of_group(&id).unwrap_or_else(|| self.context.app(&self.pods[key].spec));
        let pod = &self.pods[key];
        (spec.id, spec.recovered, spec.created) = (id.clone(), is_running, Some(pod.since));
        // A gang whose first pod already runs has nothing left to wait for.
        let has_started = if is_running {
            self.is_synced
        } else {
            pod.group.is_none() && self.recovery.continues(&id, pod.since)
        };
        if self.settings().disable_gangs || has_started {
            spec.gang = None;
        }
        let gang = spec.gang.clone();
        let handle = self.engine.add_app(spec)?;
        let topologies = gang.iter().flat_map(|gang| gang.topologies());
        let levels = topologies.map(|topology| topology.levels.clone()).next();
        if let Some(gang) = gang {
            self.gangs.open(&handle, gang, key, &pod.spec);
        }
        if let Some(levels) = levels.filter(|_| self.engine.topology().is_empty()) {
            self.set_levels(&levels);
        }
        self.apps.insert(
            id,
            App {
                handle: handle.clone(),
                named_queue: self.pods[key].spec.queue().cloned(),
                originator: key.clone(),
            },
        );
        Ok(handle)
    }

    pub(super) fn set_levels(&self, levels: &[Name]) {
        if levels != self.engine.topology()
            && let Err(error) = self.engine.set_topology(levels)
        {
            warn!(%error, "the levels of the network are ignored");
        }
    }

    pub(super) fn close_app(&mut self, id: &Name) {
        self.apps.remove(id);
        self.gangs.close(id);
    }

    /// A Job gives up on pods that fail. Any other owner would make the next at once.
    fn reject(&mut self, key: &Name, why: String) {
        if self.pods[key].spec.owner.as_ref().is_none_or(|owner| owner.kind == "Job") {
            return self.fail_pod(key, "ApplicationRejected", why);
        }
        self.would_refuse(key, &why);
        self.set_stage(key, Stage::Rejected(why));
    }

    /// Has a survey fail the pod.
    pub(super) fn fail_pod(&mut self, key: &Name, reason: &'static str, message: String) {
        info!(pod = %key, reason, cause = message, "refusing a pod");
        self.tell(Notice::warning(self.pods[key].target(key), reason, message.clone()));
        self.would_refuse(key, &message);
        self.set_stage(key, Stage::Failing(Condition { reason: reason.into(), message }));
    }
}

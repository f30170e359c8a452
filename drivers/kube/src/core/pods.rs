//! Pods that come, change, get bound and end.

use longshore_engine::{AskStatus, Name};
use longshore_formats::Diagnostic;
use longshore_objects::{Phase, Pod};
use tracing::warn;

use super::Core;
use super::books::{Presence, Role, Stage, Tracked, Unbound};
use crate::watched::split_key;
use crate::writes::Notice;
use longshore_objects::PodHead;

impl Core {
    pub(super) fn pod_changed(&mut self, mut object: PodHead) {
        let key = &object.key.clone();
        if self.pods.get(key).is_some_and(|known| known.spec.uid != object.uid) {
            self.pod_ended(key, None);
        }
        if object.phase.has_finished() {
            return self.pod_ended(key, Some(object.phase));
        }
        let is_ours = self.setup.options.takes(&object.scheduler, split_key(key).0);
        if !is_ours {
            // Its scheduler is clearing that room for it.
            object.node = object.node.or(object.nominated.take());
            if self.pods.get(key).is_some_and(|known| known.spec.node != object.node) {
                self.pod_ended(key, None);
            }
            if object.node.is_none() {
                return;
            }
        }
        let is_new = !self.pods.contains_key(key);
        let has_changed = is_new || self.pods[key].fingerprint != object.fingerprint;
        if has_changed {
            let (mut spec, warnings) = match self.reader.read(&object.json) {
                Ok(read) => read,
                Err(error) => return warn!(pod = %key, cause = error.cause, "a pod cannot be read"),
            };
            // Only a finalizer keeps such a pod, and it can never be bound.
            if spec.terminating && spec.node.is_none() {
                return self.pod_ended(key, None);
            }
            spec.node.clone_from(&object.node);
            match self.pods.get_mut(key) {
                Some(pod) => (pod.spec, pod.fingerprint) = (spec, object.fingerprint),
                None => self.track(&object, spec, is_ours, &warnings),
            }
            self.join_group(key);
        }

        let pod = self.pods.get_mut(key).expect("it was known, or has just been tracked");
        (pod.spec.node, pod.spec.phase, pod.is_ready) =
            (object.node.clone(), object.phase, object.is_ready);
        let is_newly_bound = object.node.is_some() && pod.unbound.is_some();
        match (&object.node, &mut pod.unbound) {
            (Some(node), Some(_)) => self.pod_bound(key, node),
            (None, Some(unbound)) => {
                (unbound.version, unbound.condition, unbound.nominated) =
                    (object.version, object.condition, object.nominated);
            }
            _ => {}
        }
        if self.is_synced && (has_changed || is_newly_bound) {
            self.settle(key);
            if let Some(node) = object.node {
                self.withdraw_displaced(&node);
            }
        }
    }

    fn track(&mut self, object: &PodHead, spec: Pod, is_ours: bool, warnings: &[Diagnostic]) {
        let key = &object.key;
        let role = match (is_ours, spec.placeholder) {
            (false, _) => Role::Foreign,
            (true, false) => Role::Task,
            (true, true) => Role::Placeholder,
        };
        let pod = Tracked {
            fingerprint: object.fingerprint,
            role,
            bound: object.bound,
            // A pod's own time has whole seconds, which would leave a burst without an order.
            since: if self.is_synced { self.engine.now() } else { object.created },
            app: (role == Role::Placeholder).then(|| self.context.app_id(&spec)),
            group: None,
            place: None,
            needs: None,
            priority: 0,
            is_ready: false,
            presence: Presence::Absent,
            is_dismissed: false,
            unbound: spec.node.is_none().then(Box::<Unbound>::default),
            spec,
        };
        if pod.unbound.is_some() {
            self.unbound.insert(key.clone());
            for found in warnings.iter().filter(|_| role == Role::Task) {
                let notice = |reason| Notice::warning(pod.target(key), reason, found.cause.clone());
                self.tell(match found.cause.starts_with(longshore_objects::keys::TASK_GROUPS) {
                    true => notice("GangScheduling").with_action("TaskGroupsError"),
                    false => notice("Scheduling"),
                });
            }
        }
        if let Some(app) = &pod.app {
            self.gangs.pod_arrived(app, key);
        }
        self.keys_by_uid.insert(pod.spec.uid.clone(), key.clone());
        self.pods.insert(key.clone(), Box::new(pod));
    }

    /// Whoever bound it, the engine must have it where it now is.
    fn pod_bound(&mut self, key: &Name, node: &Name) {
        if self.is_synced {
            self.bound_by_someone(key, node);
        }
        self.set_stage(key, Stage::Waiting);
        self.unbound.remove(key);
        let pod = self.pods.get_mut(key).expect("the caller has it");
        pod.unbound = None;
        let Some(ask) = pod.ask() else { return };
        let is_there = match (ask.status(), self.nodes.get(node)) {
            (AskStatus::Running(placed), _) => placed == *node,
            (_, Some(node)) => self.engine.bind_ask(ask, &node.handle).is_ok(),
            (_, None) => false,
        };
        if !is_there {
            self.withdraw(key);
        }
    }

    /// The pod has finished in this phase, or else it is gone.
    pub(super) fn pod_ended(&mut self, key: &Name, phase: Option<Phase>) {
        let Some(pod) = self.pods.get(key) else { return };
        let has_finished = phase.is_some();
        let has_run_its_course = has_finished && !pod.spec.terminating;
        // A member that failed or was deleted is lost to its gang, which needs its place again.
        let is_lost = pod.task_group().is_some()
            && pod.role != Role::Placeholder
            && !(has_run_its_course && phase == Some(Phase::Succeeded));
        if let Some(ask) = pod.ask()
            && !self.engine.confirm_release(ask)
            && has_finished
            && !is_lost
        {
            self.engine.finish_ask(ask);
        }
        self.withdraw(key);
        self.set_stage(key, Stage::Waiting);
        let pod = self.pods.remove(key).expect("it was just seen");
        pod.spec.node.as_ref().inspect(|node| self.ledger.refund(node, key));
        self.unbound.remove(key);
        self.keys_by_uid.remove(&pod.spec.uid);
        self.context.forget(&pod.spec.uid);
        self.leave_group(&pod, phase == Some(Phase::Succeeded));
        let Some(app) = &pod.app else { return };
        if pod.role == Role::Placeholder {
            self.placeholder_ended(app, key, &pod, has_finished);
        } else {
            self.setup.monitor.published().apps.remove(key);
            self.member_ended(app, key, has_run_its_course);
        }
    }

    /// Takes a pod out of the engine.
    pub(super) fn withdraw(&mut self, key: &Name) {
        let Some(pod) = self.pods.get_mut(key) else { return };
        self.devices.touched.extend(pod.spec.device_claims());
        match std::mem::take(&mut pod.presence) {
            Presence::Absent => {}
            Presence::Ask(ask) => drop(self.engine.remove_ask(&ask)),
            Presence::Foreign => {
                if let Some(node) = pod.spec.node.as_ref().and_then(|name| self.nodes.get(name)) {
                    self.engine.remove_foreign(&node.handle, key);
                }
            }
        }
    }

    /// Moves an unbound pod on, and undoes what belonged to its last stage.
    pub(super) fn set_stage(&mut self, key: &Name, stage: Stage) {
        let Some(Tracked { spec, unbound: Some(unbound), .. }) =
            self.pods.get_mut(key).map(Box::as_mut)
        else {
            return;
        };
        let before = std::mem::replace(&mut unbound.stage, stage);
        if let Stage::Placed(binding) = &before {
            self.ledger.refund(&binding.node, key);
        }
        let mut published = self.setup.monitor.published();
        if std::mem::take(&mut unbound.is_reported) {
            published.findings.close(|pod| pod == key);
        }
        let why = match &unbound.stage {
            Stage::Withheld(why) | Stage::Rejected(why) => why,
            Stage::Failing(why) => &why.message,
            _ => return drop(published.obstacles.remove(key)),
        };
        published.obstacles.insert(key.clone(), (spec.known_owner().cloned(), why.clone()));
    }

    /// Tells people why a pod waits, until its stage changes.
    pub(super) fn note_obstacle(&self, key: &Name, why: String) {
        let owner = self.pods.get(key).and_then(|pod| pod.spec.known_owner().cloned());
        self.setup.monitor.published().obstacles.insert(key.clone(), (owner, why));
    }
}

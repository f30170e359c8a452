//! Placements that have to be given up.

use std::time::Duration;

use longshore_engine::Name;
use tracing::warn;

use super::Core;
use super::books::{Failed, Role, Stage};
use super::timers::Timer;
use crate::pace::backoff;
use crate::writes::Notice;

/// Below the time for which an app with nothing to do stays.
const REST_MAX: Duration = Duration::from_secs(16);
/// How long a pod looks only at other nodes, before it may try the same again.
const AVOID_FOR: Duration = Duration::from_secs(5);

impl Core {
    /// The node has changed since the placement, so the engine chooses again.
    pub(super) fn place_again(&mut self, key: &Name) {
        self.give_back(key, false);
        self.set_stage(key, Stage::Waiting);
        self.settle(key);
    }

    /// The pod rests, so that one which can be bound nowhere does not go round all nodes at once.
    pub(super) fn bind_failed(&mut self, key: &Name, cause: &str) {
        self.give_up_placement(key, cause, true);
    }

    /// The same where no other node would help, so that an autoscaler buys none.
    pub(super) fn limit_refused(&mut self, key: &Name, cause: &str) {
        self.give_up_placement(key, cause, false);
    }

    fn give_up_placement(&mut self, key: &Name, cause: &str, avoids_node: bool) {
        let pod = self.pods.get_mut(key).expect("the caller has it");
        let Some(node) = pod.destination().cloned() else { return };
        warn!(pod = %key, %node, cause, "bind failed");
        self.setup.monitor.count(|all| all.bind_failures += 1);
        let why = format!("it could not be bound to {node}: {cause}");
        let notice = Notice::warning(pod.target(key), "PodBindFailure", why.clone());
        self.tell(notice);
        let pod = self.pods.get_mut(key).expect("as above");
        if pod.role == Role::Placeholder {
            return self.place_again(key);
        }

        let unbound = pod.unbound.as_mut().expect("it has a binding");
        let first = Failed { count: 0, first: self.now, avoided: Vec::new() };
        let failed = unbound.failed.get_or_insert(first);
        failed.count += 1;
        failed.avoided.extend(avoids_node.then_some(node));
        let (count, failing_for) = (failed.count, self.now - failed.first);
        self.give_back(key, failing_for < self.settings().gang_bind_deadline);
        self.set_stage(key, Stage::Resting);
        self.note_obstacle(key, why);
        let rest = backoff(count, REST_MAX);
        self.timers.after(rest, Timer::Submit(key.clone()));
        self.timers.after(rest + AVOID_FOR, Timer::Forgive(key.clone(), count));
    }

    fn give_back(&mut self, key: &Name, gang_keeps_room: bool) {
        let pod = &self.pods[key];
        if let Some(app) = pod.app.clone() {
            let is_member = pod.binding().is_some_and(|binding| binding.for_gang);
            if pod.role == Role::Placeholder {
                self.set_back(&app);
            } else if is_member && gang_keeps_room {
                return self.turn_into_place(&app, key);
            }
        }
        self.withdraw(key);
    }

    pub(super) fn resubmit(&mut self, key: &Name) {
        if self.pods.get(key).is_some_and(|pod| matches!(pod.stage(), Some(Stage::Resting))) {
            self.set_stage(key, Stage::Waiting);
        }
        self.settle(key);
    }

    pub(super) fn forgive(&mut self, key: &Name, failures: u32) {
        let failed = self.pods.get_mut(key).and_then(|pod| pod.unbound.as_mut()?.failed.as_mut());
        if let Some(failed) = failed.filter(|failed| failed.count == failures) {
            failed.avoided.clear();
            self.settle(key);
        }
    }
}

//! Builds a new engine's state from the first lists.

use foldhash::HashSet;
use longshore_engine::Name;
use tracing::{info, warn};

use super::Scheduler;
use super::books::Role;

/// Far below the number of unread events at which the engine refuses asks.
const PODS_PER_DRAIN: usize = 4096;

impl Scheduler<'_> {
    /// The engine is on hold until all that runs has been reported.
    pub(super) fn recover(&mut self) {
        let mut keys: Vec<Name> = self.pods.keys().cloned().collect();
        keys.sort_by_cached_key(|key| {
            let pod = &self.pods[key];
            (pod.since, pod.spec.gang_text().is_none(), key.clone())
        });
        self.reopen_running_apps(&keys);
        let (bound, waiting): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| self.pods[key].unbound.is_none());
        self.settle_all(&bound);
        self.adopt_placeholders();

        // A member whose placeholder had just been deleted gets that room before anything else can.
        let (members, others): (Vec<_>, Vec<_>) = waiting
            .into_iter()
            .partition(|key| self.gangs.get(&self.context.app_id(&self.pods[key].spec)).is_some());
        self.settle_all(&members);
        self.engine.set_held(self.is_paused());
        self.engine.set_preemption_paused(true);
        self.engine.schedule();
        self.settle_all(&others);
        self.tend_groups();

        self.is_synced = true;
        self.start_probation();
        self.survey_at = self.now;
        info!(nodes = self.nodes.len(), pods = self.pods.len(), "synced");
    }

    /// An app that has a pod on a node is never rejected. Its oldest real pod defines it.
    fn reopen_running_apps(&mut self, oldest_first: &[Name]) {
        let ours = self.pods.values().filter(|pod| pod.role != Role::Foreign);
        let mut running: HashSet<Name> = ours
            .filter(|pod| pod.spec.node.as_ref().is_some_and(|node| self.nodes.contains_key(node)))
            .map(|pod| self.context.app_id(&pod.spec))
            .collect();
        for key in oldest_first {
            let pod = &self.pods[key];
            if pod.role == Role::Task
                && pod.spec.gates.is_empty()
                && running.remove(&self.context.app_id(&pod.spec))
                && let Err(error) = self.open_app(key, true)
            {
                warn!(pod = %key, %error, "cannot recover an app");
            }
        }
    }

    fn settle_all(&mut self, keys: &[Name]) {
        for chunk in keys.chunks(PODS_PER_DRAIN) {
            chunk.iter().for_each(|key| self.settle(key));
            self.follow_events();
        }
    }
}

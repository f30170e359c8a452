//! Builds the engine from the books, when a core first leads. A standby keeps only the books, so a
//! start and a change of leader take the same path.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use longshore_engine::{Config, Engine, Error, Name, NodeSpec, Time};
use tracing::{info, warn};

use super::Core;
use super::books::Role;
use crate::capture::Recorder;
use crate::writes::{Lane, Notice, Write};

/// Far below the number of unread events at which the engine refuses asks.
const PODS_PER_DRAIN: usize = 4096;
/// If a placeholder pod outlasts this, the engine reuses its room and the ledger holds the bind.
const PLACEHOLDER_GONE_WITHIN: Duration = Duration::from_mins(5);
/// An app that has nothing to do waits this long for another pod.
const APP_LINGERS: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Recovery {
    /// The ConfigMaps have been read, well or not.
    pub is_configured: bool,
    pub has_announced: bool,
    pub is_recorded: bool,
    /// When the queues were last compared with the nodes.
    pub misfits_sought: Option<Instant>,
    /// Each with its UID.
    pub nodes: BTreeMap<Name, (Name, NodeSpec)>,
    /// The namespaces whose finished pods are yet to be listed. `None` before that is known.
    pub unlisted: Option<HashSet<Name>>,
    /// By app, when the last of its members succeeded.
    pub last_success: HashMap<Name, Time>,
}

impl Recovery {
    /// Whether a pod came to an app whose gang had started, and not to a new one of that id.
    pub fn continues(&self, app: &Name, created: Time) -> bool {
        self.last_success.get(app).is_some_and(|ended| created <= *ended + APP_LINGERS)
    }
}

impl Core {
    /// Returns whether the engine is built.
    pub(super) fn recover_when_ready(&mut self) -> Result<bool, Error> {
        self.gangs.forget_touches();
        self.groups.forget_touches();
        if self.recovery.is_configured {
            self.announce_configuration();
        }
        if !self.leads
            || !self.progress.has_pods
            || self.progress.lag.is_some()
            || self.lists_finished_gangs()
        {
            return Ok(false);
        }
        let Some(queues) = self.kept.configuration.queues.clone() else { return Ok(false) };
        let mut builder = Engine::builder(queues).held().vetted_evictions();
        if let Some(threads) = self.setup.options.threads {
            builder = builder.threads(threads);
        }
        self.engine = Arc::new(builder.two_step_releases(PLACEHOLDER_GONE_WITHIN).build()?);
        self.setup.observer.started(&self.engine);
        self.engine.advance_to(self.clock.time(self.now));
        self.record(Recorder::lists_end);
        self.flush_recording();
        self.read_history();
        self.set_levels(&self.context.levels());
        std::mem::take(&mut self.recovery.nodes)
            .into_values()
            .for_each(|(uid, spec)| self.set_node(&uid, spec));
        self.recover();
        Ok(true)
    }

    /// A gang of which nothing runs may have started all the same, and lists leave out finished pods.
    fn lists_finished_gangs(&mut self) -> bool {
        let unlisted = self.recovery.unlisted.get_or_insert_with(|| {
            let waiting = self.unbound.iter().map(|key| &self.pods[key].spec);
            let namespaces = HashSet::from_iter(
                waiting.filter(|pod| pod.gang_text().is_some()).map(|pod| pod.namespace.clone()),
            );
            self.outbox
                .lane(Lane::Lists)
                .extend(namespaces.iter().cloned().map(Write::ListFinished));
            namespaces
        });
        !unlisted.is_empty()
    }

    /// The engine is on hold until all that runs has been reported.
    fn recover(&mut self) {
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
        self.refresh_stale();
        self.settle_device_claims();
        self.engine.set_held(self.is_paused());
        self.engine.set_preemption_paused(true);
        self.engine.schedule();
        self.settle_all(&others);
        self.groups.touch_all();
        self.gangs.touch_all();
        self.tend_groups();
        self.is_synced = true;
        self.recovery.last_success = HashMap::default();
        self.report_stranded();
        self.resume_nominations();
        self.start_probation();
        self.survey_at = self.now;
        info!(nodes = self.nodes.len(), pods = self.pods.len(), "synced");
    }

    fn report_stranded(&mut self) {
        let stranded =
            self.apps.values().filter(|app| *app.handle.queue() == Config::RECOVERY_QUEUE);
        for key in Vec::from_iter(stranded.map(|app| app.originator.clone())) {
            warn!(pod = %key, "its queue is gone");
            let note =
                "its queue is gone, so its app starts nothing more until that is back".into();
            self.tell(Notice::warning(self.pods[&key].target(&key), "QueueGone", note));
        }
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

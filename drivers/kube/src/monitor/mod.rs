//! What the scheduler shows to the rest of its process.

mod findings;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use longshore_audit::Verdict;
use longshore_engine::{Engine, Event, Name, Time};
use serde_json::Value;
use serde_json::value::RawValue;

pub use self::findings::{Finding, FindingKind, Findings};
use crate::capture::Dumper;
use crate::reviewer::Reviewer;

/// Hears what each engine does, on the scheduler's thread. Scheduling waits for every call.
pub trait Observer: Send + Sync + 'static {
    /// A new engine takes over, whose events are numbered from 1 and timed from the Unix epoch.
    /// Each election and each rebuild makes one.
    fn started(&self, engine: &Arc<Engine>);
    /// That engine is no longer in use.
    fn stopped(&self);
    /// The next events, in order.
    fn events(&self, events: Vec<Event>);
    /// A round has ended.
    fn round(&self, took: Duration, placed: u64);
    /// A shadow has found a difference.
    fn finding(&self, finding: &Finding);
    /// The next lines of the recording, if [`Options::record`](crate::Options::record) is set.
    fn recorded(&self, lines: &[Value]);
}

/// How the scheduler is doing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Status {
    /// It waits for the Lease, and has no engine.
    pub standby: bool,
    /// Where a standby can reach the leader's API.
    pub leader_url: Option<String>,
    /// Why it cannot answer yet.
    pub unready: Option<String>,
    /// What an operator must look into.
    pub unhealthy: Option<String>,
    /// Why the ConfigMaps were refused, until they are mended.
    pub refusal: Option<String>,
    /// Where the queues do not fit the cluster.
    pub warnings: Vec<String>,
    /// It binds nothing, by a switch or because of a rival.
    pub scheduling_paused: bool,
    /// It evicts nothing, by a switch or after a failed audit.
    pub preemption_paused: bool,
    /// The audit of the present engine, or one that failed lately.
    pub verdict: Option<Verdict>,
    /// Totals.
    pub counters: Counters,
}

/// Totals since the process started.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Counters {
    /// Pods bound, placeholders included.
    pub binds: u64,
    /// Placements that were given up.
    pub bind_failures: u64,
    /// Binds that wait to be sent. This one falls as well.
    pub binds_queued: u64,
    /// Pods evicted.
    pub evictions: u64,
    /// Plans to preempt that were dropped because an eviction would be refused.
    pub preemptions_blocked: u64,
    /// Kubernetes Events that were dropped or refused.
    pub events_lost: u64,
    /// Times that a watch broke off.
    pub watch_failures: u64,
    /// Engines that were dropped after a failed audit.
    pub rebuilds: u64,
}

/// A pod that waits for a reason which the engine does not know.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Obstacle {
    /// `namespace/name`, which is also the name of its ask.
    pub pod: Name,
    /// Its app, if it has joined one.
    pub app: Option<Name>,
    /// Its Job or other owner, as `namespace/name`.
    pub owner: Option<Name>,
    /// Why it waits.
    pub reason: String,
}

/// A live view of the scheduler, for any thread. Clones share it.
#[derive(Clone, Default)]
pub struct Monitor(Arc<Mutex<Published>>);

pub(crate) struct Published {
    pub status: Status,
    pub settings: BTreeMap<Name, String>,
    /// By pod: its app, and its place in line.
    pub apps: HashMap<Name, (Name, Time)>,
    /// By pod: its owner, and why it waits.
    pub obstacles: BTreeMap<Name, (Option<Name>, String)>,
    pub findings: Findings,
    pub dumper: Option<Dumper>,
    /// What a dump starts with.
    pub opening: Option<Vec<Value>>,
    pub reviewer: Option<Reviewer>,
    pub relay_key: Option<String>,
}

impl Default for Published {
    fn default() -> Self {
        let (settings, apps, obstacles, findings) = Default::default();
        let status = Status { unready: Some("it is starting".into()), ..Status::default() };
        Self {
            status,
            settings,
            apps,
            obstacles,
            findings,
            dumper: None,
            opening: None,
            reviewer: None,
            relay_key: None,
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Monitor").field(&self.status()).finish()
    }
}

impl Monitor {
    /// How it is doing.
    pub fn status(&self) -> Status {
        self.published().status.clone()
    }

    /// The keys of the ConfigMaps that are in force, without the queues.
    pub fn settings(&self) -> BTreeMap<Name, String> {
        self.published().settings.clone()
    }

    /// The app of a pod, given as `namespace/name`.
    pub fn app_of(&self, pod: &str) -> Option<Name> {
        self.published().apps.get(pod).map(|(app, _)| app.clone())
    }

    /// Why a pod waits, if the engine does not know.
    pub fn obstacle(&self, pod: &str) -> Option<String> {
        self.published().obstacles.get(pod).map(|(_, why)| why.clone())
    }

    /// All such pods, by name.
    pub fn obstacles(&self) -> Vec<Obstacle> {
        let published = self.published();
        let obstacle = |(pod, (owner, reason)): (&Name, &(Option<Name>, String))| Obstacle {
            owner: owner.clone(),
            pod: pod.clone(),
            app: published.apps.get(pod).map(|(app, _)| app.clone()),
            reason: reason.clone(),
        };
        published.obstacles.iter().map(obstacle).collect()
    }

    /// Where a shadow would have decided otherwise.
    pub fn findings(&self) -> Findings {
        self.published().findings.clone()
    }

    /// The cluster as a Kubernetes list that `longshore simulate` reads, or why there is none.
    /// It blocks while it lists the cluster, so it must not be called from asynchronous code.
    pub fn dump(&self) -> Result<Box<RawValue>, String> {
        let dumper = self.published().dumper.clone().ok_or("it is starting")?;
        let opening = self.published().opening.clone().ok_or("there are no valid queues yet")?;
        let dump =
            dumper.dump(opening, |pod| self.published().apps.get(pod).map(|(_, since)| *since));
        dump.map_err(|failure| format!("cannot list the cluster: {failure}"))
    }

    /// Whether the cluster lets the holder of a token `get` this resource of `longshore.io`, or
    /// `None` if the token is nobody's. It blocks, as [`dump`](Self::dump) does.
    pub fn may_get(&self, token: &str, resource: &'static str) -> Result<Option<bool>, String> {
        let reviewer = self.published().reviewer.clone().ok_or("it is starting")?;
        reviewer.may_get(token, resource).map_err(|failure| failure.to_string())
    }

    /// The secret that the leader has put in the Lease, for its standby replicas.
    pub fn relay_key(&self) -> Option<String> {
        self.published().relay_key.clone()
    }

    pub(crate) fn published(&self) -> MutexGuard<'_, Published> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn count(&self, change: impl FnOnce(&mut Counters)) {
        change(&mut self.published().status.counters);
    }

    /// Forgets all that belonged to an engine.
    pub(crate) fn clear(&self) {
        let mut published = self.published();
        (published.apps, published.obstacles) = Default::default();
        published.findings.close(|_| true);
        published.status.counters.binds_queued = 0;
    }
}

//! What only the driver knows.

use std::collections::BTreeMap;

use longshore_audit::Verdict;
use longshore_engine::{AskRef, Name};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

/// How many of the auditor's messages are shown. The first are the ones that locate a fault.
const VIOLATIONS_SHOWN: usize = 10;

/// The program around the engine. The server calls it on its own threads, when a client asks.
///
/// A pod's name is `namespace/name`.
pub trait Driver: Send + Sync + 'static {
    /// How it is doing. Probes wait for this call, so it must be quick.
    fn status(&self) -> Status;

    /// The ask that stands for a pod.
    fn find_pod(&self, _name: &str) -> Option<AskRef> {
        None
    }

    /// The pod that an ask stands for. It is called for each ask that a reply shows.
    fn pod_name(&self, _ask: &AskRef) -> Option<String> {
        None
    }

    /// Why a pod waits, if the engine does not know. It is shown in place of the engine's reason.
    fn obstacle(&self, _name: &str) -> Option<String> {
        None
    }

    /// Every pod that has such a reason.
    fn obstacles(&self) -> Vec<Obstacle> {
        Vec::new()
    }

    /// What it has found in [`Mode::Shadow`].
    fn shadow(&self) -> Option<Value> {
        None
    }

    /// Its cluster in a form that `longshore simulate` reads, or why that cannot be had now. Other
    /// requests go on meanwhile, so it may be slow.
    fn dump(&self) -> Option<Result<Box<RawValue>, String>> {
        None
    }

    /// Its settings, other than the queues.
    fn settings(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// Its own metrics.
    fn metrics(&self) -> Vec<Metric> {
        Vec::new()
    }
}

/// A driver whose status never changes, and which knows nothing else.
impl Driver for Status {
    fn status(&self) -> Status {
        self.clone()
    }
}

/// How a driver is doing. The default is a live leader with nothing amiss.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Status {
    /// What becomes of its decisions.
    pub mode: Mode,
    /// Whether this replica schedules.
    pub role: Role,
    /// The `http://` URL of the replica that does. A standby passes reads on to it.
    pub leader: Option<String>,
    /// Why it is not ready.
    pub unready: Option<String>,
    /// Why it needs an operator.
    pub unhealthy: Option<String>,
    /// Why its configuration was refused, until that is mended.
    pub refusal: Option<String>,
    /// Where its queues do not fit its cluster.
    pub warnings: Vec<String>,
    /// An operator has stopped placements.
    pub scheduling_paused: bool,
    /// An operator has stopped evictions.
    pub preemption_paused: bool,
    /// The auditor's verdict, if there is an auditor.
    #[serde(serialize_with = "in_brief")]
    #[schema(value_type = Option<Audit>)]
    pub audit: Option<Verdict>,
}

/// What becomes of a driver's decisions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// They are carried out.
    #[default]
    Live,
    /// They are only reported.
    Shadow,
    /// They concern no real cluster, and the clock is virtual.
    Simulation,
}

/// Whether a replica schedules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// It does.
    #[default]
    Leader,
    /// It waits to take over.
    Standby,
}

/// The auditor's verdict.
#[derive(Serialize, ToSchema)]
struct Audit {
    /// How many events it has checked.
    events: u64,
    /// How many broken promises it has found.
    violations: u64,
    /// The first few of them.
    first: Vec<String>,
}

pub(crate) fn first_violations(verdict: &Verdict) -> Vec<String> {
    verdict.violations.iter().take(VIOLATIONS_SHOWN).map(ToString::to_string).collect()
}

fn in_brief<S: Serializer>(verdict: &Option<Verdict>, to: S) -> Result<S::Ok, S::Error> {
    let brief = |all: &Verdict| Audit {
        events: all.events,
        violations: all.violation_count,
        first: first_violations(all),
    };
    verdict.as_ref().map(brief).serialize(to)
}

/// A pod that waits for a reason that the engine does not know, such as a scheduling gate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Obstacle {
    /// Its `namespace/name`.
    pub pod: String,
    /// Its app, if that is known.
    #[schema(value_type = Option<String>)]
    pub app: Option<Name>,
    /// Its Job or other owner, as `namespace/name`.
    #[schema(value_type = Option<String>)]
    pub owner: Option<Name>,
    /// Why it waits.
    pub reason: String,
}

impl Obstacle {
    /// One pod's obstacle.
    pub fn new(pod: impl Into<String>, app: Option<Name>, reason: impl Into<String>) -> Self {
        Self { pod: pod.into(), app, owner: None, reason: reason.into() }
    }

    /// The same, for a pod that may have an owner.
    pub fn owned_by(self, owner: Option<Name>) -> Self {
        Self { owner, ..self }
    }
}

/// One series without labels. Its name gets the prefix `longshore_`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metric {
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    pub(crate) is_counter: bool,
    pub(crate) value: f64,
}

impl Metric {
    /// A value that only grows. Its name should end in `_total`.
    pub fn counter(name: &'static str, help: &'static str, value: f64) -> Self {
        Self { name, help, is_counter: true, value }
    }

    /// A value that goes up and down.
    pub fn gauge(name: &'static str, help: &'static str, value: f64) -> Self {
        Self { name, help, is_counter: false, value }
    }
}

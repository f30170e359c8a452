//! Where a shadow would have decided otherwise than the scheduler that it follows.

use std::collections::{BTreeMap, VecDeque};

use longshore_engine::{Name, Time};
use serde::Serialize;

const KEPT: usize = 1000;

/// One difference.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// When it was found.
    pub time: Time,
    /// What Longshore would do.
    pub kind: FindingKind,
    /// To which pod, as `namespace/name`.
    pub pod: Name,
    /// That pod's app.
    pub app: Option<Name>,
    /// Where the pod would go, or where it is.
    pub node: Option<Name>,
    /// The ask that an eviction would make room for.
    pub r#for: Option<Name>,
    /// The same for people.
    pub reason: String,
    /// The pod could start and is waiting still.
    pub open: bool,
}

/// What Longshore would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub enum FindingKind {
    /// Start a pod that waits.
    #[serde(rename = "would_start")]
    Start,
    /// Keep a pod waiting that was started.
    #[serde(rename = "would_hold")]
    Hold,
    /// Fail a pod.
    #[serde(rename = "would_refuse")]
    Refuse,
    /// Evict a pod.
    #[serde(rename = "would_evict")]
    Evict,
}

/// The totals and the latest findings, newest first, in the form that the API serves.
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    version: u32,
    totals: BTreeMap<FindingKind, u64>,
    findings: VecDeque<Finding>,
}

impl Default for Findings {
    fn default() -> Self {
        use FindingKind::{Evict, Hold, Refuse, Start};
        let totals = [Start, Hold, Refuse, Evict].map(|kind| (kind, 0)).into();
        Self { version: 1, totals, findings: VecDeque::new() }
    }
}

impl Findings {
    pub(crate) fn add(&mut self, finding: Finding) {
        *self.totals.entry(finding.kind).or_default() += 1;
        self.findings.truncate(KEPT - 1);
        self.findings.push_front(finding);
    }

    pub(crate) fn close(&mut self, is_settled: impl Fn(&Name) -> bool) {
        self.findings.iter_mut().for_each(|found| found.open &= !is_settled(&found.pod));
    }
}

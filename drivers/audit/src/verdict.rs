use serde::Serialize;

use crate::{Auditor, Violation};

/// What the auditor found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether every promise was kept.
    pub clean: bool,
    /// How many events it checked.
    pub events: u64,
    /// How many violations there were.
    pub violation_count: u64,
    /// The first of them.
    pub violations: Vec<Violation>,
}

impl From<&Auditor> for Verdict {
    fn from(auditor: &Auditor) -> Self {
        Self {
            clean: auditor.is_clean(),
            events: auditor.event_count(),
            violation_count: auditor.violation_count(),
            violations: auditor.violations().to_vec(),
        }
    }
}

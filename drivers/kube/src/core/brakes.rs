//! What stops binds or evictions: the switches, a rival scheduler and a failed audit.

use std::time::{Duration, Instant};

use longshore_audit::{Auditor, Verdict};
use longshore_engine::{Event, Name};
use tracing::{error, info, warn};

use super::Core;

use crate::pace::Window;
use crate::watched::key_of;
use crate::writes::{Notice, Target};

/// What a new engine must not forget.
pub(super) struct Brakes {
    /// Why binds have stopped, and when that was last seen.
    rival: Option<(String, Instant)>,
    failed_audit: Option<FailedAudit>,
    pub evictions: Window,
}

impl Default for Brakes {
    fn default() -> Self {
        Self { rival: None, failed_audit: None, evictions: Window::new(Duration::from_mins(1)) }
    }
}

#[cfg(test)]
impl Brakes {
    pub fn is_clear(&self) -> bool {
        self.rival.is_none() && self.failed_audit.is_none()
    }
}

struct FailedAudit {
    verdict: Verdict,
    /// When the engine that replaced the faulty one was ready.
    rebuilt: Option<Instant>,
}

/// The audit of one engine, and the brakes as that engine has them.
#[derive(Default)]
pub(super) struct Audit {
    auditor: Auditor,
    first_event: Option<Event>,
    scheduling_paused: bool,
    preemption_paused: Option<bool>,
}

impl Audit {
    pub fn check(&mut self, events: &[Event]) {
        if self.first_event.is_none() {
            self.first_event = events.first().cloned();
        }
        events.iter().for_each(|event| self.auditor.apply(event));
        self.auditor.finish();
    }

    /// Fails the audit as a repeated event would, so that operators can test their alerts.
    pub fn drill(&mut self) {
        self.first_event.as_ref().inspect(|event| self.auditor.apply(event));
    }
}

impl Core {
    pub(super) fn is_paused(&self) -> bool {
        self.settings().pause_scheduling || self.has_rival()
    }

    pub(super) fn has_rival(&self) -> bool {
        self.kept.brakes.rival.is_some()
    }

    pub(super) fn is_preemption_paused(&self) -> bool {
        let settings = self.settings();
        let by_switch = settings.pause_preemption || settings.evictions_per_minute == 0;
        by_switch || self.kept.brakes.failed_audit.is_some() || !self.audit.auditor.is_clean()
    }

    /// Lifts the brakes whose time is up, and tells the engine of any change.
    pub(super) fn apply_brakes(&mut self) {
        let (settings, brakes) = (&self.kept.configuration.settings, &mut self.kept.brakes);
        let has_passed = |since: Instant, span| self.now.duration_since(since) >= span;
        brakes.rival.take_if(|(_, seen)| has_passed(*seen, settings.rival_quiet_period));
        brakes.failed_audit.take_if(|failed| {
            failed.rebuilt.is_some_and(|at| has_passed(at, settings.audit_probation))
        });

        let state = |paused| if paused { "paused" } else { "resumed" };
        let paused = self.is_paused();
        if std::mem::replace(&mut self.audit.scheduling_paused, paused) != paused {
            self.engine.set_held(paused);
            self.publish_status();
            info!("scheduling {}", state(paused));
        }
        let paused = self.is_preemption_paused();
        let before = self.audit.preemption_paused.replace(paused);
        if before != Some(paused) {
            self.engine.set_preemption_paused(paused);
            self.publish_status();
        }
        if before.unwrap_or(false) != paused {
            info!("preemption {}", state(paused));
        }
    }

    /// Two schedulers that take the same pods would overcommit nodes, so this one gives way.
    pub(super) fn rival_bound(&mut self, key: &Name, node: &Name) {
        if self.settings().rival_quiet_period.is_zero() {
            return;
        }
        let why = format!(
            "another scheduler binds our pods, such as {key} to {node}, so binding has stopped; \
             give each scheduler its own names or namespaces"
        );
        if self.kept.brakes.rival.replace((why.clone(), self.now)).is_none() {
            error!(pod = %key, %node, "another scheduler binds our pods");
            self.alert("RivalScheduler", why);
        }
    }

    /// A fault that comes back at once must not keep the scheduler rebuilding for ever. So during
    /// probation it goes on, without preemption and behind the ledger.
    pub(super) fn judge_audit(&mut self) {
        if !self.audit.auditor.is_clean() && self.kept.brakes.failed_audit.is_none() {
            let verdict = Verdict::from(&self.audit.auditor);
            error!(violations = verdict.violation_count, first = %verdict.violations[0], "audit failed");
            self.kept.brakes.failed_audit = Some(FailedAudit { verdict, rebuilt: None });
            self.setup.monitor.count(|all| all.rebuilds += 1);
            self.publish_status();
            warn!("rebuilding");
        }
    }

    pub fn must_rebuild(&self) -> bool {
        self.is_synced
            && self.kept.brakes.failed_audit.as_ref().is_some_and(|failed| failed.rebuilt.is_none())
    }

    pub(super) fn start_probation(&mut self) {
        if let Some(failed) = &mut self.kept.brakes.failed_audit
            && failed.rebuilt.replace(self.now).is_none()
        {
            let why = format!("the state was rebuilt, because {}", failed.verdict.violations[0]);
            self.alert("AuditFailed", why);
        }
    }

    fn alert(&mut self, reason: &'static str, why: String) {
        let key = key_of(&self.setup.namespace, &self.setup.options.lease_name);
        let notice = Notice::warning(Target { key, uid: Name::default() }, reason, why);
        self.tell(notice.of_kind("coordination.k8s.io/v1", "Lease"));
    }

    pub(super) fn publish_status(&self) {
        let Brakes { rival, failed_audit, .. } = &self.kept.brakes;
        let failed = failed_audit.as_ref().map(|failed| failed.verdict.clone());
        let verdict = failed.unwrap_or_else(|| Verdict::from(&self.audit.auditor));
        let audit = verdict.violations.first().map(|first| format!("the audit failed: {first}"));
        let lag = self.progress.lag.clone();
        let status = &mut self.setup.monitor.published().status;
        if status.standby {
            status.unhealthy = None;
            return;
        }
        if self.recovery.is_configured && !self.has_queues() {
            // It stays ready, so that the admission controller can check the next attempt.
            status.unready = None;
            status.unhealthy = status
                .refusal
                .as_ref()
                .map(|errors| format!("there are no valid queues: {errors}"));
            return;
        }
        status.unhealthy = (audit.or(rival.as_ref().map(|(why, _)| why.clone())))
            .or(lag.clone().filter(|_| self.is_synced));
        status.unready = (!self.is_synced).then(|| lag.unwrap_or_else(|| "it is starting".into()));
        status.scheduling_paused = self.is_paused();
        status.preemption_paused = self.is_preemption_paused();
        status.verdict = Some(verdict);
        status.counters.binds_queued = self.binds.len() as u64;
    }
}

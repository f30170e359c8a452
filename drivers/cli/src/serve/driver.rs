//! Answers the HTTP server's questions from the Kubernetes driver.

use std::collections::BTreeMap;

use longshore_engine::AskRef;
use longshore_http::{
    Admission, Driver, Gatekeeper, Metric, Mode, Obstacle, Readable, Role, Status,
};
use longshore_kube::Monitor;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug)]
pub struct Scheduler {
    pub monitor: Monitor,
    pub is_shadow: bool,
}

impl Driver for Scheduler {
    fn status(&self) -> Status {
        let (own, mut status) = (self.monitor.status(), Status::default());
        status.mode = if self.is_shadow { Mode::Shadow } else { Mode::Live };
        status.role = if own.standby { Role::Standby } else { Role::Leader };
        (status.leader, status.refusal) = (own.leader_url, own.refusal);
        (status.unready, status.unhealthy) = (own.unready, own.unhealthy);
        status.scheduling_paused = own.scheduling_paused;
        status.preemption_paused = own.preemption_paused;
        status.audit = own.verdict;
        status.warnings = own.warnings;
        status
    }

    fn find_pod(&self, name: &str) -> Option<AskRef> {
        Some(AskRef { app: self.monitor.app_of(name)?, ask: name.into() })
    }

    /// Asks are named like their pods, and the engine's own placeholders have no namespace.
    fn pod_name(&self, AskRef { ask, .. }: &AskRef) -> Option<String> {
        ask.contains('/').then(|| ask.to_string())
    }

    fn obstacle(&self, name: &str) -> Option<String> {
        self.monitor.obstacle(name)
    }

    fn obstacles(&self) -> Vec<Obstacle> {
        let all = self.monitor.obstacles().into_iter();
        all.map(|each| Obstacle::new(each.pod.as_str(), each.app, each.reason).owned_by(each.owner))
            .collect()
    }

    fn shadow(&self) -> Option<Value> {
        self.is_shadow.then(|| serde_json::json!(self.monitor.findings()))
    }

    fn dump(&self) -> Option<Result<Box<RawValue>, String>> {
        Some(self.monitor.dump())
    }

    fn settings(&self) -> BTreeMap<String, String> {
        self.monitor.settings().into_iter().map(|(key, value)| (key.to_string(), value)).collect()
    }

    fn metrics(&self) -> Vec<Metric> {
        let status = self.monitor.status();
        let (all, is_refused) = (status.counters, f64::from(status.refusal.is_some()));
        let totals = [
            ("binds_total", "Pods bound, placeholders included", all.binds),
            ("bind_failures_total", "Placements given up after a failed bind", all.bind_failures),
            ("evictions_total", "Pods evicted", all.evictions),
            ("preemptions_blocked_total", "Plans dropped after vetting", all.preemptions_blocked),
            ("kubernetes_events_lost_total", "Events dropped or refused", all.events_lost),
            ("watch_failures_total", "Lists and watches that broke off", all.watch_failures),
            ("rebuilds_total", "Engines dropped after a failed audit", all.rebuilds),
        ];
        let totals = totals.map(|(name, help, total)| Metric::counter(name, help, total as f64));
        let queued = all.binds_queued as f64;
        totals
            .into_iter()
            .chain([
                Metric::gauge("binds_queued", "Binds yet to be sent", queued),
                Metric::gauge(
                    "configuration_refused",
                    "1 while the ConfigMaps hold something that was refused",
                    is_refused,
                ),
            ])
            .collect()
    }
}

impl Gatekeeper for Scheduler {
    fn review(&self, token: &str, what: Readable) -> Result<Admission, String> {
        let resource = match what {
            Readable::View => "views",
            Readable::Dump => "dumps",
        };
        Ok(match self.monitor.may_get(token, resource)? {
            Some(true) => Admission::Allowed,
            Some(false) => Admission::Forbidden,
            None => Admission::Unknown,
        })
    }

    fn relay_key(&self) -> Option<String> {
        self.monitor.relay_key()
    }
}

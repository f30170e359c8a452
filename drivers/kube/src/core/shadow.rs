//! Compares the engine's decisions with what another scheduler really does.
//!
//! A placement holds its room in the engine until the pod is really bound, wherever that is, or
//! until a real pod takes that room.

use std::time::Duration;

use longshore_engine::{AskHandle, AskStatus, Evictions, Name, Wait};
use tracing::info;

use super::Core;
use super::books::{Stage, Step};
use super::timers::Timer;
use crate::monitor::{Finding, FindingKind};
use crate::writes::Ticket;

/// The time that the other scheduler has to bind a pod before that counts as a difference.
const GRACE: Duration = Duration::from_secs(5);
/// How long an asker makes no new plan after one was reported.
const PLAN_AGAIN_AFTER: Duration = Duration::from_secs(30);
const EVICTIONS_REMEMBERED: usize = 100_000;

impl Core {
    pub(super) fn placed_in_shadow(&mut self, ticket: Ticket) {
        let Some(binding) = self.binding_of(&ticket) else { return };
        binding.step = Step::Queued;
        let why = format!("Longshore would start it on {}", binding.node);
        self.note_obstacle(&ticket.key, why);
        self.timers.after(GRACE, Timer::StillWaits(ticket));
    }

    pub(super) fn would_start(&mut self, ticket: &Ticket) {
        let Some((_, binding)) = self.holder_of(ticket) else { return };
        if !self.is_current() {
            return self.timers.after(GRACE, Timer::StillWaits(ticket.clone()));
        }
        let reason = format!("it fits on {}, within its limits, and still waits", binding.node);
        self.report(FindingKind::Start, &ticket.key, None, reason);
        if let Some(unbound) = self.pods.get_mut(&ticket.key).and_then(|pod| pod.unbound.as_mut()) {
            unbound.is_reported = true;
        }
    }

    /// To a shadow every bind is another's. To a leader, one that it did not send is a rival's.
    pub(super) fn bound_by_someone(&mut self, key: &Name, node: &Name) {
        if self.setup.options.shadow {
            self.would_hold(key);
        } else if self.pods[key].unbound.as_ref().is_some_and(|was| !was.sent_to.contains(node)) {
            self.rival_bound(key, node);
        }
    }

    fn would_hold(&mut self, key: &Name) {
        let is_pending = |ask: &&AskHandle| ask.status() == AskStatus::Pending;
        let reason = match self.pods[key].ask().filter(is_pending).cloned() {
            None => match self.pods[key].stage() {
                Some(Stage::Withheld(why)) => Some(why.clone()),
                _ => None,
            },
            Some(ask) => {
                // The engine may not have had its turn yet.
                self.decide();
                let why = is_pending(&&ask).then(|| self.engine.snapshot().explain(&ask)).flatten();
                let is_passing = |wait: &Wait| matches!(wait, Wait::Turn | Wait::Placeholder);
                why.filter(|why| !is_passing(&why.wait)).map(|why| why.to_string())
            }
        };
        if let Some(reason) = reason {
            self.report(FindingKind::Hold, key, None, reason);
        }
    }

    pub(super) fn would_refuse(&mut self, key: &Name, reason: &str) {
        if self.setup.options.shadow {
            self.report(FindingKind::Refuse, key, None, reason.into());
        }
    }

    pub(super) fn would_evict(&mut self, plan: &Evictions) {
        self.engine.decline(plan, &[], PLAN_AGAIN_AFTER);
        if self.evictor.reported.len() > EVICTIONS_REMEMBERED {
            self.evictor.reported.clear();
        }
        let asker = plan.by.as_ref().and_then(|ask| self.pod_behind(ask.app().id(), ask.name()));
        let asker = asker.map(|pod| pod.key);
        let reason = match &asker {
            Some(asker) => format!("it would make room for {asker}"),
            None => "its queue is above its maximum".into(),
        };
        for key in plan.victims.iter().map(AskHandle::name) {
            if self.pods.get(key).is_some_and(|pod| pod.unbound.is_none())
                && self.evictor.reported.insert((key.clone(), asker.clone()))
            {
                self.report(FindingKind::Evict, key, asker.clone(), reason.clone());
            }
        }
    }

    /// A real pod has come to the node, and placements that it leaves no room for are made again.
    pub(super) fn withdraw_displaced(&mut self, node: &Name) {
        if self.setup.options.shadow && self.is_overcommitted(node) {
            for key in self.ledger.pods_on(node) {
                if self.pods[&key].unbound.is_some() && self.is_overcommitted(node) {
                    self.place_again(&key);
                }
            }
        }
    }

    fn report(&self, kind: FindingKind, key: &Name, r#for: Option<Name>, reason: String) {
        let pod = &self.pods[key];
        info!(?kind, pod = %key, reason, "shadow finding");
        let finding = Finding {
            time: self.engine.now(),
            kind,
            pod: key.clone(),
            app: pod.app.clone(),
            node: pod.destination().cloned(),
            r#for,
            reason,
            open: kind == FindingKind::Start,
        };
        self.setup.observer.finding(&finding);
        self.setup.monitor.published().findings.add(finding);
    }
}

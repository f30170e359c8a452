//! Vets the engine's plans to preempt, and evicts their victims at a capped rate.
//!
//! One plan is vetted at a time, and only when the evictions of the last have been answered. So each
//! sees disruption budgets that count all that went before.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use longshore_engine::{AskHandle, AskRef, Evictions, Name};
use longshore_objects::Phase;
use tracing::{info, warn};

use super::Core;
use super::books::Tracked;
use crate::writes::{Answer, Eviction, Notice, Objection, Reply, Target, Victim, Write};

/// The engine drops a plan that has had no answer for this long.
const PLAN_LAPSES: Duration = Duration::from_secs(30);
/// How long pods that could not be evicted are left out of plans.
const SPARE_FOR: Duration = Duration::from_secs(15);
#[derive(Default)]
pub(super) struct Evictor {
    proposed: VecDeque<(Evictions, Instant)>,
    vetting: Option<Evictions>,
    due: VecDeque<Eviction>,
    /// The victims and askers that a shadow has reported.
    pub reported: HashSet<(Name, Option<Name>)>,
}

impl Evictor {
    pub fn propose(&mut self, plans: Vec<Evictions>, now: Instant) {
        self.proposed.extend(plans.into_iter().map(|plan| (plan, now)));
    }
}

impl Core {
    /// Those that have lapsed, or all while preemption is paused.
    pub(super) fn drop_plans(&mut self) {
        let now = self.now;
        while self.evictor.proposed.pop_front_if(|(_, at)| *at + PLAN_LAPSES <= now).is_some() {}
        if self.is_preemption_paused() {
            self.evictor.proposed.clear();
            std::mem::take(&mut self.evictor.due).iter().for_each(|due| self.reprieve(due));
        }
    }

    fn evictions_left(&mut self) -> usize {
        self.kept.brakes.evictions.room(self.settings().evictions_per_minute, self.now)
    }

    pub(super) fn next_plan(&mut self) -> Option<Write> {
        let (room, cap) = (self.evictions_left(), self.settings().evictions_per_minute);
        // A plan above the cap starts when the whole cap is free, and goes on at that rate.
        let is_next = |(plan, _): &mut (Evictions, _)| {
            self.evictor.due.is_empty() && plan.victims.len().min(cap) <= room
        };
        let (plan, _) = self.evictor.proposed.pop_front_if(is_next)?;
        let outside = self.running_asks(
            |_, pod| {
                let node = pod.destination().and_then(|name| self.nodes.get(name));
                node.is_some_and(|node| !node.in_scope)
            },
            plan.victims.iter().map(AskHandle::name),
        );
        if !outside.is_empty() {
            self.engine.decline(&plan, &outside, Duration::from_hours(1));
            return None;
        }
        let pods = plan.victims.iter().filter_map(|ask| self.pods.get_key_value(ask.name()));
        let victims = pods.filter_map(|(key, pod)| victim(key, pod)).collect();
        self.evictor.vetting = Some(plan);
        Some(Write::Vet(victims))
    }

    fn running_asks<'k>(
        &self,
        is_wanted: impl Fn(&Name, &Tracked) -> bool,
        among: impl Iterator<Item = &'k Name>,
    ) -> Vec<AskHandle> {
        let pods = among.filter_map(|key| self.pods.get_key_value(key));
        pods.filter(|(key, pod)| is_wanted(key, pod))
            .filter_map(|(_, pod)| pod.ask().cloned())
            .collect()
    }

    pub(super) fn plan_vetted(&mut self, answer: Answer) {
        let Some(plan) = self.evictor.vetting.take() else { return };
        let objection = match answer {
            Ok(Reply::Unsent) => return self.would_evict(&plan),
            Ok(Reply::Objection(objection)) => objection,
            Ok(_) => {
                self.engine.approve(&plan);
                return;
            }
            Err(failure) => Objection::of(failure.to_string()),
        };
        let is_spared =
            |key: &Name, pod: &Tracked| victim(key, pod).is_some_and(|pod| objection.spares(&pod));
        self.engine.decline(&plan, &self.running_asks(is_spared, self.pods.keys()), SPARE_FOR);
        self.setup.monitor.count(|all| all.preemptions_blocked += 1);
        let asker = plan.by.as_ref().and_then(|ask| self.pod_behind(ask.app().id(), ask.name()));
        let name = asker.as_ref().map(|pod| pod.key.as_str());
        info!("for" = name, cause = objection.cause, "preemption blocked");
        if let Some(asker) = asker {
            self.tell(Notice::warning(asker, "PreemptionBlocked", objection.cause));
        }
    }

    /// The ask's own pod, or for a placeholder one of its gang.
    pub(super) fn pod_behind(&self, app: &Name, ask: &Name) -> Option<Target> {
        let own = self.pods.get(ask).map(|pod| pod.target(ask));
        own.or_else(|| self.gang_owner(app).map(|(key, pod)| pod.target(key)))
    }

    pub(super) fn preempting(&mut self, app: &Name, key: &Name, node: &Name, by: Option<&AskRef>) {
        let asker = by.map(|AskRef { app, ask }| {
            self.pod_behind(app, ask).map_or(ask.clone(), |pod| pod.key)
        });
        let cause = asker.unwrap_or_else(|| "its queue, which is above its maximum".into());
        if self.gangs.get(app).is_some_and(|gang| gang.places.contains_key(key)) {
            info!(%app, placeholder = %key, %node, "for" = %cause, "evicting");
            return self.vacate(app, key);
        }
        let Some(pod) = self.pods.get(key).filter(|pod| pod.ask().is_some()) else { return };
        if pod.unbound.is_some() && !pod.is_sent() {
            pod.ask().inspect(|ask| _ = self.engine.confirm_release(ask));
            self.place_again(key);
        } else {
            let (pod, node) = (pod.target(key), node.clone());
            self.evictor.due.push_back(Eviction { pod, node, cause });
        }
    }

    /// Whether the victim is still there, and has not been told to go.
    pub(super) fn stays(&self, eviction: &Eviction) -> bool {
        let pod = self.pods.get(&eviction.pod.key);
        pod.is_some_and(|pod| pod.spec.uid == eviction.pod.uid && !pod.spec.terminating)
    }

    pub(super) fn next_eviction(&mut self) -> Option<Write> {
        while self.evictions_left() > 0 {
            let eviction = self.evictor.due.pop_front()?;
            if self.stays(&eviction) {
                let Eviction { pod, node, cause } = &eviction;
                info!(pod = %pod.key, %node, "for" = %cause, "evicting");
                self.kept.brakes.evictions.count(self.now);
                return Some(Write::Evict(eviction));
            }
        }
        None
    }

    pub(super) fn eviction_answered(&mut self, eviction: Eviction, answer: Answer) {
        let Err(error) = answer else {
            self.setup.monitor.count(|all| all.evictions += 1);
            let note = format!("Preempted on {} for {}", eviction.node, eviction.cause);
            return self.tell(Notice::normal(eviction.pod, "Preempted", note));
        };
        warn!(pod = %eviction.pod.key, %error, "eviction failed");
        self.reprieve(&eviction);
    }

    /// The engine cannot take back an eviction, so the pod is reported anew, as running.
    fn reprieve(&mut self, eviction: &Eviction) {
        if self.stays(eviction) {
            self.withdraw(&eviction.pod.key);
            self.settle(&eviction.pod.key);
        }
    }
}

/// `None` if the pod can go without an eviction.
fn victim(key: &Name, pod: &Tracked) -> Option<Victim> {
    pod.ask().filter(|_| !pod.spec.terminating && (pod.unbound.is_none() || pod.is_sent()))?;
    Some(Victim {
        pod: pod.target(key),
        identity: Arc::clone(pod.needs.as_ref()?.identity.as_ref()?),
        has_started: pod.spec.phase != Phase::Pending,
        is_ready: pod.is_ready,
    })
}

//! Vets the engine's plans to preempt, and evicts their victims at a capped rate.
//!
//! One plan is vetted at a time, and only when the evictions of the last have been answered. So each
//! sees disruption budgets that count all that went before.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use longshore_engine::{AskHandle, AskRef, Evictions, Name};
use longshore_formats::Phase;
use tracing::{info, warn};

use super::Scheduler;
use super::books::{Eviction, Tracked};
use super::outbox::{Lane, Outcome};
use super::timers::Timer;
use crate::api::Failure;
use crate::writes::{self, Notice, Objection, Target, Victim};

/// The engine drops a plan that has had no answer for this long.
const PLAN_LAPSES: Duration = Duration::from_secs(30);
/// How long pods that could not be evicted are left out of plans.
const SPARE_FOR: Duration = Duration::from_secs(15);
/// An eviction that is refused after all is repeated this often, and then its victim stays.
const TRIES_MAX: u32 = 12;
const RETRY_AFTER: Duration = Duration::from_secs(5);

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

    pub fn retry(&mut self, eviction: Eviction) {
        self.due.push_front(eviction);
    }
}

impl Scheduler<'_> {
    pub(super) fn preempt(&mut self) {
        let (now, cap) = (self.now, self.settings().evictions_per_minute);
        while self.evictor.proposed.pop_front_if(|(_, at)| *at + PLAN_LAPSES <= now).is_some() {}
        if self.is_preemption_paused() {
            self.evictor.proposed.clear();
            return std::mem::take(&mut self.evictor.due).iter().for_each(|due| self.reprieve(due));
        }
        if !self.may_act() && !self.is_shadow() {
            return;
        }
        while self.outbox.has_room(Lane::Evictions)
            && self.memory.brakes.evictions.room(cap, now) > 0
            && let Some(eviction) = self.evictor.due.pop_front()
        {
            self.evict(eviction);
        }

        let room = self.memory.brakes.evictions.room(cap, now);
        // A plan above the cap starts when the whole cap is free, and goes on at that rate.
        let is_affordable = |(plan, _): &mut (Evictions, _)| plan.victims.len().min(cap) <= room;
        if self.evictor.due.is_empty()
            && self.outbox.is_idle(Lane::Evictions)
            && let Some((plan, _)) = self.evictor.proposed.pop_front_if(is_affordable)
        {
            self.vet(plan);
        }
    }

    fn vet(&mut self, plan: Evictions) {
        let outside = self.running_asks(
            |_, pod| {
                let node = pod.destination().and_then(|name| self.nodes.get(name));
                node.is_some_and(|node| !node.in_scope)
            },
            plan.victims.iter().map(AskHandle::name),
        );
        if !outside.is_empty() {
            return self.engine.decline(&plan, &outside, Duration::from_hours(1));
        }
        let pods = plan.victims.iter().filter_map(|ask| self.pods.get_key_value(ask.name()));
        let victims = pods.filter_map(|(key, pod)| victim(key, pod)).collect();
        self.evictor.vetting = Some(plan);
        self.outbox.start(Some(Lane::Evictions), |api| async move {
            Outcome::Vetted(writes::vet(&api, victims).await)
        });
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

    pub(super) fn plan_vetted(&mut self, answer: Result<(), Objection>) {
        let Some(plan) = self.evictor.vetting.take() else { return };
        let objection = match answer {
            Ok(()) if self.is_shadow() => return self.would_evict(&plan),
            Ok(()) => {
                self.engine.approve(&plan);
                return;
            }
            Err(objection) => objection,
        };
        let is_spared =
            |key: &Name, pod: &Tracked| victim(key, pod).is_some_and(|pod| objection.spares(&pod));
        self.engine.decline(&plan, &self.running_asks(is_spared, self.pods.keys()), SPARE_FOR);
        self.around.monitor.count(|all| all.preemptions_blocked += 1);
        let asker = plan.by.as_ref().and_then(|ask| self.pod_behind(ask.app().id(), ask.name()));
        let name = asker.as_ref().map(|pod| pod.key.as_str());
        info!("for" = name, cause = objection.cause, "preemption blocked");
        if let Some(asker) = asker {
            self.outbox.tell(Notice::warning(asker, "PreemptionBlocked", objection.cause));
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
            self.evictor.due.push_back(Eviction { pod, node, cause, tries: 0 });
        }
    }

    /// Whether the victim is still there, and has not been told to go.
    fn stays(&self, eviction: &Eviction) -> bool {
        let pod = self.pods.get(&eviction.pod.key);
        pod.is_some_and(|pod| pod.spec.uid == eviction.pod.uid && !pod.spec.terminating)
    }

    fn evict(&mut self, eviction: Eviction) {
        if self.stays(&eviction) {
            let Eviction { pod, node, cause, .. } = &eviction;
            info!(pod = %pod.key, %node, "for" = %cause, "evicting");
            self.memory.brakes.evictions.count(self.now);
            self.outbox.start(Some(Lane::Evictions), |api| async move {
                let result = writes::evict(&api, &eviction.pod).await;
                Outcome::Evicted(eviction, result)
            });
        }
    }

    pub(super) fn eviction_answered(
        &mut self,
        mut eviction: Eviction,
        result: Result<(), Failure>,
    ) {
        let Err(error) = result else {
            self.around.monitor.count(|all| all.evictions += 1);
            let note = format!("Preempted on {} for {}", eviction.node, eviction.cause);
            return self.outbox.tell(Notice::normal(eviction.pod, "Preempted", note));
        };
        warn!(pod = %eviction.pod.key, %error, "eviction failed");
        eviction.tries += 1;
        match eviction.tries < TRIES_MAX {
            true => self.timers.after(RETRY_AFTER, Timer::Evict(eviction)),
            false => self.reprieve(&eviction),
        }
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
    })
}

//! Writes the devices that the engine has chosen into a placed pod's claims, and tells the engine of
//! the claims that hold devices without a pod of ours.
//!
//! A claim gets its finalizer, then its allocation and the pod in one write, and then the pod is bound.
//! Each write names the version that it was made for, and the next waits for the watch. A claim whose
//! pods were never bound is freed again, so a failure or a crash strands nothing.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use longshore_engine::{AskSpec, AskStatus, DeviceRequest, ForeignSpec, Identity, Name, Resources};
use longshore_objects::{DeviceId, DeviceStep, Holding, ObjectKind, Placed};
use serde_json::{Value, json};

use super::Core;
use super::books::{Stage, Step, Tracked};
use super::timers::Timer;
use crate::watched::{Change, Object};
use crate::writes::{Answer, Lane, Reply, Ticket, Write, claim_patch};

/// A write that has failed without a clear answer has by then landed and been seen, or never will.
const DOUBT_LASTS: Duration = Duration::from_mins(1);
const FREE_AGAIN_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Devices {
    /// The JSON of each claim and class, by key.
    objects: HashMap<Name, Box<str>>,
    /// The claims for whose present version a write is out, each with the placements that wait for the next.
    written: HashMap<Name, Vec<Ticket>>,
    /// The devices of allocations that the watch has not shown, each with its claim, and with an end if that write has failed.
    in_doubt: HashMap<DeviceId, (Name, Option<Instant>)>,
    /// The node of each claim that the engine has as a foreign task.
    foreign: HashMap<Name, Name>,
    /// The claims for which that may be outdated.
    pub touched: HashSet<Name>,
    pub has_new_node: bool,
}

impl Devices {
    fn json(&self, key: &str) -> Value {
        self.objects.get(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

impl Core {
    pub(super) fn note_devices(&mut self, kind: ObjectKind, change: &Change<Object>) {
        if !matches!(kind, ObjectKind::ResourceClaim | ObjectKind::DeviceClass) {
            return;
        }
        let (Change::Set(Object { key, .. }) | Change::Removed(key)) = change;
        match change {
            Change::Set(object) => self.devices.objects.insert(key.clone(), object.json.clone()),
            Change::Removed(_) => self.devices.objects.remove(key),
        };
        self.devices.touched.extend(self.is_synced.then(|| key.clone()));
        self.devices
            .in_doubt
            .retain(|_, (claim, until)| claim != key && until.is_none_or(|until| self.now < until));
        self.devices
            .written
            .remove(key)
            .into_iter()
            .flatten()
            .for_each(|ticket| self.requeue(ticket));
    }

    /// Goes on once all the pod's claims are reserved for it.
    pub(super) fn claim_devices(&mut self, ticket: &Ticket) -> ControlFlow<Option<Write>> {
        let pod = &self.pods[&ticket.key];
        let (Some(ask), Some(binding)) =
            (pod.ask().filter(|_| pod.spec.device_claims().next().is_some()), pod.binding())
        else {
            return ControlFlow::Continue(());
        };
        let requests = binding.asked.as_ref().map_or(&[][..], |asked| &asked.devices);
        let placed = Placed {
            node: &self.nodes[&binding.node].spec,
            requests,
            picks: &ask.devices(),
            choices: &ask.volume_choices(),
        };
        let is_open_ended = requests.iter().any(DeviceRequest::is_open_ended);
        match self.context.device_step(&pod.spec, placed) {
            Ok(Some((claim, step))) => {
                return ControlFlow::Break(self.claim_write(ticket, claim, step));
            }
            Ok(None) if is_open_ended && is_past_a_device_limit(pod) => {
                self.limit_refused(
                    &ticket.key,
                    "its devices would pass a limit of its queue or user",
                );
            }
            Ok(None) => return ControlFlow::Continue(()),
            Err(held) => self.bind_failed(&ticket.key, &held.to_string()),
        }
        ControlFlow::Break(None)
    }

    fn claim_write(&mut self, ticket: &Ticket, key: Name, step: DeviceStep) -> Option<Write> {
        self.binding_of(ticket)?.step = Step::Claiming;
        if let Some(waiting) = self.devices.written.get_mut(&key) {
            waiting.push(ticket.clone());
            return None;
        }
        if let DeviceStep::Allocate(all, _) = &step {
            let taken = all.iter().filter(|it| !it.is_admin).map(|it| &it.id);
            let is_anothers = |(claim, until): &(Name, Option<Instant>)| {
                *claim != key && until.is_none_or(|until| self.now < until)
            };
            if taken.clone().any(|id| self.devices.in_doubt.get(id).is_some_and(is_anothers)) {
                self.put_off(
                    ticket,
                    "it waits to learn whether another claim has got its device".into(),
                );
                return None;
            }
            self.devices.in_doubt.extend(taken.map(|id| (id.clone(), (key.clone(), None))));
        }
        let pod = self.pods[&ticket.key].target(&ticket.key);
        let patch =
            claim_patch(&self.devices.json(&key), &step, &pod, |class| self.devices.json(class));
        self.devices.written.insert(key.clone(), vec![ticket.clone()]);
        Some(Write::Claim { key, pod: pod.key, patch })
    }

    /// After a success or a conflict, the watch brings the next version.
    pub(super) fn device_claim_answered(&mut self, claim: &Name, pod: &Name, answer: Answer) {
        let failure = match answer {
            Ok(Reply::Unsent) => None,
            Err(failure) if failure.code() != Some(409) => Some(failure),
            _ => return,
        };
        let until = self.now
            + if failure.as_ref().is_some_and(|it| it.is_transient()) {
                DOUBT_LASTS
            } else {
                Duration::ZERO
            };
        self.devices
            .in_doubt
            .values_mut()
            .filter(|(other, _)| other == claim)
            .for_each(|(_, end)| *end = Some(until));
        self.timers.after(FREE_AGAIN_AFTER, Timer::Submit(pod.clone()));
        for ticket in self.devices.written.remove(claim).into_iter().flatten() {
            match &failure {
                None => self.placed_in_shadow(ticket),
                Some(failure) if self.holder_of(&ticket).is_some() => self.bind_failed(
                    &ticket.key,
                    &format!("its resource claim {claim} cannot be written: {failure}"),
                ),
                Some(_) => {}
            }
        }
    }

    /// Returns whether the pod must wait for a claim that was allocated for pods which are all waiting again.
    pub(super) fn frees_claims_of(&mut self, key: &Name) -> bool {
        let waits = |pod: &Tracked| {
            pod.unbound.is_some()
                && pod.binding().is_none()
                && pod.ask().is_none_or(|ask| ask.status() == AskStatus::Pending)
        };
        let pod = &self.pods[key];
        let claims = Vec::from_iter(
            pod.spec.device_claims().filter(|_| waits(pod) && !self.setup.options.shadow),
        );
        let is_stranded = |held: Holding| {
            held.is_protected
                && held
                    .reserved_for
                    .iter()
                    .all(|uid| self.keys_by_uid.get(uid).is_some_and(|key| waits(&self.pods[key])))
        };
        let Some(claim) =
            claims.into_iter().find(|claim| self.context.holding(claim).is_some_and(is_stranded))
        else {
            return false;
        };
        self.withdraw(key);
        self.set_stage(
            key,
            Stage::Withheld(format!("it waits for its resource claim {claim} to be freed")),
        );
        if !self.devices.written.contains_key(&claim) {
            let metadata = json!({"resourceVersion": self.devices.json(&claim)["metadata"]["resourceVersion"]});
            let patch = json!({"metadata": metadata, "status": {"allocation": null, "reservedFor": null, "devices": null}});
            self.devices.written.insert(claim.clone(), Vec::new());
            self.outbox.lane(Lane::Binds).push_back(Write::Claim {
                key: claim,
                pod: key.clone(),
                patch,
            });
        }
        true
    }

    /// A bound pod that holds other devices than the engine gave it is reported anew.
    pub(super) fn match_devices(&mut self, key: &Name, spec: &AskSpec) {
        let pod = &self.pods[key];
        self.devices.touched.extend(pod.spec.device_claims());
        if spec.bound_to.is_some()
            && !pod.spec.terminating
            && pod.spec.device_claims().next().is_some()
            && let Some(ask) = pod.ask()
        {
            let held =
                ask.devices().into_iter().filter(|pick| pick.is_taken).map(|pick| pick.number);
            if HashSet::from_iter(held) != HashSet::from_iter(spec.claimed.iter().copied()) {
                self.withdraw(key);
            }
        }
    }

    /// A device is free only when its claim says so, which is later than its pod's end.
    pub(super) fn settle_device_claims(&mut self) {
        if std::mem::take(&mut self.devices.has_new_node) {
            self.devices.touched.extend(self.context.allocated_claims());
        }
        for claim in std::mem::take(&mut self.devices.touched) {
            let (name, task) = (
                format!("claim {claim}"),
                self.context.holding(&claim).and_then(|held| self.foreign_task(held)),
            );
            let before = self
                .devices
                .foreign
                .remove(&claim)
                .filter(|before| task.as_ref().is_none_or(|(node, _)| node != before));
            if let Some(node) = before.and_then(|name| self.nodes.get(&name)) {
                self.engine.remove_foreign(&node.handle, &name);
            }
            if let Some((node, task)) = task
                && self
                    .nodes
                    .get(&node)
                    .is_some_and(|it| self.engine.set_foreign(&it.handle, &name, task).is_ok())
            {
                self.devices.foreign.insert(claim, node);
            }
        }
    }

    /// `None` if an ask holds the devices.
    fn foreign_task(&self, held: Holding) -> Option<(Name, ForeignSpec)> {
        let node = held.node.filter(|_| !held.numbers.is_empty())?;
        let pod = |uid: &Name| self.keys_by_uid.get(uid).map(|key| &self.pods[key]);
        let is_there =
            |ask: &&longshore_engine::AskHandle| ask.status() == AskStatus::Running(node.clone());
        let picks = held
            .reserved_for
            .first()
            .and_then(pod)
            .and_then(|pod| pod.ask())
            .filter(is_there)
            .map(|ask| ask.devices());
        if picks.is_some_and(|picks| {
            held.numbers.iter().all(|number| picks.iter().any(|it| it.number == *number))
        }) {
            return None;
        }
        let mut task = ForeignSpec::from(held.amounts);
        task.claimed = held.numbers;
        // The controller is about to free it, so nothing need be evicted for it.
        if !held.reserved_for.is_empty()
            && held.reserved_for.iter().all(|uid| pod(uid).is_none_or(|pod| pod.spec.terminating))
        {
            let mut leaving = Identity::default();
            leaving.terminating = true;
            task.identity = Some(Arc::new(leaving));
        }
        Some((node, task))
    }
}

/// `All` and `firstAvailable` are charged in full only once their devices are known.
fn is_past_a_device_limit(pod: &Tracked) -> bool {
    let (Some(ask), Some(needs)) = (pod.ask(), &pod.needs) else { return false };
    let classes = needs.request.iter().filter(|(name, _)| name.ends_with("/devices"));
    ask.is_past_a_limit_on(
        &classes.fold(Resources::new(), |all, (name, count)| all.with(name, count)),
    )
}

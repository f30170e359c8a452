//! Gets a placed pod's claims their volumes, which must happen before the pod is bound.
//!
//! A claim that takes an existing volume is written into that volume's `claimRef`. Any other is
//! annotated with the pod's node, for its provisioner. The cluster's volume controller does the rest,
//! and the watches show it. Nothing is undone after a failure, since that controller may be at work:
//! the next placement starts from the objects as they are.

use std::collections::BTreeMap;

use foldhash::HashMap;
use longshore_engine::Name;
use longshore_objects::{ClaimPlan, ClaimStep, ObjectKind, VolumePlan};
use serde_json::{Value, json};

use super::Core;
use super::books::Step;
use super::timers::Timer;
use crate::watched::{Change, Object, key_of};
use crate::writes::{Answer, Lane, Reply, Ticket, Write};

#[derive(Default)]
pub(super) struct Claims {
    /// Of each volume and claim.
    versions: HashMap<Name, Name>,
    under_way: BTreeMap<Ticket, UnderWay>,
    has_news: bool,
}

struct UnderWay {
    plan: VolumePlan,
    /// By claim.
    patches: HashMap<Name, Patch>,
}

struct Patch {
    version: Name,
    /// `None` while it is in flight, and `false` after a conflict.
    has_landed: Option<bool>,
}

impl Claims {
    pub fn note(&mut self, kind: ObjectKind, change: &Change<Object>) {
        if matches!(kind, ObjectKind::PersistentVolume | ObjectKind::PersistentVolumeClaim) {
            self.has_news = true;
            match change {
                Change::Set(object) => {
                    self.versions.insert(object.key.clone(), object.version.clone())
                }
                Change::Removed(key) => self.versions.remove(key),
            };
        }
    }
}

impl Core {
    /// Returns whether the bind must wait.
    pub(super) fn begin_claims(&mut self, ticket: &Ticket) -> bool {
        let Some((pod, binding)) = self.holder_of(ticket) else { return false };
        let (Some(ask), node) = (pod.ask(), &self.nodes[&binding.node].spec) else { return false };
        match self.context.volume_plan(&pod.spec, node, &ask.volume_choices()) {
            Ok(None) => return false,
            Err(held) => self.bind_failed(&ticket.key, &held.to_string()),
            Ok(Some(plan)) => {
                self.note_obstacle(
                    &ticket.key,
                    format!("it waits for its volumes on {}", node.name),
                );
                self.binding_of(ticket).expect("it was just seen").step = Step::Claiming;
                self.timers
                    .after(self.settings().volume_bind_timeout, Timer::Claims(ticket.clone()));
                self.follow_claim(ticket.clone(), UnderWay { plan, patches: HashMap::default() });
            }
        }
        true
    }

    pub(super) fn follow_claims(&mut self) {
        if std::mem::take(&mut self.claims.has_news) {
            for (ticket, under_way) in std::mem::take(&mut self.claims.under_way) {
                self.follow_claim(ticket, under_way);
            }
        }
    }

    fn follow_claim(&mut self, ticket: Ticket, mut under_way: UnderWay) {
        if self.holder_of(&ticket).is_none() {
            return;
        }
        match self.advance_claims(&ticket, &mut under_way) {
            Err(cause) => self.bind_failed(&ticket.key, &cause),
            Ok(false) => drop(self.claims.under_way.insert(ticket, under_way)),
            Ok(true) => {
                self.binding_of(&ticket).expect("it was just seen").has_volumes = true;
                self.requeue(ticket);
            }
        }
    }

    /// Queues what is missing. Returns whether all are bound.
    fn advance_claims(
        &mut self,
        ticket: &Ticket,
        UnderWay { plan, patches }: &mut UnderWay,
    ) -> Result<bool, String> {
        let mut are_bound = true;
        for claim in &plan.claims {
            let step = self.context.claim_step(plan, claim).map_err(|held| held.to_string())?;
            are_bound &= step == ClaimStep::Done;
            let Some((kind, key, mut patch)) = patch_for(step, plan, claim) else { continue };
            let version = self.claims.versions.get(&key).cloned().unwrap_or_default();
            match patches.get(&claim.name).map(|it| (it.has_landed, it.version == version)) {
                Some((None, _) | (_, true)) => continue,
                Some((Some(true), false)) => {
                    return Err(format!(
                        "the claim `{}` got no volume on this node: its provisioner gave up",
                        claim.name
                    ));
                }
                Some((Some(false), false)) | None => {}
            }
            patch["metadata"]["resourceVersion"] = json!(version);
            patches.insert(claim.name.clone(), Patch { version, has_landed: None });
            let write = Write::Prepare {
                ticket: ticket.clone(),
                subject: claim.name.clone(),
                path: kind.path(&key),
                patch,
            };
            self.outbox.lane(Lane::Binds).push_back(write);
        }
        Ok(are_bound)
    }

    pub(super) fn next_claim_write(&mut self) -> Option<Write> {
        loop {
            let write = self.outbox.pop(Lane::Binds)?;
            match &write {
                Write::Prepare { ticket, .. } if self.holder_of(ticket).is_none() => {}
                _ => return Some(write),
            }
        }
    }

    pub(super) fn claim_answered(&mut self, ticket: Ticket, claim: &Name, answer: Answer) {
        let Some(mut under_way) =
            self.claims.under_way.remove(&ticket).filter(|_| self.holder_of(&ticket).is_some())
        else {
            return;
        };
        match answer {
            Ok(Reply::Unsent) => self.placed_in_shadow(ticket),
            Err(failure) if failure.code() != Some(409) => {
                self.bind_failed(
                    &ticket.key,
                    &format!("the claim `{claim}` cannot be bound: {failure}"),
                );
            }
            _ => {
                under_way
                    .patches
                    .entry(claim.clone())
                    .and_modify(|patch| patch.has_landed = Some(answer.is_ok()));
                self.follow_claim(ticket, under_way);
            }
        }
    }

    pub(super) fn claims_are_late(&mut self, ticket: &Ticket) {
        if let Some(UnderWay { plan, .. }) = self.claims.under_way.remove(ticket)
            && self.holder_of(ticket).is_some()
        {
            let late = plan
                .claims
                .iter()
                .find(|it| self.context.claim_step(&plan, it) != Ok(ClaimStep::Done));
            let (claim, span) =
                (&late.unwrap_or(&plan.claims[0]).name, self.settings().volume_bind_timeout);
            self.bind_failed(
                &ticket.key,
                &format!("the claim `{claim}` was not bound within {span:?}"),
            );
        }
    }
}

fn patch_for(
    step: ClaimStep,
    plan: &VolumePlan,
    claim: &ClaimPlan,
) -> Option<(ObjectKind, Name, Value)> {
    match step {
        ClaimStep::Done | ClaimStep::Wait => None,
        ClaimStep::SelectNode => {
            let annotations = json!({"volume.kubernetes.io/selected-node": plan.node.name});
            Some((
                ObjectKind::PersistentVolumeClaim,
                key_of(&plan.namespace, &claim.name),
                json!({"metadata": {"annotations": annotations}}),
            ))
        }
        ClaimStep::SetAside(volume) => {
            // This lets the volume controller take it back if the claim ends up with another.
            let annotations = json!({"pv.kubernetes.io/bound-by-controller": "yes"});
            let holder = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": plan.namespace, "name": claim.name, "uid": claim.uid});
            Some((
                ObjectKind::PersistentVolume,
                volume,
                json!({"metadata": {"annotations": annotations}, "spec": {"claimRef": holder}}),
            ))
        }
    }
}

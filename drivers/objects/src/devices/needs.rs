//! What a pod's claims add to its ask.

use std::sync::Arc;

use longshore_documents::report::quoted;
use longshore_documents::workload::SharedClaim;
use longshore_engine::{
    Constraints, DeviceChoice, DeviceRequest, Name, Resources, Volume, VolumeClaim, VolumePool,
};

use super::claim::{Claim, DEVICES_MAX, PodClaim, Request};
use super::inventory::Survey;
use super::slice::Reach;
use super::{Devices, resource_of};
use crate::dependents::Topic;
use crate::pod::Pod;

/// A claim, with the pod's entry for it and its key.
type Named<'a> = (&'a PodClaim, Name, Arc<Claim>);

/// What an ask has beside its constraints.
#[derive(Default)]
pub(crate) struct Needs {
    pub amounts: Resources,
    /// The numbers of the devices that a bound pod holds.
    pub claimed: Vec<u16>,
}

/// What the engine calls a request.
pub(super) fn request_name(named: &PodClaim, request: &Request) -> Name {
    format_args!("{}/{}", named.name, request.name).into()
}

/// What it calls one of the devices of a request that several nodes could meet.
pub(super) fn part_name(key: &Name, request: &Request, part: u16) -> Name {
    format_args!("{key}/{}/{part}", request.name).into()
}

impl Devices {
    /// Each claim of the pod once, or why it cannot be had.
    pub(super) fn claims_of<'a>(
        &self,
        pod: &'a Pod,
        topics: &mut Vec<Topic>,
    ) -> Vec<Result<Named<'a>, String>> {
        let mut all = Vec::new();
        for named in &pod.template.device_claims {
            let key = pod.claim_key(named);
            topics.extend(key.clone().map(Topic::DeviceClaim));
            let is_repeat = all
                .iter()
                .any(|other| matches!(other, Ok((_, other, _)) if Some(other) == key.as_ref()));
            let is_needless =
                pod.made_claims.iter().any(|(name, made)| *name == named.name && made.is_none());
            if !is_repeat && !is_needless {
                all.push(self.claim(pod, named, key).map(|(key, claim)| (named, key, claim)));
            }
        }
        all
    }

    fn claim(
        &self,
        pod: &Pod,
        named: &PodClaim,
        key: Option<Name>,
    ) -> Result<(Name, Arc<Claim>), String> {
        let refusal = |what| Err(format!("its resource claim {} {what}", quoted(&named.name)));
        let template = self
            .templates
            .get(&*format!("{}/{}", pod.namespace, named.source))
            .filter(|_| named.is_template);
        match (key.and_then(|key| self.claims.get_key_value(&key)), template) {
            (Some((_, claim)), _) if claim.is_deleted && pod.node.is_none() => {
                refusal("is being deleted")
            }
            (Some((_, claim)), _)
                if named.is_template && claim.owner.as_ref() != Some(&pod.uid) =>
            {
                refusal("was not made for this pod")
            }
            (Some((key, claim)), _) => Ok((key.clone(), Arc::clone(claim))),
            (None, Some(spec)) if self.is_simulated => {
                let key = format_args!("{}/{}-{}", pod.namespace, pod.name, named.name).into();
                Ok((key, Arc::new(Claim { spec: Arc::clone(spec), ..Claim::default() })))
            }
            (None, _) if named.is_template => refusal("has not been made from its template"),
            (None, _) => refusal("does not exist"),
        }
    }

    /// Or says why the pod can start nowhere, which a bound one never gets.
    pub fn add_needs(
        &mut self,
        pod: &Pod,
        to: &mut Constraints,
        topics: &mut Vec<Topic>,
    ) -> Result<Needs, String> {
        let mut needs = Needs::default();
        for found in self.claims_of(pod, topics) {
            match found.and_then(|claim| self.add_claim(pod, &claim, to, topics)) {
                Ok(Needs { amounts, claimed }) => {
                    needs.amounts = needs.amounts.checked_add(&amounts).unwrap_or_default();
                    needs.claimed.extend(claimed);
                }
                Err(cause) if pod.node.is_none() => return Err(cause),
                Err(_) => {}
            }
        }
        Ok(needs)
    }

    /// For a simulation: the pod's claims that other pods may name too.
    pub fn shared_claims(&mut self, pod: &Pod) -> Vec<SharedClaim> {
        let mut all = Vec::new();
        for found in self.claims_of(pod, &mut Vec::new()).into_iter().flatten() {
            let ((named, key, claim), mut wanted) = (&found, Constraints::default());
            if !named.is_template
                && self.is_asked_for(claim)
                && let Ok(needs) = self.add_claim(pod, &found, &mut wanted, &mut Vec::new())
            {
                all.push(SharedClaim {
                    name: key.clone(),
                    requests: wanted.devices.into_iter().map(|request| request.name).collect(),
                    amounts: needs.amounts,
                    found: (claim.reserved_for.first() == Some(&pod.uid)).then_some(needs.claimed),
                });
            }
        }
        all
    }

    /// A simulation asks for its own pods' devices again after an eviction, and frees those of a pod that waits.
    fn is_asked_for(&self, claim: &Claim) -> bool {
        claim.allocation.is_none() || self.is_for_a_simulated_pod(claim)
    }

    fn add_claim(
        &mut self,
        pod: &Pod,
        (named, key, claim): &Named<'_>,
        to: &mut Constraints,
        topics: &mut Vec<Topic>,
    ) -> Result<Needs, String> {
        let (asks, mut needs) = (self.is_asked_for(claim), Needs::default());
        match &claim.allocation {
            Some(allocation) if !asks => to.volume_affinity.extend(allocation.nodes.clone()),
            _ if pod.node.is_some() && !self.is_simulated => {}
            _ => needs.amounts = self.add_requests((named, key, claim), to, topics)?,
        }
        let is_holder = claim.reserved_for.first() == Some(&pod.uid);
        if let Some(held) = self.holding(key).filter(|_| is_holder && (pod.node.is_some() || !asks))
        {
            needs.amounts = held.amounts;
            if pod.node.is_some() && held.node == pod.node {
                needs.claimed = held.numbers;
            }
        }
        Ok(needs)
    }

    /// Returns what they are sure to take.
    fn add_requests(
        &mut self,
        (named, key, claim): (&PodClaim, &Name, &Claim),
        to: &mut Constraints,
        topics: &mut Vec<Topic>,
    ) -> Result<Resources, String> {
        let (spec, mut least) = (&claim.spec, Resources::new());
        let refusal = |what: String| format!("its resource claim {} {what}", quoted(&named.name));
        if let Some(what) = spec.unsupported {
            return Err(refusal(format!("has {what}, which is not supported")));
        }
        let fewest = |request: &Request| {
            request.choices.iter().map(|it| u32::from(it.count.unwrap_or(1))).min().unwrap_or(0)
        };
        if spec.requests.iter().map(fewest).sum::<u32>() > DEVICES_MAX {
            return Err(refusal(format!("asks for more than {DEVICES_MAX} devices")));
        }
        topics.push(Topic::Devices);
        let groups = to.devices.iter().flat_map(|it| &it.choices).flat_map(|it| &it.alike);
        let first_group = groups.map(|(group, _)| group + 1).max().unwrap_or(0);
        for request in &spec.requests {
            let (name, mut choices, mut surveys) =
                (request_name(named, request), Vec::new(), Vec::new());
            for choice in &request.choices {
                let (set, survey) = self.inventory.survey(&choice.set);
                let mut wanted =
                    DeviceChoice::new(set, choice.count, resource_of(&choice.set.class));
                let applies = |of: &[Name]| {
                    of.is_empty() || of.contains(&request.name) || of.contains(&choice.name)
                };
                let groups = (first_group..).zip(&spec.matches).filter(|(_, (_, of))| applies(of));
                wanted
                    .alike
                    .extend(groups.map(|(group, (attribute, _))| (group, attribute.clone())));
                choices.push(wanted);
                surveys.push(survey);
            }
            let mut wanted = DeviceRequest::new(name.clone(), choices);
            wanted.only_watches = request.is_admin;
            if let Some((resource, count)) = wanted.least() {
                least.set(resource, least.get(resource) + i64::from(count));
            }
            let failure =
                |cause: &str| format!("its request {} finds no device: {cause}", quoted(&name));
            if let Some(flaw) = surveys.iter().find_map(|it| {
                it.flaw
                    .as_ref()
                    .filter(|_| it.is_faulty || surveys.iter().all(|it| it.flaw.is_some()))
            }) {
                return Err(failure(flaw));
            }
            let is_shared = !surveys.iter().any(|it| it.has_local)
                && surveys.iter().any(|it| !it.shared.is_empty());
            match &wanted.choices[..] {
                [DeviceChoice { count: Some(count), alike, .. }]
                    if is_shared && alike.is_empty() && !request.is_admin =>
                {
                    topics.push(Topic::DevicesTaken);
                    let pool = self.free_of(&surveys[0]);
                    to.claims.extend((0..*count).map(|part| {
                        let mut claim =
                            VolumeClaim::new(part_name(key, request, part), pool.clone());
                        claim.device_request = Some(name.clone());
                        claim
                    }));
                }
                _ if is_shared => {
                    return Err(failure(
                        "devices that several nodes reach can be had only by a plain count",
                    ));
                }
                _ => to.devices.push(wanted),
            }
        }
        Ok(least)
    }

    fn free_of(&self, survey: &Survey) -> VolumePool {
        let free = survey.shared.iter().filter(|device| !self.taken.contains_key(&device.id));
        let volumes = free.filter_map(|device| match &device.reach {
            Reach::Shared(nodes) => Some(Volume { name: device.id.name(), nodes: nodes.clone() }),
            Reach::Node(_) => None,
        });
        VolumePool::new(volumes.collect())
    }
}

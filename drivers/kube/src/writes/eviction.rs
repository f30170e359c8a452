//! Evictions, and the check that a whole plan of them would be allowed.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use k8s_openapi::List;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use longshore_engine::{Identity, Name};
use serde_json::json;

use super::Target;
use crate::api::{Api, Failure, split_key};
use crate::selector::Selector;

const DRY_RUNS_AT_ONCE: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Victim {
    pub pod: Target,
    pub identity: Arc<Identity>,
    /// A budget does not protect a pod that is still pending.
    pub has_started: bool,
}

/// Why a plan cannot be carried out whole.
#[derive(Debug, Default)]
pub(crate) struct Objection {
    pub cause: String,
    /// Victims whose dry run failed.
    refused: BTreeSet<Name>,
    /// Budgets that the plan would overdraw, each with the victims that it can afford.
    overdrawn: Vec<(Budget, BTreeSet<Name>)>,
}

impl Objection {
    /// Whether the next plan should do without this pod.
    pub fn spares(&self, pod: &Victim) -> bool {
        let (key, mut budgets) = (&pod.pod.key, self.overdrawn.iter());
        self.refused.contains(key)
            || budgets.any(|(budget, afforded)| budget.covers(pod) && !afforded.contains(key))
    }
}

#[derive(Debug)]
struct Budget {
    namespace: Name,
    name: String,
    selector: Selector,
    allowed: usize,
}

impl Budget {
    /// One without a selector covers nothing.
    fn read(budget: PodDisruptionBudget) -> Option<Self> {
        let allowed = budget.status.map_or(0, |status| status.disruptions_allowed);
        Some(Self {
            namespace: budget.metadata.namespace?.into(),
            name: budget.metadata.name?,
            selector: budget.spec?.selector?.into(),
            allowed: allowed.try_into().unwrap_or(0),
        })
    }

    fn covers(&self, victim: &Victim) -> bool {
        let Identity { scope, labels, .. } = &*victim.identity;
        victim.has_started && *scope == self.namespace && self.selector.matches(labels)
    }
}

/// Succeeds if the pod is gone already.
pub(crate) async fn evict(api: &Api, pod: &Target) -> Result<(), Failure> {
    request_eviction(api, pod, "/eviction").await
}

async fn request_eviction(api: &Api, pod: &Target, path: &str) -> Result<(), Failure> {
    let (namespace, name) = split_key(&pod.key);
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    });
    match api.post(&pod.pod_path(path), &eviction).await {
        Err(Failure::Refused { code: 404, .. }) => Ok(()),
        other => other,
    }
}

/// Dry runs do not add up: each passes if a budget allows one more. So the victims are also counted
/// against the budgets. An instance that may not write only counts.
pub(crate) async fn vet(api: &Api, victims: Vec<Victim>) -> Result<(), Objection> {
    let mut objection = Objection::default();
    if api.may_write() {
        let dry_run = |Victim { pod, .. }| {
            let api = api.clone();
            async move { (request_eviction(&api, &pod, "/eviction?dryRun=All").await, pod.key) }
        };
        let mut answers = stream::iter(victims.clone()).map(dry_run).buffered(DRY_RUNS_AT_ONCE);
        while let Some((answer, key)) = answers.next().await {
            if let Err(failure) = answer {
                objection.cause = format!("{key} cannot be evicted: {failure}");
                objection.refused.insert(key);
            }
        }
    }
    let namespaces: BTreeSet<_> = victims.iter().map(|each| each.identity.scope.clone()).collect();
    for namespace in namespaces {
        let path = format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets");
        match api.get::<List<PodDisruptionBudget>>(&path).await {
            Ok(list) => (list.items.into_iter().filter_map(Budget::read))
                .for_each(|budget| count_against(budget, &victims, &mut objection)),
            Err(failure) => objection.cause = format!("cannot read disruption budgets: {failure}"),
        }
    }
    if objection.cause.is_empty() { Ok(()) } else { Err(objection) }
}

fn count_against(budget: Budget, victims: &[Victim], objection: &mut Objection) {
    let covered = victims.iter().filter(|victim| budget.covers(victim));
    let (needed, Budget { namespace, name, allowed, .. }) = (covered.clone().count(), &budget);
    if needed > *allowed {
        objection.cause = format!(
            "the disruption budget {namespace}/{name} allows {allowed} of the {needed} evictions"
        );
        let afforded = covered.take(*allowed).map(|victim| victim.pod.key.clone()).collect();
        objection.overdrawn.push((budget, afforded));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(name: &str, app: &str) -> Victim {
        let identity = Arc::new(Identity::new("ns", [("app".into(), app.into())].into()));
        Victim { pod: Target { key: name.into(), uid: name.into() }, identity, has_started: true }
    }

    fn objection(allowed: usize, victims: &[Victim]) -> Objection {
        let selector = "app=db".parse().unwrap();
        let budget = Budget { namespace: "ns".into(), name: "db".into(), selector, allowed };
        let mut objection = Objection::default();
        count_against(budget, victims, &mut objection);
        objection
    }

    #[test]
    fn victims_that_each_pass_a_budget_can_overdraw_it_together() {
        let victims = [pod("a", "db"), pod("b", "db"), pod("c", "web")];
        assert_eq!(objection(2, &victims).cause, "");
        let objection = objection(1, &victims);
        assert_eq!(objection.cause, "the disruption budget ns/db allows 1 of the 2 evictions");
        assert_eq!(victims.map(|victim| objection.spares(&victim)), [false, true, false]);
        assert!(objection.spares(&pod("not in the plan", "db")));
    }

    #[test]
    fn a_pod_that_has_not_started_uses_no_budget() {
        assert_eq!(objection(0, &[Victim { has_started: false, ..pod("a", "db") }]).cause, "");
    }
}

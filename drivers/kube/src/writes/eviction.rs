//! Whether disruption budgets allow a whole plan of evictions.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Target;
use crate::selector::Selector;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use longshore_engine::{Identity, Name};

#[derive(Clone, Debug)]
pub(crate) struct Victim {
    pub pod: Target,
    pub identity: Arc<Identity>,
    /// A budget does not protect a pod that is still pending.
    pub has_started: bool,
    pub is_ready: bool,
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
    pub fn of(cause: String) -> Self {
        Self { cause, ..Self::default() }
    }

    pub fn refuse(&mut self, key: Name, cause: impl std::fmt::Display) {
        self.cause = format!("{key} cannot be evicted: {cause}");
        self.refused.insert(key);
    }

    /// Dry runs do not add up: each passes if a budget allows one more.
    pub fn count(&mut self, budgets: Vec<PodDisruptionBudget>, victims: &[Victim]) {
        budgets
            .into_iter()
            .filter_map(Budget::read)
            .for_each(|budget| count_against(budget, victims, self));
    }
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
    /// A pod that is not ready goes without using it.
    frees_unready: bool,
}

impl Budget {
    /// One without a selector covers nothing.
    fn read(budget: PodDisruptionBudget) -> Option<Self> {
        let (spec, status) = (budget.spec?, budget.status.unwrap_or_default());
        let is_met = status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy;
        Some(Self {
            namespace: budget.metadata.namespace?.into(),
            name: budget.metadata.name?,
            frees_unready: is_met
                || spec.unhealthy_pod_eviction_policy.as_deref() == Some("AlwaysAllow"),
            selector: spec.selector?.into(),
            allowed: status.disruptions_allowed.try_into().unwrap_or(0),
        })
    }

    fn covers(&self, victim: &Victim) -> bool {
        let Identity { scope, labels, .. } = &*victim.identity;
        victim.has_started
            && (victim.is_ready || !self.frees_unready)
            && *scope == self.namespace
            && self.selector.matches(labels)
    }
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
        Victim {
            pod: Target { key: name.into(), uid: name.into() },
            identity,
            has_started: true,
            is_ready: true,
        }
    }

    fn objection(allowed: usize, victims: &[Victim]) -> Objection {
        let selector = "app=db".parse().unwrap();
        let budget = Budget {
            namespace: "ns".into(),
            name: "db".into(),
            selector,
            allowed,
            frees_unready: false,
        };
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
    fn an_unready_pod_uses_a_budget_only_if_that_is_not_met_and_guards_such_pods() {
        let is_free = |policy: &str, healthy: u32| {
            let budget = serde_json::json!({"metadata": {"namespace": "ns", "name": "db"},
            "spec": {"selector": {}, "unhealthyPodEvictionPolicy": policy},
            "status": {"disruptionsAllowed": 0, "currentHealthy": healthy, "desiredHealthy": 2}});
            let mut objection = Objection::default();
            objection.count(
                vec![serde_json::from_value(budget).unwrap()],
                &[Victim { is_ready: false, ..pod("a", "db") }],
            );
            objection.cause.is_empty()
        };
        assert_eq!(
            [
                is_free("IfHealthyBudget", 2),
                is_free("IfHealthyBudget", 1),
                is_free("AlwaysAllow", 1)
            ],
            [true, false, true]
        );
    }

    #[test]
    fn a_pod_that_has_not_started_uses_no_budget() {
        assert_eq!(objection(0, &[Victim { has_started: false, ..pod("a", "db") }]).cause, "");
    }
}

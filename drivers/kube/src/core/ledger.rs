//! What is on each node in the cluster itself, with the binds in flight.
//!
//! The engine can be ahead of the cluster: it may have handed out room that a placeholder pod still
//! holds, or that another scheduler has just taken. No bind is sent that this ledger does not admit.

use foldhash::HashMap;
use longshore_engine::{Name, Resources};

#[derive(Default)]
pub(super) struct Ledger(HashMap<Name, Account>);

#[derive(Default)]
struct Account {
    used: Resources,
    pods: HashMap<Name, Resources>,
}

impl Account {
    fn change(&mut self, request: &Resources, by: fn(i64, i64) -> i64) {
        request
            .iter()
            .for_each(|(name, amount)| self.used.set(name, by(self.used.get(name), amount)));
    }
}

impl Ledger {
    /// Replaces any earlier charge for the pod there. The node need not exist.
    pub fn charge(&mut self, node: &Name, pod: &Name, request: &Resources) {
        let account = self.0.entry(node.clone()).or_default();
        if let Some(earlier) = account.pods.insert(pod.clone(), request.clone()) {
            account.change(&earlier, i64::saturating_sub);
        }
        account.change(request, i64::saturating_add);
    }

    pub fn refund(&mut self, node: &str, pod: &str) {
        let Some(account) = self.0.get_mut(node) else { return };
        if let Some(request) = account.pods.remove(pod) {
            account.change(&request, i64::saturating_sub);
        }
        if account.pods.is_empty() {
            self.0.remove(node);
        }
    }

    /// Whether the pod fits beside all the others.
    pub fn admits(&self, node: &str, capacity: &Resources, pod: &str, request: &Resources) -> bool {
        let account = self.0.get(node);
        let own = account.and_then(|account| account.pods.get(pod));
        request.iter().all(|(name, amount)| {
            let used = account.map_or(0, |account| account.used.get(name));
            amount <= capacity.get(name) - (used - own.map_or(0, |own| own.get(name)))
        })
    }

    pub fn pods_on(&self, node: &str) -> Vec<Name> {
        self.0.get(node).into_iter().flat_map(|account| account.pods.keys().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cpu(amount: i64) -> Resources {
        Resources::new().with(Resources::CPU, amount)
    }

    #[test]
    fn room_is_taken_until_its_pod_is_refunded() {
        let mut ledger = Ledger::default();
        ledger.charge(&"n".into(), &"victim".into(), &cpu(3));
        assert!(ledger.admits("n", &cpu(4), "new", &cpu(1)));
        assert!(!ledger.admits("n", &cpu(4), "new", &cpu(2)));
        ledger.refund("n", "victim");
        ledger.refund("n", "victim");
        assert!(ledger.admits("n", &cpu(4), "new", &cpu(4)) && ledger.0.is_empty());
        assert!(!ledger.admits("n", &cpu(4), "new", &cpu(5)));
    }

    #[test]
    fn a_pod_counts_once_and_is_not_in_its_own_way() {
        let mut ledger = Ledger::default();
        ledger.charge(&"n".into(), &"pod".into(), &cpu(1));
        ledger.charge(&"n".into(), &"pod".into(), &cpu(3));
        assert!(ledger.admits("n", &cpu(4), "pod", &cpu(4)));
        assert!(ledger.admits("n", &cpu(4), "other", &cpu(1)));
        assert!(!ledger.admits("n", &cpu(4), "other", &cpu(2)));
    }
}

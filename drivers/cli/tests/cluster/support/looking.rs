//! What a test sees of its cluster, and waits for.

use std::collections::BTreeSet;

use super::*;

impl Cluster {
    pub fn find(&self, name: &str) -> Option<Pod> {
        self.watcher.seen().pods.get(name).cloned()
    }

    #[track_caller]
    pub fn pod(&self, name: &str) -> Pod {
        self.find(name).unwrap_or_else(|| panic!("there is no pod {name}"))
    }

    pub fn pods(&self, wanted: impl Fn(&Pod) -> bool) -> Vec<Pod> {
        self.watcher.seen().pods.values().filter(|pod| wanted(pod)).cloned().collect()
    }

    pub fn history(&self) -> Vec<Change> {
        self.watcher.seen().history.clone()
    }

    /// The sorted names of the pods, placeholders aside, that went through the Eviction API.
    pub fn evicted(&self) -> Vec<String> {
        let pods = self.history().into_iter().map(|it| it.pod).filter(|it| !it.is_placeholder());
        let evicted = pods.filter(|pod| pod.condition("DisruptionTarget").is_some());
        BTreeSet::from_iter(evicted.map(|pod| pod.name())).into_iter().collect()
    }

    /// Fails at once if a scheduler dies or a node is overcommitted.
    #[track_caller]
    pub fn eventually<O: Outcome>(&self, what: &str, mut look: impl FnMut() -> O) -> O::Value {
        poll(what, || {
            self.assert_sound();
            look()
        })
    }

    /// Checks that something goes on holding. A slow machine can only make this pass.
    #[track_caller]
    pub fn throughout(&self, seconds: u64, what: &str, mut holds: impl FnMut() -> bool) {
        let end = Instant::now() + Duration::from_secs(seconds);
        while Instant::now() < end {
            self.assert_sound();
            assert!(holds(), "it is no longer true that {what}");
            thread::sleep(PAUSE);
        }
    }

    /// The node to which a pod gets bound.
    #[track_caller]
    pub fn await_bound(&self, name: &str) -> String {
        self.eventually(&format!("{name} is bound"), || self.find(name)?.node().map(String::from))
    }

    #[track_caller]
    pub fn await_pod(&self, name: &str, what: &str, holds: impl Fn(&Pod) -> bool) -> Pod {
        self.eventually(&format!("{name} {what}"), || self.find(name).filter(&holds))
    }

    #[track_caller]
    pub fn await_gone(&self, name: &str) {
        self.eventually(&format!("{name} is gone"), || self.find(name).is_none());
    }

    /// Waits until exactly `count` of an app's own pods hold room.
    #[track_caller]
    pub fn await_running(&self, app: &str, count: usize) {
        self.eventually(&format!("{count} pods of {app} run"), || {
            self.pods(|pod| pod.is_work_of(app) && pod.holds_room()).len() == count
        });
    }

    #[track_caller]
    pub fn await_leader(&self, identity: &str) {
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", self.namespace);
        self.eventually(&format!("{identity} leads"), || {
            self.api.list(&path).iter().any(|lease| lease["spec"]["holderIdentity"] == identity)
        });
    }

    /// The first Event about the object called `name` whose reason or message holds `text`.
    #[track_caller]
    pub fn await_event(&self, name: &str, text: &str) -> Value {
        let path = format!("/api/v1/events?fieldSelector=involvedObject.name={name}");
        self.eventually(&format!("an Event on {name} says {text:?}"), || {
            let says = |event: &Value| format!("{} {}", event["reason"], event["message"]);
            self.api.list(&path).into_iter().find(|event| says(event).contains(text))
        })
    }
}

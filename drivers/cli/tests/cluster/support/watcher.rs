//! Follows every change to every pod, and checks each binding against its node's capacity.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use super::api::{Api, version_of};
use super::objects::{Pod, thousandths};

const PODS: &str = "/api/v1/pods";

#[derive(Default)]
pub struct Seen {
    pub pods: BTreeMap<String, Pod>,
    /// In the order in which the API server stored them.
    pub history: Vec<Change>,
    pub overcommits: Vec<String>,
    pub version: u64,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub pod: Pod,
    /// The pod had no node before this change, and has one now.
    pub bound: bool,
    pub gone: bool,
}

#[derive(Clone, Default)]
pub struct Watcher(Arc<Mutex<Seen>>);

impl Watcher {
    /// Its thread ends soon after the last clone is dropped and the API server is gone.
    pub fn start(api: Api) -> Self {
        let watcher = Self::default();
        let seen = Arc::downgrade(&watcher.0);
        thread::spawn(move || {
            while follow(&api, &seen).is_some() {
                thread::sleep(Duration::from_millis(50));
            }
        });
        watcher
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Watches from the last change seen. Only if the API server has forgotten that does it list.
fn follow(api: &Api, seen: &Weak<Mutex<Seen>>) -> Option<()> {
    let watcher = Watcher(seen.upgrade()?);
    let since = watcher.seen().version;
    if since == 0 {
        watcher.seen().relist(api);
        return Some(());
    }
    for mut event in api.watch(PODS, since) {
        let pod = Pod(event["object"].take());
        match event["type"].as_str() {
            Some("ADDED" | "MODIFIED" | "DELETED") => {
                let mut seen = watcher.seen();
                seen.version = version_of(&pod.0);
                seen.apply(api, pod, event["type"] == "DELETED");
            }
            _ if pod.0["code"] == 410 => watcher.seen().relist(api),
            _ => break,
        }
    }
    Some(())
}

impl Seen {
    /// What the pods on a node request of one resource, in thousandths.
    pub fn used(&self, node: &str, resource: &str) -> i128 {
        let there = self.pods.values().filter(|pod| pod.holds_room() && pod.node() == Some(node));
        there.filter_map(|pod| pod.requests().remove(resource)).sum()
    }

    fn relist(&mut self, api: &Api) {
        let Ok(list) = api.call("GET", PODS, None) else { return };
        let mut listed = Vec::from_iter(list["items"].as_array().unwrap().iter().cloned().map(Pod));
        let is_listed = |old: &Pod| {
            listed.iter().any(|pod| pod.text("/metadata/uid") == old.text("/metadata/uid"))
        };
        let gone = Vec::from_iter(self.pods.values().filter(|pod| !is_listed(pod)).cloned());
        gone.into_iter().for_each(|pod| self.apply(api, pod, true));
        // The order of the missed changes is lost, so room is freed before it is taken.
        listed.sort_by_key(Pod::holds_room);
        listed.into_iter().for_each(|pod| self.apply(api, pod, false));
        self.version = version_of(&list);
    }

    fn apply(&mut self, api: &Api, pod: Pod, gone: bool) {
        let before = match gone {
            true => self.pods.remove(&pod.name()),
            false => self.pods.insert(pod.name(), pod.clone()),
        };
        let bound = pod.node().is_some() && before.as_ref().is_none_or(|it| it.node().is_none());
        // A pod that a test creates on a node is a fact, and may overfill it.
        let scheduled = pod.is_placeholder() || pod.condition("PodScheduled").is_some();
        if bound && scheduled && pod.holds_room() {
            self.check(api, &pod);
        }
        self.history.push(Change { pod, bound, gone });
    }

    fn check(&mut self, api: &Api, pod: &Pod) {
        let name = pod.node().unwrap();
        let Ok(node) = api.call("GET", &format!("/api/v1/nodes/{name}"), None) else { return };
        for (resource, _) in pod.requests().into_iter().filter(|(_, amount)| *amount > 0) {
            let used = self.used(name, &resource);
            let capacity = thousandths(&node["status"]["allocatable"][&resource]);
            if used > capacity {
                let pod = pod.name();
                let excess = format!("{pod} takes {name} to {used}m of {capacity}m {resource}");
                self.overcommits.push(excess);
            }
        }
    }
}

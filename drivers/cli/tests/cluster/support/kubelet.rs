//! Plays every node's kubelet: starts bound pods, ends those that `sleep`, and finishes deletions.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::api::Api;
use super::objects::{Pod, pod_path};
use super::watcher::Watcher;

/// How long one second of a pod's `sleep N` takes.
const SECOND: Duration = Duration::from_millis(30);
const TICK: Duration = Duration::from_millis(25);

/// Works until it is dropped. To keep a deleted pod on its node, give the pod a finalizer.
pub struct Kubelet {
    _stop: Sender<()>,
}

#[derive(Default)]
struct Duties {
    started: HashMap<String, Instant>,
    ended: HashSet<String>,
    removed: HashSet<String>,
}

impl Kubelet {
    pub fn start(api: Api, watcher: Watcher) -> Self {
        let (stop, stopped) = mpsc::channel();
        thread::spawn(move || {
            let (mut duties, mut changes, mut pods) = (Duties::default(), 0, Vec::new());
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let seen = watcher.seen();
                if changes != seen.history.len() {
                    changes = seen.history.len();
                    pods = seen.pods.values().filter(|it| it.node().is_some()).cloned().collect();
                }
                drop(seen);
                pods.iter().for_each(|pod| duties.tend(&api, pod));
            }
        });
        Self { _stop: stop }
    }
}

impl Duties {
    /// A request that fails is made again at the next tick.
    fn tend(&mut self, api: &Api, pod: &Pod) {
        let (path, uid) = (pod_path(&pod.name()), pod.text("/metadata/uid"));
        let report = |phase: &str, ready: &str| {
            let mut conditions =
                pod.0["status"]["conditions"].as_array().cloned().unwrap_or_default();
            conditions.retain(|condition| condition["type"] != "Ready");
            conditions.push(json!({"type": "Ready", "status": ready}));
            // The version keeps this from undoing a change that the watcher has yet to see.
            let patch = json!({
                "metadata": {"resourceVersion": pod.text("/metadata/resourceVersion")},
                "status": {"phase": phase, "conditions": conditions},
            });
            api.call("PATCH", &format!("{path}/status"), Some(&patch)).is_ok()
        };
        if pod.is_terminating() {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
            if !self.removed.contains(uid) && api.call("DELETE", &path, Some(&options)).is_ok() {
                self.removed.insert(uid.into());
            }
        } else if let Some(start) = self.started.get(uid) {
            let is_due = run_time(pod).is_some_and(|time| start.elapsed() >= time);
            if is_due && !self.ended.contains(uid) && report("Succeeded", "False") {
                self.ended.insert(uid.into());
            }
        } else if !pod.has_ended() && report("Running", "True") {
            self.started.insert(uid.into(), Instant::now());
        }
    }
}

fn run_time(pod: &Pod) -> Option<Duration> {
    let seconds = pod.text("/spec/containers/0/command/1").parse().ok()?;
    (pod.text("/spec/containers/0/command/0") == "sleep").then(|| SECOND * seconds)
}

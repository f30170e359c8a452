//! Follows the watches, and says what arrives and how long it runs. It only ever appends, so a
//! recording that a crash cuts short is whole up to there.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use longshore_engine::Name;
use longshore_objects::ObjectKind;
use serde_json::{Value, json};

use super::excerpt;
use crate::options::Options;
use crate::settings::Configuration;
use crate::watched::{Change, Object, split_key};
use longshore_objects::PodHead;

/// One recording spans all engines of a process. Each lists the cluster again.
pub(crate) struct Recorder {
    options: Arc<Options>,
    keeps_gangs: bool,
    /// The end of the first lists. All that they held was there at time zero.
    started: Option<Instant>,
    /// Counts the engines, to tell what vanished between two.
    listing: u32,
    /// A hash of each as it was last written, and the listing that last had it.
    nodes: HashMap<Name, (u64, u32)>,
    pods: HashMap<Name, Recorded>,
    lines: Vec<Value>,
}

struct Recorded {
    uid: Name,
    bound_at: Option<Duration>,
    listing: u32,
}

impl Recorder {
    pub fn new(options: &Arc<Options>, configuration: &Configuration) -> Self {
        let mut lines = excerpt::opening(configuration);
        lines[0]["time"] = json!(Timestamp::now());
        Self {
            options: Arc::clone(options),
            keeps_gangs: !configuration.settings.disable_gangs,
            started: None,
            listing: 0,
            nodes: HashMap::default(),
            pods: HashMap::default(),
            lines,
        }
    }

    pub fn take_lines(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.lines)
    }

    pub fn lists_begin(&mut self) {
        self.listing += 1;
    }

    pub fn lists_end(&mut self) {
        self.started.get_or_insert_with(Instant::now);
        let pods = self.pods.iter().filter(|(_, pod)| pod.listing != self.listing);
        Vec::from_iter(pods.map(|(key, _)| key.clone())).iter().for_each(|key| self.end_pod(key));
        let nodes = self.nodes.iter().filter(|(_, (_, listing))| *listing != self.listing);
        let gone = Vec::from_iter(nodes.map(|(name, _)| Change::Removed(name.clone())));
        gone.iter().for_each(|change| self.node(change));
    }

    pub fn object(&mut self, kind: ObjectKind, change: &Change<Object>) {
        if let Change::Set(object) = change {
            self.lines.push(excerpt::object(kind, &object.json));
        }
    }

    pub fn node(&mut self, change: &Change<Object>) {
        let (action, body) = match change {
            Change::Removed(name) if self.nodes.remove(name).is_some() => {
                ("removeNode", json!(name))
            }
            Change::Removed(_) => return,
            Change::Set(Object { key, json, .. }) => {
                let node = excerpt::node(json, &self.options);
                let body = json!({
                    "name": key,
                    "capacity": node["status"]["allocatable"],
                    "labels": node["metadata"].get("labels").unwrap_or(&json!({})),
                    "taints": node["spec"]["taints"],
                    "schedulable": node["spec"]["unschedulable"] == false,
                });
                let hash = self.nodes.hasher().hash_one(&body);
                match self.nodes.insert(key.clone(), (hash, self.listing)) {
                    None => ("addNode", body),
                    Some((before, _)) if before != hash => ("updateNode", body),
                    Some(_) => return,
                }
            }
        };
        self.lines.push(json!({"steps": [{"at": seconds(self.now()), action: body}]}));
    }

    pub fn pod(&mut self, change: &Change<PodHead>) {
        let object = match change {
            Change::Set(object) if !object.phase.has_finished() => object,
            Change::Set(PodHead { key, .. }) | Change::Removed(key) => return self.end_pod(key),
        };
        if self.pods.get(&object.key).is_some_and(|known| known.uid != object.uid) {
            self.end_pod(&object.key);
        }
        let bound_at = object.node.as_ref().map(|_| self.now());
        if let Some(known) = self.pods.get_mut(&object.key) {
            (known.bound_at, known.listing) = (known.bound_at.or(bound_at), self.listing);
        } else if let Some(pod) = self.arrival(object) {
            self.lines.push(pod);
            let recorded = Recorded { uid: object.uid.clone(), bound_at, listing: self.listing };
            self.pods.insert(object.key.clone(), recorded);
        }
    }

    /// `None` while the pod neither holds room nor asks this scheduler for any.
    fn arrival(&self, object: &PodHead) -> Option<Value> {
        let is_ours = self.options.takes(&object.scheduler, split_key(&object.key).0);
        if !is_ours && object.node.is_none() {
            return None;
        }
        let mut pod = excerpt::pod(&object.json, is_ours, self.keeps_gangs);
        let is_gated = pod["spec"]["schedulingGates"].as_array().is_some_and(|all| !all.is_empty());
        let annotations = &mut pod["metadata"]["annotations"];
        annotations["longshore.io/submit-at"] = seconds(self.now());
        // A gang asks for its own placeholders, except for those that it starts with.
        let is_placeholder = annotations.get(longshore_objects::keys::PLACEHOLDER).is_some();
        let is_adopted = self.started.is_none() && object.node.is_some();
        (!is_gated && (!is_placeholder || is_adopted)).then_some(pod)
    }

    fn end_pod(&mut self, key: &Name) {
        let Some(Recorded { uid, bound_at, .. }) = self.pods.remove(key) else { return };
        let now = self.now();
        let mut end = json!({"apiVersion": excerpt::API_VERSION, "kind": "PodEnd", "uid": uid});
        end["at"] = seconds(now);
        if let Some(bound_at) = bound_at {
            end["ranFor"] = seconds(now - bound_at);
        }
        self.lines.push(end);
    }

    fn now(&self) -> Duration {
        self.started.map(|at| at.elapsed()).unwrap_or_default()
    }
}

fn seconds(span: Duration) -> Value {
    format!("{}.{:06}s", span.as_secs(), span.subsec_micros()).into()
}

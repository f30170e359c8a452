//! An API server in memory, with one scheduler. A seed makes it delay, reorder and fail its writes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use longshore_engine::{Engine, Event, Time};
use longshore_objects::{ObjectKind, PodHead};
use rand::prelude::*;
use serde_json::{Value, json};

use super::objects::Object as _;
use crate::core::{Core, Kept, Setup};
use crate::failure::Failure;
use crate::monitor::{Finding, Monitor, Observer};
use crate::options::Options;
use crate::watched::{Change, Input, Kind, Object, Progress, Watched, key_of, split_key};
use crate::writes::{Answer, Lane, PodStatus, Reply, Write};

const TICK: Duration = Duration::from_millis(100);

/// A kind, and a name.
type Key = (String, String);

pub struct Cluster {
    objects: BTreeMap<Key, Value>,
    core: Core,
    started: Instant,
    elapsed: Duration,
    version: u64,
    /// By kind, what each watch is yet to deliver.
    unseen: BTreeMap<String, VecDeque<Input>>,
    unsent: Vec<Write>,
    unanswered: Vec<(Write, Answer)>,
    pub chaos: Option<StdRng>,
    pub leads: bool,
    /// All that was carried out.
    pub writes: Vec<Write>,
}

struct Deaf;

impl Observer for Deaf {
    fn started(&self, _: &Arc<Engine>) {}
    fn stopped(&self) {}
    fn events(&self, _: Vec<Event>) {}
    fn round(&self, _: Duration, _: u64) {}
    fn finding(&self, _: &Finding) {}
    fn recorded(&self, _: &[Value]) {}
}

fn new_core(now: Instant, elapsed: Duration) -> Core {
    let options = Arc::new(Options { threads: Some(1), ..Options::default() });
    let setup = Setup {
        options,
        namespace: "ns".into(),
        monitor: Monitor::default(),
        observer: Arc::new(Deaf),
    };
    Core::new(setup, Kept::default(), now, Time::ZERO + elapsed).unwrap()
}

impl Cluster {
    pub fn with(objects: impl IntoIterator<Item = Value>) -> Self {
        let (started, elapsed) = (Instant::now(), Duration::ZERO);
        let (unseen, unsent, unanswered, writes) = Default::default();
        let core = new_core(started, elapsed);
        let mut cluster = Self {
            objects: BTreeMap::new(),
            core,
            started,
            elapsed,
            version: 0,
            unseen,
            unsent,
            unanswered,
            chaos: None,
            leads: true,
            writes,
        };
        cluster.put(json!({"kind": "Namespace", "metadata": {"name": "ns"}}));
        objects.into_iter().for_each(|object| cluster.put(object));
        cluster.restart();
        cluster.run(2);
        cluster
    }

    /// As after `kill -9`: what was not sent is lost, and a new process lists the cluster.
    pub fn restart(&mut self) {
        self.core = new_core(self.started + self.elapsed, self.elapsed);
        (self.unseen, self.unsent, self.unanswered) = Default::default();
        for stage in 0..3 {
            for ((kind, _), object) in &self.objects {
                let input = input(kind, object, true);
                let own = match &input {
                    Input::Objects(Kind::ConfigMap | Kind::Admission, _) => 0,
                    Input::Objects(..) => 1,
                    Input::Pods(_) => 2,
                };
                if own == stage {
                    self.core.take_in(input);
                }
            }
            self.core.step(Progress::default()).unwrap();
        }
    }

    /// Makes or replaces an object.
    pub fn put(&mut self, object: Value) {
        self.version += 1;
        let fresh = json!({"metadata": {"uid": format!("uid-{}", self.version), "creationTimestamp": self.timestamp()}});
        let key = (
            object["kind"].as_str().unwrap().to_owned(),
            object["metadata"]["name"].as_str().unwrap().to_owned(),
        );
        let object = fresh
            .with(object)
            .with(json!({"metadata": {"resourceVersion": self.version.to_string()}}));
        self.unseen.entry(key.0.clone()).or_default().push_back(input(&key.0, &object, true));
        self.objects.insert(key, object);
    }

    /// Puts it, and lets the scheduler react.
    pub fn add(&mut self, object: Value) {
        self.put(object);
        self.run(2);
    }

    pub fn patch(&mut self, kind: &str, name: &str, patch: Value) {
        self.put(self.get(kind, name).clone().with(patch));
    }

    pub fn remove(&mut self, kind: &str, name: &str) {
        if let Some(object) = self.objects.remove(&(kind.into(), name.into())) {
            self.unseen.entry(kind.into()).or_default().push_back(input(kind, &object, false));
        }
    }

    pub fn finish(&mut self, pod: &str) {
        let ended =
            json!([{"type": "Ready", "status": "False", "lastTransitionTime": self.timestamp()}]);
        self.patch("Pod", pod, json!({"status": {"phase": "Succeeded", "conditions": ended}}));
    }

    pub fn get(&self, kind: &str, name: &str) -> &Value {
        self.objects.get(&(kind.into(), name.into())).unwrap_or(&Value::Null)
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        self.objects
            .iter()
            .filter(|((own, _), _)| own == kind)
            .map(|(_, object)| object.clone())
            .collect()
    }

    pub fn node_of(&self, pod: &str) -> Option<&str> {
        self.get("Pod", pod)["spec"]["nodeName"].as_str()
    }

    /// The pods that hold room.
    pub fn running(&self) -> Vec<String> {
        let holds_room = |pod: &Value| {
            pod["spec"]["nodeName"].is_string() && pod["status"]["phase"] != "Succeeded"
        };
        self.all("Pod")
            .into_iter()
            .filter(holds_room)
            .map(|pod| pod["metadata"]["name"].as_str().unwrap().into())
            .collect()
    }

    #[track_caller]
    pub fn assert_waits(&self, pod: &str, cause: &str) {
        let status = &self.get("Pod", pod)["status"];
        let why = status["conditions"][0]["message"].as_str().unwrap_or_default();
        assert!(
            self.node_of(pod).is_none() && status["phase"] != "Failed" && why.contains(cause),
            "{pod} on {:?}: {status}",
            self.node_of(pod)
        );
    }

    /// The notes of the Events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        let note = |write: &Write| match write {
            Write::Event(notice) if notice.reason == reason => {
                Some(notice.body("")["note"].to_string())
            }
            _ => None,
        };
        self.writes.iter().filter_map(note).collect()
    }

    pub fn monitor(&self) -> &Monitor {
        &self.core.setup.monitor
    }

    pub fn run(&mut self, seconds: u32) {
        (0..10 * seconds).for_each(|_| self.tick());
    }

    pub fn tick(&mut self) {
        self.elapsed += TICK;
        self.core.advance(self.started + self.elapsed, self.leads);
        for (write, answer) in std::mem::take(&mut self.unanswered) {
            match self.happens(0.3) {
                true => self.unanswered.push((write, answer)),
                false => self.core.conclude(write, answer),
            }
        }
        for kind in Vec::from_iter(self.unseen.keys().cloned()) {
            while !self.happens(0.2)
                && let Some(input) = self.unseen.get_mut(&kind).unwrap().pop_front()
            {
                self.core.take_in(input);
            }
        }
        self.core.step(Progress { lag: None, has_pods: true }).unwrap();
        assert!(self.core.kept.brakes.is_clear(), "{:?}", self.monitor().status());
        for lane in Lane::ALL {
            self.unsent.extend(std::iter::from_fn(|| self.core.next_write(lane)));
        }
        for write in std::mem::take(&mut self.unsent) {
            if self.happens(0.3) {
                self.unsent.push(write);
            } else {
                let fails = !matches!(write, Write::DeletePlaceholder(_) | Write::ListFinished(_))
                    && self.happens(0.1);
                let answer = if fails { Err(refusal(500)) } else { self.carry_out(&write) };
                self.unanswered.push((write, answer));
            }
        }
    }

    pub fn happens(&mut self, chance: f64) -> bool {
        self.chaos.as_mut().is_some_and(|rng| rng.random_bool(chance))
    }

    fn timestamp(&self) -> String {
        (jiff::Timestamp::UNIX_EPOCH + self.elapsed).to_string()
    }

    fn carry_out(&mut self, write: &Write) -> Answer {
        fn name(key: &str) -> &str {
            split_key(key).1
        }
        match write {
            Write::Bind { pod, node, .. } => {
                if self.get("Pod", name(&pod.key))["metadata"]["uid"] != *pod.uid
                    || self.node_of(name(&pod.key)).is_some()
                {
                    return Ok(Reply::Overtaken);
                }
                let status =
                    json!({"phase": "Running", "conditions": null, "nominatedNodeName": null});
                self.patch(
                    "Pod",
                    name(&pod.key),
                    json!({"spec": {"nodeName": node}, "status": status}),
                );
            }
            Write::Prepare { path, patch, .. } => {
                let (rest, name) = path.rsplit_once('/').unwrap();
                let kind = ObjectKind::ALL
                    .into_iter()
                    .find(|kind| rest.ends_with(&format!("/{}", kind.plural())))
                    .unwrap();
                self.patch_at(
                    kind.name(),
                    name,
                    &patch["metadata"]["resourceVersion"],
                    patch.clone(),
                )?;
            }
            Write::Claim { key, patch, .. } => self.patch_at(
                "ResourceClaim",
                name(key),
                &patch["metadata"]["resourceVersion"],
                patch.clone(),
            )?,
            Write::CreatePlaceholder { key, pod, .. } => {
                self.put(
                    Value::clone(pod)
                        .with(json!({"metadata": {"name": name(key), "namespace": "ns"}})),
                );
            }
            Write::DeletePlaceholder(pod) => self.remove("Pod", name(&pod.key)),
            Write::Evict(eviction) if !self.get("Pod", name(&eviction.pod.key)).is_null() => {
                self.patch(
                    "Pod",
                    name(&eviction.pod.key),
                    json!({"metadata": {"deletionTimestamp": self.timestamp()}}),
                );
            }
            Write::Status { pod, version, status } => {
                let (PodStatus::Failed(why) | PodStatus::Waiting { why, .. }) = status;
                let conditions = json!([{"type": "PodScheduled", "status": "False", "reason": why.reason, "message": why.message}]);
                let status = match status {
                    PodStatus::Failed(_) => json!({"phase": "Failed", "conditions": conditions}),
                    PodStatus::Waiting { nominated, .. } => {
                        json!({"nominatedNodeName": nominated, "conditions": conditions})
                    }
                };
                self.patch_at("Pod", name(&pod.key), &json!(version), json!({"status": status}))?;
            }
            Write::Store { key, data } => {
                self.put(json!({"kind": "ConfigMap", "metadata": {"name": name(key), "namespace": "ns"}, "data": data}));
            }
            Write::ListFinished(_) => {
                let finished =
                    self.all("Pod").into_iter().filter(|pod| pod["status"]["phase"] == "Succeeded");
                return Ok(Reply::Pods(
                    finished.map(|pod| PodHead::decode(&pod.to_string()).unwrap()).collect(),
                ));
            }
            Write::Evict(_) | Write::Vet(_) | Write::Event(_) | Write::Phase { .. } => {}
        }
        self.writes.push(write.clone());
        Ok(Reply::Done)
    }

    fn patch_at(
        &mut self,
        kind: &str,
        name: &str,
        version: &Value,
        patch: Value,
    ) -> Result<(), Failure> {
        let is_current = self.get(kind, name)["metadata"]["resourceVersion"] == *version;
        is_current.then(|| self.patch(kind, name, patch)).ok_or_else(|| refusal(409))
    }
}

fn refusal(code: u16) -> Failure {
    Failure::refused(code, b"planted", Duration::ZERO)
}

fn input(kind: &str, object: &Value, exists: bool) -> Input {
    fn changes<T: Watched>(object: &Value, exists: bool) -> Vec<Change<T>> {
        let [namespace, name] =
            ["namespace", "name"].map(|key| object["metadata"][key].as_str().unwrap_or_default());
        vec![if exists {
            Change::Set(T::decode(&object.to_string()).unwrap())
        } else {
            Change::Removed(key_of(namespace, name))
        }]
    }
    let kind = match kind {
        "Pod" => return Input::Pods(changes(object, exists)),
        "Node" => Kind::Node,
        "ConfigMap" => Kind::ConfigMap,
        "MutatingAdmissionPolicyBinding" => Kind::Admission,
        _ => Kind::Context(ObjectKind::ALL.into_iter().find(|it| it.name() == kind).unwrap()),
    };
    Input::Objects(kind, changes::<Object>(object, exists))
}

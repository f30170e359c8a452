//! A cluster for each test, with the checks that hold in all of them.

mod api;
mod checks;
mod kubelet;
mod looking;
mod objects;
mod page;
mod plane;
mod proxy;
mod scheduler;
mod wait;
mod watcher;
mod workloads;

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

pub use self::api::*;
use self::kubelet::Kubelet;
pub use self::objects::*;
pub use self::page::Page;
pub use self::plane::*;
pub use self::proxy::*;
pub use self::scheduler::*;
use self::wait::{Outcome, PAUSE, poll};
pub use self::watcher::Change;
use self::watcher::Watcher;
pub use self::workloads::*;

/// A control plane with played kubelets. When it is dropped it checks that no node was ever
/// overcommitted and that RBAC refused the scheduler nothing; after a failure it prints the logs.
pub struct Cluster {
    pub api: Api,
    /// Of the scheduler's account, Lease and ConfigMaps.
    pub namespace: &'static str,
    account: &'static str,
    watcher: Watcher,
    schedulers: Mutex<Vec<Arc<Scheduler>>>,
    _kubelet: Kubelet,
    plane: ControlPlane,
}

/// Setting up.
impl Cluster {
    /// A cluster with the base manifests, and neither nodes nor a scheduler.
    pub fn start() -> Self {
        Self::with("base")
    }

    /// The same, with another directory of `drivers/kube/deploy`.
    pub fn with(manifests: &str) -> Self {
        let mut cluster = Self::bare("");
        if manifests != "base" {
            cluster.namespace = "yunikorn";
            cluster.create_namespace("yunikorn");
        }
        if manifests == "shadow" {
            cluster.account = "longshore-shadow";
        }
        cluster.install(manifests);
        cluster
    }

    /// One node, filled by the pods `batch-N` of a queue that has no guarantee.
    pub fn full_of_batch_work(cpus: u32) -> Self {
        let cluster = Self::start();
        cluster.create_nodes(1, cpus);
        cluster.configure(queues(json!([{"name": "batch"}, guaranteed("prod", cpus)])));
        for name in (0..cpus).map(|index| format!("batch-{index}")) {
            let pod = Pod::new(&name, "1").app("batch").queue("root.batch");
            cluster.create(pod.label("pod", &name).on("n0"));
        }
        cluster
    }

    /// A cluster without manifests, whose API server has more flags.
    pub fn bare(flags: &str) -> Self {
        let plane = ControlPlane::start(|plane| {
            let flags = format!("{} {flags}", checks::audit_flags(plane));
            // With fewer collections, Go programs start on much less CPU time.
            vec![("APISERVER_FLAGS", flags), ("GOGC", "400".into())]
        });
        let api = plane.admin();
        let watcher = Watcher::start(api.clone());
        let _kubelet = Kubelet::start(api.clone(), watcher.clone());
        let (namespace, account, schedulers) = ("longshore", "longshore", Mutex::default());
        Self { api, namespace, account, watcher, schedulers, _kubelet, plane }
    }

    /// Starts `longshore serve` under the account that the manifests made. It does not wait.
    pub fn serve(&self, flags: &str) -> Arc<Scheduler> {
        self.serve_through(&self.server(), flags)
    }

    pub fn proxy(&self) -> Proxy {
        Proxy::start(self.api.clone())
    }

    pub fn serve_through(&self, server: &str, flags: &str) -> Arc<Scheduler> {
        let flags = format!("--namespace {} {flags}", self.namespace);
        self.serve_as(server, self.account, &Vec::from_iter(flags.split_whitespace()))
    }

    pub fn serve_as(&self, server: &str, account: &str, flags: &[&str]) -> Arc<Scheduler> {
        let name = format!("longshore-{}", self.schedulers().len());
        let kubeconfig = self.kubeconfig(&name, server, self.namespace, account);
        let flags = [&["--kubeconfig", &kubeconfig], flags].concat();
        let scheduler = Arc::new(Scheduler::spawn(&self.plane, name, &flags));
        self.schedulers.lock().unwrap().push(scheduler.clone());
        scheduler
    }

    fn schedulers(&self) -> Vec<Arc<Scheduler>> {
        self.schedulers.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Acting. A change to a pod returns once the watcher has seen it.
impl Cluster {
    #[track_caller]
    pub fn create(&self, object: impl Into<Value>) -> Value {
        let object = object.into();
        self.caught_up(self.api.post(&collection_of(&object), &object))
    }

    #[track_caller]
    pub fn create_all(&self, pods: impl IntoIterator<Item = Pod>) {
        pods.into_iter().for_each(|pod| drop(self.create(pod)));
    }

    /// Creates pods, and waits until each is bound.
    #[track_caller]
    pub fn run_all(&self, pods: impl IntoIterator<Item = Pod>) {
        for name in Vec::from_iter(pods.into_iter().map(|pod| Pod(self.create(pod)).name())) {
            self.await_bound(&name);
        }
    }

    /// Makes the nodes `n0`, `n1` and so on.
    pub fn create_nodes(&self, count: usize, cpus: u32) {
        (0..count).for_each(|i| drop(self.create(Node::new(&format!("n{i}"), cpus))));
    }

    pub fn create_namespace(&self, name: &str) {
        self.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        let account = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
        self.eventually("pods are admitted", || self.api.call("GET", &account, None).is_ok());
    }

    /// Merges keys into `yunikorn-configs`. A null removes one.
    pub fn configure(&self, data: Value) {
        let metadata = json!({"name": "yunikorn-configs", "namespace": self.namespace});
        let map =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        if self.api.call("PATCH", &path_of(&map), Some(&map)).is_err() {
            self.create(map);
        }
    }

    /// Lets a pod succeed.
    #[track_caller]
    pub fn complete(&self, pod: &str) {
        let status = json!({"status": {"phase": "Succeeded"}});
        self.caught_up(self.api.patch(&format!("{}/status", pod_path(pod)), &status));
    }

    /// Lets the running pods of an app succeed.
    #[track_caller]
    pub fn complete_all(&self, app: &str) {
        for pod in self.pods(|pod| pod.is_work_of(app) && pod.holds_room()) {
            self.complete(&pod.name());
        }
    }

    /// Deletes a pod, and waits until it is gone.
    #[track_caller]
    pub fn remove(&self, pod: &str) {
        self.api.delete(&pod_path(pod));
        self.await_gone(pod);
    }

    #[track_caller]
    fn caught_up(&self, object: Value) -> Value {
        if object["kind"] == "Pod" {
            let deadline = Instant::now() + PAUSE;
            let is_seen = || self.watcher.seen().version >= version_of(&object);
            // It mostly takes far less than one pause of `eventually`.
            while !is_seen() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(1));
            }
            self.eventually("the watcher catches up", is_seen);
        }
        object
    }
}

impl Deref for Cluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

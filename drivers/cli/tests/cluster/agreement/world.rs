//! A random cluster: nodes, the pods that are on them, and the objects that the probes refer to.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::filters::{self, FILTERS, Filter};
use super::storage;
use crate::support::*;

pub const NAMESPACES: [&str; 3] = ["red", "green", "blue"];
pub const APPS: [&str; 3] = ["web", "db", "cache"];
pub const ZONES: [&str; 3] = ["a", "b", "c"];
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const OLD_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const EFFECTS: [&str; 3] = ["NoSchedule", "NoExecute", "PreferNoSchedule"];
pub const GPU: &str = "example.com/gpu";
/// Keeps a deleted object in the cluster.
pub const FINALIZER: &str = "example.com/keep";

pub struct World {
    pub nodes: Vec<String>,

    /// All but pods and claims.
    pub objects: Vec<Value>,
    pub claims: Vec<Value>,
    pub residents: Vec<Pod>,
    random: StdRng,
    seed: u64,
    names: u32,
}

pub struct Probe {
    pod: Pod,
    pub filters: Vec<&'static Filter>,
}

/// Chance.
impl World {
    pub fn percent(&mut self, chance: u32) -> bool {
        self.random.random_ratio(chance, 100)
    }

    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    /// One or two.
    pub fn some_of<T: Clone>(&mut self, choices: &[T]) -> Vec<T> {
        let count = self.random.random_range(1..=2);
        choices.choose_multiple(&mut self.random, count).cloned().collect()
    }

    /// One or two.
    pub fn some(&mut self, mut make: impl FnMut(&mut Self) -> Value) -> Value {
        (0..self.one_of(&[1, 1, 2])).map(|_| make(self)).collect()
    }

    pub fn node(&mut self) -> String {
        self.nodes.choose(&mut self.random).unwrap().clone()
    }

    /// One that no other object has, whatever its seed.
    pub fn name(&mut self, what: &str) -> String {
        self.names += 1;
        format!("s{}-{what}{}", self.seed, self.names)
    }
}

impl World {
    /// Each filter gets two probes: one that tries it alone, and one that adds others.
    pub fn generate(seed: u64) -> (Self, Vec<Probe>) {
        let (nodes, objects, claims, residents) = Default::default();
        let random = StdRng::seed_from_u64(seed);
        let mut world = Self { nodes, objects, claims, residents, random, seed, names: 0 };
        (0..world.one_of(&[5, 6, 7, 8])).for_each(|_| world.add_node());
        (0..world.one_of(&[8, 12, 18])).for_each(|_| world.add_resident());
        let mut probes = Vec::new();
        for filter in &FILTERS {
            let mut mixed =
                world.some_of(&Vec::from_iter(FILTERS.iter().filter(|it| it.name != filter.name)));
            mixed.push(filter);
            probes.extend([world.probe(vec![filter]), world.probe(mixed)]);
        }
        (world, probes)
    }

    fn add_node(&mut self) {
        let name = self.name("node");
        let room = json!({"pods": self.one_of(&["2", "110", "110", "110", "110", "110"]), GPU: self.one_of(&["0", "2"])});
        let mut node = Node::new(&name, self.one_of(&[4, 8]))
            .with(json!({"status": {"allocatable": room, "capacity": room}}));
        let labels = [
            (ZONE, ZONES, 80),
            (OLD_ZONE, ZONES, 20),
            ("rack", ["1", "2", "30"], 75),
            ("disk", ["ssd", "hdd", ""], 60),
        ];
        for (key, values, chance) in labels {
            if self.percent(chance) {
                node = node.label(key, self.one_of(&values));
            }
        }
        if self.percent(25) {
            let taint = |key| json!({"key": key, "value": self.one_of(&["x", ""]), "effect": self.one_of(&EFFECTS)});
            let taints = ["dedicated", "spot"].map(taint);
            node = node.with(json!({"spec": {"taints": self.some_of(&taints)}}));
        }
        if self.percent(10) {
            node = node.with(json!({"spec": {"unschedulable": true}}));
        }
        self.objects.push(node.0);
        storage::limit_volumes(self, &name);
        self.nodes.push(name);
    }

    fn pod(&mut self, what: &str, cpu: &str) -> Pod {
        let name = format!("{}/{}", self.one_of(&NAMESPACES), self.name(what));
        let pod = Pod::new(&name, cpu).label("app", self.one_of(&APPS));
        if self.percent(70) { pod.label("rev", self.one_of(&["1", "2"])) } else { pod }
    }

    fn add_resident(&mut self) {
        let cpu = self.one_of(&["250m", "500m", "1"]);
        let scheduler = self.one_of(&["longshore", "default-scheduler"]);
        let mut pod = self.pod("resident", cpu).scheduler(scheduler).on(&self.node());
        let habits: [(u32, filters::Change); 5] = [
            (40, filters::host_ports),
            (12, filters::anti_affinity),
            (10, filters::affinity),
            (30, storage::inline_disk),
            (40, storage::held_claim),
        ];
        for (chance, change) in habits {
            if self.percent(chance) {
                pod = change(self, pod);
            }
        }
        if self.percent(15) {
            pod = pod.with(json!({"metadata": {"finalizers": [FINALIZER]}}));
        } else if self.percent(10) {
            pod = pod.with(json!({"status": {"phase": "Succeeded"}}));
        }
        self.residents.push(pod);
    }

    fn probe(&mut self, filters: Vec<&'static Filter>) -> Probe {
        let pod = self.pod("probe", "100m");
        Probe { pod: filters.iter().fold(pod, |pod, filter| (filter.change)(self, pod)), filters }
    }

    /// Returns once the cluster's controllers have nothing more to do.
    pub fn create(&self, cluster: &Cluster) {
        self.objects.iter().for_each(|object| drop(cluster.create(object.clone())));
        storage::create_claims(cluster, &self.claims);
        for pod in &self.residents {
            cluster.create(pod.clone());
            if pod.has_succeeded() {
                cluster.complete(&pod.name());
            } else if pod.0["metadata"]["finalizers"].is_array() {
                cluster.api.delete(&pod_path(&pod.name()));
            }
        }
    }
}

impl Probe {
    /// Makes it for one scheduler, under a name of its own.
    pub fn create(&self, cluster: &Cluster, scheduler: &str) -> Pod {
        let name = format!("{}-{scheduler}", self.pod.text("/metadata/name"));
        let pod = self.pod.clone().scheduler(scheduler).with(json!({"metadata": {"name": name}}));
        let pod = Pod(cluster.create(pod));
        storage::create_ephemeral_claims(cluster, &pod);
        pod
    }
}

pub fn create_namespaces(cluster: &Cluster) {
    for (name, team) in NAMESPACES.into_iter().zip(["x", "x", "y"]) {
        cluster.create_namespace(name);
        let labels = json!({"metadata": {"labels": {"team": team}}});
        cluster.api.patch(&format!("/api/v1/namespaces/{name}"), &labels);
    }
}

pub fn delete_pods(cluster: &Cluster, fields: &str) {
    for namespace in NAMESPACES {
        let query = format!("gracePeriodSeconds=0&fieldSelector={}", fields.replace('=', "%3D"));
        cluster.api.delete(&format!("/api/v1/namespaces/{namespace}/pods?{query}"));
    }
}

/// Removes the nodes and the pods. What else is left has names that no other seed uses.
pub fn clear(cluster: &Cluster) {
    delete_pods(cluster, "");
    for pod in cluster.api.list("/api/v1/pods").into_iter().map(Pod) {
        cluster.api.patch(&pod_path(&pod.name()), &json!({"metadata": {"finalizers": null}}));
    }
    cluster.eventually("all pods are gone", || cluster.pods(|_| true).is_empty());
    cluster.api.delete("/api/v1/nodes");
}

//! A full cluster with a backlog, as a scenario. Each feature adds one difficulty.

use std::fmt::{self, Write};

use clap::ValueEnum;
use longshore_formats::Source;
use rand::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

/// Work arrives for this many seconds, at one and a half times what the cluster can run.
pub const SECONDS: u32 = 600;
const NODE_CORES: usize = 32;
const NODES_PER_POOL: usize = 8;

/// One difficulty. What it counts grows with the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// Two users for each node, each with a limit
    Users,
    /// A queue for every second node, each with a maximum
    Queues,
    /// Twenty levels of queues
    Depth,
    /// Three priorities, with preemption within each queue
    Priorities,
    /// No two apps ask for the same
    Unique,
    /// Each app selects a tainted pool of eight nodes
    Selectors,
    /// Every ask has an estimate
    Estimates,
    /// One app in five is a gang
    Gangs,
    /// One node in ten is replaced
    Churn,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no feature is hidden").get_name())
    }
}

struct Scenario<'a> {
    features: &'a [Feature],
    nodes: usize,
    random: StdRng,
    text: String,
}

/// The same arguments give the same scenario.
pub fn generate(features: &[Feature], nodes: usize, seed: u64) -> Source {
    let mut scenario =
        Scenario { features, nodes, random: StdRng::seed_from_u64(seed), text: String::new() };
    let leaves = scenario.queues();
    scenario.add_nodes();
    // An app has 5.5 asks of 3.75 cores, which run for a quarter of the time.
    let apps = 1.5 * (nodes * NODE_CORES) as f64 * 4.0 / (5.5 * 3.75);
    (0..apps as usize).for_each(|number| scenario.add_app(number, &leaves));
    Source::from_bytes("<generated>", scenario.text.into_bytes())
}

impl Scenario<'_> {
    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn step(&mut self, at: u32, action: &str, body: Value) {
        writeln!(self.text, "- {}", json!({"at": at, action: body}))
            .expect("a string takes any text");
    }

    /// Writes the queues, and returns the leaves.
    fn queues(&mut self) -> Vec<String> {
        let count = if self.has(Feature::Queues) { self.nodes / 2 } else { 10 };
        let (share, depth) =
            (self.nodes * NODE_CORES / count, if self.has(Feature::Depth) { 20 } else { 0 });
        let mut resources = json!({"guaranteed": {"vcore": share}});
        if self.has(Feature::Queues) {
            resources["max"] = json!({"vcore": 2 * share});
        }
        let queue = |number| {
            let leaf = json!({"name": format!("q{number}"), "resources": resources});
            (0..depth)
                .fold(leaf, |below, _| json!({"name": format!("q{number}"), "queues": [below]}))
        };
        let within = if self.has(Feature::Priorities) { "enabled" } else { "disabled" };
        let mut root = json!({"name": "root", "submitacl": "*", "queues": Vec::from_iter((0..count).map(queue))});
        root["properties"] = json!({"preemption.withinqueue": within});
        if self.has(Feature::Users) {
            root["limits"] =
                json!([{"users": ["*"], "maxresources": {"vcore": 80}, "maxapplications": 5}]);
        }
        self.text = format!("queues: {}\nsteps:\n", json!({"partitions": [{"queues": [root]}]}));
        (0..count)
            .map(|number| format!("root{}", format!(".q{number}").repeat(depth + 1)))
            .collect()
    }

    fn add_nodes(&mut self) {
        for number in 0..self.nodes {
            let (name, pool) = (format!("n{number}"), number / NODES_PER_POOL);
            let mut node =
                json!({"name": name, "capacity": {"cpu": NODE_CORES, "memory": "128Gi"}});
            if self.has(Feature::Selectors) {
                node["labels"] = json!({"pool": pool});
                node["taints"] = json!([format!("pool={pool}:NoSchedule")]);
            }
            self.step(0, "addNode", node.clone());
            if self.has(Feature::Churn) && number % 10 == 0 {
                let at = self.random.random_range(1..SECONDS);
                self.step(at, "removeNode", json!(name));
                self.step(at, "addNode", node);
            }
        }
    }

    fn add_app(&mut self, number: usize, leaves: &[String]) {
        let (random, has) = (&mut self.random, |feature| self.features.contains(&feature));
        let (id, at, count) =
            (format!("a{number}"), random.random_range(0..SECONDS), random.random_range(1..=10));
        // The first queues get most of the work, so the others have guarantees to claim.
        let queue = &leaves[(random.random::<f64>().powi(2) * leaves.len() as f64) as usize];
        let mut app = json!({"id": id, "queue": queue, "user": format!("u{}", random.random_range(0..2 * self.nodes))});
        let millicores = if has(Feature::Unique) {
            random.random_range(500..7000)
        } else {
            1000 << random.random_range(0..4)
        };
        let request =
            json!({"cpu": format!("{millicores}m"), "memory": format!("{}Mi", 3 * millicores)});
        let runs = random.random_range(30..SECONDS / 2 - 30);
        let mut ask = json!({"app": id, "name": "t", "count": count, "request": request, "runFor": runs, "resubmit": true, "stopsIn": 10});
        let mut group = json!({"name": "w", "minMember": count, "minResource": request});
        if has(Feature::Estimates) {
            ask["estimate"] = json!(runs + 30);
        }
        if has(Feature::Priorities) {
            ask["priority"] = json!(random.random_range(0..3));
        }
        if has(Feature::Selectors) {
            let pool = random.random_range(0..self.nodes / NODES_PER_POOL);
            for spec in [&mut ask, &mut group] {
                spec["nodeSelector"] = json!({"pool": pool});
                spec["tolerations"] = json!([{"key": "pool", "value": pool}]);
            }
        }
        if has(Feature::Gangs) && number.is_multiple_of(5) {
            app["gang"] = json!({"style": "hard", "timeout": "never", "groups": [group]});
            ask["taskGroup"] = json!("w");
        }
        self.step(at, "addApp", app);
        self.step(at, "addAsk", ask);
    }
}

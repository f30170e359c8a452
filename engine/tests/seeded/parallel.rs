//! The same burst on one thread and on many, large enough for workers to search side by side.

use std::collections::{BTreeMap, BTreeSet};

use longshore_engine::*;
use rand::prelude::*;

use crate::cluster::Cluster;
use crate::{draw, for_each_seed};

const NODES: usize = 600;
const NODE_CORES: i64 = 16;
const ASKS_PER_APP: usize = 100;
const ASK_CORES_MAX: i64 = 3;

struct Burst {
    config: Config,
    /// Each app's queue, and the size of all its asks.
    apps: Vec<(&'static str, Resources)>,
}

impl Burst {
    /// `load` is the demand as a part of the cluster.
    fn new(rng: &mut StdRng, load: f64) -> Self {
        let mut config = draw::queues(rng);
        config.preemption = false;
        config.root.children.iter_mut().for_each(enlarge);
        let (mut apps, mut demand) = (Vec::new(), 0);
        while (demand as f64) < load * NODES as f64 * NODE_CORES as f64 {
            let cores = rng.random_range(1..=ASK_CORES_MAX);
            apps.push((*draw::LEAVES.choose(rng).unwrap(), draw::amounts(cores, cores)));
            demand += cores * ASKS_PER_APP as i64;
        }
        Self { config, apps }
    }

    fn run(&self, threads: usize) -> Cluster {
        let mut cluster = Cluster::new(Engine::builder(self.config.clone()).threads(threads));
        for number in 0..NODES {
            let node = NodeSpec::new(format!("n{number}"), draw::amounts(NODE_CORES, NODE_CORES));
            cluster.engine.add_node(node).unwrap();
        }
        for (number, (queue, request)) in self.apps.iter().enumerate() {
            let app = AppSpec::new(format!("app{number}")).in_queue(*queue);
            let app = cluster.engine.add_app(app).unwrap();
            let ask = |number: usize| AskSpec::new(number.to_string(), request.clone());
            cluster.engine.add_asks(&app, &Vec::from_iter((0..ASKS_PER_APP).map(ask)));
        }
        cluster.settle();
        cluster
    }
}

fn enlarge(queue: &mut QueueConfig) {
    let enlarged =
        |quota: &Quota| quota.iter().map(|(name, amount)| (name, 300 * amount)).collect();
    (queue.max, queue.guaranteed) = (enlarged(&queue.max), enlarged(&queue.guaranteed));
    queue.children.iter_mut().for_each(enlarge);
}

#[test]
fn queues_get_the_same_shares_and_asks_keep_their_order() {
    for_each_seed("queues_get_the_same", 12, |rng| {
        let burst = Burst::new(rng, 1.5);
        let (one, many) = (burst.run(1), burst.run(*[2, 3, 8, 16].choose(rng).unwrap()));
        for queue in draw::LEAVES {
            let cores = |run: &Cluster| run.auditor.queue_allocated(queue, "cpu").unwrap() / 1000;
            let allowed = NODES as i64 * NODE_CORES / 100 + ASK_CORES_MAX;
            assert!(cores(&one).abs_diff(cores(&many)) <= allowed as u128, "{queue} differs");
        }
        let mut started = BTreeMap::<_, Vec<usize>>::new();
        for AskRef { app, ask } in many.running.keys() {
            started.entry(app).or_default().push(ask.parse().unwrap());
        }
        for (app, asks) in started {
            assert_eq!(asks.iter().max(), Some(&(asks.len() - 1)), "{app} skipped an ask");
        }
    });
}

#[test]
fn bin_packing_opens_hardly_more_nodes() {
    for_each_seed("bin_packing_opens", 12, |rng| {
        let mut burst = Burst::new(rng, 0.8);
        burst.config.node_policy = NodePolicy::BinPacking;
        let opened = |threads| {
            let run = burst.run(threads);
            BTreeSet::from_iter(run.running.values().map(|task| &task.node)).len()
        };
        let threads = *[2, 3, 8, 16].choose(rng).unwrap();
        let (one, many) = (opened(1), opened(threads));
        assert!(
            many <= one + one / 100 + threads,
            "{many} nodes on {threads} threads, against {one}"
        );
    });
}

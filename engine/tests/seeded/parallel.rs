//! The same burst on one thread and on many, large enough for workers to search side by side.

use std::collections::{BTreeMap, BTreeSet};

use longshore_engine::*;
use rand::prelude::*;

use crate::cluster::Cluster;
use crate::{draw, for_each_seed};

const ASKS_PER_APP: usize = 100;

/// So many nodes of so many cores, and the most cores that an ask takes.
#[derive(Clone, Copy)]
struct Sizes {
    nodes: i64,
    node_cores: i64,
    ask_cores: i64,
}

/// Less than 1% of a node can be stranded, so quota and total room decide who runs, and not which
/// gaps happen to be left.
const FINE: Sizes = Sizes { nodes: 256, node_cores: 128, ask_cores: 2 };
const COARSE: Sizes = Sizes { nodes: 600, node_cores: 16, ask_cores: 3 };

impl Sizes {
    fn cores(self) -> i64 {
        self.nodes * self.node_cores
    }
}

struct Burst {
    sizes: Sizes,
    config: Config,
    /// Each app's queue, and the size of all its asks.
    apps: Vec<(&'static str, Resources)>,
}

impl Burst {
    /// `load` is the demand as a part of the cluster.
    fn new(rng: &mut StdRng, sizes: Sizes, load: f64) -> Self {
        let mut config = draw::queues(rng);
        config.preemption = false;
        config.root.children.iter_mut().for_each(|queue| enlarge(queue, sizes.cores() / 32));
        let (mut apps, mut demand) = (Vec::new(), 0);
        while (demand as f64) < load * sizes.cores() as f64 {
            let cores = rng.random_range(1..=sizes.ask_cores);
            apps.push((*draw::LEAVES.choose(rng).unwrap(), draw::amounts(cores, cores)));
            demand += cores * ASKS_PER_APP as i64;
        }
        Self { sizes, config, apps }
    }

    fn run(&self, threads: usize) -> Cluster {
        let mut cluster = Cluster::new(Engine::builder(self.config.clone()).threads(threads));
        let Sizes { nodes, node_cores, .. } = self.sizes;
        for number in 0..nodes {
            let node = NodeSpec::new(format!("n{number}"), draw::amounts(node_cores, node_cores));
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

fn enlarge(queue: &mut QueueConfig, times: i64) {
    let enlarged =
        |quota: &Quota| quota.iter().map(|(name, amount)| (name, times * amount)).collect();
    (queue.max, queue.guaranteed) = (enlarged(&queue.max), enlarged(&queue.guaranteed));
    queue.children.iter_mut().for_each(|child| enlarge(child, times));
}

#[test]
fn queues_get_the_same_shares_and_asks_keep_their_order() {
    for_each_seed("queues_get_the_same", 8, |rng| {
        let burst = Burst::new(rng, FINE, 1.5);
        let (one, many) = (burst.run(1), burst.run(*[2, 3, 8].choose(rng).unwrap()));
        for queue in draw::LEAVES {
            let cores = |run: &Cluster| run.auditor.queue_allocated(queue, "cpu").unwrap() / 1000;
            let allowed = FINE.cores() / 100 + FINE.ask_cores;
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
        let mut burst = Burst::new(rng, COARSE, 0.8);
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

#[test]
fn gangs_that_are_searched_for_side_by_side_start_whole_and_in_order() {
    for_each_seed("gangs_that_are_searched", 4, |rng| {
        let sizes = Vec::from_iter((0..300).map(|_| rng.random_range(1..=40)));
        let started = |threads| {
            let mut cluster = Cluster::new(Engine::builder(Config::default()).threads(threads));
            for number in 0..300 {
                let node = NodeSpec::new(format!("n{number}"), draw::amounts(16, 16));
                cluster.engine.add_node(node).unwrap();
            }
            for (number, &size) in sizes.iter().enumerate() {
                let mut app = AppSpec::new(format!("app{number}"));
                app.gang =
                    Some(GangSpec::new(vec![TaskGroup::new("all", size, draw::amounts(1, 1))]));
                cluster.engine.add_app(app).unwrap();
            }
            cluster.settle();
            BTreeSet::from_iter(cluster.running.into_keys())
        };
        let one = started(1);
        assert!((4_760..=4_800).contains(&one.len()), "{} members", one.len());
        assert!(one == started(*[2, 3, 8].choose(rng).unwrap()));
    });
}

#[test]
fn workers_choose_the_victims_that_one_thread_would() {
    let evicted = |threads| {
        let queues = ["rich", "poor"].map(|name| {
            let mut queue = QueueConfig::new(name);
            queue.guaranteed = Quota::new().with(Resources::CPU, 400_000);
            queue
        });
        let mut cluster =
            Cluster::new(Engine::builder(Config::with_queues(queues.into())).threads(threads));
        let [rich, poor] = ["rich", "poor"]
            .map(|name| cluster.engine.add_app(AppSpec::new(name).in_queue(name)).unwrap());
        // With fewer nodes than a search compares, the order in which it meets them does not matter.
        for node in 0..30 {
            cluster
                .engine
                .add_node(NodeSpec::new(format!("n{node}"), draw::amounts(32, 32)))
                .unwrap();
            for number in 0..32 {
                let mut ask = AskSpec::new(format!("{node}-{number}"), draw::amounts(1, 1));
                (ask.bound_to, ask.priority) =
                    (Some(format!("n{node}").into()), -(node * number % 7));
                cluster.engine.add_ask(&rich, ask).unwrap();
            }
        }
        let asks = (0..100).map(|number| AskSpec::new(number.to_string(), draw::amounts(4, 4)));
        cluster.engine.add_asks(&poor, &Vec::from_iter(asks));
        cluster.engine.advance_to(Time::from_secs(60));
        let mut events = cluster.settle();
        events.retain(|event| matches!(event, EventKind::Preempting { .. }));
        events
    };
    let one = evicted(1);
    assert_eq!(one.len(), 400);
    assert!(one == evicted(4));
}

//! The order of asks and queues is total, and what cannot run does not hide what can.

use longshore_engine::{AskSpec, AskStatus, EventKind, Resources};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::cluster::{Cluster, bound_to, cores, gpus, permutations, queues};

/// YUNIKORN-3084: removal stops at the first of the tied asks, and leaves the wrong one in line.
#[test]
fn tied_asks_can_be_cancelled_in_any_order() {
    let names = ["a", "b", "c"];
    for order in permutations(&names) {
        for cancelled in (1..=names.len()).map(|count| &order[..count]) {
            let mut cluster = Cluster::new();
            let app = cluster.app("app");
            names.iter().for_each(|name| drop(cluster.ask(&app, name, cores(1))));
            for name in cancelled {
                cluster.settle();
                assert!(cluster.engine.remove_ask(&cluster.engine.ask("app", name).unwrap()));
            }
            cluster.node("n1", cores(4));
            cluster.settle();
            let kept: Vec<_> = names.into_iter().filter(|name| !cancelled.contains(name)).collect();
            assert_eq!(cluster.started(), kept, "after cancelling {cancelled:?}");
        }
    }
}

/// The guarantee of one of sixty queues, in gigabytes.
fn guarantee(queue: u32) -> u32 {
    queue % 3 * 10
}

/// The queues in the order that they are served. One seed shuffles the file and one the demand.
fn served(file_seed: u64, demand_seed: u64) -> Vec<u32> {
    let shuffled = |seed| {
        let mut queues: Vec<_> = (0..60).collect();
        queues.shuffle(&mut StdRng::seed_from_u64(seed));
        queues.into_iter()
    };
    let entry = |queue| match guarantee(queue) {
        0 => format!("{{name: q{queue}}}"),
        size => format!("{{name: q{queue}, resources: {{guaranteed: {{memory: {size}G}}}}}}"),
    };
    let children: Vec<_> = shuffled(file_seed).map(entry).collect();
    let mut cluster = Cluster::with(queues(&format!("[{}]", children.join(", "))));

    let memory = |size: i64| Resources::new().with(Resources::MEMORY, size * 1_000_000_000);
    for queue in shuffled(demand_seed).map(|queue| queue.to_string()) {
        let app = cluster.app_in(&format!("root.q{queue}"), &queue);
        cluster.asks(&app, 5, &AskSpec::new(queue, memory(5)));
    }
    cluster.node("n1", memory(1000));
    cluster.settle();
    let queue_of = |ask: &&str| ask.split_once('-').unwrap().0.parse().unwrap();
    cluster.started().iter().map(queue_of).collect()
}

/// YARN-11745: a queue without a guarantee ties with two that do not tie with each other, and the
/// sort throws an exception.
#[test]
fn queue_order_does_not_depend_on_the_order_of_demand() {
    let first = served(0, 0);
    assert_eq!(first.len(), 200);
    for seed in 1..20 {
        assert_eq!(served(0, seed), first, "seed {seed}");
    }
}

#[test]
fn place_in_the_file_only_breaks_exact_ties() {
    for seed in 0..20 {
        let mut turns = [0; 60];
        let rank = |queue: u32| {
            let (used, guarantee) = (turns[queue as usize] * 5, guarantee(queue));
            turns[queue as usize] += 1;
            (used >= guarantee, used * 1000 / if guarantee == 0 { 1000 } else { guarantee })
        };
        let ranks: Vec<_> = served(seed, seed).into_iter().map(rank).collect();
        assert!(ranks.len() == 200 && ranks.is_sorted(), "seed {seed}: {ranks:?}");
    }
}

/// Kueue 9694: each of the equal, hopeless asks is tried, and any change restarts the scan, so the
/// ask behind them is never reached.
#[test]
fn hopeless_backlog_does_not_hide_runnable_work() {
    let mut cluster = Cluster::new();
    let (resident, mut unrelated) = (cluster.app("resident"), Vec::new());
    for node in (0..1000).map(|number| format!("node-{number}")) {
        cluster.node(&node, cores(8).max(&gpus(1)));
        let running =
            |kind, request| bound_to(&node, AskSpec::new(format!("{kind}-{node}"), request));
        cluster.submit(&resident, running("gpu", gpus(1)));
        unrelated.push(cluster.submit(&resident, running("cpu", cores(1))));
    }
    cluster.settle();
    let backlog = cluster.app("backlog");
    cluster.asks(&backlog, 50_000, &AskSpec::new("gpu", cores(1).max(&gpus(1))));

    for (second, ending) in (1..).zip(unrelated.chunks(10)) {
        assert!(ending.iter().all(|task| cluster.engine.finish_ask(task)));
        let runnable = cluster.ask(&backlog, &format!("cpu-{second}"), cores(1));
        let round = cluster.engine.round();
        assert!(matches!(runnable.status(), AskStatus::Running(_)), "in second {second}");
        assert_eq!((round.placed, round.refused), (1, 0));
        cluster.approach(second);
    }
    let reserved = cluster.count(|kind| matches!(kind, EventKind::Reserved { .. }));
    assert!(reserved < 100, "{reserved} reservations were made for one shape");
}

//! The engine end to end, and its stages one by one, all through the public API.

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{
    BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group,
    criterion_main,
};
use longshore_bench::drive::{self, Harness, Plan, Setup, Trace};
use longshore_bench::measure::Measurement;
use longshore_bench::workload::{Kind, Scale, Size, Workload};
use longshore_engine::{AskHandle, Engine, Resources};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `cargo test --all-targets` runs each benchmark once, only to see that it works.
const SCALE: Scale = if cfg!(debug_assertions) { Scale::MIN } else { Scale::FULL };
const ONE: NonZeroUsize = NonZeroUsize::MIN;

fn end_to_end(criterion: &mut Criterion) {
    let setup = Setup::new(std::thread::available_parallelism().unwrap_or(ONE));
    let mut group = whole_runs(criterion, "end_to_end");
    for kind in [Kind::Uniform, Kind::Mixed] {
        let workload = kind.generate(SCALE);
        group.throughput(Throughput::Elements(workload.timed_asks() as u64));
        group.bench_function(kind.to_string(), |bencher| {
            let once = || audited(&workload, &drive::run(&workload, setup).unwrap());
            bencher.iter_custom(repeated(once));
        });
    }
}

/// Prepared proposals, one to a call.
fn commit(criterion: &mut Criterion) {
    let workload = Kind::Mixed.generate(SCALE);
    let mut group = whole_runs(criterion, "commit");
    group.throughput(Throughput::Elements(workload.timed_asks() as u64));
    for threads in [ONE, ONE.saturating_add(1)] {
        group.bench_function(BenchmarkId::new("threads", threads), |bencher| {
            let (plan, setup) = (Plan::learn(&workload, ONE).unwrap(), Setup::new(threads));
            let once = || audited(&workload, &plan.commit(&workload, setup).unwrap());
            bencher.iter_custom(repeated(once));
        });
    }
}

/// One proposal on a cluster that holds half of `mixed`, with nothing remembered from the last.
fn search(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("search");
    group.throughput(Throughput::Elements(1));
    for (policy, kind) in [("fair", Kind::Mixed), ("binpacking", Kind::Packed)] {
        let (harness, waiting) = half_placed(&kind.generate(SCALE));
        let snapshot = harness.call(Engine::snapshot);
        let mut asks = waiting.iter().cycle();
        group.bench_function(policy, |bencher| {
            bencher.iter(|| snapshot.propose(asks.next().unwrap()).expect("there is room"));
        });
    }
}

/// The public API has no call that only orders, so these are the two that come closest.
fn ordering(criterion: &mut Criterion) {
    let mixed = Kind::Mixed.generate(SCALE);
    let (Size { millicores, bytes, .. }, merged) = (mixed.node_size, 25);
    let node_size = Size { millicores: millicores * merged, bytes: bytes * merged, gpus: 0 };
    let workload = Workload { nodes: mixed.nodes / merged as usize, node_size, ..mixed };
    let submitted = || {
        let harness = harness(&workload);
        workload.apps.iter().for_each(|app| drop(harness.submit(app)));
        harness.consume();
        harness
    };
    let mut group = whole_runs(criterion, "ordering");
    group.throughput(Throughput::Elements(workload.timed_asks() as u64));
    // A snapshot files new asks in the order, and places none.
    group.bench_function("file", |bencher| {
        bencher.iter_custom(repeated(|| submitted().call(|engine| timed(|| engine.snapshot()))));
    });
    // On a few huge nodes the search is trivial, which leaves the order and the commits.
    group.bench_function("hand_out", |bencher| {
        bencher.iter_custom(repeated(|| {
            submitted().call(|engine| {
                engine.snapshot();
                timed(|| assert_eq!(engine.schedule().placed, workload.timed_asks() as u64))
            })
        }));
    });
}

/// A new snapshot after some nodes have changed, while a reader holds the one before.
fn publishing(criterion: &mut Criterion) {
    let workload = Kind::Mixed.generate(SCALE);
    let (harness, waiting) = half_placed(&workload);
    let mut group = criterion.benchmark_group("publishing");
    harness.call(|engine| {
        waiting.iter().for_each(|ask| assert!(engine.remove_ask(ask)));
        let node = |number| engine.node(&workload.node_spec(number).name).unwrap();
        let nodes: Vec<_> = (0..workload.nodes).map(node).collect();
        let (mut nodes, mut held) = (nodes.iter().cycle(), engine.snapshot());
        let task = Resources::new().with(Resources::CPU, 1000);
        for changed in [1, 100] {
            group.bench_function(BenchmarkId::new("nodes_changed", changed), |bencher| {
                bencher.iter_custom(repeated(|| {
                    for node in nodes.by_ref().take(changed) {
                        if !engine.remove_foreign(node, "task") {
                            engine.set_foreign(node, "task", task.clone()).unwrap();
                        }
                    }
                    engine.drain_events(drop);
                    timed(|| held = engine.snapshot())
                }));
            });
        }
    });
}

/// A group whose every iteration needs a new engine, and so takes long.
fn whole_runs<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(500));
    group
}

fn harness(workload: &Workload) -> Harness {
    Harness::new(workload, Setup { keep_events: false, ..Setup::new(ONE) }).unwrap()
}

/// An engine that has placed the first half of the apps, and the asks of the rest.
fn half_placed(workload: &Workload) -> (Harness, Vec<AskHandle>) {
    let harness = harness(workload);
    let (first, second) = workload.apps.split_at(workload.apps.len() / 2);
    first.iter().for_each(|app| drop(harness.submit(app)));
    harness.settle();
    let waiting = second.iter().flat_map(|app| harness.submit(app)).collect();
    (harness, waiting)
}

/// The time of a run that kept every promise and placed every ask.
fn audited(workload: &Workload, trace: &Trace) -> Duration {
    let run = Measurement::of(workload, trace).unwrap();
    assert_eq!(run.placed, run.asks, "the throughput would count asks that were not placed");
    trace.elapsed()
}

fn repeated(mut once: impl FnMut() -> Duration) -> impl FnMut(u64) -> Duration {
    move |iterations| (0..iterations).map(|_| once()).sum()
}

fn timed<R>(work: impl FnOnce() -> R) -> Duration {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed()
}

criterion_group!(benches, end_to_end, commit, search, ordering, publishing);
criterion_main!(benches);

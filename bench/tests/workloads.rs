//! The generators keep to their descriptions, and the engine runs what they make.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::ValueEnum;
use longshore_bench::drive::{self, Setup, Variant};
use longshore_bench::measure::{Latency, Measurement, Quality};
use longshore_bench::workload::{App, Kind, Scale, Size};

const GIB: i64 = 1 << 30;

fn asks(apps: &[App]) -> impl Iterator<Item = &Size> {
    apps.iter().flat_map(|app| &app.asks)
}

fn percent_of_cores(apps: &[App], nodes: usize) -> i64 {
    let millicores: i64 = asks(apps).map(|ask| ask.millicores).sum();
    (millicores as f64 / (nodes as f64 * 320.0)).round() as i64
}

fn size(cores: i64, gib: i64) -> Size {
    Size { millicores: cores * 1000, bytes: gib * GIB, gpus: 0 }
}

fn tiny_run(kind: Kind, threads: usize, variant: Variant) -> Measurement {
    let workload = kind.generate(Scale::MIN);
    let setup = Setup { variant, ..Setup::new(NonZeroUsize::new(threads).unwrap()) };
    let run = drive::run(&workload, setup).and_then(|trace| Measurement::of(&workload, &trace));
    let run = run.unwrap_or_else(|error| panic!("{kind} on {threads} threads: {error}"));
    assert_eq!(run.placed, run.asks, "{kind} on {threads} threads, {variant:?}");
    assert!(run.placed * 10 > workload.admitted_asks() * 9, "{kind} withdrew too many: {run:?}");
    run
}

#[test]
fn workloads_have_their_stated_sizes() {
    for (kind, nodes, apps, asks_each) in [
        (Kind::Uniform, 5_000, 100, 500),
        (Kind::Mixed, 5_000, 2_000, 25),
        (Kind::Packed, 5_000, 2_000, 25),
        (Kind::Gangs, 5_000, 500, 64),
        (Kind::Large, 100_000, 40_000, 25),
        (Kind::LargePacked, 100_000, 40_000, 25),
        (Kind::Unique, 100_000, 8_000, 25),
    ] {
        let workload = kind.generate(Scale::FULL);
        assert_eq!((workload.nodes, workload.apps.len()), (nodes, apps), "{kind}");
        assert!(workload.apps.iter().all(|app| app.asks.len() == asks_each), "{kind}");
        assert_eq!(workload.node_size, size(32, 128));
        assert_eq!(workload.binpacking, matches!(kind, Kind::Packed | Kind::LargePacked));
    }
}

#[test]
fn mixed_fills_85_percent_of_the_cores_with_200_shapes() {
    let mixed = Kind::Mixed.generate(Scale::FULL);
    assert_eq!(percent_of_cores(&mixed.apps, mixed.nodes), 85);
    assert_eq!(asks(&mixed.apps).collect::<HashSet<_>>().len(), 200);
    // Ask 1 has shape 119: 5.1 cores, with 3.5 GiB each.
    assert_eq!(mixed.apps[0].asks[1], Size { millicores: 5100, bytes: 1785 * GIB / 100, gpus: 0 });
}

#[test]
fn mixed_spreads_over_100_leaves_with_quotas() {
    let mixed = Kind::Mixed.generate(Scale::FULL);
    let (parent, leaf) = (&mixed.queues[9], &mixed.queues[9].children[9]);
    assert_eq!(parent.guaranteed, Some(size(8_000, 32_000)));
    assert_eq!(parent.max, Some(size(24_000, 96_000)));
    assert_eq!(leaf.guaranteed, Some(size(800, 3_200)));
    assert_eq!(leaf.max, Some(size(3_200, 12_800)));
    assert_eq!(mixed.apps.iter().map(|app| &app.queue).collect::<HashSet<_>>().len(), 100);
}

#[test]
fn unique_has_no_two_shapes_alike() {
    let unique = Kind::Unique.generate(Scale::FULL);
    assert_eq!(asks(&unique.apps).collect::<HashSet<_>>().len(), 200_000);
}

#[test]
fn backlog_fits_nowhere_and_leaves_the_probes_queue_idle() {
    let workload = Kind::Backlog.generate(Scale::FULL);
    assert!(asks(&workload.resident).map(|ask| ask.millicores).eq([31_000; 5_000]));
    assert!(asks(&workload.backlog).map(|ask| ask.millicores).eq(vec![4_000; 50_000]));
    let mut others = workload.resident.iter().chain(&workload.backlog);
    assert!(others.all(|app| app.queue != workload.apps[0].queue));
}

#[test]
fn churn_starts_90_percent_full() {
    let churn = Kind::Churn.generate(Scale::FULL);
    assert_eq!(percent_of_cores(&churn.resident, churn.nodes), 90);
}

#[test]
fn a_scale_out_of_range_is_refused() {
    for text in ["0", "-1", "101", "NaN", "big"] {
        assert_eq!(text.parse::<Scale>(), Err("must be a number from 0.01 to 100".into()));
    }
}

#[test]
fn every_workload_is_placed_with_a_clean_audit() {
    for &kind in Kind::value_variants() {
        for threads in [1, 2] {
            tiny_run(kind, threads, Variant::Shipped);
        }
    }
}

#[test]
fn every_variant_is_placed_with_a_clean_audit() {
    tiny_run(Kind::Churn, 2, Variant::GlobalMutex);
    tiny_run(Kind::Packed, 2, Variant::CommitOnly);
    tiny_run(Kind::Mixed, 2, Variant::SingleAsks);
    tiny_run(Kind::Backlog, 2, Variant::NoBacklog);
}

#[test]
fn quality_tells_spreading_from_packing() {
    let spread = Quality::of(&[size(16, 64); 2], size(32, 128));
    assert_eq!(spread, Quality { nodes_used: 2, load_deviation: 0.0, used_node_load: 0.5 });
    let packed = Quality::of(&[size(32, 128), size(0, 0)], size(32, 128));
    assert_eq!(packed, Quality { nodes_used: 1, load_deviation: 0.5, used_node_load: 1.0 });

    let nodes_used = |kind| tiny_run(kind, 1, Variant::Shipped).quality.nodes_used;
    assert!(nodes_used(Kind::Packed) < nodes_used(Kind::Mixed));
}

#[test]
fn percentiles_are_by_nearest_rank() {
    let latency = Latency::of((1..=200).rev().map(Duration::from_secs).collect());
    assert_eq!(latency, Some(Latency { p50: 100.0, p90: 180.0, p99: 198.0, max: 200.0 }));
    assert_eq!(Latency::of(Vec::new()), None);
}

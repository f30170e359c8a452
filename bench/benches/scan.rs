//! The engine's vector kernel against its portable path. The public API has no switch for that, so
//! the kernel's source is included.

#[allow(dead_code, reason = "the engine uses the rest")]
#[path = "../../engine/src/cluster/scan.rs"]
mod scan;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fearless_simd::Level;
use rand::prelude::*;
use scan::{Columns, LANES};

const BLOCKS: usize = 100_000_usize.div_ceil(LANES);

fn kernel(criterion: &mut Criterion) {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut blocks = vec![Columns::EMPTY; BLOCKS];
    for block in &mut blocks {
        (0..LANES).for_each(|row| block.set(row, rng.random()));
    }
    let mut group = criterion.benchmark_group("scan");
    group.throughput(Throughput::Elements((BLOCKS * LANES) as u64));
    for (name, level) in [("vector", Level::new()), ("portable", Level::fallback())] {
        group.bench_function(name, |bencher| {
            let fitting = |block: &Columns| block.covering_at(level, black_box(&[0.5; 4]));
            bencher.iter(|| blocks.iter().map(|block| fitting(block).count_ones()).sum::<u32>());
        });
    }
}

criterion_group!(benches, kernel);
criterion_main!(benches);

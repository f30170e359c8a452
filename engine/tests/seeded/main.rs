//! Seeded runs of the engine through its public API. One seed picks everything.
//!
//! `LONGSHORE_SEEDS=10000` runs more seeds, and `LONGSHORE_SEEDS=17..18` a range of them.
//! `LONGSHORE_TRACE=1` prints every event.

mod cluster;
mod draw;
mod faults;
mod parallel;
mod preemption;
mod rules;
mod topology;

use std::ops::Range;
use std::panic::{RefUnwindSafe, catch_unwind};

use rand::prelude::*;

const FAILURES_MAX: usize = 20;

/// Runs `test` once for each seed, and returns what each run returned.
fn for_each_seed<T>(
    name: &str,
    default: u64,
    test: impl Fn(&mut StdRng) -> T + RefUnwindSafe,
) -> Vec<T> {
    let (mut results, mut repeats) = (Vec::new(), Vec::new());
    for seed in chosen_seeds().unwrap_or(0..default) {
        match catch_unwind(|| test(&mut StdRng::seed_from_u64(seed))) {
            Ok(result) => results.push(result),
            Err(_) => repeats.push(format!(
                "LONGSHORE_SEEDS={seed}..{} LONGSHORE_TRACE=1 \
                 cargo test -p longshore-engine --test seeded {name}",
                seed + 1
            )),
        }
        if repeats.len() == FAILURES_MAX {
            break;
        }
    }
    assert!(repeats.is_empty(), "to repeat the failures:\n{}", repeats.join("\n"));
    results
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("LONGSHORE_SEEDS").ok()?;
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("LONGSHORE_SEEDS is a count or FIRST..END");
    Some(number(first)..number(end))
}

/// Fails if too few runs met a case that the test is about. A single run need meet none.
#[track_caller]
fn assert_common(case: &str, count: usize, runs: usize) {
    assert!(count >= runs / 50, "only {count} of {runs} runs had {case}");
}

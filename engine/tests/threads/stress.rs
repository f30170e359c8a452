//! Every kind of call at once, on 2 to 16 threads, with the auditor on the events.

use rand::prelude::*;

use crate::verdict::{self, Witness};
use crate::worker::Worker;
use crate::world::{Tally, World};

const THREADS: [usize; 5] = [2, 3, 4, 8, 16];
const NODES: [usize; 3] = [3, 12, 600];
/// A long run is many short ones, since some faults show only in the books at the end.
const OPERATIONS_PER_RUN_MAX: u64 = 200_000;

fn setting(name: &str, default: u64) -> u64 {
    let number = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} is not a number"));
    std::env::var(name).map_or(default, number)
}

fn add(total: &mut Tally, part: &Tally) {
    part.iter().for_each(|(case, count)| *total.entry(case).or_default() += count);
}

fn run(seed: u64, operations: u64) -> Tally {
    // The two lengths have no common factor, so consecutive seeds meet every pair.
    let (threads, nodes) = (THREADS[seed as usize % 5], NODES[seed as usize % 3]);
    println!("seed {seed}: {operations} operations on {threads} threads and {nodes} nodes");
    let rng = &mut StdRng::seed_from_u64(seed);
    let world = &World::new(rng, threads, nodes);
    let witness = Witness::new(&world.engine);
    let mut tally = Tally::new();
    std::thread::scope(|scope| {
        let share = operations.div_ceil(threads as u64);
        let seeds = rng.random_iter().take(threads);
        let workers: Vec<_> =
            seeds.map(|seed| scope.spawn(move || Worker::run(world, seed, share))).collect();
        workers.into_iter().for_each(|worker| add(&mut tally, &worker.join().unwrap()));
    });
    // The checks below look at this engine's own tasks alone.
    verdict::settle(world, rng);
    for node in verdict::live_nodes(world) {
        world.engine.remove_foreign(&node, "foreign");
    }
    verdict::settle(world, rng);
    verdict::assert_books_agree(world);
    verdict::assert_nothing_is_left(world, witness, rng);
    add(&mut tally, &world.audit.lock().unwrap().tally);
    tally
}

#[test]
fn racing_calls_break_no_promise_and_leave_empty_books() {
    let (operations, first) =
        (setting("LONGSHORE_OPERATIONS", 300_000), setting("LONGSHORE_SEED", 0));
    let pairs = (THREADS.len() * NODES.len()) as u64;
    let runs = operations.div_ceil(OPERATIONS_PER_RUN_MAX).max(pairs);
    let mut total = Tally::new();
    (first..first + runs).for_each(|seed| add(&mut total, &run(seed, operations.div_ceil(runs))));
    println!("{total:#?}");
    let cases = [
        "allocations",
        "placeholders",
        "swaps",
        "reservations",
        "preemptions",
        "confirmations",
        "gang timeouts",
        "outside commits",
        "outside refusals",
        "nodes removed",
        "apps removed",
    ];
    for case in cases {
        assert!(total.get(case).is_some_and(|count| *count > 0), "the run had no {case}");
    }
}

//! The engine under real threads.
//!
//! `LONGSHORE_OPERATIONS=100000000` sets the number of calls in the stress run, and
//! `LONGSHORE_SEED=7` its first seed. A seed fixes the cluster and each thread's dice, but not how
//! the threads interleave. `LONGSHORE_TRACE=1` prints every event.

mod backlog;
#[allow(dead_code, reason = "the seeded runs use the rest")]
#[path = "../seeded/draw.rs"]
mod draw;
mod stress;
mod table;
mod verdict;
mod worker;
mod world;

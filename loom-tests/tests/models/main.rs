//! Races of the engine's own source, explored by loom. The crate's README says what they cover.

mod harness;
mod setups;

mod batches;
mod commits;
mod frozen;
mod gangs;
mod gpus;
mod limits;
mod pairs;
mod pools;
mod proposals;
mod reservations;
mod rounds;
mod victims;

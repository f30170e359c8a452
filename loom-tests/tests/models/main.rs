//! Races of the engine's own source, explored by loom. The crate's README says what they cover.

mod harness;
mod scenes;

mod commits;
mod frozen;
mod gangs;
mod limits;
mod pairs;
mod reservations;
mod rounds;
mod victims;

//! Races of the engine's own source, explored by loom. The crate's README says what they cover.

#[expect(dead_code, reason = "the models of gangs, reservations and victims will use the rest")]
mod harness;
#[expect(dead_code, reason = "as above")]
mod scenes;

mod commits;

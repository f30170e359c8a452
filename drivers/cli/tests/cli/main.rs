//! Runs the binary as a user would.

mod audit;
mod check;
mod clock;
mod defrag;
mod docs;
mod expectations;
mod packing;
mod simulate;
mod support;

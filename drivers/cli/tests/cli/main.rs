//! Runs the binary as a user would.

mod audit;
mod check;
mod clock;
mod comparing;
mod consequences;
#[path = "../common/conventions.rs"]
mod conventions;
mod defrag;
mod devices;
mod docs;
#[path = "../common/dra.rs"]
mod dra;
mod expectations;
mod explain;
mod filters;
mod help;
mod limits;
mod listening;
mod output;
mod packing;
mod pod_groups;
mod report;
mod sharing;
mod simulate;
mod support;
mod topology;

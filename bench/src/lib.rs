//! Longshore's benchmarks. `README.md` describes the workloads and the method.
//!
//! A [`workload`] is plain data. [`drive`] plays it against the engine and keeps a trace, and
//! [`measure`] audits that trace and turns it into figures, after the clock has stopped.
//! [`compare`] does that in child processes, in turn with YuniKorn core. [`pack`] measures
//! how much of a public GPU trace each node policy fits, and [`polling`] what the HTTP
//! server costs. [`cliffs`] looks for mixes of features that cost more than their size, and
//! [`topology`] measures gangs on racks, and preferences.
#![forbid(unsafe_code)]

// Each module imports only from those listed before it.
pub mod workload;

pub mod drive;

pub mod measure;

pub mod compare;

pub mod cliffs;
pub mod pack;

pub mod polling;

pub mod topology;

pub mod report;

//! `longshore serve` against a real Kubernetes control plane. README.md says how to run this.

mod access;
mod admission;
mod agreement;
mod brakes;
mod canary;
mod capture;
mod chaos;
mod chart;
mod configuration;
#[path = "../common/conventions.rs"]
mod conventions;
mod devices;
#[path = "../common/dra.rs"]
mod dra;
mod faults;
mod gangs;
mod harness;
mod manifests;
mod pod_groups;
mod pods;
mod preemption;
mod recovery;
mod shadow;
mod sharing;
mod support;
mod takeover;
mod volumes;

//! What Longshore must do, seen from outside. Every test's events also go through the auditor.
//!
//! Most behaviour is a file in `tests/scenarios` or `examples`. The other modules hold what a
//! scenario cannot say: the order of events, stale proposals, two-step releases, threads and scale.

mod cluster;
mod replay;

mod examples;
mod explanations;
mod gang_sizes;
mod late_messages;
mod liveness;
mod ordering;
mod public_manifests;
mod public_traces;
mod recovery;
mod reload;
mod scale_up;
mod scenarios;
mod shares;
mod stale_proposals;
mod two_step_releases;
mod vetting;

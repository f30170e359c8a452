//! Everything in `examples` does what its comments say.

use longshore_engine::{EventKind, Time};
use longshore_formats::{Dialect, Source, read_queues};

use crate::replay::{Inputs, Replay, check_scenario, in_repository};

#[track_caller]
fn check(name: &str, refusals: u64) {
    check_scenario(&in_repository(&format!("examples/{name}.yaml")), refusals);
}

#[test]
fn first_scenario_passes() {
    check("first-scenario", 0);
}

#[test]
fn shared_cluster_passes() {
    check("shared-cluster", 0);
}

#[test]
fn swap_keeps_the_app_running() {
    check("incidents/swap-keeps-the-app-running", 0);
}

#[test]
fn cancelled_ask_is_never_placed() {
    check("incidents/cancelled-ask-is-never-placed", 0);
}

#[test]
fn failed_gang_returns_its_quota() {
    check("incidents/failed-gang-returns-its-quota", 1);
}

#[test]
fn swaps_never_freeze_scheduling() {
    check("incidents/swaps-never-freeze-scheduling", 0);
}

#[test]
fn reservation_dies_with_its_app() {
    check("incidents/reservation-dies-with-its-app", 0);
}

#[test]
fn queue_file_draws_no_warning_in_either_dialect() {
    for dialect in [Dialect::Longshore, Dialect::YuniKorn] {
        let source = Source::open(&in_repository("examples/queues.yaml")).unwrap().remove(0);
        let diagnostics = read_queues(source, dialect).diagnostics;
        assert!(diagnostics.is_empty(), "{diagnostics:#?}");
    }
}

fn three_gang_jobs(nodes: &str) -> Replay {
    Inputs::default().file(in_repository("examples/three-gang-jobs.yaml")).nodes(nodes).replay()
}

#[test]
fn jobs_that_share_a_group_name_all_run_and_start_whole() {
    for cores in 3..=16 {
        let replay = three_gang_jobs(&format!("{cores}:cpu=1,memory=1Gi"));
        let starts = replay.starts();
        for (job, pods, min_member) in [("small", 2, 2), ("medium", 4, 2), ("large", 10, 3)] {
            let starts = &starts[job];
            assert_eq!(starts.len(), pods, "{job} on {cores} cores");
            assert_eq!(starts[0], starts[min_member - 1], "{job} on {cores} cores");
        }
        let swaps = replay
            .events
            .iter()
            .filter(|event| matches!(event.kind, EventKind::Allocated { replaces: Some(_), .. }));
        assert_eq!(swaps.count(), 7, "on {cores} cores");
        assert_eq!(replay.summary.total.apps.completed, 3, "on {cores} cores");
    }
}

#[test]
fn jobs_that_fit_together_start_at_once() {
    let replay = three_gang_jobs("4:cpu=4,memory=8Gi");
    assert_eq!(replay.starts().into_values().flatten().collect::<Vec<_>>(), [Time::ZERO; 16]);
}

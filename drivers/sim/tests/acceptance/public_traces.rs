//! Whole public traces. Each test prints its figures, which `--nocapture` shows.

use longshore_engine::{EventKind, Time};
use longshore_sim::{EventLog, Settings};

use crate::replay::{Inputs, Replay, in_public_data};

fn trace(inputs: Inputs, path: &str) -> Inputs {
    inputs.file(in_public_data(&format!("traces/{path}")))
}

fn openb() -> Inputs {
    let nodes = trace(Inputs::default(), "alibaba-gpu-2023/openb_node_list_all_node.csv");
    trace(nodes, "alibaba-gpu-2023/openb_pod_list_default.csv")
}

/// Every app ran to its end with all its asks, and nothing is left on the nodes.
#[track_caller]
fn assert_complete(name: &str, Replay { summary, .. }: &Replay, apps: u64) {
    let (total, events) = (&summary.total, summary.audit.events);
    println!("{name}: {} asks, {events} events, {:?}", total.asks.placed, total.wait_seconds);
    assert_eq!(
        (total.apps.submitted, total.apps.started, total.apps.completed),
        (apps, apps, apps)
    );
    assert_eq!(total.asks.placed, total.asks.submitted);
    assert_eq!(summary.refused.count, 0, "{:#?}", summary.refused.first);
    assert!(total.allocated.values().all(|fraction| *fraction == 0.0), "{:?}", total.allocated);
}

#[track_caller]
fn assert_gangs_start_whole(replay: &Replay) {
    for (app, starts) in replay.starts() {
        assert!(starts.iter().all(|start| *start == starts[0]), "{app} starts at {starts:?}");
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn openb_replays_completely_on_any_number_of_threads() {
    let workload = openb().load();
    for threads in [1, 2, 8] {
        let replay = Replay::of(workload.clone(), threads);
        assert_eq!(replay.summary.nodes, 1_523);
        assert_complete(&format!("openb on {threads} threads"), &replay, 8_152);
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn openb_on_one_thread_gives_byte_equal_logs() {
    let [first, second] = [(); 2].map(|()| {
        let mut settings = Settings::default();
        settings.threads = Some(1);
        let mut bytes = Vec::new();
        let mut log = EventLog::new(&mut bytes);
        longshore_sim::run(openb().load(), &settings, &mut log).unwrap();
        log.finish().unwrap();
        bytes
    });
    assert!(first == second, "the logs differ");
    let auditor = longshore_audit::replay(first.as_slice()).unwrap();
    assert!(auditor.is_clean() && auditor.event_count() > 8_152);
}

/// A plain simulation of EASY backfill on this log gives a mean wait of 6,848 s.
#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn kth_waits_less_than_under_shortest_first_easy_backfill() {
    let replay = trace(Inputs::default(), "swf/KTH-SP2-1996-2.1-cln.swf").replay();
    assert_eq!(replay.summary.nodes, 100);
    // One of the 28,476 jobs has no processor count, and is skipped.
    assert_complete("KTH", &replay, 28_475);
    assert_gangs_start_whole(&replay);
    let waits = replay.summary.total.wait_seconds;
    assert!(waits.mean <= 5_800.0 && waits.max <= 300_000.0, "{waits:?}");
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn cerit_replays_on_its_own_machines() {
    let machines = Inputs::default()
        .nodes("20:cpu=80,memory=529426432Ki")
        .nodes("48:cpu=12,memory=94035968Ki");
    let replay = trace(machines, "cerit-sc-2013/wagap-2013.swf").replay();
    assert_complete("CERIT-SC", &replay, 17_900);
    assert_gangs_start_whole(&replay);
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn sls_jobs_replay_in_their_capacity_scheduler_queues() {
    let inputs = Inputs::default().queues(in_public_data("traces/yarn/capacity-scheduler-sls.xml"));
    let inputs = trace(inputs, "yarn/nodes-with-resources.json");
    let replay = trace(inputs, "yarn/inputsls.json").replay();
    assert_eq!(replay.summary.nodes, 4);
    assert_complete("SLS", &replay, 2);
    assert_eq!(["root.sls_queue_1", "root.sls_queue_2"].map(|queue| replay.kept_in(queue)), [3, 2]);

    // The second job starts at 105,204 ms, and its longer container runs for 22,163 ms.
    let mut events = replay.events.iter();
    let last = events.rfind(|event| matches!(event.kind, EventKind::Released { .. })).unwrap();
    assert_eq!(last.t, Time::from_nanos(127_367_000_000));
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn sls_jobs_replay_alone_on_the_hosts_that_they_name() {
    let replay = trace(Inputs::default(), "yarn/inputsls.json").replay();
    assert_eq!(replay.summary.nodes, 3);
    assert_complete("SLS alone", &replay, 2);
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn itp_replays_with_its_wide_jobs_as_gangs() {
    let machines = Inputs::default().nodes("128:nvidia.com/gpu=8");
    let replay = trace(machines, "microsoft-itp-2021/cluster01.csv").replay();
    assert_complete("ITP", &replay, 1_595);
    assert!(replay.summary.total.asks.placed > 1_595);
    assert_gangs_start_whole(&replay);
}

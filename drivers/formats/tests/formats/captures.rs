//! Dumps and recordings of `serve`. Users keep these, so the text here must load for ever.

use std::time::Duration;

use crate::support::*;

const RECORDING: &str = r#"{"apiVersion":"longshore.io/v1","kind":"Capture","time":"2026-01-05T09:00:00Z","uniqueAppIds":true}
{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"longshore-configs"}}
{"steps":[{"addNode":{"capacity":{"cpu":"4","pods":"110"},"labels":{},"name":"n0","schedulable":true,"taints":[]},"at":"0.000000s"}]}
{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{"longshore.io/submit-at":"1.000000s","yunikorn.apache.org/task-groups":"{"},"name":"ran","namespace":"ml","uid":"a"},"spec":{"containers":[{"name":"c"}]}}
{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{"longshore.io/submit-at":"2.000000s"},"name":"withdrawn","namespace":"ml","uid":"b"},"spec":{"containers":[{"name":"c"}]}}
{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{"longshore.io/foreign":"true","longshore.io/submit-at":"3.000000s"},"name":"theirs","namespace":"ml","uid":"c"},"spec":{"containers":[{"name":"c"}],"nodeName":"n0"}}
{"apiVersion":"longshore.io/v1","at":"4.000000s","kind":"PodEnd","uid":"b"}
{"apiVersion":"longshore.io/v1","at":"5.000000s","kind":"PodEnd","ranFor":"2.000000s","uid":"c"}
{"apiVersion":"longshore.io/v1","at":"9.000000s","kind":"PodEnd","ranFor":"7.500000s","uid":"a"}
{"steps":[{"at":"10.000000s","removeNode":"n0"}]}
"#;

#[test]
fn a_recording_gives_arrivals_run_times_and_other_schedulers_pods() {
    let loaded = loaded(RECORDING);
    let steps = ["0 n0", "1 ml-a/ran", "2 ml-b/withdrawn", "3 AddForeign", "4 RemoveAsk"];
    assert_eq!(outline(&loaded), [&steps[..], &["5 RemoveForeign", "10 RemoveNode"]].concat());
    let run_times = Vec::from_iter(tasks(&loaded).iter().map(|task| task.run_for));
    assert_eq!(run_times, [Some(Duration::from_millis(7500)), None]);
    assert_eq!(loaded.workload.config.unwrap().placement_rules.len(), 1);
}

#[test]
fn a_malformed_annotation_is_a_warning_only_in_what_a_cluster_held() {
    assert_warned(&loaded(RECORDING), "task-groups");
    let dumped = RECORDING.lines().nth(3).unwrap();
    assert_warned(&loaded(dumped), "task-groups");
    assert_refused(dumped.replace(r#","uid":"a""#, ""), 1, "task-groups");
}

#[test]
fn a_later_version_is_refused_and_not_skipped() {
    assert_refused(RECORDING.replacen("/v1", "/v2", 1), 1, "the version of Longshore that wrote");
}

#[test]
fn a_full_state_dump_loads_if_it_holds_the_clusters_objects() {
    let node =
        r#"{"kind": "Node", "metadata": {"name": "n0"}, "status": {"allocatable": {"pods": 1}}}"#;
    let dump = |inner: &str| {
        format!(r#"{{"partitions": [], "clusterInfo": [], "rmDiagnostics": {{{inner}}}}}"#)
    };
    assert_eq!(outline(&loaded(&dump(&format!(r#""items": [{node}]"#)))), ["0 n0"]);
    assert_refused(dump(""), 1, "lacks the cluster's objects");
}

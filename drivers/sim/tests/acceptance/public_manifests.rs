//! The examples that come with YuniKorn's Kubernetes shim give what their configurations imply.

use std::path::PathBuf;

use longshore_engine::{EventKind, Time};

use crate::replay::{Inputs, Replay, in_public_data};

fn example(path: &str) -> PathBuf {
    in_public_data(&format!("manifests/yunikorn-k8shim/{path}.yaml"))
}

fn inputs(queues: &str, files: &[&str]) -> Inputs {
    files
        .iter()
        .map(|file| example(file))
        .fold(Inputs::default().queues(example(queues)), Inputs::file)
}

/// Submits the Jobs a minute apart, and gives the pods that each of these leaves keeps:
/// `tenant-high`, `tenant-normal`, `tenant-low` and, outside the tenants' fence, `system-low`.
///
/// Ten pods fit their common parent, and the first two leaves are guaranteed three each.
fn pods_kept_after(jobs: &[&str]) -> [u64; 4] {
    let files: Vec<_> = jobs.iter().map(|job| example(&format!("preemption/{job}"))).collect();
    let cluster = inputs("preemption/yunikorn-configs", &[]).nodes("2:cpu=4,memory=8Gi");
    let mut workload = files.iter().fold(cluster, Inputs::file).load();
    for step in &mut workload.steps {
        let turn = files.iter().position(|file| *file == *step.origin.file).unwrap_or(0);
        step.at = Time::from_secs(60 * turn as u64);
    }
    workload.steps.sort_by_key(|step| step.at);
    let replay = Replay::of(workload, 1);

    let leaves =
        ["tenants.tenant-high", "tenants.tenant-normal", "tenants.tenant-low", "system.system-low"];
    let kept = leaves.map(|leaf| replay.kept_in(&format!("root.sandbox.{leaf}")));
    let asks = replay.summary.total.asks;
    assert_eq!(asks.preempted, asks.placed - 10, "each eviction makes room for one pod");
    assert!(asks.preempted <= kept[0] + kept[1], "{asks:?}");
    kept
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn tenants_reclaim_their_guarantees_inside_the_fence_only() {
    let (low, outside) = ("low-priority-job", "low-priority-job-outside-fence");
    let (normal, high) = ("normal-priority-job", "high-priority-job");
    assert_eq!(pods_kept_after(&[low, outside, normal]), [0, 3, 2, 5]);
    assert_eq!(pods_kept_after(&[low, outside, normal, high]), [2, 3, 0, 5]);
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn priority_offset_protects_a_tenant_until_a_priority_class_outweighs_it() {
    let (normal, high) = ("normal-priority-job", "high-priority-job");
    assert_eq!(pods_kept_after(&[normal, high]), [3, 7, 0, 0]);
    assert_eq!(pods_kept_after(&[high, normal]), [10, 0, 0, 0]);
    let raised = "normal-priority-job-with-9999-priority-class";
    assert_eq!(pods_kept_after(&[high, raised]), [7, 3, 0, 0]);
}

/// Each of the three queues has eight pods of one core, and the lowest come first in the file.
#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn system_queues_are_served_by_their_priority_offsets() {
    for (cores, kept) in [(6, [6, 0, 0]), (12, [8, 4, 0]), (20, [8, 8, 4])] {
        let inputs = inputs("authz/priority/yunikorn-configs", &["authz/priority/system"]);
        let replay = inputs.nodes(&format!("1:cpu={cores},memory=64G")).user("root:admin").replay();
        let levels = ["high", "normal", "low"];
        assert_eq!(
            levels.map(|level| replay.kept_in(&format!("root.system.{level}-priority"))),
            kept
        );
    }
}

fn nginx_of(user: &str) -> Replay {
    let files = ["authz/resource-limits/nginx-sue"];
    let inputs = inputs("authz/resource-limits/yunikorn-configs", &files);
    inputs.nodes("2:cpu=8,memory=16Gi").user(user).replay()
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn memory_maximum_admits_three_of_five_replicas() {
    let replay = nginx_of("sue:group-a");
    assert_eq!((replay.kept_in("root.tenants.group-a"), replay.summary.total.asks.pending), (3, 2));
    let reason = &replay.summary.waiting[0].reason;
    assert!(reason.contains("memory") && reason.contains("root.tenants.group-a"), "{reason}");
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn user_of_another_group_is_rejected() {
    let total = nginx_of("bob:group-b").summary.total;
    assert_eq!((total.apps.rejected, total.asks.placed), (1, 0));
}

/// The queue of each app, all of which must run to their end.
fn placed(queues: &str, files: &[&str]) -> Vec<String> {
    let replay = inputs(queues, files).nodes("1:cpu=4,memory=8Gi").replay();
    assert_eq!(replay.summary.total.apps.completed, replay.summary.total.apps.submitted);
    let queues = replay.events.iter().filter_map(|event| match &event.kind {
        EventKind::AppAdded { queue, .. } => Some(queue.to_string()),
        _ => None,
    });
    queues.collect()
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn provided_rule_puts_the_named_queue_under_the_user() {
    let queues = placed("placements/provided/config", &["placements/provided/provided_example"]);
    assert_eq!(queues, ["root.developer.my_special_queue"]);
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn tag_rule_gives_each_namespace_its_queue() {
    let created = placed("placements/tag/config", &["placements/tag/tag_example"]);
    assert_eq!(created, ["root.default", "root.testing"]);
    let listed = placed("namespace/queues", &["namespace/namespaces", "namespace/sleeppod_dev"]);
    assert_eq!(listed, ["root.development"]);
}

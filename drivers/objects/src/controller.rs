//! How many pods a Job, Deployment, ReplicaSet, StatefulSet or DaemonSet makes.

use longshore_engine::{Constraints, TaintEffect, Toleration};

use longshore_documents::limits::REPLICAS_MAX;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

pub(super) const KINDS: [&str; 6] =
    ["Job", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Replicas {
    /// A Pod object, which keeps its name.
    Itself,
    Count {
        total: u32,
        at_once: u32,
    },
    /// One on each node that suits it.
    PerNode {
        host_network: bool,
    },
}

pub(super) fn replicas(kind: &str, object: &Node) -> Parsed<Replicas> {
    let (spec, status) = (object.need("spec")?, object.map("status")?);
    let count = |of: &Node, key| of.optional(key, |count| count.count(REPLICAS_MAX));
    if kind == "DaemonSet" {
        let host_network = spec.map("template")?.map("spec")?.flag("hostNetwork", false)?;
        return Ok(Replicas::PerNode { host_network });
    }
    if kind != "Job" {
        let total = count(spec, "replicas")?.unwrap_or(1);
        return Ok(Replicas::Count { total, at_once: total });
    }
    let ends_it = |condition: &Node| {
        matches!(
            (condition.text_at("type"), condition.text_at("status")),
            (Ok("Complete" | "Failed"), Ok("True"))
        )
    };
    let parallelism = count(spec, "parallelism")?.unwrap_or(1);
    let wanted = count(spec, "completions")?.unwrap_or(parallelism);
    let is_idle = parallelism == 0
        || spec.flag("suspend", false)?
        || status.maps("conditions")?.iter().any(ends_it);
    let total =
        if is_idle { 0 } else { wanted.saturating_sub(count(status, "succeeded")?.unwrap_or(0)) };
    Ok(Replicas::Count { total, at_once: parallelism.min(total) })
}

/// Adds what the DaemonSet controller lets its pods tolerate.
pub(super) fn add_daemon_tolerations(constraints: &mut Constraints, host_network: bool) {
    let conditions = [
        ("not-ready", TaintEffect::NoExecute),
        ("unreachable", TaintEffect::NoExecute),
        ("disk-pressure", TaintEffect::NoSchedule),
        ("memory-pressure", TaintEffect::NoSchedule),
        ("pid-pressure", TaintEffect::NoSchedule),
        ("unschedulable", TaintEffect::NoSchedule),
    ];
    let network = host_network.then_some(("network-unavailable", TaintEffect::NoSchedule));
    constraints.tolerations.extend(conditions.into_iter().chain(network).map(
        |(condition, effect)| {
            let key = format_args!("node.kubernetes.io/{condition}").into();
            Toleration { key: Some(key), value: None, effect: Some(effect) }
        },
    ));
}

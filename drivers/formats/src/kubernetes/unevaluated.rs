//! Warns of the constraints that kube-scheduler enforces and the engine does not.

use crate::report::{Parsed, Report};
use crate::tree::Node;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const NODE_BOUND_VOLUMES: [&str; 6] = [
    "persistentVolumeClaim",
    "ephemeral",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "iscsi",
    "rbd",
];

/// Looks through the spec of a pod, a task group or a StatefulSet.
pub(super) fn warn(spec: &Node, report: &mut Report) -> Parsed<()> {
    let affinity = spec.map("affinity")?;
    let is_hard =
        |spread: &&Node| !matches!(spread.text_at("whenUnsatisfiable"), Ok("ScheduleAnyway"));
    let is_bound = |volume: &&Node| NODE_BOUND_VOLUMES.iter().any(|kind| volume.has(kind));
    let volume = spec.maps("volumes")?.iter().find(is_bound);
    let found = [
        ("pod affinity", affinity.map("podAffinity")?.list(REQUIRED)?.first()),
        ("pod anti-affinity", affinity.map("podAntiAffinity")?.list(REQUIRED)?.first()),
        ("topology spread", spec.maps("topologySpreadConstraints")?.iter().find(is_hard)),
        ("a host port", host_port(spec)?),
        ("a persistent volume", volume.or(spec.list("volumeClaimTemplates")?.first())),
        ("a DRA resource claim", spec.list("resourceClaims")?.first()),
    ];
    for (what, node) in found {
        if let Some(node) = node {
            let cause = format!("{what} is not evaluated, so the pod may be placed against it");
            report.warn_once(what, node.problem(cause));
        }
    }
    Ok(())
}

fn host_port(spec: &Node) -> Parsed<Option<&Node>> {
    let host_network = spec.flag("hostNetwork", false)?;
    for container in spec.maps("containers")?.iter().chain(spec.maps("initContainers")?) {
        for port in container.maps("ports")? {
            if host_network || !matches!(port.text_at("hostPort")?, "" | "0") {
                return Ok(Some(port));
            }
        }
    }
    Ok(None)
}

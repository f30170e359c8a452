//! Node objects.

use longshore_engine::{NodeSpec, Resources};

use super::metadata::Metadata;
use crate::diagnostic::Diagnostic;
use crate::report::{Parsed, Report};
use crate::timeline::DEFAULT_PODS;
use crate::tree::{Node, read_object};
use crate::values::{labels, resources, taints};

/// A Node, given as JSON. One that has reported no status yet has no capacity.
pub fn read_node(json: &str) -> Result<NodeSpec, Diagnostic> {
    read_object("Node", json, node).map(|(node, _)| node)
}

pub(super) fn node(object: &Node, report: &mut Report) -> Parsed<NodeSpec> {
    let (metadata, spec, status) =
        (Metadata::of(object)?, object.map("spec")?, object.map("status")?);
    let mut node = NodeSpec::new(metadata.name(object)?, Resources::new());
    // The API server fills in a missing `allocatable` in the same way.
    if let Some(offered) = status.get("allocatable").or(status.get("capacity")) {
        node.capacity = resources(offered)?;
        if !offered.has(Resources::PODS) {
            node.capacity.set(Resources::PODS, DEFAULT_PODS);
            let cause = format!("the node lists no `pods`, so it takes {DEFAULT_PODS}");
            report.warn_once(&cause, offered.problem(&cause));
        }
        node.validate().map_err(|error| offered.problem(error))?;
    } else {
        let cause = "the node has no `status.allocatable`, so nothing fits on it";
        report.warn_once(cause, object.problem(cause));
    }
    node.labels = labels(metadata.node.map("labels")?)?;
    node.taints = spec.optional("taints", taints)?.unwrap_or_default();
    node.schedulable = !spec.flag("unschedulable", false)?;
    Ok(node)
}

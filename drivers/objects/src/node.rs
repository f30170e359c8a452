//! Node objects.

use longshore_engine::{NodeSpec, Resources};

use super::metadata::Metadata;
use longshore_documents::diagnostic::Diagnostic;
use longshore_documents::report::{Parsed, Report};
use longshore_documents::timeline::DEFAULT_PODS;
use longshore_documents::tree::{Node, read_object};
use longshore_documents::values::{labels, resources, taints};

/// A Node, given as JSON. One that has reported no status yet has no capacity.
pub fn read_node(json: &str) -> Result<NodeSpec, Diagnostic> {
    read_object("Node", json, |object, _| as_reported(object)).map(|(node, _)| node)
}

/// A node of a file, which may have been written by hand.
pub(super) fn node(object: &Node, report: &mut Report) -> Parsed<NodeSpec> {
    let mut node = as_reported(object)?;
    match offered(object)? {
        Some(offered) if !offered.has(Resources::PODS) => {
            node.capacity.set(Resources::PODS, DEFAULT_PODS);
            let cause = format!("the node lists no `pods`, so it takes {DEFAULT_PODS}");
            report.warn_once(&cause, offered.problem(&cause));
        }
        Some(_) => {}
        None => {
            let cause = "the node has no `status.allocatable`, so nothing fits on it";
            report.warn_once(cause, object.problem(cause));
        }
    }
    Ok(node)
}

/// The API server fills in a missing `allocatable` in the same way.
fn offered(object: &Node) -> Parsed<Option<&Node>> {
    object.map("status").map(|status| status.get("allocatable").or(status.get("capacity")))
}

fn as_reported(object: &Node) -> Parsed<NodeSpec> {
    let (metadata, spec) = (Metadata::of(object)?, object.map("spec")?);
    let mut node = NodeSpec::new(metadata.name(object)?, Resources::new());
    if let Some(offered) = offered(object)? {
        node.capacity = resources(offered)?;
        node.validate().map_err(|error| offered.problem(error))?;
    }
    node.labels = labels(metadata.node.map("labels")?)?;
    node.taints = spec.optional("taints", taints)?.unwrap_or_default();
    node.schedulable = !spec.flag("unschedulable", false)?;
    Ok(node)
}

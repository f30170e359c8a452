//! The steps that concern nodes.

use longshore_engine::{NodeSpec, NodeUpdate, Resources};

use longshore_documents::limits::NODES_MAX;
use longshore_documents::report::Parsed;
use longshore_documents::timeline::Timeline;
use longshore_documents::tree::Node;
use longshore_documents::values::{labels, resources, taints};
use longshore_documents::workload::Action;

pub(super) fn add(body: &Node, timeline: &mut Timeline) -> Parsed<impl Iterator<Item = NodeSpec>> {
    body.only(&["name", "capacity", "count", "labels", "taints", "schedulable"])?;
    let mut node = NodeSpec::new(body.need("name")?.name()?, capacity(body.need("capacity")?)?);
    node.labels = labels(body.map("labels")?)?;
    node.taints = body.optional("taints", taints)?.unwrap_or_default();
    node.schedulable = body.flag("schedulable", true)?;
    let count = super::count(body, NODES_MAX)?;
    timeline.count_nodes(count.unwrap_or(1), body.line)?;
    let marks = (node.labels.len() + node.taints.len()) as u32;
    timeline.count_labels(marks.saturating_mul(count.unwrap_or(1)), body.line)?;
    Ok((0..count.unwrap_or(1)).map(move |index| {
        let mut each = node.clone();
        if count.is_some() {
            each.name = format_args!("{}-{index}", node.name).into();
        }
        each
    }))
}

pub(super) fn update(body: &Node) -> Parsed<Action> {
    body.only(&["name", "capacity", "schedulable", "labels", "taints"])?;
    let mut update = NodeUpdate::default();
    update.capacity = body.optional("capacity", capacity)?;
    update.schedulable = body.optional("schedulable", Node::boolean)?;
    update.labels = body.optional("labels", labels)?;
    update.taints = body.optional("taints", taints)?;
    Ok(Action::UpdateNode(body.need("name")?.name()?, Box::new(update)))
}

pub(super) fn add_foreign(body: &Node) -> Parsed<Action> {
    body.only(&["node", "name", "request"])?;
    let (node, name) = (body.need("node")?.name()?, body.need("name")?.name()?);
    let request = super::apps::request(body)?;
    Ok(Action::AddForeign { node, name, request, constraints: None, identity: None })
}

pub(super) fn remove_foreign(body: &Node) -> Parsed<Action> {
    body.only(&["node", "name"])?;
    Ok(Action::RemoveForeign { node: body.need("node")?.name()?, name: body.need("name")?.name()? })
}

fn capacity(map: &Node) -> Parsed<Resources> {
    let node = NodeSpec::new("", resources(map)?);
    node.validate().map_err(|error| map.problem(error))?;
    Ok(node.capacity)
}

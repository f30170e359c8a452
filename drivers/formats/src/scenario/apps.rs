//! The steps that submit apps and asks.

use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{
    AppSpec, AskSpec, Constraints, GangSpec, GangStyle, Resources, Slices, TaskGroup, Time,
    Topology,
};

use longshore_documents::limits::ASKS_MAX;
use longshore_documents::report::Parsed;
use longshore_documents::timeline::Timeline;
use longshore_documents::tree::Node;
use longshore_documents::values::{constraints, labels, resources};
use longshore_documents::workload::Task;

const ASK_KEYS: [&str; 22] = [
    "app",
    "name",
    "request",
    "count",
    "priority",
    "taskGroup",
    "rank",
    "affinity",
    "runFor",
    "estimate",
    "nodeSelector",
    "tolerations",
    "requiredNode",
    "boundTo",
    "mayPreempt",
    "stopsIn",
    "resubmit",
    "placeholder",
    "protected",
    "originator",
    "created",
    "started",
];

pub(super) fn app(body: &Node, at: Time, timeline: &mut Timeline) -> Parsed<AppSpec> {
    body.only(&["id", "queue", "user", "groups", "tags", "gang", "recovered", "created"])?;
    let mut app = timeline.user.app(body.need("id")?.name()?);
    app.queue = body.name_at("queue")?;
    if let Some(user) = body.name_at("user")? {
        (app.user, app.groups) = (user, Vec::new());
    }
    if let Some(groups) = body.optional("groups", Node::names)? {
        app.groups = groups;
    }
    app.tags = labels(body.map("tags")?)?;
    app.gang = body.optional("gang", |node| gang(node, timeline))?;
    app.rigid = body.map("gang")?.flag("rigid", false)?;
    app.recovered = body.flag("recovered", false)?;
    app.created = earlier(body, "created", at)?;
    Ok(app)
}

fn gang(node: &Node, timeline: &mut Timeline) -> Parsed<GangSpec> {
    node.only(&["style", "timeout", "rigid", "topology", "groups"])?;
    let group = |node: &Node| {
        node.only(&[
            "name",
            "minMember",
            "minResource",
            "nodeSelector",
            "tolerations",
            "affinity",
            "topology",
        ])?;
        let (name, members) =
            (node.need("name")?.name()?, node.need("minMember")?.count(u32::MAX)?);
        let mut group = TaskGroup::new(name, members, resources(node.need("minResource")?)?);
        group.constraints = timeline.constraints.share(node_constraints(node)?);
        group.topology = node.optional("topology", topology)?;
        Ok(group)
    };
    let mut gang = GangSpec::new(node.maps("groups")?.iter().map(group).collect::<Parsed<_>>()?);
    gang.topology = node.optional("topology", topology)?;
    if let Some(style) = node.get("style") {
        gang.style = style.choice(&[("soft", GangStyle::Soft), ("hard", GangStyle::Hard)])?;
    }
    if let Some(timeout) = node.get("timeout") {
        gang.timeout = finite(timeout)?;
    }
    gang.validate().map_err(|error| node.problem(error))?;
    Ok(gang)
}

fn topology(node: &Node) -> Parsed<Arc<Topology>> {
    node.only(&["levels", "required", "preferred", "slices"])?;
    let mut topology = Topology::new(node.need("levels")?.names()?);
    (topology.required, topology.preferred) =
        (node.name_at("required")?, node.name_at("preferred")?);
    topology.slices = node.optional("slices", |slices| {
        slices.only(&["level", "size"])?;
        Ok(Slices {
            level: slices.need("level")?.name()?,
            size: slices.need("size")?.count(u32::MAX)?,
        })
    })?;
    Ok(Arc::new(topology))
}

/// A scenario's asks have no labels, so they can have no affinity to each other.
fn node_constraints(node: &Node) -> Parsed<Constraints> {
    node.map("affinity")?.only(&["nodeAffinity"])?;
    constraints(node)
}

pub(super) fn task(body: &Node, at: Time, timeline: &mut Timeline) -> Parsed<Task> {
    body.only(&ASK_KEYS)?;
    let mut ask = AskSpec::new(body.need("name")?.name()?, resources(body.need("request")?)?);
    let mut constraints = node_constraints(body)?;
    constraints.required_node = body.optional("requiredNode", Node::name)?;
    ask.constraints = timeline.constraints.share(constraints);
    ask.priority = body.optional("priority", Node::signed)?.unwrap_or(0);
    ask.task_group = body.optional("taskGroup", Node::name)?;
    ask.rank = body.optional("rank", |rank| rank.count(ASKS_MAX))?;
    ask.estimate = body.optional("estimate", Node::duration)?;
    ask.bound_to = body.optional("boundTo", Node::name)?;
    ask.placeholder = body.flag("placeholder", false)?;
    ask.may_preempt = body.flag("mayPreempt", true)?;
    ask.protected = body.flag("protected", false)?;
    ask.originator = body.flag("originator", false)?;
    ask.created = earlier(body, "created", at)?;
    ask.started = earlier(body, "started", at)?;
    ask.validate().map_err(|error| body.problem(error))?;

    let mut task = Task::new(body.need("app")?.name()?, ask);
    task.count = super::count(body, ASKS_MAX)?;
    task.run_for = body.optional("runFor", finite)?.flatten();
    task.stops_in = body.optional("stopsIn", Node::duration)?.unwrap_or_default();
    task.resubmit = body.flag("resubmit", false)?;
    timeline.count_asks(task.count.unwrap_or(1), body.line)?;
    Ok(task)
}

/// The `request` of a step, checked as that of an ask.
pub(super) fn request(body: &Node) -> Parsed<Resources> {
    let map = body.need("request")?;
    let ask = AskSpec::new("", resources(map)?);
    ask.validate().map_err(|error| map.problem(error))?;
    Ok(ask.request)
}

fn finite(span: &Node) -> Parsed<Option<Duration>> {
    match span.text()? {
        "never" | "forever" => Ok(None),
        _ => span.duration().map(Some),
    }
}

fn earlier(body: &Node, key: &str, at: Time) -> Parsed<Option<Time>> {
    body.optional(key, |since| match Time::ZERO + since.duration()? {
        time if time <= at => Ok(time),
        _ => Err(since.problem(format!("`{key}` is later than the step's `at`"))),
    })
}

//! What a Pod or a pod template says, before the rest of the cluster is known.

use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{AskSpec, Constraints, GangSpec, Name, Operator};

use super::command::sleep_time;
use super::gang::gang;
use super::metadata::Metadata;
use super::request::request;
use super::unevaluated;
use crate::report::{Parsed, Report, quoted};
use crate::timeline::User;
use crate::tree::{self, Node};
use crate::values::{SharedConstraints, constraints};

const APP_ID: &str = "yunikorn.apache.org/app-id";
const QUEUE: &str = "yunikorn.apache.org/queue";
const USER_INFO: &str = "yunikorn.apache.org/user.info";
const PLACEHOLDER: &str = "internal.yunikorn.apache.org/placeholder";
pub(super) const ALLOW_PREEMPTION: &str = "yunikorn.apache.org/allow-preemption";
/// An app id that ends so stands for one app for each pod.
pub(super) const UNIQUE_SUFFIX: &str = "-uniqueautogen";

#[derive(Clone)]
pub(super) struct Pod {
    /// Lacks what depends on its priority class.
    pub ask: AskSpec,
    pub line: u32,
    pub namespace: Name,
    pub uid: Option<Name>,
    /// In RFC 3339 and UTC, so that text order is time order.
    pub created: Option<Name>,
    pub app_id: Option<Name>,
    pub queue: Option<Name>,
    pub user: Option<Arc<User>>,
    pub gang: Option<Arc<GangSpec>>,
    pub rigid: bool,
    pub is_placeholder: bool,
    pub gated: bool,
    pub priority: Option<i32>,
    pub priority_class: Option<Name>,
    pub may_preempt: Option<bool>,
    pub allow_preemption: Option<bool>,
    pub submit_at: Duration,
    pub run_for: Option<Duration>,
}

impl Pod {
    /// `object` is the Pod itself, or the controller that holds the template.
    /// An error in the gang annotation is reported, and the pod is read as if it had none.
    pub fn read(
        template: &Node,
        object: &Node,
        shared: &mut SharedConstraints,
        report: &mut Report,
    ) -> Parsed<Self> {
        let (own, outer) = (Metadata::of(template)?, Metadata::of(object)?);
        let spec = template.need("spec")?;
        spec.entries()?;
        let ours = |key: &str| own.annotation(key).or(outer.annotation(key));
        let span = |key| ours(key).map(Node::duration).transpose();

        let mut ask = AskSpec::new(outer.name(object)?, request(spec, template.map("status")?)?);
        ask.validate().map_err(|error| spec.problem(error))?;
        let mut constraints = constraints(spec)?;
        if own.owners()?.iter().any(|(kind, ..)| *kind == "DaemonSet") {
            constraints.required_node = pinned_node(&constraints);
        }
        ask.constraints = shared.share(constraints);
        ask.bound_to = spec.name_at("nodeName")?;
        ask.task_group =
            own.annotation("yunikorn.apache.org/task-group-name").map(Node::name).transpose()?;
        ask.estimate = span("longshore.io/estimate")?;
        unevaluated::warn(spec, report)?;

        let ids = [own.label(APP_ID), own.annotation(APP_ID), own.label("applicationId")];
        let app_id = first_of(&ids, "app id", report)?;
        let queues = [own.label(QUEUE), own.annotation(QUEUE), own.label("queue")];
        let gang = gang(own, shared, report);
        Ok(Self {
            ask,
            line: object.line,
            namespace: outer.namespace()?,
            uid: own.node.name_at("uid")?,
            created: outer.node.name_at("creationTimestamp")?,
            app_id: app_id.or(own.label("spark-app-selector").map(Node::name).transpose()?),
            queue: first_of(&queues, "queue", report)?,
            user: own.annotation(USER_INFO).and_then(|info| user(info, report)).map(Arc::new),
            gang: report.or_default(gang).map(Arc::new),
            rigid: ours("longshore.io/rigid").map_or(Ok(false), Node::boolean)?,
            is_placeholder: own.annotation(PLACEHOLDER).is_some_and(|value| {
                matches!(value.text(), Ok("1" | "t" | "T" | "TRUE" | "true" | "True"))
            }),
            gated: !spec.list("schedulingGates")?.is_empty(),
            priority: spec.optional("priority", Node::signed)?,
            priority_class: spec.name_at("priorityClassName")?,
            may_preempt: spec.name_at("preemptionPolicy")?.map(|policy| policy != "Never"),
            allow_preemption: own
                .annotation(ALLOW_PREEMPTION)
                .and_then(|v| v.text().ok()?.parse().ok()),
            submit_at: span("longshore.io/submit-at")?.unwrap_or_default(),
            run_for: span("longshore.io/run-for")?.or(sleep_time(spec)?),
        })
    }

    pub fn app_id(&self) -> Name {
        match &self.app_id {
            None => {
                let id = format!("yunikorn-{}-autogen", self.namespace);
                id[..id.floor_char_boundary(63)].into()
            }
            Some(id) => match id.strip_suffix(UNIQUE_SUFFIX) {
                Some(stem) => {
                    format_args!("{stem}-{}", self.uid.as_ref().unwrap_or(&self.ask.name)).into()
                }
                None => id.clone(),
            },
        }
    }
}

pub(super) fn has_finished(pod: &Node) -> Parsed<bool> {
    Ok(matches!(pod.map("status")?.text_at("phase")?, "Succeeded" | "Failed"))
}

fn first_of(sources: &[Option<&Node>], what: &str, report: &mut Report) -> Parsed<Option<Name>> {
    let mut given = sources.iter().flatten();
    let Some(first) = given.next() else { return Ok(None) };
    let name = first.name()?;
    if let Some(other) = given.find(|other| other.text().ok() != Some(&name)) {
        let cause = format!(
            "`{}` is ignored: `{}` gives the {what} {}",
            other.key,
            first.key,
            quoted(&name)
        );
        report.warn_once(what, other.problem(cause));
    }
    Ok(Some(name))
}

fn user(info: &Node, report: &mut Report) -> Option<User> {
    let read = tree::json_in(info).and_then(|json| {
        let json = json.respelled(&["user", "groups"]);
        let groups = json.optional("groups", Node::names)?.unwrap_or_default();
        Ok(User { name: json.need("user")?.name()?, groups })
    });
    let ignored = format_args!("{USER_INFO} is ignored");
    read.map_err(|problem| report.warn_once(USER_INFO, problem.within(ignored))).ok()
}

/// The DaemonSet controller names each pod's node in its affinity.
fn pinned_node(constraints: &Constraints) -> Option<Name> {
    let mut tests = constraints.node_affinity.iter().flatten().flat_map(|term| &term.name);
    tests
        .find_map(|test| if let Operator::In(names) = test { names.first().cloned() } else { None })
}

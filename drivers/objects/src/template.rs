//! What a pod has in common with its replicas, before the rest of the cluster is known.

use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{AskSpec, Constraints, Name, Operator, Resources};

use super::command::sleep_time;
use super::devices::PodClaim;
use super::gangs::{self, Gang, Membership};
use super::keys::{ALLOW_PREEMPTION, APP_ID, QUEUE, TASK_GROUP, USER_INFO};
use super::metadata::Metadata;
use super::placement::Placement;
use super::request::request;
use super::storage::Mount;
use super::topology::PodWishes;
use longshore_documents::report::{Parsed, Report, quoted};
use longshore_documents::timeline::User;
use longshore_documents::tree::{self, Node};
use longshore_documents::values::Shared;

/// An app id that ends so stands for one app for each pod.
pub(super) const UNIQUE_SUFFIX: &str = "-uniqueautogen";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Template {
    pub request: Resources,
    pub placement: Placement,
    pub mounts: Vec<Mount>,
    pub device_claims: Vec<PodClaim>,
    /// What is wrong with its request, placement or mounts, which are then incomplete.
    pub flaw: Option<Name>,
    /// What is wrong with the annotations that define its gang.
    pub gang_flaw: Option<Name>,
    pub app_id: Option<Name>,
    pub queue: Option<Name>,
    pub user: Option<Box<User>>,
    pub gang: Option<Arc<Gang>>,
    pub task_group: Option<Name>,
    /// Never beside a `gang`.
    pub membership: Option<Box<Membership>>,
    pub wishes: Option<Box<PodWishes>>,
    pub rigid: bool,
    pub priority: Option<i32>,
    pub priority_class: Option<Name>,
    pub may_preempt: Option<bool>,
    pub allow_preemption: Option<bool>,
    pub pull_secrets: Vec<Name>,
    pub estimate: Option<Duration>,
    pub submit_at: Duration,
    pub run_for: Option<Duration>,
}

impl Template {
    /// `object` is the Pod itself, or the controller that holds the template.
    /// An error in a label or an annotation is reported, and the pod is read as if it had none.
    pub fn read(
        template: &Node,
        object: &Node,
        gangs: &mut Shared<Gang>,
        report: &mut Report,
    ) -> Parsed<Self> {
        let (own, outer) = (Metadata::of(template)?, Metadata::of(object)?);
        let spec = template.need("spec")?;
        let request = checked_request(spec, template.map("status")?);
        let mut placement = Placement::read(spec, own.node.has("uid"));
        if let Ok(Placement { fixed, .. }) = &mut placement
            && own.owners()?.iter().any(|(kind, ..)| *kind == "DaemonSet")
        {
            fixed.required_node = pinned_node(fixed);
        }
        let mounts = Mount::read_all(spec, object.map("spec")?.maps("volumeClaimTemplates")?);
        let gang = Gang::read(own, report);
        let membership =
            if matches!(gang, Ok(None)) { gangs::membership(own, spec) } else { Ok(None) };
        let wishes = PodWishes::read(own, outer);
        let flaw = [
            request.as_ref().err(),
            placement.as_ref().err(),
            mounts.as_ref().err(),
            membership.as_ref().err(),
            wishes.as_ref().err(),
        ];
        let flaw = flaw.into_iter().flatten().next().map(|problem| problem.cause.as_str().into());

        let ours = |key: &str| own.annotation(key).or(outer.annotation(key));
        let mut span = |key| ours(key).and_then(|span| report.ok(span.duration()));
        let [estimate, submit_at, run_for] =
            ["longshore.io/estimate", "longshore.io/submit-at", "longshore.io/run-for"]
                .map(&mut span);
        let ids = [own.label(APP_ID), own.annotation(APP_ID), own.label("applicationId")];
        let queues = [own.label(QUEUE), own.annotation(QUEUE), own.label("queue")];
        let secrets = spec.list("imagePullSecrets")?.iter();
        Ok(Self {
            request: report.or_default(request).with(Resources::PODS, 1),
            placement: report.or_default(placement),
            mounts: report.or_default(mounts),
            device_claims: spec
                .maps("resourceClaims")?
                .iter()
                .map(PodClaim::read)
                .collect::<Parsed<_>>()?,
            flaw,
            gang_flaw: gang.as_ref().err().map(|problem| problem.cause.as_str().into()),
            app_id: first_of(&ids, "app id", report)
                .or_else(|| report.ok(own.label("spark-app-selector")?.name())),
            queue: first_of(&queues, "queue", report),
            user: own.annotation(USER_INFO).and_then(|info| user(info, report)).map(Box::new),
            gang: report.or_default(gang).map(|gang| gangs.intern(gang)),
            task_group: own.annotation(TASK_GROUP).and_then(|name| report.ok(name.name())),
            membership: report.or_default(membership).map(Box::new),
            wishes: report.or_default(wishes).map(Box::new),
            rigid: ours("longshore.io/rigid")
                .is_some_and(|rigid| report.or_default(rigid.boolean())),
            priority: spec.optional("priority", Node::signed)?,
            priority_class: spec.name_at("priorityClassName")?,
            may_preempt: spec.name_at("preemptionPolicy")?.map(|policy| policy != "Never"),
            allow_preemption: own
                .annotation(ALLOW_PREEMPTION)
                .and_then(|v| v.text().ok()?.parse().ok()),
            pull_secrets: secrets.filter_map(|secret| secret.name_at("name").ok()?).collect(),
            estimate,
            submit_at: submit_at.unwrap_or_default(),
            run_for: run_for.or(sleep_time(spec)?),
        })
    }
}

fn checked_request(spec: &Node, status: &Node) -> Parsed<Resources> {
    let ask = AskSpec::new("", request(spec, status)?);
    ask.validate().map_err(|error| spec.problem(error))?;
    Ok(ask.request)
}

fn first_of(sources: &[Option<&Node>], what: &str, report: &mut Report) -> Option<Name> {
    let mut given = sources.iter().flatten();
    let first = given.next()?;
    let name = report.ok(first.name())?;
    if let Some(other) = given.find(|other| other.text().ok() != Some(&name)) {
        let cause = format!(
            "`{}` is ignored: `{}` gives the {what} {}",
            other.key,
            first.key,
            quoted(&name)
        );
        report.warn_once(what, other.problem(cause));
    }
    Some(name)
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

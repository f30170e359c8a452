//! The pods and the gangs that operators make of their jobs.

use longshore_engine::Name;

use super::gangs::{PodGroup, Pods, Role};
use super::metadata::Metadata;
use super::topology::Wish;
use longshore_documents::limits::REPLICAS_MAX;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

pub(super) struct Job<'a> {
    pub group: PodGroup,
    pub parts: Vec<Part<'a>>,
    /// If it makes several such groups, how many.
    pub copies: Option<u32>,
}

/// The pods of one role.
pub(super) struct Part<'a> {
    pub role: Name,
    pub template: &'a Node,
    pub total: u32,
    pub at_once: u32,
    /// Those that come only after others run are not among these.
    needed: u32,
}

type Reader = for<'a> fn(&'a Node, Metadata<'_>) -> Parsed<Job<'a>>;

/// By API group and kind.
const READERS: [(&str, &str, Reader); 7] = [
    ("batch.volcano.sh", "Job", volcano),
    ("jobset.x-k8s.io", "JobSet", job_set),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet", leader_worker_set),
    ("kubeflow.org", "PyTorchJob", kubeflow),
    ("kubeflow.org", "TFJob", kubeflow),
    ("kubeflow.org", "MPIJob", kubeflow),
    ("ray.io", "RayCluster", ray),
];

pub(super) fn makes_pods(kind: &str) -> bool {
    READERS.iter().any(|(_, known, _)| *known == kind)
}

/// `None` if no operator is known for the kind.
pub(super) fn job<'a>(group: &str, kind: &str, object: &'a Node) -> Parsed<Option<Job<'a>>> {
    let Some((.., read)) = READERS.iter().find(|known| (known.0, known.1) == (group, kind)) else {
        return Ok(None);
    };
    let spec = object.need("spec")?;
    let mut job = read(spec, Metadata::of(object)?)?;
    if spec.flag("suspend", false)? || spec.map("runPolicy")?.flag("suspend", false)? {
        job.parts.iter_mut().for_each(|part| (part.total, part.at_once) = (0, 0));
    }
    Ok(Some(job))
}

impl<'a> Part<'a> {
    fn new(role: impl Into<Name>, template: &'a Node, replicas: u32) -> Self {
        Self { role: role.into(), template, total: replicas, at_once: replicas, needed: replicas }
    }

    fn needing(self, needed: u32) -> Self {
        Self { needed: needed.min(self.at_once), ..self }
    }
}

impl<'a> Job<'a> {
    /// `minimum` is what the job states for all roles together.
    fn of(parts: Vec<Part<'a>>, minimum: Option<u32>) -> Self {
        let roles =
            parts.iter().map(|part| Role { name: part.role.clone(), min_member: part.needed });
        let all = PodGroup { roles: roles.collect(), ..PodGroup::of(0) };
        let group =
            PodGroup::of(minimum.unwrap_or(all.minimum())).with_roles_within_total(all.roles);
        Self { group, parts, copies: None }
    }
}

fn count(of: &Node, key: &str) -> Parsed<Option<u32>> {
    of.optional(key, |count| count.count(REPLICAS_MAX))
}

/// Past the limit on replicas, the limit on asks refuses it.
fn times(of: &Node, key: &str, each: u32) -> Parsed<u32> {
    Ok(count(of, key)?.unwrap_or(1).saturating_mul(each))
}

fn volcano<'a>(spec: &'a Node, _: Metadata<'_>) -> Parsed<Job<'a>> {
    let part = |(at, task): (usize, &'a Node)| {
        let role = task.name_at("name")?.unwrap_or_else(|| format_args!("default{at}").into());
        let part = Part::new(role, task.need("template")?, count(task, "replicas")?.unwrap_or(0));
        let needed =
            if task.get("dependsOn").is_some() { Some(0) } else { count(task, "minAvailable")? };
        Ok(part.needing(needed.unwrap_or(u32::MAX)))
    };
    let parts = spec.maps("tasks")?.iter().enumerate().map(part).collect::<Parsed<_>>()?;
    let mut job = Job::of(parts, count(spec, "minAvailable")?.filter(|it| *it > 0));
    (job.group.queue, job.group.priority_class) =
        (spec.name_at("queue")?, spec.name_at("priorityClassName")?);
    job.group.topology = Wish::of_volcano(spec, None)?;
    for (task, part) in spec.maps("tasks")?.iter().zip(&job.parts) {
        let policy = task.map("partitionPolicy")?;
        let wish = Wish::of_volcano(policy, count(policy, "partitionSize")?)?;
        job.group.role_topologies.extend(wish.map(|wish| (Pods::OfRole(part.role.clone()), wish)));
    }
    Ok(job)
}

fn job_set<'a>(spec: &'a Node, _: Metadata<'_>) -> Parsed<Job<'a>> {
    let is_in_order = spec.map("startupPolicy")?.text_at("startupPolicyOrder")? == "InOrder";
    let part = |(at, replicated): (usize, &'a Node)| {
        let job = replicated.need("template")?.need("spec")?;
        let parallelism = count(job, "parallelism")?.unwrap_or(1);
        let completions = count(job, "completions")?.unwrap_or(parallelism);
        let at_once = times(replicated, "replicas", parallelism.min(completions))?;
        let part = Part::new(replicated.need("name")?.name()?, job.need("template")?, at_once);
        let part = Part { total: times(replicated, "replicas", completions)?, ..part };
        let is_late = (is_in_order && at > 0) || !replicated.list("dependsOn")?.is_empty();
        Ok(if is_late { part.needing(0) } else { part })
    };
    Ok(Job::of(
        spec.maps("replicatedJobs")?.iter().enumerate().map(part).collect::<Parsed<_>>()?,
        None,
    ))
}

fn leader_worker_set<'a>(spec: &'a Node, _: Metadata<'_>) -> Parsed<Job<'a>> {
    let each = spec.need("leaderWorkerTemplate")?;
    let worker = each.need("workerTemplate")?;
    let parts = vec![
        Part::new("leader", each.get("leaderTemplate").unwrap_or(worker), 1),
        Part::new("worker", worker, count(each, "size")?.unwrap_or(1).saturating_sub(1)),
    ];
    Ok(Job { copies: Some(count(spec, "replicas")?.unwrap_or(1)), ..Job::of(parts, None) })
}

fn kubeflow<'a>(spec: &'a Node, _: Metadata<'_>) -> Parsed<Job<'a>> {
    let roles = spec.entries()?.iter().find(|entry| entry.key.ends_with("ReplicaSpecs"));
    let roles = roles.ok_or_else(|| spec.problem("the job has no `…ReplicaSpecs`"))?;
    let launches_late = spec.text_at("launcherCreationPolicy")? == "WaitForWorkersReady";
    let part = |role: &'a Node| {
        let part = Part::new(
            role.key.to_ascii_lowercase(),
            role.need("template")?,
            times(role, "replicas", 1)?,
        );
        Ok(if launches_late && part.role == "launcher" { part.needing(0) } else { part })
    };
    let policy = spec.map("runPolicy")?.map("schedulingPolicy")?;
    let minimum =
        count(policy, "minAvailable")?.or(count(spec.map("elasticPolicy")?, "minReplicas")?);
    let mut job = Job::of(roles.entries()?.iter().map(part).collect::<Parsed<_>>()?, minimum);
    (job.group.queue, job.group.priority_class) =
        (policy.name_at("queue")?, policy.name_at("priorityClass")?);
    Ok(job)
}

fn ray<'a>(spec: &'a Node, metadata: Metadata<'_>) -> Parsed<Job<'a>> {
    let mut parts = vec![Part::new("head", spec.need("headGroupSpec")?.need("template")?, 1)];
    for workers in spec.maps("workerGroupSpecs")? {
        let least = count(workers, "minReplicas")?.unwrap_or(0);
        let replicas = count(workers, "replicas")?.unwrap_or(0).max(least);
        let part = Part::new(
            workers.need("groupName")?.name()?,
            workers.need("template")?,
            times(workers, "numOfHosts", replicas)?,
        );
        let scales = spec.flag("enableInTreeAutoscaling", false)?;
        parts.push(if scales { part.needing(times(workers, "numOfHosts", least)?) } else { part });
    }
    let (mut job, labels) = (Job::of(parts, None), metadata.labels);
    job.group.queue =
        labels.name_at("volcano.sh/queue-name")?.or(labels.name_at(super::keys::QUEUE)?);
    job.group.priority_class = labels.name_at("ray.io/priority-class-name")?;
    Ok(job)
}

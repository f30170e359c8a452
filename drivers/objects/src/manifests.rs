//! Takes objects in any order, from any number of files, and keeps what scheduling needs.

use std::collections::HashSet;
use std::sync::Arc;

use longshore_engine::Name;

use super::capture::{self, Capture};
use super::cluster::Cluster;
use super::controller::{self, Replicas, replicas};
use super::gangs::{Declared, Membership, PodGroup};
use super::kind::ObjectKind;
use super::metadata::{Metadata, ObjectKey};
use super::node;
use super::operators::{self, Job};
use super::pod::{Phase, Pod, PodReader};
use super::replicas::PodSet;
use super::submit::submit;
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::timeline::Timeline;
use longshore_documents::tree::Node;
use longshore_documents::workload::Origin;

/// The objects of a simulation's inputs.
#[derive(Default)]
pub struct Manifests {
    cluster: Cluster,
    /// In the order of reading, each with the controller that it is the template of.
    sets: Vec<(PodSet, Option<Controller>)>,
    /// The controllers that own a pod of the inputs.
    with_pods: HashSet<ObjectKey>,
    uids: HashSet<Name>,
    /// The pods that name a group and have succeeded.
    finished: Vec<Pod>,
    first_group: Option<Origin>,
    reader: PodReader,
    capture: Capture,
    /// The last file that `serve` wrote.
    captured: Option<Arc<str>>,
}

struct Controller {
    key: ObjectKey,
    owners: Vec<ObjectKey>,
}

impl Manifests {
    /// The kind of a list's item that does not state it, if its fields give it away.
    pub fn apparent_kind(item: &Node) -> Option<&'static str> {
        let has = |section, key| item.get(section).is_some_and(|section| section.has(key));
        match (has("spec", "containers"), has("status", "allocatable")) {
            (true, _) => Some("Pod"),
            (_, true) => Some("Node"),
            _ => None,
        }
    }

    /// Takes one object of this kind.
    pub fn add(
        &mut self,
        kind: &str,
        object: &Node,
        timeline: &mut Timeline,
        report: &mut Report,
    ) -> Parsed<()> {
        // Nobody can mend what a cluster held, so it is read as its scheduler read it.
        let is_captured = self.captured.as_ref() == Some(&report.file);
        report.leniently(is_captured, |report| self.add_by_kind(kind, object, timeline, report))
    }

    fn add_by_kind(
        &mut self,
        kind: &str,
        object: &Node,
        timeline: &mut Timeline,
        report: &mut Report,
    ) -> Parsed<()> {
        // Other projects have a Job or a Node of their own.
        let group = object.text_at("apiVersion")?.rsplit_once('/').map_or("", |(group, _)| group);
        let built_in = ["", "apps", "batch", "extensions", "scheduling.k8s.io", "storage.k8s.io"]
            .contains(&group);
        match kind {
            _ if group == capture::GROUP => {
                self.capture.add(kind, object)?;
                self.captured = Some(report.file.clone());
            }
            _ if let Some(kind) = ObjectKind::named(kind, group).filter(|it| it.is_optional()) => {
                if kind.is_pod_group() {
                    self.first_group.get_or_insert_with(|| report.origin(object.line));
                }
                self.cluster.add(kind, object, report)?;
            }
            _ if !built_in => match operators::job(group, kind, object)? {
                Some(job) => self.add_job((kind, &job), object, report)?,
                None => skip(&format!("{kind} ({group})"), kind, object, report),
            },
            "Node" => timeline.add_node(node::node(object, report)?, report.origin(object.line))?,
            // A cluster took a pod that has a UID, and one such pod must not void a whole dump.
            "Pod" if object.get("metadata").is_some_and(|metadata| metadata.has("uid")) => {
                report.leniently(true, |report| self.add_pod(object, timeline, report))?;
            }
            "Pod" => self.add_pod(object, timeline, report)?,
            _ if controller::KINDS.contains(&kind) => self.add_controller(kind, object, report)?,
            _ => match ObjectKind::named(kind, group) {
                Some(kind) => drop(self.cluster.add(kind, object, report)?),
                None => {
                    refuse_misspelling(kind, object)?;
                    skip(kind, kind, object, report);
                }
            },
        }
        Ok(())
    }

    fn add_pod(
        &mut self,
        object: &Node,
        timeline: &mut Timeline,
        report: &mut Report,
    ) -> Parsed<()> {
        let metadata = Metadata::of(object)?;
        let owners = metadata.owners()?;
        let replaced = owners.iter().any(|(kind, ..)| {
            *kind != "DaemonSet"
                && (controller::KINDS.contains(&&**kind) || operators::makes_pods(kind))
        });
        self.with_pods.extend(owners);
        let skipped = if Phase::of(object)?.has_finished() {
            let pod = self.reader.read_in(object, object, &mut Report::default());
            self.finished.extend(
                pod.ok().filter(|pod| {
                    pod.phase == Phase::Succeeded && pod.template.membership.is_some()
                }),
            );
            "a pod that has finished is skipped"
        } else if object.map("spec")?.maps("containers")?.is_empty() {
            let cause = "a pod without containers is skipped: it is a template for a tool, such as Spark, to complete";
            let fix = "give the pods that the tool makes of it: kubectl get pods -o yaml";
            report.warn_once(cause, object.problem(cause).fix(fix));
            return Ok(());
        } else if metadata.node.name_at("uid")?.is_some_and(|uid| !self.uids.insert(uid)) {
            "a pod is skipped because its UID came before"
        } else {
            let pod = self.reader.read_in(object, object, report)?;
            timeline.count_asks(1, object.line)?;
            let origin = report.origin(object.line);
            let mut set = PodSet::new(pod, Replicas::Itself, replaced, origin);
            if let Some(foreign) = metadata.annotation("longshore.io/foreign") {
                set.is_foreign = foreign.boolean()?;
            }
            self.keep(set, None, report);
            return Ok(());
        };
        report.warn_once(skipped, object.problem(skipped));
        Ok(())
    }

    fn add_controller(&mut self, kind: &str, object: &Node, report: &mut Report) -> Parsed<()> {
        let mut pod =
            self.reader.read_in(object.need("spec")?.need("template")?, object, report)?;
        let (replicas, template) = (replicas(kind, object)?, &pod.template);
        // Kueue and KAI make a gang of a workload whose pods ask for a topology.
        if let Replicas::Count { at_once, .. } = replicas
            && template.wishes.is_some()
            && template.gang.is_none()
            && template.membership.is_none()
        {
            let declared = Declared::Here(Ok(Arc::new(PodGroup::of(at_once))));
            let membership = Membership { group: pod.name.clone(), role: None, declared };
            Arc::make_mut(&mut pod.template).membership = Some(Box::new(membership));
        }
        let key = (kind.into(), pod.namespace.clone(), pod.name.clone());
        let controller = Controller { key, owners: Metadata::of(object)?.owners()? };
        let origin = report.origin(object.line);
        let set = PodSet::new(pod, replicas, kind != "DaemonSet", origin);
        self.keep(set, Some(controller), report);
        Ok(())
    }

    /// A template that declares a gang of its own keeps it.
    fn add_job(
        &mut self,
        (kind, job): (&str, &Job<'_>),
        object: &Node,
        report: &mut Report,
    ) -> Parsed<()> {
        let declared = Declared::Here(Ok(Arc::new(job.group.clone())));
        for part in &job.parts {
            let pod = self.reader.read_in(part.template, object, report)?;
            let key = (Name::from(kind), pod.namespace.clone(), pod.name.clone());
            for copy in 0..job.copies.unwrap_or(1) {
                let group: Name = job
                    .copies
                    .map_or(pod.name.clone(), |_| format_args!("{}-{copy}", pod.name).into());
                let mut pod =
                    Pod { name: format_args!("{group}-{}", part.role).into(), ..pod.clone() };
                if pod.template.gang.is_none() && pod.template.membership.is_none() {
                    let membership = Membership {
                        group,
                        role: Some(part.role.clone()),
                        declared: declared.clone(),
                    };
                    Arc::make_mut(&mut pod.template).membership = Some(Box::new(membership));
                }
                let controller =
                    Controller { key: key.clone(), owners: Metadata::of(object)?.owners()? };
                let replicas = Replicas::Count { total: part.total, at_once: part.at_once };
                self.keep(
                    PodSet::new(pod, replicas, true, report.origin(object.line)),
                    Some(controller),
                    report,
                );
            }
        }
        Ok(())
    }

    fn keep(&mut self, set: PodSet, controller: Option<Controller>, report: &mut Report) {
        if !set.pod.gates.is_empty() {
            let cause = "a pod with scheduling gates is skipped, since nothing here lifts them";
            return report.warn_once(cause, Problem::new(set.origin.line, cause));
        }
        self.sets.push((set, controller));
    }

    /// Adds the pods, once every node and every other object is known.
    pub fn finish(mut self, timeline: &mut Timeline, report: &mut Report) {
        let controllers = self.sets.iter().filter_map(|(_, controller)| controller.as_ref());
        let given: HashSet<ObjectKey> =
            controllers.map(|controller| controller.key.clone()).collect();
        let mut sets = Vec::with_capacity(self.sets.len());
        for (mut set, controller) in self.sets {
            set.end = self.capture.end_of(&set.pod.uid);
            let skipped = match controller {
                Some(controller) if self.with_pods.contains(&controller.key) => {
                    "adds no pods, since pods of it are in the inputs"
                }
                Some(controller) if controller.owners.iter().any(|owner| given.contains(owner)) => {
                    continue;
                }
                Some(_) if matches!(set.replicas, Replicas::Count { total: 0, .. }) => {
                    "adds no pods, since it is finished, suspended or scaled to zero"
                }
                _ => {
                    sets.push(set);
                    continue;
                }
            };
            let problem =
                Problem::new(set.origin.line, format!("{} {skipped}", quoted(&set.pod.name)));
            report.in_file(&set.origin.file, |report| report.warn_once(skipped, problem));
        }
        if let Some(origin) = self.first_group
            && sets.iter().all(|set| set.pod.template.membership.is_none())
        {
            let problem =
                Problem::new(origin.line, "the PodGroup is unused, as no pod names a group");
            report.in_file(&origin.file, |report| report.warn(problem.fix("give its pods too")));
        }
        timeline.topology = timeline
            .topology
            .take()
            .or(Some(self.cluster.network.levels()).filter(|it| !it.is_empty()));
        for node in timeline.nodes_mut() {
            let labels = self.cluster.network.labels_of(node);
            node.labels.extend(labels);
        }
        if !sets.is_empty() {
            self.cluster.devices.is_simulated = true;
            self.cluster.unique_app_ids = self.capture.unique_app_ids;
            self.cluster.ignores_groups = self.capture.ignores_groups;
            self.cluster.ignores_malformed = self.capture.ignores_malformed;
            submit((sets, &self.finished), &mut self.cluster, timeline, report);
        }
    }
}

/// `kind: pod` is a mistake, not a kind that has no bearing on scheduling.
fn refuse_misspelling(kind: &str, object: &Node) -> Parsed<()> {
    let letters = kind.trim_matches(|c: char| !c.is_alphabetic());
    let others = ObjectKind::ALL.map(ObjectKind::name);
    let mut known = ["Node", "Pod", "ConfigMap"].iter().chain(&others).chain(&controller::KINDS);
    match known.find(|known| **known != kind && known.eq_ignore_ascii_case(letters)) {
        Some(meant) => Err(object
            .problem(format!("there is no kind {}", quoted(kind)))
            .fix(format!("write `{meant}`"))),
        None => Ok(()),
    }
}

fn skip(description: &str, kind: &str, object: &Node, report: &mut Report) {
    let cause = format!("the kind {} is skipped", quoted(description));
    let problem = object.problem(&cause);
    let makes_pods =
        ["Job", "Application", "Cluster", "Set", "Workflow"].iter().any(|end| kind.ends_with(end));
    let problem = match kind {
        "PodGroup" => {
            problem.fix("give it the `apiVersion` of Volcano, KAI, scheduler-plugins or Kubernetes")
        }
        "ResourceQuota" => {
            problem.fix(format!("give the Namespace the annotation {}", super::keys::QUOTA))
        }
        _ if makes_pods => {
            problem.fix("give the pods that its controller makes: kubectl get pods -o yaml")
        }
        _ => problem,
    };
    report.warn_once(&cause, problem);
}

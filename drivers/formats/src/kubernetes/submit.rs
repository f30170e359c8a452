//! Turns all the pods of the inputs into steps: their order, their apps and their names.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use longshore_engine::{AppSpec, Name, Resources, Time};

use super::cluster::Cluster;
use super::controller::{Replicas, add_daemon_tolerations};
use super::pod::{Pod, UNIQUE_SUFFIX};
use crate::report::{Parsed, Problem, Report, quoted};
use crate::timeline::Timeline;
use crate::workload::Task;

/// A Pod, or the equal pods of a controller.
#[derive(Clone)]
pub(super) struct PodSet {
    pub pod: Pod,
    pub replicas: Replicas,
    /// Whether a controller makes another when one is evicted.
    pub replaced: bool,
    pub file: Arc<str>,
}

struct App {
    spec: Arc<AppSpec>,
    has_originator: bool,
    names: HashSet<Name>,
    renamed: u32,
}

pub(super) fn submit(
    sets: Vec<PodSet>,
    cluster: &Cluster,
    timeline: &mut Timeline,
    report: &mut Report,
) {
    timeline.give_pod_slots();
    let mut nodes = HashSet::new();
    for (step, node) in timeline.nodes() {
        nodes.insert(node.name.clone());
        if node.capacity.get(Resources::PODS) == 0 && !node.capacity.is_zero() {
            let cause = "the node has no `pods` in its capacity, so no pod fits on it";
            let problem = Problem::new(step.origin.line, cause).fix("add `pods: 110`");
            report.in_file(&step.origin.file, |report| report.warn_once(cause, problem));
        }
    }
    let mut all = Vec::with_capacity(sets.len());
    for set in sets {
        report.file = set.file.clone();
        if set.pod.ask.bound_to.as_ref().is_some_and(|node| !nodes.contains(node)) {
            let cause = "a pod is skipped because it is bound to a node that no input has";
            let fix = "add the nodes to the inputs: kubectl get nodes -o yaml";
            report.warn_once(cause, Problem::new(set.pod.line, cause).fix(fix));
        } else if let Err(problem) = expand(set, &mut all, timeline, report) {
            return report.error(problem);
        }
    }
    if !timeline.ignore_times {
        // What has no time of creation is a manifest that is yet to be applied, so it is newest.
        all.sort_by_cached_key(|PodSet { pod, .. }| {
            (pod.submit_at, pod.created.is_none(), pod.created.clone())
        });
    }

    let running: HashSet<Name> = all
        .iter()
        .filter(|set| set.pod.ask.bound_to.is_some())
        .map(|set| set.pod.app_id())
        .collect();
    let mut apps: HashMap<Name, App> = HashMap::new();
    let mut unbound = Vec::new();
    for set in all {
        report.file = set.file.clone();
        let app = apps.entry(set.pod.app_id()).or_insert_with(|| {
            let mut spec = cluster.app(&set.pod, &timeline.user);
            spec.recovered = running.contains(&spec.id);
            App { spec: Arc::new(spec), has_originator: false, names: HashSet::new(), renamed: 0 }
        });
        let (at, origin) = (Time::ZERO + set.pod.submit_at, report.origin(set.pod.line));
        for task in app.tasks(&set, cluster, report) {
            match task.ask.bound_to {
                Some(_) => timeline.add_pod(at, task, origin.clone()),
                None => unbound.push((at, task, origin.clone())),
            }
        }
    }
    unbound.into_iter().for_each(|(at, task, origin)| timeline.add_pod(at, task, origin));
}

/// Writes out the pods of a controller where they differ in more than their names.
fn expand(
    set: PodSet,
    all: &mut Vec<PodSet>,
    timeline: &mut Timeline,
    report: &mut Report,
) -> Parsed<()> {
    let (line, before) = (set.pod.line, all.len());
    let single = |suffix: &dyn std::fmt::Display| {
        let mut single = PodSet { replicas: Replicas::Itself, ..set.clone() };
        single.pod.ask.name = format_args!("{}-{suffix}", set.pod.ask.name).into();
        single
    };
    match set.replicas {
        Replicas::Itself => all.push(set),
        Replicas::Count { total, at_once } => {
            timeline.count_asks(total, line)?;
            if total == at_once
                && set.pod.app_id.as_ref().is_some_and(|id| id.ends_with(UNIQUE_SUFFIX))
            {
                all.extend((0..total).map(|index| single(&index)));
            } else {
                all.push(set);
            }
        }
        Replicas::PerNode { host_network } => {
            let mut wanted = set.pod.ask.constraints.as_deref().cloned().unwrap_or_default();
            add_daemon_tolerations(&mut wanted, host_network);
            for (step, node) in
                timeline.nodes().filter(|(_, n)| wanted.selects(n) && wanted.tolerates(n))
            {
                let (mut daemon, mut pinned) = (single(&node.name), wanted.clone());
                pinned.required_node = Some(node.name.clone());
                daemon.pod.ask.constraints = Some(Arc::new(pinned));
                daemon.pod.submit_at = daemon.pod.submit_at.max(step.at.since(Time::ZERO));
                all.push(daemon);
            }
            timeline.count_asks((all.len() - before) as u32, line)?;
            if all.len() == before {
                let cause = "the DaemonSet adds no pods, since no node suits it";
                report.warn_once(cause, Problem::new(line, cause));
            }
        }
    }
    Ok(())
}

impl App {
    fn tasks(&mut self, set: &PodSet, cluster: &Cluster, report: &mut Report) -> Vec<Task> {
        let pod = &set.pod;
        self.warn_of_disagreement(pod, report);
        let mut task = Task::new(self.spec.id.clone(), cluster.ask(pod, report));
        task.app_spec = Some(self.spec.clone());
        (task.run_for, task.resubmit) = (pod.run_for, set.replaced);
        let groups = self.spec.gang.as_ref().map_or(&[][..], |gang| &gang.groups);
        if let Some(name) =
            task.ask.task_group.take_if(|name| groups.iter().all(|g| g.name != *name))
        {
            let cause = format!(
                "its app has no task group {}, so the pod is scheduled singly",
                quoted(&name)
            );
            report.warn_once("unknown task group", Problem::new(pod.line, cause));
            task.ask.placeholder = false;
        }
        if pod.is_placeholder && task.ask.bound_to.is_none() {
            let cause =
                "a placeholder pod that is not bound is skipped: its gang asks for that room";
            report.warn_once(cause, Problem::new(pod.line, cause));
            return Vec::new();
        }
        if let Replicas::Count { total, at_once } = set.replicas {
            (task.count, task.parallelism) = (Some(total), (at_once < total).then_some(at_once));
        }
        self.claim_names(&mut task, pod, report);
        if pod.is_placeholder || std::mem::replace(&mut self.has_originator, true) {
            return vec![task];
        }
        // Only the first pod is the originator, and the asks of one task are all alike.
        let mut tasks = match (task.count, task.parallelism) {
            (None | Some(1), _) => vec![task],
            (Some(_), Some(_)) => return vec![task],
            (Some(_), None) => {
                let each = |name| {
                    let mut each = Task { count: None, ..task.clone() };
                    each.ask.name = name;
                    each
                };
                names_of(&task).map(each).collect()
            }
        };
        tasks[0].ask.originator = true;
        tasks
    }

    /// Pods of one app can share a name if they lie in different namespaces or files.
    fn claim_names(&mut self, task: &mut Task, pod: &Pod, report: &mut Report) {
        while names_of(task).any(|name| self.names.contains(&name)) {
            self.renamed += 1;
            task.ask.name = format_args!("{}~{}", pod.ask.name, self.renamed + 1).into();
        }
        self.names.extend(names_of(task));
        if task.ask.name != pod.ask.name {
            let [app, old, new] =
                [&self.spec.id, &pod.ask.name, &task.ask.name].map(|name| quoted(name));
            let cause =
                format!("the app {app} already has a pod {old}, so this one is called {new}");
            report.warn_once("renamed pod", Problem::new(pod.line, cause));
        }
    }

    fn warn_of_disagreement(&self, pod: &Pod, report: &mut Report) {
        let app = &self.spec;
        let differences = [
            ("queue", pod.queue.is_some() && pod.queue != app.queue),
            ("user", pod.user.as_ref().is_some_and(|user| user.name != app.user)),
            (
                "gang",
                pod.gang
                    .as_ref()
                    .is_some_and(|own| Some(&own.groups) != app.gang.as_ref().map(|g| &g.groups)),
            ),
        ];
        for (what, _) in differences.into_iter().filter(|&(_, differs)| differs) {
            let cause = format!(
                "the pod's {what} is ignored: an earlier pod started its app {}",
                quoted(&app.id)
            );
            let problem =
                Problem::new(pod.line, cause).fix("give it an `applicationId` label of its own");
            report.warn_once(&format!("ignored {what}"), problem);
        }
    }
}

fn names_of(task: &Task) -> impl Iterator<Item = Name> + '_ {
    (0..task.count.unwrap_or(1)).map(|index| match task.count {
        Some(_) => format_args!("{}-{index}", task.ask.name).into(),
        None => task.ask.name.clone(),
    })
}

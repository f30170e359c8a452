//! Turns all the pods of the inputs into steps: their order, their apps and their names.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use longshore_engine::{AppSpec, AskRef, AskSpec, Name, Resources, Time};

use super::cluster::Cluster;
use super::controller::Replicas;
use super::gangs::GangText;
use super::groups::form_groups;
use super::namespace::Namespace;
use super::pod::Pod;
use super::priority::PriorityClass;
use super::replicas::PodSet;
use longshore_documents::report::{Problem, Report, quoted};
use longshore_documents::timeline::Timeline;
use longshore_documents::workload::{Action, Task};

struct App {
    spec: Arc<AppSpec>,
    gang: Option<GangText>,
    has_originator: bool,
    names: HashSet<Name>,
    renamed: u32,
}

pub(super) fn submit(
    (sets, finished): (Vec<PodSet>, &[Pod]),
    cluster: &mut Cluster,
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
        report.file = set.origin.file.clone();
        if set.pod.node.as_ref().is_some_and(|node| !nodes.contains(node)) {
            let cause = "a pod is skipped because it is bound to a node that no input has";
            let fix = "add the nodes to the inputs: kubectl get nodes -o yaml";
            report.warn_once(cause, Problem::new(set.origin.line, cause).fix(fix));
        } else if let Err(problem) = set.expand(&mut all, timeline, report) {
            return report.error(problem);
        }
    }
    if !timeline.ignore_times {
        // What has no time of creation is a manifest that is yet to be applied, so it is newest.
        all.sort_by_cached_key(|PodSet { pod, submit_at, .. }| {
            (*submit_at, pod.created.is_none(), pod.created.clone())
        });
    }

    let claiming =
        all.iter().filter(|set| !set.is_foreign && set.pod.device_claims().next().is_some());
    cluster.devices.simulated_pods = claiming.map(|set| set.pod.uid.clone()).collect();
    let mut asks = asks(&all, cluster, report);
    keep_from_evicting_their_hosts(&all, &mut asks, cluster);
    let mut formed =
        form_groups((&mut all, &mut asks), finished, (cluster, &timeline.user), report);
    let bound = all.iter().filter(|set| set.pod.node.is_some() && !set.is_foreign);
    let running: HashSet<Name> = bound.map(|set| cluster.app_id(&set.pod)).collect();
    let mut apps: HashMap<Name, App> = HashMap::new();
    let mut unbound = Vec::new();
    for (set, ask) in all.iter().zip(asks) {
        let Some(ask) = ask else { continue };
        report.file = set.origin.file.clone();
        if set.is_foreign {
            add_foreign(set, ask, timeline, report);
            continue;
        }
        let app = apps.entry(cluster.app_id(&set.pod)).or_insert_with(|| {
            let formed = formed.remove(&cluster.app_id(&set.pod));
            let mut spec = formed.unwrap_or_else(|| cluster.app(&set.pod, &timeline.user));
            spec.recovered = running.contains(&spec.id);
            let gang = set.pod.gang_text().cloned();
            App {
                spec: Arc::new(spec),
                gang,
                has_originator: false,
                names: HashSet::new(),
                renamed: 0,
            }
        });
        if let Err(why) =
            cluster.check_place(&set.pod, app.spec.gang.as_ref(), ask.task_group.as_ref())
            && ask.bound_to.is_none()
        {
            let cause = format!("the pod {} is skipped: {why}", quoted(&set.pod.name));
            report.warn_once(&why, Problem::new(set.origin.line, cause));
            continue;
        }
        let at = Time::ZERO + set.submit_at;
        let shared_claims = cluster.devices.shared_claims(&set.pod);
        for mut task in app.tasks(set, ask, report) {
            task.shared_claims.clone_from(&shared_claims);
            let withdrawal = set.withdrawn_at().map(|end| {
                (
                    end.max(at),
                    Action::RemoveAsk(AskRef { app: task.app.clone(), ask: task.ask.name.clone() }),
                )
            });
            match task.ask.bound_to {
                Some(_) => timeline.add_pod_step(at, Action::AddAsk(Box::new(task)), &set.origin),
                None => unbound.push((at, Action::AddAsk(Box::new(task)), &set.origin)),
            }
            unbound.extend(withdrawal.map(|(at, action)| (at, action, &set.origin)));
        }
    }
    unbound.into_iter().for_each(|(at, action, origin)| timeline.add_pod_step(at, action, origin));
    for node in timeline.nodes_mut() {
        cluster.devices.equip(node, &mut Vec::new());
        cluster.devices.bar_others(node);
        node.attachment_limits.append(&mut cluster.storage.limits(&node.name, &mut Vec::new()));
    }
}

/// A pod could evict another app's pod that keeps their claim allocated, and then lose its room to it, for ever.
fn keep_from_evicting_their_hosts(all: &[PodSet], asks: &mut [Option<AskSpec>], cluster: &Cluster) {
    let mut apps_by_claim: HashMap<Name, HashSet<Name>> = HashMap::new();
    for PodSet { pod, .. } in all {
        for claim in pod.device_claims() {
            apps_by_claim.entry(claim).or_default().insert(cluster.app_id(pod));
        }
    }
    for (set, ask) in all.iter().zip(asks).filter_map(|(set, ask)| Some((set, ask.as_mut()?))) {
        ask.may_preempt &= set.pod.device_claims().all(|claim| apps_by_claim[&claim].len() == 1);
    }
}

fn add_foreign(set: &PodSet, ask: AskSpec, timeline: &mut Timeline, report: &mut Report) {
    let AskSpec { bound_to: Some(node), constraints, identity, .. } = ask else {
        let cause = "a foreign pod that is not bound is skipped";
        return report.warn_once(cause, Problem::new(set.origin.line, cause));
    };
    let name = Name::from(format_args!("{}/{}", set.pod.namespace, set.pod.name));
    let (at, request) = (Time::ZERO + set.submit_at, set.pod.template.request.clone());
    let removal = Action::RemoveForeign { node: node.clone(), name: name.clone() };
    let arrival = Action::AddForeign { node, name, request, constraints, identity };
    timeline.add_pod_step(at, arrival, &set.origin);
    if let Some(span) = set.run_for() {
        timeline.add_pod_step(at + span, removal, &set.origin);
    }
}

/// The ask of each set, or `None` if a live scheduler would hold its pods back.
fn asks(all: &[PodSet], cluster: &mut Cluster, report: &mut Report) -> Vec<Option<AskSpec>> {
    cluster.storage.presume_bindings();
    for PodSet { pod, .. } in all {
        cluster.namespaces.entry(pod.namespace.clone()).or_insert_with_key(Namespace::named);
    }
    let ask = |PodSet { pod, origin, .. }: &PodSet| {
        report.file = origin.file.clone();
        if let (None, Err(name)) =
            (pod.template.priority, PriorityClass::find(&cluster.classes, &pod.template))
        {
            let cause = format!("there is no PriorityClass {}, so the priority is 0", quoted(name));
            report.warn_once(&cause, Problem::new(origin.line, &cause).fix("add it to the inputs"));
        }
        if pod.node.is_none() {
            cluster.storage.presume(pod.consumer(), origin.line, report);
        }
        let ask = cluster.ask(pod, &mut Vec::new());
        cluster.storage.set_mounted(pod.key(), ask.as_ref().ok());
        let is_reported = (pod.template.flaw.is_some() || pod.template.gang_flaw.is_some())
            && report.error_count() > 0;
        if let (Err(why), false) = (&ask, is_reported) {
            let cause = format!("the pod {} is skipped: {why}", quoted(&pod.name));
            let fix = match cluster.group(pod) {
                Ok(_) if cluster.check_wishes(pod).is_err() => {
                    "mend its topology, or give the objects that it names"
                }
                Ok(_) => {
                    "give the objects that its claims need, or take the claims out of its spec"
                }
                Err(_) => "give the PodGroup too, as kubectl get podgroups writes it",
            };
            report.warn_once(why, Problem::new(origin.line, cause).fix(fix));
        }
        ask.ok()
    };
    all.iter().map(ask).collect()
}

impl App {
    fn tasks(&mut self, set: &PodSet, ask: AskSpec, report: &mut Report) -> Vec<Task> {
        let (pod, line) = (&set.pod, set.origin.line);
        self.warn_of_disagreement(set, report);
        let mut task = Task::new(self.spec.id.clone(), ask);
        task.app_spec = Some(self.spec.clone());
        (task.run_for, task.resubmit) =
            (set.run_for(), set.replaced && set.withdrawn_at().is_none());
        let groups = self.spec.gang.as_ref().map_or(&[][..], |gang| &gang.groups);
        if let Some(name) =
            task.ask.task_group.take_if(|name| groups.iter().all(|g| g.name != *name))
        {
            let cause = format!(
                "its app has no task group {}, so the pod is scheduled singly",
                quoted(&name)
            );
            report.warn_once("unknown task group", Problem::new(line, cause));
            task.ask.placeholder = false;
        }
        if pod.placeholder && task.ask.bound_to.is_none() {
            let cause =
                "a placeholder pod that is not bound is skipped: its gang asks for that room";
            report.warn_once(cause, Problem::new(line, cause));
            return Vec::new();
        }
        if let Replicas::Count { total, at_once } = set.replicas {
            (task.count, task.parallelism) = (Some(total), (at_once < total).then_some(at_once));
        }
        self.claim_names(&mut task, set, report);
        if pod.placeholder || std::mem::replace(&mut self.has_originator, true) {
            return vec![task];
        }
        // Only the first pod is the originator, and the asks of one task are all alike.
        let mut tasks = match (task.count, task.parallelism) {
            (None | Some(1), _) => vec![task],
            (Some(_), Some(_)) => return vec![task],
            (Some(_), None) => {
                let each = |(index, name)| {
                    let mut each = Task { count: None, ..task.clone() };
                    (each.ask.name, each.ask.rank) =
                        (name, task.ask.rank.map(|first| first + index));
                    each
                };
                (0..).zip(names_of(&task)).map(each).collect()
            }
        };
        tasks[0].ask.originator = true;
        tasks
    }

    /// Pods of one app can share a name if they lie in different namespaces or files.
    fn claim_names(&mut self, task: &mut Task, set: &PodSet, report: &mut Report) {
        let (pod, line) = (&set.pod, set.origin.line);
        while names_of(task).any(|name| self.names.contains(&name)) {
            self.renamed += 1;
            task.ask.name = format_args!("{}~{}", pod.name, self.renamed + 1).into();
        }
        self.names.extend(names_of(task));
        if task.ask.name != pod.name {
            let [app, old, new] =
                [&self.spec.id, &pod.name, &task.ask.name].map(|name| quoted(name));
            let cause =
                format!("the app {app} already has a pod {old}, so this one is called {new}");
            report.warn_once("renamed pod", Problem::new(line, cause));
        }
    }

    fn warn_of_disagreement(&self, set: &PodSet, report: &mut Report) {
        let (app, pod, line) = (&self.spec, &set.pod.template, set.origin.line);
        let groups = self.gang.as_ref().map(|text| &text.task_groups);
        let differences = [
            ("queue", pod.queue.is_some() && pod.queue != app.queue),
            ("user", pod.user.as_ref().is_some_and(|user| user.name != app.user)),
            ("gang", pod.gang.as_ref().is_some_and(|own| Some(&own.text.task_groups) != groups)),
        ];
        for (what, _) in differences.into_iter().filter(|&(_, differs)| differs) {
            let cause = format!(
                "the pod's {what} is ignored: an earlier pod started its app {}",
                quoted(&app.id)
            );
            let problem =
                Problem::new(line, cause).fix("give it an `applicationId` label of its own");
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

//! In a simulation, the pods of a group wait for each other as they do under `serve`.

use std::collections::{BTreeMap, HashMap};

use longshore_engine::{AppSpec, AskSpec, Name, Time};

use super::cluster::Cluster;
use super::controller::Replicas;
use super::gangs::{Formed, Place, task_group_of};
use super::pod::Pod;
use super::replicas::PodSet;
use longshore_documents::report::{Problem, Report, quoted};
use longshore_documents::timeline::User;

/// Gives the pods of each gang their task groups, and puts them off until enough are there. The
/// pods of one that never has enough lose their asks. Returns the gangs' apps.
pub(super) fn form_groups(
    (sets, asks): (&mut [PodSet], &mut [Option<AskSpec>]),
    finished: &[Pod],
    (cluster, user): (&mut Cluster, &User),
    report: &mut Report,
) -> HashMap<Name, AppSpec> {
    let mut groups = BTreeMap::<Name, (Vec<usize>, Vec<Option<Name>>)>::new();
    for (at, set) in sets.iter().enumerate() {
        if asks[at].is_some() && !set.is_foreign && cluster.membership(&set.pod).is_some() {
            groups.entry(cluster.app_id(&set.pod)).or_default().0.push(at);
        }
    }
    for pod in finished {
        groups.entry(cluster.app_id(pod)).and_modify(|(_, roles)| roles.push(pod.role().cloned()));
    }
    let mut apps = HashMap::new();
    for (id, (members, finished)) in groups {
        let pod = |at: &usize| Some((&sets[*at].pod, asks[*at].as_ref()?, at_once(&sets[*at])));
        let pods = Vec::from_iter(members.iter().filter_map(pod));
        let mut form_by = |time| {
            let there = members.iter().take_while(|at| sets[**at].submit_at <= time).count();
            cluster.form(&pods[..there], &finished, user)
        };
        let mut times = Vec::from_iter(members.iter().map(|at| sets[*at].submit_at));
        times.dedup();
        let first_whole =
            times.partition_point(|time| form_by(*time).is_some_and(|it| it.lack.is_some()));
        let time = times[first_whole.min(times.len() - 1)];
        let Some(Formed { mut app, places, lack }) = form_by(time) else { continue };
        let has_started = members.iter().any(|at| sets[*at].pod.node.is_some());
        if let Some(lack) = lack.filter(|_| !has_started) {
            let PodSet { pod, origin, .. } = &sets[members[0]];
            let problem = Problem::new(
                origin.line,
                format!("the pod {} is skipped: {lack}", quoted(&pod.name)),
            );
            report.in_file(&origin.file, |report| report.warn(problem.fix("give the others too")));
            members.iter().for_each(|at| asks[*at] = None);
            continue;
        }
        let is_put_off = !has_started && times[0] < time;
        app.created = is_put_off.then(|| Time::ZERO + times[0]);
        let (gang, mut places) = (app.gang.as_ref().expect("it was formed"), places.into_iter());
        for at in members {
            let (set, ask) = (&mut sets[at], asks[at].as_mut().expect("it is a member"));
            let late =
                || task_group_of(gang, set.pod.joint_role().or(set.pod.role()), &ask.request);
            let Place { task_group, rank } =
                places.next().unwrap_or_else(|| Place::unranked(late()));
            (ask.task_group, ask.rank) = (Some(task_group), rank);
            if is_put_off && set.submit_at < time {
                ask.created = Some(Time::ZERO + std::mem::replace(&mut set.submit_at, time));
            }
        }
        apps.insert(id, app);
    }
    apps
}

fn at_once(set: &PodSet) -> u32 {
    if let Replicas::Count { at_once, .. } = set.replicas { at_once } else { 1 }
}

//! Makes the engine's gang of a group and its real pods.
//!
//! Each role and size of pod is a task group. The oldest pods make up the minimum.

use std::collections::BTreeMap;
use std::sync::Arc;

use longshore_engine::{
    AppSpec, AskSpec, Constraints, GangSpec, GangStyle, Name, Resources, TaskGroup, Toleration,
    Topology,
};

use super::PodGroup;
use crate::topology::rank_of;
use longshore_documents::report::quoted;

const NO_ROLE: &str = "pods";
/// The room of `minResources` that no member takes yet.
const REST: &str = "~rest";
/// It has no places, so its pods start one by one once the gang has.
const SURPLUS: &str = "~surplus";
const REST_PIECES_MAX: u64 = 100_000;

/// Equal pods that are there.
pub(crate) struct Candidate<'a> {
    pub role: Option<&'a Name>,
    pub ask: &'a AskSpec,
    pub count: u32,
    /// That of its role. Such a role is one task group, whatever sizes its pods have.
    pub topology: Option<Arc<Topology>>,
    /// The roles that share this are one task group.
    pub joint_role: Option<&'a Name>,
}

impl Candidate<'_> {
    fn kind(&self) -> (Option<&Name>, Option<&Resources>, Option<&Arc<Topology>>) {
        let role = self.joint_role.or(self.role);
        let is_whole = self.topology.is_some() && role.is_some();
        (role, (!is_whole).then_some(&self.ask.request), self.topology.as_ref())
    }
}

/// Where a pod belongs in its gang.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Place {
    /// Its task group.
    pub task_group: Name,
    /// Its rank there, or that of the first of several equal pods.
    pub rank: Option<u32>,
}

impl Place {
    pub(crate) fn unranked(task_group: Name) -> Self {
        Self { task_group, rank: None }
    }
}

/// What the pods of a group make.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Formed {
    /// Their app, with its gang.
    pub app: AppSpec,
    /// That of each.
    pub places: Vec<Place>,
    /// Why they are too few, if they are.
    pub lack: Option<String>,
}

impl PodGroup {
    /// `finished` has the role of each pod that has succeeded, as those count towards the minimum.
    pub(crate) fn form(
        &self,
        (name, mut app, topology): (&str, AppSpec, Option<Arc<Topology>>),
        pods: &[Candidate<'_>],
        finished: &[Option<Name>],
    ) -> Formed {
        let (mut taken, lack) = self.choose(pods, finished);
        let rest = if finished.is_empty() { self.fill(pods, &mut taken) } else { Resources::new() };
        let mut groups = Vec::<TaskGroup>::new();
        let mut numbers = std::collections::HashMap::new();
        for (pod, count) in
            pods.iter().zip(&taken).filter(|(pod, count)| **count > 0 || pod.topology.is_some())
        {
            let number = *numbers.entry(pod.kind()).or_insert_with(|| {
                let role = pod.kind().0.map_or(NO_ROLE, Name::as_str);
                let name = match groups.iter().any(|group| group.name == role) {
                    true => format_args!("{role}~{}", groups.len()).into(),
                    false => Name::from(role),
                };
                let mut group = TaskGroup::new(name, 0, pod.ask.request.clone());
                (group.constraints, group.identity) =
                    (pod.ask.constraints.clone(), pod.ask.identity.clone());
                group.topology = pod.topology.clone();
                groups.push(group);
                groups.len() - 1
            });
            groups[number].min_member += count;
        }
        let task_group = |pod: &Candidate<'_>| {
            numbers.get(&pod.kind()).map_or(SURPLUS.into(), |at| groups[*at].name.clone())
        };
        let mut places = Vec::from_iter(pods.iter().map(|pod| Place::unranked(task_group(pod))));
        let has_topology = topology.is_some() || pods.iter().any(|pod| pod.topology.is_some());
        if has_topology && pods.iter().all(|pod| pod.ask.bound_to.is_none()) {
            rank(pods, &mut places);
        }
        groups.extend(groups.first().and_then(|first| pieces(&rest, &first.min_resource)));
        groups.push(TaskGroup::new(SURPLUS, 0, Resources::new()));
        let mut gang = GangSpec::new(groups);
        (gang.style, gang.patient, gang.timeout) = (GangStyle::Hard, true, Some(self.timeout));
        gang.topology = topology;
        app.gang = Some(gang);
        (app.rigid, app.elastic) = (app.rigid || self.is_evicted_whole, !app.rigid);
        Formed {
            app,
            places,
            lack: lack.map(|lack| format!("its group {} has {lack}", quoted(name))),
        }
    }

    /// How many of each make up the minimum, and what is missing from it.
    fn choose(
        &self,
        pods: &[Candidate<'_>],
        finished: &[Option<Name>],
    ) -> (Vec<u32>, Option<String>) {
        let mut needed =
            BTreeMap::from_iter(self.roles.iter().map(|role| (&role.name, role.min_member)));
        let mut of_any_role =
            self.minimum().max(1) - needed.values().fold(0, |sum: u32, it| sum.saturating_add(*it));
        let mut take = |role: Option<&Name>, count: u32| {
            let own = role
                .and_then(|role| needed.get_mut(role))
                .map_or(0, |needed| take_up_to(count, needed));
            own + take_up_to(count - own, &mut of_any_role)
        };
        finished.iter().for_each(|role| _ = take(role.as_ref(), 1));
        let taken = Vec::from_iter(pods.iter().map(|pod| take(pod.role, pod.count)));
        let lack = match self.roles.iter().find(|role| needed[&role.name] > 0) {
            Some(role) => Some(format!(
                "{} of the {} pods of {} that it needs",
                role.min_member.saturating_sub(needed[&role.name]),
                role.min_member,
                quoted(&role.name)
            )),
            None => (of_any_role > 0).then(|| {
                format!(
                    "{} of the {} pods that it needs",
                    self.minimum().saturating_sub(of_any_role),
                    self.minimum()
                )
            }),
        };
        (taken, lack)
    }

    /// Takes more pods while `minResources` has room for them. Returns what is left of it.
    fn fill(&self, pods: &[Candidate<'_>], taken: &mut [u32]) -> Resources {
        let less = |rest: Resources, pod: &Candidate<'_>, count: u32| {
            pod.ask
                .request
                .checked_mul(count.into())
                .map_or_else(Resources::new, |all| rest.beyond(&all))
        };
        let mut rest = pods
            .iter()
            .zip(&*taken)
            .fold(self.min_resources.clone(), |rest, (pod, count)| less(rest, pod, *count));
        for (pod, taken) in pods.iter().zip(taken) {
            let named = pod.ask.request.iter().filter(|(name, _)| self.min_resources.get(name) > 0);
            let fit = named.map(|(name, amount)| rest.get(name) / amount).min().unwrap_or(0);
            let more = fit.min((pod.count - *taken).into()) as u32;
            (rest, *taken) = (less(rest, pod, more), *taken + more);
        }
        rest
    }
}

/// Numbers each task group's pods in the order of their indexes. Running ones stay without a rank,
/// as those that have ended would shift it.
fn rank(pods: &[Candidate<'_>], places: &mut [Place]) {
    let index = |at: &usize| rank_of(&pods[*at].ask.identity.as_ref()?.labels);
    let (mut order, mut next) = (Vec::from_iter(0..pods.len()), BTreeMap::<Name, u32>::new());
    order.sort_by_key(index);
    for at in order {
        let next = next.entry(places[at].task_group.clone()).or_default();
        places[at].rank = Some(std::mem::replace(next, next.saturating_add(pods[at].count)));
    }
}

/// The task group of a pod that comes after its gang was formed.
pub(crate) fn task_group_of(gang: &GangSpec, role: Option<&Name>, request: &Resources) -> Name {
    let role = role.map_or(NO_ROLE, Name::as_str);
    let of_role = || gang.groups.iter().filter(|group| group.name.split('~').next() == Some(role));
    let rest = gang.groups.iter().find(|group| group.shapeless);
    let group = (of_role()
        .filter(|group| group.topology.is_some())
        .min_by_key(|group| group.min_resource != *request))
    .or(rest)
    .or_else(|| of_role().find(|group| group.min_resource == *request))
    .or_else(|| of_role().next());
    group.map_or(SURPLUS.into(), |group| group.name.clone())
}

fn take_up_to(most: u32, from: &mut u32) -> u32 {
    let taken = most.min(*from);
    *from -= taken;
    taken
}

/// Cuts room into pieces like a member that is there, so that each fits a node. Devices set their
/// number, as a device cannot be cut.
fn pieces(rest: &Resources, like: &Resources) -> Option<TaskGroup> {
    let is_device = |name: &str| name.contains('/');
    let has_devices = rest.iter().any(|(name, _)| is_device(name));
    let least = |name: &str| {
        if is_device(name) || name == Resources::CPU { Resources::scale(name) } else { 1 << 30 }
    };
    let counts = rest.iter().filter(|(name, _)| is_device(name) == has_devices);
    let counts = counts
        .map(|(name, amount)| (amount as u64).div_ceil(like.get(name).max(least(name)) as u64));
    let count = counts.max()?.min(REST_PIECES_MAX) as i64;
    let piece = |(name, amount)| {
        let step = if is_device(name) && amount / count >= least(name) { least(name) } else { 1 };
        (name, amount / count / step * step)
    };
    let size = Resources::from_iter(rest.iter().map(piece)).with(Resources::PODS, 1);
    let mut group = TaskGroup::new(REST, count as u32, size);
    // Nobody knows yet which nodes its pods will tolerate.
    let mut anywhere = Constraints::default();
    anywhere.tolerations.push(Toleration { key: None, value: None, effect: None });
    (group.shapeless, group.constraints) = (true, Some(Arc::new(anywhere)));
    Some(group)
}

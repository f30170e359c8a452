//! The topologies of a pod's gang and of its role, from its group and from its own annotations.

use std::sync::Arc;

use longshore_engine::{GangSpec, Name, Topology};

use super::cluster::Cluster;
use super::pod::Pod;
use super::topology::Wish;

/// That of a gang, and that of one role.
pub(super) type Topologies = [Option<Arc<Topology>>; 2];

impl Cluster {
    /// What a pod's gang asks, and what its role does.
    pub(super) fn wishes<'a>(&'a self, pod: &'a Pod) -> [Option<&'a Wish>; 2] {
        let (template, group) = (&pod.template, self.group(pod).ok().flatten());
        let (whole, role) = template
            .wishes
            .as_ref()
            .map_or((None, None), |it| (it.gang.as_ref(), it.role.as_ref()));
        let described = template.gang.as_ref().and_then(|gang| {
            let number =
                gang.spec.groups.iter().position(|it| Some(&it.name) == pod.task_group())?;
            gang.members[number].topology.as_ref()
        });
        let of_role = group.and_then(|group| group.topology_of(pod.role(), &pod.identity.labels));
        [group.and_then(|group| group.topology.as_ref()).or(whole), of_role.or(described).or(role)]
    }

    /// The topologies of a gang, and of each of these roles.
    pub(super) fn topologies(
        &self,
        whole: Option<&Wish>,
        roles: &[Option<&Wish>],
    ) -> Result<Vec<Topologies>, String> {
        let mut all = Vec::from_iter(whole);
        for role in roles.iter().flatten() {
            all.extend((!all.contains(role)).then_some(*role));
        }
        let of_gang = whole.map(|whole| self.network.resolve(whole, &all)).transpose()?.flatten();
        let of_role = |role: &Wish| match of_gang {
            Some(_) => self.network.resolve(role, &all),
            None => self.network.resolve(role, &[role]),
        };
        roles
            .iter()
            .map(|role| Ok([of_gang.clone(), role.map(of_role).transpose()?.flatten()]))
            .collect()
    }

    /// Why a pod cannot have the topology that it asks for.
    pub(super) fn check_wishes(&self, pod: &Pod) -> Result<(), String> {
        let [whole, role] = self.wishes(pod);
        let others =
            pod.template.gang.iter().flat_map(|gang| &gang.members).map(|it| it.topology.as_ref());
        self.topologies(whole, &Vec::from_iter(others.chain([role])))?;
        let is_alone = self.membership(pod).is_none() && pod.task_group().is_none();
        match is_alone && pod.owner.is_some() && [whole, role].iter().any(|it| binds(*it, pod)) {
            true => {
                Err("it requires a topology, and is in no gang: give its pods a PodGroup".into())
            }
            false => Ok(()),
        }
    }

    /// Why a pod cannot join a gang that others have formed, in this task group.
    pub(super) fn check_place(
        &self,
        pod: &Pod,
        gang: Option<&GangSpec>,
        group: Option<&Name>,
    ) -> Result<(), String> {
        let own = gang.into_iter().flat_map(|gang| &gang.groups).find(|it| Some(&it.name) == group);
        let has = [
            gang.is_some_and(|it| it.topology.is_some()),
            own.is_some_and(|it| it.topology.is_some()),
        ];
        match gang.is_some()
            && self.wishes(pod).iter().zip(has).any(|(wish, has)| !has && binds(*wish, pod))
        {
            true => Err("it requires a topology that its gang was formed without".into()),
            false => Ok(()),
        }
    }
}

/// Where Kueue runs, it has chosen the domain already, and says so in the node selector.
fn binds(wish: Option<&Wish>, pod: &Pod) -> bool {
    let selector = &pod.template.placement.fixed.node_selector;
    let is_settled = |wish: &Wish| {
        selector.contains_key("kubernetes.io/hostname")
            || wish.labels().any(|it| selector.contains_key(it))
    };
    wish.is_some_and(|wish| wish.is_binding() && !is_settled(wish))
}

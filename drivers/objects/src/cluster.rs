//! The one place where a pod becomes an ask and an app, given the objects that it refers to.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use longshore_engine::{
    AppSpec, AskSpec, Constraints, GangSpec, Identity, Labels, Name, Requirement,
};

use super::dependents::Topic;
use super::devices::Devices;
use super::gangs::{self, Candidate, Declared, Formed, Gang, Membership, PodGroup, group_app_id};
use super::keys::{APP_ID, QUEUE};
use super::kind::ObjectKind;
use super::metadata::Metadata;
use super::namespace::Namespace;
use super::placement::Placement;
use super::pod::Pod;
use super::ports;
use super::priority::PriorityClass;
use super::storage::Storage;
use super::template::UNIQUE_SUFFIX;
use super::topology::{Network, rank_of};
use longshore_documents::report::{Parsed, Report, quoted};
use longshore_documents::timeline::User;
use longshore_documents::tree::Node;
use longshore_documents::values::Shared;

/// An id is also the value of a label.
const APP_ID_BYTES_MAX: usize = 63;
/// What that leaves for the namespace in front of a UID.
const NAMESPACE_BYTES_MAX: usize = 26;

/// The objects that pods refer to. Each change returns the topics that it touches.
#[derive(Clone, Debug, Default)]
pub(super) struct Cluster {
    pub namespaces: BTreeMap<Name, Namespace>,
    pub classes: HashMap<Name, PriorityClass>,
    pub storage: Storage,
    pub devices: Devices,
    pub network: Network,
    /// A pod that names no app is an app of its own.
    pub unique_app_ids: bool,
    /// Pods that name a group are read as if they did not.
    pub ignores_groups: bool,
    /// A malformed gang or quota counts as none, as it did for the scheduler that is replayed.
    pub ignores_malformed: bool,
    /// By kind and app id. An error is what is wrong with the group.
    pub groups: HashMap<(ObjectKind, Name), Result<Arc<PodGroup>, Name>>,
    constraints: Shared<Constraints>,
}

impl Cluster {
    pub fn add(
        &mut self,
        kind: ObjectKind,
        object: &Node,
        report: &mut Report,
    ) -> Parsed<Vec<Topic>> {
        let metadata = Metadata::of(object)?;
        let name = metadata.name(object)?;
        match kind {
            ObjectKind::Namespace => {
                let new = Namespace::read(&name, metadata, report);
                let old = self.namespaces.insert(name.clone(), new.clone());
                let relabelled = old
                    .as_ref()
                    .is_none_or(|old| old.labels != new.labels)
                    .then_some(Topic::Namespaces);
                let mended =
                    (old.and_then(|old| old.flaw) != new.flaw).then_some(Topic::Quota(name));
                Ok(relabelled.into_iter().chain(mended).collect())
            }
            ObjectKind::PriorityClass => {
                self.classes.insert(name, PriorityClass::read(object)?);
                Ok(Vec::new())
            }
            _ if kind.is_pod_group() => {
                let id = group_app_id(&metadata.namespace()?, &name);
                let group =
                    gangs::read_group(kind, object).map(Arc::new).map_err(|problem| {
                        let cause = Name::from(problem.cause.as_str());
                        report.warn(problem.within(format_args!(
                            "the group {} holds back its pods",
                            quoted(&name)
                        )));
                        cause
                    });
                let is_same = self.groups.insert((kind, id.clone()), group.clone()) == Some(group);
                Ok(if is_same { Vec::new() } else { vec![Topic::Group(id)] })
            }
            _ if kind.describes_network() => {
                self.network.set(kind, name, Some(object)).map(|()| network_topics(kind))
            }
            _ if kind.describes_devices() => {
                self.devices.set(kind, (metadata.namespace()?, name), Some(object))
            }
            _ => self.storage.set(kind, (metadata.namespace()?, name), Some(object)),
        }
    }

    pub fn remove(&mut self, kind: ObjectKind, namespace: &str, name: &str) -> Vec<Topic> {
        match kind {
            ObjectKind::Namespace => {
                Vec::from_iter(self.namespaces.remove(name).map(|_| Topic::Namespaces))
            }
            ObjectKind::PriorityClass => {
                self.classes.remove(name);
                Vec::new()
            }
            _ if kind.is_pod_group() => {
                let removed = self.groups.remove_entry(&(kind, group_app_id(namespace, name)));
                Vec::from_iter(removed.map(|((_, id), _)| Topic::Group(id)))
            }
            // Only reading an object can fail.
            _ if kind.describes_network() => self
                .network
                .set(kind, name.into(), None)
                .map(|()| network_topics(kind))
                .unwrap_or_default(),
            _ if kind.describes_devices() => {
                self.devices.set(kind, (namespace.into(), name.into()), None).unwrap_or_default()
            }
            _ => self.storage.set(kind, (namespace.into(), name.into()), None).unwrap_or_default(),
        }
    }

    /// The ask, or why a pod that is not bound can start nowhere.
    /// `topics` gets all that either answer rests on.
    pub fn ask(&mut self, pod: &Pod, topics: &mut Vec<Topic>) -> Result<AskSpec, String> {
        let template = &pod.template;
        if pod.node.is_some() {
            return Ok(self.bound_ask(pod, topics));
        }
        if let Some(flaw) = &template.flaw {
            return Err(format!("its spec cannot be read: {flaw}"));
        }
        if !self.ignores_malformed {
            if let Some(flaw) = &template.gang_flaw {
                return Err(format!("its gang cannot be read: {flaw}"));
            }

            if let Some(flaw) = self.namespaces.get(&pod.namespace).and_then(|it| it.flaw.as_ref())
            {
                topics.push(Topic::Quota(pod.namespace.clone()));
                return Err(format!("the quota of its namespace cannot be read: {flaw}"));
            }
        }
        topics.extend(self.membership(pod).map(|_| Topic::Group(self.app_id(pod))));
        self.group(pod)?;
        if template.gang.is_some() || self.wishes(pod) != [None; 2] {
            topics.push(Topic::Network);
            self.check_wishes(pod)?;
        }
        let mut constraints = self.resolve(&template.placement, &pod.identity, topics);
        self.storage.add_usage(pod.consumer(), &mut constraints, topics);
        self.storage.add_needs(pod.consumer(), &mut constraints, topics)?;
        self.ask_with(pod, constraints, topics)
    }

    /// What a pod takes up where it already runs, which nothing can refuse.
    pub fn bound_ask(&mut self, pod: &Pod, topics: &mut Vec<Topic>) -> AskSpec {
        let mut constraints = self.resolve(&pod.template.placement, &pod.identity, topics);
        self.storage.add_usage(pod.consumer(), &mut constraints, topics);
        // A simulation asks for it again if it is evicted.
        constraints.volume_affinity = self.storage.reach(pod.consumer());
        self.ask_with(pod, constraints, topics)
            .unwrap_or_else(|_| AskSpec::new(pod.name.clone(), pod.template.request.clone()))
    }

    fn ask_with(
        &mut self,
        pod: &Pod,
        mut constraints: Constraints,
        topics: &mut Vec<Topic>,
    ) -> Result<AskSpec, String> {
        let devices = self.devices.add_needs(pod, &mut constraints, topics)?;
        let template = &pod.template;
        let group = self.group(pod).ok().flatten().filter(|_| template.priority_class.is_none());
        let of_group =
            group.and_then(|group| self.classes.get(group.priority_class.as_ref()?)).copied();
        let class = of_group
            .or(PriorityClass::find(&self.classes, template).ok())
            .unwrap_or(PriorityClass::of(0));
        ports::merge(&mut constraints.tokens);
        let mut ask = AskSpec::new(pod.name.clone(), template.request.clone());
        devices.amounts.iter().for_each(|(name, amount)| ask.request.set(name, amount));
        ask.claimed = devices.claimed;
        ask.constraints = self.constraints.share(constraints);
        ask.identity = Some(Arc::clone(&pod.identity));
        ask.bound_to = pod.node.clone();
        ask.task_group = template.task_group.clone();
        let rank = template.task_group.as_ref().and_then(|_| rank_of(&pod.identity.labels));
        ask.rank = rank.and_then(|(job, index)| (job == 0).then_some(index));
        ask.estimate = template.estimate;
        ask.priority = template.priority.filter(|_| of_group.is_none()).unwrap_or(class.value);
        ask.may_preempt = template.may_preempt.unwrap_or(class.may_preempt);
        ask.protected = !template.allow_preemption.unwrap_or(class.allow_preemption);
        ask.placeholder = pod.placeholder && ask.bound_to.is_some() && ask.task_group.is_some();
        Ok(ask)
    }

    pub fn membership<'a>(&self, pod: &'a Pod) -> Option<&'a Membership> {
        pod.template.membership.as_deref().filter(|_| !self.ignores_groups)
    }

    /// The group that a pod names, or why it cannot be had.
    pub fn group<'a>(&'a self, pod: &'a Pod) -> Result<Option<&'a Arc<PodGroup>>, String> {
        let Some(Membership { group: name, declared, .. }) = self.membership(pod) else {
            return Ok(None);
        };
        let group = match declared {
            Declared::Here(group) => group,
            Declared::By(kind) => self.groups.get(&(*kind, self.app_id(pod))).ok_or_else(|| {
                format!("it waits for its group {} in {}", quoted(name), kind.resource())
            })?,
        };
        group
            .as_ref()
            .map(Some)
            .map_err(|cause| format!("its group {} cannot be used: {cause}", quoted(name)))
    }

    /// What the pods of one group make, unless that is no gang. Each comes with its ask, and with how
    /// many there are like it. The oldest is first.
    pub fn form(
        &mut self,
        pods: &[(&Pod, &AskSpec, u32)],
        finished: &[Option<Name>],
        user: &User,
    ) -> Option<Formed> {
        let (first, ..) = pods.first()?;
        let group = Arc::clone(self.gang_group(first)?);
        let whole = pods.iter().find_map(|(pod, ..)| self.wishes(pod)[0]);
        let roles = Vec::from_iter(pods.iter().map(|(pod, ..)| self.wishes(pod)[1]));
        let (topologies, flaw) = match self.topologies(whole, &roles) {
            Ok(all) => (all, None),
            Err(flaw) => (vec![Default::default(); pods.len()], Some(flaw)),
        };
        let candidates =
            pods.iter().zip(&topologies).map(|(&(pod, ask, count), [_, own])| Candidate {
                role: pod.role(),
                ask,
                count,
                topology: own.clone(),
                joint_role: pod.joint_role(),
            });
        let whole =
            (&*self.membership(first)?.group, self.app(first, user), topologies[0][0].clone());
        let formed = group.form(whole, &Vec::from_iter(candidates), finished);
        Some(Formed { lack: flaw.or(formed.lack), ..formed })
    }

    /// The group of a pod, if that is there and its pods start together.
    pub fn gang_group<'a>(&'a self, pod: &'a Pod) -> Option<&'a Arc<PodGroup>> {
        self.group(pod).ok()?.filter(|group| group.is_gang() || pod.template.wishes.is_some())
    }

    pub fn app_id(&self, pod: &Pod) -> Name {
        if let Some(membership) = self.membership(pod) {
            return group_app_id(&pod.namespace, &membership.group);
        }
        let cut = |text: &str, most| Name::from(&text[..text.floor_char_boundary(most)]);
        let unique = |stem: &str| Name::from(format_args!("{stem}-{}", pod.key()));
        let shared = || cut(&format!("yunikorn-{}-autogen", pod.namespace), APP_ID_BYTES_MAX);
        let id = match &pod.template.app_id {
            Some(id) => id.strip_suffix(UNIQUE_SUFFIX).map_or_else(|| id.clone(), unique),
            None if self.unique_app_ids => {
                cut(&unique(&cut(&pod.namespace, NAMESPACE_BYTES_MAX)), APP_ID_BYTES_MAX)
            }
            None => shared(),
        };
        // An app has one queue and one user, so pods that differ in those cannot share their namespace's.
        let mut own = pod.queue().into_iter().chain(pod.user()).peekable();
        let is_of_gang = pod.gang_text().is_some() || pod.task_group().is_some();
        match own.peek().is_some() && !is_of_gang && id == shared() {
            true => own.fold(id, |id, part| format_args!("{id}:{part}").into()),
            false => id,
        }
    }

    /// The app that the pod starts, if it is the first with its id.
    pub fn app(&mut self, pod: &Pod, default_user: &User) -> AppSpec {
        let template = &pod.template;
        let mut app = template.user.as_deref().unwrap_or(default_user).app(self.app_id(pod));
        app.queue = template.queue.clone();
        // Volcano writes `default` where no queue was named.
        let named = self.group(pod).ok().flatten().and_then(|group| group.queue.clone());
        if let Some(queue) = named.filter(|queue| *queue != "default") {
            (app.queue, app.finds_leaf, app.needs_its_queue) = (Some(queue), true, true);
        }
        app.gang = template.gang.as_ref().map(|gang| self.gang(gang, &app, pod));
        app.rigid = template.rigid;
        app.recovered = pod.node.is_some();
        app.tags.insert("namespace".into(), pod.namespace.clone());
        if let Some(namespace) = self.namespaces.get(&pod.namespace) {
            let parent = namespace.parent_queue.clone();
            app.tags.extend(parent.map(|queue| ("namespace.parentqueue".into(), queue)));
            app.queue_quota = namespace.quota.clone();
        }
        app
    }

    /// Each group's placeholders have the labels that their pods get.
    fn gang(&mut self, gang: &Gang, app: &AppSpec, origin: &Pod) -> GangSpec {
        let (mut spec, namespace) = (gang.spec.clone(), &origin.namespace);
        let [whole, own] = self.wishes(origin);
        let roles = Vec::from_iter(spec.groups.iter().zip(&gang.members).map(|(group, member)| {
            member.topology.as_ref().or(own.filter(|_| Some(&group.name) == origin.task_group()))
        }));
        // A pod whose topologies are faulty is held, unless it runs already.
        for (group, both) in
            spec.groups.iter_mut().zip(self.topologies(whole, &roles).unwrap_or_default())
        {
            [spec.topology, group.topology] = both;
        }
        for (group, member) in spec.groups.iter_mut().zip(&gang.members) {
            let mut labels: Labels = member.labels.clone();
            labels.insert(APP_ID.into(), app.id.clone());
            labels.insert(QUEUE.into(), app.queue.clone().unwrap_or_default());
            let identity = Identity::new(namespace.clone(), labels);
            let constraints = self.resolve(&member.placement, &identity, &mut Vec::new());
            group.constraints = self.constraints.share(constraints);
            group.identity = Some(Arc::new(identity));
        }
        spec
    }

    fn resolve(
        &self,
        placement: &Placement,
        own: &Identity,
        topics: &mut Vec<Topic>,
    ) -> Constraints {
        placement.resolve(own, &mut |tests: &[Requirement]| {
            topics.push(Topic::Namespaces);
            let passes = |labels| tests.iter().all(|test| test.holds(labels));
            let found = self.namespaces.iter().filter(|(_, namespace)| passes(&namespace.labels));
            found.map(|(name, _)| name.clone()).collect()
        })
    }
}

fn network_topics(kind: ObjectKind) -> Vec<Topic> {
    [Topic::Network]
        .into_iter()
        .chain((kind == ObjectKind::HyperNode).then_some(Topic::HyperNodes))
        .collect()
}

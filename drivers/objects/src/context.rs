//! Reads objects one at a time, as a live scheduler gets them.

use std::fmt;

use longshore_engine::{AppSpec, AskSpec, ForeignSpec, GangSpec, Name, NodeSpec, VolumeChoice};

use super::cluster::Cluster;
use super::dependents::{Dependents, Topic};
use super::devices::{DeviceStep, Holding, Placed};
use super::gangs::{Formed, Place, task_group_of};
use super::kind::ObjectKind;
use super::pod::Pod;
use super::storage::{ClaimPlan, ClaimStep, VolumePlan};
use longshore_documents::diagnostic::{Diagnostic, printable};
use longshore_documents::timeline::User;
use longshore_documents::tree::read_object;

/// The objects of a cluster that its pods refer to. It turns pods into asks and apps, and says
/// which of its answers a later change has [outdated](Self::take_stale).
///
/// A simulation converts pods with the same code.
///
/// ```
/// # use longshore_objects::{PodContext, PodReader};
/// let json = r#"{"metadata": {"name": "web", "labels": {"applicationId": "shop"}},
///     "spec": {"containers": [{"resources": {"limits": {"cpu": "500m"}}}]}}"#;
/// let (pod, _warnings) = PodReader::default().read(json)?;
/// let mut context = PodContext::default();
/// assert_eq!(context.app(&pod).id, "shop");
/// assert_eq!(context.ask(&pod)?.request.to_string(), "cpu=0.5, pods=1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct PodContext {
    cluster: Cluster,
    pods: Dependents,
    nodes: Dependents,
}

/// Why a pod cannot start, whatever room there is. `Display` is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held(String);

/// What may get another answer than it last got.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stale {
    /// The UIDs of pods.
    pub pods: Vec<Name>,
    /// The names of nodes.
    pub nodes: Vec<Name>,
}

impl PodContext {
    /// Adds or replaces an object, given as JSON. Returns warnings of what was ignored.
    pub fn set(&mut self, kind: ObjectKind, json: &str) -> Result<Vec<Diagnostic>, Diagnostic> {
        let (touched, warnings) = read_object(kind.name(), json, |object, report| {
            self.cluster.add(kind, object, report)
        })?;
        self.touch(&touched);
        Ok(warnings)
    }

    /// Forgets an object. The namespace is not read for a kind that has none.
    pub fn remove(&mut self, kind: ObjectKind, namespace: &str, name: &str) {
        let touched = self.cluster.remove(kind, namespace, name);
        self.touch(&touched);
    }

    /// Whether a pod that names no app is an app of its own, or joins that of its namespace.
    pub fn set_unique_app_ids(&mut self, unique: bool) {
        self.cluster.unique_app_ids = unique;
    }

    /// Whether pods that name a PodGroup are read as if they did not.
    pub fn set_ignores_groups(&mut self, ignores: bool) {
        self.cluster.ignores_groups = ignores;
    }

    /// Whether a pod names a PodGroup. All the pods of one have the same app.
    pub fn names_a_group(&self, pod: &Pod) -> bool {
        self.cluster.membership(pod).is_some()
    }

    /// Whether that group is there, and its pods start together.
    pub fn is_in_a_gang(&self, pod: &Pod) -> bool {
        self.cluster.gang_group(pod).is_some()
    }

    /// How many pods the group of this app needs, if it is there and can be used.
    pub fn group_minimum(&self, kind: ObjectKind, app: &Name) -> Option<u32> {
        Some(self.cluster.groups.get(&(kind, app.clone()))?.as_ref().ok()?.minimum())
    }

    /// What the pods of one group make with their asks, the oldest first, unless that is no gang.
    /// `finished` has the [role](Pod::role) of each that has succeeded.
    pub fn form(&mut self, pods: &[(&Pod, AskSpec)], finished: &[Option<Name>]) -> Option<Formed> {
        let pods = Vec::from_iter(pods.iter().map(|(pod, ask)| (*pod, ask, 1)));
        self.cluster.form(&pods, finished, &User::default())
    }

    /// The place of a pod that comes after its gang was [formed](Self::form).
    pub fn late_place(gang: &GangSpec, pod: &Pod) -> Place {
        Place::unranked(task_group_of(gang, pod.joint_role().or(pod.role()), &pod.template.request))
    }

    /// Whether a pod may join a gang in this task group.
    pub fn check_place(
        &self,
        pod: &Pod,
        gang: Option<&GangSpec>,
        group: Option<&Name>,
    ) -> Result<(), Held> {
        self.cluster.check_place(pod, gang, group).map_err(Held)
    }

    /// The levels that the cluster's `Topology` objects or HyperNodes give, widest first.
    pub fn levels(&self) -> Vec<Name> {
        self.cluster.network.levels()
    }

    /// The id of a pod's app.
    pub fn app_id(&self, pod: &Pod) -> Name {
        self.cluster.app_id(pod)
    }

    /// The app that a pod starts, if it is the first with its id. The caller sets `created`.
    pub fn app(&mut self, pod: &Pod) -> AppSpec {
        self.cluster.app(pod, &User::default())
    }

    /// A pod's ask, named like the pod. The caller sets `originator` and `created`.
    /// A pod that is bound is never held.
    pub fn ask(&mut self, pod: &Pod) -> Result<AskSpec, Held> {
        let mut topics = Vec::new();
        let ask = self.cluster.ask(pod, &mut topics);
        self.note(pod, topics, ask.as_ref().ok());
        ask.map_err(Held)
    }

    /// What another scheduler's pod takes up on its node.
    pub fn foreign(&mut self, pod: &Pod) -> ForeignSpec {
        let mut topics = Vec::new();
        let ask = self.cluster.bound_ask(pod, &mut topics);
        self.note(pod, topics, Some(&ask));
        // Its devices are held by its claims.
        let mut task = ForeignSpec::from(pod.template.request.clone());
        (task.constraints, task.identity) = (ask.constraints, ask.identity);
        task
    }

    /// Forgets a pod that has finished or is gone.
    pub fn forget(&mut self, uid: &str) {
        self.pods.forget(uid);
        let touched = self.cluster.storage.set_mounted(uid, None);
        self.touch(&touched);
    }

    /// Adds to a node what other objects say of it: its limits on volumes, its HyperNodes and its devices.
    pub fn complete_node(&mut self, mut node: NodeSpec) -> NodeSpec {
        let mut topics = vec![Topic::HyperNodes];
        node.attachment_limits = self.cluster.storage.limits(&node.name, &mut topics);
        let labels = self.cluster.network.labels_of(&node);
        node.labels.extend(labels);
        self.cluster.devices.equip(&mut node, &mut topics);
        self.nodes.note(&node.name, topics);
        node
    }

    /// Forgets a node that is gone.
    pub fn forget_node(&mut self, name: &str) {
        self.nodes.forget(name);
        self.cluster.devices.forget_node(name);
    }

    /// The pods and nodes whose answers have been outdated since the last call. Each is named
    /// once, and then no more until it has been asked about again.
    pub fn take_stale(&mut self) -> Stale {
        let touched = self.cluster.devices.take_touched();
        self.touch(&touched);
        Stale { pods: self.pods.take_stale(), nodes: self.nodes.take_stale() }
    }

    /// The claims to bind before a placed pod is bound, if any. It checks the engine's choices
    /// against the objects as they now are.
    pub fn volume_plan(
        &self,
        pod: &Pod,
        node: &NodeSpec,
        chosen: &[VolumeChoice],
    ) -> Result<Option<VolumePlan>, Held> {
        self.cluster.storage.plan(pod.consumer(), node, chosen).map_err(Held)
    }

    /// What is left to do for one claim of a plan, or why the plan has failed.
    pub fn claim_step(&self, plan: &VolumePlan, claim: &ClaimPlan) -> Result<ClaimStep, Held> {
        let failed = |cause| Held(format!("the claim `{}` {cause}", claim.name));
        self.cluster.storage.claim_step(plan, claim).map_err(failed)
    }

    /// The next write to a placed pod's resource claims, with that claim's key, if any is left.
    pub fn device_step(
        &mut self,
        pod: &Pod,
        placed: Placed<'_>,
    ) -> Result<Option<(Name, DeviceStep)>, Held> {
        self.cluster.devices.next_step(pod, placed).map_err(Held)
    }

    /// What the resource claim with this `namespace/name` holds, if it is allocated.
    pub fn holding(&mut self, claim: &str) -> Option<Holding> {
        self.cluster.devices.holding(claim)
    }

    /// The key of each resource claim that is allocated.
    pub fn allocated_claims(&self) -> Vec<Name> {
        self.cluster.devices.allocated_claims()
    }

    fn note(&mut self, pod: &Pod, topics: Vec<Topic>, ask: Option<&AskSpec>) {
        self.pods.note(&pod.uid, topics);
        if !pod.template.mounts.is_empty() {
            let touched = self.cluster.storage.set_mounted(&pod.uid, ask);
            self.touch(&touched);
        }
    }

    fn touch(&mut self, topics: &[Topic]) {
        for topic in topics {
            self.pods.touch(topic);
            self.nodes.touch(topic);
        }
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(&self.0).fmt(f)
    }
}

impl std::error::Error for Held {}

//! What a driver says about nodes, apps and asks. Build each with `new`, then set its fields.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::optional_seconds;
use super::{
    Constraints, Error, Identity, Labels, Name, Pools, Resources, Taint, TaintEffect, Time,
    Topology,
};

/// A machine that can hold asks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeSpec {
    /// Unique among live nodes. A node that returns under its old name is a new node.
    pub name: Name,
    /// What it offers. GPUs are whole devices, at most [`GPUS_MAX`](Self::GPUS_MAX).
    pub capacity: Resources,
    /// What selectors and affinities test.
    pub labels: Labels,
    /// What asks must tolerate.
    pub taints: Vec<Taint>,
    /// `false` cordons the node: it keeps what it runs and takes only asks that require it or
    /// tolerate that.
    pub schedulable: bool,
    /// By driver, the most [volumes](super::Attachment) that it attaches. Others have no limit.
    pub attachment_limits: BTreeMap<Name, u32>,
    /// Those that asks [claim](Constraints::devices), in the order in which they are given out.
    pub devices: Vec<super::Device>,
    pub(crate) pools: Pools,
}

impl NodeSpec {
    /// The most GPUs on one node. Time-sliced devices are advertised by the hundred.
    pub const GPUS_MAX: i64 = u16::MAX as i64;

    /// A schedulable node without labels or taints.
    pub fn new(name: impl Into<Name>, capacity: Resources) -> Self {
        let (labels, taints, attachment_limits) = Default::default();
        Self {
            name: name.into(),
            capacity,
            labels,
            taints,
            schedulable: true,
            attachment_limits,
            devices: Vec::new(),
            pools: Pools::default(),
        }
    }

    /// The pools that its labels put it in, once an engine has it.
    pub fn pools(&self) -> &Pools {
        &self.pools
    }

    pub(crate) fn soft_taints(&self) -> impl Iterator<Item = &Taint> {
        self.taints.iter().filter(|taint| taint.effect == TaintEffect::PreferNoSchedule)
    }

    /// Checks the capacity as the engine will.
    pub fn validate(&self) -> Result<(), Error> {
        validate_amounts("capacity", &self.capacity)?;
        let gpu = self.capacity.gpu();
        if gpu % 1000 != 0 || gpu / 1000 > Self::GPUS_MAX {
            let cause = format!("must be whole devices, at most {}", Self::GPUS_MAX);
            return Err(Error::invalid(format!("capacity of {}", Resources::GPU), cause));
        }
        Ok(())
    }
}

/// Changes to a node. `None` leaves that part as it is. Nothing that runs there is evicted.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NodeUpdate {
    /// The whole new capacity.
    pub capacity: Option<Resources>,
    /// The whole new set of labels.
    pub labels: Option<Labels>,
    /// The whole new list of taints.
    pub taints: Option<Vec<Taint>>,
    /// `false` cordons the node and `true` opens it.
    pub schedulable: Option<bool>,
    /// The whole new set of limits on attached volumes.
    pub attachment_limits: Option<BTreeMap<Name, u32>>,
    /// The whole new list of devices.
    pub devices: Option<Vec<super::Device>>,
}

impl NodeUpdate {
    pub(crate) fn applied_to(self, node: &NodeSpec) -> NodeSpec {
        NodeSpec {
            name: node.name.clone(),
            pools: node.pools.clone(),
            capacity: self.capacity.unwrap_or_else(|| node.capacity.clone()),
            labels: self.labels.unwrap_or_else(|| node.labels.clone()),
            taints: self.taints.unwrap_or_else(|| node.taints.clone()),
            devices: self.devices.unwrap_or_else(|| node.devices.clone()),
            schedulable: self.schedulable.unwrap_or(node.schedulable),
            attachment_limits: (self.attachment_limits)
                .unwrap_or_else(|| node.attachment_limits.clone()),
        }
    }
}

/// An application: asks that share a queue, a user and a life cycle.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AppSpec {
    /// Unique among live apps. It is free again once the app has ended.
    pub id: Name,
    /// The queue that it asks for. The placement rules decide.
    pub queue: Option<Name>,
    /// A `queue` that is no full path, and names no child of the root, then finds the one leaf of
    /// that name at any depth.
    pub finds_leaf: bool,
    /// If a `provided` rule cannot give it that queue, it is rejected, and no other rule is tried.
    pub needs_its_queue: bool,
    /// Who submits it.
    pub user: Name,
    /// The user's groups. With none, the user is in one group of the same name.
    pub groups: Vec<Name>,
    /// What `tag` placement rules read. Keys match in any letter case.
    pub tags: Labels,
    /// Limits for its queue, if placement creates or has created that queue.
    pub queue_quota: Option<Box<super::QueueTemplate>>,
    /// Makes the app a gang.
    pub gang: Option<GangSpec>,
    /// Preemption takes all of a rigid app or none of it.
    pub rigid: bool,
    /// A rigid gang may lose the members above its minimum one by one, and loses those first.
    pub elastic: bool,
    /// The app is already running, so it is never rejected. If no rule places it, it goes to
    /// `root.@recovery@`.
    pub recovered: bool,
    /// When it was first submitted, if earlier than now. Order and gang timeouts count from here.
    pub created: Option<Time>,
}

impl AppSpec {
    /// An app of the user `nobody` that names no queue.
    pub fn new(id: impl Into<Name>) -> Self {
        Self {
            id: id.into(),
            queue: None,
            finds_leaf: false,
            needs_its_queue: false,
            user: "nobody".into(),
            groups: Vec::new(),
            tags: Labels::new(),
            queue_quota: None,
            gang: None,
            rigid: false,
            elastic: false,
            recovered: false,
            created: None,
        }
    }

    /// This app, asking for a queue.
    #[must_use]
    pub fn in_queue(self, queue: impl Into<Name>) -> Self {
        Self { queue: Some(queue.into()), ..self }
    }
}

/// Members that must all have room before any of them starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GangSpec {
    /// What happens at the timeout.
    pub style: GangStyle,
    /// How long it may gather room, and how long unused placeholders stay. `None` is for ever.
    #[serde(default, with = "optional_seconds")]
    pub timeout: Option<Duration>,
    /// It gathers for ever, and the timeout only frees unused placeholders. Not part of the event log.
    #[serde(skip)]
    pub patient: bool,
    /// How close together all its members lie. Ranks run through the groups that have no topology
    /// of their own. Not part of the event log.
    #[serde(skip)]
    pub topology: Option<Arc<Topology>>,
    /// The kinds of member.
    pub groups: Vec<TaskGroup>,
}

/// What happens to a gang that has not started at its timeout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GangStyle {
    /// The app fails.
    Hard,
    /// Its asks are scheduled one by one.
    Soft,
}

/// Equal members of a gang.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskGroup {
    /// What an ask names to take one of this group's places.
    pub name: Name,
    /// How many placeholders the group gets. With none, its members only wait for the other groups.
    pub min_member: u32,
    /// The size of each, unless the member that it stands for is there.
    pub min_resource: Resources,
    /// Its placeholders only keep room for members of unknown size. A larger member takes as many
    /// as it needs. Not part of the event log.
    #[serde(skip)]
    pub shapeless: bool,
    /// Where they may go. Not part of the event log.
    #[serde(skip)]
    pub constraints: Option<Arc<Constraints>>,
    /// What rules see of each placeholder. Not part of the event log.
    #[serde(skip)]
    pub identity: Option<Arc<Identity>>,
    /// How close together its members lie, within what the gang asks. Not part of the event log.
    #[serde(skip)]
    pub topology: Option<Arc<Topology>>,
}

impl TaskGroup {
    /// A group whose members may go on any untainted node.
    pub fn new(name: impl Into<Name>, min_member: u32, min_resource: Resources) -> Self {
        Self {
            name: name.into(),
            min_member,
            min_resource,
            shapeless: false,
            topology: None,
            constraints: None,
            identity: None,
        }
    }
}

impl GangSpec {
    /// The most members in one gang. Each is a record, and all start in one commit.
    pub const MEMBERS_MAX: u64 = 1_000_000;

    /// A soft gang with a timeout of 15 minutes.
    pub fn new(groups: Vec<TaskGroup>) -> Self {
        Self {
            style: GangStyle::Soft,
            timeout: Some(Duration::from_secs(15 * 60)),
            patient: false,
            topology: None,
            groups,
        }
    }

    /// How long it may gather room.
    pub(crate) fn gathers_for(&self) -> Option<Duration> {
        self.timeout.filter(|_| !self.patient)
    }

    /// Checks the gang as the engine will, and returns the sum of all its placeholders.
    pub fn validate(&self) -> Result<Resources, Error> {
        self.total().and_then(|total| self.validate_topologies().map(|()| total))
    }

    /// The same without the topologies, which cannot refuse a gang that runs already.
    pub(crate) fn total(&self) -> Result<Resources, Error> {
        if self.groups.is_empty() {
            return Err(Error::invalid("gang", "needs at least one task group"));
        }
        let mut names = std::collections::BTreeSet::new();
        let (mut total, mut members) = (Resources::new(), 0);
        for group in &self.groups {
            let field = |field| format!("{field} of task group {:?}", group.name);
            if group.name.is_empty() || !names.insert(&group.name) {
                return Err(Error::invalid(field("name"), "must be unique and not empty"));
            }
            members += u64::from(group.min_member);
            if members > Self::MEMBERS_MAX {
                let cause = format!("must be at most {} in all", Self::MEMBERS_MAX);
                return Err(Error::invalid(field("minMember"), cause));
            }
            if group.min_member > 0 {
                validate_request(&field("minResource"), &group.min_resource)?;
            }
            total = (group.min_resource.checked_mul(group.min_member.into()))
                .and_then(|sum| total.checked_add(&sum))
                .filter(|sum| sum.iter().all(|(_, amount)| amount <= Resources::AMOUNT_MAX))
                .ok_or_else(|| Error::invalid(field("minMember times minResource"), TOO_LARGE))?;
        }

        Ok(total)
    }

    fn validate_topologies(&self) -> Result<(), Error> {
        let mut others = 0;
        for TaskGroup { name, min_member, topology, .. } in &self.groups {
            let Some(own) = topology else {
                others += u64::from(*min_member);
                continue;
            };
            let owner = format!("task group {name:?}");
            own.validate(&owner, (*min_member).into())?;
            if self.topology.as_ref().is_some_and(|whole| whole.levels != own.levels) {
                return Err(Error::invalid(format!("the levels of {owner}"), "must be the gang's"));
            }
        }
        self.topology.iter().try_for_each(|whole| whole.validate("the gang", others))
    }

    /// Its own, and those of its groups.
    pub fn topologies(&self) -> impl Iterator<Item = &Arc<Topology>> {
        self.topology.iter().chain(self.groups.iter().flat_map(|group| &group.topology))
    }
}

/// A request for room on one node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AskSpec {
    /// Unique among the live asks of its app.
    pub name: Name,
    /// The room. At least one amount must be positive.
    pub request: Resources,
    /// Where it may go. Asks can share one value.
    pub constraints: Option<Arc<Constraints>>,
    /// What rules see of it, its own included. Asks can share one value.
    pub identity: Option<Arc<Identity>>,
    /// Larger goes first.
    pub priority: i32,
    /// The task group of its app's gang whose placeholder it takes. A gang refuses any other name.
    pub task_group: Option<Name>,
    /// Its number within that group, from 0. Under a [`Topology`], neighbours in rank lie together.
    pub rank: Option<u32>,
    /// How long it is expected to run. Only work with an estimate borrows reserved room.
    pub estimate: Option<Duration>,
    /// The node on which it already runs. That is a fact, so no limit refuses it.
    pub bound_to: Option<Name>,
    /// The indexes of the GPUs that it already runs on. Needs `bound_to`. Without them each GPU
    /// that it asks for, and a fraction too, counts as one whole GPU of the node.
    pub devices: Vec<u16>,
    /// The numbers of the [devices](super::Device) that it already holds there.
    pub claimed: Vec<u16>,
    /// Since when it has run there, if earlier than now. Its minimum run time counts from here.
    pub started: Option<Time>,
    /// It is a placeholder of `task_group` from before a restart. Needs `bound_to`.
    pub placeholder: bool,
    /// Whether other work may be evicted for it.
    pub may_preempt: bool,
    /// It is evicted only after ordinary asks.
    pub protected: bool,
    /// It started its app, as a Spark driver does, and is evicted last.
    pub originator: bool,
    /// When it was first submitted, if earlier than now. Order and delays count from here.
    pub created: Option<Time>,
}

impl AskSpec {
    /// An ask of priority zero that may go on any untainted node.
    pub fn new(name: impl Into<Name>, request: Resources) -> Self {
        Self {
            name: name.into(),
            request,
            constraints: None,
            identity: None,
            priority: 0,
            task_group: None,
            rank: None,
            estimate: None,
            bound_to: None,
            devices: Vec::new(),
            claimed: Vec::new(),
            started: None,
            placeholder: false,
            may_preempt: true,
            protected: false,
            originator: false,
            created: None,
        }
    }

    /// Checks the ask as the engine will.
    pub fn validate(&self) -> Result<(), Error> {
        if self.placeholder && (self.bound_to.is_none() || self.task_group.is_none()) {
            return Err(Error::invalid("placeholder", "needs a node and a task group"));
        }
        if self.started.is_some() && self.bound_to.is_none() {
            return Err(Error::invalid("started", "needs the node that the ask runs on"));
        }
        if self.devices.len() + self.claimed.len() > 0 && self.bound_to.is_none() {
            return Err(Error::invalid("devices", "need the node that the ask runs on"));
        }
        validate_request("request", &self.request)?;
        validate_devices(&self.request, &self.devices)
    }
}

/// Another scheduler's task.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ForeignSpec {
    /// The room that it takes. At least one amount must be positive.
    pub request: Resources,
    /// The GPUs that it runs on, as for [a recovered ask](AskSpec::devices).
    pub devices: Vec<u16>,
    /// The numbers of the [devices](super::Device) that it already holds there.
    pub claimed: Vec<u16>,
    /// Its tokens, attachments, claims and anti-affinity bear on asks. The rest is not read.
    pub constraints: Option<Arc<Constraints>>,
    /// What rules see of it.
    pub identity: Option<Arc<Identity>>,
}

/// A task that only takes room.
impl From<Resources> for ForeignSpec {
    fn from(request: Resources) -> Self {
        Self {
            request,
            devices: Vec::new(),
            claimed: Vec::new(),
            constraints: None,
            identity: None,
        }
    }
}

const TOO_LARGE: &str = "is above the largest amount, 2^53";

pub(crate) fn validate_request(field: &str, request: &Resources) -> Result<(), Error> {
    validate_amounts(field, request)?;
    if request.is_zero() {
        return Err(Error::invalid(field, "must ask for something"));
    }
    if request.gpu() > 1000 && request.gpu() % 1000 != 0 {
        let cause = "must be whole devices, or a fraction of one";
        return Err(Error::invalid(format!("{field} of {}", Resources::GPU), cause));
    }
    Ok(())
}

pub(crate) fn validate_devices(request: &Resources, devices: &[u16]) -> Result<(), Error> {
    let needed = super::devices_in(request.gpu()) as usize;
    let distinct = || std::collections::BTreeSet::from_iter(devices).len();
    if devices.is_empty() || (devices.len() == needed && distinct() == needed) {
        return Ok(());
    }
    Err(Error::invalid("devices", format!("must name {needed} different GPUs, as requested")))
}

fn validate_amounts(field: &str, amounts: &Resources) -> Result<(), Error> {
    match amounts.iter().find(|(_, amount)| !(0..=Resources::AMOUNT_MAX).contains(amount)) {
        Some((name, ..0)) => Err(Error::invalid(format!("{field} of {name}"), "is negative")),
        Some((name, _)) => Err(Error::invalid(format!("{field} of {name}"), TOO_LARGE)),
        None => Ok(()),
    }
}

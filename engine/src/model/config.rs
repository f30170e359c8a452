//! The queue configuration of one partition, as an immutable value.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use super::{Acl, Error, Name, PlacementRule, Pool, QueueSource, Quota, Resources};

/// The queue tree and the policies that apply to all of it.
///
/// The default accepts every app into the queue that it names, creating that queue, and
/// otherwise into `root.default`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// The top of the tree. It is named `root`, and the cluster is its only maximum.
    pub root: QueueConfig,
    /// Tried in order. If none matches, an app goes to `root.default` where that admits it.
    pub placement_rules: Vec<PlacementRule>,
    /// Which of the nodes that fit is chosen.
    pub node_policy: NodePolicy,
    /// How much each resource counts in a node's load. Others count for nothing.
    pub node_weights: Vec<(Name, f64)>,
    /// Whether work is evicted to bring a queue up to its guarantee.
    pub preemption: bool,
    /// Whether work is evicted to bring a queue down to its maximum.
    pub quota_preemption: bool,
    /// The sets of nodes that a quota may name, as in `nvidia.com/gpu@h100`.
    pub pools: Vec<Pool>,
}

/// Which of the nodes that fit is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodePolicy {
    /// The least loaded, which spreads work.
    #[default]
    Fair,
    /// The most loaded, which leaves nodes empty.
    BinPacking,
    /// The one where the least GPU is stranded for the kinds of ask seen lately. Without GPUs, the
    /// most loaded. Its search runs on one thread.
    Defrag,
}

impl fmt::Display for NodePolicy {
    /// Writes its name in a queue configuration.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fair => "fair",
            Self::BinPacking => "binpacking",
            Self::Defrag => "defrag",
        })
    }
}

/// One configured queue.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct QueueConfig {
    /// One level of its path. Letter case does not matter.
    pub name: Name,
    /// Makes a queue without children a parent. Apps live only in leaves.
    pub parent: bool,
    /// The queues below it.
    pub children: Vec<QueueConfig>,
    /// The most that its subtree may hold.
    pub max: Quota,
    /// What it is served up to before others, and may preempt for. Nothing is set aside.
    pub guaranteed: Quota,
    /// A maximum as a fraction of the cluster, for the resources that `max` leaves undefined.
    pub max_fraction: Option<f64>,
    /// A guarantee as a fraction of the cluster, likewise.
    pub guaranteed_fraction: Option<f64>,
    /// The most apps that may run at once in its subtree.
    pub max_applications: Option<u64>,
    /// How it orders and preempts.
    pub properties: QueueProperties,
    /// For the leaves that placement creates below it. `None` takes its parent's.
    pub child_template: Option<QueueTemplate>,
    /// Who may submit to its subtree.
    pub submit_acl: Acl,
    /// Who else may.
    pub admin_acl: Acl,
    /// Limits on users and groups within its subtree.
    pub limits: Vec<Limit>,
}

/// How a queue orders and preempts. `None` inherits the parent's value, then the default.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct QueueProperties {
    /// The order of a leaf's apps. The default is FIFO.
    pub app_order: Option<AppOrder>,
    /// `false` makes priority a tie-break among its apps or children. The default is `true`.
    pub sort_by_priority: Option<bool>,
    /// Shows its parent only `priority_offset`, whatever its asks' priorities. Not inherited.
    pub priority_fence: bool,
    /// Added to the priority that it shows its parent. Not inherited.
    pub priority_offset: i32,
    /// Only [`PreemptionPolicy::Disabled`] is inherited.
    pub preemption_policy: Option<PreemptionPolicy>,
    /// How long an ask waits before it preempts. The default is 30 seconds.
    pub preemption_delay: Option<Duration>,
    /// How long it may stay above its maximum before work is evicted. The default is for ever.
    pub quota_preemption_delay: Option<Duration>,
    /// Lets an ask evict work of lower priority in its own leaf. The default is `false`.
    pub preempt_by_priority: Option<bool>,
    /// For how long after its start its work cannot be evicted. The default is zero.
    pub min_run_time: Option<Duration>,
    /// Orders its children, or in a leaf its users, by what they have held, with this half-life. The
    /// default is zero, which remembers nothing.
    pub half_life: Option<Duration>,
    /// It takes work and starts none. The default is `false`.
    pub paused: Option<bool>,
}

/// The order of a leaf's apps, after priority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AppOrder {
    /// Earliest submission first.
    #[default]
    Fifo,
    /// Lowest dominant share first.
    Fair,
}

/// A queue's part in preemption.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PreemptionPolicy {
    /// It preempts and is preempted.
    #[default]
    Default,
    /// Its asks find victims only below it.
    Fence,
    /// It supplies no victims.
    Disabled,
}

/// The settings of a leaf that placement creates.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct QueueTemplate {
    /// As in [`QueueConfig`].
    pub max: Quota,
    /// As in [`QueueConfig`].
    pub guaranteed: Quota,
    /// As in [`QueueConfig`].
    pub max_applications: Option<u64>,
    /// Laid over what the leaf inherits.
    pub properties: QueueProperties,
}

/// A cap on users or groups within a queue's subtree.
///
/// Each name gets the whole allowance. The user `*` gives it to each user who is not named on the
/// queue; the group `*` is one pool for all the apps that are charged to `*`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Limit {
    /// The users that it applies to.
    pub users: Vec<Name>,
    /// The groups that it applies to.
    pub groups: Vec<Name>,
    /// The most that they may hold.
    pub max: Quota,
    /// The most apps that they may run at once.
    pub max_applications: Option<u64>,
}

impl Config {
    /// Takes the running apps whose queue is gone. It is always paused, so nothing new starts there.
    pub const RECOVERY_QUEUE: &str = "root.@recovery@";

    /// Whether it tells users or groups apart, in an ACL, a limit or a placement rule.
    pub fn depends_on_users(&self) -> bool {
        fn in_queue(queue: &QueueConfig, is_open: bool) -> bool {
            let acls = [&queue.submit_acl, &queue.admin_acl];
            let is_open = is_open || acls.iter().any(|acl| acl.everyone);
            let names_some =
                acls.iter().any(|acl| !(acl.users.is_empty() && acl.groups.is_empty()));
            (names_some && !is_open)
                || !queue.limits.is_empty()
                || queue.children.iter().any(|child| in_queue(child, is_open))
        }
        let in_rule = |rule: &PlacementRule| {
            use super::QueueSource::{PrimaryGroup, SecondaryGroup, User};
            matches!(rule.source, User | PrimaryGroup | SecondaryGroup)
                || !(rule.filter.users.is_empty() && rule.filter.groups.is_empty())
        };
        let rules = self.placement_rules.iter();
        let mut rules =
            rules.flat_map(|rule| std::iter::successors(Some(rule), |it| it.parent.as_deref()));
        in_queue(&self.root, false) || rules.any(in_rule)
    }
    /// The most levels in a queue's path, the root included.
    pub const DEPTH_MAX: usize = 64;

    /// These queues under a root that admits everyone. Apps go to the queue that they name.
    pub fn with_queues(queues: Vec<QueueConfig>) -> Self {
        let root =
            QueueConfig { parent: true, submit_acl: Acl::everyone(), ..QueueConfig::new("root") };
        Self {
            root: QueueConfig { children: queues, ..root },
            placement_rules: vec![PlacementRule::new(QueueSource::Provided)],
            node_policy: NodePolicy::Fair,
            node_weights: vec![(Resources::CPU.into(), 1.0), (Resources::MEMORY.into(), 1.0)],
            preemption: true,
            quota_preemption: false,
            pools: Vec::new(),
        }
    }

    /// Checks what the engine depends on: names, depth, weights, fractions and the root.
    /// A child's maximum above its parent's, and the like, is harmless here: the tighter holds.
    pub fn validate(&self) -> Result<(), Error> {
        let root = &self.root;
        if !root.name.eq_ignore_ascii_case("root") {
            return Err(Error::invalid("the top queue", "must be named root"));
        }
        if !root.max.is_empty() || !root.guaranteed.is_empty() {
            return Err(Error::invalid(
                "root",
                "takes no resources: it is as large as the cluster",
            ));
        }
        if let Some((name, _)) = self.node_weights.iter().find(|(_, w)| !w.is_finite() || *w < 0.0)
        {
            return Err(Error::invalid(format!("the weight of {name}"), "must be zero or more"));
        }
        self.validate_pools()?;
        root.validate("root", 1)
    }

    /// Every name with a pool that a quota has.
    pub(crate) fn pooled_names(&self) -> BTreeSet<Name> {
        let (mut names, mut queues) = (BTreeSet::new(), vec![&self.root]);
        while let Some(queue) = queues.pop() {
            let template = queue.child_template.iter().flat_map(|it| [&it.max, &it.guaranteed]);
            let quotas = template
                .chain([&queue.max, &queue.guaranteed])
                .chain(queue.limits.iter().map(|it| &it.max));
            names.extend(quotas.flat_map(Quota::pooled).map(|(name, _)| Name::from(name)));
            queues.extend(&queue.children);
        }
        names
    }

    fn validate_pools(&self) -> Result<(), Error> {
        let mut known = BTreeSet::new();
        if let Some(pool) = self
            .pools
            .iter()
            .find(|it| !Pool::is_valid_name(&it.name) || !known.insert(it.name.as_str()))
        {
            return Err(Error::invalid(
                format!("pool {:?}", pool.name),
                "needs a name of its own, of 1 to 63 letters, digits and ._-",
            ));
        }
        let is_unknown =
            |name: &Name| Pool::split(name).is_some_and(|(_, pool)| !known.contains(pool));
        match self.pooled_names().into_iter().find(is_unknown) {
            Some(name) => {
                Err(Error::invalid(format!("{name:?}"), "names no pool of the configuration"))
            }
            None => Ok(()),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        let rules = [QueueSource::Provided, QueueSource::Fixed("root.default".into())];
        let placement_rules = rules.map(|source| PlacementRule::new(source).creating()).into();
        Self { placement_rules, ..Self::with_queues(Vec::new()) }
    }
}

impl QueueConfig {
    /// A leaf without limits.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Whether this can be one level of a path: 1 to 64 of letters, digits and `_:#/@-`.
    pub fn is_valid_name(name: &str) -> bool {
        (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:#/@-".contains(&byte))
    }

    fn validate(&self, path: &str, depth: usize) -> Result<(), Error> {
        let invalid = |cause: &str| Err(Error::invalid(format!("queue {path:?}"), cause));
        if !Self::is_valid_name(&self.name) {
            return invalid("needs a name of 1 to 64 letters, digits and _:#/@-");
        }
        if depth > Config::DEPTH_MAX {
            return invalid("is more than 64 levels deep");
        }
        let fractions = [self.max_fraction, self.guaranteed_fraction];
        if fractions.into_iter().flatten().any(|fraction| !(0.0..=1.0).contains(&fraction)) {
            return invalid("has a fraction of the cluster that is not from 0 to 1");
        }
        let mut names = BTreeSet::new();
        for child in &self.children {
            if !names.insert(child.name.to_ascii_lowercase()) {
                return invalid(&format!("has two children named {:?}", child.name));
            }
            child.validate(&format!("{path}.{}", child.name), depth + 1)?;
        }
        Ok(())
    }
}

use std::sync::Arc;

use rpds::RedBlackTreeMapSync;

use super::{Occupancy, Origin, Queue, ROOT, parent_of};
use crate::model::{
    Config, Name, NameMap, PreemptionPolicy, QueueConfig, QueueProperties, QueueTemplate, Quota,
    Resources,
};

/// Positions from here on belong to created queues, which come after the configured ones.
const FIRST_CREATED: u64 = 1 << 32;

/// Cloning is cheap, and a change copies only the path to it.
#[derive(Clone)]
pub(crate) struct QueueTree {
    pub config: Arc<Config>,
    /// The cluster size from which fractions were worked out.
    pub cluster: Resources,
    /// Whether any queue is sized as a fraction of the cluster.
    pub has_fractions: bool,
    /// By path, which puts parents before their children.
    queues: RedBlackTreeMapSync<Name, Arc<Queue>>,
    /// The same, for the dozen look-ups that each new app takes.
    by_path: NameMap<Arc<Queue>>,
    created: u64,
}

impl QueueTree {
    pub fn new(config: Arc<Config>) -> Self {
        let (cluster, queues, by_path) = Default::default();
        let empty =
            Self { config, cluster, has_fractions: false, queues, by_path, created: FIRST_CREATED };
        empty.rebuilt(Arc::clone(&empty.config), Resources::new())
    }

    /// The tree that a fresh start with `config` would give, plus what cannot go yet.
    pub fn rebuilt(&self, config: Arc<Config>, cluster: Resources) -> Self {
        let ((queues, by_path), created) = (Default::default(), self.created);
        let mut next = Self { config, cluster, has_fractions: false, queues, by_path, created };
        next.configure(&Arc::clone(&next.config).root, ROOT.into(), self);
        for old in self.iter() {
            if next.get(&old.path).is_none() {
                next.insert(match old.origin {
                    Origin::Created => next.inheriting(Queue::clone(old)),
                    _ => Queue { origin: Origin::Draining, limits: vec![], ..Queue::clone(old) },
                });
            }
        }
        next
    }

    pub fn get(&self, path: &str) -> Option<&Arc<Queue>> {
        self.by_path.get(path)
    }

    /// Parents first.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Queue>> {
        self.queues.values()
    }

    /// The queues that exist on the way from `path` up to the root.
    pub fn lineage<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Arc<Queue>> {
        std::iter::successors(Some(path), |path| parent_of(path)).filter_map(|path| self.get(path))
    }

    /// Makes sure that a leaf exists and has these overrides. Returns what it changed, top down.
    pub fn provide(&mut self, path: &str, overrides: Option<&QueueTemplate>) -> Vec<Arc<Queue>> {
        let mut changed = Vec::new();
        let ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
        for prefix in ends.map(|end| &path[..end]) {
            let is_leaf = prefix.len() == path.len();
            let overrides = overrides.filter(|_| is_leaf);
            let mut queue = match self.get(prefix) {
                None => {
                    self.created += 1;
                    Queue { is_leaf, ..blank(prefix.into(), self.created, Origin::Created) }
                }
                Some(known)
                    if known.origin == Origin::Created
                        && overrides.is_some()
                        && overrides != known.overrides.as_deref() =>
                {
                    Queue::clone(known)
                }
                Some(_) => continue,
            };
            queue.overrides = overrides.cloned().map(Arc::new);
            changed.push(self.insert(self.inheriting(queue)));
        }
        changed
    }

    /// Removes the created and draining queues that are empty. Returns their paths, bottom up.
    pub fn prune(&mut self) -> Vec<Name> {
        let mut removed = Vec::new();
        let mut have_children = foldhash::HashSet::default();
        let before = self.queues.clone();
        for queue in before.values().rev() {
            let needed = !queue.is_temporary()
                || !queue.occupancy.is_empty()
                || have_children.contains(queue.path.as_str());
            if needed {
                have_children.extend(queue.parent_path());
            } else {
                self.queues.remove_mut(&queue.path);
                self.by_path.remove_mut(&queue.path);
                removed.push(queue.path.clone());
            }
        }
        removed
    }

    fn insert(&mut self, queue: Queue) -> Arc<Queue> {
        let queue = Arc::new(queue);
        self.queues.insert_mut(queue.path.clone(), Arc::clone(&queue));
        self.by_path.insert_mut(queue.path.clone(), Arc::clone(&queue));
        queue
    }

    fn configure(&mut self, config: &QueueConfig, path: Name, before: &Self) {
        let parent = parent_of(&path).and_then(|parent| self.get(parent));
        let part = |fraction: Option<f64>| -> Quota {
            let parts = |fraction: f64| {
                self.cluster
                    .iter()
                    .map(move |(name, all)| (name, (all as f64 * fraction).round() as i64))
            };
            fraction.into_iter().flat_map(parts).collect()
        };
        let own_template = config.child_template.clone().filter(|own| *own != Default::default());
        let mut queue = Queue {
            is_leaf: parent.is_some() && !config.parent && config.children.is_empty(),
            max: config.max.or(&part(config.max_fraction.filter(|fraction| *fraction < 1.0))),
            is_fraction: config.max_fraction.is_some() && config.max.is_empty(),
            guaranteed: config.guaranteed.or(&part(config.guaranteed_fraction)),
            max_applications: config.max_applications,
            properties: inherit(&config.properties, parent.map(|parent| &parent.properties)),
            template: own_template.map(Arc::new).or_else(|| parent?.template.clone()),
            acls: [config.submit_acl.clone(), config.admin_acl.clone()],
            limits: config.limits.clone(),
            ..blank(path.clone(), self.queues.size() as u64, Origin::Configured)
        };
        if let Some(old) = before.get(&path) {
            queue.occupancy = Arc::clone(&old.occupancy);
        }
        self.insert(queue);
        self.has_fractions |= config.max_fraction.or(config.guaranteed_fraction).is_some();
        for child in &config.children {
            let name = child.name.to_ascii_lowercase();
            self.configure(child, format_args!("{path}.{name}").into(), before);
        }
    }

    /// A created queue with its parent's properties, then the template, then its overrides.
    fn inheriting(&self, queue: Queue) -> Queue {
        let parent = queue.parent_path().and_then(|path| self.get(path)).expect("parents go first");
        let nothing = QueueTemplate::default();
        let template = parent.template.as_deref().filter(|_| queue.is_leaf).unwrap_or(&nothing);
        let overrides = queue.overrides.as_deref().unwrap_or(&nothing);
        let either = |own: &Quota, other: &Quota| if own.is_empty() { other } else { own }.clone();
        let mut properties = inherit(&template.properties, Some(&parent.properties));
        if queue.path == Config::RECOVERY_QUEUE {
            properties.paused = Some(true);
        }
        Queue {
            max: either(&overrides.max, &template.max),
            guaranteed: either(&overrides.guaranteed, &template.guaranteed),
            max_applications: overrides.max_applications.or(template.max_applications),
            properties,
            template: parent.template.clone(),
            ..queue
        }
    }
}

fn blank(path: Name, position: u64, origin: Origin) -> Queue {
    Queue {
        path,
        position,
        origin,
        is_leaf: true,
        max: Quota::new(),
        is_fraction: false,
        guaranteed: Quota::new(),
        max_applications: None,
        properties: QueueProperties::default(),
        template: None,
        overrides: None,
        acls: Default::default(),
        limits: Vec::new(),
        occupancy: Occupancy::new(),
    }
}

fn inherit(own: &QueueProperties, parent: Option<&QueueProperties>) -> QueueProperties {
    let Some(parent) = parent else { return own.clone() };
    let disabled = parent.preemption_policy.filter(|policy| *policy == PreemptionPolicy::Disabled);
    QueueProperties {
        app_order: own.app_order.or(parent.app_order),
        sort_by_priority: own.sort_by_priority.or(parent.sort_by_priority),
        preemption_policy: own.preemption_policy.or(disabled),
        preemption_delay: own.preemption_delay.or(parent.preemption_delay),
        quota_preemption_delay: own.quota_preemption_delay.or(parent.quota_preemption_delay),
        preempt_by_priority: own.preempt_by_priority.or(parent.preempt_by_priority),
        min_run_time: own.min_run_time.or(parent.min_run_time),
        half_life: own.half_life.or(parent.half_life),
        paused: own.paused.or(parent.paused),
        ..own.clone()
    }
}

//! A workload in the engine's terms.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use longshore_engine::{
    AppSpec, AskSpec, Config, Constraints, GangSpec, Labels, Limit, Name, NodePolicy, NodeSpec,
    Operator, Pool, QueueConfig, Quota, Requirement, Resources, Taint, TaintEffect, TaskGroup,
    Toleration,
};

use super::{App, Pace, Queue, Rule, Size, Workload};

const TASK_GROUP: &str = "members";
const POOLS: [&str; 4] = ["h100", "a100", "l4", "t4"];
const TAINT: &str = "dedicated";

impl Workload {
    pub(crate) fn config(&self) -> Config {
        let mut config = Config::with_queues(self.queues.iter().map(Queue::config).collect());
        config.node_policy = match self.binpacking {
            _ if self.node_size.gpus > 0 => NodePolicy::Defrag,
            true => NodePolicy::BinPacking,
            false => NodePolicy::Fair,
        };
        if self.pooled {
            let test = |pool: &str| Requirement {
                key: "model".into(),
                operator: Operator::In(vec![pool.into()]),
            };
            config.pools = POOLS.map(|pool| Pool::new(pool, vec![test(pool)])).into();
            config.root.properties.half_life = Some(Duration::from_secs(168 * 3600));
            limit_in_pools(&mut config.root);
        }
        config
    }

    /// The node with this number. Only `pooled`, `churn` and `contended` look at labels.
    pub fn node_spec(&self, number: usize) -> NodeSpec {
        let mut node = NodeSpec::new(format_args!("node-{number}"), self.node_size.resources());
        if self.pooled {
            node.labels.insert("model".into(), POOLS[number % POOLS.len()].into());
        }
        if self.pace == Pace::Reclaim {
            node.labels = zone_label(number % Rule::ZONES);
        }
        if let Pace::Churn(_) = self.pace {
            node.labels = zone_label(number % Rule::ZONES);
            if number.is_multiple_of(Rule::TAINTED_EVERY) {
                let effect = TaintEffect::NoSchedule;
                node.taints.push(Taint { key: TAINT.into(), value: Name::default(), effect });
            }
        }
        node
    }
}

impl Queue {
    fn config(&self) -> QueueConfig {
        let quota = |size: Option<Size>| size.map_or_else(Quota::new, Size::quota);
        let mut config = QueueConfig::new(self.name.as_str());
        config.guaranteed = quota(self.guaranteed);
        config.max = quota(self.max);
        config.limits.extend(self.user_max.map(|max| {
            let mut limit = Limit::default();
            (limit.users, limit.max) = (vec!["*".into()], max.quota());
            limit
        }));
        config.children = self.children.iter().map(Self::config).collect();
        config
    }
}

impl App {
    pub(crate) fn spec(&self) -> AppSpec {
        let mut spec = AppSpec::new(self.id.as_str()).in_queue(self.queue.as_str());
        self.user.iter().for_each(|user| spec.user = user.as_str().into());
        spec
    }

    pub(crate) fn ask_specs(&self) -> Vec<AskSpec> {
        let constraints = self.zone.and_then(|zone| Rule::Zone(zone).constraints());
        let specs = self.asks.iter().enumerate().map(|(number, size)| {
            let mut spec = size.ask_spec(number);
            (spec.priority, spec.constraints) = (self.priority, constraints.clone());
            spec
        });
        specs.collect()
    }

    /// This app with a placeholder for each of its asks, which are all of one size.
    pub(crate) fn gang_spec(&self) -> AppSpec {
        let group = TaskGroup::new(TASK_GROUP, self.asks.len() as u32, self.asks[0].resources());
        let mut spec = self.spec();
        spec.gang = Some(GangSpec::new(vec![group]));
        spec
    }

    pub(crate) fn member_specs(&self) -> Vec<AskSpec> {
        let mut members = self.ask_specs();
        members.iter_mut().for_each(|member| member.task_group = Some(TASK_GROUP.into()));
        members
    }
}

impl Size {
    /// The same amounts, for the engine.
    pub fn resources(self) -> Resources {
        Resources::new()
            .with(Resources::CPU, self.millicores)
            .with(Resources::MEMORY, self.bytes)
            .with(Resources::GPU, self.gpus)
    }

    fn quota(self) -> Quota {
        self.resources().iter().collect()
    }

    pub(crate) fn ask_spec(self, number: usize) -> AskSpec {
        AskSpec::new(format_args!("ask-{number}"), self.resources())
    }
}

impl Rule {
    pub fn constraints(self) -> Option<Arc<Constraints>> {
        static IN_ZONE: LazyLock<[Arc<Constraints>; Rule::ZONES]> = LazyLock::new(|| {
            std::array::from_fn(|zone| {
                let mut constraints = Constraints::default();
                constraints.node_selector = zone_label(zone);
                Arc::new(constraints)
            })
        });
        static TOLERANT: LazyLock<Arc<Constraints>> = LazyLock::new(|| {
            let mut constraints = Constraints::default();
            let toleration = Toleration { key: Some(TAINT.into()), ..Toleration::default() };
            constraints.tolerations.push(toleration);
            Arc::new(constraints)
        });
        match self {
            Self::Untainted => None,
            Self::Zone(zone) => Some(Arc::clone(&IN_ZONE[zone])),
            Self::Tolerant => Some(Arc::clone(&TOLERANT)),
        }
    }
}

fn zone_label(zone: usize) -> Labels {
    Labels::from([("zone".into(), format_args!("zone-{zone}").into())])
}

fn limit_in_pools(queue: &mut QueueConfig) {
    if let Some(max) = queue.max.get(Resources::CPU) {
        queue.max = POOLS
            .iter()
            .fold(queue.max.clone(), |all, pool| all.with(&format!("cpu@{pool}"), max / 2));
    }
    queue.children.iter_mut().for_each(limit_in_pools);
}

//! Random configurations, nodes and work.

use std::sync::Arc;
use std::time::Duration;

use longshore_engine::*;
use rand::prelude::*;

pub const LEAVES: [&str; 5] = ["root.a.x", "root.a.y", "root.b.x", "root.b.y", "root.c"];
pub const USERS: [&str; 3] = ["ann", "bob", "cy"];

pub fn amounts(cores: i64, memory: i64) -> Resources {
    Resources::new().with(Resources::CPU, cores * 1000).with(Resources::MEMORY, memory)
}

pub fn seconds(rng: &mut StdRng, most: u64) -> Duration {
    Duration::from_secs(rng.random_range(1..=most))
}

pub fn sometimes<T>(
    rng: &mut StdRng,
    chance: f64,
    draw: impl FnOnce(&mut StdRng) -> T,
) -> Option<T> {
    rng.random_bool(chance).then(|| draw(rng))
}

fn quota(rng: &mut StdRng, chance: f64, cores: std::ops::Range<i64>) -> Quota {
    let quota = sometimes(rng, chance, |rng| {
        let cpu = Quota::new().with(Resources::CPU, rng.random_range(cores.clone()) * 1000);
        match rng.random_bool(0.3) {
            true => cpu.with(Resources::MEMORY, 2 * rng.random_range(cores)),
            false => cpu,
        }
    });
    quota.unwrap_or_default()
}

fn queue(rng: &mut StdRng, name: &str, children: Vec<QueueConfig>) -> QueueConfig {
    let mut queue = QueueConfig::new(name);
    queue.children = children;
    queue.guaranteed = quota(rng, 0.6, 1..12);
    queue.max = quota(rng, 0.35, 4..24);
    let properties = &mut queue.properties;
    properties.app_order = sometimes(rng, 0.3, |_| AppOrder::Fair);
    properties.priority_offset = sometimes(rng, 0.15, |rng| rng.random_range(-2..=2)).unwrap_or(0);
    properties.priority_fence = rng.random_bool(0.1);
    properties.preempt_by_priority = sometimes(rng, 0.2, |_| true);
    properties.preemption_policy = sometimes(rng, 0.1, |rng| {
        *[PreemptionPolicy::Fence, PreemptionPolicy::Disabled].choose(rng).unwrap()
    });
    queue
}

/// The queues of [`LEAVES`], with guarantees, maxima and policies.
pub fn queues(rng: &mut StdRng) -> Config {
    let mut parent = |name| {
        let children = vec![queue(rng, "x", vec![]), queue(rng, "y", vec![])];
        queue(rng, name, children)
    };
    let mut config = Config::with_queues(vec![parent("a"), parent("b"), queue(rng, "c", vec![])]);
    config.node_policy =
        *[NodePolicy::Fair, NodePolicy::BinPacking, NodePolicy::Defrag].choose(rng).unwrap();
    config
}

/// The same, with limits on users and apps, and perhaps with quota preemption or a queue less.
pub fn config(rng: &mut StdRng) -> Config {
    let mut config = queues(rng);
    config.preemption = rng.random_bool(0.8);
    config.quota_preemption = rng.random();
    config.root.properties.preemption_delay = sometimes(rng, 0.5, |rng| seconds(rng, 10));
    config.root.properties.quota_preemption_delay = Some(seconds(rng, 30));
    for queue in &mut config.root.children {
        queue.max_applications = sometimes(rng, 0.15, |rng| rng.random_range(1..4));
        queue.limits.extend(sometimes(rng, 0.25, |rng| {
            let mut limit = Limit::default();
            let names = vec![(*["ann", "*"].choose(rng).unwrap()).into()];
            *(if rng.random() { &mut limit.users } else { &mut limit.groups }) = names;
            limit.max = quota(rng, 0.8, 4..16);
            limit.max_applications = sometimes(rng, 0.3, |rng| rng.random_range(1..4));
            limit
        }));
    }
    if rng.random_bool(0.1) {
        config.root.children.pop();
    }
    config
}

/// The pools of a configuration that has any, with the zone of their nodes. They overlap.
pub const POOLS: [(&str, Option<&str>); 3] =
    [("east", Some("east")), ("west", Some("west")), ("all", None)];

/// Adds pools with limits and guarantees in them, half-lives, minimum run times and pauses.
pub fn share_gpus(rng: &mut StdRng, config: &mut Config) {
    let pool = |(name, zone): (&str, Option<&str>)| {
        let operator = zone.map_or(Operator::Exists, |zone| Operator::In(vec![zone.into()]));
        Pool::new(name, vec![Requirement { key: "zone".into(), operator }])
    };
    config.pools = POOLS.map(pool).into();
    let pooled = |rng: &mut StdRng, quota: &mut Quota, chance| {
        while rng.random_bool(chance) {
            let (resource, most) =
                *[("cpu", 12), ("cpu", 12), (Resources::GPU, 3)].choose(rng).unwrap();
            let name = format!("{resource}@{}", POOLS.choose(rng).unwrap().0);
            *quota = quota.clone().with(&name, rng.random_range(0..=most) * 1000);
        }
    };
    config.root.properties.half_life = sometimes(rng, 0.5, |rng| seconds(rng, 300));
    let mut queues = Vec::from_iter(&mut config.root.children);
    while let Some(queue) = queues.pop() {
        pooled(rng, &mut queue.max, 0.4);
        pooled(rng, &mut queue.guaranteed, 0.3);
        queue.limits.iter_mut().for_each(|limit| pooled(rng, &mut limit.max, 0.4));
        queue.properties.half_life = sometimes(rng, 0.2, |rng| seconds(rng, 300));
        queue.properties.min_run_time = sometimes(rng, 0.3, |rng| seconds(rng, 60));
        queue.properties.paused = sometimes(rng, 0.1, |rng| rng.random_bool(0.7));
        queues.extend(&mut queue.children);
    }
}

pub fn capacity(rng: &mut StdRng) -> Resources {
    let gpus = sometimes(rng, 0.4, |rng| rng.random_range(1..=4)).unwrap_or(0);
    amounts(rng.random_range(4..=10), rng.random_range(8..=20)).with(Resources::GPU, gpus * 1000)
}

pub fn node(rng: &mut StdRng, name: String) -> NodeSpec {
    let mut node = NodeSpec::new(name, capacity(rng));
    node.labels.insert("zone".into(), (*["east", "west"].choose(rng).unwrap()).into());
    node
}

pub fn request(rng: &mut StdRng) -> Resources {
    let cores = *[1, 1, 1, 1, 2, 2, 3, 4, 6].choose(rng).unwrap();
    let gpu = sometimes(rng, 0.15, |rng| *[250, 500, 700, 1000, 2000].choose(rng).unwrap());
    amounts(cores, rng.random_range(1..=3) * cores).with(Resources::GPU, gpu.unwrap_or(0))
}

pub fn in_zone(rng: &mut StdRng) -> Option<Arc<Constraints>> {
    sometimes(rng, 0.1, |_| {
        let mut constraints = Constraints::default();
        constraints.node_selector.insert("zone".into(), "east".into());
        Arc::new(constraints)
    })
}

pub fn on_node(name: &Name) -> Option<Arc<Constraints>> {
    let mut constraints = Constraints::default();
    constraints.required_node = Some(name.clone());
    Some(Arc::new(constraints))
}

pub fn app(rng: &mut StdRng, id: String) -> AppSpec {
    let mut app = AppSpec::new(id).in_queue(*LEAVES.choose(rng).unwrap());
    app.user = (*USERS.choose(rng).unwrap()).into();
    app.rigid = rng.random_bool(0.15);
    app
}

pub fn gang(rng: &mut StdRng) -> GangSpec {
    let count = *[1, 1, 2].choose(rng).unwrap();
    let groups = (0..count).map(|number| {
        let mut group = TaskGroup::new(format!("g{number}"), rng.random_range(1..=4), request(rng));
        group.constraints = in_zone(rng);
        group
    });
    let mut gang = GangSpec::new(groups.collect());
    gang.style = if rng.random() { GangStyle::Hard } else { GangStyle::Soft };
    gang.timeout = sometimes(rng, 0.6, |rng| seconds(rng, 200));
    gang
}

pub fn ask(rng: &mut StdRng, name: String) -> AskSpec {
    let mut ask = AskSpec::new(name, request(rng));
    ask.priority = sometimes(rng, 0.3, |rng| rng.random_range(-2..=3)).unwrap_or(0);
    (ask.protected, ask.originator) = (rng.random_bool(0.1), rng.random_bool(0.1));
    ask
}

pub const LEVELS: [&str; 2] = ["zone", "rack"];

/// Some nodes also get a taint that asks would rather avoid.
pub fn put_in_rack(rng: &mut StdRng, node: &mut NodeSpec) {
    node.labels.insert("rack".into(), rng.random_range(0..2).to_string().into());
    let effect = TaintEffect::PreferNoSchedule;
    node.taints.extend(sometimes(rng, 0.1, |_| Taint {
        key: "spot".into(),
        value: "".into(),
        effect,
    }));
}

pub fn keep_together(rng: &mut StdRng, gang: &mut GangSpec) {
    let topology = |rng: &mut StdRng, members: u32| {
        let level = |rng: &mut StdRng| Name::from(*LEVELS.choose(rng).unwrap());
        let mut topology = Topology::new(LEVELS);
        (topology.required, topology.preferred) =
            (sometimes(rng, 0.6, level), sometimes(rng, 0.4, level));
        let size = if members.is_multiple_of(2) { 2 } else { 1 };
        topology.slices = sometimes(rng, 0.3, |rng| Slices { level: level(rng), size });
        Arc::new(topology)
    };
    for group in &mut gang.groups {
        group.topology = sometimes(rng, 0.4, |rng| topology(rng, group.min_member));
    }
    let others =
        gang.groups.iter().filter(|it| it.topology.is_none()).map(|it| it.min_member).sum();
    gang.topology = sometimes(rng, 0.6, |rng| topology(rng, others));
}

//! The standard workloads. Nothing here is random: a kind and a scale decide every ask.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use serde::Serialize;

use super::{App, Pace, Queue, Rule, Size, Workload};

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;
const NODE: Size = cores(32);
const GANG_MEMBERS: usize = 64;
/// `mixed` repeats itself after this many asks.
const SHAPES: usize = 200;

/// A standard workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// 50,000 equal asks on 5,000 nodes
    Uniform,
    /// 50,000 asks of 200 shapes in 100 queues with quotas
    Mixed,
    /// `mixed` with bin packing
    Packed,
    /// `mixed` with limits in four pools, and a half-life
    Pooled,
    /// 500 gangs of 64 members
    Gangs,
    /// Small asks, one at a time, past 50,000 that fit nowhere
    Backlog,
    /// `mixed` times 20: a million asks on 100,000 nodes
    Large,
    /// `large` with bin packing
    LargePacked,
    /// 200,000 asks on 100,000 nodes, no two of one shape
    Unique,
    /// Asks, apps and nodes come and go on a cluster that is 90% full
    Churn,
    /// 50,000 asks for whole and shared GPUs on 10,000 nodes, with `defrag`
    Defrag,
    /// 2,000 asks take back a guarantee on 2,000 full nodes
    Preemption,
    /// 16,000 asks of 1,000 users with limits, priorities and selectors contend for 2,000 full nodes
    Contended,
}

/// A factor on a workload's nodes, quotas and demand.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Scale(f64);

impl Scale {
    /// The standard size.
    pub const FULL: Self = Self(1.0);
    /// The smallest size. Below it, a leaf's quota would not hold the asks of one app.
    pub const MIN: Self = Self(0.01);
    const MAX: Self = Self(100.0);

    pub(crate) fn of(self, count: usize) -> usize {
        (count as f64 * self.0).round() as usize
    }
}

impl FromStr for Scale {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (min, max) = (Self::MIN.0, Self::MAX.0);
        let factor = text.parse().ok().filter(|factor| (min..=max).contains(factor));
        factor.map(Self).ok_or_else(|| format!("must be a number from {min} to {max}"))
    }
}

impl Kind {
    /// Makes the workload.
    pub fn generate(self, scale: Scale) -> Workload {
        let times_20 = Scale(scale.0 * 20.0);
        match self {
            Self::Uniform => uniform(scale),
            Self::Mixed => mixed(scale),
            Self::Packed => Workload { binpacking: true, ..mixed(scale) },
            Self::Pooled => Workload { pooled: true, ..mixed(scale) },
            Self::Gangs => gangs(scale),
            Self::Backlog => backlog(scale),
            Self::Large => mixed(times_20),
            Self::LargePacked => Workload { binpacking: true, ..mixed(times_20) },
            Self::Unique => unique(scale),
            Self::Churn => churn(scale),
            Self::Defrag => defrag(scale),
            Self::Preemption => preemption(scale),
            Self::Contended => contended(scale),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no kind is hidden").get_name())
    }
}

fn uniform(scale: Scale) -> Workload {
    let cluster = flat_cluster(scale.of(5_000), 10);
    let asks = vec![cores(1); scale.of(50_000)];
    Workload { apps: deal("app", &asks, scale.of(100), &leaves(&cluster)), ..cluster }
}

fn mixed(scale: Scale) -> Workload {
    let cluster = tenant_cluster(scale.of(5_000));
    let asks: Vec<_> = (0..scale.of(50_000)).map(mixed_size).collect();
    Workload { apps: deal("app", &asks, scale.of(2_000), &leaves(&cluster)), ..cluster }
}

fn gangs(scale: Scale) -> Workload {
    let cluster = flat_cluster(scale.of(5_000), 10);
    let (count, leaves) = (scale.of(500), leaves(&cluster));
    let members = vec![cores(1); count * GANG_MEMBERS];
    let apps = deal("gang", &members, count, &leaves[..count.min(leaves.len())]);
    Workload { apps, pace: Pace::Gangs, ..cluster }
}

fn backlog(scale: Scale) -> Workload {
    let cluster = flat_cluster(scale.of(5_000), 11);
    let leaves = leaves(&cluster);
    let (busy, idle) = leaves.split_at(10);
    let probes = vec![Size { millicores: 100, bytes: 128 * MIB, gpus: 0 }; cluster.nodes.min(200)];
    Workload {
        resident: deal("resident", &vec![cores(31); cluster.nodes], busy.len(), busy),
        backlog: deal("waiting", &vec![cores(4); scale.of(50_000)], scale.of(100), busy),
        apps: deal("probe", &probes, 1, idle),
        pace: Pace::OneByOne,
        ..cluster
    }
}

fn unique(scale: Scale) -> Workload {
    let cluster = flat_cluster(scale.of(100_000), 10);
    // The moduli are distinct primes, so a pair repeats only after their product, 72 million.
    let size = |i| Size {
        millicores: 350 + i * 7919 % 4751,
        bytes: GIB + i * 7919 % 15_361 * MIB,
        gpus: 0,
    };
    let asks: Vec<_> = (0..scale.of(200_000) as i64).map(size).collect();
    Workload { apps: deal("app", &asks, scale.of(8_000), &leaves(&cluster)), ..cluster }
}

fn churn(scale: Scale) -> Workload {
    let cluster = tenant_cluster(scale.of(5_000));
    let mut room = cluster.nodes as i64 * NODE.millicores * 9 / 10;
    let has_room = |size: &Size| {
        room -= size.millicores;
        room >= 0
    };
    let asks: Vec<_> = (0..).map(mixed_size).take_while(has_room).collect();
    let resident = deal("app", &asks, scale.of(2_000), &leaves(&cluster));
    Workload { resident, pace: Pace::Churn(scale.of(500_000)), ..cluster }
}

fn defrag(scale: Scale) -> Workload {
    const GPUS: [i64; 9] = [250, 500, 1000, 1000, 2000, 400, 1000, 4000, 700];
    let cluster = flat_cluster(scale.of(10_000), 10);
    let size = |i: usize| Size { gpus: GPUS[i % GPUS.len()], ..cores(1 + i as i64 % 4) };
    let asks: Vec<_> = (0..scale.of(50_000)).map(size).collect();
    let apps = deal("app", &asks, scale.of(100), &leaves(&cluster));
    Workload { node_size: Size { gpus: 8000, ..NODE }, apps, ..cluster }
}

fn preemption(scale: Scale) -> Workload {
    let mut cluster = flat_cluster(scale.of(2_000), 2);
    let (nodes, leaves) = (cluster.nodes, leaves(&cluster));
    cluster.queues.iter_mut().for_each(|leaf| leaf.guaranteed = Some(cores(16 * nodes as i64)));
    Workload {
        resident: deal("resident", &vec![cores(1); 32 * nodes], scale.of(100), &leaves[..1]),
        apps: deal("app", &vec![cores(8); nodes], scale.of(100), &leaves[1..]),
        pace: Pace::Reclaim,
        ..cluster
    }
}

/// Two leaves fill the cluster, and eight others each claim a tenth of it back. Each user asks
/// for twice their limit, so half of the asks go on waiting.
fn contended(scale: Scale) -> Workload {
    let mut cluster = flat_cluster(scale.of(2_000), 10);
    let (nodes, leaves) = (cluster.nodes, leaves(&cluster));
    cluster.queues.iter_mut().for_each(|leaf| leaf.guaranteed = Some(cores(3 * nodes as i64)));
    cluster.queues[2..].iter_mut().for_each(|leaf| leaf.user_max = Some(cores(32)));
    let users = nodes / 16 * 8;
    let mut apps = deal("app", &vec![cores(4); 16 * users], users, &leaves[2..]);
    for (number, app) in apps.iter_mut().enumerate() {
        (app.user, app.priority) = (Some(format!("user-{number}")), (number % 3) as i32);
        app.zone = (number % 5 == 0).then_some(number % Rule::ZONES);
    }
    let resident = deal("resident", &vec![cores(2); 16 * nodes], scale.of(100), &leaves[..2]);
    Workload { resident, apps, pace: Pace::Reclaim, ..cluster }
}

fn mixed_size(i: usize) -> Size {
    let shape = (i % SHAPES * 7919 % SHAPES) as i64;
    let millicores = 350 + 250 * (shape % 20);
    Size { millicores, bytes: millicores * (2 + shape / 20) * GIB / 2 / 1000, gpus: 0 }
}

/// The endless demand of `churn`: the sizes of `mixed`, 15% with a selector and 15% tolerant.
pub(crate) fn churn_ask(i: usize) -> (Size, Rule) {
    // Slipping by one each cycle gives every shape every rule.
    let rule = match (i + i / SHAPES) % 20 {
        0..3 => Rule::Zone(i % Rule::ZONES),
        3..6 => Rule::Tolerant,
        _ => Rule::Untainted,
    };
    (mixed_size(i), rule)
}

/// So many cores, with 4Gi each.
const fn cores(count: i64) -> Size {
    Size { millicores: count * 1000, bytes: count * 4 * GIB, gpus: 0 }
}

fn flat_cluster(nodes: usize, leaves: usize) -> Workload {
    let leaf = |i| Queue {
        name: format!("leaf-{i}"),
        guaranteed: None,
        max: None,
        user_max: None,
        children: vec![],
    };
    Workload {
        nodes,
        node_size: NODE,
        binpacking: false,
        pooled: false,
        queues: (0..leaves).map(leaf).collect(),
        resident: vec![],
        backlog: vec![],
        apps: vec![],
        pace: Pace::Burst,
    }
}

/// Ten parents of ten leaves. Each level is guaranteed half of the cluster in all.
fn tenant_cluster(nodes: usize) -> Workload {
    let share = |parts: i64, whole: i64| {
        let of = |amount| amount * nodes as i64 * parts / whole;
        Some(Size { millicores: of(NODE.millicores), bytes: of(NODE.bytes), gpus: 0 })
    };
    let leaf = |i| Queue {
        name: format!("leaf-{i}"),
        guaranteed: share(1, 200),
        max: share(4, 200),
        user_max: None,
        children: vec![],
    };
    let parent = |i| Queue {
        name: format!("tenant-{i}"),
        guaranteed: share(1, 20),
        max: share(3, 20),
        user_max: None,
        children: (0..10).map(leaf).collect(),
    };
    Workload { queues: (0..10).map(parent).collect(), ..flat_cluster(nodes, 0) }
}

fn leaves(cluster: &Workload) -> Vec<String> {
    fn below(parent: &str, queues: &[Queue]) -> Vec<String> {
        let paths = |queue: &Queue| {
            let path = format!("{parent}.{}", queue.name);
            if queue.children.is_empty() { vec![path] } else { below(&path, &queue.children) }
        };
        queues.iter().flat_map(paths).collect()
    }
    below("root", &cluster.queues)
}

/// Cuts the asks into `count` apps, or one for each leaf if that is more, and deals those out.
fn deal(prefix: &str, asks: &[Size], count: usize, leaves: &[String]) -> Vec<App> {
    let count = count.max(leaves.len());
    let start = |app: usize| app * asks.len() / count;
    let app = |i: usize| App {
        id: format!("{prefix}-{i}"),
        queue: leaves[i % leaves.len()].clone(),
        asks: asks[start(i)..start(i + 1)].to_vec(),
        ..App::default()
    };
    (0..count).map(app).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_of_churn_has_constraints_on_30_percent_of_its_asks() {
        for shape in 0..SHAPES {
            let rules = (0..100).map(|cycle| churn_ask(cycle * SHAPES + shape).1);
            assert_eq!(rules.filter(|rule| *rule != Rule::Untainted).count(), 30);
        }
    }
}

//! What is valid in a queue configuration, and yet cannot be meant for a given cluster.

use std::collections::BTreeMap;

use longshore_documents::report::quoted;
use longshore_engine::{Config, Pool, QueueConfig, Quota, Resources};

/// Warns of limits on a resource that no node has, and of guarantees that exceed `cluster`.
pub fn misfits(config: &Config, cluster: &Resources) -> Vec<String> {
    if cluster.is_zero() {
        return Vec::new();
    }
    let mut limited = BTreeMap::new();
    note_limits(&config.root, "root", &mut limited);
    let absent = limited.into_iter().filter(|(name, _)| cluster.get(name) == 0);
    let absent =
        absent.map(|(name, queue)| format!("{queue} limits {}, which no node has", quoted(name)));
    let excess = cluster.iter().filter_map(|(name, all)| {
        let promised = guaranteed(&config.root, name);
        let [shown, all_shown] = [promised, all].map(|it| Resources::display_amount(name, it));
        (promised > all).then(|| {
            format!("the queues are guaranteed {shown} {name}, and the cluster has {all_shown}")
        })
    });
    absent.chain(excess).collect()
}

/// Notes the first queue that limits each resource. A zero only forbids, whatever the nodes have.
fn note_limits<'a>(queue: &'a QueueConfig, path: &str, limited: &mut BTreeMap<&'a str, String>) {
    let of_children = queue.child_template.iter().flat_map(|it| [&it.max, &it.guaranteed]);
    let of_users = queue.limits.iter().map(|limit| &limit.max);
    let quotas = [&queue.max, &queue.guaranteed].into_iter().chain(of_children).chain(of_users);
    for (name, _) in quotas.flat_map(Quota::iter).filter(|(_, amount)| *amount > 0) {
        let resource = Pool::split(name).map_or(name, |(resource, _)| resource);
        limited.entry(resource).or_insert_with(|| path.into());
    }
    for child in &queue.children {
        note_limits(child, &format!("{path}.{}", child.name), limited);
    }
}

fn guaranteed(queue: &QueueConfig, resource: &str) -> i64 {
    let below = queue.children.iter().map(|child| guaranteed(child, resource));
    below.fold(0, i64::saturating_add).max(queue.guaranteed.get(resource).unwrap_or(0))
}

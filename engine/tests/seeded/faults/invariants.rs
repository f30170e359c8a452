//! What must hold whenever the engine is idle, and once the faults have stopped.

use std::collections::BTreeSet;

use longshore_engine::*;

use super::Driver;
use crate::cluster::{Task, is_within, lineage, seats, sum};
use crate::draw;

impl Driver<'_> {
    fn waiting(&self) -> impl Iterator<Item = (&AskRef, &AskSpec)> {
        let all = self.asks.iter().map(|(name, (ask, _))| (name, ask));
        all.filter(|(name, _)| !self.cluster.running.contains_key(name))
    }

    pub(super) fn assert_nothing_waits_idly(&mut self) {
        let snapshot = self.cluster.engine.snapshot();
        for name in &Vec::from_iter(self.waiting().map(|(name, _)| name.clone())) {
            let why = snapshot.explain(&self.cluster.handle(name).unwrap());
            if let Some(why) = why.as_ref().filter(|_| self.cluster.traces) {
                println!("{:?}: {}/{} waits: {why}", self.now(), name.app, name.ask);
            }
            assert!(
                why.as_ref().is_some_and(|why| why.wait != Wait::Turn),
                "{name:?} fits, and waits"
            );
            self.met.extend(why.and_then(|why| match (why.wait, why.guarantee) {
                (Wait::Paused { .. }, _) => Some("pause"),
                (Wait::Domain(_), _) => Some("wait for a domain"),
                (_, Some(Unclaimed::Protected { .. })) => Some("minimum run time"),
                (Wait::Nodes { nodes, .. }, _) if !nodes.at_limit.is_empty() => {
                    Some("limit in one of its pools")
                }
                _ => None,
            }));
        }
        let used = self.cluster.engine.queue_usage("root").unwrap();
        for (pool, zone) in draw::POOLS.iter().filter(|_| !self.config.pools.is_empty()) {
            let is_inside = |task: &&Task| {
                zone.is_none_or(|zone| self.nodes[&task.node].labels["zone"] == zone)
            };
            let inside =
                sum(self.cluster.running.values().filter(is_inside).map(|task| &task.request));
            assert_eq!(
                used.get(&format!("{}@{pool}", Resources::GPU)),
                inside.get(Resources::GPU),
                "in {pool}"
            );
        }
        for node in snapshot.nodes() {
            let tasks = self.cluster.running.values().filter(|task| task.node == node.spec.name);
            assert_eq!(*node.used, sum(tasks.map(|task| &task.request)), "on {}", node.spec.name);
        }
    }

    /// Whether asks surely fit an empty cluster, within every limit that might apply to the app.
    fn could_run(
        &self,
        app: &AppSpec,
        asks: &[(&Resources, &Option<std::sync::Arc<Constraints>>, i64)],
    ) -> bool {
        let largest = asks.iter().fold(Resources::new(), |most, (request, ..)| most.max(request));
        let total = sum(&Vec::from_iter(asks.iter().map(|(r, _, n)| r.checked_mul(*n).unwrap())));
        let is_open = |node: &&NodeSpec| {
            let mut constraints =
                asks.iter().filter_map(|(_, constraints, _)| constraints.as_ref());
            node.schedulable && constraints.all(|constraints| constraints.selects(node))
        };
        // In whichever pools it runs.
        let charge = draw::POOLS.iter().flat_map(|(pool, _)| {
            total.iter().map(move |(name, amount)| (format!("{name}@{pool}"), amount))
        });
        let total = charge.fold(total.clone(), |all, (name, amount)| all.with(&name, amount));
        let nothing = &Resources::new();
        // One rack meets every topology, and a gang that has none is given the whole cluster.
        let is_confined = app.gang.as_ref().is_some_and(|gang| gang.topologies().next().is_some());
        let rack = |node: &NodeSpec| {
            draw::LEVELS.map(|it| node.labels.get(it).cloned().filter(|_| is_confined))
        };
        let seats = self.nodes.values().map(|home| {
            let near = self.nodes.values().filter(is_open).filter(|node| rack(node) == rack(home));
            near.map(|node| seats(&node.capacity, nothing, &largest)).sum::<i64>()
        });
        let queues = lineage(&self.config, app.queue.as_ref().unwrap());
        seats.max().unwrap_or(0) >= asks.iter().map(|(.., count)| count).sum()
            // A queue that drains keeps limits that the configuration no longer shows.
            && queues.len() > 1
            && queues.iter().all(|(_, queue)| {
                let limits = queue.limits.iter().map(|limit| &limit.max);
                limits.chain([&queue.max]).all(|max| is_within(max, nothing, &total))
            })
    }

    pub(super) fn assert_only_the_impossible_waits(&self) {
        for (name, ask) in self.waiting() {
            let app = &self.apps[&name.app];
            let groups =
                app.gang.iter().filter(|_| ask.task_group.is_some()).flat_map(|g| &g.groups);
            let groups = groups.map(|g| (&g.min_resource, &g.constraints, i64::from(g.min_member)));
            let mut groups: Vec<_> = groups.collect();
            // Members that differ from their description decide, and need their own room.
            let differs = |other: &AskSpec| {
                app.gang.iter().flat_map(|gang| &gang.groups).any(|group| {
                    other.task_group.as_ref() == Some(&group.name)
                        && (!other.request.within(&group.min_resource)
                            || other.constraints != group.constraints)
                })
            };
            let others = self.waiting().filter(|(other, it)| {
                other.app == name.app && ask.task_group.is_some() && differs(it)
            });
            groups.extend(others.map(|(_, it)| (&it.request, &it.constraints, 1)));
            let is_possible = self.could_run(app, &[(&ask.request, &ask.constraints, 1)])
                && (groups.is_empty() || self.could_run(app, &groups));
            let why = self.cluster.engine.snapshot().explain(&self.cluster.handle(name).unwrap());
            // An app that waits for the impossible keeps its slot.
            let lacks_a_slot = why.as_ref().is_some_and(|why| {
                matches!(why.wait, Wait::Applications { .. } | Wait::Paused { .. })
            });
            assert!(!is_possible || lacks_a_slot, "{name:?} could run, but {}", why.unwrap());
        }
    }

    /// Those that stay lie in one domain of each required level.
    pub(super) fn assert_gangs_lie_together(&mut self) {
        for (id, gang) in self.apps.iter().filter_map(|(id, app)| Some((id, app.gang.as_ref()?))) {
            let of_groups = gang.groups.iter().map(|group| (Some(&group.name), &group.topology));
            for (group, topology) in of_groups.chain([(None, &gang.topology)]) {
                let Some(required) = topology.as_ref().and_then(|it| it.required.as_ref()) else {
                    continue;
                };
                let nodes = self.cluster.running.iter().filter(|(name, task)| {
                    let own = task
                        .placeholder
                        .as_ref()
                        .or_else(|| self.asks.get(name)?.0.task_group.as_ref());
                    name.app == *id
                        && !self.overlapping.contains(id)
                        && own.is_some_and(|own| group.is_none_or(|it| it == own))
                });
                let domain = |(_, task): (_, &Task)| {
                    ["zone", required].map(|it| &self.nodes[&task.node].labels[it])
                };
                let domains =
                    BTreeSet::from_iter(nodes.filter(|(_, task)| !task.is_leaving).map(domain));
                assert!(domains.len() <= 1, "{id} lies in {domains:?}");
                self.met.extend(domains.first().map(|_| "required domain"));
            }
        }
    }
}

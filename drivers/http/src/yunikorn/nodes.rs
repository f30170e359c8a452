use axum::extract::State;
use axum::response::Response;
use foldhash::HashMap;
use longshore_engine::{Name, Resources};

use super::apps::{Writer, pod_tags};
use super::json::{Json, Object, percentages, resources, sum};
use super::lookup::{CLUSTER, PARTITION, Target};
use crate::books::{App, Ask, Moment, Node, Nodes, Slot, Sum};
use crate::cluster::Cluster;
use crate::reply::{Failure, Responder, Segments};
use crate::units;

pub(super) async fn list(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
) -> Response {
    responder
        .answer(move |cluster| {
            target.check_partition()?;
            all(cluster).reply()
        })
        .await
}

pub(super) async fn one(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
) -> Response {
    responder
        .answer(move |cluster| {
            target.check_partition()?;
            let node = cluster
                .books
                .nodes
                .get(&target.name)
                .ok_or_else(|| Failure::not_found("Node not found"))?;
            Tenants::find(cluster, |slot| slot == node.slot).describe(node).reply()
        })
        .await
}

pub(super) async fn utilizations(State(responder): State<Responder>) -> Response {
    responder
        .answer(|cluster| {
            let (nodes, capacity) =
                (&cluster.books.nodes, cluster.books.nodes.capacity.resources());
            let all: Json =
                capacity.iter().map(|(resource, _)| utilization(nodes, resource)).collect();
            let partition =
                Object::new().always("clusterId", CLUSTER).always("partition", PARTITION);
            Json::from_iter([partition.with("utilizations", all).end()]).reply()
        })
        .await
}

pub(super) fn all(cluster: &Cluster<'_>) -> Json {
    let mut tenants = Tenants::find(cluster, |_| true);
    cluster.books.nodes.iter().map(|node| tenants.describe(node)).collect()
}

fn utilization(nodes: &Nodes, resource: &str) -> Json {
    let mut tenths: [Vec<&Name>; 10] = Default::default();
    for node in nodes.iter() {
        if let Some(tenth) = node.tenth(resource) {
            tenths[tenth].push(&node.name);
        }
    }
    let buckets = tenths.iter().zip((0..).step_by(10)).map(|(names, from)| {
        let bucket = Object::new().always("bucketName", format!("{from}-{}%", from + 10));
        bucket.with("numOfNodes", names.len()).with("nodeNames", names).end()
    });
    Object::new()
        .always("type", units::name(resource))
        .always("utilization", buckets.collect::<Json>())
        .end()
}

/// What runs on nodes, and what has reserved them. The books list both by app.
struct Tenants<'a> {
    writer: Writer<'a>,
    running: HashMap<Slot, Vec<(&'a App, &'a Name, &'a Ask)>>,
    reserving: HashMap<&'a Name, Vec<String>>,
}

impl<'a> Tenants<'a> {
    fn find(cluster: &'a Cluster<'a>, is_wanted: impl Fn(Slot) -> bool) -> Self {
        let mut found = Self {
            writer: Writer::new(cluster),
            running: HashMap::default(),
            reserving: HashMap::default(),
        };
        for app in cluster.books.live_apps() {
            for (name, ask) in &app.asks {
                if let Some((slot, _)) = ask.seat.filter(|(slot, _)| is_wanted(*slot)) {
                    found.running.entry(slot).or_default().push((app, name, ask));
                }
            }
        }
        for (ask, node) in &cluster.books.reservations {
            found.reserving.entry(node).or_default().push(format!("{}|{}", ask.app, ask.ask));
        }
        found
    }

    fn describe(&mut self, node: &Node) -> Json {
        let mut running = self.running.remove(&node.slot).unwrap_or_default();
        running.sort_unstable_by_key(|(app, name, _)| (app.number, *name));
        let allocations: Json =
            running.iter().map(|(app, name, ask)| self.writer.ask(app, name, ask)).collect();
        let foreign: Json =
            node.foreign.iter().map(|(name, task)| foreign(node, name, task)).collect();
        let mut available = Sum::default();
        available.add(&node.capacity);
        available.take(&node.allocated.resources());
        available.take(&node.occupied.resources());
        let attributes = [
            ("si.io/hostname", node.name.as_str()),
            ("si.io/rackname", "/rack-default"),
            ("si/node-partition", PARTITION),
        ];
        let reservations = self.reserving.get(&node.name);
        Object::new()
            .always("nodeID", &node.name)
            .always("hostName", &node.name)
            .always("attributes", Json::map(attributes))
            .with("capacity", resources(&node.capacity))
            .with("allocated", sum(&node.allocated))
            .with("occupied", sum(&node.occupied))
            .with("available", sum(&available))
            .with("utilized", percentages(&node.allocated, node.capacity.iter()))
            .with("allocations", allocations)
            .with("foreignAllocations", foreign)
            .always("schedulable", node.schedulable)
            .always("isReserved", reservations.is_some())
            .with("reservations", reservations)
            .end()
    }
}

fn foreign(node: &Node, name: &Name, (request, since): &(Resources, Moment)) -> Json {
    Object::new()
        .always("allocationKey", name)
        .with("allocationTags", pod_tags(Some(name)))
        .always("allocationTime", since.nanos())
        .always("resource", resources(request))
        .always("nodeId", &node.name)
        .end()
}

//! Longshore and kube-scheduler agree on the nodes that a pod may run on.
//!
//! Each seed makes a small cluster and some pods, called probes, to try on it. `LONGSHORE_SEEDS`,
//! such as `100..200`, chooses other seeds.

mod books;
mod devices;
mod filters;
mod judge;
mod storage;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;

use self::books::Books;
use self::filters::FILTERS;
use self::judge::Judge;
use self::world::{Probe, World};
use crate::support::*;

const SEEDS: Range<u64> = 0..8;

type Nodes = BTreeSet<String>;

#[test]
fn longshore_and_kube_scheduler_agree_on_where_each_pod_can_run() {
    let (cluster, judge) = (Cluster::start(), Judge::start());
    world::create_namespaces(&cluster);
    let (mut refused, mut allowed) = (BTreeSet::new(), BTreeSet::new());
    let (mut cases, mut runnable, mut disagreements) = (0, 0, Vec::new());
    for seed in seeds(SEEDS) {
        let (world, probes) = World::generate(seed);
        world.create(&cluster);
        let profile = format!("judge-{seed}");
        let pods = Vec::from_iter(probes.iter().map(|probe| probe.create(&cluster, &profile)));
        let verdicts = judge.try_all(&cluster, &profile, &pods);
        let mut books = Books::read(&cluster);
        let mut agreed = Vec::new();
        for ((probe, pod), verdict) in probes.iter().zip(&pods).zip(verdicts) {
            for filter in &probe.filters {
                refused.extend(verdict.message.contains(filter.refusal).then_some(filter.name));
                allowed.extend((!verdict.nodes.is_empty()).then_some(filter.name));
            }
            let (theirs, ours) = (verdict.nodes.clone(), books.nodes_for(pod));
            (cases, runnable) = (cases + 1, runnable + usize::from(!theirs.is_empty()));
            if ours == theirs {
                agreed.push((probe, ours));
            } else {
                let (name, why, spec) = (pod.name(), verdict.message, &pod.0["spec"]);
                let both = format!("Longshore allows {ours:?}, kube-scheduler {theirs:?} ({why})");
                disagreements.push(format!("seed {seed}, {name}: {both}\n{spec}"));
            }
        }
        world::delete_pods(&cluster, "spec.nodeName=");
        serve(&cluster, &agreed);
        world::clear(&cluster);
    }
    println!("{cases} cases, of which {runnable} can run somewhere");
    assert!(
        disagreements.is_empty(),
        "{} of {cases}:\n{}",
        disagreements.len(),
        disagreements.join("\n\n")
    );
    for filter in &FILTERS {
        assert!(refused.contains(filter.name), "{} refused no node", filter.name);
        assert!(allowed.contains(filter.name), "{} allowed no node", filter.name);
    }
}

/// The running scheduler, too, must hold each probe back or choose one of its nodes.
fn serve(cluster: &Cluster, probes: &[(&Probe, Nodes)]) {
    let scheduler = cluster.serve("--identity agreement");
    let hopeless = probes.iter().filter(|(_, nodes)| nodes.is_empty());
    for pod in Vec::from_iter(hopeless.map(|(probe, _)| probe.create(cluster, "longshore"))) {
        let is_decided = |pod: &Pod| pod.condition("PodScheduled").is_some();
        let pod = cluster.await_pod(&pod.name(), "is decided", is_decided);
        assert_eq!(pod.node(), None, "{} can run nowhere", pod.name());
    }
    world::delete_pods(cluster, "spec.nodeName=");
    for (probe, nodes) in probes.iter().filter(|(_, nodes)| !nodes.is_empty()) {
        let pod = probe.create(cluster, "longshore");
        let name = pod.name();
        let node = cluster.eventually(&format!("{name} gets one of {nodes:?}"), || {
            cluster
                .pod(&name)
                .node()
                .map(String::from)
                .or_else(|| storage::selected_node(cluster, &pod))
        });
        assert!(nodes.contains(&node), "{name} went to {node}, not to one of {nodes:?}");
        cluster.api.delete(&format!("{}?gracePeriodSeconds=0", pod_path(&name)));
    }
    scheduler.terminate();
}

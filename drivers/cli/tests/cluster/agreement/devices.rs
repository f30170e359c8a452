//! The same for pods with claims, on random slices of which some devices are taken.

use longshore_engine::{AppSpec, Config, Engine};
use longshore_objects::{ObjectKind, PodContext, PodReader, read_node};
use rand::prelude::*;

use super::Nodes;
use super::judge::Judge;
use crate::dra::*;
use crate::support::*;

const NODES: usize = 12;
const PROBES: usize = 120;

fn random_device(rng: &mut StdRng) -> Value {
    let mut device = device(
        ["a100", "H100", "l4"].choose(rng).unwrap(),
        ["16Gi", "40Gi", "80G"].choose(rng).unwrap(),
    );
    device["attributes"]["cuda"] =
        json!({"version": (["8.0.0", "9.0.0-rc.1", "10.1.0"].choose(rng))});
    device["attributes"]["linked"] = json!({"bool": rng.random_bool(0.5)});
    if rng.random_bool(0.8) {
        device["attributes"]["example.com/bus"] = json!({"int": rng.random_range(0..2)});
    }
    device
}

fn random_choice(rng: &mut StdRng) -> Value {
    let own = format!("device.attributes['{DRIVER}']");
    let memory = format!("device.capacity['{DRIVER}'].memory");
    let selectors = [
        format!("{own}.model == 'a100'"),
        format!("{own}.model.lowerAscii().matches('^.100$')"),
        format!("cel.bind(it, {own}, it.linked || it.model.startsWith('l'))"),
        format!("{own}.cuda.isGreaterThan(semver('8.9.0'))"),
        format!("{own}.cuda.major() < 10"),
        format!("{memory}.compareTo(quantity('40Gi')) >= 0"),
        format!("{memory} == quantity('16384Mi')"),
        "has(device.attributes['example.com'].bus)".into(),
        "device.attributes['example.com'].?bus.orValue(1) == 1".into(),
    ];
    let count = rng.random_range(0..3);
    let selectors =
        Value::from_iter(selectors.choose_multiple(rng, count).map(|it| cel(it)[0].take()));
    match rng.random_range(0..6) {
        0 => json!({"deviceClassName": "gpu", "selectors": selectors, "allocationMode": "All"}),
        _ => {
            json!({"deviceClassName": "gpu", "selectors": selectors, "count": ([1, 1, 2, 3].choose(rng))})
        }
    }
}

fn random_devices(rng: &mut StdRng) -> Value {
    let requests = Value::from_iter((0..rng.random_range(1..3)).map(|index| {
        let mut choices = [random_choice(rng), random_choice(rng)];
        if rng.random_bool(0.7) {
            return json!({"name": format!("r{index}"), "exactly": choices[0]});
        }
        // After one device of a later choice for `All`, kube-scheduler 1.34 goes on with the first choice.
        while choices[1]["allocationMode"] == "All" {
            choices[1] = random_choice(rng);
        }
        (choices[0]["name"], choices[1]["name"]) = ("first".into(), "second".into());
        json!({"name": format!("r{index}"), "firstAvailable": choices})
    }));
    let constraints = [
        json!([]),
        json!([]),
        json!([{"matchAttribute": "example.com/bus"}]),
        json!([{"matchAttribute": format!("{DRIVER}/model"), "requests": ["r0"]}]),
    ];
    // Where `All` breaks a constraint on one node, kube-scheduler gives up on the pod.
    let constraints = constraints.choose(rng).filter(|_| !requests.to_string().contains("All"));
    json!({"requests": requests, "constraints": constraints})
}

#[test]
fn longshore_and_kube_scheduler_agree_on_where_each_claim_can_be_met() {
    let (cluster, judge) = (Cluster::start(), Judge::start());
    let rng = &mut StdRng::seed_from_u64(seeds(0..1).start);
    let mut context = PodContext::default();
    let mut learn = |kind, object: Value| drop(context.set(kind, &object.to_string()).unwrap());
    learn(ObjectKind::DeviceClass, cluster.create(class()));
    let nodes = Vec::from_iter((0..NODES).map(|index| {
        let name = format!("n{index}");
        learn(
            ObjectKind::ResourceSlice,
            cluster.create(slice(
                &name,
                Vec::from_iter((0..1 + index % 6).map(|_| random_device(rng))),
            )),
        );
        if index % 3 == 2 {
            let taken = cluster.create(claim(&name, one("any")));
            let results =
                json!([{"request": "main", "driver": DRIVER, "pool": name, "device": "d1"}]);
            let status = json!({"status": {"allocation": {"devices": {"results": results}}}});
            learn(
                ObjectKind::ResourceClaim,
                cluster.api.patch(&format!("{}/status", path_of(&taken)), &status),
            );
        }
        read_node(&cluster.create(Node::new(&name, 8)).to_string()).unwrap()
    }));
    let pods = Vec::from_iter((0..PROBES).map(|index| {
        let name = format!("p{index}");
        learn(ObjectKind::ResourceClaim, cluster.create(claim(&name, random_devices(rng))));
        Pod(cluster.create(with_claim(Pod::new(&name, "1").scheduler("judge").0, &name)))
    }));
    let verdicts = judge.try_all(&cluster, "judge", &pods);

    let asks = Vec::from_iter(pods.iter().map(|pod| {
        context.ask(&PodReader::default().read(&pod.0.to_string()).unwrap().0).unwrap()
    }));
    let engine = Engine::new(Config::default()).unwrap();
    nodes
        .iter()
        .for_each(|node| drop(engine.add_node(context.complete_node(node.clone())).unwrap()));
    for key in context.allocated_claims() {
        let held = context.holding(&key).unwrap();
        let mut task = longshore_engine::ForeignSpec::from(held.amounts);
        task.claimed = held.numbers;
        engine.set_foreign(&engine.node(&held.node.unwrap()).unwrap(), &key, task).unwrap();
    }
    let app = engine.add_app(AppSpec::new("all")).unwrap();
    let runnable = verdicts.iter().filter(|verdict| !verdict.nodes.is_empty()).count();
    let mut differences = Vec::new();
    for (ask, verdict) in asks.into_iter().zip(verdicts) {
        let (ask, snapshot) = (engine.add_ask(&app, ask).unwrap(), engine.snapshot());
        let ours = Nodes::from_iter(
            nodes
                .iter()
                .filter(|node| snapshot.propose_on(&ask, &node.name).is_some())
                .map(|node| node.name.to_string()),
        );
        let spec = cluster.api.get(&path_of(&claim(ask.name(), Value::Null)))["spec"].take();
        for node in ours.symmetric_difference(&verdict.nodes) {
            let devices = cluster.api.get(&path_of(&slice(node, [])))["spec"]["devices"].take();
            differences
                .push(format!("on {node}, ours is {}: {spec} of {devices}", ours.contains(node)));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    println!("{PROBES} cases, of which {runnable} can run somewhere");
    assert!((PROBES / 2..PROBES).contains(&runnable));
}

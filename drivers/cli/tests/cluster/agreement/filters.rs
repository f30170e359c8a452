//! Each of kube-scheduler's filters, and how to make a pod that depends on it.

use super::storage;
use super::world::{APPS, EFFECTS, GPU, NAMESPACES, World, ZONE, ZONES};
use crate::support::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const TOPOLOGIES: [&str; 4] = [HOSTNAME, ZONE, ZONE, "rack"];

pub type Change = fn(&mut World, Pod) -> Pod;

pub struct Filter {
    pub name: &'static str,
    /// What kube-scheduler says when this filter refuses a node.
    pub refusal: &'static str,
    pub change: Change,
}

const fn filter(name: &'static str, refusal: &'static str, change: Change) -> Filter {
    Filter { name, refusal, change }
}

pub static FILTERS: [Filter; 22] = [
    filter("resources", "Insufficient", resources),
    filter("pod slots", "Too many pods", |_, pod| pod),
    filter("cordon", "were unschedulable", |_, pod| pod),
    filter("node selector", "node affinity/selector", node_selector),
    filter("node affinity", "node affinity/selector", node_affinity),
    filter("taints", "untolerated taint", tolerations),
    filter("host ports", "free ports", host_ports),
    filter("affinity", "match pod affinity", affinity),
    filter("anti-affinity", "match pod anti-affinity", anti_affinity),
    filter("symmetry", "existing pods anti-affinity", |_, pod| pod),
    filter("spread", "topology spread constraints,", spread),
    filter("spread over some nodes", "topology spread constraints,", spread_over_some_nodes),
    filter("inline disks", "no available disk", storage::inline_disk),
    filter("claim states", "persistentvolumeclaim", storage::doubtful_claim),
    filter("ephemeral claims", "not owner", storage::ephemeral_claim),
    filter("bound volumes", "PersistentVolume's node affinity", storage::bound_claim),
    filter("volume zones", "volume zone", storage::zoned_claim),
    filter("static volumes", "available persistent volumes", storage::static_claims),
    filter("provisioning", "available persistent volumes", storage::provisioned_claim),
    filter("storage capacity", "enough free storage", storage::metered_claim),
    filter("volume limits", "max volume count", storage::attached_claims),
    filter("ReadWriteOncePod", "ReadWriteOncePod", storage::shared_claim),
];

fn resources(world: &mut World, pod: Pod) -> Pod {
    let cpu = |world: &mut World| json!({"requests": {"cpu": world.one_of(&["1", "2", "3500m"])}});
    let init = |world: &mut World| {
        let restart = world.one_of(&[None, Some("Always")]);
        json!({"name": world.name("init"), "image": "work", "restartPolicy": restart, "resources": cpu(world)})
    };
    let pod = pod.container(json!({"resources": cpu(world)}));
    match world.one_of(&["init", "init", "gpu", "pod"]) {
        "init" => pod.spec(json!({"initContainers": world.some(init)})),
        "gpu" => pod.container(json!({"resources": {"limits": {GPU: world.one_of(&["1", "3"])}}})),
        _ => pod.spec(json!({"resources": {"requests": {"cpu": world.one_of(&["3500m", "6"])}}})),
    }
}

fn node_selector(world: &mut World, pod: Pod) -> Pod {
    let (key, value) = world.one_of(&[(ZONE, "a"), (ZONE, "b"), ("disk", "ssd"), ("disk", "")]);
    pod.spec(json!({"nodeSelector": {key: value}}))
}

fn node_affinity(world: &mut World, pod: Pod) -> Pod {
    let mut selector = node_terms(world);
    if world.percent(30) {
        let operator = world.one_of(&["In", "NotIn"]);
        let name = json!({"key": "metadata.name", "operator": operator, "values": [world.node()]});
        selector["nodeSelectorTerms"][0]["matchFields"] = json!([name]);
    }
    pod.spec(json!({"affinity": {"nodeAffinity": {REQUIRED: selector}}}))
}

pub fn node_terms(world: &mut World) -> Value {
    let test = |world: &mut World| {
        let operator = world.one_of(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
        let (key, values) = match operator {
            "In" | "NotIn" => (ZONE, world.some_of(&ZONES)),
            "Gt" | "Lt" => {
                (world.one_of(&["rack", "rack", "disk"]), vec![world.one_of(&["1", "4"])])
            }
            _ => (world.one_of(&["disk", "rack"]), Vec::new()),
        };
        json!({"key": key, "operator": operator, "values": values})
    };
    json!({"nodeSelectorTerms": world.some(|world| json!({"matchExpressions": world.some(test)}))})
}

fn tolerations(world: &mut World, pod: Pod) -> Pod {
    let toleration = |world: &mut World| {
        let key = world.one_of(&[
            "dedicated",
            "spot",
            "dedicated",
            "node.kubernetes.io/unschedulable",
            "",
        ]);
        let effect = if world.percent(50) { "" } else { world.one_of(&EFFECTS) };
        match key.is_empty() || world.percent(50) {
            true => json!({"key": key, "operator": "Exists", "effect": effect}),
            false => json!({"key": key, "value": world.one_of(&["x", ""]), "effect": effect}),
        }
    };
    pod.spec(json!({"tolerations": world.some(toleration)}))
}

pub fn host_ports(world: &mut World, pod: Pod) -> Pod {
    let (number, protocol) = (world.one_of(&[80, 80, 443]), world.one_of(&["TCP", "TCP", "UDP"]));
    let address = world.one_of(&["", "0.0.0.0", "127.0.0.1", "127.0.0.2"]);
    let mut port = json!({"containerPort": number, "protocol": protocol, "hostIP": address});
    let host_network = world.percent(20);
    if !host_network {
        port["hostPort"] = number.into();
    }
    let pod = pod.spec(json!({"hostNetwork": host_network}));
    if world.percent(70) {
        return pod.container(json!({"ports": [port]}));
    }
    let restart = world.one_of(&[None, Some("Always")]);
    let init = json!({"name": "init", "image": "work", "restartPolicy": restart, "ports": [port]});
    pod.spec(json!({"initContainers": [init]}))
}

fn selector(world: &mut World) -> Value {
    let test = |operator: &str, values: Vec<&str>| json!({"matchExpressions": [{"key": "app", "operator": operator, "values": values}]});
    let (app, apps) = (world.one_of(&APPS), world.some_of(&APPS));
    let plain = json!({"matchLabels": {"app": app}});
    let unusual = [
        test("In", apps.clone()),
        test("NotIn", apps),
        test("Exists", Vec::new()),
        json!({}),
        Value::Null,
    ];
    if world.percent(40) { plain } else { world.one_of(&unusual) }
}

fn term(world: &mut World) -> Value {
    let mut term =
        json!({"labelSelector": selector(world), "topologyKey": world.one_of(&TOPOLOGIES)});
    if world.percent(35) {
        term["namespaces"] = json!(world.some_of(&NAMESPACES));
    }
    if world.percent(40) {
        let team = world.one_of(&["x", "y", "z"]);
        term["namespaceSelector"] =
            world.one_of(&[json!({}), json!({"matchLabels": {"team": team}})]);
    }
    if !term["labelSelector"].is_null() && world.percent(30) {
        term[world.one_of(&["matchLabelKeys", "mismatchLabelKeys"])] = json!(["rev"]);
    }
    term
}

pub fn affinity(world: &mut World, pod: Pod) -> Pod {
    pod.spec(json!({"affinity": {"podAffinity": {REQUIRED: world.some(term)}}}))
}

pub fn anti_affinity(world: &mut World, pod: Pod) -> Pod {
    pod.spec(json!({"affinity": {"podAntiAffinity": {REQUIRED: world.some(term)}}}))
}

fn spread(world: &mut World, pod: Pod) -> Pod {
    let topologies = world.some_of(&[HOSTNAME, ZONE, "rack"]);
    let rule = |topology| {
        let policies = [None, Some("Honor"), Some("Ignore")];
        let mut rule = json!({
            "topologyKey": topology,
            "labelSelector": selector(world),
            "maxSkew": world.one_of(&[1, 1, 1, 2]),
            "whenUnsatisfiable": "DoNotSchedule",
            "nodeAffinityPolicy": world.one_of(&policies),
            "nodeTaintsPolicy": world.one_of(&policies),
        });
        if world.percent(10) {
            rule["whenUnsatisfiable"] = "ScheduleAnyway".into();
        } else if world.percent(30) {
            rule["minDomains"] = world.one_of(&[2, 3, 9]).into();
        }
        if !rule["labelSelector"].is_null() && world.percent(25) {
            rule["matchLabelKeys"] = json!(["rev"]);
        }
        rule
    };
    pod.spec(json!({"topologySpreadConstraints": Vec::from_iter(topologies.into_iter().map(rule))}))
}

/// The policies of a spread matter only to a pod that selects or tolerates some nodes.
fn spread_over_some_nodes(world: &mut World, pod: Pod) -> Pod {
    let pod = world.one_of::<Change>(&[node_affinity, tolerations])(world, pod);
    spread(world, pod)
}

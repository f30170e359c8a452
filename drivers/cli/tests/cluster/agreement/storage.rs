//! Claims, volumes and classes. Claims that wait for their pod have a class of their own, so that
//! binding those of one probe takes nothing from another.

use super::filters::node_terms;
use super::world::{FINALIZER, OLD_ZONE, World, ZONE, ZONES};
use crate::support::*;
use crate::volumes::objects::*;

/// The only driver that nodes have a limit for.
const LIMITED: &str = "limited.example.com";
/// A volume that does not exist.
const GONE: &str = "gone";

pub fn limit_volumes(world: &mut World, node: &str) {
    if world.percent(80) {
        let limit = world.one_of(&[0, 1, 2, 3]);
        world.objects.push(csi_node(node, LIMITED, limit));
    }
    if world.percent(25) {
        let name = world.name("leftover");
        world.objects.push(volume(&name, "", LIMITED, "1Gi"));
        attach(world, &name, node);
    }
}

fn attach(world: &mut World, volume: &str, node: &str) {
    let spec =
        json!({"attacher": LIMITED, "nodeName": node, "source": {"persistentVolumeName": volume}});
    world.objects.push(storage_object("VolumeAttachment", volume, json!({"spec": spec})));
}

pub fn inline_disk(world: &mut World, pod: Pod) -> Pod {
    let (name, read_only) = (world.name("disk"), world.percent(50));
    let monitors = world.some_of(&["m1", "m2", "m3"]);
    let sources = [
        ("gcePersistentDisk", json!({"pdName": "d"})),
        ("awsElasticBlockStore", json!({"volumeID": "vol-1"})),
        ("iscsi", json!({"targetPortal": "portal", "iqn": "iqn.2001-04.com.example:d", "lun": 0})),
        ("rbd", json!({"monitors": monitors, "image": "d"})),
    ];
    let (kind, mut source) = world.one_of(&sources);
    source["readOnly"] = read_only.into();
    mount(pod, json!({"name": name, kind: source}))
}

/// Mounts a new claim, and lets the caller finish it.
fn add_claim<'a>(world: &'a mut World, pod: &mut Pod, class: &str) -> &'a mut Value {
    let name = world.name("claim");
    *pod = mount_claim(pod.clone(), &name);
    world.claims.push(claim(pod.text("/metadata/namespace"), &name, class, "1Gi"));
    world.claims.last_mut().unwrap()
}

/// Mounts a claim that is bound to a new volume, and lets the caller finish that.
fn add_volume<'a>(world: &'a mut World, pod: &mut Pod, driver: &str, mode: &str) -> &'a mut Value {
    let name = world.name("volume");
    let claim = add_claim(world, pod, "");
    bind(claim, &name);
    claim["spec"]["accessModes"] = json!([mode]);
    let mut volume = volume(&name, "", driver, "1Gi");
    volume["spec"]["accessModes"] = json!([mode]);
    world.objects.push(volume);
    world.objects.last_mut().unwrap()
}

fn add_class(world: &mut World, provisioner: &str) -> String {
    let name = world.name("class");
    let mut class = class(&name, provisioner);
    if world.percent(60) {
        let term = |world: &mut World| json!({"matchLabelExpressions": [{"key": ZONE, "values": world.some_of(&ZONES)}]});
        let mut terms = vec![term(world)];
        terms.extend(
            world
                .percent(30)
                .then(|| json!({"matchLabelExpressions": [{"key": "disk", "values": ["ssd"]}]})),
        );
        class["allowedTopologies"] = terms.into();
    }
    world.objects.push(class);
    name
}

/// For a pod that is on a node.
pub fn held_claim(world: &mut World, mut pod: Pod) -> Pod {
    let mode = world.one_of(&["ReadWriteOnce", "ReadWriteOncePod"]);
    let volume = add_volume(world, &mut pod, LIMITED, mode)["metadata"]["name"].clone();
    if world.percent(50) {
        attach(world, volume.as_str().unwrap(), pod.node().unwrap());
    }
    pod
}

/// Mounts the claim of a pod that is on a node, or has been.
pub fn shared_claim(world: &mut World, pod: Pod) -> Pod {
    let namespace = &pod.0["metadata"]["namespace"];
    let neighbours =
        world.residents.iter().filter(|it| it.0["metadata"]["namespace"] == *namespace);
    let names = Vec::from_iter(neighbours.flat_map(claim_names));
    if names.is_empty() { pod } else { mount_claim(pod, &world.one_of(&names)) }
}

pub fn attached_claims(world: &mut World, mut pod: Pod) -> Pod {
    for is_bound in world.some_of(&[true, true, false]) {
        if is_bound {
            add_volume(world, &mut pod, LIMITED, "ReadWriteOnce");
        } else {
            let class = add_class(world, LIMITED);
            add_claim(world, &mut pod, &class);
        }
    }
    pod
}

pub fn doubtful_claim(world: &mut World, mut pod: Pod) -> Pod {
    match world.one_of(&["missing", "unbound", "lost", "deleted", "sound", "sound"]) {
        "missing" => return mount_claim(pod, &world.name("missing")),
        "unbound" => _ = add_claim(world, &mut pod, "unknown"),
        "lost" => bind(add_claim(world, &mut pod, ""), GONE),
        state => {
            add_volume(world, &mut pod, DRIVER, "ReadWriteOnce");
            if state == "deleted" {
                world.claims.last_mut().unwrap()["metadata"]["finalizers"] = json!([FINALIZER]);
            }
        }
    }
    pod
}

/// The volume's name says what becomes of its claim.
pub fn ephemeral_claim(world: &mut World, pod: Pod) -> Pod {
    let name = world.one_of(&["owned", "owned", "unowned", "absent"]);
    let spec = claim("", "", &add_class(world, DRIVER), "1Gi")["spec"].take();
    mount(pod, json!({"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}))
}

pub fn bound_claim(world: &mut World, mut pod: Pod) -> Pod {
    let affinity = json!({"required": node_terms(world)});
    add_volume(world, &mut pod, DRIVER, "ReadWriteOnce")["spec"]["nodeAffinity"] = affinity;
    pod
}

pub fn zoned_claim(world: &mut World, mut pod: Pod) -> Pod {
    let labels = json!({world.one_of(&[ZONE, OLD_ZONE]): world.some_of(&ZONES).join("__")});
    add_volume(world, &mut pod, DRIVER, "ReadWriteOnce")["metadata"]["labels"] = labels;
    pod
}

/// One or two claims that compete for a few volumes, some of which do not suit.
pub fn static_claims(world: &mut World, mut pod: Pod) -> Pod {
    let class = add_class(world, NO_PROVISIONER);
    for size in world.some_of(&["1Gi", "2Gi"]) {
        let selector = world.percent(20).then(|| json!({"matchLabels": {"speed": "high"}}));
        let spec = &mut add_claim(world, &mut pod, &class)["spec"];
        (spec["selector"], spec["resources"]["requests"]["storage"]) =
            (json!(selector), json!(size));
    }
    for _ in 0..5 {
        let mut volume =
            volume(&world.name("volume"), &class, DRIVER, world.one_of(&["1Gi", "2Gi", "3Gi"]));
        volume["metadata"]["labels"] = json!({"speed": world.one_of(&["high", "low"])});
        let (spec, node) = (&mut volume["spec"], world.node());
        spec["nodeAffinity"] =
            if world.percent(50) { only_on(&node) } else { json!({"required": node_terms(world)}) };
        match world.one_of(&["block", "mode", "taken", "", "", "", "", ""]) {
            "block" => spec["volumeMode"] = "Block".into(),
            "mode" => spec["accessModes"] = json!(["ReadOnlyMany"]),
            "taken" => spec["claimRef"] = json!({"namespace": "default", "name": "another"}),
            _ => {}
        }
        world.objects.push(volume);
    }
    pod
}

pub fn provisioned_claim(world: &mut World, mut pod: Pod) -> Pod {
    let class = add_class(world, DRIVER);
    if world.percent(30) {
        let mut spare = volume(&world.name("volume"), &class, DRIVER, "1Gi");
        spare["spec"]["nodeAffinity"] = only_on(&world.node());
        world.objects.push(spare);
    }
    let selected = world.percent(25).then(|| json!({SELECTED_NODE: world.node()}));
    add_claim(world, &mut pod, &class)["metadata"]["annotations"] = json!(selected);
    pod
}

/// A claim whose driver may publish how much room it has in each zone.
pub fn metered_claim(world: &mut World, mut pod: Pod) -> Pod {
    let driver = format!("{}.example.com", world.name("driver"));
    let spec = json!({"spec": {"storageCapacity": world.percent(85)}});
    world.objects.push(storage_object("CSIDriver", &driver, spec));
    let class = add_class(world, &driver);
    for zone in ZONES {
        let in_zone = json!({"matchLabels": {ZONE: zone}});
        let fields = json!({
            "storageClassName": class,
            "nodeTopology": if world.percent(80) { in_zone } else { world.one_of(&[json!({}), Value::Null]) },
            "capacity": world.one_of(&[Some("500Mi"), Some("1Gi"), Some("9Gi"), None]),
            "maximumVolumeSize": world.one_of(&[Some("500Mi"), Some("1Gi"), None, None]),
        });
        let mut capacity = storage_object("CSIStorageCapacity", &world.name("capacity"), fields);
        capacity["metadata"]["namespace"] = "default".into();
        world.objects.push(capacity);
    }
    add_claim(world, &mut pod, &class);
    pod
}

pub fn create_claims(cluster: &Cluster, claims: &[Value]) {
    await_volumes(cluster);
    for claim in claims {
        let path = path_of(&cluster.create(claim.clone()));
        if claim["spec"]["volumeName"] == GONE {
            cluster.eventually("a claim is lost", || {
                cluster.api.get(&path)["status"]["phase"] == "Lost"
            });
        } else if claim["metadata"]["finalizers"].is_array() {
            cluster.api.delete(&path);
        }
    }
}

/// Plays the controller of ephemeral volumes, which sometimes finds the name taken or is late.
pub fn create_ephemeral_claims(cluster: &Cluster, pod: &Pod) {
    for volume in volumes_of(pod).filter(|it| it["name"] == "owned" || it["name"] == "unowned") {
        let mut claim = ephemeral_claim_of(pod, volume);
        if volume["name"] == "unowned" {
            claim["metadata"]["ownerReferences"].take();
        }
        cluster.create(claim);
    }
}

/// The node for which a pod's volumes are to be made, which nothing here does.
pub fn selected_node(cluster: &Cluster, pod: &Pod) -> Option<String> {
    claim_names(pod)
        .find_map(|name| selected_node_of(cluster, pod.text("/metadata/namespace"), &name))
}

//! Objects that come one at a time, as a live scheduler gets them.

use longshore_engine::{Name, NodeSpec, Resources};
use longshore_formats::{Severity, read_config_maps};
use longshore_objects::{ObjectKind, Pod, PodContext, PodReader, read_node};
use serde_json::{Value, json};

fn pod(uid: &str, spec: Value) -> Pod {
    let pod = json!({"metadata": {"name": uid, "namespace": "ns", "uid": uid}, "spec": spec});
    PodReader::default().read(&pod.to_string()).unwrap().0
}

fn mounting(claim: &str) -> Value {
    json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": claim}}]})
}

fn set(context: &mut PodContext, kind: ObjectKind, name: &str, mut object: Value) {
    (object["metadata"]["name"], object["metadata"]["namespace"]) = (name.into(), "ns".into());
    assert_eq!(context.set(kind, &object.to_string()), Ok(Vec::new()));
}

fn set_class(context: &mut PodContext, provisioner: &str) {
    let class = json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"});
    set(context, ObjectKind::StorageClass, "class", class);
}

fn set_claim(context: &mut PodContext, name: &str, annotations: Value, volume: Option<&str>) {
    let spec = json!({"storageClassName": "class", "volumeName": volume});
    let claim = json!({"metadata": {"annotations": annotations}, "spec": spec});
    set(context, ObjectKind::PersistentVolumeClaim, name, claim);
}

fn set_volume(context: &mut PodContext, name: &str, size: &str, claim: Option<&str>) {
    let spec = json!({
        "storageClassName": "class",
        "capacity": {"storage": size},
        "csi": {"driver": "driver", "volumeHandle": name},
        "claimRef": claim.map(|name| json!({"namespace": "ns", "name": name})),
    });
    set(context, ObjectKind::PersistentVolume, name, json!({"spec": spec}));
}

fn pool(context: &mut PodContext, pod: &Pod) -> Vec<Name> {
    let constraints = context.ask(pod).unwrap().constraints.unwrap();
    constraints.claims[0].pool.volumes().iter().map(|volume| volume.name.clone()).collect()
}

#[test]
fn a_held_pod_goes_stale_when_what_it_lacks_arrives_and_no_other_pod_does() {
    let mut context = PodContext::default();
    let [waiting, other, plain] =
        [pod("waiting", mounting("c")), pod("other", mounting("d")), pod("plain", json!({}))];
    assert_eq!(context.ask(&waiting).unwrap_err().to_string(), "the claim `c` does not exist");
    assert!(context.ask(&other).is_err() && context.ask(&plain).is_ok());

    set_claim(&mut context, "c", Value::Null, None);
    assert_eq!(context.take_stale().pods, ["waiting"]);
    assert_eq!(context.ask(&waiting).unwrap_err().to_string(), "the claim `c` is not bound yet");
    set_class(&mut context, "driver");
    assert_eq!(context.take_stale().pods, ["waiting"]);
    assert!(context.ask(&waiting).is_ok());

    set_class(&mut context, "driver");
    context.forget("other");
    set_claim(&mut context, "d", Value::Null, None);
    assert!(context.take_stale().pods.is_empty(), "nothing has changed for a pod that is left");
}

#[test]
fn a_pool_lists_the_free_volumes_smallest_first_and_follows_them() {
    let mut context = PodContext::default();
    set_class(&mut context, "kubernetes.io/no-provisioner");
    let [first, second] = ["first", "second"].map(|name| {
        set_claim(&mut context, name, Value::Null, None);
        pod(name, mounting(name))
    });
    set_volume(&mut context, "large", "9Gi", None);
    set_volume(&mut context, "small", "1Gi", None);
    assert_eq!(pool(&mut context, &first), ["small", "large"]);
    assert_eq!(pool(&mut context, &second), ["small", "large"]);

    set_volume(&mut context, "small", "1Gi", Some("first"));
    assert_eq!(context.take_stale().pods, ["first", "second"]);
    assert_eq!(pool(&mut context, &first), ["small"]);
    assert_eq!(pool(&mut context, &second), ["large"]);

    context.remove(ObjectKind::PersistentVolume, "", "large");
    assert!(pool(&mut context, &second).is_empty());
}

#[test]
fn a_plan_is_refused_once_the_claim_is_meant_for_another_node() {
    let mut context = PodContext::default();
    let (node, consumer) = (NodeSpec::new("n", Resources::new()), pod("p", mounting("c")));
    set_class(&mut context, "driver");
    set_claim(&mut context, "c", Value::Null, None);
    let plan = context.volume_plan(&consumer, &node, &[]).unwrap().unwrap();
    assert_eq!((&*plan.claims[0].name, &plan.claims[0].volume), ("c", &None));

    set_claim(&mut context, "c", json!({"volume.kubernetes.io/selected-node": "m"}), None);
    let refusal = context.volume_plan(&consumer, &node, &[]).unwrap_err();
    assert_eq!(refusal.to_string(), "the claim `c` can no longer get its volume on the node `n`");
    assert!(context.volume_plan(&pod("plain", json!({})), &node, &[]).unwrap().is_none());
}

#[test]
fn a_volume_that_stays_attached_after_its_pod_lowers_the_limit() {
    let (mut context, node) = (PodContext::default(), Name::from("n"));
    let drivers = json!({"spec": {"drivers": [{"name": "driver", "allocatable": {"count": 2}}]}});
    set(&mut context, ObjectKind::CsiNode, "n", drivers);
    set_volume(&mut context, "v", "1Gi", Some("c"));
    set_claim(&mut context, "c", json!({"pv.kubernetes.io/bind-completed": "yes"}), Some("v"));
    let attachment = json!({"spec": {"nodeName": "n", "source": {"persistentVolumeName": "v"}}});
    set(&mut context, ObjectKind::VolumeAttachment, "a", attachment);
    let mut spec = mounting("c");
    spec["nodeName"] = "n".into();
    context.foreign(&pod("p", spec));
    assert_eq!(
        context.complete_node(NodeSpec::new(&node, Resources::new())).attachment_limits["driver"],
        2
    );

    context.forget("p");
    assert_eq!(context.take_stale().nodes, ["n"]);
    assert_eq!(
        context.complete_node(NodeSpec::new(&node, Resources::new())).attachment_limits["driver"],
        1
    );
    context.remove(ObjectKind::VolumeAttachment, "", "a");
    assert_eq!(context.take_stale().nodes, ["n"]);
    assert_eq!(
        context.complete_node(NodeSpec::new(&node, Resources::new())).attachment_limits["driver"],
        2
    );
}

#[test]
fn a_namespace_selector_follows_the_labels_of_namespaces() {
    let mut context = PodContext::default();
    let term = json!({"labelSelector": {}, "namespaceSelector": {"matchLabels": {"team": "x"}}, "topologyKey": "zone"});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]});
    let pod = pod("p", json!({"affinity": {"podAntiAffinity": required}}));
    let scopes = |context: &mut PodContext| {
        context.foreign(&pod).constraints.unwrap().anti_affinity[0].tasks.scopes.clone().unwrap()
    };
    assert!(scopes(&mut context).is_empty());
    set(&mut context, ObjectKind::Namespace, "red", json!({"metadata": {"labels": {"team": "x"}}}));
    assert_eq!(context.take_stale().pods, ["p"]);
    assert_eq!(scopes(&mut context), ["red"]);
}

#[test]
fn what_cannot_be_scheduled_is_held_while_it_waits_and_counted_once_it_runs() {
    let containers = json!([{"resources": {"requests": {"cpu": "2"}}}]);
    for (key, value, words) in [
        (
            "resourceClaims",
            json!([{"name": "gpu", "resourceClaimName": "c"}]),
            "claim `gpu` does not exist",
        ),
        ("tolerations", json!([{"operator": "Near"}]), "its spec cannot be read"),
    ] {
        let (mut context, mut spec) =
            (PodContext::default(), json!({"containers": containers, key: value}));
        assert!(context.ask(&pod("p", spec.clone())).unwrap_err().to_string().contains(words));
        spec["nodeName"] = "n".into();
        assert_eq!(context.ask(&pod("p", spec)).unwrap().request.to_string(), "cpu=2, pods=1");
    }
}

#[test]
fn a_pod_that_names_no_app_can_be_an_app_of_its_own() {
    let (mut context, pod) = (PodContext::default(), pod("1234", json!({})));
    assert_eq!(context.app_id(&pod), "yunikorn-ns-autogen");
    context.set_unique_app_ids(true);
    assert_eq!(context.app(&pod).id, "ns-1234");
}

#[test]
fn a_task_group_is_given_back_as_a_placeholder_pod_needs_it() {
    let groups = r#"[{"Name": "w", "minMember": 1, "minresource": {"vcore": 2}, "labels": null}]"#;
    let metadata = json!({"name": "p", "annotations": {"yunikorn.apache.org/task-groups": groups}});
    let json = json!({"metadata": metadata, "spec": {}}).to_string();
    let (pod, _) = PodReader::default().read(&json).unwrap();
    let text = pod.gang_text().unwrap();
    let group = json!({"name": "w", "minMember": 1, "minResource": {"cpu": "2"}});
    assert_eq!((json!(text.group("w")), text.group("x")), (group, None));
}

#[test]
fn config_maps_are_overlaid_key_by_key() {
    let map =
        |name: &str, data: Value| json!({"metadata": {"name": name}, "data": data}).to_string();
    let queues = |name| {
        format!(
            "partitions: [{{name: default, queues: [{{name: root, queues: [{{name: {name}}}]}}]}}]"
        )
    };
    let defaults =
        map("yunikorn-defaults", json!({"a": "1", "b": "1", "queues.yaml": queues("one")}));
    let old = map("yunikorn-configs", json!({"b": "2", "queues.yaml": queues("two")}));
    let new = map("longshore-configs", json!({"queues.yaml": queues("three")}));
    let read = read_config_maps(&[&old, &new, &defaults]);
    assert_eq!(json!(read.settings), json!({"a": "1", "b": "2"}));
    assert_eq!(read.config.unwrap().root.children[0].name, "three");

    let broken =
        read_config_maps(&[&map("yunikorn-configs", json!({"a": "1", "queues.yaml": "["}))]);
    assert!(broken.config.is_none() && broken.settings.len() == 1);
    assert_eq!(broken.diagnostics[0].severity, Severity::Error);
    assert!(read_config_maps(&[]).config.is_some());
}

#[test]
fn a_node_offers_only_what_it_reports_whoever_wrote_its_fields() {
    let managed = r#""managedFields":[{"fieldsV1":{"k:{\"name\":\"]\"}":{}}}]"#;
    let decoy = r#""annotations":{"a":",\"managedFields\":[1"}"#;
    let metadata = format!(r#"{{"name":"n",{decoy},{managed},"labels":{{"zone":"a"}}}}"#);
    let status = r#"{"allocatable":{"cpu":"1"}}"#;
    let node = read_node(&format!(r#"{{"metadata":{metadata},"status":{status}}}"#)).unwrap();
    assert_eq!((&*node.capacity.to_string(), &*node.labels["zone"]), ("cpu=1", "a"));
}

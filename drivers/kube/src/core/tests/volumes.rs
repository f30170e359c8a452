use super::prelude::*;
use crate::writes::Write;

const SELECTED: &str = "volume.kubernetes.io/selected-node";

/// A pod is placed, and its provisioner has been told where.
fn provisioning() -> (Cluster, String) {
    let class = json!({"kind": "StorageClass", "metadata": {"name": "fast"}, "provisioner": "csi", "volumeBindingMode": "WaitForFirstConsumer"});
    let claim = json!({"kind": "PersistentVolumeClaim", "metadata": {"name": "data", "namespace": "ns"}, "spec": {"storageClassName": "fast"}});
    let volumes = json!({"spec": {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}});
    let cluster =
        Cluster::with([node("n0", 4), node("n1", 4), class, claim, pod("db", 1).with(volumes)]);
    let node = selected(&cluster).unwrap();
    (cluster, node)
}

fn selected(cluster: &Cluster) -> Option<String> {
    cluster.get("PersistentVolumeClaim", "data")["metadata"]["annotations"][SELECTED]
        .as_str()
        .map(Into::into)
}

fn deliver(cluster: &mut Cluster, node: &str) {
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    let spec = json!({"storageClassName": "fast", "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}});
    cluster.put(json!({"kind": "PersistentVolume", "metadata": {"name": "made"}, "spec": spec}));
    let bound = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": "made"}});
    cluster.patch("PersistentVolumeClaim", "data", bound);
    cluster.run(10);
}

#[test]
fn the_wait_for_a_volume_costs_one_request_and_survives_a_restart() {
    let (mut cluster, node) = provisioning();
    cluster.run(60);
    cluster.restart();
    cluster.run(60);
    assert!(cluster.running().is_empty());
    deliver(&mut cluster, &node);
    assert_eq!(cluster.node_of("db"), Some(&*node));
    assert_eq!(
        cluster.writes.iter().filter(|write| matches!(write, Write::Prepare { .. })).count(),
        1
    );
}

#[test]
fn a_pod_is_placed_again_when_its_provisioner_gives_up_or_delivers_elsewhere() {
    let (mut cluster, first) = provisioning();
    cluster.patch(
        "PersistentVolumeClaim",
        "data",
        json!({"metadata": {"annotations": {SELECTED: null}}}),
    );
    cluster.run(2);
    assert!(selected(&cluster).is_some_and(|second| second != first));
    deliver(&mut cluster, &first);
    assert_eq!(cluster.node_of("db"), Some(&*first));
    let failures = cluster.events("PodBindFailure");
    assert!(
        failures[0].contains("gave up") && failures[1].contains("cannot reach"),
        "{failures:?}"
    );
}

#[test]
fn the_wait_for_a_volume_has_a_deadline() {
    let (mut cluster, _) = provisioning();
    cluster.run(595);
    assert!(cluster.events("PodBindFailure").is_empty());
    cluster.run(10);
    assert!(cluster.events("PodBindFailure")[0].contains("not bound within 600s"));
}

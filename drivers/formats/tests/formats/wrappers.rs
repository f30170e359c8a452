//! Queue files and dumps inside what operators keep them in.

use std::fs;

use longshore_formats::{Options, Source, load};

use crate::support::*;

const QUEUES: &str = "partitions: [{name: default, queues: [{name: root, queues: [{name: ml}]}]}]";

fn children(text: &str) -> Vec<String> {
    let mut options = Options::default();
    options.queues = Some(source("in", text));
    let config = loaded_with(&[], options).workload.config.unwrap();
    config.root.children.iter().map(|queue| queue.name.to_string()).collect()
}

#[test]
fn helm_values_are_found_at_any_depth_and_in_gitops_objects() {
    let values = format!("{{yunikornDefaults: {{queues.yaml: '{QUEUES}'}}}}");
    for text in [
        format!("platform: {{yunikorn: {values}}}"),
        format!("configuration: '{QUEUES}'"),
        format!(
            "{{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {{values: {values}}}}}"
        ),
        format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {{source: {{helm: {{values: \"{values}\"}}}}}}}}"
        ),
    ] {
        assert_eq!(children(&text), ["ml"], "{text}");
    }
}

#[test]
fn queues_under_a_key_that_is_not_read_are_an_error() {
    let mut options = Options::default();
    options.queues = Some(source(
        "in",
        &format!(
            "{{kind: ConfigMap, metadata: {{name: yunikorn-configs}}, data: {{queues.yml: '{QUEUES}'}}}}"
        ),
    ));
    let refusal = load(Vec::new(), options).unwrap_err().to_string();
    assert!(refusal.contains("queues.yml"), "{refusal}");
}

#[test]
fn yarns_properties_may_be_lines_or_json() {
    let [queues, capacity] =
        ["root.queues", "root.ml.capacity"].map(|it| format!("yarn.scheduler.capacity.{it}"));
    for text in [
        format!("# Ambari\n{queues}=ml\n{capacity}=100\n"),
        format!(
            r#"[{{"Classification": "capacity-scheduler", "Properties": {{"{queues}": "ml", "{capacity}": "100"}}}}]"#
        ),
    ] {
        assert_eq!(children(&text), ["ml"], "{text}");
    }
}

const NODE_LIST: &str = r#"{"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "n"}, "status": {"allocatable": {"cpu": "4"}}}]}"#;
const POD_LIST: &str = r#"{"kind": "PodList", "apiVersion": "v1", "items": [{"metadata": {"name": "p", "namespace": "shop"}, "spec": {"containers": [{"name": "c"}]}}]}"#;

#[test]
fn a_cluster_info_dump_is_read_from_a_stream_or_a_directory() {
    let log = "==== START logs for container c of pod shop/p ====\n{\"kind\": \"Pod\"\n: oops\n==== END logs for container c of pod shop/p ====\n";
    let streamed = loaded(&format!("{NODE_LIST}\n{POD_LIST}\n{log}"));
    assert_eq!((nodes(&streamed).len(), tasks(&streamed).len()), (1, 1));

    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("shop/p")).unwrap();
    for (name, text) in
        [("nodes.json", NODE_LIST), ("shop/pods.json", POD_LIST), ("shop/p/logs.txt", log)]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let stored = load(Source::open(folder.path()).unwrap(), Options::default()).unwrap();
    assert_eq!(outline(&stored), outline(&streamed));
}

//! Checks against public traces and manifests, and against what a running YuniKorn answered.
//!
//! That data has terms of its own and is not in the repository. Point `LONGSHORE_DATA` at it and
//! run `cargo test -p longshore-formats -- --ignored`.

use std::fs;
use std::path::PathBuf;

use longshore_formats::{
    Diagnostic, Diagnostics, Dialect, Loaded, Options, Source, load, parse_quantity, read_queues,
};

use crate::support::*;

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LONGSHORE_DATA").expect("LONGSHORE_DATA is set")).join(path)
}

fn rows(path: &str) -> Vec<Vec<String>> {
    let table = fs::read_to_string(data(path)).unwrap();
    table.lines().skip(1).map(|row| row.split('\t').map(Into::into).collect()).collect()
}

fn load_data(path: &str, options: Options) -> Result<Loaded, Diagnostics> {
    load(Source::open(&data(path)).unwrap(), options)
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn queue_files_get_yunikorns_verdict_unless_their_meaning_is_plain() {
    let plain = [
        "nodesort-type-upper-case.yaml",
        "placement-fixed-mixed-case-queue.yaml",
        "placement-fixed-name-starting-with-root.yaml",
        "queue-root-upper-case.yaml",
        "resources-milli-cpu-key.yaml",
    ];
    let read_differently = ["filter-deny-regex.yaml"];
    // YuniKorn takes the defaults, which may permit what the file was meant to forbid.
    let unsafe_to_guess = ["properties-bad-values.yaml"];
    for row in rows("yunikorn-reference/queue-configs/verdicts.tsv") {
        let file = row[0].as_str();
        let starts = row[3] == "starts" && !unsafe_to_guess.contains(&file);
        let accepts = |dialect| {
            let path = data("yunikorn-reference/queue-configs").join(file);
            !read_queues(Source::open(&path).unwrap().remove(0), dialect).has_errors()
        };
        assert_eq!(accepts(Dialect::Longshore), starts || plain.contains(&file), "{file}");
        assert_eq!(
            accepts(Dialect::YuniKorn),
            starts && !read_differently.contains(&file),
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn quantities_have_yunikorns_values_and_its_dialect_refuses_the_same_ones() {
    for row in rows("yunikorn-reference/quantities.tsv") {
        let text: String = serde_json::from_str(&row[0]).unwrap();
        for (resource, expected) in [("memory", &row[1]), ("vcore", &row[2])] {
            let expected = expected.parse::<i64>().ok();
            if expected.is_some() {
                assert_eq!(parse_quantity(resource, &text).ok(), expected, "{resource}: {text}");
            }
            let queue =
                format!("{{name: a, resources: {{guaranteed: {{{resource}: {}}}}}}}", row[0]);
            let file = source("q", &format!("partitions: [{{queues: [{queue}]}}]"));
            assert_eq!(
                read_queues(file, Dialect::YuniKorn).has_errors(),
                expected.is_none(),
                "{queue}"
            );
        }
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn every_manifest_gives_its_pods_or_says_why_not() {
    for row in rows("manifests/manifests.tsv") {
        let loaded = load_data(&format!("manifests/{}", row[0]), with_nodes("1:cpu=1")).unwrap();
        let pods: u32 = tasks(&loaded).iter().map(|task| task.count.unwrap_or(1)).sum();
        if row[1] == "SparkApplication" {
            assert_warned(&loaded, "give the pods that its controller makes");
        } else if row[0].starts_with("dra-") {
            assert_warned(&loaded, "there is no DeviceClass");
        } else {
            assert_eq!(pods.to_string(), row[2].trim_end_matches(" per node"), "{}", row[0]);
        }
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn every_trace_gives_its_published_totals() {
    for (file, node_count, task_count, gpus) in [
        ("alibaba-gpu-2023/openb_node_list_all_node.csv", 1523, 0, 6_212_000),
        ("alibaba-gpu-2023/openb_node_list_gpu_node.csv", 1213, 0, 6_212_000),
        ("alibaba-gpu-2023/openb_pod_list_default.csv", 0, 8152, 6_086_800),
        ("alibaba-gpu-2023/openb_pod_list_gpuspec33.csv", 0, 8152, 6_086_800),
        ("alibaba-gpu-2023/openb_pod_list_multigpu50.csv", 0, 9061, 11_358_800),
        // One of its 28,476 jobs has no processor count.
        ("swf/KTH-SP2-1996-2.1-cln.swf", 100, 28_475, 0),
        ("cerit-sc-2013/wagap-2013.swf", 0, 17_900, 0),
        ("yarn/inputsls.json", 3, 5, 0),
        ("yarn/nodes-with-resources.json", 4, 0, 0),
    ] {
        let loaded = load_data(&format!("traces/{file}"), Options::default()).unwrap();
        let (nodes, tasks) = (nodes(&loaded), tasks(&loaded));
        let amounts =
            nodes.iter().map(|node| &node.capacity).chain(tasks.iter().map(|t| &t.ask.request));
        let total: i64 = amounts.map(|amounts| amounts.get("nvidia.com/gpu")).sum();
        assert_eq!((nodes.len(), tasks.len(), total), (node_count, task_count, gpus), "{file}");
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn the_other_files_among_the_traces_are_used_or_named() {
    for (file, shares) in [("default", &[1.0][..]), ("sls", &[0.25, 0.25, 0.5])] {
        let loaded =
            load_data(&format!("traces/yarn/capacity-scheduler-{file}.xml"), Options::default());
        let queues = loaded.unwrap().workload.config.unwrap().root.children;
        assert!(
            queues
                .iter()
                .map(|queue| queue.guaranteed_fraction.unwrap())
                .eq(shares.iter().copied())
        );
    }
    for (file, words) in [
        ("yarn/2jobs2min-rumen-jh.json", "Rumen"),
        ("yarn/sls-runner.xml", "load simulator"),
        ("cerit-sc-2013/wagap-2013.swf.machines", "no kind of input"),
    ] {
        let refusal = load_data(&format!("traces/{file}"), Options::default()).unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn every_file_is_used_or_gets_a_message_with_a_fix() {
    let (mut paths, mut files) = (vec![data("manifests"), data("traces")], 0);
    while let Some(path) = paths.pop() {
        if let Ok(entries) = fs::read_dir(&path) {
            paths.extend(entries.map(|entry| entry.unwrap().path()));
            continue;
        }
        files += 1;
        let explained = |found: &Diagnostic| found.fix.is_some() && found.cause.contains(" is ");
        // The node is for DaemonSets, and is the one step that says nothing of the file.
        match load(Source::open(&path).unwrap(), with_nodes("1:cpu=1")) {
            Ok(Loaded { workload, .. })
                if workload.steps.len() > 1 || workload.config.is_some() => {}
            // It sets quotas for the pods of other files.
            Ok(_) if path.ends_with("namespaces.yaml") => {}
            Ok(Loaded { warnings, .. }) => {
                assert!(warnings.iter().any(explained), "{}: {warnings:?}", path.display());
            }
            Err(refusal) => assert!(refusal.errors.iter().all(explained), "{refusal}"),
        }
    }
    assert!(files > 50, "only {files} files");
}

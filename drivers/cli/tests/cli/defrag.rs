//! The node policy `defrag`.

use std::fmt::Write;

use crate::support::*;

/// The scenario's expectations hold under `defrag`, and fail under `binpacking`.
#[track_caller]
fn only_defrag_passes(scenario: &str) {
    simulate(scenario, "--pack --node-policy defrag").exits(0);
    simulate(scenario, "--pack --node-policy binpacking").exits(1);
}

#[test]
fn cores_are_left_for_an_idle_gpu_only_if_gpu_work_has_needed_them() {
    let scenario = |cores: u32, node: &str| {
        format!(
            "
steps:
  - {{at: 0s, addNode: {{name: small, capacity: {{cpu: 8, nvidia.com/gpu: 2}}}}}}
  - {{at: 0s, addNode: {{name: large, capacity: {{cpu: 32, nvidia.com/gpu: 2}}}}}}
  - {{at: 0s, addApp: {{id: a}}}}
  - {{at: 0s, addAsk: {{app: a, name: train, request: {{cpu: {cores}, nvidia.com/gpu: 1}}}}}}
  - {{at: 0s, addAsk: {{app: a, name: etl, request: {{cpu: 4}}}}}}
  - {{at: 0s, expect: {{asks: {{a/train: small, a/etl: {node}}}}}}}
"
        )
    };
    only_defrag_passes(&scenario(4, "large"));
    simulate(&scenario(1, "small"), "--pack --node-policy defrag").exits(0);
}

#[test]
fn a_fraction_leaves_no_sliver_that_nothing_could_use() {
    only_defrag_passes(
        "
steps:
  - {at: 0s, addNode: {name: n, count: 2, capacity: {cpu: 8, nvidia.com/gpu: 1}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: x, request: {cpu: 1, nvidia.com/gpu: 500m}}}
  - {at: 0s, addAsk: {app: a, name: y, request: {cpu: 1, nvidia.com/gpu: 300m}}}
  - {at: 0s, addAsk: {app: a, name: z, request: {cpu: 1, nvidia.com/gpu: 500m}}}
  - {at: 0s, expect: {asks: {a/x: n-0, a/y: n-1, a/z: n-0}}}
",
    );
}

#[test]
fn a_model_in_demand_is_left_to_those_who_need_it() {
    only_defrag_passes(
        "
steps:
  - {at: 0s, addNode: {name: new, labels: {model: new}, capacity: {cpu: 8, nvidia.com/gpu: 2}}}
  - {at: 0s, addNode: {name: old, capacity: {cpu: 8, nvidia.com/gpu: 2}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: x, request: {cpu: 1, nvidia.com/gpu: 1}, nodeSelector: {model: new}}}
  - {at: 0s, addAsk: {app: a, name: any, request: {cpu: 1, nvidia.com/gpu: 1}}}
  - {at: 0s, expect: {asks: {a/any: old}}}
",
    );
}

#[test]
fn other_work_finds_the_one_node_without_gpus() {
    only_defrag_passes(
        "
steps:
  - {at: 0s, addNode: {name: gpu, count: 200, capacity: {cpu: 8, nvidia.com/gpu: 1}}}
  - {at: 0s, addNode: {name: plain, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: etl, count: 9, request: {cpu: 1}}}
  - {at: 0s, expect: {nodes: {plain: {cpu: 8}, gpu-0: {cpu: 1}}}}
",
    );
}

fn events(scenario: &str, flags: &str) -> String {
    let folder = Folder::with(&[("s.yaml", scenario)]);
    folder.run(&format!("simulate s.yaml --events log {flags}")).exits(0);
    folder.read("log")
}

#[test]
fn without_gpus_it_is_bin_packing() {
    let mut scenario = "steps:\n  - {at: 0s, addApp: {id: a}}\n".to_owned();
    for n in 0..60 {
        let request = format!("{{cpu: {}, memory: {}Gi}}", 1 + n * 7 % 5, 1 + n * 5 % 13);
        let ask = format!("{{app: a, name: w{n}, request: {request}, runFor: {}s}}", 9 + n % 23);
        writeln!(scenario, "  - {{at: {n}s, addAsk: {ask}}}").unwrap();
    }
    let [defrag, binpacking, fair] = ["defrag", "binpacking", "fair"].map(|policy| {
        events(
            &scenario,
            &format!("--nodes 20:cpu=8,memory=16Gi --threads 1 --node-policy {policy}"),
        )
    });
    assert!(defrag == binpacking && defrag != fair);
}

#[test]
fn gangs_and_long_runs_of_asks_fill_the_gpus_on_any_number_of_threads() {
    let scenario = "
steps:
  - {at: 0s, addNode: {name: n, count: 300, capacity: {cpu: 64, nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: a}}
  - {at: 0s, addAsk: {app: a, name: half, count: 4000, request: {cpu: 2, nvidia.com/gpu: 500m}}}
  - {at: 1s, addApp: {id: g, gang: {groups: [{name: w, minMember: 50, minResource: {cpu: 8, nvidia.com/gpu: 8}}]}}}
  - {at: 1s, addAsk: {app: g, name: w, count: 50, request: {cpu: 8, nvidia.com/gpu: 8}, taskGroup: w}}
  - {at: 1s, expect: {apps: {a: {running: 4000}, g: {running: 50}}}}
";
    let [first, second, ..] = [1, 1, 2, 8]
        .map(|threads| events(scenario, &format!("--node-policy defrag --threads {threads}")));
    assert!(first == second, "the logs of one thread differ");
}

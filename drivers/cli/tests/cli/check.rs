use crate::support::*;

const QUEUES: &str = "\
partitions:
  - name: default
    queues:
      - name: root
        queues:
          - name: ml
            resources: {max: {vcore: 10, memory: 8Gi}}
            limits: [{users: [ann], maxapplications: 2}]
            queues:
              - name: train
                resources: {guaranteed: {vcore: 2}, max: {vcore: 4}}
";

fn check(text: &str, flags: &str) -> Output {
    Folder::with(&[("q.yaml", text)]).run(&format!("check q.yaml {flags}"))
}

#[test]
fn the_tree_shows_effective_limits() {
    check(QUEUES, "--yunikorn")
        .exits(0)
        .prints("root.ml - cpu=10, memory=8Gi - user ann - cpu=10, memory=8Gi 2")
        .prints("root.ml.train cpu=2 cpu=4, memory=8Gi -")
        .prints("q.yaml is valid here and under YuniKorn: 0 warnings");
}

#[test]
fn every_error_has_its_line_and_a_suggestion() {
    let text = QUEUES.replace("maxapplications: 2", "maxapplications: 2, user: [bob]")
        + "                maxapplication: 1\n";
    let output =
        check(&text, "").exits(2).remarks("error: q.yaml:8: ").remarks("error: q.yaml:12: ");
    assert_eq!(output.remarks("did you mean `maxapplications`?").stdout, "");
}

#[test]
fn a_warning_alone_passes() {
    let text = format!("{QUEUES}                properties: {{no.such.property: x}}\n");
    check(&text, "").exits(0).remarks("warning: q.yaml:12: ").prints("is valid: 1 warning");
}

#[test]
fn what_yunikorn_refuses_fails_only_on_request() {
    let text = QUEUES.replace("vcore: 2", "vcore: 1.5");
    check(&text, "").exits(0).prints("root.ml.train cpu=1.5");
    check(&text, "--yunikorn").exits(2).remarks("error: q.yaml:11: ");
}

#[test]
fn yarn_capacities_are_shares_of_the_cluster() {
    let property = |(name, value)| {
        format!(
            "<property><name>yarn.scheduler.capacity.root.{name}</name><value>{value}</value></property>"
        )
    };
    let properties = [
        ("queues", "a,b"),
        ("a.capacity", "25"),
        ("a.maximum-capacity", "50"),
        ("b.capacity", "75"),
    ];
    let xml = format!("<configuration>{}</configuration>", properties.map(property).concat());
    let output = Folder::with(&[]).pipe(&xml, "check -").exits(0);
    output.prints("root.a 25% of the cluster 50% of the cluster");
}

fn config_map(name: &str, data: &str) -> String {
    format!("kind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  {data}\n")
}

#[test]
fn a_setting_that_serve_refuses_is_refused() {
    let with = |data| check(&config_map("longshore-configs", data), "");
    with("longshore.evictionsPerMinute: ten")
        .exits(2)
        .remarks("q.yaml:4: ")
        .remarks("is not a count");
    with("longshore.pausePremption: 'true'")
        .exits(2)
        .remarks("did you mean `longshore.pausePreemption`?");
    with("kubernetes.qps: fast").exits(2);
    assert!(!with("longshore.pausePreemption: 'true'").exits(0).stderr.contains("no effect"));
    with("queues.yaml: 'partitions: [{name: a, queues: [{name: root}]}, {name: b, queues: [{name: root}]}]'")
        .exits(2).remarks("there is no partition `default`");
    check("yunikornDefaults: {queues.yaml: 'partitions: [{name: a, queues: [{name: root}]}, {name: b, queues: [{name: root}]}]'}", "--yunikorn")
        .exits(2).remarks("there is no partition `default`");
    check("longshoreDefaults: {longshore.scaleUpWait: soon}", "")
        .exits(2)
        .remarks("is not a duration");
}

#[test]
fn a_config_map_that_serve_would_not_read_is_named() {
    let map = config_map("longshore-configs-7hk2m9fg4t", "longshore.pausePreemption: 'true'");
    check(&map, "").exits(0).remarks("`serve` will not read the ConfigMap").remarks("--config-map");
}

#[test]
fn a_likely_slip_in_a_limit_is_named_with_its_fix() {
    for (slip, fix) in [
        ("nvidia.com/gpus: 48", "write `nvidia.com/gpu`"),
        ("gpu: 64", "write `nvidia.com/gpu`"),
        ("Memory: 8Gi", "write `memory`"),
        ("memory: 512", "as in 512Mi"),
    ] {
        check(&QUEUES.replace("memory: 8Gi", slip), "")
            .exits(0)
            .remarks("warning: q.yaml:7: ")
            .remarks(fix);
    }
    let meant =
        QUEUES.replace("memory: 8Gi", "memory: 8589934592, nvidia.com/gpu: 4, amd.com/gpu: 2");
    check(&meant, "").exits(0).prints("0 warnings");
}

#[test]
fn a_simulation_says_where_the_queues_do_not_fit_its_nodes() {
    let folder = Folder::with(&[("q.yaml", QUEUES)]);
    let run = |nodes| {
        folder.pipe("steps: []", &format!("simulate - --queues q.yaml --nodes {nodes}")).exits(0)
    };
    run("1:cpu=1")
        .remarks("root.ml limits `memory`, which no node has")
        .remarks("guaranteed 2 cpu, and the cluster has 1");
    assert!(!run("1:cpu=2,memory=1Gi").stderr.contains("cluster has"));
}

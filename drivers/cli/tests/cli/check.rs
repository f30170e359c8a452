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

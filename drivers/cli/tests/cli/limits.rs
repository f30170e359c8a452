//! Small files that stand for a lot. `bench/limits` runs those at the limits, under a cap on memory.

use crate::support::*;

const TOO_MANY: &str = "apps, asks and gang members would exist at once";

fn gang(members: u32) -> String {
    let groups = format!("[{{name: w, minMember: {members}, minResource: {{cpu: 1}}}}]");
    format!("  - {{at: 0, addApp: {{id: g{members}, gang: {{groups: {groups}}}}}}}\n")
}

#[test]
fn a_huge_count_is_refused_before_anything_is_made() {
    let ask = "  - {at: 0, addAsk: {app: a, name: z, count: 9999990, request: {cpu: 1}}}\n";
    simulate(&format!("{TWO_IN_TURN}{ask}"), "")
        .exits(2)
        .remarks("s.yaml:7: more than 2000000")
        .remarks("--live-limit");
}

#[test]
fn gangs_count_together() {
    let gangs = format!("steps:\n{}{}", gang(50), gang(48));
    simulate(&gangs, "--live-limit 100").exits(0);
    simulate(&gangs, "--live-limit 99").exits(2).remarks("s.yaml:3: ").remarks(TOO_MANY);
}

#[test]
fn jobs_count_only_while_they_exist() {
    let log = |every: u32| {
        let job =
            |n: u32| format!("{n} {} 0 10 40 -1 -1 40 10 -1 1 1 1 -1 1 -1 -1 -1\n", n * every);
        format!("; MaxProcs: 40\n{}", String::from_iter((1..=10).map(job)))
    };
    assert_eq!(summary(&log(60), "--live-limit 100")["asks"]["placed"], 400);
    simulate(&log(0), "--live-limit 100").exits(2).remarks("s.yaml:3: ").remarks(TOO_MANY);
}

#[test]
fn copies_count_together_when_they_are_read() {
    let deployment = |name| {
        format!(
            "---\n{{kind: Deployment, metadata: {{name: {name}}}, \
        spec: {{replicas: 600000, template: {{spec: {{containers: [{{}}]}}}}}}}}\n"
        )
    };
    let job =
        r#"{"job.start.ms": 0, "job.count": 9999999, "job.tasks": [{"container.duration.ms": 1}]}"#;
    for input in [&["a", "b"].map(deployment).concat(), job] {
        simulate(input, "").exits(2).remarks("more than 1000000 copies of pods and apps");
    }
}

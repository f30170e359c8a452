//! The limits of the manual. `sources` has those on nesting, aliases and gzip.

use longshore_formats::{Options, Source, load};

use crate::support::*;

fn scenario(actions: &[&str]) -> String {
    let steps = actions.iter().map(|action| format!("\n- {{at: 0, {action}}}"));
    format!("steps:{}", steps.collect::<String>())
}

fn entries(count: usize) -> String {
    (0..count).map(|index| format!("k{index}: 1,")).collect()
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    // It is all holes, which would be refused as binary data if any of it were read.
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((8 << 30) + 1).unwrap();
    let refusal = load(Source::open(file.path()).unwrap(), Options::default()).unwrap_err();
    assert!(refusal.to_string().ends_with("it is over 8 GiB"), "{refusal}");
}

#[test]
fn a_line_that_is_too_long_to_hold_is_refused() {
    assert_refused(format!("; MaxProcs: 1\n{}", "1".repeat(65 << 20)), 2, "over 64 MiB");
}

#[test]
fn a_document_that_is_too_large_to_hold_is_refused() {
    let values = format!("{{\"a\": [{}0]}}", "0,".repeat(4_000_000));
    assert_refused(values, 1, "over 4000000 values");
    assert_refused(format!("<a>{}</a>", " ".repeat(65 << 20)), 1, "over 64 MiB");
}

#[test]
fn a_name_may_reach_its_limit_and_not_pass_it() {
    let forms = [
        "steps: [{at: 0, addApp: {id: NAME}}]",
        "steps: [{at: 0, addNode: {name: n, capacity: {cpu: 1}, labels: {? NAME : a}}}]",
        "steps: [{at: 0, addNode: {name: n, capacity: {cpu: 1}, labels: {a: NAME}}}]",
        "steps: [{at: 0, addNode: {name: n, capacity: {? NAME : 1}}}]",
        "{kind: Node, metadata: {name: NAME}, status: {allocatable: {cpu: 1}}}",
        "sn,cpu_milli,memory_mib,gpu\nNAME,1,1,0",
        "name,cpu_milli,memory_mib,num_gpu,gpu_spec\np,1,1,1,T4|NAME",
        "1 0 0 1 1 1 1 1 1 1 1 NAME 1 1 1 1 1 1",
        r#"{"rack": "r", "nodes": [{"node": "NAME"}]}"#,
    ];
    for form in forms {
        loaded(&form.replace("NAME", &"n".repeat(1024)));
        let line = form.lines().count() as u32;
        assert_refused(form.replace("NAME", &"n".repeat(1025)), line, "longer than 1024 bytes");
    }
}

#[test]
fn a_map_may_have_1024_resources() {
    let node =
        |count| scenario(&[&format!("addNode: {{name: n, capacity: {{{}}}}}", entries(count))]);
    loaded(&node(1024));
    assert_refused(node(1025), 2, "1024");
}

#[test]
fn counts_are_refused_before_anything_is_made() {
    let ask =
        |count| format!("addAsk: {{app: a, name: x{count}, count: {count}, request: {{cpu: 1}}}}");
    let node = |more: &str| format!("addNode: {{name: n, capacity: {{cpu: 1}}, {more}}}");
    let app = "addApp: {id: a}";
    loaded(&scenario(&[app, &ask(10_000_000)]));
    assert_refused(scenario(&[app, &ask(10_000_000), &ask(1)]), 4, "more than 10000000 asks");
    assert_refused(scenario(&[&node(""), &node("count: 1000000")]), 3, "more than 1000000 nodes");
    let labelled = node(&format!("count: 1000000, labels: {{{}}}", entries(21)));
    assert_refused(scenario(&[&labelled]), 2, "more than 20000000 labels");
    let template = "template: {spec: {containers: [{}]}}";
    let deployment = format!(
        "{{kind: Deployment, metadata: {{name: d}}, spec: {{replicas: 1000001, {template}}}}}"
    );
    assert_refused(deployment, 1, "to 1000000");
    assert_refused("; MaxProcs: 1000001\n", 1, "more than 1000000 nodes");
    assert_refused(r#"{"num.nodes": 1000001}"#, 1, "to 1000000");
}

#[test]
fn errors_stop_at_200() {
    let refusal = try_load(scenario(&["removeApp: []"; 1000])).unwrap_err();
    assert_eq!(refusal.errors.len(), 201);
    assert_eq!(refusal.errors[200].cause, "only the first 200 errors are shown");
}

use longshore_audit::Promise::NoOvercommit;
use serde_json::json;

use crate::log::*;

fn two_gpus() -> Log {
    log([node(json!({GPU: 2})), app()])
}

fn gpus(name: &str, amount: f64, devices: &[u16]) -> Line {
    allocated(name, json!({GPU: amount})).with("devices", devices)
}

#[test]
fn the_shares_of_a_device_sum_to_at_most_one() {
    let start = two_gpus().run(gpus("x", 0.6, &[0]));
    start.run(gpus("y", 0.4, &[0])).run(gpus("z", 1.0, &[])).passes();
    start
        .run(gpus("y", 0.5, &[0]))
        .breaks(NoOvercommit, "a/y takes node n to shares of 1.1 on device 0");
}

#[test]
fn a_share_names_a_device_that_exists() {
    two_gpus()
        .run(gpus("x", 0.5, &[2]))
        .breaks(NoOvercommit, "a/x takes node n to device 2, but it has 2 GPUs");
}

#[test]
fn a_whole_gpu_needs_a_device_without_shares() {
    let start = two_gpus().run(gpus("x", 0.1, &[0])).run(gpus("y", 0.1, &[1]));
    start
        .run(gpus("z", 1.0, &[]))
        .breaks(NoOvercommit, "a/z takes node n to 1 whole and 2 shared GPUs, but it has 2");
    start.then([released("y")]).run(gpus("z", 1.0, &[])).passes();
}

#[test]
fn a_first_share_needs_a_device_that_no_whole_gpu_takes() {
    two_gpus()
        .run(gpus("x", 1.0, &[]))
        .run(gpus("y", 0.1, &[0]))
        .run(gpus("z", 0.1, &[1]))
        .breaks(NoOvercommit, "a/z takes node n to 1 whole and 2 shared GPUs, but it has 2");
}

#[test]
fn a_further_share_need_only_fit_its_device_and_the_total() {
    let start = two_gpus()
        .run(gpus("x", 0.1, &[0]))
        .run(gpus("y", 0.5, &[1]))
        .run(gpus("whole", 1.0, &[]).recovered());
    start.run(gpus("z", 0.4, &[0])).passes();
    start
        .run(gpus("z", 0.5, &[0]))
        .breaks(NoOvercommit, "a/z takes node n to nvidia.com/gpu=2.1, over its capacity of 2");
}

#[test]
fn named_devices_match_the_request_even_when_recovered() {
    let cases: [(f64, &[u16], &str); 4] = [
        (0.5, &[0, 1], "a fraction names exactly one"),
        (2.0, &[0], "whole GPUs name one device each, or none"),
        (2.0, &[1, 1], "whole GPUs name one device each, or none"),
        (1.5, &[], "a request is whole GPUs or a fraction of one"),
    ];
    for (amount, devices, rule) in cases {
        let message = format!("a/x holds {amount} GPUs on devices {devices:?}, but {rule}");
        two_gpus().run(gpus("x", amount, devices)).breaks(NoOvercommit, &message);
        two_gpus().run(gpus("x", amount, devices).recovered()).breaks(NoOvercommit, &message);
    }
}

#[test]
fn only_a_fact_leaves_a_fraction_unnamed_and_then_counts_as_a_whole_gpu() {
    let unnamed = |name| gpus(name, 0.4, &[]);
    two_gpus()
        .run(unnamed("x"))
        .breaks(NoOvercommit, "a/x holds 0.4 GPUs on devices [], but a fraction names exactly one");
    let start = two_gpus().run(unnamed("x").recovered());
    start.run(gpus("z", 1.0, &[0])).passes();
    (start.run(unnamed("y").recovered()).run(gpus("z", 1.0, &[0])))
        .breaks(NoOvercommit, "a/z takes node n to 3 whole and 0 shared GPUs, but it has 2");
}

#[test]
fn a_whole_gpu_is_not_given_out_twice_or_beside_a_share() {
    let start = two_gpus().run(gpus("x", 0.5, &[0]));
    start.run(gpus("y", 1.0, &[1])).passes();
    start
        .run(gpus("y", 1.0, &[0]))
        .breaks(NoOvercommit, "a/y takes node n to shares of 1.5 on device 0");
    (two_gpus().run(gpus("x", 1.0, &[1])).run(gpus("y", 1.0, &[1])))
        .breaks(NoOvercommit, "a/y takes node n to shares of 2 on device 1");
}

#[test]
fn a_foreign_fraction_fills_the_device_that_it_names() {
    let added = foreign("foreign_added", json!({GPU: 0.6}));
    let start = two_gpus().then([added.with("devices", [0])]);
    start
        .run(gpus("y", 0.5, &[0]))
        .breaks(NoOvercommit, "a/y takes node n to shares of 1.1 on device 0");
    start.then([foreign("foreign_removed", json!({GPU: 0.6}))]).run(gpus("y", 2.0, &[])).passes();
}

#[test]
fn a_swap_is_checked_only_on_a_device_that_it_moves_to() {
    let share =
        |line: Line, device: u16| line.with("request", json!({GPU: 0.5})).with("devices", [device]);
    let start =
        log([node(json!({GPU: 2})), gang_app("hard", &[("w", 1)]), share(placeholder("p"), 0)])
            .run(gpus("x", 0.9, &[0]).recovered())
            .run(gpus("y", 0.9, &[1]).recovered());
    let swap = member("r", cpu(1)).with("replaces", "p");
    start.run(share(swap.clone(), 0)).passes();
    start.run(share(swap, 1)).breaks(NoOvercommit, "a/r takes node n to shares of 1.4 on device 1");
}

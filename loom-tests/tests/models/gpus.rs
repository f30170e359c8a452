//! Fractions and whole GPUs, against each other and against another scheduler's task.

use crate::harness::Act::*;
use crate::harness::Setup;

/// The apps `a` and `b`, and the node `n` with so many GPUs.
fn gpus(count: i64) -> Setup {
    Setup::under(&[]).then(&[AddGpuNode("n", count * 1000), AddApp("a"), AddApp("b")])
}

/// Of two GPUs, 0 holds 0.51. `x` and `y` want 0.495 each, which only GPU 1 has.
fn one_idle() -> Setup {
    gpus(2)
        .then(&[AddGpuAsk("b", "w", 510), Commit("w", "n")])
        .then(&[AddGpuAsk("a", "x", 495), AddGpuAsk("a", "y", 495)])
}

/// The same with three of four GPUs at 0.51. By amount alone, one more whole GPU would fit too.
fn one_idle_of_four() -> Setup {
    gpus(4)
        .then(&[AddGpuAsk("b", "u", 510), AddGpuAsk("b", "v", 510), AddGpuAsk("b", "w", 510)])
        .then(&[CommitAll(&[("u", "n"), ("v", "n"), ("w", "n")])])
        .then(&[AddGpuAsk("a", "x", 495), AddGpuAsk("a", "y", 495)])
}

#[test]
fn a_batch_does_not_share_a_gpu_that_a_foreign_task_has_taken() {
    one_idle_of_four()
        .race(&[&[CommitAll(&[("x", "n"), ("y", "n")])], &[ForeignGpus("n", 1000)]])
        .reaches(&["Ok | Ok", "NoFit | Ok"]);
}

#[test]
fn a_fraction_does_not_join_one_that_will_be_undone() {
    one_idle_of_four()
        .race(&[&[Commit("x", "n")], &[ForeignGpus("n", 1000), Commit("y", "n")]])
        .reaches(&["Ok | Ok NoFit", "NoFit | Ok NoFit"]);
}

#[test]
fn two_fractions_share_the_gpu_that_either_opens() {
    one_idle()
        .race(&[&[Commit("x", "n")], &[Commit("y", "n")]])
        .afterwards(&[GpusOf("x"), GpusOf("y")])
        .reaches(&["Ok | Ok | [1] [1]"]);
}

#[test]
fn a_commit_is_undone_on_its_own_gpu() {
    one_idle().race(&[&[Commit("x", "n")], &[RemoveApp("a")]]).reaches(&[
        "Ok | true",
        "AskTaken | true",
        "AppStopping | true",
    ]);
}

#[test]
fn whole_gpus_are_given_out_once() {
    gpus(3)
        .then(&[AddGpuAsk("a", "x", 2000), AddGpuAsk("b", "y", 1000)])
        .race(&[&[Commit("x", "n")], &[Commit("y", "n")]])
        .afterwards(&[GpusOf("x"), GpusOf("y")])
        .reaches(&["Ok | Ok | [0, 1] [2]", "Ok | Ok | [1, 2] [0]"]);
}

fn two_listed() -> Setup {
    gpus(0).then(&[
        ResizeNode("n", 4),
        ListDevices("n"),
        AddDeviceAsk("a", "x"),
        AddDeviceAsk("b", "y"),
    ])
}

#[test]
fn listed_devices_are_given_out_once() {
    two_listed()
        .race(&[&[Commit("x", "n")], &[Commit("y", "n")]])
        .afterwards(&[DevicesOf("x"), DevicesOf("y")])
        .reaches(&["Ok | Ok | [0] [1]", "Ok | Ok | [1] [0]"]);
}

#[test]
fn a_commit_does_not_take_a_listed_device_that_a_foreign_task_has_taken() {
    two_listed()
        .race(&[&[Commit("x", "n")], &[ForeignDevice("n", 0)]])
        .afterwards(&[DevicesOf("x")])
        .reaches(&["Ok | Ok | [0]", "Ok | Ok | [1]", "NoFit | Ok | []"]);
}

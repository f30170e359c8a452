use longshore_audit::Auditor;
use longshore_audit::Promise::{NoOrphans, WholeGangs};
use serde_json::Value;

use crate::log::*;

const EARLY: &str = "member a/x starts before its gang is whole";

fn gang(groups: &[(&str, u32)]) -> Log {
    log([node(cpu(8)), gang_app("soft", groups)])
}

fn pair() -> Log {
    gang(&[("w", 2)])
}

fn started() -> Log {
    pair().then([placeholder("p"), placeholder("q")])
}

fn swap(name: &str, placeholder: &str) -> Line {
    member(name, cpu(1)).with("replaces", placeholder)
}

fn found_placed(name: &str) -> Line {
    placeholder(name).with("batch", Value::Null).recovered()
}

#[test]
fn a_whole_gang_swaps_and_takes_surplus_members() {
    let auditor = started()
        .then([about("release_requested", "p").with("replaced_by", "x")])
        .run(swap("x", "p"))
        .run(swap("y", "q"))
        .run(member("z", cpu(1)))
        .passes();
    assert_eq!(auditor.queue_allocated("root", "cpu"), Some(3000));
}

#[test]
fn a_partial_start_is_blamed_on_the_end_of_its_batch() {
    let partial = pair().then([placeholder("p")]);
    let same_batch_end = [released("p").with("batch", 1), app_removed().with("batch", 1)];
    for (log, filled, seq) in [
        (partial.clone(), 1, 3),
        (partial.then([state("Accepted")]), 1, 3),
        (partial.then([placeholder("q").with("batch", 4)]), 1, 3),
        (partial.then(same_batch_end), 0, 5),
    ] {
        let message = format!("gang a starts with {filled} of 2 members of task group w");
        assert_eq!(log.breaks(WholeGangs, &message).violations()[0].seq, seq);
    }
}

#[test]
fn every_task_group_must_be_whole() {
    gang(&[("w", 1), ("driver", 1)])
        .then([placeholder("p")])
        .breaks(WholeGangs, "gang a starts with 0 of 1 members of task group driver");
}

#[test]
fn finish_may_be_repeated_between_batches() {
    let mut auditor = Auditor::new();
    for line in pair().then([placeholder("p"), state("Accepted")]).text().lines() {
        auditor.apply(&serde_json::from_str(line).unwrap());
        auditor.finish();
        auditor.finish();
    }
    assert_eq!((auditor.event_count(), auditor.violation_count()), (4, 1));
}

#[test]
fn even_a_gang_of_one_starts_in_a_batch() {
    gang(&[("w", 1)])
        .then([placeholder("p").with("batch", Value::Null)])
        .breaks(WholeGangs, "placeholder a/p is outside any batch");
}

#[test]
fn a_placeholder_belongs_to_a_task_group_of_its_gang() {
    small_cluster()
        .then([placeholder("p")])
        .breaks(WholeGangs, "placeholder a/p belongs to no gang");
    started()
        .then([placeholder("r").with("task_group", "z")])
        .breaks(WholeGangs, "placeholder a/r is for task group z, which its gang lacks");
}

#[test]
fn later_batches_only_remake_lost_placeholders() {
    let remade = || placeholder("r").with("batch", 9);
    started().then([released("p"), released("q"), remade()]).passes();
    started()
        .then([remade()])
        .breaks(WholeGangs, "a/r makes 3 placeholders for 2 members of task group w");
    started().then([found_placed("r")]).passes();
}

#[test]
fn what_was_recovered_counts_towards_the_start() {
    let start = gang(&[("w", 3)]).then([found_placed("p"), placeholder("q")]);
    start.then([placeholder("r")]).passes();
    start.breaks(WholeGangs, "gang a starts with 2 of 3 members of task group w");
}

#[test]
fn a_recovered_member_proves_that_its_gang_had_started() {
    gang(&[("w", 4)])
        .then([found_placed("p")])
        .run(member("x", cpu(1)).recovered())
        .then([released("p"), placeholder("q")])
        .passes();
}

#[test]
fn a_gang_that_was_recovered_whole_has_started() {
    let start = pair().then([found_placed("p"), found_placed("q")]);
    start.run(swap("x", "p")).passes();
    start.then([released("p"), released("q"), placeholder("r")]).passes();
}

#[test]
fn a_member_waits_for_its_gang() {
    pair().run(member("x", cpu(1))).breaks(WholeGangs, EARLY);
    pair().then([found_placed("p")]).run(swap("x", "p")).breaks(WholeGangs, EARLY);
    pair()
        .run(allocated("y", cpu(1)).recovered())
        .run(member("x", cpu(1)))
        .breaks(WholeGangs, EARLY);
}

#[test]
fn an_ask_outside_the_gangs_groups_does_not_wait() {
    pair().run(allocated("x", cpu(1))).run(member("y", cpu(1)).with("task_group", "z")).passes();
}

#[test]
fn a_soft_timeout_or_a_recovered_member_lets_members_go_singly() {
    let resumed = pair().then([state("Accepted"), state("Resuming"), state("Accepted")]);
    resumed.run(member("x", cpu(1))).passes();
    pair().run(member("y", cpu(1)).recovered()).run(member("x", cpu(1))).passes();
}

#[test]
fn a_swap_takes_a_placed_placeholder() {
    let start = started().run(swap("x", "p"));
    for name in ["p", "x"] {
        let message = format!("a/y replaces {name}, which is not a placed placeholder");
        start.run(swap("y", name)).breaks(NoOrphans, &message);
    }
}

#[test]
fn a_swap_stays_within_its_task_group_and_size() {
    started()
        .run(swap("x", "p").with("task_group", "z"))
        .breaks(WholeGangs, "a/x replaces p, but is not in its task group w");
    started()
        .run(swap("x", "p").with("request", cpu(2)))
        .breaks(WholeGangs, "a/x replaces p, but needs cpu=2 where that held cpu=1");
}

#[test]
fn a_placeholder_that_is_being_preempted_is_not_swapped() {
    started()
        .then([about("preempting", "p")])
        .run(swap("x", "p"))
        .breaks(NoOrphans, "a/x replaces p, which is being preempted");
}

#[test]
fn without_task_groups_only_the_total_is_checked() {
    let bare = |name| placeholder(name).with("task_group", Value::Null);
    let partial = gang(&[("w", 1), ("driver", 1)]).then([bare("p")]);
    partial.breaks(WholeGangs, "gang a starts with 1 of 2 members");
    let whole = partial.then([bare("q")]);
    whole.run(allocated("x", cpu(1)).with("replaces", "p")).passes();
    whole.then([bare("r")]).breaks(WholeGangs, "a/r makes 3 placeholders for 2 members");
}

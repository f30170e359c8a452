use longshore_audit::Promise::LegalStates;

use crate::log::*;

/// The way to each live state, and the moves from it.
const MOVES: [(&[&str], &[&str]); 6] = [
    (&[], &["Accepted", "Completing", "Failing"]),
    (&["Accepted"], &["Running", "Completing", "Resuming", "Failing"]),
    (&["Accepted", "Running"], &["Completing", "Resuming", "Failing"]),
    (&["Accepted", "Resuming"], &["Accepted", "Completing"]),
    (&["Completing"], &["Running", "Completed"]),
    (&["Failing"], &["Failed"]),
];

#[test]
fn exactly_the_listed_moves_are_legal() {
    let all = "New Accepted Running Completing Completed Resuming Failing Failed Rejected";
    for (way, legal) in MOVES {
        let start = log([gang_app("soft", &[("w", 1)])]).then(way.iter().copied().map(state));
        let from = way.last().unwrap_or(&"New");
        start.then([app_removed()]).passes();
        for to in all.split(' ') {
            let moved = start.then([state(to)]);
            let auditor = if legal.contains(&to) {
                moved.passes()
            } else {
                moved.breaks(LegalStates, &format!("app a moves from {from} to {to}"))
            };
            assert_eq!(auditor.is_empty(), ["Completed", "Failed"].contains(&to));
        }
    }
}

#[test]
fn completing_is_true_when_announced() {
    let pending = small_cluster().then([ask("x", cpu(1))]);
    pending
        .then([state("Completing")])
        .breaks(LegalStates, "app a is Completing with 1 pending and 0 running asks");
    pending
        .then([allocated("x", cpu(1)), state("Completing")])
        .breaks(LegalStates, "app a is Completing with 0 pending and 1 running asks");
    log([node(cpu(1)), gang_app("hard", &[("w", 1)]), placeholder("p"), state("Completing")])
        .passes();
}

#[test]
fn states_may_be_announced_after_their_cause() {
    small_cluster()
        .run(allocated("x", cpu(1)))
        .then([state("Accepted"), state("Running"), released("x"), state("Completing")])
        .run(allocated("y", cpu(1)))
        .then([state("Running"), state("Failing"), ask("z", cpu(1))])
        .passes();
}

#[test]
fn a_failing_app_is_given_no_room() {
    let failing = small_cluster().then([state("Failing")]);
    failing.run(allocated("x", cpu(1)).recovered()).passes();
    failing
        .run(allocated("x", cpu(1)))
        .breaks(LegalStates, "a/x is allocated while its app is Failing");
}

#[test]
fn only_a_soft_gang_resumes() {
    for app in [app(), gang_app("hard", &[("w", 1)])] {
        log([app, state("Accepted"), state("Resuming")])
            .breaks(LegalStates, "app a is Resuming without a soft gang");
    }
}

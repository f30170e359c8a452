//! The wrong outcomes of five failures reported in YuniKorn and YARN, reduced to event logs.

use longshore_audit::Promise::{self, LegalStates, NoOrphans, WholeGangs};
use longshore_audit::replay;

#[track_caller]
fn assert_caught(log: &str, expected: &[(u64, Promise, &str)]) {
    let auditor = replay(log.as_bytes()).unwrap();
    let found = auditor.violations();
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (violation, &(seq, promise, text)) in found.iter().zip(expected) {
        assert_eq!((violation.seq, violation.promise), (seq, promise), "{violation}");
        assert!(violation.message.contains(text), "{violation}");
    }
}

/// A two-step swap makes the app look empty, so it completes while its task runs.
#[test]
fn an_app_that_completes_during_a_swap_is_caught() {
    assert_caught(
        include_str!("logs/completed_during_swap.jsonl"),
        &[
            (9, LegalStates, "app A is Completing with 1 pending"),
            (11, NoOrphans, "app A ends with 0 pending asks, 1 running asks"),
            (12, NoOrphans, "released names app A, which is not live"),
        ],
    );
}

/// A cancelled ask stays in a sorted list among its ties, and is placed.
#[test]
fn a_cancelled_ask_that_is_placed_is_caught() {
    assert_caught(
        include_str!("logs/ghost_ask.jsonl"),
        &[(8, NoOrphans, "allocated names A/a2, which is not live")],
    );
}

/// A hard gang fails with part of its placeholders placed, and their releases find no app.
#[test]
fn placeholders_that_outlive_a_failed_gang_are_caught() {
    assert_caught(
        include_str!("logs/placeholders_outlive_gang.jsonl"),
        &[
            (7, WholeGangs, "gang A starts with 3 of 4"),
            (9, NoOrphans, "3 placeholders"),
            (10, NoOrphans, "released names app A, which is not live"),
        ],
    );
}

/// The scheduler deadlocks between two swaps. Silence alone breaks no rule; the freeze shows once
/// the app is removed, because nothing frees what the stuck swaps hold.
#[test]
fn swaps_that_never_finish_are_caught_when_their_app_is_removed() {
    let log = include_str!("logs/frozen_swaps.jsonl");
    let (frozen, _removal) = log.trim_end().rsplit_once('\n').unwrap();
    let auditor = replay(frozen.as_bytes()).unwrap();
    assert!(auditor.is_clean());
    assert_eq!(auditor.app("A").map(|app| (app.pending, app.running)), Some((2, 0)));
    assert_caught(log, &[(10, NoOrphans, "2 pending asks, 0 running asks, 2 placeholders")]);
}

/// A reservation is written after the sweep of its app.
#[test]
fn a_reservation_for_a_removed_app_is_caught() {
    assert_caught(
        include_str!("logs/late_reservation.jsonl"),
        &[(9, NoOrphans, "reserved names app A, which is not live")],
    );
}

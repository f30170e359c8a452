use longshore_audit::AskView;
use longshore_audit::Promise::NoOvercommit;
use longshore_engine::AppState;
use serde_json::{Value, json};

use crate::log::*;

#[test]
fn the_views_show_placeholders_but_not_foreign_tasks() {
    let auditor = log([node(cpu(8)), gang_app("hard", &[("w", 2)]), state("Accepted")])
        .then([placeholder("p"), placeholder("q"), foreign("foreign_added", cpu(4))])
        .run(allocated("x", cpu(0.5)))
        .then([ask("y", cpu(1))])
        .passes();
    let app = auditor.app("a").unwrap();
    assert_eq!((app.state, app.queue.as_str()), (AppState::Accepted, "root.q"));
    assert_eq!((app.running, app.pending, app.placeholders), (1, 1, 2));
    assert_eq!(auditor.ask("a", "x"), Some(AskView::Placed("n".into())));
    assert_eq!(auditor.ask("a", "y"), Some(AskView::Pending));
    assert_eq!((auditor.app("z"), auditor.ask("a", "z")), (None, None));
    assert_eq!(auditor.node_allocated("n", "cpu"), Some(2500));
    assert_eq!(auditor.queue_allocated("root", "cpu"), Some(2500));
    assert_eq!(auditor.queue_allocated("root.q", "fpga"), Some(0));
    assert_eq!(auditor.node_allocated("z", "cpu"), None);
    assert!(!auditor.is_empty());
}

#[test]
fn a_violation_reads_as_text_and_as_json() {
    let auditor = log([app_removed().with("t", 1.5)]).audit();
    let (violation, message) =
        (&auditor.violations()[0], "app_removed names app a, which is not live");
    assert_eq!(violation.to_string(), format!("event 1 at 1.5s breaks \"no orphans\": {message}"));
    assert_eq!(
        serde_json::to_value(violation).unwrap(),
        json!({"seq": 1, "t": 1.5, "promise": "no_orphans", "message": message})
    );
}

#[test]
fn the_first_violations_are_kept_and_the_rest_counted() {
    let auditor = log(vec![app_removed(); 250]).audit();
    assert_eq!((auditor.violations().len(), auditor.violation_count()), (100, 250));
    assert_eq!(auditor.violations()[0].seq, 1);
}

#[test]
fn sums_beyond_64_bits_do_not_wrap() {
    let huge = || json!({"fpga": i64::MAX});
    let auditor =
        log([node(huge()), app()]).run(allocated("x", huge())).run(allocated("y", huge())).breaks(
            NoOvercommit,
            &format!("a/y takes node n to fpga=more than {0}, over its capacity of {0}", i64::MAX),
        );
    assert_eq!(auditor.node_allocated("n", "fpga"), Some(2 * i128::from(i64::MAX)));
}

#[test]
fn a_late_release_does_not_refund_a_nodes_successor() {
    let auditor = small_cluster()
        .run(allocated("x", cpu(1)))
        .then([node_removed(), node(cpu(4)), released("x")])
        .audit();
    assert_eq!((auditor.violation_count(), auditor.node_allocated("n", "cpu")), (1, Some(0)));
}

#[test]
fn an_absurdly_deep_queue_is_still_counted() {
    let path = format!("root{}", ".q".repeat(200_000));
    let auditor =
        log([node(cpu(1)), app().with("queue", path)]).run(allocated("x", cpu(1))).passes();
    assert_eq!(auditor.queue_allocated("root", "cpu"), Some(1000));
}

#[test]
fn after_any_events_the_books_return_to_zero() {
    for seed in 1..=200 {
        let mut dice = Dice(seed);
        let auditor = log((0..300).map(|_| dice.event()))
            .then([app_removed(), app_removed().of("b")])
            .audit();
        assert!(auditor.is_empty(), "seed {seed}");
        for resource in ["cpu", "fpga", GPU] {
            let nodes = ["n", "m"].map(|node| auditor.node_allocated(node, resource));
            let queues = QUEUES.map(|queue| auditor.queue_allocated(queue, resource));
            assert!(nodes.into_iter().chain(queues).flatten().all(|held| held == 0), "seed {seed}");
        }
    }
}

const QUEUES: [&str; 5] = ["root", "root.q", "root.q.r", "", "."];

/// Well-formed events in no sensible order, over so few names that they keep colliding.
struct Dice(u64);

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        choices[(self.0 >> 33) as usize % choices.len()].clone()
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split_whitespace().collect::<Vec<_>>())
    }

    fn event(&mut self) -> Line {
        let kind = self.word(
            "config queue_updated queue_removed node_added node_updated node_removed foreign_added
             foreign_removed app_added app_added app_recharged app_state app_removed ask_added
             ask_added ask_resized ask_removed allocated allocated allocated allocated
             release_requested preempting released reserved unreserved",
        );
        let amounts =
            [cpu(1), json!({GPU: 0.5}), json!({GPU: 2}), json!({"fpga": i64::MAX}), json!({})];
        let limits = json!([{"group": self.word("* dev"), "max": cpu(1), "max_applications": 0}]);
        let gang = gang_app(self.word("hard soft"), &[("w", self.pick(&[0, 2, u32::MAX]))]);
        Line(json!({
            "event": kind,
            "seq": self.pick(&[0, u64::MAX]),
            "batch": self.pick(&[None, Some(1), Some(u64::MAX)]),
            "queues": [{"queue": self.pick(&QUEUES), "limits": limits}],
            "queue": self.pick(&QUEUES),
            "node": self.word("n m"),
            "name": "f",
            "app": self.word("a b"),
            "user": self.word("ann *"),
            "charged_group": self.pick(&[None, Some("dev"), Some("*")]),
            "gang": self.pick(&[Value::Null, gang.0["gang"].clone()]),
            "state": self.word("Accepted Running Completing Completed Resuming Failing"),
            "ask": self.word("x y z"),
            "capacity": self.pick(&amounts),
            "request": self.pick(&amounts),
            "placeholder": self.pick(&[false, true]),
            "recovered": self.pick(&[false, true]),
            "task_group": self.pick(&[None, Some("w"), Some("z")]),
            "replaces": self.pick(&[None, None, Some("x"), Some("y")]),
            "devices": self.pick(&[vec![], vec![0], vec![u16::MAX]]),
            "reason": self.word("finished preempted"),
        }))
    }
}

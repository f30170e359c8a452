//! A driver's messages may be late, lost or crossed with the engine's own decisions.

use longshore_engine::{AppState, AskRef, AskSpec, AskStatus, NodeReport, Time};

use crate::cluster::{Cluster, Meeting, QUEUE, cores, member, on, only_on, queues};

/// YUNIKORN-1993: the timer cuts the app off from its queue in the middle of the refund.
#[test]
fn release_that_meets_the_completion_timer_is_refunded() {
    for meeting in Meeting::all() {
        let mut cluster = Cluster::with(queues("[{name: q, resources: {max: {vcore: 4}}}]"));
        cluster.node("n1", cores(8));
        let gang = cluster.gang("gang", 2, cores(1));
        let task = cluster.submit(&gang, member("task", cores(1)));
        cluster.settle();
        cluster.engine.finish_ask(&task);
        cluster.approach(30);
        let spare = cluster.placeholders(&gang).remove(0);

        meeting.of(|| cluster.engine.remove_ask(&spare), || cluster.engine.schedule());
        cluster.settle();
        assert_eq!(cluster.cores_in(QUEUE), 0);
        let all = cluster.ask(&cluster.app("next"), "all", cores(4));
        cluster.settle();
        assert_eq!(all.status(), on("n1"));
        cluster.reach(60);
        assert_eq!(gang.state(), AppState::Completed);
    }
}

/// YUNIKORN-677: each side acts on its older view, and an allocation stays that no task uses.
#[test]
fn cancelling_frees_an_ask_whose_allocation_is_still_unread() {
    for meeting in Meeting::all() {
        let mut cluster = Cluster::new();
        cluster.node("n1", cores(2));
        let first = cluster.ask(&cluster.app("a"), "first", cores(2));
        let (_, ended) =
            meeting.of(|| cluster.engine.schedule(), || cluster.engine.remove_ask(&first));
        assert!(ended);

        let second = cluster.ask(&cluster.app("b"), "second", cores(2));
        cluster.settle();
        assert_eq!((first.status(), second.status()), (AskStatus::Gone, on("n1")));
        assert_eq!(cluster.cores_in(QUEUE), 2);
    }
}

/// YUNIKORN-3089: the release comes before the app is accepted, and the app stays New for ever.
#[test]
fn apps_that_are_emptied_at_once_all_end() {
    let mut cluster = Cluster::new();
    let ids: Vec<_> = (0..10_000).map(|number| format!("app-{number}")).collect();
    for (number, id) in ids.iter().enumerate() {
        let app = cluster.app(id);
        // The other half lost their only task before the driver could even ask for it.
        if number % 2 == 0 {
            cluster.engine.remove_ask(&cluster.ask(&app, "task", cores(1)));
        }
    }
    cluster.reach(2 * 60 * 60);
    assert!(cluster.auditor.is_empty());
    assert!(ids.iter().all(|id| cluster.engine.app(id).is_err()));
    assert_eq!(cluster.engine.queue_usage(QUEUE), None);
    assert_eq!(cluster.engine.next_timer(), None);
}

/// Kubernetes 55587: one missed deletion takes room until the scheduler restarts.
#[test]
fn reconciling_a_node_mends_a_lost_release() {
    let mut cluster = Cluster::new();
    let node = cluster.node("n1", cores(4));
    cluster.ask(&cluster.app("a"), "ended", cores(4));
    cluster.reach(11);
    let waiting = cluster.ask(&cluster.app("b"), "waiting", cores(4));
    cluster.reach(60);
    assert_eq!(waiting.status(), AskStatus::Pending);

    let report = NodeReport::new(Time::from_secs(60), Vec::new());
    let drift = cluster.engine.reconcile_node(&node, &report);
    assert_eq!(drift.released, [AskRef { app: "a".into(), ask: "ended".into() }]);
    cluster.settle();
    assert_eq!(waiting.status(), on("n1"));

    // A second copy of the report knows nothing of what was placed since.
    assert!(cluster.engine.reconcile_node(&node, &report).released.is_empty());
    assert_eq!(waiting.status(), on("n1"));
}

/// YUNIKORN-287: the reservation is counted down twice, and the app's other one is forgotten.
#[test]
fn cancelling_a_reserved_ask_as_it_is_placed_leaves_the_other_reservation() {
    for meeting in Meeting::all() {
        let mut cluster = Cluster::new();
        let (old, app) = (cluster.app("old"), cluster.app("app"));
        let asks_of = |app, prefix| {
            ["n1", "n2"].map(|node| {
                let ask = AskSpec::new(format!("{prefix}-{node}"), cores(4));
                cluster.submit(app, only_on(node, ask))
            })
        };
        let ([old_1, old_2], [first, second]) = (asks_of(&old, "old"), asks_of(&app, "for"));
        cluster.node("n1", cores(4));
        cluster.node("n2", cores(4));
        cluster.reach(10);
        assert_eq!(cluster.reservations(), ["for-n1 on n1", "for-n2 on n2"]);

        cluster.engine.finish_ask(&old_1);
        meeting.of(|| cluster.engine.schedule(), || cluster.engine.remove_ask(&first));
        cluster.reach(20);
        assert_eq!(cluster.reservations(), ["for-n2 on n2"]);

        cluster.engine.finish_ask(&old_2);
        cluster.settle();
        assert_eq!(second.status(), on("n2"));
        assert!(cluster.reservations().is_empty());
    }
}

/// YARN-8459: the reservation is written just after the removal has looked for one.
#[test]
fn reservation_that_meets_its_apps_removal_leaves_nothing() {
    for meeting in Meeting::all() {
        let mut cluster = Cluster::new();
        cluster.node("n1", cores(8));
        cluster.ask(&cluster.app("resident"), "task", cores(6));
        let doomed = cluster.app("doomed");
        cluster.ask(&doomed, "large", cores(4));
        cluster.approach(2);

        meeting.of(|| cluster.engine.schedule(), || cluster.engine.remove_app(&doomed));
        let rest = cluster.ask(&cluster.app("other"), "rest", cores(2));
        cluster.settle();
        assert_eq!(rest.status(), on("n1"));
        assert!(cluster.reservations().is_empty());
    }
}

#[test]
fn reservation_that_meets_its_nodes_removal_leaves_nothing() {
    for meeting in Meeting::all() {
        let mut cluster = Cluster::new();
        let node = cluster.node("n1", cores(8));
        let app = cluster.app("app");
        cluster.ask(&app, "resident", cores(6));
        let large = cluster.ask(&app, "large", cores(4));
        cluster.approach(2);

        meeting.of(|| cluster.engine.schedule(), || cluster.engine.remove_node(&node));
        cluster.settle();
        assert!(cluster.reservations().is_empty());
        cluster.node("n1", cores(4));
        cluster.settle();
        assert_eq!(large.status(), on("n1"));
    }
}

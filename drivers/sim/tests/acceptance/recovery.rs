//! After a restart, the driver reports what runs before the engine decides anything.

use std::time::Duration;

use longshore_engine::{AppState, AskSpec, AskStatus, Config, Engine, Time, Wait};

use crate::cluster::{
    Cluster, QUEUE, bound_to, cores, hard_gang, member, on, permutations, queues,
};

/// Volcano 5174 and 4261: the first cycle hands out room that is taken, or crashes on a cluster that
/// looks smaller than its guarantees.
#[test]
fn nothing_is_decided_until_the_replay_ends() {
    let config = queues("[{name: q, resources: {guaranteed: {vcore: 8}}}]");
    let mut cluster = Cluster::built(Engine::builder(config).threads(1).held());
    let app = cluster.app("app");
    let waiting = cluster.ask(&app, "waiting", cores(4));
    cluster.reach(1);
    cluster.node("n1", cores(8));
    cluster.reach(2);
    assert_eq!(cluster.engine.snapshot().explain(&waiting), Some(Wait::Held.into()));
    let running = cluster.submit(&app, bound_to("n1", AskSpec::new("running", cores(6))));
    cluster.reach(3);
    assert!(cluster.reservations().is_empty());

    cluster.engine.set_held(false);
    cluster.settle();
    assert_eq!((waiting.status(), cluster.cores_in(QUEUE)), (AskStatus::Pending, 6));
    cluster.engine.finish_ask(&running);
    cluster.settle();
    assert_eq!(waiting.status(), on("n1"));
}

/// YUNIKORN-1197, 1155 and 2562: recovered placeholders pass for a whole gang, are made a second
/// time, or lose their timeout.
#[test]
fn half_started_gang_keeps_its_timeout_in_any_order_of_replay() {
    let placeholders = ["p0", "p1"].map(|name| {
        let mut placeholder = bound_to("n1", member(name, cores(1)));
        placeholder.placeholder = true;
        placeholder
    });
    let tasks = ["t0", "t1", "t2"].map(|name| member(name, cores(1)));
    for order in permutations(&[&placeholders[..], &tasks[..]].concat()) {
        let mut cluster = Cluster::built(Engine::builder(Config::default()).threads(1).held());
        cluster.reach(60);
        cluster.node("n1", cores(2));
        let mut gang = hard_gang("gang", 3, cores(1), Duration::from_secs(100));
        (gang.recovered, gang.created) = (true, Some(Time::ZERO));
        let gang = cluster.engine.add_app(gang).unwrap();
        for ask in order {
            cluster.settle();
            cluster.submit(&gang, ask);
        }
        cluster.engine.set_held(false);

        cluster.reach(99);
        assert_eq!((gang.state(), cluster.placeholders(&gang).len()), (AppState::Accepted, 2));
        cluster.reach(100);
        assert_eq!((gang.state(), cluster.cores_in("root")), (AppState::Failed, 0));
        assert!(cluster.started().is_empty());
    }
}

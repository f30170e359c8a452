//! Shares under a half-life, against what the formula gives.

use std::time::Duration;

use longshore_engine::*;

const HALF_LIFE: u64 = 200;
const NODES: usize = 64;
/// Enough that several threads search at once.
const TASKS: usize = NODES * 32;

fn cluster(threads: usize) -> Engine {
    let mut config = Config::with_queues(vec![QueueConfig::new("a"), QueueConfig::new("b")]);
    config.root.properties.half_life = Some(Duration::from_secs(HALF_LIFE));
    let engine = Engine::builder(config).threads(threads).build().unwrap();
    for node in 0..NODES {
        engine
            .add_node(NodeSpec::new(format!("n{node}"), Resources::new().with("cpu", 32)))
            .unwrap();
    }
    engine
}

/// Each of these queues asks for the whole cluster, for so long. Returns the parts that they got.
fn contend<const N: usize>(engine: &Engine, queues: [&str; N], seconds: u64) -> [f64; N] {
    let asks = Vec::from_iter(
        (0..TASKS).map(|n| AskSpec::new(format!("t{n}"), Resources::new().with("cpu", 1))),
    );
    let apps = queues.map(|queue| engine.add_app(AppSpec::new(queue).in_queue(queue)).unwrap());
    apps.iter().for_each(|app| drop(engine.add_asks(app, &asks)));
    engine.schedule();
    let parts = apps.each_ref().map(|app| app.used().get("cpu") as f64 / TASKS as f64);
    engine.advance_to(engine.now() + Duration::from_secs(seconds));
    apps.iter().for_each(|app| assert!(engine.remove_app(app)));
    engine.schedule();
    engine.drain_events(drop);
    parts
}

fn share(engine: &Engine, queue: &str) -> f64 {
    engine
        .snapshot()
        .decayed_shares()
        .iter()
        .find(|it| it.queue == queue && it.user.is_none())
        .unwrap()
        .share
}

/// After one half-life alone, `a` has 1/2. That falls to 2^-t / 2 while `b` rises to 1 - 2^-t, so
/// `b` has the cluster for log2(3/2) half-lives, and from then on each has half.
#[test]
fn a_newcomer_has_the_cluster_until_the_pasts_are_equal() {
    for threads in [1, 2, 8] {
        let engine = cluster(threads);
        contend(&engine, ["a"], HALF_LIFE);
        assert!((share(&engine, "root.a") - 0.5).abs() < 1e-9);
        let got: f64 = (0..HALF_LIFE / 2).map(|_| 2.0 * contend(&engine, ["a", "b"], 2)[1]).sum();
        let alone = 1.5_f64.log2();
        let expected = alone + (1.0 - alone) / 2.0;
        assert!(
            (got / HALF_LIFE as f64 / expected - 1.0).abs() < 0.01,
            "{got} on {threads} threads"
        );
        // Together they have 1 - 2^-2 of the cluster.
        assert!((share(&engine, "root.a") / 0.375 - 1.0).abs() < 0.01);
    }
}

#[test]
fn another_engine_goes_on_from_an_exported_history() {
    let (old, new) = (cluster(1), cluster(1));
    contend(&old, ["a"], HALF_LIFE);
    let stored = serde_json::to_string(&old.export_history()).unwrap();
    new.advance_to(Time::from_secs(2 * HALF_LIFE));
    new.import_history(&serde_json::from_str(&stored).unwrap()).unwrap();
    assert!((share(&new, "root.a") - 0.25).abs() < 1e-9);

    for damaged in [
        stored.replace(r#""version":1"#, r#""version":9"#),
        stored.replace(r#""cpu":"#, r#""cpu":-"#),
    ] {
        assert!(new.import_history(&serde_json::from_str(&damaged).unwrap()).is_err(), "{damaged}");
    }
    assert_eq!(contend(&new, ["a", "b"], 1), [0.0, 1.0]);
}

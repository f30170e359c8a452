//! A reload swaps one whole configuration for another while scheduling goes on.

use std::thread;

use longshore_engine::{
    AppSpec, AskSpec, AskStatus, Config, Engine, EventKind, QueueConfig, Resources,
};

use crate::cluster::{Cluster, cores, on, queues};

/// YARN-11191: a refresh and the scheduler each hold a lock that the other waits for.
#[test]
fn placement_goes_on_during_reloads() {
    // Mixing the two would allow 140 cores or only 60; the auditor checks each against its own.
    let configs = [(70, 30), (30, 70)].map(|(a, b)| {
        queues(&format!(
            "[{{name: a, resources: {{guaranteed: {{vcore: {a}}}, max: {{vcore: {a}}}}}}},
              {{name: b, resources: {{guaranteed: {{vcore: {b}}}, max: {{vcore: {b}}}}}}}]"
        ))
    });
    let mut cluster = Cluster::built(Engine::builder(configs[0].clone()).threads(2));
    (0..10).for_each(|number| drop(cluster.node(&format!("node-{number}"), cores(10))));
    let apps = ["a", "b"].map(|name| cluster.app_in(&format!("root.{name}"), name));
    let mut tasks = Vec::new();
    for second in 1..=60 {
        let task = AskSpec::new(format!("task-{second}"), cores(1));
        thread::scope(|scope| {
            let reloads = configs.iter().cycle().skip(second as usize % 2).take(10);
            scope.spawn(|| reloads.for_each(|next| cluster.engine.reload(next.clone()).unwrap()));
            scope.spawn(|| cluster.engine.schedule());
            assert!(tasks.drain(..).all(|task| cluster.engine.finish_ask(&task)));
            for app in &apps {
                tasks.extend(cluster.asks(app, 70, &task));
                cluster.engine.schedule();
            }
        });
        cluster.reach(second);
        assert_eq!(cluster.cores_in("root"), 100, "in second {second}");
    }
    let maxima = cluster.events.iter().filter_map(|event| match &event.kind {
        EventKind::Config { queues, .. } => {
            Some(queues.iter().filter_map(|queue| queue.max.get(Resources::CPU)).sum::<i64>())
        }
        _ => None,
    });
    let maxima: Vec<_> = maxima.collect();
    assert!(maxima.len() > 500 && maxima.iter().all(|sum| *sum == 100_000), "{maxima:?}");
}

#[test]
fn refused_configuration_changes_nothing() {
    let mut cluster = Cluster::with(queues("[{name: q, resources: {max: {vcore: 1}}}]"));
    cluster.node("n1", cores(4));
    let app = cluster.app("app");
    let asks = ["first", "second"].map(|name| cluster.ask(&app, name, cores(1)));
    cluster.settle();
    let events = cluster.events.len();

    let bad = Config::with_queues(["q", "twice", "Twice"].map(QueueConfig::new).into());
    assert!(cluster.engine.reload(bad).is_err());
    cluster.settle();
    assert_eq!(cluster.events.len(), events);
    assert_eq!(asks.map(|ask| ask.status()), [on("n1"), AskStatus::Pending]);
}

/// In YuniKorn a parent that survives a reload loses the template that it had inherited.
#[test]
fn reload_equals_a_fresh_start() {
    let mut configs = [
        "[{name: a, properties: {application.sort.policy: fair}, queues: [{name: x}]},
          {name: b, parent: true, childtemplate: {resources: {max: {vcore: 2}}}}]",
        "[{name: a, resources: {max: {vcore: 9}}, queues: [{name: x, maxapplications: 1}]},
          {name: b, parent: true, properties: {priority.offset: '5'}}]",
        "[{name: a, limits: [{users: [ann], maxresources: {vcore: 3}}], parent: true},
          {name: b, queues: [{name: y, resources: {guaranteed: {vcore: 12}}}]}]",
        "[{name: a, childtemplate: {resources: {max: {vcore: 4}}},
           queues: [{name: deep, parent: true}]}]",
    ]
    .map(queues);
    configs.iter_mut().for_each(|all| all.placement_rules = Config::default().placement_rules);

    let work = |mut cluster: Cluster| {
        // Long enough for the queues that a reload left out to go.
        cluster.reach(60);
        for queue in ["root.a.x", "root.a.deep.z", "root.b.y"] {
            for user in ["ann", "raj"] {
                let mut app = AppSpec::new(format!("{user} in {queue}")).in_queue(queue);
                app.user = user.into();
                let app = cluster.engine.add_app(app).unwrap();
                cluster.asks(&app, 8, &AskSpec::new(app.id(), cores(1)));
            }
        }
        cluster.node("n1", cores(20));
        cluster.settle();
        cluster.started().into_iter().map(str::to_owned).collect::<Vec<_>>()
    };
    let fresh = configs.clone().map(|config| work(Cluster::with(config)));
    for (to, config) in configs.iter().enumerate() {
        assert!(!fresh[..to].contains(&fresh[to]), "the work cannot tell the files apart");
        for (from, before) in configs.iter().enumerate() {
            let cluster = Cluster::with(before.clone());
            cluster.engine.reload(config.clone()).unwrap();
            assert_eq!(work(cluster), fresh[to], "from file {from} to file {to}");
        }
    }
}

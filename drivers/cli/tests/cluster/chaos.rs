//! Seeded mixes of work, deletions and faults. Once they stop, all work must end and nothing stay
//! held. Timing is real, so a seed repeats the steps and not the races.

use std::thread;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::support::*;

const STEPS: usize = 120;

with_and_without_placeholder_pods!(whatever_happens_all_work_ends_and_nothing_leaks);

fn whatever_happens_all_work_ends_and_nothing_leaks(flags: &str) {
    for seed in seeds(0..1) {
        println!("seed {seed}");
        run(&mut StdRng::seed_from_u64(seed), &format!("{flags} --identity only"));
    }
}

fn run(random: &mut StdRng, flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(4, 4);
    let tree = |max| queues(json!([limited("batch", max), guaranteed("prod", 8), {"name": "ml"}]));
    cluster.configure(tree(12));
    // A bind that was in flight when its process was killed looks like a rival's to the next one.
    cluster.configure(json!({"longshore.rivalQuietPeriod": "1s", "longshore.scaleUpWait": "2s"}));
    let proxy = cluster.proxy();
    let mut scheduler = cluster.serve_through(&proxy.url, flags);

    for step in 0..STEPS {
        let node = format!("/api/v1/nodes/n{}", random.random_range(0..4));
        match random.random_range(0..40) {
            0..20 => submit(&cluster, random, &format!("app-{step}")),
            20..26 => {
                if let Some(pod) = cluster.pods(|pod| !pod.has_ended()).choose(random) {
                    let _ = cluster.api.call("DELETE", &pod_path(&pod.name()), None);
                }
            }
            26..29 => {
                let cordon = json!({"spec": {"unschedulable": random.random_bool(0.3)}});
                cluster.api.patch(&node, &cordon);
            }
            29 | 30 => cluster.configure(tree(random.random_range(8..16))),
            31 | 32 => {
                let (mut dice, status) = (StdRng::from_rng(random), [403, 429, 503][step % 3]);
                proxy.refuse(status, move |request| {
                    (request.binds().is_some() || request.creates_a_pod()) && dice.random_bool(0.3)
                });
            }
            33..36 => proxy.heal(),
            36 => proxy.close_watches(),
            37 => proxy.expire_watches(),
            _ => {
                assert_audit_passes(&scheduler);
                scheduler.kill();
                scheduler = cluster.serve_through(&proxy.url, flags);
            }
        }
        thread::sleep(Duration::from_millis(random.random_range(0..200)));
    }

    proxy.heal();
    for node in (0..4).map(|index| format!("/api/v1/nodes/n{index}")) {
        cluster.api.patch(&node, &json!({"spec": {"unschedulable": false}}));
    }
    cluster.eventually("all work has ended", || cluster.pods(|pod| !pod.has_ended()).is_empty());
    assert!(cluster.pods(Pod::has_succeeded).len() > STEPS / 4, "hardly any work has run");
    assert_audit_passes(&scheduler);
    cluster.finish();
}

/// Some single pods, or a gang of which some members may never come.
fn submit(cluster: &Cluster, random: &mut StdRng, app: &str) {
    let queue = *["root.batch", "root.batch", "root.prod", "root.ml"].choose(random).unwrap();
    let (size, cpu) = (random.random_range(1..=4), *["1", "1", "2"].choose(random).unwrap());
    let style = *[None, None, Some("Hard"), Some("Soft")].choose(random).unwrap();
    let present = if random.random_bool(0.2) { 1 } else { size };
    for index in 0..present {
        let pod = match style {
            Some(style) => Pod::member(app, index, size, cpu).timeout(style, 4),
            None => Pod::new(&format!("{app}-{index}"), cpu).app(app),
        };
        cluster.create(pod.queue(queue).sleeps(random.random_range(1..80)));
    }
}

#[track_caller]
fn assert_audit_passes(scheduler: &Scheduler) {
    let log = scheduler.log();
    assert!(!log.contains("audit failed") && !log.contains("panicked"), "{log}");
}

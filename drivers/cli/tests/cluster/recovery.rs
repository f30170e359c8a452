//! The scheduler, its leader or the API server goes away in the middle of work.

use crate::support::*;

with_and_without_placeholder_pods!(
    a_scheduler_killed_in_mid_gang_finishes_the_gang_when_it_returns,
    a_standby_finishes_the_gang_of_a_leader_that_froze,
    work_goes_on_after_the_api_server_restarts,
);

/// Picks the requests that `counts` counts, after the first `allowed` of them.
fn after(allowed: usize, counts: fn(&Request) -> bool) -> impl FnMut(&Request) -> bool {
    let mut seen = 0;
    move |request| {
        seen += usize::from(counts(request));
        counts(request) && seen > allowed
    }
}

fn binds_a_member(request: &Request) -> bool {
    request.binds().is_some_and(|pod| pod.starts_with("train-"))
}

/// Leaves the gang `train` with two of its four members bound.
fn start_half_a_gang(cluster: &Cluster, proxy: &Proxy) {
    proxy.refuse(503, after(2, binds_a_member));
    cluster.create_all(Pod::gang("train", 4, "1"));
    cluster.await_running("train", 2);
}

fn a_scheduler_killed_in_mid_gang_finishes_the_gang_when_it_returns(flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 2);
    // Under the same identity, a new process need not wait for the Lease to run out.
    let flags = format!("{flags} --identity only");
    let proxy = cluster.proxy();
    let mut scheduler = cluster.serve_through(&proxy.url, &flags);
    let mut restart = || {
        scheduler.kill();
        proxy.heal();
        scheduler = cluster.serve_through(&proxy.url, &flags);
    };

    start_half_a_gang(&cluster, &proxy);
    restart();
    cluster.await_running("train", 4);
    cluster.complete_all("train");

    if !flags.contains(NO_PLACEHOLDER_PODS) {
        let creates = Request::creates_a_pod as fn(&Request) -> bool;
        for (app, step) in [("created", creates), ("bound", |it| it.binds().is_some())] {
            let before = proxy.requests(step).len();
            proxy.refuse(503, after(2, step));
            cluster.create(Pod::member(app, 0, 4, "1"));
            let is_halfway = || proxy.requests(step).len() > before + 2;
            cluster.eventually(&format!("half of the placeholders are {app}"), is_halfway);
            restart();
            cluster.await_running(app, 1);
            cluster.run_all(Pod::gang(app, 4, "1").skip(1));
            cluster.complete_all(app);
        }
    }
    cluster.finish();
}

fn a_standby_finishes_the_gang_of_a_leader_that_froze(flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 3);
    let proxy = cluster.proxy();
    let old =
        cluster.serve_through(&proxy.url, &format!("{flags} --identity old --lease-duration 6s"));
    start_half_a_gang(&cluster, &proxy);
    cluster.serve(&format!("{flags} --identity new --lease-duration 6s")).await_ready();

    old.signal("STOP");
    cluster.await_leader("new");
    cluster.await_running("train", 4);
    // The old leader wakes to pods that fit, by its books.
    cluster.create_all((0..4).map(|i| Pod::new(&format!("late-{i}"), "1").app("late")));
    cluster.await_running("late", 2);
    let writes = || proxy.requests(|it| it.method != "GET" && it.path.contains("/pods")).len();
    let before = writes();
    proxy.heal();
    old.signal("CONT");
    cluster.complete_all("train");
    cluster.await_running("late", 4);
    cluster.throughout(2, "the old leader leaves pods alone", || writes() == before);
    cluster.finish();
}

fn work_goes_on_after_the_api_server_restarts(flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 3);
    let proxy = cluster.proxy();
    cluster.serve_through(&proxy.url, flags);
    start_half_a_gang(&cluster, &proxy);
    cluster.create_all(Pod::gang("next", 3, "2").take(1).chain([Pod::new("plain", "1")]));

    cluster.stop_api_server();
    proxy.heal();
    cluster.start_api_server();
    cluster.await_running("train", 4);
    cluster.create(Node::new("added", 6));
    cluster.create_all(Pod::gang("next", 3, "2").skip(1));
    cluster.await_running("next", 3);
    cluster.finish();
}

#[test]
fn a_leader_stops_binding_when_it_loses_the_lease_and_hands_it_over_on_sigterm() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 4);
    let proxy = cluster.proxy();
    cluster.serve_through(&proxy.url, "--identity first --lease-duration 6s");
    cluster.run_all([Pod::new("under-first", "1")]);

    // It can still reach everything but the Lease.
    proxy.refuse(503, |request| request.path.contains("/leases"));
    let second = cluster.serve("--identity second --lease-duration 1h");
    cluster.await_leader("second");
    cluster.run_all([Pod::new("under-second", "1")]);
    assert!(proxy.requests(|request| request.binds() == Some("under-second")).is_empty());

    // Nobody waits out the hour.
    proxy.heal();
    second.terminate();
    cluster.await_leader("first");
    cluster.finish();
}

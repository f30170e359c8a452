//! Requests that fail, and watches that end.

use std::collections::HashMap;

use crate::support::*;

with_and_without_placeholder_pods!(a_gang_keeps_its_room_while_a_member_fails_to_bind);

#[test]
fn a_bind_that_fails_frees_its_room_and_one_that_is_not_answered_keeps_it() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 2);
    let proxy = cluster.proxy();
    cluster.serve_through(&proxy.url, "");

    proxy.refuse(403, |request| request.binds() == Some("refused"));
    cluster.create(Pod::new("refused", "2").app("refused"));
    cluster.await_event("refused", "the test refuses this");
    cluster.run_all([Pod::new("next", "2").app("next")]);
    proxy.heal();
    cluster.complete("next");
    cluster.await_bound("refused");
    cluster.complete("refused");

    // No watch tells the scheduler that the bind went through, so it has to ask.
    proxy.refuse(429, |request| request.binds().is_some());
    cluster.create_all(["unanswered", "second"].map(|name| Pod::new(name, "2")));
    cluster.await_pod("second", "is known to wait", Pod::is_unschedulable);
    proxy.mute_watches();
    proxy.rule(|request| if request.binds().is_some() { Fate::LoseAnswer } else { Fate::Pass });
    let bound = cluster.eventually("one is bound", || cluster.pods(Pod::holds_room).pop());
    let path = pod_path(&bound.name());
    cluster.eventually("the scheduler looks the pod up", || {
        !proxy.requests(|it| it.method == "GET" && it.path.starts_with(&path)).is_empty()
    });
    cluster.throughout(2, "the room stays taken", || cluster.pods(Pod::waits).len() == 1);
    proxy.heal();
    proxy.close_watches();
    cluster.complete(&bound.name());
    cluster.finish();
}

fn a_gang_keeps_its_room_while_a_member_fails_to_bind(flags: &str) {
    let cluster = Cluster::start();
    cluster.create_nodes(2, 1);
    let proxy = cluster.proxy();
    cluster.serve_through(&proxy.url, flags);

    let of_member = |request: &Request| request.binds() == Some("train-1");
    proxy.refuse(403, of_member);
    cluster.create_all(Pod::gang("train", 2, "1"));
    cluster.await_bound("train-0");
    cluster.create(Pod::new("rival", "1").app("rival").queue("root.other"));
    cluster.await_event("train-1", "the test refuses this");
    let failed = proxy.requests(of_member).len();
    cluster.eventually("the member is placed again", || proxy.requests(of_member).len() > failed);
    proxy.heal();
    cluster.await_bound("train-1");
    assert!(cluster.pod("rival").waits());
    cluster.complete_all("train");
    cluster.finish();
}

#[test]
fn watches_that_close_resume_and_those_that_expire_are_made_up_for() {
    let cluster = Cluster::start();
    cluster.create_nodes(3, 2);
    let proxy = cluster.proxy();
    // Everything but the Lease is turned away once before it gets through.
    let mut tries = HashMap::<String, u32>::new();
    proxy.refuse(429, move |request| {
        let count = tries
            .entry(format!("{} {}", request.method, request.path.split("timeout=").next().unwrap()))
            .or_default();
        *count += 1;
        *count == 1 && !request.is_watch() && !request.path.contains("/leases")
    });
    cluster.serve_through(&proxy.url, "");
    let on = |name: &str, node: &str| {
        Pod::new(name, "2").spec(json!({"nodeSelector": {HOSTNAME: node}}))
    };
    cluster.run_all([on("deleted", "n0"), on("replaced", "n1")]);
    proxy.heal();

    proxy.mute_watches();
    cluster.create(Pod::new("missed", "0"));
    proxy.close_watches();
    cluster.await_bound("missed");
    proxy.cut_off_watches();
    cluster.run_all([Pod::new("unheard-of", "0")]);
    // No write may outlast the Lease.
    assert!(
        proxy.requests(|it| it.binds().is_some()).iter().all(|it| it.path.contains("?timeout="))
    );

    proxy.mute_watches();
    cluster.remove("deleted");
    cluster.create(Pod::new("foreign", "1").scheduler("default-scheduler").on("n0"));
    cluster.remove("replaced");
    cluster.create(Node::new("added", 2));
    cluster.create(on("replaced", "added"));
    cluster.api.delete("/api/v1/nodes/n2");
    proxy.expire_watches();
    assert_eq!(cluster.await_bound("replaced"), "added");
    cluster.create(on("for-the-lost-node", "n2"));
    cluster.await_pod("for-the-lost-node", "finds no node", Pod::is_unschedulable);
    cluster.remove("for-the-lost-node");
    cluster.finish();
}

#[test]
fn nothing_is_decided_before_the_first_full_sync_and_then_priority_goes_first() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 3);
    cluster.create(priority_class("high", 10));
    cluster.create_all([
        Pod::new("a-early", "2"),
        Pod::new("b-urgent", "2").priority("high"),
        // A list brings it last.
        Pod::new("z-foreign", "1").scheduler("default-scheduler").on("n0"),
    ]);
    let proxy = cluster.proxy();
    let of_classes = |request: &Request| request.path.contains("/priorityclasses");
    proxy.refuse(503, of_classes);
    let scheduler = cluster.serve_through(&proxy.url, "");
    cluster.eventually("it has tried again", || proxy.requests(of_classes).len() > 2);
    assert_eq!(scheduler.http("/readyz", None).0, 503);
    assert_eq!(cluster.pods(Pod::waits).len(), 2);

    proxy.heal();
    cluster.await_bound("b-urgent");
    cluster.complete("b-urgent");
    cluster.finish();
}

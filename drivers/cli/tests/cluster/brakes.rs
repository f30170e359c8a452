//! What an operator, or the scheduler itself, does when something looks wrong.

use crate::support::*;

#[test]
fn switches_pause_scheduling_and_preemption_and_cap_evictions() {
    let cluster = Cluster::full_of_batch_work(3);
    cluster.configure(json!({
        "longshore.pauseScheduling": "true",
        "longshore.pausePreemption": "true",
        "longshore.evictionsPerMinute": "1",
    }));
    let scheduler = cluster.serve("");
    cluster.create(Pod::new("fits", "0"));
    cluster.await_pod("fits", "is told of the pause", |pod| pod.why_it_waits().contains("paused"));
    assert!(!cluster.pod("fits").is_unschedulable());
    cluster.configure(json!({"longshore.pauseScheduling": "false"}));
    cluster.await_bound("fits");

    cluster.create_all(["first", "second"].map(|name| Pod::urgent(name, "1")));
    cluster.await_pod("second", "finds no room", Pod::is_unschedulable);
    cluster.throughout(3, "nothing is evicted", || cluster.evicted().is_empty());
    cluster.configure(json!({"longshore.pausePreemption": null}));
    cluster.await_running("urgent", 1);
    cluster.throughout(3, "the cap holds", || cluster.evicted().len() == 1);
    cluster.configure(json!({"longshore.evictionsPerMinute": null}));
    cluster.await_running("urgent", 2);

    let askers = cluster.evicted().into_iter().map(|victim| scheduler.logs(&["evicting", &victim]));
    let mut askers = Vec::from_iter(askers.map(|line| line["for"].as_str().unwrap().to_owned()));
    askers.sort();
    assert_eq!(askers, ["default/first", "default/second"]);

    cluster.configure(json!({"longshore.pauseScheduling": "true"}));
    cluster.eventually("it is paused again", || {
        scheduler.get("/api/v1/overview")["status"]["scheduling_paused"] == true
    });
    cluster.create(Pod::new("later", "0"));
    cluster.await_pod("later", "is told of the pause", |pod| pod.why_it_waits().contains("paused"));
    cluster.configure(json!({"longshore.pauseScheduling": null}));
    cluster.finish();
}

#[test]
fn a_failed_audit_turns_health_red_stops_preemption_and_rebuilds() {
    let cluster = Cluster::full_of_batch_work(2);
    cluster.configure(json!({"longshore.auditProbation": "1h"}));
    let scheduler = cluster.serve("");
    cluster.run_all([Pod::new("before", "0")]);
    assert_eq!(scheduler.http("/healthz", None).0, 200);

    cluster.configure(json!({"longshore.auditDrill": "1"}));
    cluster.await_event("longshore", "AuditFailed");
    scheduler.logs(&["rebuilding"]);
    cluster.run_all([Pod::new("after", "0")]);
    let lists = cluster
        .requests()
        .into_iter()
        .filter(|it| it["verb"] == "list" && it["objectRef"]["resource"] == "pods");
    assert!(lists.count() >= 2, "the state should come from the cluster again");
    cluster.create(Pod::urgent("urgent", "1"));
    cluster.await_pod("urgent", "finds no room", Pod::is_unschedulable);
    cluster.throughout(3, "nothing is evicted", || cluster.evicted().is_empty());
    assert_eq!(scheduler.http("/healthz", None).0, 503);

    cluster.configure(json!({"longshore.auditProbation": "1s"}));
    cluster.await_bound("urgent");
    assert_eq!(scheduler.http("/healthz", None).0, 200);
    cluster.finish();
}

#[test]
fn either_replica_explains() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 1);
    let leader = cluster.serve("--identity leader");
    cluster.await_leader("leader");
    let standby = cluster.serve("--identity standby");
    standby.await_ready();
    cluster.create(Pod::new("waiting", "2"));
    let pod = cluster.await_pod("waiting", "finds no room", Pod::is_unschedulable);
    let explains = |replica: &Scheduler| {
        cluster.eventually(&format!("{} explains", replica.name), || {
            replica.explain("default/waiting").filter(|text| text.contains(pod.why_it_waits()))
        })
    };
    assert_eq!(explains(&standby), explains(&leader));

    leader.terminate();
    explains(&standby);
}

//! Clusters with an autoscaler: what it is told, and who gets the nodes that it brings.

use longshore_engine::{AppState, AskSpec, AskStatus, Time};

use crate::cluster::{Cluster, cores, member, only_on, queues};

#[test]
fn demand_counts_a_parents_headroom_once() {
    let config = "[{name: p, resources: {max: {vcore: 10}}, queues: [{name: a}, {name: b}]}]";
    let mut cluster = Cluster::with(queues(config));
    for id in ["a", "b"] {
        let app = cluster.app_in(&format!("root.p.{id}"), id);
        cluster.asks(&app, 10, &AskSpec::new("task", cores(1)));
    }
    for second in [0, 10] {
        cluster.reach(second);
        assert_eq!(cluster.engine.scale_up_demand().len(), 10);
    }
}

#[test]
fn what_only_a_limit_holds_back_is_no_demand() {
    let mut cluster = Cluster::with(queues("[{name: q, resources: {max: {vcore: 2}}}, {name: r}]"));
    cluster.node("n1", cores(2));
    cluster.asks(&cluster.app("limited"), 3, &AskSpec::new("task", cores(1)));
    cluster.settle();
    let free = cluster.ask(&cluster.app_in("root.r", "free"), "task", cores(1));
    for second in [0, 10] {
        cluster.reach(second);
        assert_eq!(cluster.engine.scale_up_demand(), std::slice::from_ref(&free));
    }
}

#[test]
fn a_gang_is_demanded_whole_and_its_members_are_not() {
    let mut cluster = Cluster::new();
    let gang = cluster.gang("gang", 3, cores(4));
    let members = cluster.asks(&gang, 3, &member("w", cores(4)));
    cluster.reach(1);
    let demand = cluster.engine.scale_up_demand();
    assert_eq!(demand.len(), 3);
    assert!(demand.iter().all(|ask| !members.contains(ask)));
}

#[test]
fn a_gang_keeps_nodes_that_arrive_one_by_one_amid_small_jobs() {
    let mut cluster = Cluster::new();
    let gang = cluster.gang("gang", 4, cores(4));
    let members = cluster.asks(&gang, 4, &member("w", cores(4)));
    cluster.asks(&cluster.app("small"), 50, &AskSpec::new("small", cores(1)));
    // Its timeout is one minute, and the nodes take more than three.
    for number in 1..=4 {
        cluster.approach(number * 50);
        assert_eq!(cluster.engine.gathered(&gang).len() as u64, number - 1);
        assert_eq!(cluster.started(), [""; 0]);
        cluster.node(&format!("n{number}"), cores(4));
        cluster.engine.expect_nodes(Time::from_secs(number * 50 + 55));
    }
    cluster.settle();
    assert!(members.iter().all(|ask| matches!(ask.status(), AskStatus::Running(_))));
}

#[test]
fn a_gang_keeps_a_node_that_arrives_right_after_it() {
    let mut cluster = Cluster::new();
    let gang = cluster.gang("gang", 2, cores(4));
    cluster.settle();
    let small = cluster.ask(&cluster.app("small"), "small", cores(1));
    cluster.node("n1", cores(4));
    cluster.engine.expect_nodes(Time::from_secs(60));
    cluster.settle();
    assert_eq!((cluster.engine.gathered(&gang).len(), small.status()), (1, AskStatus::Pending));
}

#[test]
fn a_gang_lets_go_and_times_out_when_nodes_stop_coming() {
    let mut cluster = Cluster::new();
    let gang = cluster.gang("gang", 4, cores(4));
    cluster.reach(5);
    let small = cluster.ask(&cluster.app("small"), "small", cores(1));
    cluster.node("n1", cores(4));
    cluster.engine.expect_nodes(Time::from_secs(200));
    cluster.reach(199);
    assert_eq!((gang.state(), small.status()), (AppState::Accepted, AskStatus::Pending));
    cluster.reach(201);
    assert_eq!((gang.state(), cluster.started()), (AppState::Failed, vec!["small"]));
}

#[test]
fn room_that_is_reserved_but_in_use_is_not_gathered() {
    let mut cluster = Cluster::new();
    cluster.node("n1", cores(4));
    cluster.node("n2", cores(4));
    cluster.submit(&cluster.app("old"), only_on("n1", AskSpec::new("task", cores(1))));
    cluster.settle();
    let gang = cluster.gang("gang", 2, cores(4));
    cluster.reach(5);
    assert_eq!(cluster.reservations().len(), 2);
    let gathered = cluster.engine.gathered(&gang);
    assert_eq!(Vec::from_iter(gathered.iter().map(|(_, node)| node.as_str())), ["n2"]);
}

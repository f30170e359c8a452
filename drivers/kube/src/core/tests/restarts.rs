use super::prelude::*;

#[test]
fn pods_in_the_default_queue_keep_their_quota() {
    let mut cluster = Cluster::with([
        node("n", 8),
        queues(json!([{"name": "default", "resources": {"max": {"vcore": 2}}}])),
        pod("old", 2),
    ]);
    cluster.restart();
    cluster.add(pod("new", 2).annotated("app-id", "new"));
    cluster.assert_waits("new", "uses 2 of its max of 2");
}

#[test]
fn a_gang_that_has_run_does_not_gather_again_but_its_successor_does() {
    for (pause, runs) in [(1, true), (60, false)] {
        let mut cluster =
            Cluster::with([node("n0", 2), node("n1", 2), member("a", 0, 2), member("a", 1, 2)]);
        cluster.leads = false;
        ["a-0", "a-1"].into_iter().for_each(|name| cluster.finish(name));
        cluster.remove("Node", "n1");
        cluster.run(pause);
        cluster.put(member("a", 2, 2));
        cluster.leads = true;
        cluster.restart();
        cluster.run(3);
        assert_eq!(cluster.node_of("a-2").is_some(), runs, "after {pause} s");
    }
}

#[test]
fn a_preemptor_is_nominated_and_keeps_the_room_that_it_has_cleared() {
    let leaves =
        json!([{"name": "low"}, {"name": "high", "resources": {"guaranteed": {"vcore": 4}}}]);
    let low = |name| pod(name, 2).annotated("queue", "low");
    let mut cluster = Cluster::with([node("n", 4), queues(leaves), low("one"), low("two")]);
    cluster.put(low("eager"));
    cluster.put(pod("urgent", 4).annotated("queue", "high"));
    cluster.run(40);
    assert_eq!(cluster.get("Pod", "urgent")["status"]["nominatedNodeName"], "n");
    cluster.remove("Pod", "one");
    cluster.restart();
    cluster.run(5);
    assert_eq!(cluster.running(), ["two"]);
    assert_eq!(cluster.get("Pod", "urgent")["status"]["nominatedNodeName"], "n");
    cluster.remove("Pod", "two");
    cluster.run(1);
    assert_eq!(cluster.running(), ["urgent"]);
}

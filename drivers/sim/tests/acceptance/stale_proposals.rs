//! A planner works from a snapshot, and the cluster changes before it commits.

use longshore_engine::{AskSpec, AskStatus, NodeUpdate, Refusal, Resources};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::cluster::{Cluster, Meeting, bound_to, cores, gpus, on};

/// YARN-8459: the commit checks that the app is alive, and writes after it has gone.
#[test]
fn proposal_for_a_removed_app_is_refused() {
    let mut cluster = Cluster::new();
    let node = cluster.node("n1", cores(8));
    let app = cluster.app("app");
    let ask = cluster.ask(&app, "task", cores(4));
    let proposal = cluster.engine.snapshot().propose(&ask).unwrap();

    cluster.engine.remove_app(&app);
    let namesake = cluster.ask(&cluster.app("app"), "task", cores(4));
    assert!(cluster.engine.commit(&proposal).is_err());
    assert_eq!((namesake.status(), node.used()), (AskStatus::Pending, Resources::new()));
    cluster.settle();
    assert_eq!(cluster.cores_in("root"), 4);
}

/// YUNIKORN-2171: the root's limit drops before the node's tasks are refunded, so for a moment a
/// valid placement elsewhere looks like too much.
#[test]
fn removing_a_node_does_not_fail_a_placement_on_another() {
    for meeting in Meeting::all() {
        let mut cluster = Cluster::new();
        let (leaving, _) = (cluster.node("n1", cores(4)), cluster.node("n2", cores(4)));
        let app = cluster.app("app");
        cluster.submit(&app, bound_to("n1", AskSpec::new("full", cores(4))));
        cluster.submit(&app, bound_to("n2", AskSpec::new("half", cores(2))));
        let ask = cluster.ask(&app, "rest", cores(2));
        let proposal = cluster.engine.snapshot().propose(&ask).unwrap();

        let look_and_commit = || {
            let view = cluster.engine.snapshot();
            let used: i64 = view.nodes().map(|node| node.used.get(Resources::CPU)).sum();
            assert!(used <= view.capacity().get(Resources::CPU));
            cluster.engine.commit(&proposal)
        };
        let (_, outcome) = meeting.of(|| cluster.engine.remove_node(&leaving), look_and_commit);
        assert_eq!(outcome, Ok(()));
        cluster.settle();
        assert_eq!(cluster.cores_in("root"), 4);
        assert_eq!(cluster.engine.snapshot().capacity(), &cores(4));
    }
}

/// Kubernetes 63262: the new node reaches the old one's version, so the snapshot is trusted.
#[test]
fn node_that_returns_under_its_name_is_another_node() {
    for (cores_then, in_the_end) in [(2, AskStatus::Pending), (8, on("n1"))] {
        let mut cluster = Cluster::new();
        let old = cluster.node("n1", cores(8));
        let snapshot = cluster.engine.snapshot();
        cluster.engine.remove_node(&old);
        let new = cluster.node("n1", cores(cores_then));

        let ask = cluster.ask(&cluster.app("app"), "task", cores(6));
        let proposal = snapshot.propose(&ask).unwrap();
        assert_eq!(cluster.engine.commit(&proposal), Err(Refusal::NodeStopping));
        assert_eq!((ask.status(), new.used()), (AskStatus::Pending, Resources::new()));
        assert!(!cluster.engine.remove_node(&old));
        cluster.settle();
        assert_eq!(ask.status(), in_the_end);
    }
}

/// Nomad 13017: planners choose the same node for ever, and the committer refuses it for ever.
#[test]
fn refused_planner_finds_the_other_node_on_its_next_try() {
    let cluster = Cluster::new();
    let nodes = ["n1", "n2"].map(|name| cluster.node(name, gpus(1)));
    let ask = cluster.ask(&cluster.app("app"), "task", gpus(1));
    let first = cluster.engine.snapshot().propose(&ask).unwrap();
    let (_, chosen) = first.placements().next().unwrap();
    let [chosen, other] = if nodes[0].name() == chosen { [0, 1] } else { [1, 0] };

    let mut cordon = NodeUpdate::default();
    cordon.schedulable = Some(false);
    cluster.engine.update_node(&nodes[chosen], cordon).unwrap();
    assert_eq!(cluster.engine.commit(&first), Err(Refusal::NoFit));

    let second = cluster.engine.snapshot().propose(&ask).unwrap();
    assert_eq!(cluster.engine.commit(&second), Ok(()));
    assert_eq!(ask.status(), on(nodes[other].name()));
}

/// The cause in Nomad 13017 was two fit functions. Shared GPUs are where two would differ first.
#[test]
fn fresh_proposal_is_never_refused() {
    for seed in 0..20 {
        let mut random = StdRng::seed_from_u64(seed);
        let cluster = Cluster::new();
        for number in 0..6 {
            let capacity =
                gpus(random.random_range(0..=4)).max(&cores(random.random_range(1..=16)));
            cluster.node(&format!("node-{number}"), capacity);
        }
        let (app, mut running, mut unfit) = (cluster.app("app"), Vec::new(), 0);
        for number in 0..200 {
            let gpu = [0, 250, 400, 700, 1000, 2000][random.random_range(0..6)];
            let request = cores(random.random_range(1..=3)).with(Resources::GPU, gpu);
            let ask = cluster.ask(&app, &format!("ask-{number}"), request);
            if let Some(proposal) = cluster.engine.snapshot().propose(&ask) {
                assert_eq!(cluster.engine.commit(&proposal), Ok(()), "seed {seed}, {proposal:?}");
                running.push(ask);
            } else {
                unfit += 1;
                cluster.engine.remove_ask(&ask);
                if !running.is_empty() {
                    let ended = running.swap_remove(random.random_range(0..running.len()));
                    cluster.engine.finish_ask(&ended);
                }
            }
        }
        assert!((1..200).contains(&unfit), "seed {seed} never reached the edge of what fits");
    }
}

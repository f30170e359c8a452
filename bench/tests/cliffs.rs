//! The work of waiting follows what changes. It is counted, and never timed.

use longshore_bench::cliffs::{self, Cost, Feature, Row};

const NODES: usize = 64;

fn per_event(count: u64, cost: &Cost) -> f64 {
    count as f64 / cost.events as f64
}

#[test]
fn few_waiters_are_tried_and_few_nodes_visited_for_each_event() {
    // Half as much again as each takes.
    let bounds: [(&[Feature], f64, f64); 7] = [
        (&[], 0.8, 7.0),
        (&[Feature::Users], 0.9, 7.0),
        (&[Feature::Queues], 1.5, 6.0),
        (&[Feature::Priorities], 2.2, 38.0),
        (&[Feature::Unique], 1.0, 5.0),
        (&[Feature::Selectors], 2.0, 10.0),
        (&[Feature::Estimates], 0.8, 18.0),
    ];
    for (features, tries_max, visits_max) in bounds {
        let cost = cliffs::cost(features, 4 * NODES, 1).unwrap();
        let (tries, visits) =
            (per_event(cost.waiters_tried, &cost), per_event(cost.nodes_visited, &cost));
        assert!(tries <= tries_max && visits <= visits_max, "{features:?}: {tries}, {visits}");
    }
}

#[test]
fn twice_the_users_do_not_wake_four_times_the_waiters() {
    let row = Row::of(vec![Feature::Users], NODES, 1).unwrap();
    assert!(row.growth(|cost| cost.waiters_tried as f64) <= cliffs::GROWTH_MAX, "{row:?}");
}

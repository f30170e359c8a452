//! The benchmark of topology, at a small size. Nothing here is timed.

use std::num::NonZeroUsize;

use longshore_bench::topology;

#[test]
fn gangs_span_fewer_racks_the_more_they_ask() {
    let figures = topology::run("0.1".parse().unwrap(), NonZeroUsize::MIN).unwrap();
    let racks = Vec::from_iter(figures.loads.iter().map(|load| load.spans[1]));
    assert!(racks[0] > 1.2 * racks[1] && racks[1] >= racks[2], "{racks:?}");
}

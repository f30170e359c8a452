use longshore_audit::Promise::OrderedStream;

use crate::log::*;

#[test]
fn a_stream_starts_at_zero_or_one() {
    log([app().with("seq", 0), app_removed().with("seq", 1)]).passes();
    log([app().with("seq", 2)]).breaks(OrderedStream, "the stream starts at seq 2");
}

#[test]
fn a_gap_is_reported_once() {
    log([app(), state("Accepted").with("seq", 3), app_removed().with("seq", 4)])
        .breaks(OrderedStream, "seq 3 follows seq 1");
}

#[test]
fn a_repeated_number_is_caught() {
    log([app(), app_removed().with("seq", 1)]).breaks(OrderedStream, "seq 1 follows seq 1");
}

#[test]
fn time_never_runs_back() {
    log([app().with("t", 2), app_removed().with("t", 1.5)])
        .breaks(OrderedStream, "time runs back from 2s to 1.5s");
}

#[test]
fn a_batch_is_not_interrupted() {
    let start = log([app().with("batch", 1), node(cpu(1))]);
    start.then([app_removed().with("batch", 3)]).passes();
    start
        .then([app_removed().with("batch", 1)])
        .breaks(OrderedStream, "batch 1 is interrupted or out of order");
}

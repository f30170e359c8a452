//! A proposal may be of any age. What it may take is decided when it is committed.

use std::time::Duration;

use longshore_engine::*;

use crate::{Bench, cores};

fn is_reserved(event: &EventKind) -> bool {
    matches!(event, EventKind::Reserved { .. })
}

fn estimated(bench: &Bench, name: &str, size: i64, seconds: u64) -> AskHandle {
    let mut ask = AskSpec::new(name, cores(size));
    ask.estimate = Some(Duration::from_secs(seconds));
    bench.engine.add_ask(&bench.app, ask).unwrap()
}

#[test]
fn a_refused_commit_keeps_the_asks_reservation() {
    let bench = &mut Bench::new(&[("n", cores(4))]);
    let (small, large) = (bench.ask("small", cores(2)), bench.ask("large", cores(4)));
    let proposal = bench.engine.snapshot().propose(&large).unwrap();
    assert!(bench.at(5).iter().any(is_reserved));
    assert_eq!(bench.engine.commit(&proposal), Err(Refusal::NoFit));
    let later = bench.ask("later", cores(1));
    assert!(matches!(bench.at(6)[..], [EventKind::AskAdded { .. }]));

    bench.engine.finish_ask(&small);
    assert_eq!(bench.engine.commit(&proposal), Ok(()));
    bench.at(7);
    assert_eq!(
        (large.status(), later.status()),
        (AskStatus::Running("n".into()), AskStatus::Pending)
    );
}

#[test]
fn an_estimate_counts_from_the_commit() {
    let bench = &mut Bench::new(&[("n", cores(4))]);
    estimated(bench, "running", 2, 100);
    bench.ask("large", cores(4));
    let short = estimated(bench, "short", 2, 50);
    let proposal = bench.engine.snapshot().propose(&short).unwrap();
    let foreign = bench.engine.node("n").unwrap();
    bench.engine.set_foreign(&foreign, "f", cores(1)).unwrap();
    bench.at(0);
    bench.engine.advance_to(Time::from_secs(60));
    bench.engine.remove_foreign(&foreign, "f");
    assert!(bench.at(60).iter().any(is_reserved));
    assert_eq!(bench.engine.commit(&proposal), Err(Refusal::NoFit), "it would end at 110 s");
}

#[test]
fn a_ticket_ends_with_its_reservation() {
    let bench = &mut Bench::new(&[("n", cores(4))]);
    let (running, first) = (bench.ask("running", cores(2)), bench.ask("first", cores(3)));
    assert!(bench.at(5).iter().any(is_reserved));
    bench.engine.finish_ask(&running);
    let proposal = bench.engine.snapshot().propose(&first).unwrap();

    let mut urgent = AskSpec::new("urgent", cores(4));
    (urgent.priority, urgent.created) = (1, Some(Time::ZERO));
    let mut blocker = AskSpec::new("blocker", cores(2));
    blocker.bound_to = Some("n".into());
    let [blocker, _] = [blocker, urgent].map(|it| bench.engine.add_ask(&bench.app, it).unwrap());
    assert!(bench.at(6).iter().any(is_reserved), "the higher priority takes the node over");
    bench.engine.finish_ask(&blocker);
    assert_eq!(bench.engine.commit(&proposal), Err(Refusal::NoFit));
}

#[test]
fn reserved_quota_is_only_for_its_holder() {
    let mut queue = QueueConfig::new("q");
    queue.max = Quota::new().with(Resources::CPU, 4000);
    let builder = Engine::builder(Config::with_queues(vec![queue]));
    let bench = &mut Bench::of(builder, &[("n", cores(16))]);
    let (running, large) = (bench.ask("running", cores(2)), bench.ask("large", cores(4)));
    bench.at(5);
    let small = bench.ask("small", cores(1));
    let snapshot = bench.engine.snapshot();
    let [small, large] = [small, large].map(|ask| snapshot.propose(&ask).unwrap());
    assert_eq!(bench.engine.commit(&small), Err(Refusal::OverLimit));
    bench.engine.finish_ask(&running);
    assert_eq!(bench.engine.commit(&large), Ok(()));
    bench.at(6);
}

#[test]
fn a_proposal_that_cannot_succeed_leaves_nothing_for_a_round() {
    let bench =
        &mut Bench::of(Engine::builder(Config::default()).backlog_max(16), &[("n", cores(1))]);
    bench.ask("first", cores(1));
    let proposal = bench.engine.snapshot().propose(&bench.ask("second", cores(1))).unwrap();
    bench.at(0);
    assert_eq!(bench.engine.commit(&proposal), Err(Refusal::NoFit));
    assert!(bench.engine.is_idle());

    let rejected = || bench.engine.add_ask(&bench.app, AskSpec::new("first", cores(1)));
    while rejected() != Err(Error::Backlogged) {}
    assert_eq!(bench.engine.commit(&proposal), Err(Refusal::Backlogged));
    assert!(bench.engine.is_idle());
}

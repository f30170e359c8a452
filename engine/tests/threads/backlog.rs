//! An event consumer that stops reading.

use std::sync::Barrier;
use std::thread;

use longshore_audit::Auditor;
use longshore_engine::*;

use crate::draw::amounts;

const BACKLOG_MAX: usize = 1000;
const SUBMITTERS: usize = 8;

fn engine() -> Engine {
    Engine::builder(Config::default()).threads(1).backlog_max(BACKLOG_MAX).build().unwrap()
}

fn ask(name: impl Into<Name>) -> AskSpec {
    AskSpec::new(name, amounts(1, 1))
}

/// Submits from several threads, until each is refused.
fn flood(engine: &Engine, app: &AppHandle) {
    thread::scope(|scope| {
        for thread in 0..SUBMITTERS {
            scope.spawn(move || {
                let submit = |number| engine.add_ask(app, ask(format!("{thread}-{number}"))).err();
                assert_eq!((0..=BACKLOG_MAX).find_map(submit), Some(Error::Backlogged));
            });
        }
    });
}

#[test]
fn the_backlog_passes_its_bound_by_at_most_the_calls_in_flight() {
    let engine = engine();
    let app = engine.add_app(AppSpec::new("app")).unwrap();
    flood(&engine, &app);
    flood(&engine, &app);
    let unread = engine.take_events().len();
    assert!((BACKLOG_MAX..BACKLOG_MAX + SUBMITTERS).contains(&unread), "{unread} events");
}

#[test]
fn a_stalled_consumer_stops_new_work_but_no_release_or_removal() {
    let engine = engine();
    let [kept, lost] =
        ["kept", "lost"].map(|name| engine.add_node(NodeSpec::new(name, amounts(4, 4))).unwrap());
    let [app, flooder] = ["app", "flooder"].map(|id| engine.add_app(AppSpec::new(id)).unwrap());
    let [finished, removed, stranded, waiting] = ["finished", "removed", "stranded", "waiting"]
        .map(|n| engine.add_ask(&app, ask(n)).unwrap());
    let on = |ask, node: &NodeHandle| engine.snapshot().propose_on(ask, node.name()).unwrap();
    for (ask, node) in [(&finished, &kept), (&removed, &kept), (&stranded, &lost)] {
        engine.commit(&on(ask, node)).unwrap();
    }
    let proposal = on(&waiting, &kept);

    let (mut auditor, meeting) = (Auditor::new(), Barrier::new(2));
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            engine.drain_events(|event| {
                if event.seq == 1 {
                    meeting.wait();
                    meeting.wait();
                }
                auditor.apply(&event);
            })
        });
        meeting.wait();
        // On a thread of its own, so that a failure still wakes the consumer.
        let meanwhile = scope.spawn(|| {
            flood(&engine, &flooder);
            assert_eq!(engine.add_app(AppSpec::new("late")).err(), Some(Error::Backlogged));
            assert_eq!(engine.commit(&proposal), Err(Refusal::Backlogged));
            let progress = engine.schedule();
            assert!(progress.backlogged && progress.placed == 0);

            assert!(engine.finish_ask(&finished) && engine.remove_ask(&removed));
            assert!(engine.remove_node(&lost) && engine.remove_app(&flooder));
            assert_eq!((stranded.status(), app.used()), (AskStatus::Gone, Resources::new()));
        });
        let outcome = meanwhile.join();
        meeting.wait();
        outcome
    });
    outcome.unwrap();

    // Nothing was dropped, and reading alone lets the waiting ask start.
    engine.drain_events(|event| auditor.apply(&event));
    assert_eq!(engine.schedule().placed, 1);
    engine.remove_app(&app);
    engine.drain_events(|event| auditor.apply(&event));
    assert!(auditor.is_clean() && auditor.is_empty(), "{:?}", auditor.violations());
}

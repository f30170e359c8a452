use longshore_engine::*;

use crate::{Bench, cores, gang};

#[test]
fn a_gang_refuses_a_task_group_that_it_does_not_have() {
    let bench = Bench::new(&[("n", cores(4))]);
    let app = bench.engine.add_app(gang("g", 2, cores(2))).unwrap();
    let mut member = AskSpec::new("x", cores(2));
    member.task_group = Some("wrokers".into());
    let error = bench.engine.add_ask(&app, member.clone()).unwrap_err();
    assert_eq!(error.to_string(), r#"task group "wrokers" is not in the app's gang"#);
    member.bound_to = Some("n".into());
    assert!(bench.engine.add_ask(&app, member).is_ok(), "what already runs is a fact");
}

#[test]
fn vcore_is_cpu() {
    let mut queue = QueueConfig::new("q");
    queue.max = Quota::new().with("vcore", 2000);
    let builder = Engine::builder(Config::with_queues(vec![queue]));
    let bench = &mut Bench::of(builder, &[("n", Resources::new().with("vcore", 8000))]);
    for name in ["x", "y", "z"] {
        bench.ask(name, cores(1));
    }
    assert_eq!(bench.starts().len(), 2);
}

#[test]
fn another_engines_handles_change_nothing() {
    let [mut ours, mut theirs] = [(); 2].map(|()| Bench::new(&[("n", cores(4))]));
    let (ask, node) = (theirs.ask("x", cores(1)), theirs.engine.node("n").unwrap());
    let (proposal, app) = (theirs.engine.snapshot().propose(&ask).unwrap(), theirs.app.clone());
    ours.at(0);
    theirs.events();

    let engine = &ours.engine;
    let refused = Err(Error::OtherEngine);
    assert_eq!(engine.add_ask(&app, AskSpec::new("y", cores(1))).map(drop), refused);
    assert_eq!(engine.resize_ask(&ask, cores(2)), refused);
    assert_eq!(engine.constrain_ask(&ask, None), refused);
    assert_eq!(engine.bind_ask(&ask, &engine.node("n").unwrap()), refused);
    assert_eq!(engine.update_node(&node, NodeUpdate::default()), refused);
    assert_eq!(engine.set_foreign(&node, "f", cores(1)), refused);
    assert_eq!(engine.commit(&proposal), Err(Refusal::OtherEngine));
    assert!(!engine.finish_ask(&ask) && !engine.remove_ask(&ask) && !engine.confirm_release(&ask));
    assert!(!engine.remove_app(&app) && !engine.remove_node(&node));
    assert_eq!(
        engine.reconcile_node(&node, &NodeReport::new(Time::NEVER, vec![])),
        Drift::default()
    );
    let snapshot = engine.snapshot();
    assert!(snapshot.propose(&ask).is_none() && snapshot.explain_app(&app).is_none());
    assert_eq!((ours.events(), theirs.events()), (vec![], vec![]));
}

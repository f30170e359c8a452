//! Asks that are submitted together behave as they would one by one.

use longshore_engine::*;

use crate::{Bench, cores};

fn specs(count: usize) -> Vec<AskSpec> {
    (0..count).map(|number| AskSpec::new(number.to_string(), cores(1))).collect()
}

#[test]
fn each_ask_of_a_call_gets_its_own_answer() {
    let bench = &mut Bench::new(&[("n", cores(200))]);
    let mut asks = specs(130);
    asks[1].request = Resources::new();
    asks[3].name = "2".into();
    asks[63].bound_to = Some("n".into());
    asks[64].bound_to = Some("nowhere".into());
    asks[129].name = "0".into();
    let answers = bench.engine.add_asks(&bench.app, &asks);
    let refused = answers
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((at, it.as_ref().err()?.to_string())));
    let expected = [
        (1, "request must ask for something"),
        (3, r#"the name "2" is in use"#),
        (64, r#"there is no node "nowhere""#),
        (129, r#"the name "0" is in use"#),
    ];
    assert_eq!(Vec::from_iter(refused), expected.map(|(at, text)| (at, text.to_owned())));
    for (ask, spec) in
        answers.iter().zip(&asks).filter_map(|(it, spec)| Some((it.as_ref().ok()?, spec)))
    {
        assert_eq!(bench.engine.ask("a", &spec.name).as_ref(), Ok(ask));
    }
    assert_eq!(bench.starts().len(), 125);
}

#[test]
fn asks_keep_their_order_when_some_of_them_change() {
    let bench = &mut Bench::of(Engine::builder(Config::default()).held(), &[("n", cores(7))]);
    let asks = Vec::from_iter(bench.engine.add_asks(&bench.app, &specs(8)).into_iter().flatten());
    bench.engine.remove_ask(&asks[0]);
    bench.at(0);
    bench.engine.remove_ask(&asks[3]);
    bench.engine.resize_ask(&asks[2], cores(2)).unwrap();
    let mut urgent = specs(10).split_off(8);
    urgent.iter_mut().for_each(|ask| ask.priority = 1);
    bench.engine.add_asks(&bench.app, &urgent);
    bench.engine.set_held(false);
    assert_eq!(
        Vec::from_iter(bench.starts().into_iter().map(|it| it.0)),
        ["8", "9", "1", "2", "4", "5"]
    );
}

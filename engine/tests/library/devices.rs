use longshore_engine::*;

use crate::{Bench, gang};

fn gpus(thousandths: i64) -> Resources {
    Resources::new().with(Resources::GPU, thousandths)
}

fn recover(bench: &Bench, name: &str, amount: i64, devices: &[u16]) -> Result<AskHandle, Error> {
    let mut ask = AskSpec::new(name, gpus(amount));
    (ask.bound_to, ask.devices) = (Some("n".into()), devices.to_vec());
    bench.engine.add_ask(&bench.app, ask)
}

#[test]
fn recovered_fractions_keep_the_gpus_that_they_name() {
    let bench = &mut Bench::new(&[("n", gpus(3000))]);
    recover(bench, "on-0", 400, &[0]).unwrap();
    recover(bench, "on-2", 500, &[2]).unwrap();
    for (name, amount) in [("two", 2000), ("one", 1000), ("wide", 600), ("narrow", 500)] {
        bench.ask(name, gpus(amount));
    }
    let expected = [("one".into(), vec![1]), ("wide".into(), vec![0]), ("narrow".into(), vec![2])];
    assert_eq!(bench.starts(), expected);
}

#[test]
fn a_fraction_that_names_no_gpu_counts_as_a_whole_one() {
    let bench = &mut Bench::new(&[("n", gpus(2000))]);
    let [first, second, _] = ["x", "y", "z"].map(|name| recover(bench, name, 100, &[]).unwrap());
    bench.ask("small", gpus(100));
    assert_eq!(bench.starts(), []);
    bench.engine.finish_ask(&first);
    assert_eq!(bench.starts(), [], "the other two may be on one GPU each");
    bench.engine.finish_ask(&second);
    assert_eq!(bench.starts().len(), 1);
}

#[test]
fn foreign_and_bound_tasks_name_their_gpus_too() {
    let bench = &mut Bench::new(&[("n", gpus(4000))]);
    let (node, mut foreign) = (bench.engine.node("n").unwrap(), ForeignSpec::from(gpus(1000)));
    foreign.devices = vec![0];
    bench.engine.set_foreign(&node, "f", foreign).unwrap();
    bench.engine.bind_ask_to_devices(&bench.ask("bound", gpus(1000)), &node, &[2]).unwrap();
    bench.ask("rest", gpus(2000));
    assert_eq!(bench.starts(), [("rest".into(), vec![1, 3])]);
}

#[test]
fn a_member_gets_its_placeholders_gpus() {
    let bench = &mut Bench::new(&[("n", gpus(4000))]);
    let app = bench.engine.add_app(gang("g", 2, gpus(2000))).unwrap();
    assert_eq!(Vec::from_iter(bench.starts().into_iter().map(|it| it.1)), [[0, 1], [2, 3]]);
    for (name, amount) in [("full", 2000), ("half", 500)] {
        let mut member = AskSpec::new(name, gpus(amount));
        member.task_group = Some("workers".into());
        bench.engine.add_ask(&app, member).unwrap();
    }
    bench.ask("other", gpus(1000));
    let expected =
        [("full".into(), vec![0, 1]), ("half".into(), vec![2]), ("other".into(), vec![3])];
    assert_eq!(bench.starts(), expected);
}

#[test]
fn devices_that_do_not_match_the_request_are_refused() {
    let bench = &Bench::new(&[("n", gpus(4000))]);
    for (amount, devices, needed) in [(500, &[0, 1][..], 1), (2000, &[0], 2), (2000, &[1, 1], 2)] {
        let error = recover(bench, "x", amount, devices).unwrap_err().to_string();
        assert_eq!(error, format!("devices must name {needed} different GPUs, as requested"));
    }
    let mut waiting = AskSpec::new("x", gpus(1000));
    waiting.devices = vec![0];
    let error = bench.engine.add_ask(&bench.app, waiting).unwrap_err();
    assert_eq!(error.to_string(), "devices need the node that the ask runs on");
}

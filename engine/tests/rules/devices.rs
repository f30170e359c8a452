//! Devices that asks claim.

use std::sync::Arc;

use longshore_engine::*;

use crate::yard::*;

/// Each device is its kind, which is also a set, and its bus.
fn yard(nodes: &[(&str, &[(&str, &str)])]) -> Yard {
    let yard = Yard::of(&[]);
    for (name, devices) in nodes {
        let mut node = node(name);
        node.capacity.set("devices", devices.len() as i64);
        for (number, (kind, bus)) in (0..).zip(*devices) {
            let mut device = Device::new(number, vec!["any".into(), (*kind).into()]);
            device.attributes.insert("bus".into(), (*bus).into());
            node.devices.push(device);
        }
        yard.engine.add_node(node).unwrap();
    }
    yard
}

fn of(set: &str, count: u16) -> DeviceChoice {
    DeviceChoice::new(set, Some(count), "devices")
}

fn claiming(name: &str, requests: Vec<Vec<DeviceChoice>>) -> AskSpec {
    let least = |choices: &Vec<DeviceChoice>| {
        choices.iter().map(|it| i64::from(it.count.unwrap_or(1))).min()
    };
    let mut ask = pod(name, None);
    ask.request.set("devices", requests.iter().filter_map(least).sum());
    let request = |(at, choices)| DeviceRequest::new(format!("r{at}"), choices);
    ask.constraints =
        rules(|it| it.devices = requests.into_iter().enumerate().map(request).collect());
    ask
}

fn numbers(yard: &Yard, ask: AskSpec) -> Vec<u16> {
    let ask = yard.add(ask);
    yard.engine.schedule();
    ask.devices().iter().map(|pick| pick.number).collect()
}

#[test]
fn an_earlier_request_leaves_what_a_later_one_needs() {
    let yard = yard(&[("a1", &[("big", "0"), ("small", "0"), ("small", "0")])]);
    assert_eq!(numbers(&yard, claiming("x", vec![vec![of("any", 1)], vec![of("big", 1)]])), [1, 0]);
    assert_eq!(
        yard.place(claiming("y", vec![vec![of("big", 1)]])),
        "1 node is without devices for r0"
    );
    assert_eq!(numbers(&yard, claiming("z", vec![vec![of("big", 1), of("small", 1)]])), [2]);
}

#[test]
fn devices_that_must_be_alike_are_and_all_means_none_is_taken() {
    let yard = yard(&[("a1", &[("gpu", "0"), ("gpu", "1"), ("gpu", "1"), ("gpu", "2")])]);
    let mut pair = of("gpu", 2);
    pair.alike.push((0, "bus".into()));
    assert_eq!(numbers(&yard, claiming("x", vec![vec![pair.clone()]])), [1, 2]);
    assert!(numbers(&yard, claiming("y", vec![vec![pair]])).is_empty());
    let mut all = claiming("all", vec![vec![DeviceChoice::new("gpu", None, "devices")]]);
    assert!(numbers(&yard, all.clone()).is_empty());
    Arc::make_mut(all.constraints.as_mut().unwrap()).devices[0].only_watches = true;
    (all.name, all.request) = ("monitor".into(), cores(1));
    assert_eq!(numbers(&yard, all), [0, 1, 2, 3]);
    assert_eq!(numbers(&yard, claiming("z", vec![vec![of("gpu", 2)]])), [0, 3]);
}

#[test]
fn the_victim_is_the_one_that_holds_the_device_and_nobody_else_gets_it() {
    let yard = yard(&[("a1", &[("small", "0"), ("big", "0"), ("small", "0")])]);
    let old = yard.add(claiming("old", vec![vec![of("big", 1)]]));
    assert_eq!(numbers(&yard, claiming("young", vec![vec![of("any", 1)]])), [0]);
    let mut urgent = claiming("urgent", vec![vec![of("big", 1)]]);
    urgent.priority = 9;
    let urgent = yard.add(urgent);
    let victims = yard.after(5).into_iter().filter_map(|event| match event {
        EventKind::Preempting { ask, .. } => Some(ask),
        _ => None,
    });
    assert_eq!(Vec::from_iter(victims), ["old"]);
    assert_eq!(
        yard.place(claiming("late", vec![vec![of("any", 1)]])),
        "1 node is reserved for others"
    );
    yard.engine.confirm_release(&old);
    assert_eq!((yard.fate(&urgent), urgent.devices()[0].number), ("a1".into(), 1));
}

#[test]
fn a_gang_gets_devices_for_all_its_members_or_for_none() {
    for (size, starts) in [(2, true), (3, false)] {
        let both = [("big", "0"), ("small", "0")];
        let yard = yard(&[("a1", &both), ("b1", &both)]);
        let like = claiming("w", vec![vec![of("big", 1)]]);
        let mut app = AppSpec::new("train").in_queue("root.q");
        app.gang = Some(GangSpec::new(vec![TaskGroup::new("w", size, like.request.clone())]));
        let app = yard.engine.add_app(app).unwrap();
        let members = Vec::from_iter((0..size).map(|index| {
            let mut member = like.clone();
            (member.name, member.task_group) = (index.to_string().into(), Some("w".into()));
            yard.engine.add_ask(&app, member).unwrap()
        }));
        yard.engine.schedule();
        assert!(members.iter().all(|member| member.devices().len() == usize::from(starts)));
    }
}

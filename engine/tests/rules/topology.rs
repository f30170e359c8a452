//! Gangs on racks. A node's name is its rack's letter and a number, and a member fills a node.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use longshore_engine::*;

use crate::yard::*;

fn racks(sizes: &[usize]) -> Yard {
    let names =
        ('a'..).zip(sizes).flat_map(|(rack, size)| (0..*size).map(move |at| format!("{rack}{at}")));
    Yard::of(&Vec::from_iter(Vec::from_iter(names).iter().map(String::as_str)))
}

fn zones() -> Topology {
    Topology::new(["zone"])
}

fn gang_of(id: &str, members: u32, topology: Topology) -> AppSpec {
    let mut gang = GangSpec::new(vec![TaskGroup::new("workers", members, cores(CORES))]);
    (gang.topology, gang.timeout) = (Some(Arc::new(topology)), None);
    let mut app = AppSpec::new(id).in_queue("root.q");
    app.gang = Some(gang);
    app
}

fn member(name: &str, rank: u32, priority: i32) -> AskSpec {
    let mut ask = AskSpec::new(name, cores(CORES));
    (ask.task_group, ask.rank, ask.priority) = (Some("workers".into()), Some(rank), priority);
    ask
}

impl Yard {
    /// The members come last rank first.
    fn gang(&self, members: u32, topology: Topology, priority: i32) -> Vec<AskHandle> {
        let app = self.engine.add_app(gang_of(&format!("g{members}"), members, topology)).unwrap();
        let add =
            |rank| self.engine.add_ask(&app, member(&format!("m{rank}"), rank, priority)).unwrap();
        let mut asks = Vec::from_iter((0..members).rev().map(add));
        asks.reverse();
        asks
    }

    /// Each one's rack, or `-`.
    fn racks_of(&self, asks: &[AskHandle]) -> String {
        self.engine.schedule();
        let rack = |ask: &AskHandle| match ask.status() {
            AskStatus::Running(node) => node[..1].to_owned(),
            _ => "-".into(),
        };
        asks.iter().map(rack).collect()
    }

    fn fill(&self, node: &str, size: i64, seconds: Option<u64>) -> AskHandle {
        let mut ask = AskSpec::new(format!("on-{node}-{size}"), cores(size));
        ask.estimate = seconds.map(Duration::from_secs);
        self.run_on(node, ask)
    }
}

#[test]
fn a_required_gang_takes_the_tightest_rack_that_holds_it() {
    let yard = racks(&[2, 6, 4]);
    assert_eq!(yard.racks_of(&yard.gang(4, zones().requiring("zone"), 0)), "cccc");
}

#[test]
fn a_gang_that_no_rack_holds_waits_and_is_told_the_best() {
    let yard = racks(&[2, 6, 4]);
    let members = yard.gang(7, zones().requiring("zone"), 0);
    assert_eq!(
        yard.fate(&members[0]),
        "its gang needs 7 of workers (cpu=4 each) in one zone; the best is b, where 6 fit; \
         then 6 nodes are short of cpu"
    );
    yard.engine.add_node(node("b6")).unwrap();
    assert_eq!(yard.racks_of(&members), "bbbbbbb");
}

#[test]
fn a_gang_that_waits_for_a_rack_holds_up_no_equal_gang_without_one() {
    let yard = racks(&[2, 2]);
    let confined = yard.gang(3, zones().requiring("zone"), 0);
    let app = yard.engine.add_app(gang_of("free", 3, zones())).unwrap();
    let free = yard.engine.add_ask(&app, member("m", 0, 0)).unwrap();
    assert_eq!(yard.racks_of(&confined), "---");
    assert_ne!(yard.racks_of(&[free]), "-");
}

#[test]
fn a_preferred_gang_takes_the_fewest_racks_with_its_ranks_together() {
    let yard = racks(&[2, 6, 4]);
    assert_eq!(yard.racks_of(&yard.gang(7, zones().preferring("zone"), 0)), "abbbbbb");
}

#[test]
fn each_slice_lies_in_one_rack() {
    let yard = racks(&[3, 5, 3]);
    let too_many = yard.gang(10, zones().in_slices("zone", 2), 0);
    assert_eq!(
        yard.fate(&too_many[0]),
        "its gang needs 10 of workers (cpu=4 each), with each 2 in one zone, and 8 fit"
    );
    assert_eq!(yard.racks_of(&yard.gang(8, zones().in_slices("zone", 2), 0)), "aabbbbcc");
}

#[test]
fn a_domain_is_its_whole_path() {
    let yard = Yard::of(&[]);
    for name in ["a0", "b0"] {
        let mut node = node(name);
        node.labels.insert("rack".into(), "1".into());
        yard.engine.add_node(node).unwrap();
    }
    let members = yard.gang(2, Topology::new(["zone", "rack"]).requiring("rack"), 0);
    assert!(yard.fate(&members[0]).contains("the best is a/1, where 1 fit"));
}

#[test]
fn nodes_without_the_label_meet_no_requirement_and_serve_a_preference_last() {
    let (yard, racks) = (racks(&[3]), || Topology::new(["rack"]));
    let required = yard.gang(2, racks().requiring("rack"), 0);
    assert!(yard.fate(&required[0]).ends_with("in one rack, and no node is in a rack"));
    assert_eq!(yard.racks_of(&yard.gang(3, racks().preferring("rack"), 0)), "aaa");
}

#[test]
fn an_unknown_level_or_an_uneven_slice_refuses_the_gang() {
    let refusal =
        |topology| racks(&[]).engine.add_app(gang_of("g", 6, topology)).unwrap_err().to_string();
    assert_eq!(
        refusal(zones().requiring("rack")),
        r#"the level "rack" of the gang is not one of the levels ["zone"]"#
    );
    assert_eq!(
        refusal(zones().in_slices("zone", 4)),
        "the slice size 4 of the gang does not divide its 6 members"
    );
}

#[test]
fn a_leader_of_another_size_needs_room_in_the_rack_of_its_workers() {
    let yard = racks(&[2, 3]);
    let mut app = gang_of("g", 2, zones().requiring("zone"));
    app.gang.as_mut().unwrap().groups.push(TaskGroup::new("leader", 1, cores(1)));
    let app = yard.engine.add_app(app).unwrap();
    let mut leader = AskSpec::new("leader", cores(1));
    leader.task_group = Some("leader".into());
    let asks = [leader, member("m0", 0, 0), member("m1", 1, 0)];
    assert_eq!(yard.racks_of(&asks.map(|ask| yard.engine.add_ask(&app, ask).unwrap())), "bbb");
}

#[test]
fn members_that_keep_each_other_off_a_node_are_counted_one_to_a_node() {
    let yard = racks(&[1, 3]);
    let mut app = gang_of("g", 3, zones().requiring("zone"));
    let group = &mut app.gang.as_mut().unwrap().groups[0];
    (group.min_resource, group.constraints) = (cores(1), token(Sharing::AloneOnNode));
    yard.engine.add_app(app).unwrap();
    let nodes = yard.after(0).into_iter().filter_map(|event| match event {
        EventKind::Allocated { node, .. } => Some(node.to_string()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(nodes), ["b0", "b1", "b2"]);
}

#[test]
fn the_rack_that_frees_soonest_is_held_and_lent_to_short_work_only() {
    let yard = racks(&[3, 3]);
    let old = [("a0", 500), ("a1", 500), ("a2", 500), ("b0", 50), ("b1", 100)]
        .map(|(node, seconds)| yard.fill(node, CORES, Some(seconds)));
    let members = yard.gang(3, zones().requiring("zone"), 0);
    yard.after(10);
    let job = |name, seconds| {
        let mut ask = AskSpec::new(name, cores(CORES));
        ask.estimate = Some(Duration::from_secs(seconds));
        yard.add(ask)
    };
    let (long, short) = (job("long", 200), job("short", 30));
    assert_eq!(yard.racks_of(&[long.clone(), short.clone()]), "-b");
    assert_eq!(
        yard.engine.snapshot().explain(&members[0]).unwrap().start,
        Some(Time::from_secs(100))
    );

    for (seconds, ending) in [(30, &short), (10, &old[3]), (50, &old[4])] {
        assert_eq!(yard.racks_of(&members), "---");
        yard.after(seconds);
        yard.engine.finish_ask(ending);
    }
    assert_eq!(yard.racks_of(&members), "bbb");
    assert_eq!(long.status(), AskStatus::Pending);
}

#[test]
fn victims_come_from_the_one_rack_that_needs_the_fewest() {
    let yard = racks(&[3, 3, 2]);
    for (node, size) in [("a0", 1), ("a0", 2), ("a1", 4), ("b0", 4), ("b1", 4), ("c0", 4)] {
        yard.fill(node, size, None);
    }
    let members = yard.gang(3, zones().requiring("zone"), 9);
    yard.after(0);
    let mut victims = BTreeSet::new();
    for event in yard.after(5) {
        if let EventKind::Preempting { app, ask, node, .. } = event {
            yard.engine.confirm_release(&yard.engine.ask(&app, &ask).unwrap());
            victims.insert(node.to_string());
        }
    }
    assert_eq!(Vec::from_iter(victims), ["b0", "b1"]);
    assert_eq!(yard.racks_of(&members), "bbb");
}

#[test]
fn a_lost_member_is_replaced_only_inside_its_domain() {
    for (topology, count) in [(zones().requiring("zone"), 2), (zones().in_slices("zone", 2), 4)] {
        let yard = racks(&[2, 2, 1]);
        let members = yard.gang(count, topology, 0);
        assert_eq!(yard.racks_of(&members[..2]), "aa");
        yard.engine.remove_node(&yard.engine.node("a1").unwrap());
        let again = yard.engine.add_ask(&members[0].app(), member("again", 1, 0)).unwrap();
        assert!(yard.fate(&again).contains("in one zone; the best is a, where 0 fit"));
        yard.engine.add_node(node("a2")).unwrap();
        assert_eq!(yard.fate(&again), "a2");
    }
}

#[test]
fn small_work_fills_broken_racks_first() {
    let yard = racks(&[2, 3, 2]);
    yard.engine.set_topology(&["zone".into(), "host".into()]).unwrap();
    yard.fill("b1", 1, None);
    let small = Vec::from_iter((0..6).map(|at| yard.add(AskSpec::new(format!("s{at}"), cores(2)))));
    assert_eq!(yard.racks_of(&small), "bbbbba");
}

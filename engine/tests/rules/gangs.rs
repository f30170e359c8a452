use std::sync::Arc;

use longshore_engine::*;

use crate::yard::*;

/// Placeholders of one core, whose team is the group's name.
fn group(name: &str, members: u32, constraints: Option<Arc<Constraints>>) -> TaskGroup {
    let mut group = TaskGroup::new(name, members, cores(1));
    (group.identity, group.constraints) = (Some(team(name)), constraints);
    group
}

fn add_gang(yard: &Yard, groups: Vec<TaskGroup>) -> AppHandle {
    let mut app = AppSpec::new("gang").in_queue("root.q");
    app.gang = Some(GangSpec::new(groups));
    yard.engine.add_app(app).unwrap()
}

fn add_member(yard: &Yard, gang: &AppHandle, mut member: AskSpec) -> AskHandle {
    member.task_group = member.name.split('-').next().map(Name::from);
    yard.engine.add_ask(gang, member).unwrap()
}

/// The nodes of the placeholders that are placed next, sorted.
fn seats(yard: &Yard) -> Vec<Name> {
    let placed = yard.after(0).into_iter().filter_map(|event| match event {
        EventKind::Allocated { node, placeholder: true, .. } => Some(node),
        _ => None,
    });
    let mut nodes: Vec<_> = placed.collect();
    nodes.sort();
    nodes
}

#[test]
fn members_count_against_each_other() {
    let yard = Yard::of(&["a1", "a2"]);
    let gang = add_gang(&yard, vec![group("web", 3, away_from("web", "host"))]);
    assert!(seats(&yard).is_empty());
    let why = yard.engine.snapshot().explain_gang(&gang).unwrap().to_string();
    assert!(
        why.ends_with("2 fit; then 2 nodes are ruled out by its anti-affinity over host"),
        "{why}"
    );
    yard.engine.add_node(node("a3")).unwrap();
    assert_eq!(seats(&yard), ["a1", "a2", "a3"]);
}

#[test]
fn a_timeout_does_not_run_while_rules_refuse_every_member() {
    let yard = Yard::of(&["a1"]);
    let db = yard.run_on("a1", pod("db", away_from("web", "host")));
    add_gang(&yard, vec![group("web", 2, None)]);
    (0..3).for_each(|_| drop(yard.after(3600)));
    yard.engine.finish_ask(&db);
    assert_eq!(seats(&yard), ["a1", "a1"]);
}

#[test]
fn a_gang_that_must_share_a_zone_finds_the_one_that_holds_it() {
    let yard = Yard::of(&["a1", "b1", "c1", "c2"]);
    add_gang(&yard, vec![group("web", 5, near("web", "zone"))]);
    assert_eq!(seats(&yard), ["c1", "c1", "c1", "c2", "c2"]);
}

#[test]
fn a_group_is_seated_after_the_one_that_it_must_be_near() {
    let yard = Yard::of(&["a1", "b1"]);
    let (web, cache) =
        (group("web", 1, near("cache", "host")), group("cache", 1, near("db", "host")));
    add_gang(&yard, vec![web, cache, group("db", 1, None)]);
    assert_eq!(seats(&yard), ["a1", "a1", "a1"]);
}

#[test]
fn a_member_is_not_kept_out_by_the_placeholder_that_it_replaces() {
    let yard = Yard::of(&["a1", "a2"]);
    let gang = add_gang(&yard, vec![group("web", 2, away_from("web", "host"))]);
    let members = ["web-1", "web-2"]
        .map(|name| add_member(&yard, &gang, pod(name, away_from("web", "host"))));
    assert_eq!(members.each_ref().map(|member| yard.fate(member)), ["a1", "a2"]);
}

#[test]
fn members_with_a_port_wait_together_and_say_why() {
    let yard = Yard::of(&["a1"]);
    let gang = add_gang(&yard, vec![group("web", 2, None)]);
    let members = ["web-1", "web-2"]
        .map(|name| add_member(&yard, &gang, pod(name, token(Sharing::AloneOnNode))));
    let fates = members.each_ref().map(|member| yard.fate(member));
    let why =
        "its gang needs 2 of web (cpu=1 each) and 1 fit; then 1 node is already using port 80";
    assert_eq!(fates, [why, why]);
    yard.engine.add_node(node("a2")).unwrap();
    assert_eq!(members.each_ref().map(|member| yard.fate(member)), ["a1", "a2"]);
}

#[test]
fn a_gang_gathers_only_the_seats_that_its_rules_allow() {
    let yard = Yard::of(&["a1", "a2"]);
    yard.engine.expect_nodes(Time::from_secs(600));
    let gang = add_gang(&yard, vec![group("web", 3, away_from("web", "host"))]);
    yard.after(0);
    yard.after(3);
    let gathered = || Vec::from_iter(yard.engine.gathered(&gang).into_iter().map(|(_, node)| node));
    assert_eq!(gathered(), ["a1", "a2"]);
    let why = "2 nodes are reserved for others";
    assert_eq!(yard.place(pod("db-1", away_from("web", "host"))), why);
    yard.run_on("a1", pod("db-2", away_from("web", "host")));
    assert_eq!(gathered(), ["a2"]);
}

#[test]
fn a_leader_is_moved_to_the_zone_that_holds_its_workers() {
    let yard = Yard::of(&["a1", "b1", "b2", "c1"]);
    add_gang(&yard, vec![group("leader", 1, None), group("worker", 5, near("leader", "zone"))]);
    assert_eq!(Vec::from_iter(seats(&yard).iter().map(|node| &node[..1])), ["b"; 6]);
}

#[test]
fn a_group_of_no_members_is_left_out() {
    let yard = Yard::of(&["a1"]);
    add_gang(&yard, vec![group("gpu", 0, None), group("web", 5, None)]);
    assert!(seats(&yard).is_empty());
    yard.engine.add_node(node("a2")).unwrap();
    assert_eq!(seats(&yard).len(), 5);
}

#[test]
fn members_that_replace_terminating_ones_wait_as_a_gang() {
    let yard = Yard::of(&["a1"]);
    let gang = add_gang(&yard, vec![group("web", 3, None)]);
    let add = |name| add_member(&yard, &gang, pod(name, None));
    let old = ["web-1", "web-2", "web-3"].map(add);
    assert_eq!(yard.fate(&old[2]), "a1");
    let mut stopping = (*team("web")).clone();
    stopping.terminating = true;
    old.iter().for_each(|ask| yard.engine.relabel_ask(ask, Arc::new(stopping.clone())).unwrap());
    let new = ["web-4", "web-5", "web-6"].map(add);
    assert!(yard.engine.remove_ask(&old[0]));
    assert!(new.iter().all(|ask| yard.fate(ask).starts_with("its gang needs 3")));
    assert!(yard.engine.remove_ask(&old[1]));
    assert_eq!(new.each_ref().map(|ask| yard.fate(ask)), ["a1"; 3]);
}

//! Tokens, affinity, anti-affinity and spread, for single asks.

use std::collections::BTreeSet;
use std::sync::Arc;

use longshore_engine::*;

use crate::yard::*;

#[test]
fn a_port_goes_to_one_ask_on_each_node_and_then_to_the_next() {
    let yard = Yard::of(&["a1", "b1"]);
    let asks = ["web-1", "web-2", "web-3"].map(|it| yard.add(pod(it, token(Sharing::AloneOnNode))));
    let fates = asks.each_ref().map(|ask| yard.fate(ask));
    assert_eq!(fates, ["a1", "b1", "2 nodes are already using port 80"]);
    yard.engine.finish_ask(&asks[1]);
    assert_eq!(yard.fate(&asks[2]), "b1");
}

#[test]
fn a_shared_token_excludes_only_those_who_want_it_alone() {
    let yard = Yard::of(&["a1"]);
    assert_eq!(yard.place(pod("web-1", token(Sharing::Shared))), "a1");
    assert_eq!(yard.place(pod("web-2", token(Sharing::Shared))), "a1");
    let alone = pod("web-3", token(Sharing::AloneOnNode));
    assert_eq!(yard.place(alone), "1 node is already using port 80");
}

#[test]
fn a_foreign_task_keeps_a_cluster_wide_token_until_its_node_goes() {
    let yard = Yard::of(&["a1", "b1"]);
    let (node, mut task) = (yard.engine.node("a1").unwrap(), ForeignSpec::from(cores(1)));
    task.constraints = token(Sharing::AloneInCluster);
    yard.engine.set_foreign(&node, "other", task).unwrap();
    let ask = yard.add(pod("web", token(Sharing::AloneInCluster)));
    assert_eq!(yard.fate(&ask), "2 nodes are ruled out while another task uses port 80");
    yard.engine.remove_node(&node);
    assert_eq!(yard.fate(&ask), "b1");
}

#[test]
fn an_ask_with_affinity_starts_right_after_the_task_that_it_needs() {
    let yard = Yard::of(&["a1", "b1"]);
    let web = yard.add(pod("web", near("db", "host")));
    assert_eq!(yard.fate(&web), "2 nodes are ruled out by its affinity over host");
    let db = yard.add(pod("db", None));
    (0..8).for_each(|number| drop(yard.add(pod(&format!("batch-{number}"), None))));
    assert_eq!([yard.fate(&db), yard.fate(&web)], ["a1", "a1"]);
}

#[test]
fn the_first_of_its_kind_needs_only_the_label_and_the_rest_follow_it() {
    let yard = Yard::of(&[]);
    yard.engine.add_node(NodeSpec::new("bare", cores(CORES))).unwrap();
    ["a1", "b1"].iter().for_each(|name| drop(yard.engine.add_node(node(name))));
    assert_eq!(yard.place(pod("web-1", near("web", "zone"))), "a1");
    assert_eq!(yard.place(pod("web-2", near("web", "zone"))), "a1");
}

#[test]
fn one_task_must_meet_every_term_of_an_affinity() {
    let yard = Yard::of(&["a1"]);
    yard.run_on("a1", pod("db", None));
    yard.run_on("a1", pod("cache", None));
    let both = rules(|it| it.affinity = vec![term("db", "zone"), term("cache", "zone")]);
    assert_eq!(yard.place(pod("web", both)), "1 node is ruled out by its affinity over zone");
}

#[test]
fn anti_affinity_ends_when_the_other_task_is_relabelled() {
    let yard = Yard::of(&["a1", "a2"]);
    let db = yard.run_on("a1", pod("db", None));
    let web = yard.add(pod("web", away_from("db", "zone")));
    assert_eq!(yard.fate(&web), "2 nodes are ruled out by its anti-affinity over zone");
    yard.engine.relabel_ask(&db, team("cache")).unwrap();
    assert_eq!(yard.fate(&web), "a2");
}

#[test]
fn a_repelled_ask_does_not_hold_up_others_of_its_shape() {
    let yard = Yard::of(&["a1"]);
    let filler = yard.run_on("a1", sized(3, pod("batch", None)));
    let (web, cache) =
        (yard.add(sized(2, pod("web", None))), yard.add(sized(2, pod("cache", None))));
    assert_eq!(yard.fate(&cache), "1 node is short of cpu");
    yard.run_on("a1", pod("db", away_from("web", "zone")));
    yard.engine.finish_ask(&filler);
    assert_eq!(yard.fate(&cache), "a1");
    assert_eq!(yard.fate(&web), "1 node is ruled out by another's anti-affinity over zone");
}

#[test]
fn a_repelled_ask_starts_once_it_or_its_node_is_relabelled() {
    let yard = Yard::of(&["a1", "a2"]);
    yard.run_on("a1", pod("db", away_from("web", "zone")));
    let asks = ["web-1", "web-2"].map(|name| yard.add(pod(name, None)));
    yard.engine.schedule();
    yard.engine.relabel_ask(&asks[1], team("cache")).unwrap();
    assert_eq!(yard.fate(&asks[1]), "a2");
    assert_eq!(asks[0].status(), AskStatus::Pending);
    let mut update = NodeUpdate::default();
    update.labels = Some(Labels::new());
    yard.engine.update_node(&yard.engine.node("a2").unwrap(), update).unwrap();
    assert_eq!(yard.fate(&asks[0]), "a2");
}

#[test]
fn a_full_zone_holds_a_spread_back_until_it_leaves() {
    let yard = Yard::of(&["a1", "b1"]);
    yard.run_on("b1", sized(CORES, pod("batch", None)));
    assert_eq!(yard.place(pod("web-1", spread("web"))), "a1");
    let second = yard.add(pod("web-2", spread("web")));
    let why = "1 node is short of cpu, 1 node is ruled out by its spread over zone";
    assert_eq!(yard.fate(&second), why);
    yard.engine.remove_node(&yard.engine.node("b1").unwrap());
    assert_eq!(yard.fate(&second), "a1");
}

#[test]
fn a_spread_waits_for_its_least_number_of_domains_and_skips_terminating_tasks() {
    let yard = Yard::of(&["a1"]);
    let mut wide = Spread::new(term("web", "zone"), 1);
    wide.min_domains = 2;
    let wide = rules(|it| it.spread.push(wide));
    let asks = ["web-1", "web-2", "web-3"].map(|name| yard.add(pod(name, wide.clone())));
    assert_eq!(yard.fate(&asks[1]), "1 node is ruled out by its spread over zone");
    let mut leaving = Identity::clone(&team("web"));
    leaving.terminating = true;
    yard.engine.relabel_ask(&asks[0], Arc::new(leaving)).unwrap();
    assert_eq!(yard.fate(&asks[1]), "a1");
    yard.engine.add_node(node("b1")).unwrap();
    assert_eq!(yard.fate(&asks[2]), "b1");
}

#[test]
fn a_rule_is_counted_afresh_after_a_long_time_without_use() {
    let yard = Yard::of(&["a1", "b1"]);
    assert_eq!(yard.place(pod("web-1", spread("web"))), "a1");
    (0..3).for_each(|_| drop(yard.after(100)));
    yard.run_on("b1", sized(2, pod("batch", None)));
    assert_eq!(yard.place(pod("web-2", spread("web"))), "b1");
}

#[test]
fn the_log_never_shows_two_holders_while_other_threads_end_tasks() {
    let yard = Yard::of(&["a1", "b1"]);
    let port = token(Sharing::AloneOnNode);
    let asks = Vec::from_iter((0..400).map(|it| yard.add(pod(&format!("web-{it}"), port.clone()))));
    let finish = |asks: &[AskHandle]| {
        for ask in asks {
            while !matches!(ask.status(), AskStatus::Running(_)) {
                yard.engine.round();
            }
            yard.engine.relabel_ask(ask, team("done")).unwrap();
            yard.engine.finish_ask(ask);
        }
    };
    let (even, odd): (Vec<_>, Vec<_>) =
        asks.chunks(2).map(|two| (two[0].clone(), two[1].clone())).unzip();
    std::thread::scope(|threads| {
        threads.spawn(|| finish(&even));
        finish(&odd);
    });
    let mut taken = BTreeSet::new();
    for event in yard.after(0) {
        match event {
            EventKind::Allocated { node, .. } => assert!(taken.insert(node)),
            EventKind::Released { node, .. } => assert!(taken.remove(&node)),
            _ => {}
        }
    }
}

#[test]
fn a_proposal_obeys_the_rules_and_is_left_to_a_round() {
    let yard = Yard::of(&["a1", "b1"]);
    yard.run_on("a1", pod("db", away_from("web", "zone")));
    let web = yard.add(pod("web", None));
    let snapshot = yard.engine.snapshot();
    assert!(snapshot.propose_on(&web, "a1").is_none());
    let proposal = snapshot.propose_on(&web, "b1").unwrap();
    assert_eq!(yard.engine.commit(&proposal), Err(Refusal::NeedsRound));
}

#[test]
fn a_proposal_is_void_once_its_ask_has_rules() {
    let yard = Yard::of(&["a1"]);
    let ask = yard.add(AskSpec::new("plain", cores(1)));
    let proposal = yard.engine.snapshot().propose(&ask).unwrap();
    yard.engine.constrain_ask(&ask, token(Sharing::AloneOnNode)).unwrap();
    assert_eq!(yard.engine.commit(&proposal), Err(Refusal::AskTaken));
}

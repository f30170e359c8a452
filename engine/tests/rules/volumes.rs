use std::sync::Arc;

use longshore_engine::*;

use crate::yard::*;

fn attaching(volume: &str) -> Option<Arc<Constraints>> {
    rules(|it| it.attachments.push(Attachment { driver: "ebs".into(), volume: volume.into() }))
}

/// The pool has one volume, in zone `b`.
fn claiming(name: &str, can_provision: bool) -> Option<Arc<Constraints>> {
    let pool = VolumePool::new(vec![Volume { name: "pv".into(), nodes: Some(in_zone("b")) }]);
    let mut claim = VolumeClaim::new(name, pool);
    claim.provision = can_provision.then(Vec::new);
    rules(|it| it.claims.push(claim))
}

fn volume_of(ask: &AskHandle) -> Option<Name> {
    ask.volume_choices().remove(0).volume
}

#[test]
fn a_bound_volume_decides_the_zone() {
    let yard = Yard::of(&["a1", "b1"]);
    let bound_in = |zone| rules(|it| it.volume_affinity.push(in_zone(zone)));
    assert_eq!(yard.place(pod("db-1", bound_in("b"))), "b1");
    assert_eq!(yard.place(pod("db-2", bound_in("c"))), "2 nodes are out of reach of its volumes");
}

#[test]
fn a_volume_counts_once_against_its_drivers_limit() {
    let (yard, mut small) = (Yard::of(&[]), node("a1"));
    small.attachment_limits.insert("ebs".into(), 1);
    yard.engine.add_node(small).unwrap();
    let sharing = ["db-1", "db-2"].map(|name| yard.add(pod(name, attaching("one"))));
    let other = yard.add(pod("db-3", attaching("two")));
    assert_eq!(yard.fate(&sharing[1]), "a1");
    yard.engine.finish_ask(&sharing[0]);
    assert_eq!(yard.fate(&other), "1 node is at the volume limit of ebs");
    yard.engine.finish_ask(&sharing[1]);
    assert_eq!(yard.fate(&other), "a1");
}

#[test]
fn a_volume_goes_to_one_claim_and_to_all_who_name_it() {
    let yard = Yard::of(&["a1", "b1", "b2"]);
    let sharing = ["db-1", "db-2"].map(|name| yard.add(pod(name, claiming("data", false))));
    assert_eq!(sharing.each_ref().map(|ask| yard.fate(ask)), ["b1", "b2"]);
    assert_eq!(sharing.each_ref().map(volume_of), [Some("pv".into()), Some("pv".into())]);
    let other = yard.add(pod("db-3", claiming("logs", false)));
    assert_eq!(yard.fate(&other), "3 nodes are without a volume for claim logs");
    sharing.iter().for_each(|ask| assert!(yard.engine.finish_ask(ask)));
    assert_eq!(yard.fate(&other), "b1");
}

#[test]
fn a_volume_that_is_to_be_made_ties_its_claim_to_one_node() {
    let yard = Yard::of(&["a1", "a2"]);
    let sharing = ["db-1", "db-2"].map(|name| yard.add(pod(name, claiming("data", true))));
    assert_eq!(sharing.each_ref().map(|ask| yard.fate(ask)), ["a1", "a1"]);
    assert_eq!(sharing.each_ref().map(volume_of), [None, None]);
}

#[test]
fn a_task_that_settles_one_of_two_competing_claims_lets_their_ask_start() {
    let claim = |name: &str, volumes: &[&str]| {
        let volumes = volumes.iter().map(|name| Volume { name: (*name).into(), nodes: None });
        VolumeClaim::new(name, VolumePool::new(volumes.collect()))
    };
    let (yard, picky) = (Yard::of(&["a1"]), claim("picky", &["small"]));
    let both = yard.add(pod(
        "both",
        rules(|it| it.claims = vec![claim("easy", &["small", "large"]), picky.clone()]),
    ));
    assert_eq!(yard.fate(&both), "1 node is without a volume for claim picky");
    assert_eq!(yard.place(pod("one", rules(|it| it.claims.push(picky)))), "a1");
    assert_eq!(yard.fate(&both), "a1");
}

#[test]
fn a_running_task_that_is_given_a_volume_lets_in_those_who_attach_it() {
    let (yard, mut small) = (Yard::of(&[]), node("a1"));
    small.attachment_limits.insert("ebs".into(), 0);
    yard.engine.add_node(small).unwrap();
    let [plain, db] =
        [pod("plain", rules(|_| {})), pod("db", attaching("one"))].map(|it| yard.add(it));
    assert_eq!(yard.fate(&db), "1 node is at the volume limit of ebs");
    yard.engine.constrain_ask(&plain, db.constraints()).unwrap();
    assert_eq!(yard.fate(&db), "a1");
}

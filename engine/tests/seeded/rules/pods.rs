//! Random nodes and pods, from so few names that rules often meet.

use std::sync::Arc;

use longshore_engine::*;
use rand::prelude::*;

use super::checker::Pod;
use crate::draw::{amounts, sometimes};

const ZONES: [&str; 3] = ["east", "west", "north"];
const TEAMS: [&str; 4] = ["web", "db", "cache", "batch"];

fn one_of(rng: &mut StdRng, names: &[&str]) -> Name {
    (*names.choose(rng).unwrap()).into()
}

/// None, or with this chance one or two.
fn some<T>(rng: &mut StdRng, chance: f64, draw: impl Fn(&mut StdRng) -> T) -> Vec<T> {
    let count = sometimes(rng, chance, |rng| *[1, 1, 1, 2].choose(rng).unwrap());
    (0..count.unwrap_or(0)).map(|_| draw(rng)).collect()
}

pub fn node(rng: &mut StdRng, name: Name, cores: i64) -> NodeSpec {
    let mut node = NodeSpec::new(&name, amounts(cores, 0));
    node.labels.insert("host".into(), name);
    node.labels.extend(sometimes(rng, 0.9, |rng| ("zone".into(), one_of(rng, &ZONES))));
    node.taints.extend(sometimes(rng, 0.1, |_| Taint {
        key: "spot".into(),
        value: "".into(),
        effect: TaintEffect::NoSchedule,
    }));
    node.attachment_limits
        .extend(sometimes(rng, 0.7, |rng| ("ebs".into(), rng.random_range(0..3))));
    node
}

pub fn identity(rng: &mut StdRng) -> Arc<Identity> {
    let mut labels = Labels::from([("serial".into(), rng.random::<u32>().to_string().into())]);
    labels.extend(sometimes(rng, 0.9, |rng| ("team".into(), one_of(rng, &TEAMS))));
    labels.extend(sometimes(rng, 0.3, |rng| ("tier".into(), one_of(rng, &["gold", "tin"]))));
    let mut identity = Identity::new(one_of(rng, &["prod", "prod", "prod", "test"]), labels);
    identity.terminating = rng.random_bool(0.05);
    Arc::new(identity)
}

fn term(rng: &mut StdRng) -> TaskTerm {
    let labels = some(rng, 0.97, |rng| {
        let (key, operator) = match rng.random_range(0..12) {
            0 => ("tier", Operator::Exists),
            1 => ("team", Operator::NotIn(vec![one_of(rng, &TEAMS)])),
            2 | 3 => ("tier", Operator::In(vec!["gold".into()])),
            _ => ("team", Operator::In(some(rng, 1.0, |rng| one_of(rng, &TEAMS)))),
        };
        Requirement { key: key.into(), operator }
    });
    let scopes = sometimes(rng, 0.7, |rng| some(rng, 0.95, |rng| one_of(rng, &["prod", "test"])));
    TaskTerm { tasks: TaskSelector { scopes, labels }, topology: one_of(rng, &["host", "zone"]) }
}

fn in_zone(zone: Name) -> Vec<NodeTerm> {
    let test = Requirement { key: "zone".into(), operator: Operator::In(vec![zone]) };
    vec![NodeTerm { labels: vec![test], name: Vec::new() }]
}

/// A claim's name decides the rest of it, as all who share it see the same.
fn claim(number: usize) -> VolumeClaim {
    let volume = |at: usize| Volume {
        name: format!("pv{at}").into(),
        nodes: ZONES.get(at).map(|zone| in_zone((*zone).into())),
    };
    let pool = VolumePool::new((number % 3..4).map(volume).collect());
    let mut claim = VolumeClaim::new(format!("claim{number}"), pool);
    claim.provision = number.is_multiple_of(2).then(|| vec![in_zone(ZONES[number % 3].into())]);
    claim
}

pub fn rules(rng: &mut StdRng) -> Constraints {
    let mut rules = Constraints::default();
    rules.node_selector.extend(sometimes(rng, 0.1, |rng| ("zone".into(), one_of(rng, &ZONES))));
    rules.tolerations.extend(sometimes(rng, 0.3, |_| Toleration::default()));
    rules.volume_affinity = some(rng, 0.05, |rng| in_zone(one_of(rng, &ZONES)));
    rules.tokens = some(rng, 0.2, |rng| {
        let all = [Sharing::Shared, Sharing::AloneOnNode, Sharing::AloneInCluster];
        Token { name: one_of(rng, &["80", "443"]), sharing: *all.choose(rng).unwrap() }
    });
    rules.attachments = some(rng, 0.15, |rng| Attachment {
        driver: one_of(rng, &["ebs", "ebs", "nfs"]),
        volume: one_of(rng, &["a", "b", "c", "d"]),
    });
    let claims = sometimes(rng, 0.15, |rng| (rng.random_range(0..7), rng.random_range(1..=2)));
    rules.claims.extend(claims.into_iter().flat_map(|(at, count)| (at..at + count).map(claim)));
    rules.affinity = some(rng, 0.2, term);
    rules.anti_affinity = some(rng, 0.3, term);
    rules.spread = some(rng, 0.3, |rng| {
        let mut spread = Spread::new(term(rng), *[1, 1, 2].choose(rng).unwrap());
        spread.min_domains = *[1, 1, 1, 4].choose(rng).unwrap();
        (spread.only_selected, spread.only_tolerated) = (rng.random(), rng.random());
        spread
    });
    rules
}

pub fn pod(rng: &mut StdRng, rules: Arc<Constraints>) -> Pod {
    let request = amounts(*[1, 1, 1, 2, 4].choose(rng).unwrap(), 0);
    Pod { request, rules, identity: sometimes(rng, 0.95, identity) }
}

//! The volumes that a claim could get: those that exist, and those that can be made.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use longshore_engine::{self as engine, Name, NodeTerm, Operator, Requirement, VolumePool};

use super::objects::{Capacity, Claim, ClaimKey, Class, Terms, Volume};
use crate::dependents::Topic;

/// PersistentVolumes, indexed by whom they are for.
#[derive(Clone, Debug, Default)]
pub(super) struct Volumes {
    all: HashMap<Name, Volume>,
    by_topic: HashMap<Topic, BTreeSet<Name>>,
    /// By class, then by what claims ask for. Claims from one template share a pool.
    pools: HashMap<Name, HashMap<Wish, VolumePool>>,
}

type Wish = (Terms, Vec<Requirement>);

impl Volume {
    /// The claim that it is set aside for, else the supply of its class.
    fn offered_to(&self) -> Topic {
        match self.claim.clone() {
            Some(((namespace, claim), _)) => Topic::Claim(namespace, claim),
            None => Topic::Supply(self.terms.class()),
        }
    }

    /// Whether it could serve a claim for which it is set aside.
    fn can_hold(&self, claim: &Claim) -> bool {
        let (offered, wanted) = (&self.terms, &claim.terms);
        !self.deleted
            && offered.class() == wanted.class()
            && offered.bytes >= wanted.bytes
            && offered.is_block == wanted.is_block
            && offered.attributes_class == wanted.attributes_class
    }

    fn is_set_aside_for(&self, key: &ClaimKey, claim: &Claim) -> bool {
        let is_its = |(to, uid): &(ClaimKey, Option<Name>)| {
            to == key && uid.as_ref().is_none_or(|uid| *uid == claim.uid)
        };
        self.claim.as_ref().is_some_and(is_its) && self.can_hold(claim)
    }

    fn is_open_to(&self, claim: &Claim) -> bool {
        self.claim.is_none()
            && self.available
            && self.can_hold(claim)
            && claim.selector.iter().all(|test| test.holds(&self.labels))
            && claim.terms.access_modes.iter().all(|mode| self.terms.access_modes.contains(mode))
    }

    pub fn suits(&self, key: &ClaimKey, claim: &Claim) -> bool {
        self.is_set_aside_for(key, claim) || self.is_open_to(claim)
    }
}

impl Volumes {
    pub fn get(&self, name: &str) -> Option<&Volume> {
        self.all.get(name)
    }

    pub fn set(&mut self, name: Name, new: Option<Volume>) -> Vec<Topic> {
        if self.all.get(&name) == new.as_ref() {
            return Vec::new();
        }
        let mut touched = vec![Topic::Volume(name.clone())];
        if let Some(topic) = self.all.remove(&name).map(|old| old.offered_to()) {
            if let Some(names) = self.by_topic.get_mut(&topic)
                && names.remove(&name)
                && names.is_empty()
            {
                self.by_topic.remove(&topic);
            }
            touched.push(topic);
        }
        if let Some(new) = new {
            touched.push(new.offered_to());
            self.by_topic.entry(new.offered_to()).or_default().insert(name.clone());
            self.all.insert(name, new);
        }
        for topic in &touched {
            if let Topic::Supply(class) = topic {
                self.pools.remove(class);
            }
        }
        touched
    }

    /// The volumes that are set aside for a claim, else the free ones that suit it, smallest first.
    pub fn pool(&mut self, key: &ClaimKey, claim: &Claim) -> VolumePool {
        let topic = Topic::Claim(key.0.clone(), key.1.clone());
        let own = self.gather(&topic, |volume| volume.is_set_aside_for(key, claim));
        if !own.volumes().is_empty() {
            return own;
        }
        let (class, wish) = (claim.terms.class(), (claim.terms.clone(), claim.selector.clone()));
        if let Some(known) = self.pools.get(&class).and_then(|pools| pools.get(&wish)) {
            return known.clone();
        }
        let pool = self.gather(&Topic::Supply(class.clone()), |volume| volume.is_open_to(claim));
        if !pool.volumes().is_empty() {
            self.pools.entry(class).or_default().insert(wish, pool.clone());
        }
        pool
    }

    fn gather(&self, topic: &Topic, suits: impl Fn(&Volume) -> bool) -> VolumePool {
        let offered =
            self.by_topic.get(topic).into_iter().flatten().map(|name| (name, &self.all[name]));
        let mut found: Vec<_> = offered.filter(|(_, volume)| suits(volume)).collect();
        found.sort_by_key(|(_, volume)| volume.terms.bytes);
        let listed = |(name, volume): (&Name, &Volume)| engine::Volume {
            name: name.clone(),
            nodes: volume.node_affinity.clone(),
        };
        VolumePool::new(found.into_iter().map(listed).collect())
    }
}

/// Where provisioners have room.
#[derive(Clone, Debug, Default)]
pub(super) struct Capacities {
    /// By namespace and name. In order, so that equal claims get equal constraints.
    pub published: BTreeMap<(Name, Name), Capacity>,
    /// Whether each driver publishes its capacity.
    pub drivers: BTreeMap<Name, bool>,
}

impl Capacities {
    /// Where a new volume can be made for a claim: some term of every list must hold.
    pub fn provision(&self, claim: &Claim, class: &Class) -> Option<Vec<Vec<NodeTerm>>> {
        let driver = class.provisioner.as_ref()?;
        let mut all = Vec::from_iter(class.allowed_topologies.clone());
        if self.drivers.get(driver) == Some(&true) {
            let class = claim.terms.class();
            let enough = self.published.values().filter(|capacity| {
                capacity.class == class && capacity.largest_volume >= Some(claim.terms.bytes)
            });
            let selectors: Vec<_> =
                enough.filter_map(|capacity| capacity.nodes.as_deref()).collect();
            if selectors.iter().all(|selector| !selector.is_empty()) {
                all.push(any_of(&selectors));
            }
        }
        let selected = claim.selected_node.clone().map(|node| Operator::In(vec![node]));
        all.extend(selected.map(|test| vec![NodeTerm { labels: Vec::new(), name: vec![test] }]));
        Some(all)
    }
}

/// A driver of local disks publishes one capacity for each node, and those become one term.
fn any_of(selectors: &[&[Requirement]]) -> Vec<NodeTerm> {
    let mut terms: Vec<NodeTerm> = Vec::new();
    for &selector in selectors {
        match (terms.last_mut().map(|last| &mut last.labels[..]), selector) {
            (
                Some([Requirement { key, operator: Operator::In(values) }]),
                [Requirement { key: same, operator: Operator::In(more) }],
            ) if key == same => values.extend_from_slice(more),
            _ => terms.push(NodeTerm { labels: selector.to_vec(), name: Vec::new() }),
        }
    }
    terms
}

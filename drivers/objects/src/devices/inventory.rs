//! The cluster's devices, and which sets each is in. A selector is evaluated once for each distinct device.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::sync::Arc;

use longshore_engine::{Constraints, Name, NodeSpec};

use super::claim::Set;
use super::resource_of;
use super::selector::evaluate;
use super::slice::{Device, DeviceId, Reach, Slice, TaintRule};
use crate::dependents::Topic;

type PoolKey = (Name, Name);

#[derive(Clone, Debug, Default)]
pub(super) struct Inventory {
    /// Each with its selectors.
    pub classes: BTreeMap<Name, Vec<Name>>,
    pub taint_rules: BTreeMap<Name, TaintRule>,
    /// The slices of each pool, by name.
    pools: BTreeMap<PoolKey, BTreeMap<Name, Arc<Slice>>>,
    pool_of: HashMap<Name, PoolKey>,
    /// By node, and under `None` those with devices that several nodes reach. It only grows.
    pools_at: HashMap<Option<Name>, BTreeSet<PoolKey>>,
    /// The sets that nodes are told of, by name, each with its survey if that is current.
    sets: BTreeMap<Name, (Arc<Set>, Option<Arc<Survey>>)>,
    /// By expression and likeness.
    verdicts: HashMap<Name, HashMap<u64, Result<bool, String>>>,
    /// By node. A device's number is its position.
    numbers: HashMap<Name, Vec<DeviceId>>,
    /// What a question has changed.
    pub touched: Vec<Topic>,
}

/// What the whole cluster has of a set.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Why no request for it can be met.
    pub flaw: Option<String>,
    /// That is an error, so no other choice of the request may be taken either.
    pub is_faulty: bool,
    pub has_local: bool,
    pub shared: Vec<Device>,
}

impl Inventory {
    pub fn set_slice(&mut self, name: Name, slice: Option<Slice>) -> Vec<Topic> {
        let (mut topics, new) =
            (vec![Topic::Devices], slice.as_ref().map(|slice| slice.pool.clone()));
        let old = self.pool_of.remove(&name);
        let places = |this: &Self, pool: &Option<PoolKey>| {
            let slices =
                pool.iter().filter_map(|pool| this.pools.get(pool)).flat_map(BTreeMap::values);
            BTreeSet::from_iter(slices.flat_map(|slice| &slice.devices).map(|device| {
                match &device.reach {
                    Reach::Node(node) => Some(node.clone()),
                    Reach::Shared(_) => None,
                }
            }))
        };
        topics.extend(places(self, &old).into_iter().map(Topic::DevicesAt));
        if let Some(pool) = old
            && self
                .pools
                .get_mut(&pool)
                .is_some_and(|all| all.remove(&name).is_some() && all.is_empty())
        {
            self.pools.remove(&pool);
        }
        if let Some(slice) = slice {
            self.pool_of.insert(name.clone(), slice.pool.clone());
            self.pools.entry(slice.pool.clone()).or_default().insert(name, Arc::new(slice));
        }
        for place in places(self, &new) {
            self.pools_at.entry(place.clone()).or_default().extend(new.clone());
            topics.push(Topic::DevicesAt(place));
        }
        self.forget_surveys();
        topics
    }

    pub fn forget_surveys(&mut self) {
        self.sets.values_mut().for_each(|(_, survey)| *survey = None);
    }

    /// Keeps only the sets for which this holds, and what is known of their selectors.
    pub fn keep_sets(&mut self, is_used: impl Fn(&Set) -> bool) {
        self.sets.retain(|_, (set, _)| is_used(set));
        let used = self
            .sets
            .values()
            .flat_map(|(set, _)| &set.selectors)
            .chain(self.classes.values().flatten());
        let used = BTreeSet::from_iter(used);
        self.verdicts.retain(|expression, _| used.contains(expression));
    }

    pub fn set_count(&self) -> usize {
        self.sets.len()
    }

    pub fn forget_node(&mut self, node: &str) {
        self.numbers.remove(node);
    }

    pub fn number_of(&mut self, node: &Name, id: &DeviceId) -> u16 {
        let all = self.numbers.entry(node.clone()).or_default();
        let position = all.iter().position(|other| other == id).unwrap_or_else(|| {
            all.push(id.clone());
            all.len() - 1
        });
        position.try_into().unwrap_or(u16::MAX)
    }

    pub fn numbered(&self, node: &str, number: u16) -> Option<&DeviceId> {
        self.numbers.get(node)?.get(usize::from(number))
    }

    /// The slices of a pool's newest generation, each with whether all of those are there.
    fn current(&self, pool: &PoolKey) -> Vec<(Arc<Slice>, bool)> {
        let slices = self.pools.get(pool).into_iter().flat_map(BTreeMap::values);
        let generation = slices.clone().map(|slice| slice.generation).max();
        let newest = slices.filter(|slice| Some(slice.generation) == generation);
        let count = newest.clone().count() as u64;
        newest.map(|slice| (Arc::clone(slice), slice.slices_in_pool == count)).collect()
    }

    pub fn find(&self, id: &DeviceId) -> Option<Device> {
        let slices = self.current(&(id.driver.clone(), id.pool.clone()));
        slices.iter().flat_map(|(slice, _)| &slice.devices).find(|device| device.id == *id).cloned()
    }

    /// The set's name for the engine. Nodes are told of it from now on.
    pub fn survey(&mut self, set: &Arc<Set>) -> (Name, Arc<Survey>) {
        let name: Name =
            format_args!("{:x}", foldhash::quality::FixedState::default().hash_one(set)).into();
        match self.sets.get(&name) {
            Some((_, Some(survey))) => return (name, Arc::clone(survey)),
            Some(_) => {}
            None => self.touched.push(Topic::DeviceSets),
        }
        let slices = Vec::from_iter(self.pools.keys().flat_map(|pool| self.current(pool)));
        let devices = devices_of(&slices);
        let (mut survey, mut unusable) = (Survey::default(), None);
        for ((device, is_whole), verdict) in devices.iter().zip(self.matches(set, &devices)) {
            match (verdict, self.bar(set, device, *is_whole), &device.reach) {
                (Err(cause), ..) => drop(survey.flaw.get_or_insert_with(|| {
                    format!("a selector fails on the device {}: {cause}", device.id.name())
                })),
                (Ok(false), ..) => {}
                (_, Some(why), _) => unusable = Some(why),
                (_, None, Reach::Node(_)) => survey.has_local = true,
                (_, None, Reach::Shared(_)) => survey.shared.push((*device).clone()),
            }
        }
        survey.is_faulty = survey.flaw.is_some() || !self.classes.contains_key(&set.class);
        if !survey.has_local && survey.shared.is_empty() {
            survey.flaw = survey.flaw.or(unusable.map(|why| format!("its devices {why}")));
        }
        if !self.classes.contains_key(&set.class) {
            survey.flaw = Some(format!("there is no DeviceClass {}", set.class));
        }
        let survey = Arc::new(survey);
        self.sets.insert(name.clone(), (Arc::clone(set), Some(Arc::clone(&survey))));
        (name, survey)
    }

    /// Whether each device passes the selectors of the class, and then those of the request.
    fn matches(&mut self, set: &Set, devices: &[(&Device, bool)]) -> Vec<Result<bool, String>> {
        let of_class = self.classes.get(&set.class);
        let mut all = vec![Ok(of_class.is_some()); devices.len()];
        for expression in of_class.into_iter().flatten().chain(&set.selectors) {
            let known = self.verdicts.entry(expression.clone()).or_default();
            let open = devices.iter().zip(&all).filter(|((device, _), so_far)| {
                **so_far == Ok(true) && !known.contains_key(&device.likeness)
            });
            let new = Vec::from_iter(
                BTreeMap::from_iter(open.map(|((device, _), _)| (device.likeness, *device)))
                    .into_values(),
            );
            if !new.is_empty() {
                known.extend(
                    new.iter().map(|device| device.likeness).zip(evaluate(expression, &new)),
                );
            }
            for ((device, _), verdict) in
                devices.iter().zip(&mut all).filter(|(_, so_far)| **so_far == Ok(true))
            {
                verdict.clone_from(&known[&device.likeness]);
            }
        }
        all
    }

    /// Why a device of the set cannot be given, in words that complete "its devices".
    fn bar(&self, set: &Set, device: &Device, is_whole: bool) -> Option<String> {
        let mut tolerant = Constraints::default();
        tolerant.tolerations.clone_from(&set.tolerations);
        let mut taints = device
            .taints
            .iter()
            .chain(self.taint_rules.values().filter_map(|rule| rule.taint_on(&device.id)));
        (device.feature.map(|what| format!("{what}, which is not supported")))
            .or_else(|| {
                (!is_whole)
                    .then(|| format!("are in the pool {}, which lacks slices", device.id.pool))
            })
            .or_else(|| {
                taints
                    .find(|taint| !tolerant.accepts(taint))
                    .map(|taint| format!("have the taint {}", taint.key))
            })
    }

    /// Gives a node its own devices, and an amount for each class that it reaches.
    pub fn equip(&mut self, node: &mut NodeSpec, topics: &mut Vec<Topic>) {
        let places = [Some(node.name.clone()), None];
        let pools = BTreeSet::from_iter(
            places.iter().filter_map(|place| self.pools_at.get(place)).flatten(),
        );
        let slices = Vec::from_iter(pools.into_iter().flat_map(|pool| self.current(pool)));
        topics.extend(places.map(Topic::DevicesAt));
        let mut devices = devices_of(&slices);
        devices.retain(|(device, _)| match &device.reach {
            Reach::Node(name) => *name == node.name,
            Reach::Shared(terms) => {
                terms.as_ref().is_none_or(|any| any.iter().any(|term| term.holds(node)))
            }
        });
        if devices.is_empty() {
            return;
        }
        topics.push(Topic::DeviceSets);
        for class in Vec::from_iter(self.classes.keys().cloned()) {
            let verdicts = self.matches(&Set { class: class.clone(), ..Set::default() }, &devices);
            node.capacity.set(
                &resource_of(&class),
                verdicts.iter().filter(|it| **it == Ok(true)).count() as i64,
            );
        }
        devices.retain(|(device, _)| matches!(device.reach, Reach::Node(_)));
        for (device, _) in &devices {
            let mut listed =
                longshore_engine::Device::new(self.number_of(&node.name, &device.id), Vec::new());
            listed.attributes.extend(
                device
                    .attributes
                    .iter()
                    .map(|(name, value)| (name.clone(), format_args!("{value:?}").into())),
            );
            node.devices.push(listed);
        }
        for (name, set) in
            Vec::from_iter(self.sets.iter().map(|(name, (set, _))| (name.clone(), Arc::clone(set))))
        {
            for (((device, is_whole), listed), verdict) in
                devices.iter().zip(&mut node.devices).zip(self.matches(&set, &devices))
            {
                let list = if self.bar(&set, device, *is_whole).is_none() {
                    &mut listed.sets
                } else {
                    &mut listed.barred
                };
                list.extend((verdict == Ok(true)).then(|| name.clone()));
            }
        }
    }
}

fn devices_of(slices: &[(Arc<Slice>, bool)]) -> Vec<(&Device, bool)> {
    slices
        .iter()
        .flat_map(|(slice, is_whole)| slice.devices.iter().map(|device| (device, *is_whole)))
        .collect()
}
